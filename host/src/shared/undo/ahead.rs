//! Putting a batch of changes on record before the first is made, so that they share one sync.
//!
//! Whatever goes wrong here is left for that change's own turn, which then syncs its entry by itself.

use std::cell::RefCell;
use std::collections::HashMap;

use super::{Entry, Record};
use crate::Result;
use crate::machine::Metadata;
#[cfg(target_os = "linux")]
use {
    super::{Change, Files, Ownership, Thing, record::News, recorder::change_of_attributes},
    crate::{Writer, machine::place::Place, writer::Attributes},
    dscc_model::text,
};

/// The entries that have been written ahead, each with what was at its path then.
#[derive(Default)]
pub(super) struct Batch(RefCell<HashMap<String, (Entry, Option<Metadata>)>>);

impl Batch {
    pub fn clear(&self) {
        self.0.take();
    }

    /// Whether this very entry is on the disk already. It says so only once.
    pub fn has(&self, entry: &Entry) -> bool {
        let ahead = entry.change.path().and_then(|path| self.0.borrow_mut().remove(path));
        ahead.is_some_and(|(ahead, _)| ahead.key == entry.key && ahead.change.tells_of(&entry.change))
    }

    pub fn copy_of(&self, path: &str, found: &Metadata) -> Option<String> {
        let mut batch = self.0.borrow_mut();
        if batch.get(path)?.1 != Some(*found) {
            batch.remove(path);
        }
        batch.get(path)?.0.change.copy().map(Into::into)
    }
}

impl Record {
    fn add_to_batch(&self, entry: Entry, found: Option<&Metadata>) -> Result<()> {
        self.append_ahead(&entry)?;
        let path = entry.change.path().unwrap_or_default().to_owned();
        self.ahead.0.borrow_mut().insert(path, (entry, found.copied()));
        Ok(())
    }
}

#[cfg(target_os = "linux")]
impl Writer<'_> {
    /// For a file that is going to get `content`. A resource knows its `target` as `path`.
    pub(crate) fn record_file_ahead(
        &self,
        path: &str,
        (target, found): (&Place, Option<&Metadata>),
        (written, content): (&Metadata, &[u8]),
    ) -> Result<()> {
        let Some(recorder) = self.recorder else { return Ok(()) };
        if self.files() != Files::Whole || self.holds_secret(&target.path()) {
            return Ok(());
        }
        let other =
            if recorder.author.path_keys.contains_key(path) { None } else { (recorder.author_ahead)(path) };
        let mut entry = other.as_ref().unwrap_or(&recorder.author).entry_for_file(Change::Path {
            path: target.path(),
            before: found
                .map_or(Thing::Nothing, |it| Thing::Saved { copy: None, ownership: Ownership::of(it) }),
            after: vec![Thing::Written { sha256: text::sha256(content) }],
            validate: Vec::new(),
            keeps_ownership: Ownership::is_kept(found, written),
        });
        match (recorder.record.news(&entry)?, found, &mut entry.change) {
            (News::None, ..) => return Ok(()),
            (News::All, Some(found), Change::Path { before: Thing::Saved { copy, .. }, .. }) => {
                *copy = Some(recorder.record.keep_content(&mut target.open_file(found)?)?);
            }
            _ => {}
        }
        recorder.record.add_to_batch(entry, found)
    }

    pub(crate) fn record_attributes_ahead(
        &self,
        place: &Place,
        found: &Metadata,
        new: Attributes,
    ) -> Result<()> {
        let Some(recorder) = self.recorder else { return Ok(()) };
        let entry = recorder.author.entry_for_file(change_of_attributes(place, found, new));
        if self.files() == Files::Never || recorder.record.news(&entry)? == News::None {
            return Ok(());
        }
        recorder.record.add_to_batch(entry, Some(found))
    }
}
