//! Making and removing folders.

use dscc_model::{scalars, system_folders};
use windows_sys::Wdk::Storage::FileSystem::{FILE_CREATE, FILE_DIRECTORY_FILE};
use windows_sys::Win32::Storage::FileSystem::{DELETE, FILE_ATTRIBUTE_DIRECTORY};

use crate::machine::place::Place;
use crate::machine::{FileKind, Metadata};
use crate::undo::Thing;
use crate::windows::machine::handles::{self, Opening};
use crate::writer::{Attributes, Loss, check_not_folder};
use crate::{Error, Result, Writer};

impl Writer<'_> {
    /// Makes a folder unless it is there. It inherits its access control list.
    pub fn make_folder(&self, path: &str, _: Attributes) -> Result<()> {
        if self.existing_folder(path)?.is_some() {
            return Ok(());
        }
        let place = self.place_for_folder(path)?;
        self.record_path(&place, None, None, Thing::Folder)?;
        let opening = Opening { disposition: FILE_CREATE, options: FILE_DIRECTORY_FILE, ..Opening::with(0) };
        let make = || opening.open(&place.folder.handle, &place.name).map(drop);
        self.change(|| make().map_err(|cause| place.error("make", cause)))
    }

    pub fn make_parents(&self, path: &str) -> Result<Place> {
        if let Some(place) = self.locate(path)? {
            return Ok(place);
        }
        if let Some(parent) = scalars::ancestors(path).next() {
            self.make_folder(parent, Attributes::default())?;
        }
        self.locate(path)?.ok_or_else(|| Error::new(format!("cannot make {path}: there is no such drive")))
    }

    /// Removes a file, after backing it up, or a link.
    pub(crate) fn remove_at(&self, place: &Place, found: &Metadata) -> Result<()> {
        check_not_folder(place, found)?;
        self.delete(place, found)
    }

    pub fn remove_empty_folder(&self, place: &Place, found: &Metadata) -> Result<()> {
        self.off_record(|| self.delete(place, found))
    }

    fn delete(&self, place: &Place, found: &Metadata) -> Result<()> {
        check_replaceable(place, found)?;
        let delete =
            || handles::delete(place.open_with(DELETE, found)?).map_err(|cause| place.error("remove", cause));
        self.back_up_and(place, found, Loss::Removal, |backup| {
            self.record_path(place, Some(found), backup.as_ref(), Thing::Nothing)?;
            self.change(delete)
        })?;
        self.forget_everything();
        Ok(())
    }

    /// Removes whatever is at a place and all below it, without following a link.
    pub fn remove_tree(&self, place: &Place) -> Result<()> {
        let Some(found) = place.metadata()? else { return Ok(()) };
        check_replaceable(place, &found)?;
        if let Some(folder) = place.enter()? {
            place.names(&found)?.iter().try_for_each(|name| self.remove_tree(&folder.child(name)))?;
        }
        // A purge goes on finding new files, and the record would keep each of them for ever.
        self.off_record(|| self.delete(place, &found))
    }
}

/// Refuses to take away a system folder, or the link by which a volume is mounted.
pub(super) fn check_replaceable(place: &Place, found: &Metadata) -> Result<()> {
    let path = place.path();
    if found.flags & FILE_ATTRIBUTE_DIRECTORY != 0 && system_folders::is_system_folder(&path) {
        return Err(Error::new(format!("{path} is a system folder, which is never deleted or replaced")));
    }
    if found.kind == FileKind::Link && place.link_target()?.starts_with(r"\??\Volume{") {
        return Err(Error::new(format!("{path} is a mount point, so it is not removed")));
    }
    Ok(())
}
