//! Types, values, the checked configuration, claims, findings and the one expression evaluator.
//!
//! - It knows no built-in resource type, does no IO, and knows no source positions.
//! - A [`Value`] inside a [`Configuration`] is already in the canonical form of its [`Type`], so equal values mean
//!   the same thing.

#![deny(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]

pub mod azure;
pub mod blanks;
pub mod claims;
pub mod conventions;
pub mod credentials;
pub mod dsc;
pub mod edits;
pub mod encodings;
pub mod leftovers;
pub mod limits;
pub mod mount_table;
pub mod paths;
pub mod scalars;
pub mod system_folders;
pub mod text;
pub mod versions;
pub mod window;

mod builtin;
mod configuration;
mod conflicts;
mod eval;
mod expr;
mod finding;
mod functions;
mod late;
mod operators;
mod parse;
mod project;
mod properties;
mod report;
mod script;
mod search;
mod size;
mod sources;
mod touched;
mod types;
mod value;

pub use builtin::Builtin;
pub use configuration::{
    Configuration, Kind, LateScope, LateWaiver, Parameter, Platform, Removed, Resource, Trigger, TriggerKind,
    Waiver,
};
pub use conflicts::{Claimant, Conflict, Party, conflicts};
pub use eval::{EvalError, Evaluator, Late, NothingLate};
pub use expr::{ACTUAL, Expr};
pub use finding::{Finding, Findings, Outcome, Term};
pub use functions::patterns::{Substitution, example_of, is_quick_on};
pub use functions::{Function, Pattern, Signature};
pub use late::{Gap, Item, Part, Variables};
pub use operators::{BinaryOp, UnaryOp};
pub use project::{Project, Released, Site};
pub use properties::{Presence, Problem, Properties, Property};
pub use report::{Comparison, ContentChange, Reason, Report, ResourceReport, Status};
pub use script::{Interpreter, Script, ScriptType, ScriptUser};
pub use size::Size;
pub use sources::Source;
pub use types::{Mismatch, Type};
pub use value::Value;
