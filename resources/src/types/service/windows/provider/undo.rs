//! Undoing what a `Service` did on Windows, and restarting services whose resource is no longer there to do it.

use std::collections::BTreeSet;
use std::time::Duration;

use dscc_host::services::{self, Activity, Start};
use dscc_host::undo::{Key, Listener};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::{ask, dependents, exists, restart, start_word, wanted_start};
use crate::prelude::provider::*;
use crate::providers::undo::Obstacles;
use crate::types::service::{Desired, Service};

const TIMEOUT: Duration = Duration::from_secs(300);

/// The claim on how a service starts would not do, since `running` makes it too.
pub(super) fn start_key(name: &str) -> Key {
    aspect_key("service", name, "start as given")
}

pub(super) fn of(desired: &Desired) -> Result<Undo> {
    let (name, mut undo) = (desired.name, Undo::covering_programs());
    if !exists(name)? {
        return Ok(undo);
    }
    let state = |property: &str, value: Json| json!({ Service::name: name, property: value, Service::if_missing: "pass" });
    let start = ask(name, "read", services::Service::start_mode)?;
    if let Some(wanted) = wanted_start(desired, start).filter(|wanted| *wanted != start) {
        let what = format!("a change to how the service {name} starts");
        let [before, after] = [start, wanted].map(|it| state(Service::start, start_word(it).into()));
        match start {
            Start::Boot => undo.lasting(start_key(name), what),
            _ => undo.part(start_key(name), what, Service::TYPE_NAME, before, after),
        }
    }
    let Some(must_run) = desired.running else { return Ok(undo) };
    let activity = ask(name, "read", services::Service::status)?.activity;
    let is_up = !matches!(activity, Activity::Stopped | Activity::Stopping);
    // One that starts at boot was meant to run before dscc started it.
    let is_revival = must_run && !matches!(start, Start::Manual | Start::Disabled);
    if is_up != must_run && !is_revival {
        let (key, what) =
            (aspect_key("service", name, "activity"), format!("a change to whether the service {name} runs"));
        let [before, after] = [is_up, must_run].map(|it| state(Service::running, it.into()));
        undo.part(key, what, Service::TYPE_NAME, before, after);
        // It is undone backwards, and nothing starts while it is disabled.
        if is_up {
            undo.parts.reverse();
        }
    }
    Ok(undo)
}

pub(super) fn obstacles(desired: &Desired) -> Result<Obstacles> {
    let name = desired.name;
    Ok(match desired.running {
        Some(true) => Obstacles::default().staying_if(is_disabled(name)?, "the service is disabled"),
        Some(false) => {
            Obstacles::default().staying_if(!dependents(name)?.is_empty(), "other services need it")
        }
        None if desired.start == Some("disabled") => {
            Obstacles::keys([aspect_key("service", name, Service::start)])
        }
        None => Obstacles::default(),
    })
}

fn is_disabled(name: &str) -> Result<bool> {
    Ok(ask(name, "read", services::Service::start_mode)? == Start::Disabled)
}

/// Has these listeners' services restarted at the end of the run, if they run.
pub(crate) fn schedule(writer: &Writer, listeners: &[&Listener]) -> Result<()> {
    if listeners.iter().all(|listener| listener.units.is_empty()) {
        return Ok(());
    }
    let mut all = names(&writer.deferred(Service::TYPE_NAME)?.unwrap_or_default());
    all.extend(listeners.iter().flat_map(|listener| listener.units.clone()));
    writer.defer(Service::TYPE_NAME, "the restart of services", json!(all))
}

fn names(note: &Json) -> BTreeSet<String> {
    BTreeSet::deserialize(note).unwrap_or_default()
}

pub(super) fn finish(writer: &Writer, note: &Json) -> Result<()> {
    let restart_if_running = |name: &String| {
        let runs =
            exists(name)? && ask(name, "read", services::Service::status)?.activity == Activity::Running;
        if runs && !is_disabled(name)? { writer.change(|| restart(name, TIMEOUT)) } else { Ok(()) }
    };
    // One that fails does not keep the others from their restart.
    Vec::from_iter(names(note).iter().map(restart_if_running)).into_iter().collect()
}
