//! Shows a plan, asks, applies it, and says how it went.

use std::io::{self, IsTerminal};

use anyhow::{Context, Result, bail};
use dscc_azure::Client;
use dscc_azure::fleet::Notice;
use dscc_azure::plan::{Action, Change, Kind, Plan};
use dscc_model::text::count;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use super::{plan_text, report, require_trust};
use crate::Exit;
use crate::output::{self, Format};

#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Consent {
    /// Make the changes without asking
    #[arg(long, short)]
    yes: bool,
    /// How to print the plan
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Consent {
    pub const GIVEN: Self = Self { yes: true, format: Format::Text };

    fn obtain(self, plan: &Plan) -> Result<()> {
        if self.yes || plan.changes.is_empty() {
            return Ok(());
        }
        if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
            bail!(
                "nothing was changed, since there is no terminal to ask on; add --yes to make these changes"
            );
        }
        if self.format == Format::Json || !io::stdout().is_terminal() {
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
}

#[derive(Serialize)]
struct Outcome<'a> {
    #[serde(flatten)]
    plan: &'a Plan,
    /// Whether every change was made.
    applied: bool,
}

pub async fn carry_out(client: &Client, plan: &Plan, consent: Consent) -> Result<Exit> {
    if consent.format == Format::Text {
        output::styled(&plan_text::draw(plan))?;
    }
    let result = match consent.obtain(plan) {
        Ok(()) => apply(client, plan).await,
        Err(declined) => Err(declined),
    };
    if consent.format == Format::Json {
        output::json(&Outcome { plan, applied: result.is_ok() })?;
    }
    result?;
    require_trust(plan)?;
    Ok(Exit::Done)
}

async fn apply(client: &Client, plan: &Plan) -> Result<()> {
    let total = plan.changes.len();
    let bar = ProgressBar::new(total as u64)
        .with_style(ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}")?);
    bar.tick();
    let mut done = Vec::new();
    let result = plan
        .apply(client, |change| {
            bar.set_message(output::printable(&format!("{} {}", change.kind, change.name)).into_owned());
            bar.inc(1);
            done.push(change);
        })
        .await;
    bar.finish_and_clear();
    announce(plan, &done).await;

    if let Err(failure) = result {
        output::error(&report(failure));
        output::note(format_args!(
            "Stopped after {} of {}. Run the command again to make the rest.",
            done.len(),
            count(total, "change")
        ));
        return Err(output::Reported.into());
    }
    if total > 0 {
        output::note(format_args!("Made {}.", count(total, "change")));
    }
    if done.iter().any(|change| {
        matches!(change.kind, Kind::Definition | Kind::Assignment) && change.action != Action::Delete
    }) {
        output::note("Machines take up to half an hour to follow; `dscc status --wait` watches them.");
    }
    Ok(())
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
