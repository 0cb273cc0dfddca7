//! The `azure` block.

use std::sync::LazyLock;

use super::fields::{self, Fields};
use super::names::slug;
use super::{Cloud, Scope, ScopeKind, Trust, limits, unique_name};
use crate::{Problem, Properties, Property, Type};

const STORAGE_ACCOUNT: &str = "Microsoft.Storage/storageAccounts";
const USER_IDENTITY: &str = "Microsoft.ManagedIdentity/userAssignedIdentities";

static PROPERTIES: LazyLock<Vec<Property>> = LazyLock::new(|| {
    vec![
        Property::required(
            "project",
            Type::String,
            "The name that marks what this project deploys as its own.",
        ),
        Property::required(
            "scope",
            Type::String,
            "The subscription or management group that holds the definitions.",
        ),
        Property::required("location", Type::String, "The region of the assignments' managed identities."),
        Property::required(
            "storage_account",
            Type::String,
            "The id of the storage account for the packages.",
        ),
        Property::optional(
            "container",
            Type::String,
            "The container for the packages. By default, one for this project alone.",
        ),
        Property::optional(
            "identity",
            Type::String,
            "How machines read packages: `\"system\"`, or a user-assigned identity's id.",
        )
        .with_default("system"),
        Property::optional(
            "cloud",
            Type::one_of(&Cloud::ALL.map(Cloud::as_str)),
            "Which of Azure's clouds to deploy to.",
        )
        .with_default(Cloud::default().as_str()),
        Property::optional(
            "prerequisites",
            Type::Bool,
            "Also give the virtual machines in each assignment's scope a system identity and the extension.",
        )
        .with_default(false),
        Property::optional(
            "trust",
            Trust::ty(),
            "Give package access only to the machines in a list of `names`, or in a `servicenow` table.",
        ),
        fields::remediation_limit().with_default(limits::REMEDIATED_MACHINES),
    ]
});

#[derive(Clone, Debug, PartialEq)]
pub struct Azure {
    /// With `scope`, the owner of everything that the project deploys.
    pub project: String,
    /// The subscription or management group that holds the definitions.
    pub scope: Scope,
    /// The region of the assignments' managed identities, as Azure spells it: `uksouth`.
    pub location: String,
    pub storage_account: Scope,
    pub container: String,
    pub identity: Identity,
    pub cloud: Cloud,
    pub prerequisites: bool,
    /// `None` admits every selected machine.
    pub trust: Option<Trust>,
    pub remediation_limit: u32,
}

/// How machines read packages.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Identity {
    System,
    User(Scope),
}

impl Identity {
    /// As both the source and `contentManagedIdentity` spell it.
    pub fn as_str(&self) -> &str {
        match self {
            Self::System => "system",
            Self::User(id) => id.as_str(),
        }
    }
}

impl Azure {
    pub fn properties() -> &'static [Property] {
        &PROPERTIES
    }

    /// Builds the block from values of the declared types, or gives every rule that they break.
    pub fn check(properties: &Properties) -> Result<Self, Vec<Problem>> {
        let mut fields = Fields::new(properties, &PROPERTIES);
        let project = fields.text("project", project);
        let scope = fields.text("scope", |text| fields::scope(text, ScopeKind::Subscription));
        let location = fields.text("location", fields::location);
        let storage_account = fields.text("storage_account", storage_account);
        let container =
            fields.text("container", container).or_else(|| project.as_deref().map(default_container));
        let identity = fields.text("identity", identity);
        let trust = fields.value("trust", Trust::check);
        if trust.is_some() && matches!(identity, Some(Identity::User(_))) {
            let problem = Problem::at(
                "trust",
                "`trust` keeps nobody out while machines share a user-assigned identity",
            );
            fields.report(
                problem.with_help("use `identity = \"system\"`, so that each machine has access of its own"),
            );
        }
        fields.finish(|values| {
            Some(Self {
                project: project?,
                scope: scope?,
                location: location?,
                storage_account: storage_account?,
                container: container?,
                identity: identity?,
                cloud: Cloud::named(values.text("cloud")?)?,
                prerequisites: values.flag("prerequisites")?,
                trust,
                remediation_limit: values.int("remediation_limit")?.try_into().ok()?,
            })
        })
    }

    pub fn container_id(&self) -> Scope {
        self.storage_account.child(&format!("blobServices/default/containers/{}", self.container))
    }

    /// The storage account's origin, with no trailing slash.
    pub fn blob_endpoint(&self) -> String {
        self.cloud.blob_origin(self.storage_account.name())
    }
}

fn project(text: &str) -> Result<String, String> {
    let is_name = text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if !is_name {
        return Err(format!("{text:?} is not a valid name for a project: use letters, digits, `-` and `_`"));
    }
    fields::within("a project's name", text, limits::PROJECT_NAME).map(str::to_owned)
}

fn storage_account(text: &str) -> Result<Scope, String> {
    let account = fields::resource(text, STORAGE_ACCOUNT)?;
    let name = account.name();
    if !(3..=24).contains(&name.len()) || !name.chars().all(|c| c.is_ascii_alphanumeric()) {
        return Err(format!(
            "{name:?} is not a valid name for a storage account: their names have 3 to 24 letters and digits"
        ));
    }
    Ok(account)
}

fn container(text: &str) -> Result<String, String> {
    if slug(text) != text || !(3..=limits::CONTAINER_NAME).contains(&text.len()) {
        return Err(format!(
            "{text:?} is not a valid name for a container: use 3 to {} lower-case letters, digits and single hyphens between them",
            limits::CONTAINER_NAME
        ));
    }
    Ok(text.to_owned())
}

/// Whoever may read a container reads all of it, so two projects must never get the same one.
fn default_container(project: &str) -> String {
    let name = format!("dscc-{project}");
    if slug(&name) == name { name } else { unique_name(&name, &[project], limits::CONTAINER_NAME) }
}

fn identity(text: &str) -> Result<Identity, String> {
    match text {
        "system" => Ok(Identity::System),
        _ if text.starts_with('/') => fields::resource(text, USER_IDENTITY).map(Identity::User),
        _ => Err(format!("expected \"system\" or the id of a user-assigned identity, found {text:?}")),
    }
}
