//! The only way to change the machine. Each change is journalled first, and drops what was read.

mod backup;
mod files;
#[cfg(target_os = "linux")]
mod joint;

use std::cell::Cell;
use std::ops::Deref;

use dscc_model::TriggerKind;

pub use self::backup::Changes;
pub(crate) use self::backup::Loss;
pub use self::files::{Attributes, Content};
pub(crate) use self::files::{candidate_name, check_not_folder};
use crate::journal::{Journal, Triggered};
pub use crate::platform::writer::*;
use crate::{Machine, Output, Program, Result, Store};

/// What Set gets. It dereferences to the [`Machine`], for reading.
pub struct Writer<'a> {
    machine: &'a Machine,
    pub(crate) journal: &'a Journal,
    id: &'a str,
    listeners: &'a [(&'a str, TriggerKind)],
    holds_secret: &'a dyn Fn(&str) -> bool,
    #[cfg(target_os = "linux")]
    pub(crate) guards: Guards,
    pub(crate) recorder: Option<&'a crate::undo::Recorder<'a>>,
    /// One for each resource whose edit may be part of a joint write, in order.
    #[cfg(target_os = "linux")]
    pub(crate) joint_recorders: &'a [crate::undo::Recorder<'a>],
    was_overtaken: Cell<bool>,
    has_written: Cell<bool>,
}

impl Deref for Writer<'_> {
    type Target = Machine;

    fn deref(&self) -> &Machine {
        self.machine
    }
}

impl<'a> Writer<'a> {
    pub fn new(
        machine: &'a Machine,
        journal: &'a Journal,
        id: &'a str,
        listeners: &'a [(&'a str, TriggerKind)],
        holds_secret: &'a dyn Fn(&str) -> bool,
        #[cfg(target_os = "linux")] guards: Guards,
    ) -> Self {
        Self {
            machine,
            journal,
            id,
            listeners,
            holds_secret,
            #[cfg(target_os = "linux")]
            guards,
            recorder: None,
            #[cfg(target_os = "linux")]
            joint_recorders: &[],
            was_overtaken: Cell::new(false),
            has_written: Cell::new(false),
        }
    }

    /// Puts each change on record before it is made.
    pub fn recording(self, recorder: &'a crate::undo::Recorder<'a>) -> Self {
        Self { recorder: Some(recorder), ..self }
    }

    /// The same for a write that serves several resources.
    #[cfg(target_os = "linux")]
    pub fn recording_jointly(self, recorders: &'a [crate::undo::Recorder<'a>]) -> Self {
        Self { recorder: recorders.first(), joint_recorders: recorders, ..self }
    }

    /// Runs a program that changes the machine. Any exit code is a result: see [`Output::checked`].
    pub fn run(&self, program: Program) -> Result<Output> {
        self.run_code(|| program.run_to_its_end(self.store()))
    }

    /// Runs code that may change anything on the machine.
    pub fn run_code<T>(&self, code: impl FnOnce() -> Result<T>) -> Result<T> {
        self.record_program()?;
        let output = self.change(code);
        self.machine.forget_everything();
        output
    }

    /// Makes a change for which there is no method here, such as a system call.
    pub fn change<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        self.tell_listeners()?;
        self.secure_record(&[])?;
        let result = change();
        self.machine.forget_reads();
        result
    }

    /// Records the restarts and reloads that a change by this resource calls for.
    pub(crate) fn tell_listeners(&self) -> Result<()> {
        if !self.listeners.is_empty() {
            self.journal.update(self.machine, |pending| {
                for (listener, kind) in self.listeners {
                    let new = || Triggered { kind: *kind, because_of: self.id.into() };
                    let triggered = pending.triggers.entry((*listener).into()).or_insert_with(new);
                    if triggered.kind < *kind {
                        *triggered = new();
                    }
                }
            })?;
        }
        Ok(())
    }

    /// Asks, before the change that needs it, for one call of [`crate::Provider::finish`] on the type `kind` at
    /// the end of the run. `what` completes "waiting for …". The last `note` is kept, on disk, so it must hold
    /// no secret. This resource stays drifted until the call succeeds.
    pub fn defer(&self, kind: &str, what: &str, note: serde_json::Value) -> Result<()> {
        self.journal.update(self.machine, |pending| {
            let work = pending.deferred.entry(kind.into()).or_default();
            (work.what, work.note) = (what.into(), note);
            work.asked_by.insert(self.id.into());
            #[cfg(target_os = "linux")]
            work.asked_by.extend(self.joint_recorders.iter().map(|recorder| recorder.author.by.id.clone()));
        })
    }

    /// The note of work that is already deferred.
    pub fn deferred(&self, kind: &str) -> Result<Option<serde_json::Value>> {
        Ok(self.journal.read(self.machine)?.deferred.get(kind).map(|work| work.note.clone()))
    }

    /// Drops deferred work, as a `finish` that has rolled its changes back does before it fails.
    pub fn cancel_deferred(&self, kind: &str) -> Result<()> {
        self.journal.update(self.machine, |pending| drop(pending.deferred.remove(kind)))
    }

    /// Whether the file at `path` holds a secret, and so must not be copied into the store.
    pub fn holds_secret(&self, path: &str) -> bool {
        (self.holds_secret)(path)
    }

    pub fn store(&self) -> &Store {
        &self.journal.store
    }

    /// Writes a file in a folder from [`Self::scratch`], which is no change to the machine.
    pub fn write_scratch(&self, scratch: &tempfile::TempDir, name: &str, content: &[u8]) -> Result<()> {
        let path = scratch.path().join(name);
        let make = || {
            std::fs::create_dir_all(path.parent().unwrap_or(scratch.path()))?;
            std::fs::write(&path, content)
        };
        make().map_err(|cause| crate::Error::io("write", path.display(), cause))
    }

    /// A private folder for downloads and candidates, which is removed when it is dropped.
    pub fn scratch(&self) -> Result<tempfile::TempDir> {
        self.store().scratch()
    }
}
