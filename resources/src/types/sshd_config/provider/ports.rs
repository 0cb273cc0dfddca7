//! Every port on which sshd listens or is about to, for whatever must keep those open.

use dscc_host::systemd;

use super::config::Config;
use super::listening::{Ports, configured_ports, port_in};
use super::socket::GENERATOR;
use super::{options, program};
use crate::linux::instance::Instance;
use crate::linux::units::SSH_SOCKETS;
use crate::prelude::provider::*;
use crate::types::sshd_config::SshdConfig;

/// It starts no program.
pub(crate) fn ssh_ports(machine: &Machine, instance: &Instance) -> Result<Ports> {
    let mut ports = Ports::clone(&*machine.cached("sshd's ports", || in_effect(machine))?);
    // These may come later in the run.
    let resources = instance.surroundings.resources().iter().filter(|it| SshdConfig::is_type_of(it));
    for peer in resources.flat_map(|it| Instance::all(it, instance.surroundings)).flatten() {
        let key = peer.text(SshdConfig::key).unwrap_or_default().to_ascii_lowercase();
        if ["port", "listenaddress"].contains(&&*key) && !peer.is_absent() {
            let value = peer.value(SshdConfig::value).map(|it| it.to_text().to_string()).unwrap_or_default();
            let words = value.split_whitespace().chain(peer.texts(SshdConfig::includes).unwrap_or_default());
            ports.extend(words.filter_map(port_of));
        }
    }
    Ok(ports)
}

fn port_of(address: &str) -> Option<u16> {
    address.parse().ok().or_else(|| port_in(address))
}

fn in_effect(machine: &Machine) -> Result<Ports> {
    let mut ports = Ports::new();
    for pid in machine.list("/proc")?.unwrap_or_default().iter().filter_map(|name| name.parse().ok()) {
        // A session is called `sshd: USER`, and listens only for what it forwards.
        let is_daemon = |title: String| title.contains("[listener]") || !title.starts_with("sshd: ");
        if machine.is_process_of(pid, "sshd") && machine.command_line(pid).is_some_and(is_daemon) {
            ports.extend(machine.listeners(pid).unwrap_or_default().into_values());
        }
    }
    if program::installed(machine)?.is_none() {
        return Ok(ports);
    }
    let (is_generated, mut has_socket) = (machine.exists(GENERATOR)?, false);
    for unit in SSH_SOCKETS {
        let is_active = machine.lstat(&format!("/run/systemd/units/invocation:{unit}"))?.is_some();
        if is_active || !systemd::linked_from(machine, unit)?.is_empty() {
            has_socket = true;
            // The generator replaces the packaged port with those of sshd's configuration.
            let counts = |it: &&systemd::Directive| {
                it.key == "ListenStream" && (!is_generated || it.path.starts_with("/etc/"))
            };
            ports.extend(
                systemd::directives(machine, unit)?.iter().filter(counts).filter_map(|it| port_of(&it.value)),
            );
        }
    }
    if is_generated || !has_socket {
        let overrides = options::overrides(machine)?;
        let given = overrides.iter().filter(|it| it.keyword.name == "Port");
        let given: Ports = given.flat_map(|it| it.value.split(' ')).filter_map(port_of).collect();
        ports.extend(if given.is_empty() { configured_ports(&*Config::current(machine)?) } else { given });
    }
    Ok(ports)
}
