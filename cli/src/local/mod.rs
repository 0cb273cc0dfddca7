//! `dscc test` and `dscc apply`: the fleet's run loop, on this machine.

mod diff;
pub mod json;
mod render;
pub mod stamp;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use dscc_compiler::{Compilation, Loader, Options, Purpose};
use dscc_host::Store;
use dscc_model::{Configuration, Report, Status, text};
use dscc_package::Package;
use dscc_runtime::{Parameters, Selection, Session, Timing};

use crate::checks;
use crate::disk::Disk;
use crate::powershell::Pwsh;
use crate::project::{self, ParameterArgs};
use crate::{Exit, output};
use stamp::{Stamp, Subject};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Compare this machine with a configuration, and change nothing
    ///
    /// It exits with 0 if the machine is compliant, with 3 if a resource has drifted, and with 1 if something could not
    /// be read. Most system settings can be read only by root or an administrator.
    Test(Args),
    /// Change this machine to match a configuration
    ///
    /// It changes only the resources that have drifted, and does not ask first. To see what it would change, run
    /// `dscc test --diff`.
    Apply(Args),
}

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A .dsc file, a folder that holds main.dsc, or a built package
    #[arg(default_value = ".", value_name = "PATH|ZIP")]
    path: PathBuf,

    /// Which of the project's configurations to run
    #[arg(long, value_name = "NAME")]
    configuration: Option<String>,

    #[command(flatten)]
    subset: Subset,

    #[command(flatten)]
    run: RunArgs,
}

#[derive(Debug, Default, clap::Args)]
pub struct Subset {
    /// Run only this resource, loop or component, so that the report is partial. You can repeat this option
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,

    /// Leave out this resource, loop or component, so that the report is partial. You can repeat this option
    #[arg(long, value_name = "NAME")]
    skip: Vec<String>,
}

#[derive(Debug, clap::Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub parameters: ParameterArgs,

    /// Show how the content of each file differs from what it should be
    #[arg(long)]
    diff: bool,

    /// Also show what was found for the resources that are compliant
    #[arg(short, long)]
    verbose: bool,

    /// Make changes and restarts now, even outside their maintenance windows
    #[arg(long)]
    pub ignore_windows: bool,

    /// Keep this run's changes under this name. To apply one configuration twice with different parameters, give each
    /// run its own name, so that neither undoes the other
    #[arg(long, value_name = "NAME", value_parser = assignment_name)]
    pub assignment: Option<String>,

    /// How to print the report
    #[arg(long, value_enum, default_value = "text")]
    format: render::Format,

    #[arg(skip)]
    pub is_report_saved: bool,

    #[arg(skip)]
    pub timing: Timing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Audit,
    Apply,
}

fn assignment_name(name: &str) -> Result<String, &'static str> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if is_plain && (1..=64).contains(&name.len()) {
        Ok(name.to_ascii_lowercase())
    } else {
        Err("give 1 to 64 letters, digits, `-` or `_`")
    }
}

pub fn run(command: Command) -> Result<Exit> {
    let (action, args) = match command {
        Command::Test(args) => (Action::Audit, args),
        Command::Apply(args) => (Action::Apply, args),
    };
    let wanted = args.configuration.as_deref();
    let (report, subject) = if project::is_package(&args.path) {
        // Like all that a run holds, it is left for the end of the process to free.
        let package = &*Box::leak(Box::new(open(&args.path)?));
        choose(std::slice::from_ref(package.configuration()), wanted)?;
        (args.run.run_package(package, action, &args.subset)?, Subject::Package(package))
    } else {
        let options = Options { parameters: args.run.parameters.given(), purpose: Purpose::Run };
        let (compilation, project) =
            checks::compile_without_building(&project::entry(&args.path)?, &Disk, &options);
        let compilation = Box::leak(Box::new(compilation));
        let Some(project) = project else {
            output::diagnostics(compilation);
            return Ok(Exit::Failed);
        };
        let configuration = choose(project.configurations.leak(), wanted)?;
        (args.run.run(configuration, compilation, action, &args.subset)?, Subject::Source(configuration))
    };
    args.run.show(Box::leak(Box::new(report)), subject, action)
}

pub fn open(path: &Path) -> Result<Package> {
    let open = || Ok::<_, anyhow::Error>(Package::open(Disk.read_argument(path)?)?);
    open().with_context(|| format!("cannot open the package {}", path.display()))
}

pub fn choose<'a>(configurations: &'a [Configuration], wanted: Option<&str>) -> Result<&'a Configuration> {
    let names = || text::join(configurations.iter().map(|it| &it.name), ", ");
    match (configurations, wanted) {
        ([], _) => bail!("there is no `configuration` to run"),
        ([only], None) => Ok(only),
        (_, None) => bail!("choose a configuration with --configuration: {}", names()),
        (_, Some(name)) => {
            let found = configurations.iter().find(|it| it.name == name);
            found.ok_or_else(|| anyhow!("there is no configuration `{name}`, only {}", names()))
        }
    }
}

impl RunArgs {
    pub fn run_package(&self, package: &Package, action: Action, subset: &Subset) -> Result<Report> {
        if action == Action::Apply && !package.can_set() {
            output::warning("the package's Type is Audit, so nothing will be changed");
        }
        let action = if package.can_set() { action } else { Action::Audit };
        self.run(package.configuration(), &mut Compilation::default(), action, subset)
    }

    fn run(
        &self,
        configuration: &Configuration,
        compilation: &mut Compilation,
        action: Action,
        subset: &Subset,
    ) -> Result<Report> {
        let parameters = self.parameter_values(configuration, compilation)?;
        let selection =
            Selection::new(configuration, &subset.only, &subset.skip).map_err(anyhow::Error::msg)?;
        let store = Store::from_environment()?;
        let mut action = action;
        if action == Action::Apply && configuration.metaconfig.audit_only {
            output::warning("the configuration is `audit_only`, so nothing will be changed");
            action = Action::Audit;
        }
        let pwsh = Pwsh::new(configuration);
        let options = dscc_runtime::Options {
            store,
            assignment: self.assignment.as_deref().map(dscc_host::Assignment::named).unwrap_or_default(),
            parameters,
            wants_diffs: self.diff,
            wants_evidence: self.is_report_saved || self.verbose || self.format != render::Format::Text,
            powershell: Some(&pwsh),
            supervisor: None,
        };
        let mut session = Session::new(configuration, options);
        session.select(selection);
        session.set_timing(if self.ignore_windows { Timing::IgnoreWindows } else { self.timing });
        Ok(if action == Action::Apply { session.apply()? } else { session.audit() })
    }

    /// The policy parameters' values. It shows the diagnostics, its own and any from before.
    pub fn parameter_values(
        &self,
        configuration: &Configuration,
        compilation: &mut Compilation,
    ) -> Result<Parameters> {
        let values = compilation.policy_values(&configuration.parameters, &self.parameters.given(), &Disk);
        output::diagnostics(compilation);
        Ok(values.ok_or(output::Reported)?.into_iter().map(|(name, value)| (name, Ok(value))).collect())
    }

    pub fn show(&self, report: &Report, subject: Subject, action: Action) -> Result<Exit> {
        render::print(report, || Stamp::of(subject, action), self.format, self.verbose)?;
        Ok(match report.worst() {
            status if status.passes() => Exit::Done,
            Status::Waiting | Status::NeedsReboot | Status::Drifted => Exit::Drift,
            _ => Exit::Failed,
        })
    }
}
