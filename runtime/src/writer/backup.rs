//! A bounded history of each file that was replaced or removed.

use std::fs::File;
use std::io::Seek;

use dscc_model::text;

use super::Writer;
use crate::machine::place::Place;
use crate::store::open_private;
use crate::{Error, Result};

const VERSIONS_KEPT: usize = 5;
/// Larger files are programs and archives, whose history would fill the state folder.
pub(super) const LARGEST_KEPT: u64 = 64 << 20;

impl Writer<'_> {
    /// Copies the file to `backups/<its path>.~N~`, over the oldest copy once there are enough.
    pub(super) fn back_up(&self, place: &Place, mut file: &File, size: u64) -> Result<()> {
        let path = place.path();
        // Each of many edits would otherwise take a place in the history, and push the original out.
        if size > LARGEST_KEPT || self.journal.backed_up.borrow().contains(&path) || self.holds_secret(&path)
        {
            return Ok(());
        }
        let folder = self.store().path(&format!("backups{}", place.folder.path));
        let slots =
            (1..=VERSIONS_KEPT).map(|number| folder.join(format!("{}.~{number}~", short_name(&place.name))));
        let mut oldest = None;
        for slot in slots {
            let written = slot.metadata().and_then(|found| found.modified()).ok();
            if oldest.as_ref().is_none_or(|(oldest, _)| written < *oldest) {
                oldest = Some((written, slot));
            }
            if written.is_none() {
                break;
            }
        }
        let Some((_, slot)) = oldest else { return Ok(()) };
        let mut copy = || {
            file.rewind()?;
            // Emptying a file first makes ext4 flush it on closing, so an old copy is overwritten and then cut.
            let mut backup = open_private(&slot)?;
            let size = std::io::copy(&mut file, &mut backup)?;
            backup.set_len(size)
        };
        let copied = match copy() {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {
                self.store().make_folder(&format!("backups{}", place.folder.path))?;
                copy()
            }
            copied => copied,
        };
        copied.map_err(|cause| {
            let _ = std::fs::remove_file(&slot);
            Error::io("back up", format_args!("{path} in {}", folder.display()), cause)
        })?;
        self.journal.backed_up.borrow_mut().insert(path);
        Ok(())
    }
}

/// A name that leaves room for a prefix and a suffix.
pub(super) fn short_name(name: &str) -> std::borrow::Cow<'_, str> {
    if name.len() > 200 { text::sha256(name.as_bytes()).into() } else { name.into() }
}
