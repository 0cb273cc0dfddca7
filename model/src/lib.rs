//! Types, values, the checked configuration, built-in schemas and the one expression evaluator.
//!
//! Nothing here does IO or knows source positions. A [`Value`] inside a [`Configuration`] is already in the
//! canonical form of its [`Type`], so equal values mean the same thing.

#![deny(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]

pub mod azure;
pub mod blanks;
pub mod builtins;
pub mod claims;
pub mod credentials;
pub mod dsc;
pub mod edits;
pub mod limits;
pub mod scalars;
pub mod system_folders;
pub mod text;

mod configuration;
mod conflicts;
mod eval;
mod expr;
mod functions;
mod late;
mod operators;
mod parse;
mod project;
mod properties;
mod report;
mod script;
mod size;
mod sources;
mod touched;
mod types;
mod value;

pub use builtins::Builtin;
pub use configuration::{
    Configuration, Kind, LateScope, Parameter, Platform, Resource, Trigger, TriggerKind, Waiver,
};
pub use conflicts::{Claimant, Conflict, Party, conflicts};
pub use eval::{EvalError, Evaluator, Late, NothingLate};
pub use expr::{ACTUAL, Expr};
pub use functions::{Function, Pattern, Signature};
pub use late::{Gap, Item, Part, Variables};
pub use operators::{BinaryOp, UnaryOp};
pub use project::{Project, Released, Site};
pub use properties::{Presence, Problem, Properties, Property};
pub use report::{ContentChange, Reason, Report, ResourceReport, Status};
pub use script::{Interpreter, Script, ScriptType};
pub use size::Size;
pub use sources::Source;
pub use types::{Mismatch, Type};
pub use value::Value;
