//! Runs one resource through its provider, and turns the findings into reasons that are safe to publish.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use dscc_model::claims::Object;
use dscc_model::{
    Claimant, Configuration, ContentChange, Expr, Late, Reason, Resource, Source, Status, TriggerKind, Value,
};

use crate::desired::Surroundings;
use crate::findings::Outcome;
use crate::journal::Journal;
use crate::secrets::Secrets;
use crate::session::is_waived;
use crate::{
    Desired, Error, Findings, Machine, Parameters, Result, Store, Verdict, Writer, facts, providers,
};

/// A late `for` or a tree can find thousands of things; a report stays readable.
const MOST_REASONS: usize = 100;

pub(crate) struct Native<'a> {
    configuration: &'a Configuration,
    pub parameters: Parameters,
    machine: Machine,
    journal: Journal,
    secrets: Secrets,
    wants_diffs: bool,
    /// Who must act when a resource changes, by the id of that resource.
    listeners: HashMap<&'a str, Vec<(&'a str, TriggerKind)>>,
    /// What needs every resource's late values, so is worked out once a pass.
    late_conflicts: OnceCell<HashMap<usize, String>>,
    secret_paths: OnceCell<BTreeSet<String>>,
    managed_paths: RefCell<Option<Rc<BTreeSet<String>>>>,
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
            machine: Machine::default(),
            journal: Journal::new(store, &configuration.name),
            secrets: Secrets::default(),
            wants_diffs,
            listeners,
            late_conflicts: OnceCell::new(),
            secret_paths: OnceCell::new(),
            managed_paths: RefCell::new(None),
        }
    }

    pub fn refresh(&mut self) {
        self.forget_reads();
        self.secrets.forget_downloads();
        self.late_conflicts.take();
        self.secret_paths.take();
        self.journal.backed_up.take();
    }

    /// Whether Sets follow one another without a pause, so that files can be written ahead.
    pub fn expect_many_sets(&self, is_expected: bool) {
        self.machine.staging.switch(is_expected);
    }

    pub fn forget_reads(&mut self) {
        self.machine.forget_everything();
        self.managed_paths.take();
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
        let is_public =
            |change: &ContentChange| !self.holds_secret(&change.path) && !self.secrets.are_in(&change.before);
        verdict.changes.extend(findings.changes.into_iter().flatten().filter(is_public));
        for finding in findings.all {
            let phrase = match finding.outcome {
                _ if finding.is_plain || !desired.is_secret => finding.phrase,
                Outcome::Pass => format!("{} is as expected (secret, so not shown)", finding.what),
                _ => format!("{} is not as expected (secret, so not shown)", finding.what),
            };
            let reason = self.reason(resource, &finding.what, phrase, Some(desired));
            if finding.outcome == Outcome::Pass {
                passes.push(reason);
            } else {
                verdict.status = verdict.status.max(Status::Drifted);
                verdict.reasons.push(reason);
            }
        }
    }

    fn examine(&self, desired: &Desired) -> Result<Findings> {
        let changes = (self.wants_diffs && !desired.is_secret).then(Vec::new);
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
        let (is_only_item, is_whole) = (items.len() == 1, items.iter().all(Result::is_ok));
        for desired in items.into_iter().flatten() {
            if !is_only_item && !self.examine(&desired).is_ok_and(|findings| findings.has_drift()) {
                continue;
            }
            let listeners = self.listeners.get(&*resource.id).map_or(&[][..], Vec::as_slice);
            let is_secret = |path: &str| desired.is_secret || self.holds_secret(path);
            let writer = Writer::new(&self.machine, &self.journal, &resource.id, listeners, &is_secret);
            if let Err(error) = guarded(|| providers::of(&resource.kind)?.set(&writer, &desired)) {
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
            let is_secret = |path: &str| self.holds_secret(path);
            let writer = Writer::new(&self.machine, &self.journal, kind, &[], &is_secret);
            let finished = guarded(|| providers::named(kind)?.finish(&writer, &work.note));
            let Err(error) = finished.and_then(|()| writer.cancel_deferred(kind)) else { continue };
            for resource in self.configuration.resources.iter().filter(|it| work.asked_by.contains(&it.id)) {
                let phrase = self.secrets.scrub(format!("{} failed: {error}", work.what));
                failures.push((resource, Verdict::because(resource, Status::Failed, phrase)));
            }
        }
        failures
    }

    fn items<'s>(&'s self, resource: &'s Resource) -> Vec<Result<Desired<'s>>> {
        let complete = |mut desired: Desired<'s>| {
            desired.is_secret |= desired.text("path").is_some_and(|path| self.holds_secret(path));
            if !resource.triggers.is_empty() {
                let pending = self.journal.read(&self.machine)?;
                desired.triggered = pending.triggers.get(&resource.id).map(|triggered| triggered.kind);
            }
            Ok(desired)
        };
        Desired::all(resource, self).into_iter().map(|item| item.and_then(complete)).collect()
    }

    fn add_error(
        &self,
        verdict: &mut Verdict,
        resource: &Resource,
        status: Status,
        error: &Error,
        item: Option<&Desired>,
    ) {
        let phrase = match error.quoted {
            Some(_) if item.is_some_and(|desired| desired.is_secret) => {
                format!("{} (more is not shown, since it may hold a secret)", error.message)
            }
            _ => error.to_string(),
        };
        verdict.status = verdict.status.max(status);
        verdict.reasons.push(self.reason(resource, status.word(), phrase, item));
    }

    fn reason(&self, resource: &Resource, what: &str, phrase: String, item: Option<&Desired>) -> Reason {
        let phrase = match item.and_then(|desired| desired.item_name.as_ref()) {
            Some(name) => format!("[{name}] {phrase}"),
            None => phrase,
        };
        Reason::new(resource.kind.name(), what, self.secrets.scrub(phrase))
    }

    /// Whether some resource reads a secret from this file, or writes one to it.
    fn holds_secret(&self, path: &str) -> bool {
        let find = || {
            let mut paths = BTreeSet::new();
            for resource in self.configuration.resources.iter().filter(|it| it.exprs().any(Expr::is_secret)) {
                paths.extend(resource.properties.text("path").map(str::to_owned));
                let items = Desired::all(resource, self).into_iter().flatten();
                paths.extend(items.filter_map(|desired| desired.text("path").map(str::to_owned)));
            }
            paths.extend(self.secrets.files());
            // One file can have several names.
            let real: Vec<_> = paths.iter().filter_map(|path| self.machine.real_path(path).ok()).collect();
            paths.extend(real);
            paths
        };
        let paths = self.secret_paths.get_or_init(find);
        !paths.is_empty()
            && (paths.contains(path) || self.machine.real_path(path).is_ok_and(|it| paths.contains(&it)))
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
                found.entry(own).or_insert_with(|| self.secrets.scrub(phrase));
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
        let value = match source {
            Source::SecretFile => self.secrets.file(&self.machine, argument),
            Source::SecretKeyVault => self.secrets.key_vault(argument),
            fact => facts::read(&self.machine, fact, argument),
        };
        value.map_err(|error| error.to_string())
    }
}

