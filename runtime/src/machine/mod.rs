//! The run loop's host on a real machine. It runs each resource through its provider, and turns the findings into
//! reasons that are safe to publish.

mod custody;
mod history;
#[cfg(target_os = "linux")]
mod joining;
mod late;
mod leftovers;
mod providers;
pub(crate) mod secrets;
mod waivers;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::rc::Rc;
use std::time::Instant;

use dscc_host::journal::Journal;
use dscc_host::{Error, Machine, Result, Writer};
use dscc_model::window::{Clock, Zone};
use dscc_model::{
    Configuration, ContentChange, Evaluator, Findings, Outcome, Reason, Resource, Source, Status, TriggerKind,
};
use dscc_resources::providers::PLATFORM;
use dscc_resources::providers::instance::{Instance, is_waived};
use dscc_resources::providers::managed::Managed;

use self::secrets::Secrets;
use crate::platform::exposure::Exposed;
use crate::{Host, Options, Parameters, PowerShell, Verdict};

/// A late `for` or a tree can find thousands of things; a report stays readable.
const MOST_REASONS: usize = 100;

/// An undoing leaves a restart to a service that has a window, even if that no longer asks for any.
fn can_be_triggered(resource: &Resource) -> bool {
    !resource.triggers.is_empty() || (resource.has_window() && resource.kind.name() == "Service")
}

pub struct MachineHost<'a> {
    configuration: &'a Configuration,
    parameters: Parameters,
    is_under_the_agent: bool,
    powershell: Option<&'a dyn PowerShell>,
    machine: Machine,
    journal: Journal,
    leftovers: leftovers::Leftovers,
    secrets: Secrets,
    custody: custody::Custody,
    history: history::Recording,
    wants_diffs: bool,
    wants_evidence: bool,
    left_out: HashSet<String>,
    /// Who must act when a resource changes, by the id of that resource.
    listeners: HashMap<&'a str, Vec<(&'a Resource, TriggerKind)>>,
    /// What needs every resource's late values, so is worked out once a pass.
    late_conflicts: OnceCell<HashMap<late::ItemKey, String>>,
    managed: RefCell<Option<Rc<Managed>>>,
    /// Whether a Set may have changed what `managed` rests on.
    is_managed_in_doubt: Cell<bool>,
    /// Whether something has been set, and the deferred work is still to come.
    is_correcting: Cell<bool>,
    waiting_since: Cell<Option<Instant>>,
}

