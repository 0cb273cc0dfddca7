//! The one run loop: Test, Set only on drift, Test again.

use std::collections::{BTreeMap, HashSet};
use std::time::{SystemTime, UNIX_EPOCH};

use dscc_model::{Configuration, ContentChange, Reason, Report, Resource, ResourceReport, Status, Value};

use crate::native::Native;
use crate::{Result, Store};

/// Each policy parameter's value, or why it has none.
pub type Parameters = BTreeMap<String, Result<Value, String>>;

/// Runs imported and `pwsh` resources. An error is the cause of an unknown or failed result.
pub trait PowerShell {
    /// Whether the resource is compliant, with the reasons.
    fn test(&mut self, resource: &Resource, parameters: &Parameters) -> Result<(bool, Vec<Reason>), String>;
    fn set(&mut self, resource: &Resource, parameters: &Parameters) -> Result<(), String>;
}

pub struct Options<'a> {
    pub store: Store,
    pub parameters: Parameters,
    /// Whether reports carry content changes.
    pub wants_diffs: bool,
    /// Without one, PowerShell's resources are the caller's business and are left out.
    pub powershell: Option<&'a mut dyn PowerShell>,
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

pub struct Session<'a> {
    configuration: &'a Configuration,
    native: Native<'a>,
    powershell: Option<&'a mut dyn PowerShell>,
    store: Store,
    /// How many Sets have been tried.
    sets: usize,
    /// The last Set of each resource that it left wanting, by id. A caller that may not live for a whole run
    /// saves and restores these.
    pub setbacks: BTreeMap<String, ResourceReport>,
}

impl<'a> Session<'a> {
    pub fn new(configuration: &'a Configuration, options: Options<'a>) -> Self {
        let Options { store, parameters, wants_diffs, powershell } = options;
        let native = Native::new(configuration, store.clone(), parameters, wants_diffs);
        Self { configuration, native, powershell, store, sets: 0, setbacks: BTreeMap::new() }
    }

    /// Tests every resource, and changes nothing.
    pub fn audit(&mut self) -> Report {
        self.refresh();
        let reports = self.own().into_iter().map(|index| self.test(index)).collect();
        Report::new(&self.configuration.name, reports)
    }

    /// Sets every resource that needs it, then makes sure that all of them still hold.
    pub fn apply(&mut self) -> Result<Report> {
        self.locked(|session| {
            let mut reports = session.set_each();
            if session.sets > 0 || session.native.has_deferred_work() {
                keep_corrections(&mut reports, session.settle_locked());
            }
            session.end_run(reports)
        })
    }

    /// Tests one resource at the start of a run, when a Set that failed earlier no longer counts against a pass.
    pub fn test_afresh(&mut self, index: usize) -> ResourceReport {
        self.native.record_secret_files();
        let earlier = self.setbacks.remove(&self.resource(index).id);
        let report = self.test(index);
        let Some(setback) = earlier.filter(|_| !report.status.passes()) else { return report };
        let report = with_setback(report, &setback);
        self.setbacks.insert(setback.id.clone(), setback);
        report
    }

    /// Tests one resource. One whose Set has failed in this run stays failed: it may have done half its job.
    pub fn test(&mut self, index: usize) -> ResourceReport {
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

    /// Sets one resource, if it needs it.
    pub fn set(&mut self, index: usize) -> Result<ResourceReport> {
        self.locked(|session| session.set_locked(index))
    }

    /// Ends a run of single Sets: does what they have made necessary, and tests everything again.
    pub fn settle(&mut self) -> Result<Report> {
        self.locked(|session| {
            let reports = session.settle_locked();
            session.end_run(reports)
        })
    }

    pub fn bind(&mut self, name: &str, value: Result<Value, String>) {
        self.native.parameters.insert(name.into(), value);
    }

    /// Forgets all that was read from the machine.
    pub fn refresh(&mut self) {
        self.native.refresh();
    }

    fn resource(&self, index: usize) -> &'a Resource {
        &self.configuration.resources[index]
    }

    fn own(&self) -> Vec<usize> {
        let is_own = |index: &usize| self.powershell.is_some() || self.resource(*index).kind.runs_in_engine();
        (0..self.configuration.resources.len()).filter(is_own).collect()
    }

    fn locked<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let _lock = self.store.lock()?;
        self.native.forget_reads();
        self.native.record_secret_files();
        self.native.sweep_secret_files();
        Ok(work(self))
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
        let mut verdict = match self.powershell.as_mut().filter(|_| !resource.kind.runs_in_engine()) {
            None => self.native.test(index),
            Some(powershell) => match powershell.test(resource, &self.native.parameters) {
                Ok((passes, reasons)) => {
                    let status = if passes { Status::Compliant } else { Status::Drifted };
                    let bare = Verdict::because(resource, status, format!("Test returned {passes}"));
                    let reasons = if reasons.is_empty() { bare.reasons } else { reasons };
                    Verdict { reasons, is_fixable: !passes, ..bare }
                }
                Err(cause) => Verdict::because(resource, Status::Unknown, cause),
            },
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

    fn set_each(&mut self) -> Vec<ResourceReport> {
        self.native.expect_many_sets(true);
        let reports = self.own().into_iter().map(|index| self.set_locked(index)).collect();
        self.native.expect_many_sets(false);
        reports
    }

    fn set_locked(&mut self, index: usize) -> ResourceReport {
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
        let outcome = match self.powershell.as_mut().filter(|_| !resource.kind.runs_in_engine()) {
            None => self.native.set(index),
            Some(powershell) => {
                let outcome = powershell.set(resource, &self.native.parameters);
                outcome.map_err(|cause| Verdict::because(resource, Status::Failed, cause))
            }
        };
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

    /// The ids of the resources whose outcome only the caller knows.
    fn run_by_the_caller(&self) -> HashSet<&'a str> {
        let resources = self.configuration.resources.iter().filter(|_| self.powershell.is_none());
        resources.filter(|it| !it.kind.runs_in_engine() && it.waiver.is_none()).map(|it| &*it.id).collect()
    }

    /// Only tests a resource that the caller may have skipped, and keeps its dependants from being set.
    fn hold_back(&mut self, index: usize, dependency: &str) -> ResourceReport {
        let (resource, report) = (self.resource(index), self.test(index));
        if report.status == Status::Drifted {
            let phrase = format!("not set at the end of the run, because it depends on {dependency}");
            self.setbacks.insert(
                resource.id.clone(),
                Verdict::because(resource, Status::Skipped, phrase).report(resource),
            );
        }
        report
    }

    fn settle_locked(&mut self) -> Vec<ResourceReport> {
        self.refresh();
        let sets_before = self.sets;
        // A Set can leave work for a resource that had passed: a trigger, or a file that a package brought.
        let mut reports = Vec::new();
        let elsewhere = self.run_by_the_caller();
        for index in self.own() {
            let resource = self.resource(index);
            let has_failed =
                self.setbacks.get(&resource.id).is_some_and(|last| last.status == Status::Failed);
            reports.push(match resource.references().find(|id| elsewhere.contains(id)) {
                _ if has_failed => self.test(index),
                Some(dependency) => self.hold_back(index, dependency),
                None => self.set_locked(index),
            });
        }
        if self.sets == sets_before && !self.native.has_deferred_work() {
            return reports;
        }
        for (resource, failure) in self.native.finish_deferred_work() {
            self.setbacks.insert(resource.id.clone(), failure.report(resource));
        }
        let mut last = self.audit().resources;
        for ((index, before), after) in self.own().into_iter().zip(&reports).zip(&mut last) {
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
