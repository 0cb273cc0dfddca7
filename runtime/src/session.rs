//! The one run loop: Test, Set only on drift, Test again.

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

use dscc_model::{Configuration, ContentChange, Reason, Report, Resource, ResourceReport, Status, Value};

use crate::native::Native;
use crate::{PowerShell, Result, Store};

/// Each policy parameter's value, or why it has none.
pub type Parameters = BTreeMap<String, Result<Value, String>>;

/// The engine has one, which hears of each resource, by its position, before it is tested or set. An error makes it unknown instead.
pub type Supervisor<'a> = &'a dyn Fn(usize) -> Result<(), String>;

pub struct Options<'a> {
    pub store: Store,
    pub parameters: Parameters,
    /// Whether reports carry content changes.
    pub wants_diffs: bool,
    /// Without one, `pwsh` and imported resources are unknown.
    pub powershell: Option<&'a dyn PowerShell>,
    pub supervisor: Option<Supervisor<'a>>,
}

/// What one Test found.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Verdict {
    pub status: Status,
    pub reasons: Vec<Reason>,
    pub changes: Vec<ContentChange>,
    /// Whether Set has something to do.
    pub is_fixable: bool,
}

impl Verdict {
    pub(crate) fn because(resource: &Resource, status: Status, phrase: impl Into<String>) -> Self {
        let reasons = vec![Reason::new(resource.kind.name(), status.word(), phrase)];
        Self { status, reasons, changes: Vec::new(), is_fixable: false }
    }

    fn prefixed(mut self, status: Status, prefix: &str) -> Self {
        self.reasons.iter_mut().for_each(|reason| reason.phrase.insert_str(0, prefix));
        Self { status, ..self }
    }

    fn report(self, resource: &Resource) -> ResourceReport {
        let Self { status, reasons, changes, .. } = self;
        let (id, kind, title) = (resource.id.clone(), resource.kind.name().into(), resource.title.clone());
        ResourceReport { id, kind, title, status, reasons, changes }
    }
}

/// One audit or apply of a configuration.
pub struct Session<'a> {
    configuration: &'a Configuration,
    native: Native<'a>,
    supervisor: Option<Supervisor<'a>>,
    store: Store,
    /// How many Sets have been tried.
    sets: usize,
    /// The last Set of each resource that it left wanting, by id.
    setbacks: BTreeMap<String, ResourceReport>,
}

impl<'a> Session<'a> {
    pub fn new(configuration: &'a Configuration, options: Options<'a>) -> Self {
        let Options { store, parameters, wants_diffs, powershell, supervisor } = options;
        let mut native = Native::new(configuration, store.clone(), parameters, wants_diffs);
        native.powershell = powershell;
        Self { configuration, native, supervisor, store, sets: 0, setbacks: BTreeMap::new() }
    }

    /// Tests every resource, and changes nothing.
    pub fn audit(&mut self) -> Report {
        self.native.refresh();
        // The agent never applies to a machine that complies, so its audits must keep this record.
        if self.supervisor.is_some() {
            self.native.record_secret_files();
        }
        Report::new(&self.configuration.name, self.positions().map(|index| self.test(index)).collect())
    }

    /// Sets every resource that needs it, then makes sure that all of them still hold.
    pub fn apply(&mut self) -> Result<Report> {
        let _lock = self.store.lock()?;
        self.native.forget_reads();
        self.native.record_secret_files();
        self.native.sweep_secret_files();
        self.native.expect_many_sets(true);
        let mut reports: Vec<_> = self.positions().map(|index| self.set(index)).collect();
        self.native.expect_many_sets(false);
        if self.sets > 0 || self.native.has_deferred_work() {
            keep_corrections(&mut reports, self.settle());
        }
        Ok(self.end_run(reports))
    }

    /// Tests one resource. One whose Set has failed in this run stays failed: it may have done half its job.
    fn test(&mut self, index: usize) -> ResourceReport {
        let resource = self.resource(index);
        let mut verdict = self.probe(index);
        if let Some(work) =
            self.native.deferred_work_of(resource).filter(|_| verdict.status == Status::Compliant)
        {
            verdict =
                Verdict::because(resource, Status::Drifted, format!("changed, but still waiting for {work}"));
        }
        let report = verdict.report(resource);
        match self.setbacks.get(&resource.id) {
            Some(setback) if !report.status.passes() || setback.status == Status::Failed => {
                with_setback(report, setback)
            }
            _ => report,
        }
    }

