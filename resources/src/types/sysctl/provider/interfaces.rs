//! Network keys that each interface has too, and how the kernel combines its value with the one under `all`.

#[derive(Clone, Copy, PartialEq)]
enum Rule {
    Greater,
    Lesser,
    /// The value under `all` has no say once the interface has its own.
    Own,
}

/// By family: the rule, the value that an interface starts with, and the names. From the kernel's ip-sysctl.rst.
const KEYS: [(&str, Rule, &str, &str); 7] = [
    ("ipv4", Rule::Greater, "1", "accept_redirects secure_redirects send_redirects shared_media"),
    (
        "ipv4",
        Rule::Greater,
        "0",
        "accept_local arp_accept arp_announce arp_filter arp_ignore arp_notify log_martians promote_secondaries \
         proxy_arp route_localnet rp_filter",
    ),
    ("ipv4", Rule::Lesser, "1", "accept_source_route"),
    ("ipv4", Rule::Own, "0", "forwarding"),
    ("ipv6", Rule::Own, "1", "accept_ra accept_ra_defrtr accept_ra_pinfo accept_redirects autoconf"),
    ("ipv6", Rule::Own, "0", "disable_ipv6"),
    ("ipv6", Rule::Lesser, "0", "accept_source_route"),
];

pub(super) struct InterfaceKey<'a> {
    family: &'a str,
    /// Or `all`, or `default`.
    pub interface: &'a str,
    name: &'a str,
    rule: Rule,
    pub initial: &'static str,
}

impl<'a> InterfaceKey<'a> {
    pub fn of(path: &'a str) -> Option<Self> {
        let path = if path == "net/ipv4/ip_forward" { "net/ipv4/conf/all/forwarding" } else { path };
        let ["net", family, "conf", interface, name] = path.split('/').collect::<Vec<_>>()[..] else {
            return None;
        };
        let (_, rule, initial, _) = KEYS
            .into_iter()
            .find(|(own, .., names)| *own == family && names.split(' ').any(|it| it == name))?;
        Some(Self { family, interface, name, rule, initial })
    }

    pub fn folder(&self) -> String {
        format!("/proc/sys/net/{}/conf", self.family)
    }

    pub fn path_for(&self, interface: &str) -> String {
        format!("net/{}/conf/{interface}/{}", self.family, self.name)
    }

    /// Whether an interface that is there before the boot's settings are applied still follows `default`.
    pub fn follows_default(&self) -> bool {
        self.family == "ipv4"
    }

    pub fn in_effect<'v>(&self, all: &'v str, own: &'v str) -> &'v str {
        match (self.rule, all.parse::<i64>(), own.parse::<i64>()) {
            (Rule::Greater, Ok(for_all), Ok(for_one)) if for_all > for_one => all,
            (Rule::Lesser, Ok(for_all), Ok(for_one)) if for_all < for_one => all,
            _ => own,
        }
    }
}
