//! `Service`.

use dscc_model::TriggerKind;
use dscc_model::builtins::system::service::unit_name;

use super::systemd::{self, Unit};
use super::{duration, passes_when_missing};
use crate::providers::access::guard_loss_of;
use crate::{Desired, Error, Findings, Machine, Provider, Result, Writer};

const SWITCHES: [&str; 3] = ["masked", "enabled", "running"];
const SSH_UNITS: [&str; 4] = ["ssh.service", "sshd.service", "ssh.socket", "sshd.socket"];

pub(super) struct Service;

impl Provider for Service {
    fn test(&self, machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let unit = read(machine, desired)?;
        let (id, name) = (&unit.id, unit_name(desired.required("name")?));
        if !unit.exists() {
            let passes = may_be_missing(desired);
            let verdict = if passes { "which passes" } else { "expected a unit of that name" };
            findings.plain("missing", passes, format!("{id} does not exist, {verdict}"));
            return Ok(());
        }
        if is_blocked_by_mask(&unit, desired) {
            findings.unfixable("masked", format!("{id} is masked; set `masked = false` to unmask it"));
            return Ok(());
        }
        if let Some(why) = why_boot_is_in_doubt(&unit, desired) {
            findings.unfixable("enabled", format!("{id} {why}"));
        }
        let mut is_judged = false;
        for (switch, wanted) in SWITCHES.into_iter().filter_map(|name| Some((name, desired.flag(name)?))) {
            let subject = if switch == "masked" { &*name } else { id };
            let actual = match switch {
                "masked" if subject != id && !unit.is_masked() => format!("another name for {id}"),
                "running" if !wanted && unit.is_stopped() == Some(false) && !unit.triggered_by.is_empty() => {
                    format!("{} (and can be started by {})", unit.active_state, unit.triggered_by)
                }
                "running" => format!("{} ({})", unit.active_state, unit.sub_state),
                _ if unit.file_state.is_empty() => unit.load_state.clone(),
                _ => unit.file_state.clone(),
            };
            let passes = is_as_wanted(&unit, switch, wanted)?;
            let expected = format!("{}{switch}", if wanted { "" } else { "not " });
            let verdict =
                if passes { format!("which passes as {expected}") } else { format!("expected {expected}") };
            findings.plain(switch, passes, format!("{subject} is {actual}, {verdict}"));
            is_judged = true;
        }
        if !is_judged {
            findings.pass("name", format!("{id} exists, as expected"));
        }
        Ok(())
    }

    fn set(&self, writer: &Writer, desired: &Desired) -> Result<()> {
        let timeout = duration(desired, "timeout")?;
        // Always: systemd does not notice every change, such as one to the service that a timer starts.
        systemd::daemon_reload(writer)?;
        let mut unit = read(writer, desired)?;
        let id = unit.id.clone();
        let control = |verb| systemd::control(writer, verb, &id, timeout);
        // A mask is on a name, so it never follows an alias to the unit behind it.
        let name = unit_name(desired.required("name")?);
        let control_name = |verb| systemd::control(writer, verb, &name, timeout);
        let needs = |unit: &Unit, switch, wanted| -> Result<bool> {
            Ok(desired.flag(switch) == Some(wanted) && !is_as_wanted(unit, switch, wanted)?)
        };

        if !unit.exists() && may_be_missing(desired) {
            return Ok(());
        }
        if needs(&unit, "masked", false)? {
            control_name("unmask")?;
            if systemd::is_booted(writer)? {
                control_name("unmask --runtime")?;
            }
            unit = read(writer, desired)?;
            if unit.is_masked() {
                return Err(Error::new(format!(
                    "{name} is masked through the unit or template that it stands for; unmask that by its own name"
                )));
            }
        }
        if !unit.exists() {
            return match desired.flag("masked") {
                _ if may_be_missing(desired) => Ok(()),
                Some(true) => control_name("mask"),
                _ => Err(Error::new(format!("there is no unit {id}; install the package that has it"))),
            };
        }

        let is_lost = [
            needs(&unit, "running", false)?,
            needs(&unit, "enabled", false)?,
            needs(&unit, "masked", true)? && name == id,
        ];
        if SSH_UNITS.contains(&&*id) && !keeps_sshd(writer, desired, &unit, is_lost)? {
            guard_loss_of(writer, "sshd")?;
        }

        // Disabling comes first, since it can take away the alias by which a socket starts the unit again.
        for (switch, wanted, verb) in
            [("enabled", true, "enable"), ("enabled", false, "disable"), ("running", false, "stop")]
        {
            if needs(&unit, switch, wanted)? {
                control(verb)?;
            }
        }
        // Masking comes last, since it hides the unit's own way of stopping.
        if needs(&unit, "masked", true)? {
            let is_linked = name != id && writer.read_link(&format!("/etc/systemd/system/{name}"))?.is_some();
            if is_linked && !name.ends_with(".target") {
                return Err(Error::new(format!(
                    "{name} is only another name that {id} was enabled under, so a mask would not keep that from \
                     starting; name {id} to mask it"
                )));
            }
            control_name(if is_linked { "mask --force" } else { "mask" })?;
            if needs(&Unit::read(writer, &id)?, "running", false)? {
                control("stop")?;
            }
        }
        if needs(&unit, "running", true)? {
            if unit.active_state == "failed" {
                // Too many failed starts would otherwise refuse this one.
                control("reset-failed")?;
            }
            // One that is already starting may have read the old settings.
            return control(if desired.triggered.is_some() { "restart" } else { "start" });
        }
        let stays_up = unit.is_stopped() == Some(false) && desired.flag("running") != Some(false);
        match desired.triggered.filter(|_| stays_up) {
            Some(TriggerKind::Reload) => control("reload-or-restart"),
            Some(_) => control("restart"),
            None => Ok(()),
        }
    }
}

