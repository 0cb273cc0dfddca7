//! Everything that dscc says to Azure: signing in, publishing, planning, deploying and reading the fleet.
//!
//! Invariants:
//! - Only this crate knows HTTP. What the objects' bodies hold is the business of `dscc_emitters`.
//! - A token goes only to the origin that it was made for, over https, and into no message.
//! - Nothing without the project's mark is changed, and no blob is overwritten.
//! - Azure is the only state. A run may stop after any request, and the next one finishes the job.
//! - What Azure does not report is unknown, never a default. Resource Graph alone takes nothing away.

mod diff;
mod error;
mod hierarchy;
mod lease;
mod records;
mod roles;
mod storage;

pub mod fleet;
pub mod inventory;
pub mod plan;
pub mod transport;

use dscc_emitters::Owner;
use dscc_model::azure::{Azure, Scope};

pub use diff::Difference;
pub use error::{Error, Result};
pub use hierarchy::Hierarchy;
pub use lease::{Interrupt, Lease};
pub use roles::PackageAccess;
pub use transport::{Client, block_on};

/// The name and scope that together own a project's objects in Azure.
#[derive(Debug, Clone, serde::Serialize)]
pub struct Tenancy {
    pub project: String,
    pub scope: Scope,
    #[serde(skip)]
    owner: Owner,
}

impl Tenancy {
    pub fn new(project: String, scope: Scope) -> Self {
        Self { project, scope, owner: Owner::Dscc }
    }
}

impl From<&Azure> for Tenancy {
    fn from(azure: &Azure) -> Self {
        Self::new(azure.project.clone(), azure.scope.clone())
    }
}
