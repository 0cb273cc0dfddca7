//! Tests and sets a `Sysctl`.

#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;

mod absent;
mod boot;
mod interfaces;

use self::boot::{Boot, Write, assignment};
use self::interfaces::InterfaceKey;
use super::{Desired, SYSCTL_FILE, Sysctl, switch_of, sysctl_path, sysctl_value};
use crate::linux::drop_ins;
use crate::linux::drop_ins::Origin;
use crate::prelude::provider::*;

/// Keys that a running kernel never lets go of, with the value that locks each.
const ONE_WAY: [(&str, &str); 4] = [
    ("kernel/kexec_load_disabled", "1"),
    ("kernel/modules_disabled", "1"),
    ("kernel/unprivileged_bpf_disabled", "1"),
    ("kernel/yama/ptrace_scope", "3"),
];

/// The line that leaves a key with another value at a boot than `line` gives it.
pub(crate) fn rival_of(machine: &Machine, line: &str) -> Result<Option<Origin>> {
    let Some((path, Some(value))) = assignment(line) else { return Ok(None) };
    let (boot, own) = (Boot::read(machine)?, sysctl_value(&path, value));
    let (by_folders, later) = boot.outcomes(&path);
    let rival = by_folders.into_iter().chain(later).find(|(_, value)| *value != own);
    Ok(rival.map(|(write, _)| write.origin.clone()))
}

struct Wanted<'a> {
    desired: &'a Desired<'a>,
    key: &'a str,
    path: String,
    value: String,
}

impl<'a> Wanted<'a> {
    fn of(desired: &'a Desired) -> Self {
        let key = desired.key;
        Self {
            desired,
            key,
            path: sysctl_path(key),
            value: desired.value.map(|value| value.to_text()).unwrap_or_default(),
        }
    }

    fn passes(&self, actual: &str) -> Result<bool> {
        let wanted = sysctl_value(&self.path, &self.value);
        // Of a row of numbers, the kernel changes only as many as it is given.
        let is_start = actual.split(' ').all(|word| word.parse::<i64>().is_ok())
            && actual.strip_prefix(&wanted).is_some_and(|rest| rest.starts_with(' '));
        Ok(actual == wanted || is_start || self.desired.instance.accepts(actual)?)
    }

    /// The interfaces whose own value keeps a key under `all` from being in effect. Those that another `Sysctl`
    /// names are left to it.
    fn rivals(&self, machine: &Machine) -> Result<Vec<Rival>> {
        let Some(key) = InterfaceKey::of(&self.path).filter(|key| key.interface == "all") else {
            return Ok(Vec::new());
        };
        let passing = |value: Option<String>| -> Result<String> {
            Ok(match value {
                Some(value) if self.passes(&value)? => value,
                _ => sysctl_value(&self.path, &self.value),
            })
        };
        let boot = Boot::read(machine)?;
        let all_now = passing(live(machine, &self.path)?)?;
        let all_at_boot = passing(boot.outcomes(&self.path).0.map(|(_, value)| value))?;
        let mut rivals = Vec::new();
        for interface in machine.list(&key.folder())?.unwrap_or_default().iter().filter(|name| *name != "all")
        {
            let path = key.path_for(interface);
            let Some(now) = live(machine, &path)? else { continue };
            if !self.passes(key.in_effect(&all_now, &now))? {
                rivals.push(Rival { path: path.clone(), value: now, at_boot: None });
            }
            let (mut own, later) = boot.outcomes(&path);
            if own.is_none() && key.follows_default() {
                own = boot.outcomes(&key.path_for("default")).0;
            }
            let own = own.map_or((None, key.initial.into()), |(write, value)| (Some(write), value));
            for (write, value) in later.into_iter().map(|(write, value)| (Some(write), value)).chain([own]) {
                if !self.passes(key.in_effect(&all_at_boot, &value))? {
                    rivals.push(Rival {
                        path: path.clone(),
                        value,
                        at_boot: Some(write.map(|it| it.origin.clone())),
                    });
                }
            }
        }
        if !rivals.is_empty() {
            let peers = self.desired.instance.finished_peers(|_| true);
            let named: Vec<_> =
                peers.iter().filter_map(|peer| peer.text(Sysctl::key)).map(sysctl_path).collect();
            rivals.retain(|rival| !named.contains(&rival.path));
        }
        Ok(rivals)
    }

