//! Writing many files' candidates ahead of their turn, so that the disk syncs them together.
//!
//! Nothing takes its place early. `replace` still guards, backs up, journals and renames each file in order, and
//! uses a staged candidate only if it is exactly the one that it would have written.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;

use dscc_model::Value;

use super::replace::Candidate;
use super::{Attributes, Content, Replacement, Writer};
use crate::Result;
use crate::machine::place::Place;
use crate::machine::{FileKind, Metadata};

/// Each is open until it is synced.
pub const BATCH: usize = 256;
/// Syncing a larger file takes longer than waiting for the disk does.
const LARGEST_STAGED: usize = 256 << 10;

pub struct Wanted<'a> {
    pub path: &'a str,
    pub content: &'a Value,
    pub attributes: Attributes,
}

pub(super) struct Staged {
    pub candidate: Candidate,
    pub written: Metadata,
    content: Value,
    attributes: Attributes,
    found: Option<Metadata>,
}

#[derive(Default)]
pub struct Staging {
    /// By path, with `None` for what needs no candidate or has used its own.
    batch: RefCell<HashMap<String, Option<Staged>>>,
}

impl Staging {
    /// Removes the candidates that were not used, before anything else can come across them.
    pub fn clear(&self) {
        self.batch.borrow_mut().clear();
    }

    pub(super) fn take(
        &self,
        path: &str,
        content: Content,
        how: &Replacement,
        found: Option<Metadata>,
    ) -> Option<Staged> {
        let staged = self.batch.borrow_mut().get_mut(path)?.take()?;
        let is_same = matches!(content, Content::Bytes(bytes) if staged.content.as_bytes() == Some(bytes));
        let is_intact = staged.candidate.0.metadata().is_ok_and(|now| now == Some(staged.written));
        let is_wanted =
            (staged.attributes, staged.found) == (how.attributes, found) && how.new_mode.is_none();
        (is_same && is_intact && is_wanted).then_some(staged)
    }
}

impl Writer<'_> {
    /// Whether it is time for a new batch, starting at `path`.
    pub fn is_batch_due(&self, path: &str) -> bool {
        !self.journal.staging.batch.borrow().contains_key(path)
    }

    pub fn drop_batch(&self) {
        self.journal.staging.clear();
    }

    /// Starts a new batch. Whatever goes wrong here is left for that file's own turn to report.
    pub fn stage<'a>(&self, files: impl Iterator<Item = Wanted<'a>>) {
        self.journal.staging.clear();
        let (mut batch, mut unsynced) = (HashMap::new(), Vec::new());
        for wanted in files.take(BATCH) {
            // A missing folder is made in its turn, and the next batch starts after that.
            let Ok(Some(target)) = self.locate(wanted.path) else { break };
            if !batch.contains_key(wanted.path) {
                batch.insert(wanted.path.to_owned(), None);
                if let Ok(Some((staged, file))) = self.write_ahead(&target, &wanted) {
                    unsynced.push((wanted.path, staged, file));
                }
            }
        }
        if self.secure_record(&unsynced.iter().map(|(.., file)| file).collect::<Vec<_>>()).is_ok() {
            batch.extend(unsynced.into_iter().map(|(path, staged, _)| (path.to_owned(), Some(staged))));
        }
        self.journal.staging.batch.replace(batch);
    }

    fn write_ahead(&self, target: &Place, wanted: &Wanted) -> Result<Option<(Staged, File)>> {
        let (found, bytes) = (target.metadata()?, wanted.content.as_bytes().unwrap_or_default());
        let is_needed = match &found {
            None => true,
            Some(found) => found.kind == FileKind::File && !target.holds(found, bytes)?,
        };
        if !is_needed || bytes.len() > LARGEST_STAGED {
            return Ok(None);
        }
        let old = found.map(|found| target.open_file(&found).map(|file| (file, found))).transpose()?;
        let (attributes, content) = (wanted.attributes, wanted.content.clone());
        let how = Replacement { attributes, ..Replacement::default() };
        let (candidate, file) =
            self.write_candidate(wanted.path, target, old.as_ref(), Content::Bytes(bytes), &how)?;
        let written = Metadata::of(&file, wanted.path)?;
        let _ = self.record_file_ahead(wanted.path, (target, found.as_ref()), (&written, bytes));
        Ok(Some((Staged { candidate, written, content, attributes, found }, file)))
    }
}
