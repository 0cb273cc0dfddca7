//! How files reach the compiler.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Component, Path, PathBuf};

pub trait Loader {
    /// A file's exact bytes.
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// The same for a file that the command line names, which may be a pipe, as in `--params <(…)`.
    fn read_argument(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.read(path)
    }

    /// What is directly inside a folder, in any order.
    fn list(&self, folder: &Path) -> io::Result<Vec<FolderEntry>>;

    fn nature(&self, _path: &Path) -> Nature {
        Nature::Ordinary
    }
}

/// What sets a file or folder apart, besides its content.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nature {
    Ordinary,
    Executable,
    /// A folder that `dscc build` has written.
    BuildOutput,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct FolderEntry {
    pub name: String,
    pub kind: EntryKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum EntryKind {
    File,
    Folder,
    /// A link, a device or the like.
    Other,
}

/// Files held in memory, by path.
#[derive(Debug, Clone, Default)]
pub struct Memory(BTreeMap<PathBuf, Vec<u8>>);

impl Memory {
    pub fn with(mut self, path: impl AsRef<Path>, bytes: impl Into<Vec<u8>>) -> Self {
        self.0.insert(tidy(path.as_ref()), bytes.into());
        self
    }

    /// `files` are by their paths inside `folder`.
    pub fn with_all(self, folder: &Path, files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Self {
        files.into_iter().fold(self, |memory, (path, bytes)| memory.with(folder.join(path), bytes))
    }
}

impl Loader for Memory {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.0.get(&tidy(path)).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        let folder = tidy(folder);
        let entry = |path: &PathBuf| {
            let mut parts = path.strip_prefix(&folder).ok()?.iter();
            let name = parts.next()?.to_string_lossy().into_owned();
            Some(FolderEntry {
                name,
                kind: if parts.next().is_some() { EntryKind::Folder } else { EntryKind::File },
            })
        };
        let inside =
            self.0.range(folder.clone()..).map(|(path, _)| path).take_while(|path| path.starts_with(&folder));
        let entries: BTreeSet<_> = inside.filter_map(entry).collect();
        if entries.is_empty() {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(entries.into_iter().collect())
    }
}

/// A path without `.`, and without any `..` that follows a name, so that one file has one spelling.
pub(crate) fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if tidied.file_name().is_some() => drop(tidied.pop()),
            part => tidied.push(part),
        }
    }
    tidied
}