    fn resource(&self, index: usize) -> &'a Resource {
        &self.configuration.resources[index]
    }

    fn positions(&self) -> std::ops::Range<usize> {
        0..self.configuration.resources.len()
    }

    fn permission(&self, index: usize) -> Result<(), Verdict> {
        let answer = self.supervisor.map_or(Ok(()), |supervisor| supervisor(index));
        answer.map_err(|cause| Verdict::because(self.resource(index), Status::Unknown, cause))
    }

    fn end_run(&self, reports: Vec<ResourceReport>) -> Report {
        // What only audits, or waits for a reboot, has not gone wrong.
        self.native.end_run(reports.iter().all(|it| it.status.passes() || it.status == Status::Drifted));
        Report::new(&self.configuration.name, reports)
    }

    fn probe(&mut self, index: usize) -> Verdict {
        let resource = self.resource(index);
        if let Some(waiver) = resource.waiver.as_ref().filter(|_| is_waived(resource)) {
            let until = waiver.until.map(|day| format!(" until {day}")).unwrap_or_default();
            return Verdict::because(resource, Status::Waived, format!("waived{until}: {}", waiver.reason));
        }
        let mut verdict = match self.permission(index) {
            Ok(()) => self.native.test(index),
            Err(refusal) => refusal,
        };
        if let Some(day) = resource.waiver.as_ref().and_then(|waiver| waiver.until) {
            verdict.reasons.push(Reason::new(
                resource.kind.name(),
                "waiver",
                format!("its waiver ended on {day}"),
            ));
        }
        verdict.is_fixable &= resource.kind.can_set();
        verdict
    }

    /// Sets one resource, if it needs it.
    fn set(&mut self, index: usize) -> ResourceReport {
        let resource = self.resource(index);
        let mut report = self.converge(index).report(resource);
        report.reasons.extend(self.native.take_losses(resource));
        // What only waits for a reboot holds nothing up; a check that does not pass does.
        if report.status.passes() || (report.status == Status::Drifted && resource.kind.can_set()) {
            self.setbacks.remove(&resource.id);
        } else {
            self.setbacks
                .insert(resource.id.clone(), ResourceReport { changes: Vec::new(), ..report.clone() });
        }
        report
    }

    fn converge(&mut self, index: usize) -> Verdict {
        let resource = self.resource(index);
        let before = self.probe(index);
        if before.status.passes() {
            return before;
        }
        if let Some(blocker) = self.blocker(resource) {
            return Verdict::because(resource, Status::Skipped, blocker);
        }
        if !before.is_fixable {
            return before;
        }
        self.sets += 1;
        let outcome = self.permission(index).and_then(|()| self.native.set(index));
        self.native.forget_reads();
        if let Err(mut failure) = outcome {
            failure.reasons.extend(before.reasons);
            return Verdict { changes: before.changes, ..failure };
        }
        match self.probe(index) {
            after if after.status.passes() => before.prefixed(Status::Corrected, "fixed: "),
            after if after.is_fixable => still_drifted(resource, after, "Set ran, but it is still drifted"),
            after => Verdict { changes: before.changes, ..after },
        }
    }

    /// Why `resource` must not be set: the first thing that it refers to that is not in order.
    fn blocker(&self, resource: &Resource) -> Option<String> {
        let setback = resource.references().find_map(|id| self.setbacks.get(id))?;
        let verb = if setback.status == Status::Failed { "" } else { "is " };
        Some(format!("not set, because {} {verb}{}", setback.id, setback.status.word()))
    }

    /// The second pass of an apply that changed something, and then the test of everything that it changed.
    fn settle(&mut self) -> Vec<ResourceReport> {
        self.native.refresh();
        let sets_before = self.sets;
        // A Set can leave work for a resource that had passed: a trigger, or a file that a package brought.
        let mut reports = Vec::new();
        for index in self.positions() {
            let last_set = self.setbacks.get(&self.resource(index).id);
            let has_failed = last_set.is_some_and(|last| last.status == Status::Failed);
            reports.push(if has_failed { self.test(index) } else { self.set(index) });
        }
        if self.sets == sets_before && !self.native.has_deferred_work() {
            return reports;
        }
        for (resource, failure) in self.native.finish_deferred_work() {
            self.setbacks.insert(resource.id.clone(), failure.report(resource));
        }
        let mut last = self.audit().resources;
        for ((index, before), after) in self.positions().zip(&reports).zip(&mut last) {
            if before.status.passes()
                && after.status == Status::Drifted
                && let verdict = self.probe(index)
                && verdict.is_fixable
            {
                let resource = self.resource(index);
                *after =
                    still_drifted(resource, verdict, "another resource keeps undoing it").report(resource);
                self.setbacks.insert(resource.id.clone(), after.clone());
            }
        }
        keep_corrections(&mut reports, last);
        reports
    }
}

/// Takes the later reports, except that passing again does not hide a correction.
fn keep_corrections(reports: &mut [ResourceReport], later: Vec<ResourceReport>) {
    for (report, mut later) in reports.iter_mut().zip(later) {
        if report.status != Status::Corrected || !later.status.passes() {
            if later.changes.is_empty() {
                later.changes = std::mem::take(&mut report.changes);
            }
            std::mem::swap(report, &mut later);
        }
        // Whichever report is dropped, what was lost without a backup must still be told.
        report.reasons.extend(later.reasons.into_iter().filter(|reason| reason.code.ends_with(":backup")));
    }
}

/// Puts why the last Set did not help before what Test has found.
fn with_setback(mut report: ResourceReport, setback: &ResourceReport) -> ResourceReport {
    let mut causes = setback.reasons.clone();
    causes.retain(|cause| cause.code.ends_with(setback.status.word()) && !report.reasons.contains(cause));
    report.reasons.splice(0..0, causes);
    ResourceReport { status: report.status.max(setback.status), ..report }
}

fn still_drifted(resource: &Resource, found: Verdict, phrase: &str) -> Verdict {
    let mut failure = Verdict::because(resource, Status::Failed, phrase);
    failure.reasons.extend(found.reasons);
    failure
}

pub(crate) fn is_waived(resource: &Resource) -> bool {
    let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    resource.waiver.as_ref().is_some_and(|waiver| !waiver.until.is_some_and(|day| day.has_passed(now())))
}
