//! How files reach the compiler, and two ways to supply them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use crate::limits;

pub trait Loader {
    /// A file's exact bytes.
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// What is directly inside a folder, in any order.
    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>>;
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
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

/// The real file system.
pub struct Disk;

impl Loader for Disk {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let too_large = || {
            let limit = limits::FILE_BYTES >> 20;
            io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than the limit of {limit} MiB"))
        };
        let file = fs::File::open(path)?;
        let size = file.metadata()?.len();
        if size > limits::FILE_BYTES as u64 {
            return Err(too_large());
        }
        let mut bytes = Vec::with_capacity(size as usize);
        // A pipe or a device has no size to go by.
        file.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() > limits::FILE_BYTES { Err(too_large()) } else { Ok(bytes) }
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        let entry = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            let name = entry.file_name().into_string();
            let name = name.map_err(|name| io::Error::other(format!("the name {name:?} is not UTF-8")))?;
            let kind = match entry.file_type()? {
                kind if kind.is_file() => EntryKind::File,
                kind if kind.is_dir() => EntryKind::Folder,
                _ => EntryKind::Other,
            };
            Ok(Entry { name, kind })
        };
        fs::read_dir(if folder.as_os_str().is_empty() { Path::new(".") } else { folder })?
            .map(entry)
            .collect()
    }
}

/// Files held in memory, by path.
#[derive(Debug, Clone, Default)]
pub struct Memory(BTreeMap<PathBuf, Vec<u8>>);

impl Memory {
    pub fn with(mut self, path: impl AsRef<Path>, bytes: impl Into<Vec<u8>>) -> Self {
        self.0.insert(tidy(path.as_ref()), bytes.into());
        self
    }
}

impl Loader for Memory {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.0.get(&tidy(path)).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        let folder = tidy(folder);
        let entry = |path: &PathBuf| {
            let mut parts = path.strip_prefix(&folder).ok()?.iter();
            let name = parts.next()?.to_string_lossy().into_owned();
            Some(Entry {
                name,
                kind: if parts.next().is_some() { EntryKind::Folder } else { EntryKind::File },
            })
        };
        let entries: BTreeSet<_> = self.0.keys().filter_map(entry).collect();
        if entries.is_empty() {
            Err(io::ErrorKind::NotFound.into())
        } else {
            Ok(entries.into_iter().collect())
        }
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
