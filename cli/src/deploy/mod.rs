//! The commands that read and change a project's objects in Azure.

mod carry_out;
mod machines;
mod plan_text;
pub(crate) mod text;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use dscc_azure::plan::{self, Action, Failure, Packages, Plan, Refusal};
use dscc_azure::{Client, Tenancy, block_on};
use dscc_model::azure::{Azure, Cloud, Scope, ScopeKind};
use indicatif::ProgressBar;

use self::carry_out::{Consent, carry_out};
use crate::Exit;
use crate::output::{self, Format};
use crate::project::{Built, ProjectArgs};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show what `deploy` would change in Azure
    Plan {
        #[command(flatten)]
        project: ProjectArgs,
        /// How to print the plan
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Publish the packages and bind them to machines with Azure Policy
    Deploy {
        #[command(flatten)]
        project: ProjectArgs,
        #[command(flatten)]
        consent: Consent,
        /// Change nothing if an assignment, and with it its identity and roles, would be replaced
        #[arg(long)]
        no_replace: bool,
    },
    /// Remove everything that the project has deployed
    Destroy(Destroy),
    /// Let machines made since the last deploy read the packages
    Enroll {
        #[command(flatten)]
        project: ProjectArgs,
        #[command(flatten)]
        consent: Consent,
    },
    /// List the machines in scope: who is selected, why not, and what each lacks
    Machines(machines::Args),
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
    /// The project's name, to destroy it without its source
    #[arg(long, value_name = "NAME", requires = "scope", conflicts_with_all = ["path", "texts", "files", "engine"])]
    project: Option<String>,
    /// With --project: the subscription or management group that holds its definitions
    #[arg(long, value_name = "ID", requires = "project", value_parser = project_scope)]
    scope: Option<Scope>,
    /// With --project: its cloud, if not the public one
    #[arg(long, requires = "project", value_parser = cloud())]
    cloud: Option<Cloud>,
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
    let named =
        |name: String| Cloud::ALL.into_iter().find(|cloud| cloud.as_str() == name).unwrap_or_default();
    PossibleValuesParser::new(Cloud::ALL.map(Cloud::as_str)).map(named)
}

pub fn run(command: Command) -> Result<Exit> {
    match command {
        Command::Plan { project, format } => show_plan(&project.build()?, format),
        Command::Deploy { project, consent, no_replace } => deploy(&project.build()?, consent, no_replace),
        Command::Destroy(arguments) => arguments.run(),
        Command::Enroll { project, consent } => enroll(&project.build()?, consent),
        Command::Machines(arguments) => machines::run(&arguments),
    }
}

/// `dscc deploy --yes`.
pub fn deploy_unattended(built: &Built) -> Result<Exit> {
    deploy(built, Consent::GIVEN, false)
}

/// `dscc destroy --yes --project … --scope …`.
pub fn destroy_unattended(project: &str, scope: &Scope, cloud: Cloud) -> Result<Exit> {
    let tenancy = Tenancy { project: project.to_owned(), scope: scope.clone() };
    destroy(cloud, tenancy, None, Packages::Keep, Consent::GIVEN)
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

fn show_plan(built: &Built, format: Format) -> Result<Exit> {
    let azure = azure_of(built)?;
    let (_, plan) =
        block_on(prepare(azure.cloud, async |client| plan::deploy(client, azure, &built.desired).await))?;
    match format {
        Format::Text => output::styled(&plan_text::draw(&plan))?,
        Format::Json => output::json(&plan)?,
    }
    require_trust(&plan)?;
    Ok(if plan.changes.is_empty() { Exit::Done } else { Exit::Drift })
}

fn deploy(built: &Built, consent: Consent, no_replace: bool) -> Result<Exit> {
    let azure = azure_of(built)?;
    block_on(async {
        let (client, plan) =
            prepare(azure.cloud, async |client| plan::deploy(client, azure, &built.desired).await).await?;
        if let Some(change) =
            plan.changes.iter().find(|change| no_replace && change.action == Action::Replace)
        {
            let why = change.reasons.join("; ");
            bail!(
                "--no-replace forbids replacing the {} `{}`, so nothing was changed: {why}",
                change.kind,
                change.name
            );
        }
        carry_out(&client, &plan, consent).await
    })
}

fn enroll(built: &Built, consent: Consent) -> Result<Exit> {
    let azure = azure_of(built)?;
    block_on(async {
        let (client, plan) =
            prepare(azure.cloud, async |client| plan::enroll(client, azure, &built.desired).await).await?;
        carry_out(&client, &plan, consent).await
    })
}

impl Destroy {
    fn run(self) -> Result<Exit> {
        let packages = if self.delete_packages { Packages::Delete } else { Packages::Keep };
        if let (Some(project), Some(scope)) = (self.project, self.scope) {
            return destroy(
                self.cloud.unwrap_or_default(),
                Tenancy { project, scope },
                None,
                packages,
                self.consent,
            );
        }
        let built = self.source.build().inspect_err(|_| {
            output::note("To destroy a project without its source: dscc destroy --project NAME --scope ID");
        })?;
        let azure = azure_of(&built)?;
        destroy(azure.cloud, azure.into(), Some(azure.container_id()), packages, self.consent)
    }
}

fn destroy(
    cloud: Cloud,
    tenancy: Tenancy,
    container: Option<Scope>,
    packages: Packages,
    consent: Consent,
) -> Result<Exit> {
    block_on(async {
        let (client, plan) =
            prepare(cloud, async |client| plan::destroy(client, tenancy, container, packages).await).await?;
        carry_out(&client, &plan, consent).await
    })
}

/// Signs in and makes a plan.
async fn prepare(
    cloud: Cloud,
    make: impl AsyncFnOnce(&Client) -> Result<Plan, Failure>,
) -> Result<(Client, Plan)> {
    let spinner = spinner("Reading Azure");
    let client = Client::connect(cloud).await?;
    let planned = make(&client).await;
    drop(spinner);
    Ok((client, planned.map_err(report)?))
}

/// Shows each refusal as an error of its own.
fn report(failure: Failure) -> anyhow::Error {
    let Failure::Refused(refusals) = failure else { return failure.into() };
    for refusal in refusals {
        let help = if let Refusal::Source(error) = &refusal { error.help() } else { None };
        output::error(&refusal.into());
        help.into_iter().for_each(output::note);
    }
    output::Reported.into()
}

fn require_trust(plan: &Plan) -> Result<()> {
    match &plan.trust_failure {
        Some(cause) => {
            bail!("the trusted machines could not be looked up, so package access is left as it is: {cause}")
        }
        None => Ok(()),
    }
}
