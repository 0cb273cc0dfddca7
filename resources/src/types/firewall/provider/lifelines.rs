//! The last check before a change: nothing that the machine lives on may stop getting through.

use super::filter::Ruleset;
use super::filter::walk::{Fate, ICMPV6, Number, Packet};
use super::probes::{Prober, stranger};
use super::wishes::{PLATFORM, Wishes};
use crate::prelude::provider::*;
use crate::types::firewall::entry::Protocol::{Tcp, Udp};
use crate::types::firewall::entry::{Entry, Family, Network, Protocol};

/// What the machine connects to. It is only ever looked up in the rules.
const OUTGOING: [(&str, Option<&str>, Protocol, u16); 6] = [
    ("Azure's agent", Some(PLATFORM), Tcp, 80),
    ("Azure's agent", Some(PLATFORM), Tcp, 32526),
    ("Azure's agent", None, Tcp, 443),
    ("Azure's DNS", Some(PLATFORM), Udp, 53),
    ("DHCP", Some(PLATFORM), Udp, 67),
    ("the metadata service", Some("169.254.169.254"), Tcp, 80),
];
/// The ICMPv6 types of a router's advertisement, and of a neighbour's solicitation and advertisement.
const DISCOVERY: [u128; 3] = [134, 135, 136];

fn is_worse(old: Fate, new: Fate) -> bool {
    new.rank() < old.rank()
}

/// Whether some connection of `entry` fares worse. SSH may come in anywhere, such as by a VPN or a second interface.
pub(super) fn loses(prober: &Prober, entry: &Entry, old: &Ruleset, new: &Ruleset) -> bool {
    let interfaces =
        entry.source.map_or_else(|| prober.interfaces.outward(), |it| prober.interfaces.towards(it));
    prober.finds(entry, &interfaces, (old, new), is_worse)
}

/// Whether anybody but Azure's platform gets through on one of `interfaces`.
pub(super) fn is_reachable(prober: &Prober, ruleset: &Ruleset, entry: &Entry, interfaces: &[&str]) -> bool {
    let platform = [Entry { source: Network::parse(PLATFORM), ..entry.opposite() }];
    Prober { entries: &platform, ..*prober }
        .finds(entry, interfaces, (ruleset, ruleset), |fate, _| fate.rank() > 0)
}

fn cutting_off(what: &str) -> Error {
    Error::new(format!("refused, because the change would cut off {what}"))
}

pub(super) fn check(prober: &Prober, wishes: &Wishes, old: &Ruleset, new: &Ruleset) -> Result<()> {
    for entry in wishes.ssh.iter().chain(&wishes.azure) {
        if loses(prober, entry, old, new) {
            return Err(cutting_off(&format!("`{entry}`, which `keep_open` protects")));
        }
    }
    check_ssh_remains(prober, wishes, old, new)?;
    let (interfaces, unnamed) = (prober.interfaces, Number::new(None));
    let check = |what: &str, packet: Packet| {
        let fate = |ruleset| match packet.protocol {
            ICMPV6 => Ruleset::one_way(ruleset, packet, interfaces),
            _ => Ruleset::connection(ruleset, packet, interfaces),
        };
        if is_worse(fate(old), fate(new)) { Err(cutting_off(what)) } else { Ok(()) }
    };
    for interface in interfaces.public() {
        let packet = |family, protocol| stranger(family, protocol, interface, &unnamed);
        for bridge in interfaces.of_containers() {
            let outward =
                Packet { incoming: Some(bridge), outgoing: Some(interface), ..packet(Family::V4, Tcp) };
            check(&format!("the containers on {bridge}"), outward)?;
        }
        if wishes.azure.is_none() {
            continue;
        }
        for (what, address, protocol, port) in OUTGOING {
            let destination = &Number::new(address.and_then(Network::parse).map(|it| it.first));
            let (port, outgoing) = (&Number::new(Some(port.into())), Some(interface));
            check(
                what,
                Packet { destination, port, incoming: None, outgoing, ..packet(Family::V4, protocol) },
            )?;
        }
        if interfaces.families().contains(&Family::V6) {
            let source = &Number::new(Network::parse("fe80::1").map(|it| it.first));
            for kind in DISCOVERY {
                let port = &Number::new(Some(kind));
                check(
                    "IPv6 neighbour discovery",
                    Packet { protocol: ICMPV6, source, port, ..packet(Family::V6, Udp) },
                )?;
            }
        }
    }
    Ok(())
}

pub(super) fn check_ssh_remains(
    prober: &Prober,
    wishes: &Wishes,
    old: &Ruleset,
    new: &Ruleset,
) -> Result<()> {
    for interface in prober.interfaces.outward() {
        let has_ssh =
            |ruleset| wishes.ssh_ports.iter().any(|entry| is_reachable(prober, ruleset, entry, &[interface]));
        if has_ssh(old) && !has_ssh(new) {
            return Err(cutting_off("SSH, which `keep_open` protects"));
        }
    }
    Ok(())
}
