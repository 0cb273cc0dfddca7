//! Runs one resource through its provider, and turns the findings into reasons that are safe to publish.

mod custody;

use std::cell::{Cell, OnceCell};
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use dscc_model::{
    Claimant, Configuration, ContentChange, Late, Reason, Resource, Source, Status, TriggerKind, Value,
};

use crate::desired::Surroundings;
use crate::findings::Outcome;
use crate::journal::Journal;
use crate::managed::Managed;
use crate::providers::GUARDS;
use crate::secrets::Secrets;
use crate::secrets::exposure::Exposed;
use crate::session::is_waived;
use crate::{
    Desired, Error, Findings, Machine, Parameters, Result, Store, Verdict, Writer, facts, providers,
};

/// A late `for` or a tree can find thousands of things; a report stays readable.
const MOST_REASONS: usize = 100;

pub(crate) struct Native<'a> {
    configuration: &'a Configuration,
    pub parameters: Parameters,
    pub powershell: Option<&'a dyn crate::PowerShell>,
    machine: Machine,
    journal: Journal,
    secrets: Secrets,
    custody: custody::Custody,
    wants_diffs: bool,
    /// Who must act when a resource changes, by the id of that resource.
    listeners: HashMap<&'a str, Vec<(&'a str, TriggerKind)>>,
    /// What needs every resource's late values, so is worked out once a pass.
    late_conflicts: OnceCell<HashMap<usize, String>>,
    managed: OnceCell<Rc<Managed>>,
    /// A removal gives no path a new name, so many removals in a row need not each work `managed` out again.
    was_removal: Cell<bool>,
}

impl<'a> Native<'a> {
    pub fn new(
        configuration: &'a Configuration,
        store: Store,
        parameters: Parameters,
        wants_diffs: bool,
    ) -> Self {
        let mut listeners: HashMap<_, Vec<_>> = HashMap::new();
        for resource in configuration.resources.iter().filter(|resource| !is_waived(resource)) {
            for trigger in &resource.triggers {
                listeners.entry(&*trigger.source).or_default().push((&*resource.id, trigger.kind));
            }
        }
        Self {
            configuration,
            parameters,
            powershell: None,
            machine: Machine::default(),
            journal: Journal::new(store, &configuration.name),
            secrets: Secrets::default(),
            custody: Default::default(),
            wants_diffs,
            listeners,
            late_conflicts: OnceCell::new(),
            managed: OnceCell::new(),
            was_removal: Cell::new(false),
        }
    }

    pub fn refresh(&mut self) {
        self.forget_reads();
        self.secrets.forget_downloads();
        self.late_conflicts.take();
        self.custody = Default::default();
    }

    /// Whether Sets follow one another without a pause, so that files can be written ahead.
    pub fn expect_many_sets(&self, is_expected: bool) {
        self.machine.staging.switch(is_expected);
    }

    pub fn forget_reads(&mut self) {
        self.machine.forget_everything();
        if !self.was_removal.take() {
            self.managed.take();
        }
    }

    pub fn test(&self, index: usize) -> Verdict {
        let resource = &self.configuration.resources[index];
        if !providers::is_written_ahead(resource) {
            self.machine.staging.clear();
        }
        if let Some(conflict) = self.late_conflicts.get_or_init(|| self.find_late_conflicts()).get(&index) {
            return Verdict::because(resource, Status::Failed, conflict);
        }
        let items = self.items(resource);
        if items.is_empty() {
            return Verdict::because(resource, Status::Compliant, "it does not apply to this machine");
        }
        let mut verdict =
            Verdict { status: Status::Compliant, reasons: vec![], changes: vec![], is_fixable: false };
        let mut passes = Vec::new();
        for item in items {
            match item {
                Ok(desired) => self.test_item(&desired, &mut verdict, &mut passes),
                Err(error) => self.add_error(&mut verdict, resource, Status::Unknown, &error, None),
            }
        }
        if verdict.reasons.is_empty() {
            verdict.reasons = passes;
        }
        if verdict.reasons.len() > MOST_REASONS {
            let more = verdict.reasons.drain(MOST_REASONS..).len();
            verdict.reasons.push(Reason::new(resource.kind.name(), "more", format!("and {more} more")));
        }
        verdict
    }

