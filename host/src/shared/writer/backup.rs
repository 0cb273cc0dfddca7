//! Keeping what is about to be lost, and deciding what may go on when it cannot be kept.

use std::collections::HashMap;
use std::io::Cursor;

use super::Writer;
use crate::backups::{Backups, NoRoom, Version};
use crate::machine::place::Place;
use crate::machine::{FileKind, Metadata};
use crate::{Error, Result};

/// A purge can lose thousands of files at once; a report stays readable.
const MOST_NAMED: usize = 10;

/// How a file is about to be lost.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Loss {
    Removal,
    /// A download takes its place, so it is most likely an older download.
    Upgrade,
    Replacement,
}

/// What one run has done to files.
pub struct Changes {
    pub backups: Backups,
    /// What the run itself has left at each path. That needs no backup, since the run can make it again.
    written: HashMap<String, Metadata>,
    /// Files whose owner or mode the run has changed, as they were before.
    earlier_attributes: HashMap<String, Metadata>,
    /// What was lost without a backup, for the report.
    unsaved: Vec<String>,
}

impl Changes {
    pub fn new(backups: Backups) -> Self {
        Self { backups, written: HashMap::new(), earlier_attributes: HashMap::new(), unsaved: Vec::new() }
    }

    pub fn end_run(&mut self, has_ended_well: bool) {
        self.backups.end_run(has_ended_well);
        self.written.clear();
        self.earlier_attributes.clear();
    }

    /// A sentence for each thing that was lost without a backup since the last call.
    pub fn take_unsaved(&mut self) -> Vec<String> {
        let mut unsaved = std::mem::take(&mut self.unsaved);
        if unsaved.len() > MOST_NAMED {
            let more = unsaved.drain(MOST_NAMED..).len();
            unsaved.push(format!("and {more} more were not backed up"));
        }
        unsaved
    }

    pub(crate) fn note_unsaved_once(&mut self, loss: &str) {
        if !self.unsaved.iter().any(|known| known == loss) {
            self.unsaved.push(loss.into());
        }
    }

    pub(crate) fn note_written(&mut self, path: String, written: Metadata) {
        self.written.insert(path, written);
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn note_attributes(&mut self, path: String, before: Metadata) {
        self.earlier_attributes.entry(path).or_insert(before);
    }
}

impl Writer<'_> {
    /// Saves the file, link or empty folder at `place`, then runs `change`, which loses it.
    pub(crate) fn back_up_and<T>(
        &self,
        place: &Place,
        found: &Metadata,
        loss: Loss,
        change: impl FnOnce(Option<Version>) -> Result<T>,
    ) -> Result<T> {
        let path = place.path();
        if self.is_from_this_run(&path, found) || found.kind == FileKind::Special {
            return change(None);
        }
        let why = if found.kind == FileKind::File && self.holds_secret(&path) {
            "it may hold a secret".into()
        } else {
            match self.save(place, found, loss)? {
                Ok(version) => return change(Some(version)),
                Err(no_room) if self.may_go_unsaved(place, loss, no_room) => no_room.to_string(),
                Err(no_room) => {
                    let advice = if no_room == NoRoom::DiskFull { "free some space" } else { "move it away" };
                    return Err(Error::new(format!(
                        "{path} is left as it is, because {no_room}; {advice} first"
                    )));
                }
            }
        };
        let changed = change(None)?;
        self.journal
            .changes
            .borrow_mut()
            .unsaved
            .push(format!("the old {path} was not backed up, because {why}"));
        Ok(changed)
    }

    /// Such a file needs no backup, since the one from before the run has been made.
    pub(crate) fn is_from_this_run(&self, path: &str, found: &Metadata) -> bool {
        self.journal.changes.borrow().written.get(path).is_some_and(|it| it.has_same_content(found))
    }

    fn save(&self, place: &Place, found: &Metadata, loss: Loss) -> Result<Result<Version, NoRoom>> {
        let (path, is_removal) = (place.path(), loss == Loss::Removal);
        // Its copy would take back the space that the removal frees.
        if is_removal && self.shares_disk_with_store(place) && self.store().is_nearly_full(found.size) {
            return Ok(Err(NoRoom::DiskFull));
        }
        let mut changes = self.journal.changes.borrow_mut();
        let earlier = changes.earlier_attributes.remove(&path).filter(|earlier| earlier.is_same_file(found));
        let original = earlier.as_ref().unwrap_or(found);
        match found.kind {
            FileKind::File => changes.backups.save(&path, original, &mut place.open_file(found)?, is_removal),
            FileKind::Link => {
                changes.backups.save(&path, original, &mut Cursor::new(place.link_bytes()?), is_removal)
            }
            _ => changes.backups.save(&path, original, &mut Cursor::new([]), is_removal),
        }
    }

    fn may_go_unsaved(&self, place: &Place, loss: Loss, no_room: NoRoom) -> bool {
        match no_room {
            NoRoom::DiskFull => loss == Loss::Removal && self.shares_disk_with_store(place),
            NoRoom::TooLarge | NoRoom::BackupsFull => loss != Loss::Replacement,
        }
    }

    pub(crate) fn shares_disk_with_store(&self, place: &Place) -> bool {
        place.folder.device().is_some_and(|own| Some(own) == self.store().device())
    }
}
