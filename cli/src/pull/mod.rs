//! `dscc pull`: fetches, verifies and runs a package where Azure's agent cannot.

mod fetch;
mod install;
mod reports;
mod trust;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use dscc_model::{scalars, text};
use dscc_package::Package;
use dscc_runtime::{Store, http};

use crate::local::{Action, RunArgs};
use crate::{Exit, output};
use fetch::Source;
use reports::Reports;
use trust::Trust;

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("trust").required(true).multiple(true))]
pub struct Args {
    /// The package: a path, an https URL, or a blob's URL with --identity
    #[arg(env = install::SOURCE_VARIABLE, hide_env_values = true)]
    source: String,

    /// Run only the package with this hash
    #[arg(long, value_name = "HEX", group = "trust", value_parser = digest)]
    sha256: Option<String>,

    /// Run only a package signed by a public key in this file
    #[arg(long, value_name = "FILE", group = "trust")]
    key: Option<PathBuf>,

    /// Accept a signed package that is older than the last, or is another configuration
    #[arg(long, requires = "key", conflicts_with = "install")]
    allow_older: bool,

    /// Read the blob with this machine's managed identity
    #[arg(long)]
    identity: bool,

    /// Fix drift, instead of only reporting it
    #[arg(long)]
    apply: bool,

    /// Where to write the JSON report; by default reports/NAME.json in the state folder
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    /// Verify the package, then set up a systemd timer that runs this pull
    #[arg(long)]
    install: bool,

    /// How often the timer runs; each run is delayed by up to a fifth of this, at random
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = scalars::duration, requires = "install")]
    every: Duration,

    #[command(flatten)]
    run: RunArgs,
}

fn digest(text: &str) -> Result<String, String> {
    scalars::sha256(text.trim()).map(str::to_owned)
}

/// Why the last good package ran instead of a fresh one.
enum Setback {
    Unreachable(anyhow::Error),
    Refused(anyhow::Error),
}

pub fn run(args: Args) -> Result<Exit> {
    let store = Store::from_environment()?;
    let source = Source::parse(&args.source, args.identity)?;
    let shown = http::without_credentials(&source.to_string());
    let kept = format!("pull/{}.zip", &text::sha256(source.lasting_name().as_bytes())[..16]);
    let reports =
        Reports { file: args.report.as_deref(), store: &store, source: &shown, applies: args.apply };

    let outcome = pull(&args, &source, &kept, &reports);
    if let Some(error) = outcome.as_ref().err().filter(|_| !args.install) {
        // Whoever reads the report must not go on finding the last pass there.
        let last = std::fs::read(store.path(&kept)).ok().and_then(|bytes| Package::open(bytes).ok());
        reports.save_failure(last.as_ref(), error).unwrap_or_else(|error| output::error(&error));
    }
    outcome
}

/// `kept` is where in the store the last good package is.
fn pull(args: &Args, source: &Source, kept: &str, reports: &Reports) -> Result<Exit> {
    let (store, shown) = (reports.store, reports.source);
    let trust = Trust::new(args, store)?;
    let last_good = std::fs::read(store.path(kept)).ok();

    let fresh = source.fetch(store).map_err(Setback::Unreachable).and_then(|bytes| {
        let admitted = trust.admit(bytes, last_good.as_deref());
        admitted.with_context(|| format!("refused {shown}")).map_err(Setback::Refused)
    });
    let (package, setback) = match (fresh, last_good) {
        (Ok(package), last_good) => {
            if last_good.as_deref() != Some(package.bytes()) {
                store.write(kept, package.bytes())?;
            }
            trust.remember(&package)?;
            (package, None)
        }
        (Err(setback), last_good) => {
            // What is trusted may have changed since it was kept.
            let fallback =
                last_good.filter(|_| !args.install).and_then(|bytes| trust.admit(bytes, None).ok());
            match (fallback, setback) {
                (Some(package), setback) => (package, Some(setback)),
                (None, Setback::Unreachable(error) | Setback::Refused(error)) => return Err(error),
            }
        }
    };
    if args.install {
        return install::run(args, source, &trust, &package, store.clone());
    }

    let problem =
        setback.as_ref().map(|(Setback::Unreachable(error) | Setback::Refused(error))| format!("{error:#}"));
    if let Some(problem) = &problem {
        output::warning(format_args!(
            "{problem}; running the last good package, {} {}",
            package.name(),
            package.version()
        ));
    }
    let report = args.run.run_package(&package, if args.apply { Action::Apply } else { Action::Audit })?;
    let exit = args.run.show(&report)?;
    reports.save(&report, Some(&package), problem)?;
    Ok(if matches!(setback, Some(Setback::Refused(_))) { Exit::Failed } else { exit })
}