    fn test_item(&self, desired: &Desired, verdict: &mut Verdict, passes: &mut Vec<Reason>) {
        let resource = desired.resource;
        let findings = match self.examine(desired) {
            Ok(findings) => findings,
            Err(error) => return self.add_error(verdict, resource, Status::Unknown, &error, Some(desired)),
        };
        verdict.is_fixable |= findings.has_drift();
        let is_public = |change: &ContentChange| {
            !self.holds_secret(&change.path) && !self.secrets.are_partly_in(&change.before)
        };
        verdict.changes.extend(findings.changes.into_iter().flatten().filter(is_public));
        for finding in findings.all {
            let (what, outcome) = (finding.what.clone(), finding.outcome);
            let phrase = self.disclosure(resource, Some(desired)).finding(finding);
            let reason = Reason::new(resource.kind.name(), &what, phrase);
            if outcome == Outcome::Pass {
                passes.push(reason);
            } else {
                verdict.status = verdict.status.max(Status::Drifted);
                verdict.reasons.push(reason);
            }
        }
    }

    fn examine(&self, desired: &Desired) -> Result<Findings> {
        let mut findings = self.examine_provider(desired)?;
        Exposed::find(&self.machine, desired)?.iter().for_each(|file| file.report(&mut findings));
        Ok(findings)
    }

    fn examine_provider(&self, desired: &Desired) -> Result<Findings> {
        let changes = (self.wants_diffs && desired.secrecy.properties.is_empty()).then(Vec::new);
        let mut findings = Findings { changes, ..Findings::default() };
        let provider = providers::of(&desired.resource.kind)?;
        if provider.defers() {
            self.journal.read(&self.machine)?;
        }
        guarded(|| provider.test(&self.machine, desired, &mut findings))?;
        if desired.triggered.is_some()
            && let Some(pending) = self.journal.read(&self.machine)?.triggers.get(&desired.resource.id)
        {
            let (verb, source) = (pending.kind.verb(), &pending.because_of);
            findings.plain("pending", false, format!("a {verb} is pending, because {source} changed"));
        }
        if findings.all.is_empty() {
            return Err(Error::new("nothing was checked"));
        }
        Ok(findings)
    }

    pub fn set(&self, index: usize) -> Result<(), Verdict> {
        let resource = &self.configuration.resources[index];
        let mut failure =
            Verdict { status: Status::Unknown, reasons: vec![], changes: vec![], is_fixable: false };
        let items = self.items(resource);
        self.was_removal.set(resource.properties.is_absent());
        let (is_only_item, is_whole) = (items.len() == 1, items.iter().all(Result::is_ok));
        for desired in items.into_iter().flatten() {
            if !is_only_item && !self.examine(&desired).is_ok_and(|findings| findings.has_drift()) {
                continue;
            }
            let listeners = self.listeners.get(&*resource.id).map_or(&[][..], Vec::as_slice);
            let is_secret =
                |path: &str| !desired.secrecy.properties.is_empty() || self.must_not_be_copied(path);
            let writer =
                Writer::new(&self.machine, &self.journal, &resource.id, listeners, &is_secret, GUARDS);
            let set = || guarded(|| writer.attempt(|| providers::of(&resource.kind)?.set(&writer, &desired)));
            if let Err(error) = self.set_in_custody(&desired, set) {
                let status = if error.is_unknown { Status::Unknown } else { Status::Failed };
                self.add_error(&mut failure, resource, status, &error, Some(&desired));
            }
        }
        if failure.reasons.is_empty() && is_whole && !resource.triggers.is_empty() {
            let done =
                self.journal.update(&self.machine, |pending| drop(pending.triggers.remove(&resource.id)));
            done.unwrap_or_else(|error| self.add_error(&mut failure, resource, Status::Failed, &error, None));
        }
        if failure.reasons.is_empty() { Ok(()) } else { Err(failure) }
    }

    /// What the last Set has lost without a backup.
    pub fn take_losses(&self, resource: &Resource) -> Vec<Reason> {
        let unsaved = self.journal.changes.borrow_mut().take_unsaved();
        unsaved.into_iter().map(|phrase| Reason::new(resource.kind.name(), "backup", phrase)).collect()
    }

    /// Until a run ends well, the backups keep what each file was before the first run that did not.
    pub fn end_run(&self, has_ended_well: bool) {
        self.journal.changes.borrow_mut().end_run(has_ended_well);
    }

    pub fn has_deferred_work(&self) -> bool {
        self.journal.read(&self.machine).is_ok_and(|pending| !pending.deferred.is_empty())
    }

    /// What a change by this resource is still waiting for.
    pub fn deferred_work_of(&self, resource: &Resource) -> Option<String> {
        let pending = self.journal.read(&self.machine).ok()?;
        pending
            .deferred
            .values()
            .find(|work| work.asked_by.contains(&resource.id))
            .map(|work| work.what.clone())
    }

