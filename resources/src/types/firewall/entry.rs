//! An item of `allow` or `deny`, and which of two wins.

use std::cmp::Reverse;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Allow,
    Deny,
}

impl Verdict {
    pub const BOTH: [Self; 2] = [Self::Allow, Self::Deny];

    /// Also the name of the property that lists such entries.
    pub fn word(self) -> &'static str {
        if self == Self::Allow { "allow" } else { "deny" }
    }

    pub fn named(word: &str) -> Option<Self> {
        Self::BOTH.into_iter().find(|verdict| verdict.word() == word)
    }

    pub fn opposite(self) -> Self {
        if self == Self::Allow { Self::Deny } else { Self::Allow }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    V4,
    V6,
}

impl Family {
    pub const BOTH: [Self; 2] = [Self::V4, Self::V6];

    pub fn bits(self) -> u32 {
        if self == Self::V4 { 32 } else { 128 }
    }

    pub fn everywhere(self) -> Network {
        Network { family: self, first: 0, prefix: 0 }
    }

    pub fn address(self, number: u128) -> IpAddr {
        if self == Self::V4 { Ipv4Addr::from(number as u32).into() } else { Ipv6Addr::from(number).into() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Tcp = 6,
    Udp = 17,
}

impl Protocol {
    pub const BOTH: [Self; 2] = [Self::Tcp, Self::Udp];

    pub fn word(self) -> &'static str {
        if self == Self::Tcp { "tcp" } else { "udp" }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Network {
    pub family: Family,
    pub first: u128,
    pub prefix: u32,
}

impl Network {
    /// An address, with or without a prefix length. Bits past the prefix are dropped.
    pub fn parse(text: &str) -> Option<Self> {
        let (address, prefix) =
            text.split_once('/').map_or((text, None), |(left, right)| (left, Some(right)));
        let (family, number) = match address.parse().ok()? {
            IpAddr::V4(address) => (Family::V4, u32::from(address).into()),
            IpAddr::V6(address) => (Family::V6, u128::from(address)),
        };
        Self::new(family, number, prefix.map_or(Ok(family.bits()), str::parse).ok()?)
    }

    pub fn new(family: Family, address: u128, prefix: u32) -> Option<Self> {
        let network = Self { family, first: 0, prefix };
        (prefix <= family.bits()).then(|| Self { first: address & !network.last(), ..network })
    }

    pub fn last(self) -> u128 {
        self.first | u128::MAX.checked_shr(128 - self.family.bits() + self.prefix).unwrap_or(0)
    }

    pub fn holds(self, other: Self) -> bool {
        self.family == other.family && self.first <= other.first && other.last() <= self.last()
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.family.address(self.first))?;
        if self.prefix < self.family.bits() { write!(f, "/{}", self.prefix) } else { Ok(()) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ports {
    pub protocol: Protocol,
    pub first: u16,
    pub last: u16,
}

impl Ports {
    pub fn every(protocol: Protocol) -> Self {
        Self { protocol, first: 1, last: u16::MAX }
    }

    /// `range` is a number, or two with `-` or `:` between.
    pub fn parse(range: &str, protocol: &str) -> Result<Self, &'static str> {
        let protocol = Protocol::BOTH.into_iter().find(|it| it.word().eq_ignore_ascii_case(protocol));
        let (first, last) = range.split_once(['-', ':']).unwrap_or((range, range));
        match (protocol, first.parse(), last.parse()) {
            (None, ..) => Err("the protocol is `tcp` or `udp`"),
            (Some(protocol), Ok(first @ 1..), Ok(last)) if first <= last => {
                Ok(Self { protocol, first, last })
            }
            _ => Err("a port is a number from 1 to 65535, and a range starts with its lower end"),
        }
    }

    pub fn range(self, separator: &str) -> String {
        let Self { first, last, .. } = self;
        if first == last { first.to_string() } else { format!("{first}{separator}{last}") }
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.protocol == other.protocol && self.first <= other.last && other.first <= self.last
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Entry {
    pub verdict: Verdict,
    /// `None` for all traffic.
    pub ports: Option<Ports>,
    /// `None` for anywhere, in both families.
    pub source: Option<Network>,
}

impl Entry {
    pub fn parse(verdict: Verdict, text: &str) -> Result<Self, String> {
        const FORM: &str = "write it like \"443/tcp\", \"8000-8100/udp\", \"22/tcp from 10.0.0.0/8\" or \"all from 10.0.0.4\"";
        let (what, source) = match text.split_whitespace().collect::<Vec<_>>()[..] {
            ["all"] => return Err("for all traffic from anywhere, set `incoming`".into()),
            [what] => (what, None),
            [what, "from", source] => (what, Some(exact_network(source)?)),
            _ => return Err(FORM.into()),
        };
        let ports = match what.split_once('/') {
            Some((range, protocol)) => Some(Ports::parse(range, protocol)?),
            None if what == "all" => None,
            None => return Err(FORM.into()),
        };
        Ok(Self { verdict, ports, source })
    }

    pub fn spoofed_loopback() -> [Self; 2] {
        ["127.0.0.0/8", "::1"].map(|it| Self {
            verdict: Verdict::Deny,
            ports: None,
            source: Network::parse(it),
        })
    }

    pub fn is_against_spoofing(&self) -> bool {
        self.ports.is_none() && Self::spoofed_loopback().contains(self)
    }

    /// Where two entries overlap, the greater wins: that with the smaller network, and then that with fewer ports.
    pub fn narrowness(&self) -> (u32, Reverse<u16>) {
        let width = self.ports.map_or(u16::MAX, |ports| ports.last - ports.first);
        (self.source.map_or(0, |source| source.prefix), Reverse(width))
    }

    pub fn opposite(self) -> Self {
        Self { verdict: self.verdict.opposite(), ..self }
    }

    /// Whether the two say different things of some connection.
    pub fn opposes(&self, other: &Self) -> bool {
        self.verdict != other.verdict
            && self.ports.zip(other.ports).is_none_or(|(own, other)| own.overlaps(other))
            && self.source.zip(other.source).is_none_or(|(own, other)| own.holds(other) || other.holds(own))
    }

    pub fn contradicts(&self, other: &Self) -> bool {
        self.opposes(other) && self.narrowness() == other.narrowness()
    }
}

/// `10.0.0.4/8` is more likely a slip than a wish to let in sixteen million addresses.
fn exact_network(text: &str) -> Result<Network, String> {
    let network = Network::parse(text).ok_or("a source is an address or a network, such as 10.0.0.0/8")?;
    let address = text.split('/').next().and_then(Network::parse);
    if address.is_some_and(|address| address.first != network.first) {
        return Err(format!(
            "that network starts at another address; write {network}, or leave out the prefix"
        ));
    }
    Ok(network)
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ports {
            Some(ports) => write!(f, "{}/{}", ports.range("-"), ports.protocol.word())?,
            None => f.write_str("all")?,
        }
        self.source.map_or(Ok(()), |source| write!(f, " from {source}"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(dscc_testkit::seeded(256))]

        #[test]
        fn an_entry_reads_back(a in 1..=u16::MAX, b in 1..=u16::MAX, address: u128, prefix in 0..=128_u32, is_v4: bool) {
            let source = match is_v4 {
                true => Network::new(Family::V4, address >> 96, prefix / 4),
                false => Network::new(Family::V6, address, prefix),
            };
            let ports = Some(Ports { protocol: Protocol::Udp, first: a.min(b), last: a.max(b) });
            let entry = Entry { verdict: Verdict::Deny, ports, source };
            prop_assert_eq!(Entry::parse(Verdict::Deny, &entry.to_string()), Ok(entry));
        }
    }

    #[test]
    fn slips_are_refused() {
        for text in [
            "22",
            "ssh/tcp",
            "0/tcp",
            "9-1/udp",
            "65536/tcp",
            "22/icmp",
            "all",
            "all from 10.0.0.4/8",
            "all from ::/129",
        ] {
            assert!(Entry::parse(Verdict::Allow, text).is_err(), "{text}");
        }
    }
}
