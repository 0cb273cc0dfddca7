//! The ports that sshd should listen on, and those that it or its socket unit does.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use dscc_host::{Machine, Program, Result, Writer, systemd};

use super::config::Config;

pub(crate) const UNIT_TIMEOUT: Duration = Duration::from_secs(90);
/// Ubuntu derives the socket's ports from sshd's configuration with this.
const GENERATOR: &str = "/usr/lib/systemd/system-generators/sshd-socket-generator";

pub(crate) type Ports = BTreeSet<u16>;

/// Those of `Port`, unless each `ListenAddress` names its own.
pub(crate) fn configured_ports(config: &Config) -> Ports {
    let (ports, addresses) = (config.global("Port"), config.global("ListenAddress"));
    let own: Vec<_> = addresses_in(&addresses).map(port_in).collect();
    // `Port` counts only for the addresses that name no port of their own.
    let ports = if own.contains(&None) { &*ports } else { "" };
    let usual = ports.split(' ').filter_map(|port| port.parse().ok());
    usual.chain(own.iter().flatten().copied()).collect()
}

/// The members of `ListenAddress`, without their routing domains.
pub(crate) fn addresses_in(list: &str) -> impl Iterator<Item = &str> {
    list.split(" rdomain ").enumerate().flat_map(|(at, part)| part.split(' ').skip(at.min(1)))
}

/// `None` for a host name.
pub(crate) fn host_in(address: &str) -> Option<IpAddr> {
    let host = if port_in(address).is_some() { address.rsplit_once(':')?.0 } else { address };
    host.trim_matches(['[', ']']).split('%').next()?.parse().ok()
}

pub(crate) fn port_in(address: &str) -> Option<u16> {
    let (host, port) = address.rsplit_once(':')?;
    let is_bare_ipv6 = host.contains(':') && !host.ends_with(']');
    if is_bare_ipv6 { None } else { port.parse().ok() }
}

/// The unit that listens in sshd's place.
pub(crate) struct Socket {
    pub unit: &'static str,
    pub ports: Ports,
    pub hosts: BTreeSet<IpAddr>,
}

impl Socket {
    pub fn active(machine: &Machine) -> Result<Option<Self>> {
        if !systemd::is_booted(machine)? {
            return Ok(None);
        }
        for unit in ["ssh.socket", "sshd.socket"] {
            let shown = machine.ask(Program::new("systemctl").args([
                "show",
                "--property=ActiveState,Listen,BindIPv6Only",
                unit,
            ]))?;
            let shown = shown.checked()?.stdout;
            let addresses = shown.lines().filter_map(|line| line.strip_prefix("Listen=")?.split(' ').next());
            if shown.lines().any(|line| line == "ActiveState=active") {
                let mut hosts: BTreeSet<_> = addresses.clone().filter_map(host_in).collect();
                if hosts.contains(&Ipv6Addr::UNSPECIFIED.into()) && !shown.contains("BindIPv6Only=ipv6-only")
                {
                    hosts.insert(Ipv4Addr::UNSPECIFIED.into());
                }
                return Ok(Some(Self { unit, ports: addresses.filter_map(port_in).collect(), hosts }));
            }
        }
        Ok(None)
    }

    pub fn follows_configuration(machine: &Machine) -> Result<bool> {
        machine.exists(GENERATOR)
    }

    /// Makes the socket listen where the configuration now says, if it goes by that.
    pub fn renew(&self, writer: &Writer) -> Result<()> {
        if Self::follows_configuration(writer)? {
            systemd::daemon_reload(writer)?;
            // A socket cannot start while its service runs. Open sessions outlive the service.
            let service = self.unit.replace(".socket", ".service");
            systemd::control(writer, "stop", &service, UNIT_TIMEOUT)?;
            systemd::control(writer, "restart", self.unit, UNIT_TIMEOUT)?;
        }
        Ok(())
    }
}

/// The sshd that listens, by its pid file.
pub(crate) fn daemon(machine: &Machine, config: &Config) -> Option<i32> {
    let named = config.global("PidFile");
    let path = if named.is_empty() { "/run/sshd.pid" } else { &named };
    let pid = machine.read_text(path).ok()??.trim().parse().ok()?;
    is_sshd(pid).then_some(pid)
}

/// Whether the process is an sshd that has not ended.
pub(crate) fn is_sshd(pid: i32) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    status.split_once(" (sshd) ").is_some_and(|(_, state)| !state.starts_with('Z'))
}

/// The port of each listening socket that the process holds, by the socket's inode; `None` when it cannot be seen.
pub(crate) fn listeners(pid: i32) -> Option<BTreeMap<String, u16>> {
    const LISTENING: &str = "0A";
    let open = std::fs::read_dir(format!("/proc/{pid}/fd")).ok()?.flatten();
    let held: Vec<_> = open.filter_map(|file| std::fs::read_link(file.path()).ok()).collect();
    let tables = ["tcp", "tcp6"].map(|table| std::fs::read_to_string(format!("/proc/{pid}/net/{table}")));
    let listener = |row: &str| {
        let [_, address, _, LISTENING, _, _, _, _, _, inode, ..] =
            row.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let port = u16::from_str_radix(address.rsplit(':').next()?, 16).ok()?;
        held.contains(&format!("socket:[{inode}]").into()).then(|| (inode.to_owned(), port))
    };
    let rows = tables.iter().flatten().flat_map(|table| table.lines());
    (!held.is_empty()).then(|| rows.filter_map(listener).collect())
}
