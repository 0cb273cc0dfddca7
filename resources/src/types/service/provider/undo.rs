//! Undoing what a `Service` did, and restarting units whose resource is no longer there to do it.

use std::collections::BTreeMap;
use std::time::Duration;

use dscc_host::systemd::{self, Unit};
use dscc_host::undo::Listener;
use dscc_model::TriggerKind;
use serde::Deserialize;
use serde_json::json;

use super::super::{Desired, Service, unit_name};
use super::restart::{self, RELOAD, RESTART};
use super::{Switch, is_as_wanted, read};
use crate::prelude::provider::*;

const TIMEOUT: Duration = Duration::from_secs(300);

/// Whether each unit needs a restart, as opposed to a reload.
type Restarts = BTreeMap<String, bool>;

pub(super) fn of(machine: &Machine, desired: &Desired) -> Result<Undo> {
    let (unit, name, mut undo) =
        (read(machine, desired)?, unit_name(desired.name), Undo::covering_programs());
    let mut switches =
        [(Switch::Masked, "mask"), (Switch::Enabled, "start at boot"), (Switch::Running, "activity")];
    // It is undone backwards, and nothing starts under a mask.
    if desired.masked == Some(true) {
        switches.reverse();
    }
    for (switch, aspect) in switches {
        let Some(wanted) = switch.of(desired) else { continue };
        // A unit that has failed, or that starts at boot, was meant to run before dscc started it.
        let is_revival = switch == Switch::Running
            && wanted
            && (unit.active_state == "failed" || unit.file_state == "enabled");
        if !is_revival && (unit.exists() || switch == Switch::Masked) && !is_as_wanted(&unit, switch, wanted)?
        {
            // A unit that is missing passes as anything, but its mask can still be there.
            let state = |is_on: bool| json!({ Service::name: name, switch.property(): is_on, Service::if_missing: "pass" });
            let what = format!("a change to whether {name} is {}", switch.property());
            undo.part(
                aspect_key("unit", &name, aspect),
                what,
                Service::TYPE_NAME,
                state(!wanted),
                state(wanted),
            );
        }
    }
    Ok(undo)
}

/// Has systemd read its files again at the end of the run, and these listeners' units restarted if they run.
pub(crate) fn schedule(writer: &Writer, listeners: &[&Listener]) -> Result<()> {
    let mut restarts =
        Restarts::deserialize(writer.deferred(Service::TYPE_NAME)?.unwrap_or_default()).unwrap_or_default();
    for listener in listeners {
        for unit in &listener.units {
            *restarts.entry(unit.clone()).or_default() |= listener.kind == TriggerKind::Restart;
        }
    }
    writer.defer(Service::TYPE_NAME, "the reload of systemd's units", json!(restarts))
}

pub(super) fn finish(writer: &Writer, note: &serde_json::Value) -> Result<()> {
    systemd::daemon_reload(writer)?;
    let mut outcome = Ok(());
    for (name, restarts) in Restarts::deserialize(note).unwrap_or_default() {
        let unit = Unit::read(writer, &name)?;
        if unit.is_running() == Some(true) && unit.load_state == "loaded" {
            let verb = if restarts { RESTART } else { RELOAD };
            outcome = outcome.and(restart::control(writer, verb, &name, TIMEOUT));
        }
    }
    outcome
}