impl Host for MachineHost<'_> {
    type Lock = File;

    fn begin_apply(&mut self) -> Result<Self::Lock> {
        let lock = self.journal.store.lock()?;
        self.machine.forget_everything();
        self.record_secret_files();
        #[cfg(target_os = "linux")]
        self.sweep_secret_files();
        Ok(lock)
    }

    fn end_apply(&mut self, has_ended_well: bool) {
        self.journal.drop_staged();
        self.leftovers.record.close();
        // Until a run ends well, the backups keep what each file was before the first run that did not.
        self.journal.changes.borrow_mut().end_run(has_ended_well);
    }

    fn leave_out<'i>(&mut self, ids: impl Iterator<Item = &'i str>) {
        self.left_out = ids.map(String::from).collect();
    }

    fn begin_pass(&mut self) {
        self.machine.forget_everything();
        self.journal.drop_staged();
        self.secrets.forget_downloads();
        self.late_conflicts.take();
        self.managed.take();
        self.custody = Default::default();
        // The agent never applies to a machine that complies, so its audits must keep this record.
        if self.is_under_the_agent {
            self.record_secret_files();
        }
    }

    fn test(&self, position: usize) -> Verdict {
        let resource = &self.configuration.resources[position];
        let platform = self.configuration.platform;
        if platform != PLATFORM {
            let phrase = format!("the configuration is for {platform}, which this machine does not run");
            return Verdict::because(resource, Status::Unknown, phrase);
        }
        if !providers::is_written_ahead(resource) {
            self.journal.drop_staged();
        }
        let items = self.items(resource);
        let waivers = self.waiver_reasons(resource);
        if items.is_empty() && waivers.is_empty() {
            return Verdict::because(resource, Status::NotApplicable, "it does not apply to this machine");
        }
        let mut verdict = Verdict::bare(if items.is_empty() { Status::Waived } else { Status::Compliant });
        let mut passes = Vec::new();
        for item in items {
            match item {
                Ok(instance) => match self.late_conflict(position, &instance) {
                    Some(conflict) => {
                        verdict.status = verdict.status.max(Status::Failed);
                        verdict.reasons.push(Reason::new(
                            resource.kind.name(),
                            Status::Failed.word(),
                            conflict,
                        ));
                    }
                    None => self.test_item(&instance, &mut verdict, &mut passes),
                },
                Err(error) => self.add_error(&mut verdict, resource, Status::Unknown, &error, None),
            }
        }
        // Two items that disagree with each other say so in the same words.
        verdict.reasons.dedup_by(|later, earlier| later == earlier && later.explains(Status::Failed));
        if verdict.reasons.is_empty() {
            verdict.reasons = passes;
        }
        // What is wrong comes before the waivers, and those before the evidence.
        let at = if verdict.status.passes() { 0 } else { verdict.reasons.len() };
        verdict.reasons.splice(at..at, waivers);
        if verdict.reasons.len() > MOST_REASONS {
            let more = verdict.reasons.drain(MOST_REASONS..).len();
            verdict.reasons.push(Reason::new(resource.kind.name(), "more", format!("and {more} more")));
        }
        verdict
    }

    fn test_patiently(&self, position: usize, since: Instant) -> Verdict {
        self.waiting_since.set(Some(since));
        let verdict = self.test(position);
        self.waiting_since.set(None);
        verdict
    }

    fn set(&mut self, position: usize) -> Result<(), Verdict> {
        let resource = &self.configuration.resources[position];
        let mut failure = Verdict::bare(Status::Unknown);
        let items = self.items(resource);
        self.is_correcting.set(true);
        let (is_only_item, mut is_whole) = (items.len() == 1, items.iter().all(Result::is_ok));
        let listeners = self.listeners_of(resource);
        let mut items: Vec<_> = items.into_iter().flatten().collect();
        is_whole &= items.extract_if(.., |item| self.late_conflict(position, item).is_some()).count() == 0;
        #[cfg(target_os = "linux")]
        let mut reach = crate::host::Reach::default();
        for rest in (0..items.len()).map(|at| &items[at..]) {
            let instance = &rest[0];
            if !is_only_item && !self.has_drift(instance) {
                continue;
            }
            #[cfg(target_os = "linux")]
            match self.set_loop_jointly(rest, &mut reach) {
                Ok(true) if !self.has_drift(instance) => continue,
                Ok(_) => {}
                Err(error) => self.add_error(&mut failure, resource, Status::Failed, &error, Some(instance)),
            }
            let is_secret =
                |path: &str| !instance.secrecy.properties.is_empty() || self.must_not_be_copied(path);
            let writer = self.writer(&resource.id, &listeners, &is_secret);
            let set = || self.set_on_record(writer, instance, &listeners);
            if let Err(error) = self.set_in_custody(instance, set) {
                let status = if error.is_unknown { Status::Unknown } else { Status::Failed };
                self.add_error(&mut failure, resource, status, &error, Some(instance));
            }
        }
        self.doubt_managed(resource);
        if failure.reasons.is_empty() && is_whole && can_be_triggered(resource) {
            let done =
                self.journal.update(&self.machine, |pending| drop(pending.triggers.remove(&resource.id)));
            done.unwrap_or_else(|error| self.add_error(&mut failure, resource, Status::Failed, &error, None));
        }
        self.machine.forget_everything();
        if failure.reasons.is_empty() { Ok(()) } else { Err(failure) }
    }

    #[cfg(target_os = "linux")]
    fn can_join(&self, first: usize, other: usize) -> bool {
        self.can_share_a_write(&self.configuration.resources[first], &self.configuration.resources[other])
    }

    #[cfg(target_os = "linux")]
    fn set_jointly(&mut self, positions: &[usize]) -> Result<usize, Verdict> {
        self.set_resources_jointly(positions)
    }

    fn record_set(&mut self, report: &dscc_model::ResourceReport) {
        self.add_to_history(report);
    }

    fn record_apply(&mut self, reports: &mut [dscc_model::ResourceReport]) {
        self.close_history(reports);
    }

    fn has_deferred_work(&self) -> bool {
        self.journal.read(&self.machine).is_ok_and(|pending| !pending.deferred.is_empty())
    }

    fn deferred_work_of(&self, position: usize) -> Option<String> {
        let resource = &self.configuration.resources[position];
        let pending = self.journal.read(&self.machine).ok()?;
        pending
            .deferred
            .values()
            .find(|work| work.asked_by.contains(&resource.id))
            .map(|work| work.what.clone())
    }

    fn finish_deferred_work(&mut self) -> Vec<(usize, Verdict)> {
        self.journal.drop_staged();
        self.is_correcting.set(false);
        let mut failures = Vec::new();
        for (kind, work) in &self.journal.read(&self.machine).unwrap_or_default().deferred {
            let is_secret = |path: &str| self.must_not_be_copied(path);
            let writer = self.writer(kind, &[], &is_secret);
            let finished = providers::finish(kind, &writer, &work.note);
            let Err(error) = finished.and_then(|()| writer.cancel_deferred(kind)) else { continue };
            if work.asked_by.contains(dscc_model::leftovers::ID) {
                self.note_failed_reload(&error.clone().context(format!("{} failed", work.what)));
            }
            for (position, resource) in self
                .configuration
                .resources
                .iter()
                .enumerate()
                .filter(|(_, it)| work.asked_by.contains(&it.id))
            {
                let phrase = self
                    .disclosure(resource, None)
                    .error(&error.clone().context(format!("{} failed", work.what)));
                failures.push((position, Verdict::because(resource, Status::Failed, phrase)));
            }
        }
        failures
    }

    fn leave_deferred_work(&mut self) {
        self.is_correcting.set(false);
    }

    fn window(&self, position: usize) -> Result<Option<String>, String> {
        self.window_of(&self.configuration.resources[position])
    }

    fn window_for_undoing(&self) -> Result<Option<String>, String> {
        self.window_of(&Resource { window: self.configuration.window.clone(), ..leftovers::stand_in() })
    }

    fn clock(&self, zone: Zone) -> Result<Clock, String> {
        dscc_host::clock::of(&self.machine, zone).map_err(|error| error.to_string())
    }

    /// Machines from one image can share their id, and those of different networks their name.
    fn identity(&self) -> String {
        let name = dscc_host::facts::read(&self.machine, Source::Hostname, "").map(|name| name.to_text());
        let id = if cfg!(windows) { None } else { self.machine.read_text("/etc/machine-id").ok().flatten() };
        name.unwrap_or_default() + &id.unwrap_or_default()
    }

    fn undo_leftovers(&mut self, openings: crate::Openings<Self>) -> bool {
        self.revert(openings)
    }

    fn leftovers(&mut self, has_applied: bool) -> Option<dscc_model::ResourceReport> {
        self.report_leftovers(has_applied)
    }

    fn note_partial_apply(&mut self) {
        self.publish_partial_apply();
    }

    fn take_losses(&mut self, position: usize) -> Vec<Reason> {
        let kind = self.configuration.resources[position].kind.name();
        let unsaved = self.journal.changes.borrow_mut().take_unsaved();
        unsaved.into_iter().map(|phrase| Reason::new(kind, "backup", phrase)).collect()
    }
}

