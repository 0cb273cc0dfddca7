//! The one run loop: Test, Set only on drift, Test again.

mod joining;
mod probes;

use std::collections::HashMap;
use std::ops::Range;
use std::time::Instant;

use dscc_host::Result;
use dscc_model::{Configuration, Reason, Removed, Report, Resource, ResourceReport, Status};

use crate::Selection;
use crate::host::{Host, Verdict};
use crate::schedule::{Schedule, Timing};

/// Hears of each resource, by its position, before it is tested or set. An error makes it unknown instead.
pub type Supervisor<'a> = &'a dyn Fn(usize) -> Result<(), String>;

/// One audit or apply of a configuration.
pub struct Session<'a, H> {
    configuration: &'a Configuration,
    host: H,
    supervisor: Option<Supervisor<'a>>,
    selection: Selection,
    schedule: Schedule<'a>,
    /// The positions of the resources that the selection leaves out, by id.
    left_out: HashMap<&'a str, usize>,
    /// How many Sets have been tried.
    sets: usize,
    /// The resources that this apply could not bring into order, by id. They hold up those that refer to them.
    setbacks: HashMap<&'a str, Setback>,
    /// What was lost without a backup, by position. It is told whatever the resource's final status is.
    losses: Vec<(usize, Reason)>,
    /// What Test had found before the Sets of each resource, by position.
    found_before: HashMap<usize, Vec<Reason>>,
    /// What each probe last found, by position, and after how many Sets.
    probed: HashMap<usize, (usize, Verdict)>,
    /// When the first probe after the last change began to wait, and after how many Sets. All probes count from then.
    waiting_since: Option<(usize, Instant)>,
    /// Whether deferred work has failed, and so may have put files back.
    was_rolled_back: bool,
    joining: joining::Joining,
}

struct Setback {
    status: Status,
    /// Why it has that status, as opposed to what a Test found.
    causes: Vec<Reason>,
}

impl<'a, H: Host> Session<'a, H> {
    pub fn on(host: H, configuration: &'a Configuration, supervisor: Option<Supervisor<'a>>) -> Self {
        Self {
            configuration,
            host,
            supervisor,
            selection: Selection::default(),
            schedule: Schedule::new(configuration, Timing::default()),
            left_out: HashMap::new(),
            sets: 0,
            setbacks: HashMap::new(),
            losses: Vec::new(),
            found_before: HashMap::new(),
            probed: HashMap::new(),
            waiting_since: None,
            was_rolled_back: false,
            joining: Default::default(),
        }
    }

    /// Narrows the run. The host still knows every resource, so a purge spares the files of those that are left out.
    pub fn select(&mut self, selection: Selection) {
        let left_out = self.positions().filter(|position| selection.leaves_out(*position));
        self.left_out = left_out.map(|position| (&*self.resource(position).id, position)).collect();
        self.host.leave_out(self.left_out.keys().copied());
        self.selection = selection;
    }

    pub fn set_timing(&mut self, timing: Timing) {
        self.schedule = Schedule::new(self.configuration, timing);
    }

    /// Tests every resource, and changes nothing.
    pub fn audit(&mut self) -> Report {
        let mut reports = self.test_each();
        self.schedule.tell_openings(&self.host, &mut reports);
        reports.extend(self.leftovers(false));
        self.conclude(reports)
    }

    /// Sets every resource that needs it, then makes sure that all of them still hold.
    pub fn apply(&mut self) -> Result<Report> {
        let _lock = self.host.begin_apply()?;
        self.undo_leftovers();
        let mut reports = self.set_each();
        if self.sets > 0 || self.host.has_deferred_work() {
            // A Set can leave work for a resource that had passed: a trigger, or a file that a package brought.
            let sets_before = self.sets;
            // It can also have made way for an undoing that was refused, or have taken an item out of a loop.
            self.undo_leftovers();
            let second = self.set_each();
            let passed: Vec<_> = second.iter().map(|report| report.status.passes()).collect();
            keep_corrections(&mut reports, second);
            // If that pass changed nothing, it was itself a test of the final state.
            if self.sets > sets_before || self.host.has_deferred_work() {
                keep_corrections(&mut reports, self.finish_and_verify(&passed));
            }
        }
        self.probe_each(&mut reports);
        let waiting = self.waiting_triggers();
        for (position, before) in self.found_before.drain() {
            tell_changes(&mut reports[position], before);
        }
        for (position, reason) in self.losses.drain(..).chain(waiting) {
            reports[position].reasons.push(reason);
        }
        self.schedule.tell_waits(&self.host, &mut reports);
        reports.extend(self.leftovers(true));
        self.host.record_apply(&mut reports);
        // What only audits, or waits for a window or a reboot, has not gone wrong.
        let has_ended_well = reports.iter().all(|report| report.status <= Status::Drifted);
        // What went wrong in an earlier run may be among what this one left out.
        self.host.end_apply(has_ended_well && self.selection.is_whole());
        Ok(self.conclude(reports))
    }

