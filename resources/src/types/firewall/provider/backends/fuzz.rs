//! A walk through any rules ends, and speaks truly for its range of ports. dscc's own file reads back.

use super::super::filter::walk::{Number, Packet, Router};
use super::super::filter::{self, Ruleset};
use super::firewalld::xml::Element;
use super::nftables::own::Own;
use super::ufw;
use crate::types::firewall::entry::{Entry, Family, Network};

pub fn iptables(input: &[u8]) {
    for family in [Family::V4, Family::V6] {
        walk(&Ruleset { tables: filter::iptables::parse(&String::from_utf8_lossy(input), family) });
    }
}

pub fn nft(input: &[u8]) {
    if let Ok(listing) = filter::nft::parse(&String::from_utf8_lossy(input), &|_| Ok(false)) {
        walk(&listing.ruleset);
    }
}

/// Those of firewalld, ufw and dscc.
pub fn saved_files(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    Element::parse(&text);
    for (_, entry) in text.lines().filter_map(ufw::tuple) {
        assert_eq!(Entry::parse(entry.verdict, &entry.to_string()), Ok(entry));
    }
    if let Ok(own) = Own::parse(&text) {
        assert_eq!(Own::parse(&own.script(&[])).unwrap(), own);
    }
}

struct Bridged;

impl Router for Bridged {
    fn way_to(&self, _: Network) -> Option<&str> {
        Some("docker0")
    }
}

fn walk(ruleset: &Ruleset) {
    for (family, outgoing) in [(Family::V4, None), (Family::V4, Some("eth1")), (Family::V6, None)] {
        let fate_of = |port| {
            let numbers = [Some(0x0a00_0001), None, Some(0x0a00_0002), Some(port)].map(Number::new);
            let [source, source_port, destination, port] = &numbers;
            let (protocol, incoming) = (6, Some("eth0"));
            let packet = Packet {
                family,
                protocol,
                source,
                source_port,
                destination,
                port,
                incoming,
                outgoing,
                is_reply: false,
            };
            (ruleset.connection(packet, &Bridged).rank(), port.same_until().min(u16::MAX.into()))
        };
        for port in [1, 22, 81, 8080] {
            let (fate, last) = fate_of(port);
            assert_eq!(fate_of(last).0, fate, "port {port} spoke for {last}");
        }
    }
}
