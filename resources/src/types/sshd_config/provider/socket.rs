//! The socket unit that listens in sshd's place, and so decides its ports and addresses.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use dscc_host::{Error, Machine, Program, Result, Writer, systemd};
use dscc_model::{Finding, Findings, text};

use super::config::Config;
use super::listening::{Ports, UNIT_TIMEOUT, addresses_in, configured_ports, host_in, is_of_family, port_in};
use crate::linux::instance::Instance;
use crate::linux::units::{self, SSH_SOCKETS};

/// Ubuntu derives the socket's ports from sshd's configuration with this.
pub(super) const GENERATOR: &str = "/usr/lib/systemd/system-generators/sshd-socket-generator";

#[derive(PartialEq)]
pub(crate) struct Socket {
    unit: &'static str,
    ports: Ports,
    hosts: BTreeSet<IpAddr>,
}

impl Socket {
    fn new<'t>(unit: &'static str, addresses: impl Iterator<Item = &'t str>, is_ipv6_only: bool) -> Self {
        // A port alone means every address.
        let whole = |it: &str| if it.parse::<u16>().is_ok() { format!("[::]:{it}") } else { it.into() };
        let addresses: Vec<String> = addresses.map(whole).collect();
        let mut hosts: BTreeSet<_> = addresses.iter().filter_map(|address| host_in(address)).collect();
        if hosts.contains(&Ipv6Addr::UNSPECIFIED.into()) && !is_ipv6_only {
            hosts.insert(Ipv4Addr::UNSPECIFIED.into());
        }
        Self { unit, ports: addresses.iter().filter_map(|address| port_in(address)).collect(), hosts }
    }

    pub fn active(machine: &Machine) -> Result<Option<Self>> {
        if !systemd::is_booted(machine)? {
            return Ok(None);
        }
        for unit in SSH_SOCKETS {
            let show = ["show", "--property=ActiveState,Listen,BindIPv6Only", unit];
            let shown = machine.ask(Program::new("systemctl").args(show))?.checked()?.stdout;
            let addresses = shown.lines().filter_map(|line| line.strip_prefix("Listen=")?.split(' ').next());
            if shown.lines().any(|line| line == "ActiveState=active") {
                return Ok(Some(Self::new(unit, addresses, shown.contains("BindIPv6Only=ipv6-only"))));
            }
        }
        Ok(None)
    }

    /// The one that the next boot starts, by its files. One that a generator makes is right by then.
    fn at_boot(machine: &Machine) -> Result<Option<Self>> {
        if machine.exists(GENERATOR)? {
            return Ok(None);
        }
        for unit in SSH_SOCKETS {
            if systemd::unit_file(machine, unit)?.is_none()
                || machine.real_path(&format!("/etc/systemd/system/{unit}"))? == "/dev/null"
                || systemd::linked_from(machine, unit)?.is_empty()
            {
                continue;
            }
            let directives = systemd::directives(machine, unit)?;
            let values = |key| directives.iter().filter(move |it| it.key == key).map(|it| &*it.value);
            let is_ipv6_only = values("BindIPv6Only").next_back() == Some("ipv6-only");
            return Ok(Some(Self::new(unit, values("ListenStream"), is_ipv6_only)));
        }
        Ok(None)
    }

    /// Makes the socket listen where the configuration now says, if it goes by that.
    pub fn renew(&self, writer: &Writer) -> Result<()> {
        if writer.exists(GENERATOR)? {
            systemd::daemon_reload(writer)?;
            // A socket cannot start while its service runs. Open sessions outlive the service.
            let service = self.unit.replace(".socket", ".service");
            systemd::control(writer, "stop", &service, UNIT_TIMEOUT)?;
            systemd::control(writer, "restart", self.unit, UNIT_TIMEOUT)?;
        }
        Ok(())
    }

    /// What it listens on and what it should, if it goes against `keyword`.
    fn departure(&self, config: &Config, keyword: &str) -> Result<Option<(String, String)>> {
        let (hosts, ports) = (text::join(&self.hosts, " and "), text::join(&self.ports, " and "));
        let (list, family) = (config.global("ListenAddress"), config.global("AddressFamily"));
        let has_the_ports = self.ports == configured_ports(config);
        if keyword == "Port" {
            return Ok((!has_the_ports).then(|| (ports, text::join(configured_ports(config), " and "))));
        }
        if keyword == "AddressFamily" {
            let passes = self.hosts.iter().all(|host| is_of_family(host, &family));
            return Ok((!passes).then(|| (hosts, format!("{family} only"))));
        }
        if list.is_empty() {
            return Ok(None);
        }
        let addresses: Vec<_> = addresses_in(&list).collect();
        let named: Option<BTreeSet<_>> = addresses.iter().copied().map(host_in).collect();
        let has_the_hosts = match named {
            Some(named) => named.iter().filter(|host| is_of_family(host, &family)).eq(&self.hosts),
            None if self.hosts.iter().any(IpAddr::is_unspecified) => false,
            None => {
                let unit = self.unit;
                return Err(Error::new(format!(
                    "cannot tell whether {unit} listens on {list}; give addresses, not names"
                )));
            }
        };
        let names_ports = addresses.iter().any(|address| port_in(address).is_some());
        let passes = has_the_hosts && (!names_ports || has_the_ports);
        Ok((!passes).then(|| (format!("{hosts}, port {ports}"), addresses.join(" and "))))
    }

    fn judge<'f>(
        &self,
        machine: &Machine,
        config: &Config,
        keyword: &str,
        findings: &'f mut Findings,
    ) -> Result<Option<&'f mut Finding>> {
        let Some((actual, expected)) = self.departure(config, keyword)? else { return Ok(None) };
        let property = if keyword == "Port" { "port" } else { "address" };
        let finding = findings.judge("sshd", property, false, actual, expected).set_by(self.unit);
        if !machine.exists(GENERATOR)? {
            finding.unfixable().remarking("set that unit's ListenStream in a drop-in, or disable it");
        }
        Ok(Some(finding))
    }
}

/// Judges `Port`, `ListenAddress` or `AddressFamily` by the socket that listens now, and the one that will after
/// a boot. Tells whether one listens now.
pub(crate) fn judge(
    machine: &Machine,
    instance: &Instance,
    config: &Config,
    keyword: &str,
    findings: &mut Findings,
) -> Result<bool> {
    // Most machines have none, which the question that other resources ask anyway can tell.
    let mut active = None;
    for unit in SSH_SOCKETS {
        if systemd::is_booted(machine)? && units::read(machine, instance, unit)?.active_state == "active" {
            active = Socket::active(machine)?;
        }
    }
    let at_boot = Socket::at_boot(machine)?;
    if let Some(socket) = &active {
        socket.judge(machine, config, keyword, findings)?;
    }
    if at_boot != active
        && let Some(socket) = at_boot
        && let Some(finding) = socket.judge(machine, config, keyword, findings)?
    {
        finding.at_boot();
    }
    Ok(active.is_some())
}
