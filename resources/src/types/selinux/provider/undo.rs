//! Undoing what a `SELinux` did. The running mode stays as it is until a reboot.

use serde_json::json;

use super::super::{Desired, SELinux};
use super::{DISABLED, boolean, booleans, live_mode, ports};
use crate::prelude::provider::*;

pub(super) fn of(machine: &Machine, desired: &Desired) -> Result<Undo> {
    let (live, mut undo) = (live_mode(machine)?, Undo { covers_programs: true, ..Undo::lines() });
    if live == DISABLED {
        return Ok(undo);
    }
    let key = |aspect: &str| aspect_key("security module", "SELinux", aspect);
    for (name, wanted) in booleans(desired) {
        // A value that would not have outlasted a boot is not brought back.
        if boolean(machine, name)?.is_some_and(|[_, at_boot]| at_boot != wanted) {
            let (aspect, is_on) = (format!("boolean `{name}`"), wanted == "on");
            let state = |is_on: bool| json!({ SELinux::booleans: { name: is_on } });
            let what = format!("a change to SELinux's {aspect}");
            undo.part(key(&aspect), what, SELinux::TYPE_NAME, state(!is_on), state(is_on));
        }
    }
    for (port, wanted) in desired.ports.into_iter().flatten() {
        if ports::order(machine, port, &wanted.to_text())?.is_some() {
            let (aspect, before) = (format!("port `{port}`"), ports::local_label(machine, port)?);
            let state = |label: String| json!({ SELinux::ports: { port: label } });
            let what = format!("a change to SELinux's {aspect}");
            undo.part(key(&aspect), what, SELinux::TYPE_NAME, state(before), state(wanted.to_text()));
        }
    }
    if desired.mode.is_some_and(|mode| mode != live && mode != DISABLED) {
        undo.lasting(key(SELinux::mode), "a change to SELinux's running mode".into());
    }
    Ok(undo)
}
