//! Makes a plan, asks, takes the project's lease, and applies the plan.

use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use dscc_azure::plan::{Action, Failure, Plan, Progress, SavedPlan};
use dscc_azure::{Client, Interrupt, Lease, block_on};
use dscc_model::azure::Cloud;
use dscc_model::scalars::duration;
use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::outcome::{Finished, report};
use super::{plan_text, spinner};
use crate::Exit;
use crate::output::{self, Format};

/// Longer than the lease of a run that has died.
const LOCK_TIMEOUT: &str = "2m";

#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Consent {
    /// Make the changes without asking
    #[arg(long, short)]
    yes: bool,
    /// How to print the plan
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Debug, Clone, Copy, clap::Args)]
pub struct LockArgs {
    /// How long to wait if another dscc is changing this project in Azure
    #[arg(long, value_name = "DURATION", default_value = LOCK_TIMEOUT, value_parser = duration)]
    lock_timeout: Duration,
}

/// One command that changes Azure.
pub struct Run {
    pub command: &'static str,
    pub consent: Consent,
    /// `None` takes no lease.
    pub lock: Option<LockArgs>,
    /// What a reviewer has approved.
    pub saved: Option<SavedPlan>,
    pub no_replace: bool,
    pub interrupt: Interrupt,
}

impl Run {
    pub fn new(command: &'static str, consent: Consent, lock: Option<LockArgs>) -> Self {
        Self { command, consent, lock, saved: None, no_replace: false, interrupt: Interrupt::default() }
    }

    /// As with `--yes` and nothing else.
    pub fn unattended(command: &'static str) -> Self {
        let lock_timeout = duration(LOCK_TIMEOUT).expect("the default is a duration");
        Self::new(command, Consent { yes: true, format: Format::Text }, Some(LockArgs { lock_timeout }))
    }

    /// Signs in, carries out the plan that `make` gives, and says how it went.
    pub fn complete(
        self,
        cloud: Cloud,
        make: impl AsyncFn(&Client) -> Result<Plan, Failure>,
    ) -> Result<Exit> {
        block_on(async {
            let client = Client::connect(cloud).await?;
            self.carry_out(&client, make).await?.tell(self.format(), None).await
        })
    }

    pub fn format(&self) -> Format {
        self.consent.format
    }

    /// An error means that no plan could be made, or that it was not acceptable.
    pub async fn carry_out(
        &self,
        client: &Client,
        make: impl AsyncFn(&Client) -> Result<Plan, Failure>,
    ) -> Result<Finished> {
        let make = async || {
            let spinner = spinner("Reading Azure");
            let plan = make(client).await;
            drop(spinner);
            self.vet(plan.map_err(report)?)
        };
        let first = make().await?;
        if first.changes.is_empty() {
            self.show(&first)?;
            return Ok(Finished::untouched(first, None));
        }
        if self.asks() {
            self.show(&first)?;
            if let Err(declined) = self.ask(&first) {
                return Ok(Finished::untouched(first, Some(declined)));
            }
        }
        self.catch_signals()?;
        let tenancy = first.tenancy.clone();
        let lease = Lease::new(client, &tenancy, self.command, &self.interrupt);
        let finished = match self.plan_under_lease(&lease, &first, make).await {
            Ok(again) => self.apply(client, &lease, again.unwrap_or(first)).await,
            Err(error) => Ok(Finished::untouched(first, Some(error))),
        };
        if let Err(error) = lease.release().await {
            output::warning(format_args!("the lease ends by itself within a minute, but: {error}"));
        }
        finished
    }

    /// The first plan was made without the lease, so that a run with nothing to do writes nothing. Another run
    /// may have changed Azure since. `None` if this run takes no lease.
    async fn plan_under_lease(
        &self,
        lease: &Lease<'_>,
        first: &Plan,
        make: impl AsyncFn() -> Result<Plan>,
    ) -> Result<Option<Plan>> {
        let (Some(lock), false) = (self.lock, first.containers.is_empty()) else { return Ok(None) };
        let mut shown = String::new();
        let mut waiting = |holder: &str| {
            if shown != holder {
                shown = holder.to_owned();
                output::note(format_args!("Waiting for {holder}."));
            }
        };
        let (mut containers, mut new) = (first.containers.clone(), first.new_container().cloned());
        let mut plan = loop {
            lease.during(lease.take(&containers, new.as_ref(), lock.lock_timeout, &mut waiting)).await?;
            let plan = lease.during(make()).await?;
            // The run that this one waited for may have moved the project, or deleted its container.
            let is_unmade = plan.new_container().is_some() && plan.new_container() != new.as_ref();
            if plan.containers.is_subset(&containers) && !is_unmade {
                break plan;
            }
            lease.release().await?;
            containers.extend(plan.containers.iter().cloned());
            new = plan.new_container().cloned();
        };
        plan.keep_new_container(first);
        if self.asks() {
            SavedPlan::new(first, None).check(&plan)?;
        }
        Ok(Some(plan))
    }

    async fn apply(&self, client: &Client, lease: &Lease<'_>, plan: Plan) -> Result<Finished> {
        if !self.asks() {
            self.show(&plan)?;
        }
        let bar = progress_bar(plan.changes.len())?;
        let progress = Progress::new(&plan);
        let work = plan.apply(client, &progress, &self.interrupt, |change| {
            bar.set_message(output::printable(&format!("{} {}", change.kind, change.name)).into_owned());
            bar.inc(1);
        });
        let stopped = lease.during(work).await.err().map(anyhow::Error::from);
        bar.finish_and_clear();
        Ok(Finished { outcomes: Some(progress.into_outcomes()), plan, stopped })
    }

    /// Refuses a plan that the command line does not allow.
    fn vet(&self, plan: Plan) -> Result<Plan> {
        if let Some(saved) = &self.saved {
            saved.check(&plan)?;
        }
        if self.no_replace
            && let Some(change) = plan.changes.iter().find(|change| change.action == Action::Replace)
        {
            let (kind, name, why) = (change.kind, &change.name, change.reasons.join("; "));
            bail!("--no-replace forbids replacing the {kind} `{name}`, so nothing was changed: {why}");
        }
        Ok(plan)
    }

    fn asks(&self) -> bool {
        !self.consent.yes && self.saved.is_none()
    }

    fn show(&self, plan: &Plan) -> Result<()> {
        match self.format() {
            Format::Text => output::styled(&plan_text::draw(plan)),
            Format::Json => Ok(()),
        }
    }

    fn ask(&self, plan: &Plan) -> Result<()> {
        if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
            bail!(
                "nothing was changed, since there is no terminal to ask on; add --yes to make these changes"
            );
        }
        if self.format() == Format::Json || !io::stdout().is_terminal() {
            output::note(plan_text::draw(plan).trim_end());
        }
        output::note("\nMake these changes? Type yes to go on.");
        let mut answer = String::new();
        io::stdin().read_line(&mut answer).context("cannot read the answer")?;
        if !answer.trim().eq_ignore_ascii_case("yes") {
            bail!("nothing was changed");
        }
        Ok(())
    }

    /// From here on, Ctrl-C and a pipeline's cancellation let the run stop in good order. That takes seconds at
    /// most, so a second signal is not special: `timeout` and some runners send two at once.
    pub fn catch_signals(&self) -> Result<()> {
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, self.interrupt.0.clone()).context("cannot catch Ctrl-C")?;
        }
        Ok(())
    }
}

/// Draws nothing where there is no terminal.
pub fn progress_bar(length: usize) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}")?;
    let bar = ProgressBar::new(length as u64).with_style(style);
    bar.tick();
    Ok(bar)
}
