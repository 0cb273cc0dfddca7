//! Swap that must be off.

use dscc_host::systemd;

use super::super::{ALL, Desired};
use super::area::Area;
use super::boot::{self, Entry};
use super::live::{self, Active};
use crate::linux::drop_ins::replace_lines;
use crate::prelude::provider::*;
use crate::types::mount::fstab;

/// What there is of the swap that must go.
pub(super) struct Remains {
    /// `None` for all swap.
    area: Option<Area>,
    pub active: Vec<Active>,
    entries: Vec<Entry>,
    /// The swap file to delete.
    pub file: Option<Metadata>,
}

impl Remains {
    pub fn read(machine: &Machine, desired: &Desired) -> Result<Self> {
        let area = if desired.path == ALL { None } else { Some(Area::read(machine, desired.path)?) };
        let mut active = live::all(machine)?;
        active.retain(|active| area.as_ref().is_none_or(|area| area.path == active.path));
        let file = if desired.keep_file { None } else { area.as_ref().and_then(Area::swap_file) };
        let mut entries = if desired.persist { boot::entries(machine, area.as_ref())? } else { Vec::new() };
        entries.retain(|entry| entry.is_automatic() || file.is_some());
        Ok(Self { area, active, entries, file })
    }
}

pub(super) fn test(machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
    let remains = Remains::read(machine, desired)?;
    for active in &remains.active {
        let finding = findings.state(format!("swap on {}", active.path), false, "on", "off").now();
        if !active.fits_in_memory(machine)? {
            finding.needing_reboot("what it holds does not fit in memory, so a reboot is needed");
        }
    }
    if remains.active.is_empty() {
        let subject =
            if desired.path == ALL { "all swap".into() } else { format!("swap on {}", desired.path) };
        findings.state(subject, true, "off", "off").now();
        if remains.file.is_some() {
            findings.state(desired.path, false, "a swap file", "absent");
        }
    }
    for Entry { origin, fields, .. } in &remains.entries {
        findings.state(format!("swap on {}", fields.source), false, "on", "off").at_boot().set_by(origin);
    }
    if desired.persist {
        for starter in boot::other_starters(machine, remains.area.as_ref())? {
            findings
                .state(format!("swap on {}", starter.source), false, "on", "off")
                .at_boot()
                .set_by(starter.origin)
                .unfixable()
                .remarking(starter.remedy);
        }
    }
    Ok(())
}

pub(super) fn set(writer: &Writer, desired: &Desired) -> Result<()> {
    let remains = Remains::read(writer, desired)?;
    // First, so that no boot looks for a file that is gone.
    if !remains.entries.is_empty() {
        replace_lines(
            writer,
            fstab::PATH,
            |line| remains.entries.iter().any(|entry| entry.line == line),
            &[],
        )?;
        systemd::daemon_reload(writer)?;
    }
    for active in &remains.active {
        if !active.fits_in_memory(writer)? {
            return Ok(());
        }
        active.turn_off(writer)?;
    }
    match remains.area {
        Some(area) if remains.file.is_some() => area.delete(writer),
        _ => Ok(()),
    }
}
