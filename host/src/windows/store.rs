//! How the state folder is kept private on Windows.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::ptr::null_mut;

use windows_sys::Win32::Storage::FileSystem::GetDiskFreeSpaceExW;

use super::security::{access_at, make_private_folder, own_account};
use super::system::wide;
use crate::machine::Metadata;
use crate::{Error, Result, Store};

impl Store {
    /// For a caller that holds the lock, which has checked the store already.
    pub fn make_folder_unchecked(&self, name: &str) -> io::Result<PathBuf> {
        let mut folder = self.folder.clone();
        if let Some(parent) = folder.parent() {
            std::fs::create_dir_all(parent)?;
        }
        make_private_folder(&folder)?;
        if let Some(first) = name.split('/').next().filter(|first| !first.is_empty()) {
            // Nothing is made through a junction that someone has put in the store's place.
            self.check_is_ours().map_err(io::Error::other)?;
            folder.push(first);
            make_private_folder(&folder)?;
        }
        std::fs::create_dir_all(self.path(name)).map(|()| self.path(name))
    }

    /// State decides what is restarted, so nobody else may have put it there. Any user can make a folder in ProgramData.
    pub fn check_is_ours(&self) -> Result<()> {
        // A folder that is missing now could be another user's a moment later, so that is an error too.
        let access =
            access_at(&self.folder).map_err(|cause| Error::io("inspect", self.folder.display(), cause))?;
        if access.is_changeable_by_others(own_account()) { Err(self.not_ours()) } else { Ok(()) }
    }

    /// Tells its folder under any name. `None` until it has been made.
    pub fn metadata(&self) -> Option<Metadata> {
        Metadata::at(&self.folder).ok()
    }

    pub fn device(&self) -> Option<u64> {
        Metadata::at(self.nearest_folder()).ok().map(|found| found.device)
    }

    /// Whether `size` more bytes would leave its disk with almost no space.
    pub fn is_nearly_full(&self, size: u64) -> bool {
        let (folder, mut free, mut total) = (wide(self.nearest_folder()), 0, 0);
        let is_known =
            unsafe { GetDiskFreeSpaceExW(folder.as_ptr(), &mut free, &mut total, null_mut()) } != 0;
        is_known && free < size + crate::store::margin(total)
    }
}

/// Syncs open files, and the files at `paths`. NTFS has no sync for a folder, and logs a new name before a later change.
pub(crate) fn sync_together(files: &[&File], paths: &[PathBuf]) -> io::Result<()> {
    files.iter().try_for_each(|file| file.sync_all())?;
    let sync = |path: &PathBuf| File::options().write(true).open(path)?.sync_all();
    paths.iter().filter(|path| !path.is_dir()).try_for_each(sync)
}
