//! `Sysctl`.

#[cfg(linux_providers)]
pub(crate) mod provider;

use dscc_model::{Expr, text};

use crate::common::{c_number, check_words, uses_file};
use crate::prelude::schema::*;

resource_type! {
    /// A kernel setting, now and after a boot.
    pub struct Sysctl<'a> {
        /// The key, with dots or slashes.
        key: &'a str = key(Type::String),
        /// With `"absent"`, no file under `/etc` may set the key at boot.
        state: State = common::state(),
        /// Its value.
        value: Option<&'a Value> = optional(common::scalar()),
        accept: Option<&'a Expr> = common::accept(),
        /// Whether a line under `/etc` must name the key, even where a pattern, another key or a package's file gives the value.
        explicit: bool = optional(Type::Bool).with_default(false),
        /// Whether the resource passes or fails when the running kernel has no such key.
        if_missing: IfMissing = common::if_missing(),
    }
}

pub(crate) fn schema() -> Builtin {
    Builtin {
        check: |properties, problems| {
            check_words(properties, Sysctl::key, "a sysctl key", "-_./:@+", problems);
            common::check_single_line(properties, &[Sysctl::value], problems);
            common::check_required_when_present(properties, Sysctl::value, problems);
            common::check_unset_when_absent(properties, &[Sysctl::value, Sysctl::accept], problems);
            common::check_explicit_has_value(properties, Sysctl::explicit, Sysctl::value, problems);
            let is_odd = |path: String| {
                !path.contains('/') || path.split('/').any(|part| matches!(part, "" | "." | ".."))
            };
            if properties.text(Sysctl::key).map(sysctl_path).is_some_and(is_odd) {
                problems
                    .push(Problem::at(Sysctl::key, "a key is names joined by dots, such as `vm.swappiness`"));
            }
        },
        claims: |properties| {
            let claim = properties.text(Sysctl::key).and_then(|key| {
                let path = sysctl_path(key);
                let switch = Object::new("sysctl", switch_of(&path).replace('/', "."));
                if properties.is_absent() {
                    return Some(switch.claim(Sysctl::state, "value", Want::Is(Value::Null)));
                }
                let value = sysctl_value(&path, &properties.value(Sysctl::value)?.to_text());
                Some(switch.claim(Sysctl::value, "value", Want::value_or_accepted(value.into(), properties)))
            });
            claim.into_iter().chain([uses_file(SYSCTL_FILE, Sysctl::key)]).collect()
        },
        ..Sysctl::declaration(&[Platform::Linux])
    }
}

pub const SYSCTL_FILE: &str = "/etc/sysctl.d/zz-dscc.conf";

/// The key's path under `/proc/sys`. If its first separator is a dot, dots and slashes change places.
pub fn sysctl_path(key: &str) -> String {
    if key.chars().find(|c| matches!(c, '.' | '/')) == Some('/') {
        return key.trim_start_matches('/').into();
    }
    let swap = |c| match c {
        '.' => '/',
        '/' => '.',
        other => other,
    };
    key.chars().map(swap).collect()
}

/// Pairs of keys that are one switch.
const SECOND_KEYS: [(&str, &str); 2] = [
    ("net/ipv4/conf/all/forwarding", "net/ipv4/ip_forward"),
    ("net/nf_conntrack_max", "net/netfilter/nf_conntrack_max"),
];

/// One path for all the keys of a switch.
pub fn switch_of(path: &str) -> &str {
    SECOND_KEYS.iter().find(|(second, _)| *second == path).map_or(path, |(_, first)| first)
}

/// The value as the kernel prints it at this path, but with single spaces.
pub fn sysctl_value(path: &str, value: &str) -> String {
    if path == "net/ipv4/ip_local_reserved_ports"
        && let Some(ports) = port_list(value)
    {
        return ports;
    }
    let is_name = path.ends_with("name") || path.ends_with("_pattern");
    let decimal = |word: &str| match c_number(word) {
        Some(number) if !is_name => number.to_string(),
        _ => word.to_owned(),
    };
    text::join(value.split_whitespace().map(decimal), " ")
}

/// In order, with neighbours joined into ranges.
fn port_list(list: &str) -> Option<String> {
    let mut ranges = Vec::new();
    for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        ranges.push((c_number(first)?, c_number(last)?));
    }
    ranges.sort_unstable();
    ranges.dedup_by(|next, kept| {
        let joins = next.0 <= kept.1.saturating_add(1);
        if joins {
            kept.1 = kept.1.max(next.1);
        }
        joins
    });
    let spelled = |(first, last)| if first == last { format!("{first}") } else { format!("{first}-{last}") };
    Some(text::join(ranges.into_iter().map(spelled), ","))
}
