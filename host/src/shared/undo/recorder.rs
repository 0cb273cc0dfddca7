//! How a [`Writer`] puts each of its changes on record.

use std::cell::Cell;
use std::collections::HashMap;
use std::fs::File;

use dscc_model::{paths, text};

use super::record::News;
use super::{Change, Entry, Key, Origin, Ownership, Record, Thing, hunks, stamp};
use crate::backups::Version;
use crate::machine::files::read_all;
use crate::machine::place::Place;
use crate::machine::{FileKind, Metadata};
use crate::store::sync_together;
#[cfg(target_os = "linux")]
use crate::writer::Attributes;
use crate::writer::{Content, Replacement};
use crate::{Error, Result, Writer};

/// How a resource's writes to files are undone.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Files {
    /// The file that was there comes back.
    #[default]
    Whole,
    /// The lines that were there come back, and the rest of the file stays as it is by then.
    Lines,
    /// The same, in a file with sections or nested values.
    Sections,
    /// They are not undone.
    Never,
}

/// The item on whose account changes go on record.
pub struct Author {
    pub key: Key,
    /// The paths that have a key of their own, because the resource says what kind of thing each is. Each is a
    /// [`paths::key`].
    pub path_keys: HashMap<String, Key>,
    pub by: Origin,
    pub is_provisional: bool,
}

impl Author {
    fn entry(&self, key: Key, change: Change) -> Entry {
        Entry { key, is_provisional: self.is_provisional, by: self.by.clone(), change }
    }

    pub(super) fn entry_for_file(&self, change: Change) -> Entry {
        let own = change.path().and_then(|path| self.path_keys.get(&*paths::key(path)));
        self.entry(*own.unwrap_or(&self.key), change)
    }
}

type AuthorAhead<'a> = Box<dyn Fn(&str) -> Option<Author> + 'a>;

/// Speaks for one Set of one item.
pub struct Recorder<'a> {
    pub record: &'a Record,
    pub author: Author,
    /// The resource whose file at a path may be written ahead of its turn.
    pub author_ahead: AuthorAhead<'a>,
    pub files: Cell<Files>,
    /// Whether a program that is run makes a change that nothing else has put on record.
    pub do_programs_last: Cell<bool>,
}

