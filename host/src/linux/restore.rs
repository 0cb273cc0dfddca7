//! Putting an earlier version of a file back.

use std::fs::File;

use dscc_model::scalars;

use crate::backups::Backups;
pub use crate::backups::{Label, Version};
use crate::journal::Journal;
use crate::machine::FileKind;
use crate::writer::{Content, Guards, Replacement};
use crate::{Error, Machine, Result, SecretFiles, Store, Writer, backups};

/// The backups of one file, link or folder.
pub struct Restorable {
    /// Without links.
    pub path: String,
    /// Newest first.
    pub versions: Vec<Version>,
    store: Store,
}

pub struct Restored {
    /// How many files, links and folders had to change.
    pub changed: usize,
    /// A sentence for each thing that was replaced without a backup of its own.
    pub unsaved: Vec<String>,
}

impl Restorable {
    /// `path` is absolute. A link stands for the file that it leads to, unless it has replaced something itself.
    pub fn find(store: Store, path: &str) -> Result<Self> {
        let machine = Machine::default();
        let mut path = machine.located_path(path.trim_end_matches('/'));
        let mut versions = Backups::versions(&store, &path)?;
        if versions.is_empty() {
            path = machine.located_path(&machine.real_path(&path)?);
            versions = Backups::versions(&store, &path)?;
        }
        if versions.is_empty()
            && let Some(found) = machine.lstat(&path)?.filter(|it| it.kind == FileKind::Directory)
        {
            versions = Backups::runs_below(&store, path.trim_end_matches('/'), &found);
        }
        Ok(Self { path, versions, store })
    }

    /// The position of what the file was before the last run that changed it. Restores do not count as runs, so
    /// that restoring twice does not undo itself.
    pub fn before_last_run(&self) -> Option<usize> {
        let last = self.versions.iter().position(|version| !version.label.is_by_restore)?;
        match self.versions[last].label.run {
            None => Some(last),
            run => self.versions.iter().rposition(|version| version.label.run == run),
        }
    }

    /// Backs up what is there now, unless that holds a secret, and puts `version` in its place.
    pub fn restore(&self, version: &Version) -> Result<Restored> {
        let _lock = self.store.lock()?;
        let (machine, journal) = (Machine::default(), Journal::for_restore(self.store.clone()));
        let secret_files = SecretFiles::at(&self.store);
        let holds_secret = |path: &str| secret_files.contains(path);
        // This is how somebody who is locked out gets back in, so no guard stands in its way.
        let writer = Writer::new(&machine, &journal, "restore", &[], &holds_secret, Guards::NONE);
        let mut changed = 0;
        // A folder that went with the file comes back as private as it was.
        for folder in scalars::ancestors(&self.path).collect::<Vec<_>>().into_iter().rev() {
            if machine.lstat(folder)?.is_none()
                && let Some(old) = Backups::versions(&self.store, folder)?.iter().find(|it| is_folder(it))
            {
                changed += usize::from(put_back(&writer, folder, old)?);
            }
        }
        changed += usize::from(put_back(&writer, &self.path, version)?);
        if is_folder(version) {
            for (path, inner) in Backups::below(&self.store, &self.path, version.label.run) {
                if machine.lstat(&path)?.is_none() {
                    changed += usize::from(put_back(&writer, &path, &inner)?);
                }
            }
        }
        Ok(Restored { changed, unsaved: journal.changes.borrow_mut().take_unsaved() })
    }
}

fn is_folder(version: &Version) -> bool {
    version.label.kind == FileKind::Directory
}

/// Tells whether anything had to change.
fn put_back(writer: &Writer, path: &str, version: &Version) -> Result<bool> {
    let unreadable = |cause| Error::io("read", version.stored_at.display(), cause);
    let (attributes, before) = (version.label.attributes, writer.lstat(path)?);
    match version.label.kind {
        FileKind::Directory => writer.make_folder(path, attributes)?,
        FileKind::Link => {
            let target = std::fs::read_to_string(&version.stored_at).map_err(unreadable)?;
            if writer.read_link(path)?.as_ref() != Some(&target) {
                writer.make_link(path, &target)?;
            }
            writer.set_attributes_at(&writer.make_parents(path)?, attributes)?;
        }
        _ => {
            let open = || File::open(&version.stored_at).map_err(unreadable);
            let place = writer.make_parents(path)?;
            let is_there = match before.filter(|it| it.kind == FileKind::File && it.size == version.size) {
                Some(found) => {
                    backups::is_same(&mut open()?, &place.open_file(&found)?).map_err(unreadable)?
                }
                None => false,
            };
            if is_there {
                writer.set_attributes_at(&place, attributes)?;
            } else {
                // Format 1 kept no mode, and a guess must not open the file to others.
                let how = Replacement {
                    attributes,
                    new_mode: Some(0o600),
                    replaces_link: true,
                    is_restore: true,
                    ..Replacement::default()
                };
                writer.replace(path, Content::File(&open()?), &how)?;
            }
        }
    }
    Ok(writer.lstat(path)? != before)
}
