//! Tests and sets a `Timezone`.

use std::time::Duration;

use dscc_host::systemd::{self, Unit};
use dscc_model::Properties;

use super::{Desired, LINK, NAME_FILE, Timezone, ZONES};
use crate::linux::variables::{LOGIN_FILE, last_assignment};
use crate::prelude::provider::*;
use crate::types::locale::DEFAULT_FILES;

const TIMEDATED: &str = "systemd-timedated.service";

impl<'a> Provider<'a> for Timezone<'a> {
    fn test(machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let name = desired.name;
        let passes = is_linked(machine, name)?;
        if !passes && rules(machine, name)?.is_none() {
            findings
                .missing(format!("{ZONES}{name}"), false, "the file of a time zone")
                .remarking("install tzdata, or tzdata-legacy for an old name");
            return Ok(());
        }
        if is_utc(name) && rules(machine, name)?.is_some_and(|rules| !rules.ends_with(b"\nUTC0\n")) {
            findings
                .state(format!("{ZONES}{name}"), false, "the file of another zone", "that of UTC")
                .unfixable()
                .remarking(format!("a `cp` to {LINK} writes through the link, so reinstall tzdata"));
            return Ok(());
        }
        let actual = linked_zone(machine)?.unwrap_or_else(|| format!("not a link to a zone in {ZONES}"));
        findings.state("the time zone", passes, actual, name.to_owned()).about(Self::name).set_by(LINK);
        if let Some(recorded) = recorded_zone(machine)? {
            let passes = is_same(machine, &recorded, name)?;
            findings.state(NAME_FILE, passes, Term::quoted(recorded), name.to_owned()).about(Self::name);
        }
        // Debian's logins get every variable of the locale's file too.
        for path in [LOGIN_FILE, DEFAULT_FILES[0]] {
            let Some((origin, zone)) = last_assignment(machine, path, "TZ")? else { continue };
            let zone = zone.trim_start_matches(':').trim_start_matches(ZONES);
            if zone != LINK && !is_same(machine, zone, name)? {
                findings
                    .state("the time zone of logins", false, Term::quoted(zone), name.to_owned())
                    .set_by(origin)
                    .unfixable()
                    .remarking("take `TZ` out of that file");
            }
        }
        Ok(())
    }

    fn set(writer: &Writer, desired: &Desired) -> Result<()> {
        let name = desired.name;
        if !is_linked(writer, name)? {
            writer.make_link(LINK, &format!("{ZONES}{name}"))?;
            // It reads the link only when it starts, and starts again when it is asked something.
            if systemd::is_booted(writer)? && Unit::read(writer, TIMEDATED)?.is_running() == Some(true) {
                systemd::control(writer, "stop", TIMEDATED, Duration::from_secs(60))?;
            }
        }
        match recorded_zone(writer)? {
            Some(zone) if !is_same(writer, &zone, name)? => {
                writer.write(NAME_FILE, format!("{name}\n").as_bytes())
            }
            _ => Ok(()),
        }
    }

    fn undo(_: &Machine, _: &Desired) -> Result<Undo> {
        Ok(Undo::covering_programs())
    }

    /// A machine has one zone, so all instances manage the same thing. No property has this name.
    fn identity(_: &Properties) -> &'static [&'static str] {
        &["machine"]
    }
}

/// The zone's name, as systemd takes it from the link. Without the link, the clock is in UTC.
fn linked_zone(machine: &Machine) -> Result<Option<String>> {
    if machine.lstat(LINK)?.is_none() {
        return Ok(Some("UTC".into()));
    }
    let target = machine.read_link(LINK)?.unwrap_or_default();
    let zone = target.strip_prefix("..").unwrap_or(&target).strip_prefix(ZONES);
    Ok(zone.map(Into::into))
}

fn is_linked(machine: &Machine, name: &str) -> Result<bool> {
    linked_zone(machine)?.map_or(Ok(false), |zone| is_same(machine, &zone, name))
}

fn recorded_zone(machine: &Machine) -> Result<Option<String>> {
    Ok(machine.read_text(NAME_FILE)?.map(|text| text.trim().into()))
}

fn rules(machine: &Machine, zone: &str) -> Result<Option<Vec<u8>>> {
    let path = format!("{ZONES}{zone}");
    if machine.stat(&path)?.is_none_or(|found| found.kind != FileKind::File) {
        return Ok(None);
    }
    Ok(machine.read(&path)?.filter(|content| content.starts_with(b"TZif")))
}

fn is_utc(zone: &str) -> bool {
    matches!(zone, "UTC" | "Etc/UTC")
}

/// A zone can have several names. UTC needs no file, since it is what a program falls back on.
fn is_same(machine: &Machine, actual: &str, wanted: &str) -> Result<bool> {
    if is_utc(actual) && is_utc(wanted) {
        return Ok(true);
    }
    let own = rules(machine, wanted)?;
    Ok(own.is_some() && own == rules(machine, actual)?)
}
