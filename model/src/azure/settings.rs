//! The `azure` block.

use super::{Cloud, Scope};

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

/// The machines that may be given access to packages.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trust {
    Names(Vec<String>),
    ServiceNow(ServiceNow),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServiceNow {
    /// The instance's origin, with no trailing slash.
    pub url: String,
    pub table: String,
    /// The column that holds a machine's name.
    pub field: String,
    /// An encoded query that narrows the table.
    pub query: Option<String>,
}

impl Azure {
    pub fn container_id(&self) -> Scope {
        self.storage_account.child(&format!("blobServices/default/containers/{}", self.container))
    }

    /// The storage account's origin, with no trailing slash.
    pub fn blob_endpoint(&self) -> String {
        let account = self.storage_account.name().to_ascii_lowercase();
        format!("https://{account}.blob.{}", self.cloud.storage_suffix())
    }
}
