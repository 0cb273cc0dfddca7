//! The commands that read and change a project's objects in Azure.

mod carry_out;
mod machines;
mod outcome;
mod plan_text;
mod remediate;
mod saved;
pub(crate) mod text;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use dscc_azure::plan::{self, Packages, Plan, Stage, Succession};
use dscc_azure::{Client, Tenancy, block_on};
use dscc_model::azure::{Azure, Cloud, Scope, ScopeKind};
use indicatif::ProgressBar;

use self::carry_out::{Consent, LockArgs, Run};
use self::outcome::{report, require_trust};
pub use self::remediate::remediate_unattended;
use crate::Exit;
use crate::output::{self, Format};
use crate::preview::Comparison;
use crate::project::{Built, ProjectArgs};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show what `deploy` would change in Azure
    ///
    /// It changes nothing, and exits with 3 if there are changes to make.
    Plan {
        #[command(flatten)]
        project: ProjectArgs,
        /// How to print the plan
        #[arg(long, value_enum, default_value_t)]
        format: Format,
        /// Plan only the policy objects, or only the role assignments
        #[arg(long, value_parser = stage())]
        stage: Option<Stage>,
        /// Also save the plan in this file, for `dscc deploy --plan` to carry out
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Upload the packages, and assign them to machines with Azure Policy
    ///
    /// It shows its plan and asks before it changes anything. Machines then take an hour or two to report, which
    /// `dscc status --wait` follows.
    Deploy(Deploy),
    /// Bring up to date the machines that have an old package or the wrong mode
    ///
    /// It starts Azure Policy's remediation tasks for those machines, and waits for the tasks to end.
    Remediate(remediate::Args),
    /// Remove everything that the project has deployed to Azure
    ///
    /// The uploaded packages stay unless you add --delete-packages. What they have changed on machines is not undone.
    Destroy(Destroy),
    /// Give machines that were created since the last deploy access to the packages
    Enroll {
        #[command(flatten)]
        project: ProjectArgs,
        #[command(flatten)]
        consent: Consent,
    },
    /// List the machines in Azure, whether each is selected, and what it still needs
    Machines(machines::Args),
}

#[derive(Debug, clap::Args)]
pub struct Deploy {
    #[command(flatten)]
    project: ProjectArgs,
    #[command(flatten)]
    consent: Consent,
    /// Stop without changing anything if the plan would replace an assignment, which also replaces its identity and
    /// roles
    #[arg(long)]
    no_replace: bool,
    /// Change only the policy objects, or only the role assignments, and start no remediation task
    #[arg(long, value_parser = stage())]
    stage: Option<Stage>,
    /// Carry out this saved plan without asking. If Azure or the source has changed since it was saved, do nothing
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    lock: LockArgs,
}

#[derive(Debug, clap::Args)]
pub struct Destroy {
    #[command(flatten)]
    source: ProjectArgs,
    #[command(flatten)]
    consent: Consent,
    /// Also delete the packages that the project uploaded
    #[arg(long)]
    delete_packages: bool,
    /// Destroy the project that has this name, without needing its source
    #[arg(long, value_name = "NAME", requires = "scope", conflicts_with_all = ["path", "texts", "files", "engine"])]
    project: Option<String>,
    /// The subscription or management group that holds the policy definitions of --project
    #[arg(long, value_name = "ID", requires = "project", value_parser = project_scope)]
    scope: Option<Scope>,
    /// The Azure cloud that --project is in, if it is not the public one
    #[arg(long, requires = "project", value_parser = cloud())]
    cloud: Option<Cloud>,
    #[command(flatten)]
    lock: LockArgs,
}

fn project_scope(text: &str) -> Result<Scope> {
    let scope = Scope::parse(text)?;
    if scope.kind() > ScopeKind::Subscription {
        bail!(
            "give the `scope` of the project's `azure` block, which is a subscription or a management group"
        );
    }
    Ok(scope)
}

fn cloud() -> impl TypedValueParser<Value = Cloud> {
    PossibleValuesParser::new(Cloud::ALL.map(Cloud::as_str))
        .map(|name| Cloud::named(&name).unwrap_or_default())
}

/// The last stage has a command of its own, `remediate`.
fn stage() -> impl TypedValueParser<Value = Stage> {
    PossibleValuesParser::new(["policy", "roles"]).try_map(|name| name.parse::<Stage>())
}

