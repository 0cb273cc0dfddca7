//! What the run loop needs of a machine.

use std::time::Instant;

use dscc_host::Result;
use dscc_model::window::{Clock, Zone};
use dscc_model::{ContentChange, Reason, Resource, ResourceReport, Status};

/// When a closed window opens, or why that cannot be told.
pub type Opening = std::result::Result<Option<String>, String>;

/// Tells that for the text of a window.
pub type Openings<'a, H> = &'a dyn Fn(&H, &str) -> Opening;

/// A machine with one configuration. Resources are named by their position in it.
pub trait Host {
    /// Held for as long as an apply lasts.
    type Lock;

    /// Waits until no other run is changing the machine.
    fn begin_apply(&mut self) -> Result<Self::Lock>;

    /// Called under the lock. `has_ended_well` is false if something failed, was skipped or is unknown.
    fn end_apply(&mut self, _has_ended_well: bool) {}

    /// Is told the ids of the resources that this run neither tests nor sets.
    fn leave_out<'i>(&mut self, _ids: impl Iterator<Item = &'i str>) {}

    /// Forgets all that was read from the machine.
    fn begin_pass(&mut self) {}

    /// Changes nothing. Whatever cannot be read gives [`Status::Unknown`].
    fn test(&self, position: usize) -> Verdict;

    /// The Test of a probe in an apply, which gives what has just been started the time to come up. That time runs
    /// from `since`.
    fn test_patiently(&self, position: usize, _since: Instant) -> Verdict {
        self.test(position)
    }

    /// Called only after a Test whose verdict was fixable.
    fn set(&mut self, position: usize) -> Result<(), Verdict>;

    /// Whether one write might serve the Sets of both resources.
    fn can_join(&self, _first: usize, _other: usize) -> bool {
        false
    }

    /// Sets as many of the first of these as it can at once, and tells how many. Each was fixable. A failure is the
    /// first one's.
    fn set_jointly(&mut self, _positions: &[usize]) -> Result<usize, Verdict> {
        Ok(0)
    }

    /// Takes the place of [`Self::leftovers`] after an apply that has left resources out.
    fn note_partial_apply(&mut self) {}

    /// What the last Set replaced or removed without a backup.
    fn take_losses(&mut self, _position: usize) -> Vec<Reason> {
        Vec::new()
    }

    /// Called straight after each Set, so that a run which is killed later has still told of it.
    fn record_set(&mut self, _report: &ResourceReport) {}

    /// Called under the lock, with the final report of each resource.
    fn record_apply(&mut self, _reports: &mut [ResourceReport]) {}

    /// Whether some Set, of this run or an earlier one, has left work for the end, such as a reload.
    fn has_deferred_work(&self) -> bool {
        false
    }

    /// What a change by this resource is still waiting for.
    fn deferred_work_of(&self, _position: usize) -> Option<String> {
        None
    }

    /// Gives the resources whose work could not be finished.
    fn finish_deferred_work(&mut self) -> Vec<(usize, Verdict)> {
        Vec::new()
    }

    /// Called in place of [`Self::finish_deferred_work`] when the work stays for a later run.
    fn leave_deferred_work(&mut self) {}

    /// Undoes what has left the source. Tells whether it tried anything.
    fn undo_leftovers(&mut self, _: Openings<Self>) -> bool {
        false
    }

    /// What has left the source and is, or was until this apply, still on the machine.
    fn leftovers(&mut self, _has_applied: bool) -> Option<ResourceReport> {
        None
    }

    /// The text of a resource's maintenance window.
    fn window(&self, position: usize) -> Result<Option<String>, String>;

    /// The text of the configuration's own.
    fn window_for_undoing(&self) -> Result<Option<String>, String> {
        Ok(None)
    }

    fn clock(&self, zone: Zone) -> Result<Clock, String> {
        zone.clock()
    }

    /// What tells this machine from the others of its fleet, and stays the same.
    fn identity(&self) -> String {
        String::new()
    }

    /// Seconds since 1970, by which waivers end and windows open.
    fn now(&self) -> u64 {
        dscc_host::unix_seconds()
    }
}

/// How far to look ahead for edits that can share a write. Where few can, looking far each time would cost more than
/// it saves.
#[derive(Default)]
pub(crate) struct Reach(Option<usize>);

impl Reach {
    pub fn items(&self) -> usize {
        self.0.unwrap_or(usize::MAX)
    }

    pub fn learn(&mut self, offered: usize, taken: usize) {
        const LEAST: usize = 4;
        self.0 =
            if taken < offered { Some(LEAST.max(2 * taken)) } else { self.0.map(|it| it.saturating_mul(2)) };
    }
}

/// What one Test found, or why a Set went wrong.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Verdict {
    pub status: Status,
    pub reasons: Vec<Reason>,
    pub changes: Vec<ContentChange>,
    /// Whether Set has something to do.
    pub is_fixable: bool,
}

impl Verdict {
    pub fn because(resource: &Resource, status: Status, phrase: impl Into<String>) -> Self {
        let reasons = vec![Reason::new(resource.kind.name(), status.word(), phrase)];
        Self { reasons, ..Self::bare(status) }
    }

    /// One to which reasons are still to be added.
    pub(crate) fn bare(status: Status) -> Self {
        Self { status, reasons: Vec::new(), changes: Vec::new(), is_fixable: false }
    }

    pub(crate) fn report(self, resource: &Resource) -> ResourceReport {
        ResourceReport { changes: self.changes, ..ResourceReport::of(resource, self.status, self.reasons) }
    }
}
