//! Maps the agent's Test, Set and Get onto one audit and one apply.

use std::borrow::Cow;
use std::path::Path;

use dscc_host::history::Tally;
use dscc_host::{Assignment, Store, unix_seconds};
use dscc_model::{Configuration, Reason, Resource, ResourceReport, Status};
use dscc_package::{Contents, Role, UNBOUND};
use dscc_runtime::{Options, Parameters, Session, Timing};

use crate::answers::Answers;
use crate::evidence;
use crate::protocol::{CallingClass, Reply, Request, Verb};
use crate::run::{Run, Work};
use crate::watch::{self, Loss};

pub struct Calls<'a> {
    contents: &'a Contents,
    store: Store,
    assignment: Assignment,
    record_name: String,
    run: Run,
}

impl<'a> Calls<'a> {
    pub fn new(contents: &'a Contents, module: &Path) -> Result<Self, String> {
        let store = Store::from_environment().map_err(|cause| cause.to_string())?;
        let record_name = Run::record_name(module);
        // A record that cannot be read only costs another audit.
        let mut run: Run = store.load(&record_name).unwrap_or_default();
        if run.digest != contents.digest {
            run = Run::default();
            run.digest = contents.digest.clone();
        }
        Ok(Self { contents, store, assignment: Assignment::of_the_agent(module), record_name, run })
    }

    pub fn answer(&mut self, request: &Request) -> Result<Reply, String> {
        let role = self.contents.role(request.key);
        let role = role.ok_or_else(|| format!("the package has no instance `{}`", request.key))?;
        if role == Role::Parameters {
            self.run.bind(request.key, &request.values);
        }
        if let Some(work) = self.run.enter(request.verb, request.key, unix_seconds()) {
            // If this engine is killed at its work, the next must not find the answers or values from before it.
            self.save(&self.run.next());
            let parameters = self.parameters();
            let reports = self.judge(work, parameters.clone(), &request.losses);
            let mut answers = Answers::new(self.contents, &parameters, &reports, work);
            let tally = Tally::load(&self.store, &self.contents.configuration.name);
            answers.add_evidence(evidence::corrected(self.contents, &tally, unix_seconds()));
            answers.add_evidence(evidence::late_waivers(self.contents, &reports, unix_seconds()));
            self.run.answers = Some(answers);
        }
        let reply = self.reply(role, request.verb).ok_or("the record of this run does not fit the package");
        self.run.answered_at = unix_seconds();
        self.save(&self.run);
        if role == Role::Parameters && self.run.is_bound_late {
            return Err("other instances were called before the parameters had these values".into());
        }
        Ok(reply?)
    }

    /// An audit must work on a full disk, but then no other process may believe the old record.
    fn save(&self, run: &Run) {
        if self.store.save(&self.record_name, run).is_err() {
            let _ = self.store.save(&self.record_name, &Run::default());
        }
    }

    fn reply(&mut self, role: Role, verb: Verb) -> Option<Reply> {
        let answers = self.run.answers.as_ref()?;
        let answer = answers.of(role)?;
        let lines = match verb {
            Verb::Get => answer.reasons.clone(),
            Verb::Set if !answer.passes => {
                let has_thrown = std::mem::replace(&mut self.run.has_thrown, true);
                if has_thrown { answer.complaint.clone() } else { answers.first_complaint.clone() }
            }
            Verb::Test | Verb::Set => Vec::new(),
        };
        Some(Reply { passes: answer.passes, lines })
    }

    fn parameters(&self) -> Parameters {
        let mut parameters = Parameters::new();
        for (parameter, target) in self.contents.configuration.parameters.iter().zip(&self.contents.targets) {
            let property = target.target.rsplit(';').next().unwrap_or_default();
            let value = match self.run.values.get(property).map(String::as_str) {
                None | Some(UNBOUND) => Err("Azure did not bind one".into()),
                Some(text) => parameter.ty.parse(text).map_err(|mismatch| mismatch.to_string()),
            };
            parameters.insert(parameter.name.clone(), value);
        }
        parameters
    }

    fn judge(&self, work: Work, parameters: Parameters, losses: &[Loss]) -> Vec<ResourceReport> {
        let configuration = &*own_part(&self.contents.configuration);
        let class = CallingClass::default();
        let supervisor = |position: usize| {
            watch::resource(position, configuration.resources[position].time_limit());
            match losses.iter().find(|loss| loss.position == position) {
                Some(loss) => Err(loss.cause().to_owned()),
                None => Ok(()),
            }
        };
        let options = Options {
            store: self.store.clone(),
            assignment: self.assignment.clone(),
            parameters,
            wants_diffs: false,
            wants_evidence: true,
            powershell: Some(&class),
            supervisor: Some(&supervisor),
        };
        let mut session = Session::new(configuration, options);
        session.set_timing(Timing::Every(configuration.metaconfig.frequency()));
        let outcome = if work == Work::Apply { session.apply() } else { Ok(session.audit()) };
        watch::own_work();
        let mut reports = match outcome {
            Ok(report) => report.resources,
            Err(cause) => configuration.resources.iter().map(|it| unknown(it, &cause.to_string())).collect(),
        };
        for report in reports.iter_mut().filter(|report| class.restarts.borrow().contains(&report.id)) {
            let phrase = "Restart needed: the resource asked for one, and none is made.";
            report.reasons.insert(0, Reason::new(&report.kind, "restart", phrase));
        }
        let mut own = reports.into_iter();
        let report = |resource: &Resource| {
            let judged = if resource.is_left_to_the_agent() { None } else { own.next() };
            judged.unwrap_or_else(|| unknown(resource, "only the agent can run it"))
        };
        let mut reports: Vec<_> = self.contents.configuration.resources.iter().map(report).collect();
        // What has left the source.
        reports.extend(own);
        reports
    }
}

/// Without the resources that the agent has run by itself.
fn own_part(configuration: &Configuration) -> Cow<'_, Configuration> {
    let mut own = Cow::Borrowed(configuration);
    if configuration.resources.iter().any(Resource::is_left_to_the_agent) {
        own.to_mut().resources.retain(|resource| !resource.is_left_to_the_agent());
    }
    own
}

fn unknown(resource: &Resource, cause: &str) -> ResourceReport {
    let reason = Reason::new(resource.kind.name(), "unknown", format!("not set: {cause}"));
    ResourceReport::of(resource, Status::Unknown, vec![reason])
}
