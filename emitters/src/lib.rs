//! The Azure resources and the manifest that a dscc project needs.
//!
//! - No IO and no clock: the same project and packages give the same objects, byte for byte.
//! - `dist/`, `dscc deploy` and Terraform all work from the one [`Desired`].
//! - One condition tree is both the policy rule and what `dscc machines` evaluates.
//! - Users' text reaches a policy rule only through the `expression` module, so it stays text.
//! - What Azure would refuse is an [`Error`] with a site in the source.

#![deny(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]

mod assignment;
mod binding;
mod clashes;
mod definition;
mod desired;
mod error;
mod expression;
mod files;
mod grant;
mod mark;
mod parameters;
mod select;
mod update;

use dscc_model::azure::Scope;

pub use assignment::{Object, PolicyAssignment, Remediation, exclude, pause, wait_for_tasks};
pub use binding::Binding;
pub use definition::Definition;
pub use desired::{Blob, Desired, emit};
pub use error::{Error, ErrorClass, ErrorKind};
pub use expression::unique_string;
pub use files::{MANIFEST, files_in_manifest};
pub use grant::{Grant, Role};
pub use mark::{Mark, MarkError, Owner};
pub use select::{Machine, MachineKind, Selector, Verdict};
pub use update::{TooManyParameters, Update};

fn authorization_id(scope: &Scope, kind: &str, name: &str) -> String {
    format!("{scope}/providers/Microsoft.Authorization/{kind}/{name}")
}
