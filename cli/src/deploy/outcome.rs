//! Says how a run went: what was done, what was not, and why.

use anyhow::{Result, bail};
use dscc_azure::fleet::Notice;
use dscc_azure::plan::{Action, Change, Failure, Kind, Outcome, Plan, Refusal, Stage, TaskReport};
use dscc_model::text::count;
use serde::Serialize;

use crate::Exit;
use crate::output::{self, Format};

/// A longer list is cut; the JSON form has it whole.
const LISTED: usize = 20;

pub struct Finished {
    pub plan: Plan,
    /// One for each change. `None` if the run never began on them.
    pub outcomes: Option<Vec<Outcome>>,
    /// What kept the run from beginning, or cut it short.
    pub stopped: Option<anyhow::Error>,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    plan: &'a Plan,
    /// Whether every change was made.
    applied: bool,
    unfinished: Vec<Unfinished<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tasks: Option<&'a [TaskReport]>,
}

#[derive(Serialize)]
struct Unfinished<'a> {
    action: Action,
    kind: Kind,
    name: &'a str,
    id: &'a str,
    state: &'static str,
    error: Option<String>,
}

impl Finished {
    pub fn untouched(plan: Plan, stopped: Option<anyhow::Error>) -> Self {
        Self { plan, outcomes: None, stopped }
    }

    fn each(&self) -> impl Iterator<Item = (&Change, &Outcome)> {
        let outcomes = self.outcomes.iter().flatten().chain(std::iter::repeat(&Outcome::NotStarted));
        self.plan.changes.iter().zip(outcomes)
    }

    fn done(&self) -> Vec<&Change> {
        self.each()
            .filter(|(_, outcome)| matches!(outcome, Outcome::Done))
            .map(|(change, _)| change)
            .collect()
    }

    /// The ids of the changes that were not made.
    pub fn unmade(&self) -> Vec<&str> {
        self.unfinished().into_iter().map(|it| it.id).collect()
    }

    fn unfinished(&self) -> Vec<Unfinished<'_>> {
        let unfinished = self.each().filter_map(|(change, outcome)| {
            let (state, error) = match outcome {
                Outcome::Done => return None,
                Outcome::NotStarted => ("not_started", None),
                Outcome::Begun => ("begun", None),
                Outcome::Failed(failure) => ("failed", Some(failure.to_string())),
            };
            let Change { action, kind, name, id, .. } = change;
            Some(Unfinished { action: *action, kind: *kind, name, id, state, error })
        });
        unfinished.collect()
    }

    pub async fn tell(mut self, format: Format, tasks: Option<&[TaskReport]>) -> Result<Exit> {
        let stopped = self.stopped.take();
        let (plan, done, unfinished) = (&self.plan, self.done(), self.unfinished());
        let applied = unfinished.is_empty() && stopped.is_none();
        if format == Format::Json {
            output::json(&Report { plan, applied, unfinished: self.unfinished(), tasks })?;
        }
        if self.outcomes.is_none()
            && let Some(error) = stopped
        {
            return Err(error);
        }
        announce(plan, &done).await;
        if !applied {
            explain_failure(stopped, &done, &unfinished);
            return Err(output::Reported.into());
        }
        if !done.is_empty() && tasks.is_none() {
            output::note(format_args!("Made {}.", count(done.len(), "change")));
            what_comes_next(plan, &done).into_iter().for_each(output::note);
        }
        if plan.too_early > 0 {
            bail!("an earlier stage has not run, which holds back {}", count(plan.too_early, "change"));
        }
        if !plan.obstacles.is_empty() {
            output::warning(format_args!(
                "{} could not be done; the plan says why",
                count(plan.obstacles.len(), "thing")
            ));
        }
        require_trust(plan)?;
        Ok(Exit::Done)
    }
}

fn explain_failure(stopped: Option<anyhow::Error>, done: &[&Change], unfinished: &[Unfinished]) {
    for error in unfinished.iter().filter_map(|it| it.error.clone()).take(LISTED) {
        output::error(&anyhow::Error::msg(error));
    }
    stopped.iter().for_each(output::error);
    list("Done", done.iter().map(ToString::to_string).collect());
    let describe = |it: &Unfinished| {
        let state = match it.state {
            "begun" => " (begun)",
            "failed" => " (failed)",
            _ => "",
        };
        format!("{} {} {}{state}", it.action, it.kind, it.name)
    };
    list("Not done", unfinished.iter().map(describe).collect());
    let total = count(done.len() + unfinished.len(), "change");
    output::note(format_args!("Made {} of {total}. Run the command again to make the rest.", done.len()));
}

fn list(heading: &str, lines: Vec<String>) {
    if !lines.is_empty() {
        output::note(format_args!("{heading}:"));
    }
    lines.iter().take(LISTED).for_each(|line| output::note(format_args!("  {}", output::printable(line))));
    if lines.len() > LISTED {
        output::note(format_args!("  and {} more", lines.len() - LISTED));
    }
}

fn what_comes_next(plan: &Plan, done: &[&Change]) -> Option<&'static str> {
    let reaches_machines = |change: &&Change| {
        matches!(change.kind, Kind::Definition | Kind::Assignment | Kind::Remediation)
            && change.action != Action::Delete
    };
    match plan.stage {
        Some(Stage::Policy) => Some("Next, run `dscc deploy --stage roles`, and then `dscc remediate`."),
        Some(Stage::Roles) => Some("Next, run `dscc remediate`."),
        _ if done.iter().any(reaches_machines) => {
            Some("Machines take an hour or two to pick this up; `dscc status --wait` watches them.")
        }
        _ => None,
    }
}

/// Tells the webhooks who was enrolled and who was refused.
async fn announce(plan: &Plan, done: &[&Change]) {
    let granted = done.iter().filter(|change| (change.kind, change.action) == (Kind::Access, Action::Create));
    let mut enrolled: Vec<String> = granted.map(|change| change.name.clone()).collect();
    enrolled.sort();
    let refused: Vec<_> = plan.refused.iter().map(|it| (it.name.clone(), it.reason.clone())).collect();
    if let Some(notice) = Notice::enrolment(&plan.tenancy.project, &enrolled, &refused) {
        notice.send().await.into_iter().for_each(output::warning);
    }
}

/// Shows each refusal as an error of its own.
pub fn report(failure: Failure) -> anyhow::Error {
    let Failure::Refused(refusals) = failure else { return failure.into() };
    for refusal in refusals {
        let help = if let Refusal::Source(error) = &refusal { error.help() } else { None };
        output::error(&refusal.into());
        help.into_iter().for_each(output::note);
    }
    output::Reported.into()
}

pub fn require_trust(plan: &Plan) -> Result<()> {
    match &plan.trust_failure {
        Some(cause) => {
            bail!("the trusted machines could not be looked up, so package access is left as it is: {cause}")
        }
        None => Ok(()),
    }
}
