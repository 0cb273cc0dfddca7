//! What a boot writes to the kernel's settings, in its order.

use std::rc::Rc;

use dscc_host::{Machine, Result};

use crate::linux::drop_ins::{self, Origin};
use crate::linux::variables::last_assignment;
use crate::types::kernel_module::module_name;
use crate::types::sysctl::{switch_of, sysctl_path, sysctl_value};

const PROCPS_FILE: &str = "/etc/sysctl.conf";
const FORWARDING: &str = "net/ipv4/ip_forward";

/// Writing either of a pair sets the other to 0.
const EXCLUSIVE: [[&str; 2]; 3] = [
    ["vm/dirty_bytes", "vm/dirty_ratio"],
    ["vm/dirty_background_bytes", "vm/dirty_background_ratio"],
    ["vm/overcommit_kbytes", "vm/overcommit_ratio"],
];

/// Keys that exist only once a module is loaded, by how their paths start.
const MODULES: [(&str, &str); 5] = [
    ("net/bridge/bridge-nf-", "br_netfilter"),
    ("net/netfilter/nf_conntrack_", "nf_conntrack"),
    ("net/nf_conntrack_", "nf_conntrack"),
    ("net/sctp/", "sctp"),
    ("net/ipv4/vs/", "ip_vs"),
];

/// The module that has this key, if a boot applies the settings without having loaded it.
pub(super) fn late_module(machine: &Machine, path: &str) -> Result<Option<&'static str>> {
    let Some((_, module)) = MODULES.into_iter().find(|(start, _)| path.starts_with(start)) else {
        return Ok(None);
    };
    if !machine.exists(&format!("/sys/module/{module}/initstate"))? {
        return Ok(None);
    }
    let listed = drop_ins::directives_under(machine, "modules-load.d")?;
    let mut loaders = vec![module.to_owned()];
    loaders.extend(machine.list(&format!("/sys/module/{module}/holders"))?.unwrap_or_default());
    Ok(listed.iter().all(|(_, name)| !loaders.contains(&module_name(name))).then_some(module))
}

/// One line of a file.
pub(super) struct Write {
    pub origin: Origin,
    /// The key as a path, which may be a pattern.
    pub path: String,
    pub pattern: Option<glob::Pattern>,
    /// `-key` alone has none: it only keeps patterns from applying.
    value: Option<String>,
    /// Whether another program applies its file, after systemd has applied the folders.
    pub comes_after: bool,
}

/// A line's key, as a path, and its value.
pub(super) fn assignment(line: &str) -> Option<(String, Option<&str>)> {
    let line = line.trim();
    let (key, value) = match line.split_once('=') {
        _ if line.starts_with(['#', ';']) => return None,
        Some((key, value)) => (key.trim_end(), Some(value.trim())),
        None => (line.starts_with('-').then_some(line)?, None),
    };
    Some((sysctl_path(key.strip_prefix('-').unwrap_or(key)), value))
}

/// A line, and the value that it leaves a key with.
type Outcome<'a> = (&'a Write, String);

pub(super) struct Boot(Vec<Write>);

impl Boot {
    pub fn read(machine: &Machine) -> Result<Rc<Self>> {
        machine.cached("", || {
            let mut boot = Self::of_folders(drop_ins::directives_under(machine, "sysctl.d")?);
            // `sysctl --system` reads this file last, and so does a boot without systemd.
            let has_systemd = machine.exists("/lib/systemd/systemd-sysctl")?
                || machine.exists("/usr/lib/systemd/systemd-sysctl")?;
            boot.0.extend(writes_in(drop_ins::directives(machine, &[PROCPS_FILE.into()])?, has_systemd));
            boot.0.extend(writes_in(drop_ins::directives(machine, ufw_file(machine)?.as_slice())?, true));
            Ok(boot)
        })
    }