    /// It comes before the Sets, since the old may hold a path or a port that the new needs.
    fn undo_leftovers(&mut self) {
        if self.configuration.removed == Removed::Revert
            && self.selection.is_whole()
            && self.schedule.undoing_opens(&self.host) == Ok(None)
        {
            let schedule = &self.schedule;
            self.sets +=
                usize::from(self.host.undo_leftovers(&|host, window| schedule.opening_of(host, window)));
        }
    }

    /// A partial run speaks only of the resources that it was given.
    fn leftovers(&mut self, has_applied: bool) -> Option<ResourceReport> {
        if !self.selection.is_whole() {
            if has_applied {
                self.host.note_partial_apply();
            }
            return None;
        }
        let mut report = self.host.leftovers(has_applied)?;
        if has_applied {
            self.schedule.tell_wait_to_undo(&self.host, &mut report);
        }
        Some(report)
    }

    fn conclude(&self, mut reports: Vec<ResourceReport>) -> Report {
        let left_out = reports.extract_if(.., |report| self.left_out.contains_key(&*report.id));
        let left_out = left_out.map(|report| report.id).collect();
        Report::new(&self.configuration.name, reports, left_out)
    }

    /// A reason for each resource that was set while another, which acts on its changes, was left out.
    fn waiting_triggers(&self) -> Vec<(usize, Reason)> {
        let changed: HashMap<&str, usize> =
            self.found_before.keys().map(|position| (&*self.resource(*position).id, *position)).collect();
        let mut reasons = Vec::new();
        for listener in self.configuration.resources.iter().filter(|it| self.left_out.contains_key(&*it.id)) {
            for trigger in &listener.triggers {
                let Some(&position) = changed.get(&*trigger.source) else { continue };
                let (id, verb) = (&listener.id, trigger.kind.verb());
                let phrase =
                    format!("{id} was left out, so any {verb} that this calls for waits for a later run");
                reasons
                    .push((position, Reason::new(self.resource(position).kind.name(), "left_out", phrase)));
            }
        }
        reasons
    }

    /// Work is not done if all who have asked for it are left out of the run, or must wait for a window.
    fn finish_deferred_work(&mut self) {
        let is_due =
            |position| !self.selection.leaves_out(position) && self.schedule.is_open(&self.host, position);
        let askers: Vec<_> =
            self.positions().filter(|it| self.host.deferred_work_of(*it).is_some()).collect();
        if (askers.is_empty() && self.selection.is_whole()) || askers.into_iter().any(is_due) {
            // Probes that were tested before it must be tested again.
            self.probed.clear();
            self.waiting_since = None;
            for (position, failure) in self.host.finish_deferred_work() {
                self.was_rolled_back = true;
                self.note_setback(position, &failure);
            }
        } else {
            self.host.leave_deferred_work();
        }
    }

