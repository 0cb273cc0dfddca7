//! `dscc pull`: fetches, verifies and runs a package where Azure's agent cannot.

mod delivery;
mod fetch;
mod floor;
mod install;
mod kept;
mod ownership;
mod reports;
mod trust;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use dscc_host::{Store, http};
use dscc_model::{Report, Status, scalars};
use dscc_package::Package;

use crate::local::stamp::Subject;
use crate::local::{Action, RunArgs, Subset};
use crate::{Exit, output, powershell};
use delivery::Destination;
use fetch::Source;
use kept::Kept;
use reports::Reports;
use trust::Trust;

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("trust").required(true).multiple(true))]
pub struct Args {
    /// The path or https URL of the package. For a private blob, add --identity
    #[arg(env = install::SOURCE_VARIABLE, hide_env_values = true)]
    source: String,

    /// Run only the package with this hash
    #[arg(long, value_name = "HEX", group = "trust", value_parser = digest)]
    sha256: Option<String>,

    /// Run only a package signed by a public key in this file
    #[arg(long, value_name = "FILE", group = "trust")]
    key: Option<PathBuf>,

    /// Accept a signed package even if it is not newer than the last one, or holds another configuration
    #[arg(long, requires = "key", conflicts_with = "install")]
    allow_older: bool,

    /// Read the blob with this machine's managed identity
    #[arg(long)]
    identity: bool,

    /// Fix drift, instead of only reporting it
    #[arg(long)]
    apply: bool,

    /// Where to write the JSON report. By default it goes to reports/NAME.json in the state folder
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    /// Also send the report to this folder, or to this blob container's URL, for `dscc status --reports`
    #[arg(long, value_name = "FOLDER|URL", env = install::DESTINATION_VARIABLE, hide_env_values = true)]
    deliver: Option<String>,

    /// Verify the package, then set up a systemd timer that runs this pull
    #[arg(long, conflicts_with = "ignore_windows")]
    install: bool,

    /// How often this pull runs. The timer delays each run at random by up to a fifth of this
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = scalars::duration)]
    every: Duration,

    #[command(flatten)]
    run: RunArgs,
}

impl Args {
    fn action(&self) -> Action {
        if self.apply { Action::Apply } else { Action::Audit }
    }
}

fn digest(text: &str) -> Result<String, String> {
    scalars::sha256(text.trim()).map(str::to_owned)
}

pub fn run(mut args: Args) -> Result<Exit> {
    args.run.is_report_saved = true;
    args.run.timing = dscc_runtime::Timing::Every(args.every + args.every / 5);
    let store = Store::from_environment()?;
    let source = Source::parse(&args.source, args.identity);
    let shown = http::without_credentials(&source.as_ref().map_or(args.source.clone(), Source::to_string));
    let kept = source.as_ref().ok().map(|source| Kept::of(source, &store));
    let reports = Reports {
        file: args.report.as_deref(),
        store: &store,
        source: &shown,
        action: args.action(),
        destination: args.deliver.as_deref().map(Destination::parse).transpose()?,
        is_undelivered: false.into(),
    };

    let outcome = source.and_then(|source| {
        let (trust, kept) = (Trust::new(&args, &store)?, Kept::of(&source, &store));
        let pull = Pull { args: &args, source, store: &store, trust, kept, reports: &reports };
        if args.install { pull.install() } else { pull.run() }
    });
    if let Err(error) = &outcome
        && !args.install
    {
        let last = kept.and_then(|kept| Package::open(kept.read()?).ok());
        let name = last.map(|last| last.name().into()).or_else(|| std::env::var(install::NAME_VARIABLE).ok());
        reports.save_failure(name, error).unwrap_or_else(|error| output::error(&error));
    }
    if reports.is_undelivered.get() { outcome.map(|_| Exit::Failed) } else { outcome }
}

struct Pull<'a> {
    args: &'a Args,
    source: Source,
    store: &'a Store,
    trust: Trust<'a>,
    kept: Kept<'a>,
    reports: &'a Reports<'a>,
}

