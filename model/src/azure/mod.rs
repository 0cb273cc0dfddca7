//! The checked `azure` and `assignment` blocks: where a project deploys, and which machines get what.

mod assignment;
mod cloud;
pub mod limits;
mod names;
mod scope;
mod settings;

pub use assignment::{Assignment, Exemption, Mode, PackageRef};
pub use cloud::Cloud;
pub use names::{digest, unique_name};
pub use scope::{Scope, ScopeError, ScopeKind};
pub use settings::{Azure, Identity, ServiceNow, Trust};
