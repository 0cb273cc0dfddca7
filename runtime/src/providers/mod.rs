//! The providers: each reads and writes one resource type. Its schema and rules are in the model.

pub(crate) mod access;
pub(crate) mod system;

mod command;
mod directory;
mod file;
mod link;
mod parts;
mod powershell;
mod purge;
mod script;

use dscc_model::Kind;
pub(crate) use file::is_written_ahead;

use crate::writer::Guards;
use crate::{Desired, Error, Findings, Machine, Result, Writer};

/// The guards against lock-outs.
pub(crate) const GUARDS: Guards =
    Guards { content: access::guard, linked_content: access::guard_as, attributes: access::guard_attributes };

pub trait Provider: Sync {
    /// Reports at least one finding. What cannot be read is an error, which makes the resource unknown.
    fn test(&self, machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()>;

    /// Called only after Test found drift or a trigger is pending; Test runs again afterwards.
    fn set(&self, writer: &Writer, desired: &Desired) -> Result<()>;

    /// Whether Set calls [`Writer::defer`], so that no verdict holds without the record of what is pending.
    fn defers(&self) -> bool {
        false
    }

    /// Does what [`Writer::defer`] asked for, once, at the end of a run. After an error it is tried again by
    /// the next run, unless it was cancelled.
    fn finish(&self, _writer: &Writer, _note: &serde_json::Value) -> Result<()> {
        Err(Error::new("this type defers nothing"))
    }
}

pub(crate) fn of(kind: &Kind) -> Result<&'static dyn Provider> {
    match kind {
        Kind::Builtin(builtin) => named(builtin.name),
        Kind::Script(_) if kind.runs_in_engine() => Ok(&script::Script),
        Kind::Script(_) | Kind::Imported(_) => Ok(&powershell::PowerShell),
    }
}

pub(crate) fn named(name: &str) -> Result<&'static dyn Provider> {
    Ok(match name {
        "File" => &file::File,
        "Directory" => &directory::Directory,
        "Link" => &link::Link,
        "Line" => &parts::Line,
        "Block" => &parts::Block,
        "Command" => &command::Command,
        "Check" => &command::Check,
        _ => access::provider(name)
            .or_else(|| system::provider(name))
            .ok_or_else(|| Error::new(format!("this engine has no type {name}")))?,
    })
}