    fn resource(&self, position: usize) -> &'a Resource {
        &self.configuration.resources[position]
    }

    fn positions(&self) -> Range<usize> {
        0..self.configuration.resources.len()
    }

    fn test_each(&mut self) -> Vec<ResourceReport> {
        self.host.begin_pass();
        self.positions().map(|position| self.report(position, self.test(position))).collect()
    }

    fn set_each(&mut self) -> Vec<ResourceReport> {
        self.host.begin_pass();
        self.joining = Default::default();
        self.positions().map(|position| self.set(position)).collect()
    }

    /// The last pass, which sets only what follows the reloads. `passed` tells which resources were in order in the
    /// pass before.
    fn finish_and_verify(&mut self, passed: &[bool]) -> Vec<ResourceReport> {
        self.finish_deferred_work();
        self.host.begin_pass();
        let positions = self.positions();
        let verify = |position: usize| {
            if self.resource(position).kind.is_probe() {
                return self.postponed(position);
            } else if self.resource(position).kind.follows_reloads() {
                return self.set(position);
            }
            let verdict = self.test(position);
            // It has been in order once and is not now, so a third Set would only be undone in turn.
            // Files that failed work has put back are no fight between resources.
            if passed[position] && verdict.is_fixable && !self.was_rolled_back {
                let undone = failure(self.resource(position), "another resource keeps undoing it", verdict);
                return self.report(position, undone);
            }
            self.report(position, verdict)
        };
        positions.map(verify).collect()
    }

    fn ask_supervisor(&self, position: usize) -> Result<(), Verdict> {
        let answer = self.supervisor.map_or(Ok(()), |supervisor| supervisor(position));
        answer.map_err(|cause| Verdict::because(self.resource(position), Status::Unknown, cause))
    }

    /// What is left out passes untested, so nothing sets it. [`Self::conclude`] takes it out of the report.
    fn test(&self, position: usize) -> Verdict {
        if self.selection.leaves_out(position) {
            Verdict::bare(Status::Waived)
        } else {
            self.examine(position, H::test)
        }
    }

    fn examine(&self, position: usize, test: impl FnOnce(&H, usize) -> Verdict) -> Verdict {
        let resource = self.resource(position);
        if let Some(waiver) = &resource.waiver
            && resource.is_waived(self.host.now())
        {
            return Verdict::because(resource, Status::Waived, waiver.to_string());
        }
        let mut verdict = match self.ask_supervisor(position) {
            Ok(()) => test(&self.host, position),
            Err(refusal) => refusal,
        };
        if let Some(day) = resource.waiver.as_ref().and_then(|waiver| waiver.until) {
            verdict.reasons.push(Reason::new(
                resource.kind.name(),
                "waiver",
                format!("its waiver ended on {day}"),
            ));
        }
        if let Some(why) = &resource.audit_only
            && verdict.status == Status::Drifted
        {
            let colon = if why.is_empty() { "" } else { ": " };
            let phrase = format!("it is only audited{colon}{why}");
            verdict.reasons.push(Reason::new(resource.kind.name(), "audit_only", phrase));
        }
        verdict.is_fixable &= !resource.only_audits();
        self.schedule.check(&self.host, position, &mut verdict);
        verdict
    }

    /// A Test's verdict, with what a Test cannot see: work that is still to do, and a Set that went wrong.
    fn report(&self, position: usize, mut verdict: Verdict) -> ResourceReport {
        let resource = self.resource(position);
        if matches!(verdict.status, Status::Compliant | Status::NotApplicable)
            && let Some(work) = self.host.deferred_work_of(position)
        {
            verdict =
                Verdict::because(resource, Status::Drifted, format!("changed, but still waiting for {work}"));
        }
        // A Set that failed may have done half its job, so it stays failed even if Test now passes.
        if let Some(setback) = self.setbacks.get(&*resource.id)
            && (!verdict.status.passes() || setback.status == Status::Failed)
        {
            let causes: Vec<_> =
                setback.causes.iter().filter(|it| !verdict.reasons.contains(it)).cloned().collect();
            verdict.reasons.splice(0..0, causes);
            verdict.status = verdict.status.max(setback.status);
        }
        verdict.report(resource)
    }

    /// Sets one resource, if it needs it.
    fn set(&mut self, position: usize) -> ResourceReport {
        let resource = self.resource(position);
        if resource.kind.is_probe() {
            return self.probe_for_dependents(position);
        }
        if self.setbacks.get(&*resource.id).is_some_and(|setback| setback.status == Status::Failed) {
            // What failed once in this run is not tried again.
            return self.report(position, self.test(position));
        }
        let verdict = self.converge(position);
        self.settle(position, verdict)
    }

    /// Notes whether a resource now holds up those that refer to it.
    fn settle(&mut self, position: usize, verdict: Verdict) -> ResourceReport {
        let resource = self.resource(position);
        if holds_others_up(resource, &verdict) {
            self.note_setback(position, &verdict);
        } else {
            self.setbacks.remove(&*resource.id);
        }
        verdict.report(resource)
    }

    fn converge(&mut self, position: usize) -> Verdict {
        let resource = self.resource(position);
        let mut before = self.test(position);
        let must_wait = self.schedule.holds(&self.host, position, &mut before);
        if !before.is_fixable
            && let Some(found) = self.joining.found.remove(&position)
        {
            return self.conclude_set(position, found, Ok(before));
        }
        if before.status.passes() || resource.audit_only.is_some() {
            return before;
        }
        if let Some(blocker) = self.blocker(resource).or_else(|| self.blocker_left_out(resource)) {
            return Verdict::because(resource, Status::Skipped, blocker);
        }
        if must_wait || !before.is_fixable {
            return before;
        }
        self.sets += 1;
        let outcome = match self.ask_supervisor(position).and_then(|()| self.set_jointly(position, &before)) {
            Ok(true) => return self.converge(position),
            Ok(false) => self.host.set(position),
            Err(failure) => Err(failure),
        };
        let before = self.joining.found.remove(&position).unwrap_or(before);
        let after = outcome.map(|()| self.test(position));
        self.conclude_set(position, before, after)
    }

    /// `after` is what Test found after the Set, or why that failed.
    fn conclude_set(&mut self, position: usize, before: Verdict, after: Result<Verdict, Verdict>) -> Verdict {
        let resource = self.resource(position);
        self.losses.extend(self.host.take_losses(position).into_iter().map(|loss| (position, loss)));
        let Verdict { reasons: mut found, changes, .. } = before;
        let verdict = match after {
            Err(mut failure) => {
                failure.reasons.extend(found.iter().cloned());
                Verdict { changes, ..failure }
            }
            Ok(after) if after.status.passes() => Verdict { changes, ..Verdict::bare(Status::Corrected) },
            Ok(after) if after.is_fixable => {
                failure(resource, "dscc tried to correct it, but it is still drifted", after)
            }
            Ok(after) => Verdict { changes, ..after },
        };
        let mut told = verdict.reasons.clone();
        told.extend(found.iter().filter(|reason| !verdict.reasons.contains(reason)).cloned());
        self.host.record_set(&ResourceReport::of(resource, verdict.status, told));
        let known = self.found_before.entry(position).or_default();
        found.retain(|reason| !known.contains(reason));
        known.reserve_exact(found.len());
        known.extend(found);
        verdict
    }

    /// Why `resource` must not be set: the first thing that it refers to that is not in order.
    fn blocker(&self, resource: &Resource) -> Option<String> {
        let (id, setback) = resource.references().find_map(|id| self.setbacks.get_key_value(id))?;
        let verb = if setback.status == Status::Failed { "" } else { "is " };
        Some(format!("not set, because {id} {verb}{}", setback.status.word()))
    }

    /// The same among what is left out, which is tested for this alone.
    fn blocker_left_out(&self, resource: &Resource) -> Option<String> {
        resource.references().find_map(|id| {
            let position = *self.left_out.get(id)?;
            let verdict = self.examine(position, H::test);
            let is_in_the_way = verdict.is_fixable || holds_others_up(self.resource(position), &verdict);
            let status = verdict.status.word();
            is_in_the_way
                .then(|| format!("not set, because it needs {id}, which was left out and is {status}"))
        })
    }

    fn note_setback(&mut self, position: usize, verdict: &Verdict) {
        let causes =
            verdict.reasons.iter().filter(|reason| reason.explains(verdict.status)).cloned().collect();
        self.setbacks.insert(&self.resource(position).id, Setback { status: verdict.status, causes });
    }
}

