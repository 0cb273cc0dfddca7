//! `dscc status`: whether the fleet is as it should be.

mod by_control;
mod dashboard;
mod export;
mod reports;
mod saved;
mod text;

use std::time::Duration;

use anyhow::{Result, bail};
use dscc_azure::fleet::status::{Counts, Inquiry, State, Status};
use dscc_azure::{Client, block_on};
use dscc_emitters::Binding;
use dscc_model::scalars::duration;
use dscc_model::text::{closest, join};
use indicatif::ProgressStyle;

use crate::deploy::{azure_of, spinner};
use crate::project::ProjectArgs;
use crate::{Exit, output};
use reports::{ReportArgs, Reports};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    project: ProjectArgs,

    #[command(flatten)]
    saved: saved::Args,

    /// Show only this assignment, or with --reports only this configuration. You can repeat this option
    #[arg(long = "assignment", value_name = "NAME")]
    assignments: Vec<String>,

    /// Show one machine, by name or id, with every rule
    #[arg(long, value_name = "NAME")]
    machine: Option<String>,

    /// How old a report may be before it is stale
    // Reports have been seen to come 72 minutes apart. This allows for one that is missed.
    #[arg(long, value_name = "DURATION", default_value = "3h", value_parser = duration)]
    max_age: Duration,

    /// Have Azure Policy evaluate the machines first, which takes minutes
    #[arg(long)]
    refresh: bool,

    /// Keep checking until every machine has reported on the current package
    #[arg(long)]
    wait: bool,

    /// How long to wait
    // A task takes about 15 minutes, compliance 45 more, and the next report up to 72.
    #[arg(long, value_name = "DURATION", default_value = "3h", value_parser = duration, requires = "wait")]
    timeout: Duration,

    /// How often --wait checks
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration, requires = "wait")]
    interval: Duration,

    #[command(flatten)]
    reports: ReportArgs,
}

pub fn run(args: Args) -> Result<Exit> {
    let reports = args.reports.check()?;
    if let Some(folder) = &args.saved.folder {
        let (configurations, machine) = (&args.assignments[..], args.machine.as_deref());
        let inquiry = saved::Inquiry { folder, configurations, machine, max_age: args.max_age };
        return block_on(conclude(&saved::status(&args.saved, &inquiry)?, &reports, &args));
    }
    let built = args.project.build()?;
    let azure = azure_of(&built)?;
    let bindings = choose(&built.desired.bindings, &args.assignments)?;
    let inquiry =
        Inquiry { azure, bindings: &bindings, max_age: args.max_age, machine: args.machine.as_deref() };
    block_on(async {
        let client = Client::connect(azure.cloud).await?;
        if args.refresh {
            output::note("Waiting for Azure Policy to evaluate the machines; this takes some minutes.");
            let _spinner = spinner("Evaluating");
            inquiry.refresh(&client).await?.into_iter().for_each(output::warning);
        }
        let status = if args.wait {
            follow(inquiry, &client, &args).await?
        } else {
            let _spinner = spinner("Reading the fleet");
            inquiry.status(&client).await?
        };
        if let Some(machine) = inquiry.machine
            && status.machines.is_empty()
        {
            bail!(
                "no assignment selects a machine named `{machine}`; `dscc machines` says which are selected and why"
            );
        }
        conclude(&status, &reports, &args).await
    })
}

async fn conclude(status: &Status, reports: &Reports<'_>, args: &Args) -> Result<Exit> {
    reports.write(status, args.machine.is_some())?;
    if args.machine.is_none()
        && let Some(notice) = status.drift_notice()
    {
        notice.send().await.into_iter().for_each(output::warning);
    }
    Ok(match status.state {
        state if state.passes() => Exit::Done,
        state if args.wait && state.lets_rollout_go_on() => {
            let waiting = dscc_model::text::count(status.totals.of(State::Waiting), "machine");
            output::warning(format_args!(
                "on {waiting}, the change is waiting for a maintenance window, and so has not been tried there"
            ));
            Exit::Done
        }
        state if state.is_unknown() => Exit::Failed,
        _ => Exit::Drift,
    })
}

/// The assignments with these names, or all. `stable` stands for every `stable[…]`.
pub(crate) fn choose<'a>(bindings: &'a [Binding], names: &[String]) -> Result<Vec<&'a Binding>> {
    let is_named = |binding: &Binding, name: &String| {
        binding.name.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
    };
    if bindings.is_empty() {
        bail!("the project has no `assignment`, so no machine should report");
    }
    if let Some(name) = names.iter().find(|name| !bindings.iter().any(|binding| is_named(binding, name))) {
        let known = || bindings.iter().map(|binding| binding.name.as_str());
        match closest(name, known()) {
            Some(meant) => bail!("there is no assignment `{name}`; did you mean `{meant}`?"),
            None => bail!("there is no assignment `{name}`; the project has {}", join(known(), ", ")),
        }
    }
    Ok(bindings
        .iter()
        .filter(|binding| names.is_empty() || names.iter().any(|name| is_named(binding, name)))
        .collect())
}

async fn follow(inquiry: Inquiry<'_>, client: &Client, args: &Args) -> Result<Status> {
    let bar = spinner("Reading the fleet");
    let style = ProgressStyle::with_template("{bar:30} {elapsed} {wide_msg}")?;
    let mut shown = None;
    let show = |totals: Counts| {
        bar.set_length(totals.expected() as u64);
        bar.set_position(totals.of(State::Compliant) as u64);
        bar.set_message(totals.to_string());
        bar.set_style(style.clone());
        // A pipeline's log has no bar, so it gets a line for each change.
        if bar.is_hidden() && shown.replace(totals) != Some(totals) {
            output::note(format_args!("Waiting: {totals}"));
        }
    };
    let status = inquiry.follow(client, args.interval, args.timeout, show).await?;
    bar.finish_and_clear();
    if status.is_rolling_out() {
        output::warning("gave up waiting; --timeout allows longer");
    }
    Ok(status)
}
