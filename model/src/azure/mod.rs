//! The checked `azure` and `assignment` blocks: where a project deploys, and which machines get what.
//!
//! Each block declares its properties and checks their values here, so the compiler only places the problems.

mod assignment;
mod cloud;
mod fields;
pub mod limits;
mod names;
mod scope;
mod settings;
#[cfg(test)]
mod tests;
mod trust;

pub use assignment::{Assignment, Exemption, Mode, PackageRef};
pub use cloud::Cloud;
pub use names::{digest, region, unique_name};
pub use scope::{Scope, ScopeError, ScopeKind};
pub use settings::{Azure, Identity};
pub use trust::{ServiceNow, Trust};
