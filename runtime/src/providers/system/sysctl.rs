//! `Sysctl`.

use std::collections::HashMap;
use std::rc::Rc;

use dscc_model::builtins::system::kernel::{SYSCTL_FILE, sysctl_path, sysctl_value};

use super::files::{self, Origin};
use super::passes_when_missing;
use crate::findings::comparison;
use crate::{Desired, Error, Findings, Machine, Provider, Result, Writer};

/// Keys that a running kernel never lets go of, with the value that locks each.
const ONE_WAY: [(&str, &str); 4] = [
    ("kernel/kexec_load_disabled", "1"),
    ("kernel/modules_disabled", "1"),
    ("kernel/unprivileged_bpf_disabled", "1"),
    ("kernel/yama/ptrace_scope", "3"),
];

pub(super) struct Sysctl;

struct Wanted<'a> {
    desired: &'a Desired<'a>,
    key: &'a str,
    path: String,
    value: String,
}

impl<'a> Wanted<'a> {
    fn of(desired: &'a Desired) -> Result<Self> {
        let key = desired.required("key")?;
        let value = desired.value("value").ok_or_else(|| Error::new("`value` has no value"))?;
        Ok(Self { desired, key, path: sysctl_path(key), value: value.to_text() })
    }

    fn passes(&self, actual: &str) -> Result<bool> {
        Ok(actual == sysctl_value(&self.value) || self.desired.accepts(actual)?)
    }

    fn live(&self, machine: &Machine) -> Result<Option<String>> {
        match machine.read_text(&format!("/proc/sys/{}", self.path))? {
            None if !machine.exists("/proc/sys/kernel")? => Err(Error::new("/proc is not mounted")),
            text => Ok(text.as_deref().map(sysctl_value)),
        }
    }

    fn is_locked_at(&self, live: &str) -> bool {
        ONE_WAY.contains(&(&self.path, live))
    }
}

impl Provider for Sysctl {
    fn test(&self, machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let wanted = Wanted::of(desired)?;
        let Wanted { key, value, .. } = &wanted;
        let Some(live) = wanted.live(machine)? else {
            if passes_when_missing(desired) {
                findings.pass("missing", format!("this kernel has no {key}, which passes"));
            } else {
                findings.unfixable("missing", format!("this kernel has no {key}, expected it to be {value}"));
            }
            return Ok(());
        };
        let passes = wanted.passes(&live)?;
        let phrase = comparison(key, "the live value", passes, &live, value);
        if !passes && wanted.is_locked_at(&live) {
            findings
                .unfixable("reboot", format!("{phrase}; the kernel has locked it, so a reboot is needed"));
        } else {
            findings.plain("live", passes, phrase);
        }
        match BootValues::read(machine)?.winner(&wanted.path) {
            Some((origin, boot)) => {
                let passes = wanted.passes(boot)?;
                let actual = format!("{boot} (from {origin})");
                findings.plain("boot", passes, comparison(key, "the value at boot", passes, actual, value));
            }
            None => findings.drift("boot", format!("{key}: no file sets it at boot, expected {value}")),
        }
        Ok(())
    }

    fn set(&self, writer: &Writer, desired: &Desired) -> Result<()> {
        let wanted = Wanted::of(desired)?;
        let Some(live) = wanted.live(writer)? else { return Ok(()) };
        // A stricter value that is accepted must not be weakened by the next boot.
        let value =
            if wanted.passes(&live)? && live != sysctl_value(&wanted.value) { &live } else { &wanted.value };
        let mut applied = Ok(());
        if !wanted.passes(&live)? && !wanted.is_locked_at(&live) {
            let path = format!("/proc/sys/{}", wanted.path);
            let is_writable = rustix::fs::access(&path, rustix::fs::Access::WRITE_OK).is_ok();
            applied = writer.write_in_place(&path, format!("{value}\n").as_bytes());
            // Where /proc/sys is read-only the kernel has not refused the value, so it is still saved.
            if is_writable {
                applied.clone()?;
            }
        }
        save(writer, &wanted, value)?;
        applied
    }
}

fn save(writer: &Writer, wanted: &Wanted, value: &str) -> Result<()> {
    let boot = BootValues::read(writer)?;
    let path = match boot.winner(&wanted.path) {
        Some((_, saved)) if wanted.passes(saved)? => return Ok(()),
        _ => boot.last_word_on(&wanted.path)?,
    };
    let real = writer.real_path(path)?;
    if !real.starts_with("/etc/") {
        return Err(Error::new(format!(
            "{path} is a link to {real}, which is outside /etc and is not changed; replace the link with a copy"
        )));
    }
    let is_ours = |line: &str| assignment(line).is_some_and(|(path, _)| path == wanted.path);
    files::replace_lines(writer, path, is_ours, &[format!("{} = {value}", wanted.key)])
}

/// A line's key, as a path, and its value. `-key` alone has none: it only keeps patterns from applying.
fn assignment(line: &str) -> Option<(String, Option<String>)> {
    let line = line.trim();
    let (key, value) = match line.split_once('=') {
        _ if line.starts_with(['#', ';']) => return None,
        Some((key, value)) => (key.trim_end(), Some(sysctl_value(value))),
        None => (line.starts_with('-').then_some(line)?, None),
    };
    Some((sysctl_path(key.strip_prefix('-').unwrap_or(key)), value))
}

#[derive(Default)]
struct BootValues {
    named: HashMap<String, (Origin, Option<String>)>,
    patterns: Vec<(glob::Pattern, Origin, String)>,
}

impl BootValues {
    fn read(machine: &Machine) -> Result<Rc<Self>> {
        machine.cached("", || {
            let mut paths = files::drop_ins(machine, "sysctl.d")?;
            // systemd reads this one only through a link in sysctl.d.
            if !machine.exists("/lib/systemd/systemd-sysctl")?
                && !machine.exists("/usr/lib/systemd/systemd-sysctl")?
            {
                paths.push("/etc/sysctl.conf".into());
            }
            let mut values = Self::default();
            for (origin, line) in files::directives(machine, &paths)? {
                match assignment(&line) {
                    Some((key, Some(value))) if key.contains(['*', '?', '[']) => {
                        values
                            .patterns
                            .extend(glob::Pattern::new(&key).map(|pattern| (pattern, origin, value)));
                    }
                    Some((key, value)) => drop(values.named.insert(key, (origin, value))),
                    None => {}
                }
            }
            Ok(values)
        })
    }

    /// A key that is named anywhere is exempt from every pattern.
    fn winner(&self, path: &str) -> Option<(&Origin, &str)> {
        if let Some((origin, value)) = self.named.get(path) {
            return Some((origin, value.as_deref()?));
        }
        let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        let (_, origin, value) =
            self.patterns.iter().rfind(|(pattern, ..)| pattern.matches_with(path, options))?;
        Some((origin, value))
    }

    /// The file in which a line for this key would win.
    fn last_word_on(&self, path: &str) -> Result<&str> {
        let is_later = |origin: &&Origin| {
            origin.path == "/etc/sysctl.conf"
                || origin.path.rsplit('/').next() > SYSCTL_FILE.rsplit('/').next()
        };
        match self.named.get(path).map(|(origin, _)| origin).filter(is_later) {
            None => Ok(SYSCTL_FILE),
            Some(origin) if origin.path.starts_with("/etc/") => Ok(&origin.path),
            Some(origin) => Err(Error::new(format!(
                "{origin} belongs to a package and wins at boot; hide it with a file of that name in /etc/sysctl.d"
            ))),
        }
    }
}
