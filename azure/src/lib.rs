//! Everything that dscc says to Azure: signing in, publishing, planning, deploying and reading the fleet.
//!
//! Invariants:
//! - Only this crate knows HTTP. What the objects' bodies hold is the business of `dscc_emitters`.
//! - A token goes only to the origin that it was made for, over https, and into no message.
//! - Nothing without the project's mark is changed, and no blob is overwritten.
//! - Azure is the only state. A run may stop after any request, and the next one finishes the job.
//! - What Azure does not report is unknown, never a default.

mod diff;
mod error;
mod hierarchy;
mod roles;
mod storage;

pub mod fleet;
pub mod inventory;
pub mod plan;
pub mod transport;

use dscc_model::azure::{Azure, Scope};

pub use diff::Difference;
pub use error::{Error, Result};
pub use hierarchy::Hierarchy;
pub use roles::PackageAccess;
pub use transport::{Client, block_on};

/// The name and scope that together own a project's objects in Azure.
#[derive(Debug, Clone, serde::Serialize)]
pub struct Tenancy {
    pub project: String,
    pub scope: Scope,
}

impl From<&Azure> for Tenancy {
    fn from(azure: &Azure) -> Self {
        Self { project: azure.project.clone(), scope: azure.scope.clone() }
    }
}