impl<'a> MachineHost<'a> {
    pub(crate) fn new(configuration: &'a Configuration, options: Options<'a>) -> Self {
        let Options { store, parameters, wants_diffs, wants_evidence, powershell, supervisor, assignment } =
            options;
        let mut listeners: HashMap<_, Vec<_>> = HashMap::new();
        for resource in configuration.resources.iter().filter(|resource| !is_waived(resource)) {
            for trigger in &resource.triggers {
                listeners.entry(&*trigger.source).or_default().push((resource, trigger.kind));
            }
        }
        Self {
            configuration,
            parameters,
            powershell,
            is_under_the_agent: supervisor.is_some(),
            machine: Machine::default(),
            leftovers: leftovers::Leftovers::new(store.clone(), configuration, assignment),
            journal: Journal::new(store, &configuration.name),
            secrets: Secrets::default(),
            custody: Default::default(),
            history: Default::default(),
            wants_diffs,
            wants_evidence,
            listeners,
            left_out: HashSet::new(),
            late_conflicts: OnceCell::new(),
            managed: RefCell::default(),
            is_managed_in_doubt: Cell::new(false),
            is_correcting: Cell::new(false),
            waiting_since: Cell::new(None),
        }
    }

    fn window_of(&self, resource: &Resource) -> Result<Option<String>, String> {
        let (window, private_files) =
            self.with_private_files_read(|| resource.finish_window(&mut Evaluator::new(self)));
        window.map_err(|cause| {
            let error = self.without_content(Error::new(cause.to_string()), resource, &private_files);
            self.disclosure(resource, None).error(&error)
        })
    }

