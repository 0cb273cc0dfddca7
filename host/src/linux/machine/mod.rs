//! What a [`Machine`] is on Linux.

pub mod accounts;
mod boundaries;
mod glob;
pub mod names;
pub mod place;
mod processes;

use std::time::Duration;

use rustix::fs::{AtFlags, statat};

pub use self::accounts::{Group, User};
pub use self::place::Metadata;
use crate::Result;
use crate::machine::{FileKind, Machine};
use crate::program::search_path;

impl Machine {
    /// The name of the system folder that this is, if it is one.
    pub fn system_folder_at(&self, _: &place::Place, found: &Metadata) -> Result<Option<String>> {
        Ok(self.system_folder(found)?.map(str::to_owned))
    }

    /// When anything about the file at `path`, or about a link there, last changed, since 1970. Unlike the time
    /// of its content, this cannot be carried over by `mv` or `cp -p`.
    pub fn changed_at(&self, path: &str) -> Result<Option<Duration>> {
        let Some(((file, _), name)) = self.existing(path)?.zip(self.locate(path)?) else { return Ok(None) };
        let mut latest = Duration::ZERO;
        for place in [file, name] {
            let found = match statat(&place.folder.fd, place.os_name(), AtFlags::SYMLINK_NOFOLLOW) {
                Err(rustix::io::Errno::NOENT) => return Ok(None),
                found => found.map_err(|cause| place.error("inspect", cause))?,
            };
            latest = latest.max(Duration::new(found.st_ctime.max(0) as u64, found.st_ctime_nsec as u32));
        }
        Ok(Some(latest))
    }

    /// When the thing at `path` was made, since 1970, if it is there and its filesystem keeps that.
    pub fn made_at(&self, path: &str) -> Option<Duration> {
        std::fs::symlink_metadata(path).ok()?.created().ok()?.duration_since(std::time::UNIX_EPOCH).ok()
    }

    /// The full path of an installed program.
    pub fn find_program(&self, name: &str) -> Option<String> {
        let is_program = |path: &std::path::PathBuf| {
            path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
        };
        let found = std::env::split_paths(&search_path()).map(|folder| folder.join(name)).find(is_program);
        found?.into_os_string().into_string().ok()
    }

    /// `path` without links above it, as far as those folders exist. What it ends in may be a link.
    pub fn located_path(&self, path: &str) -> String {
        if let Ok(Some(place)) = self.locate(path) {
            return place.path();
        }
        match path.rsplit_once('/') {
            Some((parent, name)) if !parent.is_empty() => format!("{}/{name}", self.located_path(parent)),
            _ => path.into(),
        }
    }
}
