//! Terraform's `external` protocol, and the steps that act on its answer. Every value in it is a string.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use dscc_emitters::{Desired, Owner};
use dscc_model::azure::{Azure, Cloud, Scope};
use dscc_model::text;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::azurerm;
use crate::project::{Built, ParameterArgs, ProjectArgs};
use crate::{Exit, build, deploy, output};

/// A provisioner has no stdin, so the steps find their request here.
const REQUEST_VARIABLE: &str = "DSCC_REQUEST";
const REQUEST_BYTES: u64 = 16 << 20;
const DEFAULT_PACKAGE_FOLDER: &str = ".terraform/dscc";

#[derive(Debug, clap::Subcommand)]
pub enum Step {
    /// Deploy the project that the variable DSCC_REQUEST describes, without asking
    Deploy,
    /// Remove from Azure the project that the variable DSCC_REQUEST names, without asking
    Destroy,
    /// Start the remediation tasks of the project that DSCC_REQUEST describes, after Terraform has deployed it
    Remediate,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request {
    path: PathBuf,
    parameters: Option<String>,
    parameter_files: Option<String>,
    #[serde(default)]
    owner: Owner,
    package_folder: Option<String>,
    /// What the plan was made for.
    fingerprint: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Removal {
    project: String,
    scope: Scope,
    cloud: String,
}

pub fn run(step: Option<Step>) -> Result<Exit> {
    match step {
        None => answer(&from_stdin()?),
        Some(Step::Deploy) => {
            let request: Request = from_environment()?;
            ensure!(request.owner == Owner::Dscc, "dscc does not deploy what Terraform owns");
            deploy::deploy_unattended(&request.build()?)
        }
        Some(Step::Remediate) => deploy::remediate_unattended(&from_environment::<Request>()?.build()?),
        Some(Step::Destroy) => {
            let Removal { project, scope, cloud } = from_environment()?;
            let cloud = Cloud::named(&cloud).with_context(|| format!("there is no cloud {cloud:?}"))?;
            deploy::destroy_unattended(project, scope, cloud)
        }
    }
}

fn from_stdin() -> Result<Request> {
    ensure!(!io::stdin().is_terminal(), r#"this reads a request on stdin, such as {{"path": "."}}"#);
    let mut bytes = Vec::new();
    io::stdin().take(REQUEST_BYTES + 1).read_to_end(&mut bytes).context("cannot read the request")?;
    ensure!(bytes.len() as u64 <= REQUEST_BYTES, "a request may have {} MiB at most", REQUEST_BYTES >> 20);
    parse(&text::decode(&bytes).context("cannot read the request")?)
}

fn from_environment<T: DeserializeOwned>() -> Result<T> {
    parse(&std::env::var(REQUEST_VARIABLE).with_context(|| format!("cannot read {REQUEST_VARIABLE}"))?)
}

fn parse<T: DeserializeOwned>(request: &str) -> Result<T> {
    serde_json::from_str::<BTreeMap<String, Option<String>>>(request)
        .context("the request is not a JSON object of strings")?;
    serde_json::from_str(request).context("the request is wrong")
}

/// A list or an object, which the protocol can carry only inside a string.
fn nested<T: DeserializeOwned + Default>(text: Option<&str>, complaint: &'static str) -> Result<T> {
    text.map_or_else(|| Ok(T::default()), |text| serde_json::from_str(text).context(complaint))
}

impl Request {
    fn build(&self) -> Result<Built> {
        ensure!(
            self.package_folder.is_none() || self.owner == Owner::Terraform,
            "`package_folder` has a meaning only with the owner `terraform`"
        );
        let parameters = ParameterArgs {
            values: nested(self.parameters.as_deref(), "`parameters` must be a JSON object")?,
            files: nested(self.parameter_files.as_deref(), "`parameter_files` must be a JSON list of paths")?,
            ..ParameterArgs::default()
        };
        let built = ProjectArgs { path: self.path.clone(), parameters, ..ProjectArgs::default() }
            .build_for(self.owner)?;
        if self.fingerprint.as_ref().is_some_and(|planned| *planned != fingerprint(&built.desired)) {
            bail!("{} or dscc itself has changed since the plan was made; plan again", self.path.display());
        }
        Ok(built)
    }
}

/// The manifest holds each package's hash, so these files cover all that a deployment does.
fn fingerprint(desired: &Desired) -> String {
    text::sha256(&desired.files().into_values().flatten().collect::<Vec<u8>>())
}

fn answer(request: &Request) -> Result<Exit> {
    let built = request.build()?;
    let (azure, desired) = (deploy::azure_of(&built)?, &built.desired);
    // Offline, nothing is known to lie under a management group. `dscc deploy` checks again with the hierarchy.
    if let Some(clash) = desired.clashes(&|_, _| false).first() {
        bail!("{clash}; {}", clash.help().unwrap_or_default());
    }
    let ids: Json = desired.bindings.iter().map(|binding| (&binding.name, &*binding.assignment.id)).collect();
    let mut result = BTreeMap::from([
        ("fingerprint", fingerprint(desired)),
        ("project", azure.project.clone()),
        ("scope", azure.scope.to_string()),
        ("scope_kind", azure.scope.kind().to_string()),
        ("cloud", azure.cloud.as_str().into()),
        ("storage_account", azure.storage_account.to_string()),
        ("container", azure.container.clone()),
        ("assignment_ids", ids.to_string()),
    ]);
    if request.owner == Owner::Terraform {
        let folder = request.package_folder.as_deref().unwrap_or(DEFAULT_PACKAGE_FOLDER);
        hand_over(desired, azure, Path::new(folder))?;
        result.extend(
            azurerm::arguments(desired, folder).into_iter().map(|(kind, json)| (kind, json.to_string())),
        );
    }
    output::json(&result)?;
    Ok(Exit::Done)
}

/// Puts the packages where Terraform uploads them from.
fn hand_over(desired: &Desired, azure: &Azure, folder: &Path) -> Result<()> {
    ensure!(
        azure.trust.is_none(),
        "`trust` would keep nobody out, since Terraform grants the access; remove it, or let dscc deploy"
    );
    let blobs: Vec<(&str, &[u8])> = desired.blobs.iter().map(|blob| (&*blob.name, &*blob.bytes)).collect();
    build::replace_files(folder, &blobs)
}