    fn writer<'w>(
        &'w self,
        id: &'w str,
        listeners: &'w [(&'w str, TriggerKind)],
        holds_secret: &'w dyn Fn(&str) -> bool,
    ) -> Writer<'w> {
        Writer::new(
            &self.machine,
            &self.journal,
            id,
            listeners,
            holds_secret,
            #[cfg(target_os = "linux")]
            dscc_resources::linux::guards::GUARDS,
        )
    }

    /// Who must act when `resource` changes, and how.
    fn listeners_of(&self, resource: &Resource) -> Vec<(&'a str, TriggerKind)> {
        let listeners = self.listeners.get(&*resource.id).into_iter().flatten();
        listeners.filter(|(it, _)| !self.is_waived_here(it)).map(|(it, kind)| (&*it.id, *kind)).collect()
    }

    fn has_drift(&self, instance: &Instance) -> bool {
        self.examine(instance).is_ok_and(|findings| findings.has_drift())
    }

    fn test_item(&self, instance: &Instance, verdict: &mut Verdict, passes: &mut Vec<Reason>) {
        let resource = instance.resource;
        let findings = match self.examine(instance) {
            Ok(findings) => findings,
            Err(error) => return self.add_error(verdict, resource, Status::Unknown, &error, Some(instance)),
        };
        verdict.is_fixable |= findings.has_drift();
        let is_public = |change: &ContentChange| {
            !self.holds_secret(&change.path) && !self.secrets.are_partly_in(&change.before)
        };
        verdict.changes.extend(findings.changes.into_iter().flatten().filter(is_public));
        for finding in findings.all {
            let disclosure = self.disclosure(resource, Some(instance));
            if finding.outcome != Outcome::Pass {
                let needs_reboot = finding.outcome == Outcome::NeedsReboot;
                let status = if needs_reboot { Status::NeedsReboot } else { Status::Drifted };
                verdict.status = verdict.status.max(status);
                verdict.reasons.push(disclosure.finding(finding));
            } else if verdict.reasons.is_empty() && (self.wants_evidence || !finding.is_comparison()) {
                passes.push(disclosure.finding(finding));
            }
        }
    }

    fn examine(&self, instance: &Instance) -> Result<Findings> {
        let mut findings = self.examine_provider(instance)?;
        Exposed::find(&self.machine, instance)?.iter().for_each(|file| file.report(&mut findings));
        Ok(findings)
    }

    fn examine_provider(&self, instance: &Instance) -> Result<Findings> {
        let changes = (self.wants_diffs && instance.secrecy.properties.is_empty()).then(Vec::new);
        let mut findings = Findings { changes, ..Findings::default() };
        self.call_test(instance, &mut findings)?;
        if instance.triggered.is_some()
            && let Some(pending) = self.journal.read(&self.machine)?.triggers.get(&instance.resource.id)
        {
            let (verb, source) = (pending.kind.verb(), &pending.because_of);
            findings.note("pending", false, format!("a {verb} is pending, because {source} changed"));
        }
        if findings.all.is_empty() {
            return Err(Error::new("nothing was checked"));
        }
        Ok(findings)
    }

    fn items<'s>(&'s self, resource: &'s Resource) -> Vec<Result<Instance<'s>>> {
        let complete = |mut instance: Instance<'s>| {
            if can_be_triggered(resource) {
                let pending = self.journal.read(&self.machine)?;
                instance.triggered = pending.triggers.get(&resource.id).map(|triggered| triggered.kind);
            }
            Ok(instance)
        };
        self.classified_items(resource).into_iter().map(|item| item.and_then(complete)).collect()
    }

    fn add_error(
        &self,
        verdict: &mut Verdict,
        resource: &Resource,
        status: Status,
        error: &Error,
        item: Option<&Instance>,
    ) {
        let phrase = self.disclosure(resource, item).error(error);
        verdict.status = verdict.status.max(status);
        verdict.reasons.push(Reason::new(resource.kind.name(), status.word(), phrase));
    }
}