    /// Whether `explicit` asks for a line that is not there.
    fn lacks_own_line(&self, boot: &Boot) -> bool {
        self.desired.explicit
            && !boot.named(&self.path).is_some_and(|write| write.origin.path.starts_with("/etc/"))
    }

    fn is_locked_at(&self, live: &str) -> bool {
        ONE_WAY.contains(&(&self.path, live))
    }
}

impl<'a> Provider<'a> for Sysctl<'a> {
    fn test(machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        if desired.state.is_absent() {
            return absent::test(machine, desired.key, findings);
        }
        let wanted = Wanted::of(desired);
        let Wanted { key, value, .. } = &wanted;
        let Some(live) = live(machine, &wanted.path)? else {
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
        if let Some(module) = boot::late_module(machine, &wanted.path)? {
            findings
                .state(module, false, "not loaded", format!("it to be loaded before {key} is set"))
                .at_boot()
                .unfixable()
                .remarking("give it a `KernelModule`");
        }
        if let Some(mask) = crate::linux::boot::mask_of(machine, "systemd-sysctl.service")? {
            findings
                .state("systemd-sysctl.service", false, "masked", "it to run")
                .at_boot()
                .set_by(mask)
                .unfixable();
        }
        let boot = Boot::read(machine)?;
        let (by_folders, later) = boot.outcomes(&wanted.path);
        if by_folders.is_none() {
            findings.judge(*key, "value", false, Term::Absent, value.clone()).at_boot();
        } else if wanted.lacks_own_line(&boot) {
            findings.note(
                Sysctl::explicit,
                false,
                format!("no line under /etc names {key}, as `explicit` asks"),
            );
        }
        for (write, saved) in by_folders.into_iter().chain(later) {
            let passes = wanted.passes(&saved)?;
            if passes && write.comes_after {
                continue;
            }
            let finding =
                findings.judge(*key, "value", passes, saved, value.clone()).at_boot().set_by(&write.origin);
            if write.pattern.is_none() && write.path != wanted.path {
                finding.remarking(format!("that line sets it through {}", dotted(&write.path)));
            }
        }
        for Rival { path, value: own, at_boot } in wanted.rivals(machine)? {
            let finding = findings.judge(dotted(&path), "value", false, own, value.clone());
            finding.remarking(format!("it wins over {key}"));
            match at_boot {
                None => finding.now(),
                Some(None) => finding.at_boot(),
                Some(Some(origin)) => finding.at_boot().set_by(origin),
            };
        }
        if let Some(own) =
            InterfaceKey::of(&wanted.path).filter(|key| !["all", "default"].contains(&key.interface))
        {
            let path = own.path_for("all");
            let (by_folders, later) = boot.outcomes(&path);
            let at_boot = by_folders.into_iter().chain(later).map(|(_, value)| value);
            let wanted_value = sysctl_value(&wanted.path, value);
            for all in self::live(machine, &path)?.into_iter().chain(at_boot) {
                if !wanted.passes(own.in_effect(&all, &wanted_value))? {
                    findings
                        .judge(dotted(&path), "value", false, all, value.clone())
                        .unfixable()
                        .remarking(format!("it wins over {key}, so give it a `Sysctl` too"));
                    break;
                }
            }
        }
        Ok(())
    }

    fn set(writer: &Writer, desired: &Desired) -> Result<()> {
        if desired.state.is_absent() {
            return absent::set(writer, desired.key);
        }
        let wanted = Wanted::of(desired);
        let Some(live) = live(writer, &wanted.path)? else { return Ok(()) };
        // A stricter value that is accepted must not be weakened by the next boot.
        let value = if wanted.passes(&live)? && live != sysctl_value(&wanted.path, &wanted.value) {
            &live
        } else {
            &wanted.value
        };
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
        set_interfaces(writer, &wanted, value)?;
        applied
    }

    fn undo(_: &Machine, _: &Desired) -> Result<Undo> {
        Ok(Undo::lines())
    }
}

/// An interface's value that wins over the wanted one.
struct Rival {
    path: String,
    value: String,
    /// For a value at boot, the line that sets it, if any does.
    at_boot: Option<Option<Origin>>,
}

fn live(machine: &Machine, path: &str) -> Result<Option<String>> {
    match machine.read_text(&format!("/proc/sys/{path}"))? {
        None if !machine.exists("/proc/sys/kernel")? => Err(Error::new("/proc is not mounted")),
        text => Ok(text.map(|text| sysctl_value(path, &text))),
    }
}

