//! Tests and sets a `Sysctl`.

use std::collections::HashMap;
use std::rc::Rc;

use dscc_host::{Error, Machine, Result, Writer};
use dscc_model::{Findings, Term};

use super::{SYSCTL_FILE, Sysctl, sysctl_path, sysctl_value};
use crate::linux::drop_ins;
use crate::linux::drop_ins::Origin;
use crate::linux::provider::{self, Provider};

/// Keys that a running kernel never lets go of, with the value that locks each.
const ONE_WAY: [(&str, &str); 4] = [
    ("kernel/kexec_load_disabled", "1"),
    ("kernel/modules_disabled", "1"),
    ("kernel/unprivileged_bpf_disabled", "1"),
    ("kernel/yama/ptrace_scope", "3"),
];

struct Wanted<'a> {
    desired: &'a Desired<'a>,
    key: &'a str,
    path: String,
    value: String,
}

impl<'a> Wanted<'a> {
    fn of(desired: &'a Desired) -> Self {
        let key = desired.key;
        Self { desired, key, path: sysctl_path(key), value: desired.value.to_text() }
    }

    fn passes(&self, actual: &str) -> Result<bool> {
        Ok(actual == sysctl_value(&self.value) || self.desired.instance.accepts(actual)?)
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

type Desired<'a> = provider::Desired<'a, Sysctl<'a>>;

impl<'a> Provider<'a> for Sysctl<'a> {
    fn test(machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let wanted = Wanted::of(desired);
        let Wanted { key, value, .. } = &wanted;
        let Some(live) = wanted.live(machine)? else {
            findings.missing(
                format!("the kernel's {key}"),
                desired.if_missing.passes(),
                format!("it to be {value}"),
            );
            return Ok(());
        };
        let finding = findings.judge(*key, "value", wanted.passes(&live)?, live.clone(), value.clone()).now();
        if wanted.is_locked_at(&live) {
            finding.needing_reboot("the kernel has locked it, so a reboot is needed");
        }
        match BootValues::read(machine)?.winner(&wanted.path) {
            Some((origin, boot)) => findings
                .judge(*key, "value", wanted.passes(boot)?, boot.to_owned(), value.clone())
                .set_by(origin),
            None => findings.judge(*key, "value", false, Term::Absent, value.clone()),
        }
        .at_boot();
        Ok(())
    }

    fn set(writer: &Writer, desired: &Desired) -> Result<()> {
        let wanted = Wanted::of(desired);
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
    drop_ins::replace_lines(writer, path, is_ours, &[format!("{} = {value}", wanted.key)])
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
            let mut paths = drop_ins::drop_ins(machine, "sysctl.d")?;
            // systemd reads this one only through a link in sysctl.d.
            if !machine.exists("/lib/systemd/systemd-sysctl")?
                && !machine.exists("/usr/lib/systemd/systemd-sysctl")?
            {
                paths.push("/etc/sysctl.conf".into());
            }
            let mut values = Self::default();
            for (origin, line) in drop_ins::directives(machine, &paths)? {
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
