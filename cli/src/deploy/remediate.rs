//! `dscc remediate`.

use std::time::Duration;

use anstyle::Style;
use anyhow::{Result, bail};
use dscc_azure::plan::{self, Pace, TaskReport};
use dscc_azure::{Client, block_on};
use dscc_model::scalars::duration;
use dscc_model::text::count;

use super::azure_of;
use super::carry_out::{Consent, LockArgs, Run, progress_bar};
use super::outcome::Finished;
use super::text::Text;
use crate::Exit;
use crate::fleet::choose;
use crate::output::{self, BAD, Format, GOOD, WARNING};
use crate::project::{Built, ProjectArgs};

const DEFAULT_PACE: Pace = Pace { parallel: 10, max_failures: 10, resumes: true };

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    project: ProjectArgs,
    #[command(flatten)]
    consent: Consent,
    /// Remediate this assignment only. You can repeat this option
    #[arg(long = "assignment", value_name = "NAME")]
    assignments: Vec<String>,
    /// How many machines each task works on at once, from 1 to 30
    #[arg(long, value_name = "N", default_value_t = DEFAULT_PACE.parallel, value_parser = clap::value_parser!(u8).range(1..=30))]
    parallel: u8,
    /// Halt an assignment's rollout once more than this percentage of its machines has failed
    #[arg(long, value_name = "PERCENT", default_value_t = DEFAULT_PACE.max_failures, value_parser = percentage)]
    max_failures: u8,
    /// Start the tasks, and do not wait for them
    #[arg(long)]
    no_wait: bool,
    /// How long to wait for the tasks
    #[arg(long, value_name = "DURATION", default_value = "2h", value_parser = duration, conflicts_with = "no_wait")]
    timeout: Duration,
    #[command(flatten)]
    lock: LockArgs,
}

fn percentage(text: &str) -> Result<u8, &'static str> {
    match text.strip_suffix('%').unwrap_or(text).parse() {
        Ok(percent @ 0..=100) => Ok(percent),
        _ => Err("give a whole number from 0 to 100"),
    }
}

/// `dscc remediate --yes --no-wait --max-failures 100`, but only the tasks that a deploy would start.
pub fn remediate_unattended(built: &Built) -> Result<Exit> {
    let (azure, desired) = (azure_of(built)?, &built.desired);
    let (all, pace): (Vec<_>, _) =
        (desired.bindings.iter().collect(), Pace { max_failures: 100, resumes: false, ..DEFAULT_PACE });
    Run::unattended("remediate")
        .complete(azure.cloud, async |client| plan::remediate(client, azure, desired, &all, pace).await)
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let built = self.project.build()?;
        let (azure, desired) = (azure_of(&built)?, &built.desired);
        let chosen = choose(&desired.bindings, &self.assignments)?;
        let pace = Pace { parallel: self.parallel, max_failures: self.max_failures, ..DEFAULT_PACE };
        let make = async |client: &Client| plan::remediate(client, azure, desired, &chosen, pace).await;
        let run = Run::new("remediate", self.consent, Some(self.lock));
        if self.no_wait {
            return run.complete(azure.cloud, make);
        }
        block_on(async {
            let client = Client::connect(azure.cloud).await?;
            let finished = run.carry_out(&client, make).await?;
            let tasks = match finished.stopped {
                None => self.follow(&client, &finished, pace, &run).await?,
                Some(_) => Vec::new(),
            };
            if run.format() == Format::Text {
                output::styled(&draw(&tasks))?;
            }
            finished.tell(run.format(), Some(&tasks)).await?;
            self.judge(&tasks)
        })
    }

    async fn follow(
        &self,
        client: &Client,
        finished: &Finished,
        pace: Pace,
        run: &Run,
    ) -> Result<Vec<TaskReport>> {
        // A run that only follows has not yet done this.
        run.catch_signals()?;
        let bar = progress_bar(0)?.with_message("machines");
        let mut shown = None;
        let show = |machines: usize, finished: usize| {
            bar.set_length(machines as u64);
            bar.set_position(finished as u64);
            // A pipeline's log has no bar, so it gets a line for each change.
            if bar.is_hidden() && finished < machines && shown.replace(finished) != Some(finished) {
                output::note(format_args!("Waiting: {finished} of {} finished", count(machines, "machine")));
            }
        };
        let tasks = finished
            .plan
            .follow_tasks(client, &finished.unmade(), pace, self.timeout, &run.interrupt, show)
            .await;
        bar.finish_and_clear();
        Ok(tasks?)
    }

    fn judge(&self, tasks: &[TaskReport]) -> Result<Exit> {
        if tasks.iter().any(|task| task.halted) {
            bail!(
                "more than {}% of an assignment's machines failed, so its rollout was halted; --max-failures allows more",
                self.max_failures
            );
        }
        if tasks.iter().any(|task| task.running) {
            bail!("stopped waiting, but the tasks go on in Azure; `dscc remediate` follows them again");
        }
        let unsuccessful = tasks.iter().filter(|task| !task.is_success()).count();
        if unsuccessful > 0 {
            bail!("{} did not reach every machine", count(unsuccessful, "task"));
        }
        if !tasks.is_empty() {
            output::note("Machines take an hour or so to report; `dscc status --wait` watches them.");
        }
        Ok(Exit::Done)
    }
}

fn draw(tasks: &[TaskReport]) -> String {
    let mut text = Text::default();
    for task in tasks {
        let style = match (task.running, task.is_success()) {
            (true, _) => WARNING,
            (false, true) => GOOD,
            (false, false) => BAD,
        };
        let TaskReport { name, state, succeeded, failed, .. } = task;
        let machines = count(task.machines, "machine");
        text.line(
            0,
            style,
            format_args!("{name}: {state}; of {machines}, {succeeded} succeeded and {failed} failed"),
        );
        task.message.iter().for_each(|message| text.line(2, Style::new(), message));
        for machine in &task.failures {
            text.line(2, Style::new(), format_args!("{}: {}", machine.name, machine.error));
        }
    }
    if tasks.is_empty() { String::new() } else { format!("\n{}", text.finish()) }
}