    pub fn of_folders(lines: Vec<(Origin, String)>) -> Self {
        let mut writes: Vec<Write> = Vec::new();
        for write in writes_in(lines, false) {
            // systemd writes each key once. A repeat keeps the first one's turn, unless it has a new value.
            match writes.iter().position(|earlier| earlier.path == write.path) {
                Some(at) if writes[at].value == write.value => writes[at].origin = write.origin,
                Some(at) => {
                    writes.remove(at);
                    writes.push(write);
                }
                None => writes.push(write),
            }
        }
        Self(writes)
    }

    /// The values that the key can be left with: by the folders, and then by each file that comes after them.
    /// `sysctl --system` is no part of a boot, so a later file makes up for no earlier one.
    pub fn outcomes(&self, path: &str) -> (Option<Outcome<'_>>, Vec<Outcome<'_>>) {
        let is_named = self.named(path).is_some();
        let (mut by_folders, mut later) = (None, Vec::<Outcome>::new());
        let mut forwarding = "0";
        for write in &self.0 {
            let Some(value) = write.value.as_deref() else { continue };
            let mut changes_forwarding = false;
            if switch_of(&write.path) == FORWARDING {
                changes_forwarding = std::mem::replace(&mut forwarding, value) != value;
            }
            let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
            let effect = match &write.pattern {
                // A key that is named anywhere is exempt from every pattern.
                Some(_) if is_named && !write.comes_after => None,
                Some(pattern) => pattern.matches_with(path, options).then_some(value),
                None => effect(&write.path, value, changes_forwarding, path),
            };
            let Some(effect) = effect else { continue };
            let outcome = (write, sysctl_value(path, effect));
            if write.comes_after {
                later.retain(|(earlier, _)| earlier.origin.path != write.origin.path);
                later.push(outcome);
            } else {
                by_folders = Some(outcome);
            }
        }
        (by_folders, later)
    }

    /// The last line of the folders with exactly this key.
    pub fn named(&self, path: &str) -> Option<&Write> {
        self.0.iter().rfind(|write| !write.comes_after && write.path == path)
    }
}

fn writes_in(lines: Vec<(Origin, String)>, comes_after: bool) -> Vec<Write> {
    let write = |(origin, line): (Origin, String)| {
        let (path, value) = assignment(&line)?;
        let pattern =
            if path.contains(['*', '?', '[']) { Some(glob::Pattern::new(&path).ok()?) } else { None };
        Some(Write { origin, value: value.map(Into::into), path, pattern, comes_after })
    };
    lines.into_iter().filter_map(write).collect()
}

/// The file that ufw applies each time that it starts.
fn ufw_file(machine: &Machine) -> Result<Option<String>> {
    let variable =
        |path, name| last_assignment(machine, path, name).map(|found| found.map(|(_, value)| value));
    if !variable("/etc/ufw/ufw.conf", "ENABLED")?.is_some_and(|value| value.eq_ignore_ascii_case("yes")) {
        return Ok(None);
    }
    Ok(variable("/etc/default/ufw", "IPT_SYSCTL")?.filter(|path| path.starts_with('/')))
}

/// What writing `value` to the key `written` makes of the key `path`.
fn effect<'a>(written: &str, value: &'a str, changes_forwarding: bool, path: &str) -> Option<&'a str> {
    if switch_of(written) == switch_of(path) {
        return Some(value);
    }
    if EXCLUSIVE.iter().any(|pair| pair.contains(&written) && pair.contains(&path)) {
        return Some("0");
    }
    match path.split('/').collect::<Vec<_>>()[..] {
        ["net", "ipv4", "conf", _, "forwarding"] if changes_forwarding => Some(value),
        ["net", "ipv4", "conf", "all", "accept_redirects"] if changes_forwarding => {
            Some(if value == "0" { "1" } else { "0" })
        }
        ["net", "ipv6", "conf", _, name @ ("forwarding" | "disable_ipv6")] => {
            (written.strip_prefix("net/ipv6/conf/all/") == Some(name)).then_some(value)
        }
        ["kernel", "nmi_watchdog" | "soft_watchdog"] if written == "kernel/watchdog" && value == "0" => {
            Some("0")
        }
        _ => None,
    }
}