    /// Gives the resources whose work could not be finished.
    pub fn finish_deferred_work(&self) -> Vec<(&'a Resource, Verdict)> {
        let mut failures = Vec::new();
        for (kind, work) in &self.journal.read(&self.machine).unwrap_or_default().deferred {
            let is_secret = |path: &str| self.must_not_be_copied(path);
            let writer = Writer::new(&self.machine, &self.journal, kind, &[], &is_secret, GUARDS);
            let finished = guarded(|| providers::named(kind)?.finish(&writer, &work.note));
            let Err(error) = finished.and_then(|()| writer.cancel_deferred(kind)) else { continue };
            for resource in self.configuration.resources.iter().filter(|it| work.asked_by.contains(&it.id)) {
                let phrase = self
                    .disclosure(resource, None)
                    .error(&error.clone().context(format!("{} failed", work.what)));
                failures.push((resource, Verdict::because(resource, Status::Failed, phrase)));
            }
        }
        failures
    }

    fn items<'s>(&'s self, resource: &'s Resource) -> Vec<Result<Desired<'s>>> {
        let complete = |mut desired: Desired<'s>| {
            if !resource.triggers.is_empty() {
                let pending = self.journal.read(&self.machine)?;
                desired.triggered = pending.triggers.get(&resource.id).map(|triggered| triggered.kind);
            }
            Ok(desired)
        };
        self.classified_items(resource).into_iter().map(|item| item.and_then(complete)).collect()
    }

    fn add_error(
        &self,
        verdict: &mut Verdict,
        resource: &Resource,
        status: Status,
        error: &Error,
        item: Option<&Desired>,
    ) {
        let phrase = self.disclosure(resource, item).error(error);
        verdict.status = verdict.status.max(status);
        verdict.reasons.push(Reason::new(resource.kind.name(), status.word(), phrase));
    }

    /// The compiler has compared all that it knew; this adds late values and waivers that have ended.
    fn find_late_conflicts(&self) -> HashMap<usize, String> {
        let resources = &self.configuration.resources;
        let is_late = |it: &Resource| it.waiver.is_some() || it.exprs().any(|expr| expr.as_value().is_none());
        if !resources.iter().any(is_late) {
            return HashMap::new();
        }
        let active = resources.iter().enumerate().filter(|(_, resource)| !is_waived(resource));
        let items: Vec<_> = active
            .flat_map(|(index, resource)| {
                Desired::all(resource, self).into_iter().flatten().map(move |it| (index, it))
            })
            .collect();
        let claimants = items.iter().map(|(index, desired)| Claimant {
            index: *index,
            kind: &desired.resource.kind,
            properties: &desired.properties,
            scopes: &[],
        });
        let mut found = HashMap::new();
        for conflict in dscc_model::conflicts(claimants) {
            let (first, second) = (conflict.first.index, conflict.second.index);
            for (own, other) in [(first, second), (second, first)] {
                let phrase = match &resources[other].id {
                    _ if own == other => format!("not set: two items of its `for` disagree about {conflict}"),
                    other => format!("not set: it and {other} disagree about {conflict}"),
                };
                found.entry(own).or_insert_with(|| self.disclosure(&resources[own], None).phrase(phrase));
            }
        }
        found
    }
}

impl Late for Native<'_> {
    fn parameter(&self, name: &str) -> Result<Value, String> {
        self.parameters.get(name).cloned().unwrap_or_else(|| Err("no value was bound to it".into()))
    }

    fn read(&self, source: Source, argument: Option<&str>) -> Result<Value, String> {
        let argument = argument.unwrap_or_default();
        if source == Source::File {
            self.custody.files_read.borrow_mut().insert(argument.into());
        }
        let value = match source {
            Source::SecretFile => self.secrets.file(&self.machine, argument),
            Source::SecretKeyVault => self.secrets.key_vault(argument),
            fact => facts::read(&self.machine, fact, argument),
        };
        value.map_err(|error| error.to_string())
    }
}

impl Surroundings for Native<'_> {
    fn powershell(&self) -> Option<&dyn crate::PowerShell> {
        self.powershell
    }

    fn resources(&self) -> &[Resource] {
        &self.configuration.resources
    }

    fn managed(&self) -> Rc<Managed> {
        let find = || Managed::of(&self.configuration.resources, self, &self.machine).into();
        self.managed.get_or_init(find).clone()
    }

    fn holds_secret(&self, path: &str) -> bool {
        Native::holds_secret(self, path)
    }

    fn store(&self) -> &Store {
        &self.journal.store
    }
}

/// A bug in one provider must not hide the other resources.
fn guarded(work: impl FnOnce() -> Result<()>) -> Result<()> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::new("dscc hit a bug of its own here")))
}
