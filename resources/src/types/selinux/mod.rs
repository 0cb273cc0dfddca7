//! `SELinux`.

#[cfg(linux_providers)]
pub(crate) mod provider;

use std::ops::RangeInclusive;

use crate::common::{check_words, entries, is_plain_name};
use crate::prelude::schema::*;

resource_type! {
    /// SELinux's mode, policy, booleans and port types.
    pub struct SELinux<'a> {
        /// The mode.
        mode: Option<&'a str> = optional(Type::one_of(&["enforcing", "permissive", "disabled"])),
        /// The policy, such as `targeted`.
        policy: Option<&'a str> = optional(Type::String),
        /// Booleans, by name. Others are left alone.
        booleans: Option<&'a Map> = optional(Type::map(Type::Bool)),
        /// The SELinux type for each port, such as `tcp/2222`, or range of ports, such as `udp/5000-5010`. The type
        /// `"absent"` removes the local entry.
        ports: Option<&'a Map> = optional(Type::map(Type::String)),
    }
}

pub(crate) fn schema() -> Builtin {
    Builtin {
        at_least_one_of: &[SELinux::mode, SELinux::policy, SELinux::booleans, SELinux::ports],
        check: check_selinux,
        claims: selinux_claims,
        ..SELinux::declaration(&[Platform::Linux])
    }
}

pub const SELINUX_CONFIG: &str = "/etc/selinux/config";

/// The properties that are lines of that file, with their keys there.
pub const SELINUX_KEYS: [(&str, &str); 2] = [(SELinux::mode, "SELINUX"), (SELinux::policy, "SELINUXTYPE")];

/// The protocol and the ports of `"tcp/2222"` or `"udp/5000-5010"`.
pub fn port_range(text: &str) -> Option<(&str, RangeInclusive<u16>)> {
    let (protocol, ports) = text.split_once('/')?;
    let (first, last) = ports.split_once('-').unwrap_or((ports, ports));
    let range = first.parse().ok()?..=last.parse().ok()?;
    let is_valid =
        ["tcp", "udp", "sctp", "dccp"].contains(&protocol) && !range.is_empty() && *range.start() > 0;
    is_valid.then_some((protocol, range))
}

fn check_selinux(properties: &Properties, problems: &mut Vec<Problem>) {
    check_words(properties, SELinux::policy, "a policy's name", "-_", problems);
    for (name, _) in entries(properties, SELinux::booleans).filter(|(name, _)| !is_plain_name(name, "_")) {
        problems.push(Problem::at(SELinux::booleans, format!("{name:?} is not a boolean's name")));
    }
    for (port, label) in entries(properties, SELinux::ports) {
        if port_range(port).is_none() {
            problems
                .push(Problem::at(SELinux::ports, format!("{port:?} is not a port such as \"tcp/2222\"")));
        }
        if !is_plain_name(&label.to_text(), "_") {
            problems
                .push(Problem::at(SELinux::ports, format!("{label} is not a type such as \"ssh_port_t\"")));
        }
    }
    if properties.text(SELinux::mode) == Some("disabled") {
        let given =
            [SELinux::booleans, SELinux::ports].into_iter().filter(|name| properties.value(name).is_some());
        problems.extend(given.map(|name| Problem::at(name, format!("`{name}` needs SELinux to be on"))));
    }
}

fn selinux_claims(properties: &Properties) -> Vec<Claim<'_>> {
    let (selinux, config) = (Object::new("security module", "SELinux"), Object::path(SELINUX_CONFIG));
    let mut claims = Vec::new();
    for (property, key) in SELINUX_KEYS {
        let Some(value) = properties.text(property) else { continue };
        claims.extend(selinux.exact(properties, property));
        let line = format!("{key}={value}");
        let own = line.clone();
        let is_rival = move |other: &str| other != own && other.starts_with(&format!("{key}="));
        claims.push(config.claim(property, LINES, Want::excludes(key, is_rival)));
        let has_line = move |content: &Value| content.to_text().lines().any(|other| other.trim() == line);
        claims.push(config.claim(property, CONTENT, Want::meets(has_line)));
    }
    for (property, noun) in [(SELinux::booleans, "boolean"), (SELinux::ports, "port")] {
        claims.extend(entries(properties, property).map(|(name, value)| {
            selinux.claim(property, format!("{noun} `{name}`"), Want::Is(value.clone()))
        }));
    }
    claims
}