/// What only waits is no setback; a check that does not pass is.
fn holds_others_up(resource: &Resource, verdict: &Verdict) -> bool {
    let only_waits = verdict.status <= Status::Drifted && !resource.only_audits();
    verdict.status > Status::Waiting && !only_waits
}

/// Takes the later reports, except that passing again does not hide a correction.
fn keep_corrections(reports: &mut [ResourceReport], later: Vec<ResourceReport>) {
    for (report, mut later) in reports.iter_mut().zip(later) {
        if report.status != Status::Corrected || !later.status.passes() {
            if later.changes.is_empty() {
                later.changes = std::mem::take(&mut report.changes);
            }
            *report = later;
        }
    }
}

/// Says what was fixed. A resource that did not end as corrected may still have changed a part, such as some
/// items of its `for`.
fn tell_changes(report: &mut ResourceReport, mut before: Vec<Reason>) {
    if report.status == Status::Corrected {
        let fixed = before.iter_mut().filter(|reason| !reason.explains(Status::Waived));
        fixed.for_each(|reason| reason.phrase = ["fixed: ", &reason.phrase].concat());
        report.reasons = before;
        return;
    }
    // What can no longer be read has not been seen to change.
    let is_newly_unknown = |reason: &Reason| reason.explains(Status::Unknown) && !before.contains(reason);
    if report.reasons.iter().any(is_newly_unknown) {
        return;
    }
    let still_holds = |old: &Reason| report.reasons.iter().any(|new| new.comparison == old.comparison);
    let gone: Vec<_> = before.iter().filter(|old| old.comparison.is_some() && !still_holds(old)).collect();
    for old in gone {
        let phrase = format!("changed from: {}", old.phrase);
        report.reasons.push(Reason::new(&report.kind, "changed", phrase));
    }
}

fn failure(resource: &Resource, phrase: &str, found: Verdict) -> Verdict {
    let mut failure = Verdict::because(resource, Status::Failed, phrase);
    failure.reasons.extend(found.reasons);
    failure
}