pub fn run(command: Command) -> Result<Exit> {
    match command {
        Command::Plan { project, format, stage, out } => {
            show_plan(&project.build()?, format, stage, out.as_deref())
        }
        Command::Deploy(arguments) => arguments.run(),
        Command::Remediate(arguments) => arguments.run(),
        Command::Destroy(arguments) => arguments.run(),
        Command::Enroll { project, consent } => enroll(&project.build()?, consent),
        Command::Machines(arguments) => machines::run(&arguments),
    }
}

/// `dscc deploy --yes`.
pub fn deploy_unattended(built: &Built) -> Result<Exit> {
    deploy(built, None, Run::unattended("deploy"))
}

/// `dscc destroy --yes --project … --scope …`.
pub fn destroy_unattended(project: String, scope: Scope, cloud: Cloud) -> Result<Exit> {
    let tenancy = Tenancy::new(project, scope);
    Run::unattended("destroy")
        .complete(cloud, async |client| plan::destroy(client, &tenancy, None, Packages::Keep).await)
}

/// Where the project deploys.
pub(crate) fn azure_of(built: &Built) -> Result<&Azure> {
    built.desired.azure.as_ref().context("the project has no `azure` block, which says where it is deployed")
}

/// Turns on a terminal until it is dropped, and draws nothing elsewhere.
pub(crate) fn spinner(message: &'static str) -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_message(message);
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(Duration::from_millis(100));
    }
    spinner
}

fn show_plan(built: &Built, format: Format, stage: Option<Stage>, out: Option<&Path>) -> Result<Exit> {
    let azure = azure_of(built)?;
    let plan = block_on(async {
        let _spinner = spinner("Reading Azure");
        let client = Client::connect(azure.cloud).await?;
        anyhow::Ok(plan::deploy(&client, azure, &built.desired, stage).await)
    })?
    .map_err(report)?;
    match format {
        Format::Text => output::styled(&plan_text::draw(&plan))?,
        Format::Json => output::json(&with_package_differences(&plan)?)?,
    }
    require_trust(&plan)?;
    if let Some(path) = out {
        saved::write(path, &plan, &built.desired)?;
    }
    Ok(if plan.changes.is_empty() && plan.too_early == 0 { Exit::Done } else { Exit::Drift })
}

fn with_package_differences(plan: &Plan) -> Result<serde_json::Value> {
    let mut json = serde_json::to_value(plan)?;
    for (index, change) in plan.changes.iter().enumerate() {
        if let Some(Succession { deployed: Ok(deployed), wanted }) = &change.packages {
            let changes = Comparison::of_packages(deployed, wanted).changes;
            json["changes"][index]["package_differences"] = serde_json::to_value(changes)?;
        }
    }
    Ok(json)
}

impl Deploy {
    fn run(self) -> Result<Exit> {
        let built = self.project.build()?;
        let saved = self.plan.map(|path| saved::read(&path, &built.desired, self.stage)).transpose()?;
        let (saved, stage) = saved.map_or((None, self.stage), |(saved, stage)| (Some(saved), stage));
        let run =
            Run { saved, no_replace: self.no_replace, ..Run::new("deploy", self.consent, Some(self.lock)) };
        deploy(&built, stage, run)
    }
}

fn deploy(built: &Built, stage: Option<Stage>, run: Run) -> Result<Exit> {
    let azure = azure_of(built)?;
    run.complete(azure.cloud, async |client| plan::deploy(client, azure, &built.desired, stage).await)
}

fn enroll(built: &Built, consent: Consent) -> Result<Exit> {
    let azure = azure_of(built)?;
    Run::new("enroll", consent, None)
        .complete(azure.cloud, async |client| plan::enroll(client, azure, &built.desired).await)
}

impl Destroy {
    fn run(self) -> Result<Exit> {
        let packages = if self.delete_packages { Packages::Delete } else { Packages::Keep };
        let (cloud, tenancy, container) = if let (Some(project), Some(scope)) = (self.project, self.scope) {
            (self.cloud.unwrap_or_default(), Tenancy::new(project, scope), None)
        } else {
            let advice = "To destroy a project without its source: dscc destroy --project NAME --scope ID";
            let built = self.source.build().inspect_err(|_| output::note(advice))?;
            let azure = azure_of(&built)?;
            (azure.cloud, azure.into(), Some(azure.container_id()))
        };
        Run::new("destroy", self.consent, Some(self.lock)).complete(cloud, async |client| {
            plan::destroy(client, &tenancy, container.as_ref(), packages).await
        })
    }
}