impl Writer<'_> {
    /// Puts a change that is about to be made on record.
    pub fn record(&self, key: Key, change: Change) -> Result<()> {
        let Some(Recorder { record, author, .. }) = self.recorder else { return Ok(()) };
        self.despite_full_disk(record.append(&author.entry(key, change), false)).map(drop)
    }

    /// Whether an earlier run has put this change on record.
    pub fn is_on_record(&self, key: Key, change: Change) -> bool {
        self.recorder.is_some_and(|Recorder { record, author, .. }| {
            record.news(&author.entry(key, change)).is_ok_and(|news| news == News::None)
        })
    }

    /// Has what is on record outlast a power cut. It comes before each change, and syncs some `other` files too.
    pub(crate) fn secure_record(&self, other: &[&File]) -> Result<()> {
        let synced = match self.recorder {
            Some(recorder) => recorder.record.secure(other),
            None => sync_together(other, &[]),
        };
        let synced = synced.map_err(|cause| Error::io("sync", "a change", cause));
        if other.is_empty() { self.despite_full_disk(synced).map(drop) } else { synced }
    }

    /// Runs the steps that come before a change. If one fails, what they have put on record is dropped.
    pub(crate) fn record_unless_refused(&self, steps: impl FnOnce() -> Result<()>) -> Result<()> {
        let Some(Recorder { record, .. }) = self.recorder else { return steps() };
        let end = record.end();
        steps().inspect_err(|_| drop(end.and_then(|end| record.take_back(end))))
    }

    /// A full disk must not stop the run that might free it.
    fn despite_full_disk<T>(&self, kept: Result<T>) -> Result<Option<T>> {
        match kept {
            Err(_) if self.store().is_nearly_full(0) => {
                let loss = "a change is not on record and cannot be undone, because the disk of the state folder is full";
                self.journal.changes.borrow_mut().note_unsaved_once(loss);
                Ok(None)
            }
            kept => kept.map(Some),
        }
    }

    pub(super) fn files(&self) -> Files {
        self.recorder.map_or(Files::Never, |recorder| recorder.files.get())
    }

    fn record_for_file(&self, change: Change) -> Result<()> {
        let Some(recorder) = self.recorder else { return Ok(()) };
        if self.files() == Files::Never {
            return Ok(());
        }
        let entry = recorder.author.entry_for_file(change);
        let was_ahead = recorder.record.ahead.has(&entry);
        self.despite_full_disk(recorder.record.append(&entry, was_ahead)).map(drop)
    }

    /// Makes changes to files that are not to be undone.
    pub fn off_record<T>(&self, change: impl FnOnce() -> T) -> T {
        let Some(recorder) = self.recorder else { return change() };
        let files = recorder.files.replace(Files::Never);
        let result = change();
        recorder.files.set(files);
        result
    }

    /// Records that something is about to be changed in a way that dscc cannot follow.
    pub fn record_program(&self) -> Result<()> {
        match self.recorder {
            Some(recorder) if recorder.do_programs_last.take() => {
                self.record(recorder.author.key, Change::Lasting { what: "whatever it changed".into() })
            }
            _ => Ok(()),
        }
    }

    /// Records that `after` is about to take the place of what was `found`, of which there may be a `backup`.
    pub(crate) fn record_path(
        &self,
        place: &Place,
        found: Option<&Metadata>,
        backup: Option<&Version>,
        after: Thing,
    ) -> Result<()> {
        self.record_validated(place, found, backup, after, Vec::new(), false)
    }

    fn record_validated(
        &self,
        place: &Place,
        found: Option<&Metadata>,
        backup: Option<&Version>,
        after: Thing,
        validate: Vec<String>,
        keeps_ownership: bool,
    ) -> Result<()> {
        let Some(recorder) = self.recorder else { return Ok(()) };
        let before = match found {
            _ if self.files() == Files::Never => return Ok(()),
            None => Thing::Nothing,
            Some(found) if found.kind == FileKind::Link => {
                Thing::Link { target: place.link_target()?, ownership: Some(Ownership::at(place, found)?) }
            }
            Some(found) => {
                let path = place.path();
                let made_ahead = recorder.record.ahead.copy_of(&path, found);
                let copy = match backup {
                    _ if made_ahead.is_some() => Ok(made_ahead),
                    Some(backup) => recorder.record.keep_copy(&backup.stored_at).map(Some),
                    // An undoing or an edit has just written it, and other people's lines are in it.
                    None if self.is_from_this_run(&path, found) && !self.holds_secret(&path) => {
                        recorder.record.keep_content(&mut place.open_file(found)?).map(Some)
                    }
                    None => Ok(None),
                };
                Thing::Saved {
                    copy: self.despite_full_disk(copy)?.flatten(),
                    ownership: Ownership::at(place, found)?,
                }
            }
        };
        self.record_for_file(Change::Path {
            path: place.path(),
            before,
            after: vec![after],
            validate,
            keeps_ownership,
        })
    }

    /// Records that the `written` file at `candidate` is about to replace `target`.
    pub(crate) fn record_replacement(
        &self,
        (target, found): (&Place, Option<&Metadata>),
        (candidate, written): (&Place, &Metadata),
        backup: Option<&Version>,
        (content, how): (Content, &Replacement),
    ) -> Result<()> {
        let (path, files) = (target.path(), self.files());
        if files == Files::Never {
            return Ok(());
        }
        let validate = how.validate.iter().flatten().map(|word| (*word).to_owned()).collect();
        let is_edit = files != Files::Whole && found.is_none_or(|found| found.kind == FileKind::File);
        let after = match content {
            _ if self.holds_secret(&path) => Thing::Secret { stamp: stamp(written) },
            Content::Bytes(new) if is_edit => {
                let old = found.map(|found| read_all(target, found)).transpose()?;
                if old.is_none() {
                    self.record_path(target, None, None, Thing::EmptyFile)?;
                }
                let (old, has_sections) = (old.unwrap_or_default(), files == Files::Sections);
                let change =
                    |hunks| Change::Lines { path: path.clone(), hunks, validate: Vec::clone(&validate) };
                #[cfg(target_os = "linux")]
                if let Some(joint) = how.joint {
                    let hunks = super::joint_hunks::of_each(&old, new, joint, has_sections);
                    let mut each = self.joint_recorders.iter().zip(hunks);
                    return each.try_for_each(|(Recorder { record, author, .. }, hunks)| {
                        let entry = author.entry(author.key, change(hunks));
                        self.despite_full_disk(record.append(&entry, false)).map(drop)
                    });
                }
                let (old, new) = (hunks::as_lines(&old), hunks::as_lines(new));
                return self.record_for_file(change(hunks::between(&old, &new, has_sections)));
            }
            Content::Bytes(new) => Thing::Written { sha256: text::sha256(new) },
            Content::File(_) => Thing::Written { sha256: candidate.sha256(written)? },
        };
        self.record_validated(target, found, backup, after, validate, Ownership::is_kept(found, written))
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn record_attributes(&self, place: &Place, found: &Metadata, new: Attributes) -> Result<()> {
        self.record_for_file(change_of_attributes(place, found, new))
    }

    /// Only the files under /proc/sys read back what was written to them.
    #[cfg(target_os = "linux")]
    pub(crate) fn record_kernel_value(&self, path: &str, new: &[u8]) -> Result<()> {
        if !path.starts_with("/proc/sys/") || self.files() == Files::Never {
            return self.record_program();
        }
        let (before, after) =
            (self.read_text(path)?.unwrap_or_default(), text::decode_lossy(new).into_owned());
        self.record_for_file(Change::Kernel { path: path.into(), before, after: vec![after] })
    }
}

#[cfg(target_os = "linux")]
pub(super) fn change_of_attributes(place: &Place, found: &Metadata, new: Attributes) -> Change {
    let before = Ownership::of(found);
    let after = Ownership {
        uid: new.uid.unwrap_or(before.uid),
        gid: new.gid.unwrap_or(before.gid),
        mode: new.mode.unwrap_or(before.mode),
    };
    Change::Attributes { path: place.path(), before, after: vec![after], stamp: stamp(found) }
}