fn read(machine: &Machine, desired: &Desired) -> Result<Unit> {
    let names = desired.peers().filter_map(|peer| peer.properties.text("name"));
    let others = || names.map(|name| unit_name(name).into_owned()).collect();
    Unit::read_among(machine, &unit_name(desired.required("name")?), others)
}

/// Whether something still listens for SSH, now and after a boot, once `unit` is stopped, disabled or masked.
fn keeps_sshd(machine: &Machine, desired: &Desired, unit: &Unit, change: [bool; 3]) -> Result<bool> {
    let [stops, disables, masks] = change;
    // A socket only starts the service.
    if masks && unit.id.ends_with(".service") {
        return Ok(false);
    }
    let mut others = Vec::new();
    for name in SSH_UNITS {
        others.push((name, Unit::read(machine, name)?));
    }
    others.retain(|(_, other)| other.id != unit.id);
    // Going from the socket to the service, or back, takes two resources.
    let is_asked_for = |name: &str, switch| {
        desired.peers().any(|peer| {
            peer.properties.flag(switch) == Some(true)
                && peer.properties.text("name").is_some_and(|own| unit_name(own) == name)
        })
    };
    let runs =
        others.iter().any(|(name, other)| other.is_running() == Some(true) || is_asked_for(name, "running"));
    let starts =
        others.iter().any(|(name, other)| other.file_state == "enabled" || is_asked_for(name, "enabled"));
    let was_enabled = unit.file_state == "enabled";
    Ok((runs || !stops) && (starts || !((disables || masks) && was_enabled)))
}

/// Being missing is one way of being off, but an instance that only listens for changes would bind to nothing.
fn may_be_missing(desired: &Desired) -> bool {
    let wants = |wanted| SWITCHES.iter().any(|switch| desired.flag(switch) == Some(wanted));
    passes_when_missing(desired) || (wants(false) && !wants(true))
}

fn is_blocked_by_mask(unit: &Unit, desired: &Desired) -> bool {
    let needs_to_start = desired.flag("running") == Some(true) || desired.flag("enabled") == Some(true);
    unit.is_masked() && needs_to_start && desired.flag("masked").is_none()
}

/// When the state of the unit's file would pass `enabled` without saying what the next boot does.
fn why_boot_is_in_doubt(unit: &Unit, desired: &Desired) -> Option<&'static str> {
    match (desired.flag("enabled")?, &*unit.load_state, &*unit.file_state) {
        (true, "not-found", _) => Some("has lost its unit file, so it cannot start at boot"),
        (true, "bad-setting" | "error", _) => {
            Some("has a unit file that systemd refuses, so it cannot start at boot")
        }
        (false, _, "masked-runtime") if !desired.has("masked") => {
            Some("is masked only until the next boot, which hides whether it starts then; set `masked`")
        }
        _ => None,
    }
}

fn is_as_wanted(unit: &Unit, switch: &str, wanted: bool) -> Result<bool> {
    Ok(match (switch, &*unit.file_state) {
        ("running", _) => if wanted { unit.is_running() } else { unit.is_stopped() }.ok_or_else(|| {
            Error::new(format!("cannot tell whether {} runs, since systemd is not running", unit.id))
        })?,
        ("masked", state) if wanted => state == "masked",
        ("masked", _) => !unit.is_masked(),
        (_, "static" | "indirect" | "") => true,
        (_, state) => matches!(state, "enabled" | "generated") == wanted,
    })
}