impl Pull<'_> {
    /// The package is not kept yet: the timer's first run shows whether it can run.
    fn install(&self) -> Result<Exit> {
        let package = self.admit(self.source.fetch(self.store)?, self.kept.read().as_deref())?;
        install::run(self.args, &self.source, &self.trust, &package, self.store.clone())
    }

    fn run(&self) -> Result<Exit> {
        let last_good = self.kept.read();
        // What is trusted may have changed since it was kept.
        let fallback = || self.trust.admit(last_good.clone()?, None).ok();
        let fall_back = |problem: anyhow::Error, is_outage| match fallback() {
            Some(package) => self.run_instead(&package, &problem, is_outage),
            None => Err(problem),
        };
        let package = match self.source.fetch(self.store).map(|bytes| self.admit(bytes, last_good.as_deref()))
        {
            Ok(Ok(package)) => package,
            Ok(Err(refusal)) => return fall_back(refusal, false),
            Err(error) => {
                let is_outage = self.source.is_outage(&error);
                return fall_back(error, is_outage);
            }
        };

        let is_new = last_good.as_deref() != Some(package.bytes());
        let cannot_run = |cause: &dyn std::fmt::Display| {
            anyhow!("{} {} cannot run here: {cause}", package.name(), package.version())
        };
        // Known beforehand, so that the machine does not get half of this release and then the last one again.
        if is_new && let Some(obstacle) = powershell::obstacle(package.configuration()) {
            return match fallback() {
                Some(older) => self.run_instead(&older, &cannot_run(&obstacle), false),
                None => self.finish(&self.run_package(&package)?, &package, None),
            };
        }
        let report = match self.run_package(&package) {
            Ok(report) => report,
            Err(error) if is_new => return fall_back(cannot_run(&format_args!("{error:#}")), false),
            Err(error) => return Err(error),
        };
        if let Some(obstacle) = obstacle(&report) {
            return match fallback() {
                Some(older) if is_new => self.run_instead(&older, &cannot_run(&obstacle), false),
                _ => self.finish(&report, &package, None),
            };
        }
        let remembered = floor::raise(self.store, &package, self.args.allow_older)
            .and_then(|()| self.kept.replace(&package));
        let exit = self.finish(&report, &package, None)?;
        remembered.map(|()| exit)
    }

    fn admit(&self, bytes: Vec<u8>, last_good: Option<&[u8]>) -> Result<Package> {
        self.trust.admit(bytes, last_good).with_context(|| format!("refused {}", self.reports.source))
    }

    /// Runs the last good package. Only an outage, which may pass by itself, leaves the exit status to that run.
    fn run_instead(&self, package: &Package, problem: &anyhow::Error, is_outage: bool) -> Result<Exit> {
        let (name, version) = (package.name(), package.version());
        output::warning(format_args!("{problem:#}; running the last good package, {name} {version}"));
        let exit = self.finish(&self.run_package(package)?, package, Some(format!("{problem:#}")))?;
        Ok(if is_outage { exit } else { Exit::Failed })
    }

    fn run_package(&self, package: &Package) -> Result<Report> {
        self.args.run.run_package(package, self.args.action(), &Subset::default())
    }

    fn finish(&self, report: &Report, package: &Package, problem: Option<String>) -> Result<Exit> {
        self.reports.save(report, Some(package), problem)?;
        self.args.run.show(report, Subject::Package(package), self.args.action())
    }
}

/// Why a package could not judge a single resource, as when they all need a secret that is missing.
fn obstacle(report: &Report) -> Option<&str> {
    let is_unjudged =
        |status| matches!(status, Status::Unknown | Status::Skipped | Status::Waived | Status::NotApplicable);
    if !report.resources.iter().all(|resource| is_unjudged(resource.status)) {
        return None;
    }
    let first = report.resources.iter().find(|resource| resource.status == Status::Unknown)?;
    Some(&first.reasons.first()?.phrase)
}
