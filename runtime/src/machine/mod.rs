//! The read-only view of the machine that Test gets.

pub(crate) mod accounts;
mod boundaries;
pub(crate) mod files;
mod glob;
pub(crate) mod place;

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

pub use accounts::{Group, User};
pub use place::{FileKind, Metadata};

use crate::program::search_path;
use crate::{Output, Program, Result};

type Reads = HashMap<TypeId, HashMap<String, Result<Rc<dyn Any>>>>;

#[derive(Default)]
pub struct Machine {
    reads: RefCell<Reads>,
    /// What each file was when it was first read, by its path without links; `None` for one that was missing.
    /// The writer replaces a file only while it still is that.
    pub(crate) seen: RefCell<HashMap<String, Option<Metadata>>>,
    folders: place::Folders,
    pub(crate) staging: crate::writer::staging::Staging,
}

impl Machine {
    /// Reads something once, until the next write or pass. Entries are told apart by `T` and `key`; an error
    /// is remembered too.
    pub fn cached<T: 'static>(&self, key: &str, read: impl FnOnce() -> Result<T>) -> Result<Rc<T>> {
        let known = self.reads.borrow().get(&TypeId::of::<T>()).and_then(|entries| entries.get(key).cloned());
        let entry = known.unwrap_or_else(|| {
            let entry = read().map(|value| Rc::new(value) as Rc<dyn Any>);
            self.reads.borrow_mut().entry(TypeId::of::<T>()).or_default().insert(key.into(), entry.clone());
            entry
        });
        entry.map(|value| value.downcast().expect("entries are filed under their type"))
    }

    /// Runs a program that changes nothing. Any exit code is a result: see [`Output::checked`].
    pub fn ask(&self, program: Program) -> Result<Output> {
        program.run()
    }

    /// The full path of an installed program.
    pub fn find_program(&self, name: &str) -> Option<String> {
        let is_program = |path: &std::path::PathBuf| {
            path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
        };
        let found = std::env::split_paths(&search_path()).map(|folder| folder.join(name)).find(is_program);
        found?.into_os_string().into_string().ok()
    }

    pub fn is_root(&self) -> bool {
        crate::store::is_root()
    }

    /// A fact, as expressions see it.
    pub fn fact(&self, source: dscc_model::Source) -> Result<dscc_model::Value> {
        crate::facts::read(self, source, "")
    }

    /// Drops what `cached` holds, for a Set that waits for something outside it to change.
    pub fn forget_reads(&self) {
        self.reads.take();
    }

    pub(crate) fn forget_everything(&self) {
        self.forget_reads();
        self.seen.take();
        self.folders.clear();
    }
}