/// The key of a path.
fn dotted(path: &str) -> String {
    if path.contains('.') { path.into() } else { path.replace('/', ".") }
}

fn save(writer: &Writer, wanted: &Wanted, value: &str) -> Result<()> {
    let passes_at_boot = || -> Result<bool> {
        Boot::read(writer)?.outcomes(&wanted.path).0.map_or(Ok(false), |(_, saved)| wanted.passes(&saved))
    };
    // First, since one of these files can be linked into the folders, and then nothing more is needed.
    let boot = Boot::read(writer)?;
    for (write, saved) in boot.outcomes(&wanted.path).1 {
        if !wanted.passes(&saved)? {
            let is_same_switch = switch_of(&write.path) == switch_of(&wanted.path);
            put_line(
                writer,
                &write.origin.path,
                if is_same_switch { &write.path } else { &wanted.path },
                value,
            )?;
        }
    }
    if !passes_at_boot()? || wanted.lacks_own_line(&*Boot::read(writer)?) {
        save_in_folders(writer, &wanted.path, value)?;
    }
    if !passes_at_boot()?
        && let Some((rival, _)) = Boot::read(writer)?.outcomes(&wanted.path).0
        && switch_of(&rival.path) == switch_of(&wanted.path)
    {
        save_in_folders(writer, &rival.path, value)?;
    }
    Ok(())
}

fn set_interfaces(writer: &Writer, wanted: &Wanted, value: &str) -> Result<()> {
    let Some(key) = InterfaceKey::of(&wanted.path) else { return Ok(()) };
    // A pattern also holds for interfaces that come later, or that a boot names differently.
    let boot = Boot::read(writer)?;
    if wanted.rivals(writer)?.iter().any(|rival| rival.at_boot.is_some() && boot.named(&rival.path).is_none())
    {
        save_in_folders(writer, &key.path_for("*"), value)?;
    }
    for Rival { path, at_boot, .. } in wanted.rivals(writer)? {
        let boot = Boot::read(writer)?;
        let is_later =
            |origin: &Origin| boot.outcomes(&path).1.iter().any(|(write, _)| write.origin == *origin);
        match at_boot {
            None => writer.write_in_place(&format!("/proc/sys/{path}"), format!("{value}\n").as_bytes())?,
            Some(Some(origin)) if is_later(&origin) => put_line(writer, &origin.path, &path, value)?,
            Some(_) => save_in_folders(writer, &path, value)?,
        }
    }
    Ok(())
}

/// Writes a line in the file where it wins.
fn save_in_folders(writer: &Writer, path: &str, value: &str) -> Result<()> {
    let is_later = |origin: &&Origin| {
        origin.path == "/etc/sysctl.conf" || origin.path.rsplit('/').next() > SYSCTL_FILE.rsplit('/').next()
    };
    match Boot::read(writer)?.named(path).map(|write| &write.origin).filter(is_later) {
        None => put_line(writer, SYSCTL_FILE, path, value),
        Some(origin) if origin.path.starts_with("/etc/") => put_line(writer, &origin.path, path, value),
        Some(origin) => Err(Error::new(format!(
            "{origin} belongs to a package and wins at boot; hide it with a file of that name in /etc/sysctl.d"
        ))),
    }
}

fn put_line(writer: &Writer, file: &str, path: &str, value: &str) -> Result<()> {
    let real = writer.real_path(file)?;
    if !real.starts_with("/etc/") {
        return Err(Error::new(format!(
            "{file} is a link to {real}, which is outside /etc and is not changed; replace the link with a copy"
        )));
    }
    let is_ours = |line: &str| assignment(line).is_some_and(|(own, _)| own == path);
    let line = [format!("{} = {value}", dotted(path))];
    drop_ins::replace_lines(writer, file, is_ours, &line)?;
    // A later line of the file can undo this one through another key.
    let boot = Boot::read(writer)?;
    let (by_folders, later) = boot.outcomes(path);
    let undoes =
        |(write, saved): &(&Write, String)| write.origin.path == file && *saved != sysctl_value(path, value);
    if by_folders.iter().chain(&later).any(undoes) {
        drop_ins::replace_lines(writer, file, is_ours, &[])?;
        drop_ins::replace_lines(writer, file, is_ours, &line)?;
    }
    Ok(())
}