impl Surroundings for Native<'_> {
    fn resources(&self) -> &[Resource] {
        &self.configuration.resources
    }

    fn managed_paths(&self) -> Result<Rc<BTreeSet<String>>> {
        if let Some(paths) = &*self.managed_paths.borrow() {
            return Ok(paths.clone());
        }
        let mut paths = BTreeSet::new();
        for resource in &self.configuration.resources {
            paths.extend(resource.properties.text("path").map(str::to_owned));
            for item in Desired::all(resource, self) {
                let properties = match &item {
                    Ok(desired) => &**desired,
                    Err(error) if resource.properties.is_late("path") => {
                        return Err(error
                            .clone()
                            .context(format!("cannot tell which path {} manages", resource.id)));
                    }
                    // A value that is missing today must not cost a resource its files.
                    Err(_) => &resource.properties,
                };
                let objects = resource.kind.claims(properties).into_iter().map(|claim| claim.object);
                paths.extend(
                    objects.filter(|object| object.kind == Object::PATH).map(|path| path.name.into()),
                );
                paths.extend(
                    ["path", "creates"].iter().filter_map(|name| properties.text(name)).map(str::to_owned),
                );
            }
        }
        paths.extend(self.secrets.files());
        // A path may go through a link, as those under /lib do, or end in a link to the file that is edited.
        let located = paths.iter().filter_map(|path| Some(self.machine.locate(path).ok()??.path()));
        let edited = self.configuration.resources.iter().filter(|it| it.kind.name() != "Link");
        let edited = edited.filter_map(|it| self.machine.real_path(it.properties.text("path")?).ok());
        paths.extend(located.chain(edited).collect::<Vec<_>>());
        Ok(self.managed_paths.borrow_mut().insert(Rc::new(paths)).clone())
    }
}

/// A bug in one provider must not hide the other resources.
fn guarded(work: impl FnOnce() -> Result<()>) -> Result<()> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::new("dscc hit a bug of its own here")))
}
