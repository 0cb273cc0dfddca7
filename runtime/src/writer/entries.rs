//! Making and removing folders and links.

use dscc_model::system_folders;
use rustix::fs::{self, AtFlags, Mode};
use rustix::io::Errno;

use super::backup::LARGEST_KEPT;
use super::replace::Candidate;
use super::{Attributes, Writer};
use crate::machine::place::Place;
use crate::machine::{FileKind, Metadata};
use crate::{Error, Result, providers};

impl Writer<'_> {
    /// Makes a folder unless it is there, then gives it the attributes. A new one has mode 0755 by default.
    pub fn make_folder(&self, path: &str, attributes: Attributes) -> Result<()> {
        match self.existing(path)? {
            Some((place, found)) if found.kind == FileKind::Directory => {
                self.set_attributes_at(&place, attributes)
            }
            Some((_, found)) => {
                Err(Error::new(format!("{path} is a {}, not a directory", found.kind.word())))
            }
            None => {
                let place = self.make_parents(path)?;
                if place.metadata()?.is_some_and(|found| found.kind == FileKind::Link) {
                    return Err(Error::new(format!("{path} is a link to nothing, not a directory")));
                }
                let made = || fs::mkdirat(&place.folder.fd, &*place.name, Mode::RWXU);
                self.change(|| made().map_err(|cause| place.error("make", cause)))?;
                self.label(&place);
                // A folder inherits setgid, which is how a group shares a tree.
                let inherited = place.metadata()?.map_or(0, |made| made.mode & 0o2000);
                self.set_attributes_at(
                    &place,
                    Attributes { mode: attributes.mode.or(Some(0o755 | inherited)), ..attributes },
                )
            }
        }
    }

    pub(crate) fn make_parents(&self, path: &str) -> Result<Place> {
        if let Some(place) = self.locate(path)? {
            return Ok(place);
        }
        let parent = path.trim_end_matches('/').rsplit_once('/').unwrap_or_default().0;
        self.make_folder(parent, Attributes::default())?;
        self.locate(path)?.ok_or_else(|| Error::io("enter", parent, Errno::NOENT))
    }

    /// Makes `path` a link, in one step. A file that is there is backed up; a folder is an error.
    pub fn make_link(&self, path: &str, target: &str) -> Result<()> {
        let place = self.make_parents(path)?;
        let folder = if target.starts_with('/') { "".into() } else { format!("{}/", place.folder.path) };
        self.guard_with_file(&place, &format!("{folder}{target}"))?;
        if let Some(found) = place.metadata()? {
            if found.kind == FileKind::File && found.size > LARGEST_KEPT {
                return Err(Error::new(format!("{path} is a file too large to back up; move it away first")));
            }
            self.prepare_to_lose(&place, &found)?;
        }
        let candidate = Candidate::beside(&place);
        fs::symlinkat(target, &place.folder.fd, &*candidate.0.name)
            .map_err(|cause| place.error("make", cause))?;
        self.change(|| candidate.rename_to(&place))?;
        self.forget_everything();
        Ok(())
    }

    /// Removes a file, after backing it up, or a link. Nothing there is fine; a folder is an error.
    pub fn remove(&self, path: &str) -> Result<()> {
        let Some(place) = self.locate(path)? else { return Ok(()) };
        place.metadata()?.map_or(Ok(()), |found| self.remove_at(&place, &found))
    }

    fn remove_at(&self, place: &Place, found: &Metadata) -> Result<()> {
        if found.kind == FileKind::Link && system_folders::is_system_folder(&place.path()) {
            return Err(Error::new(format!("{} is a system folder, which is never deleted", place.path())));
        }
        providers::access::guard(self, &place.path(), None)?;
        self.prepare_to_lose(place, found)?;
        self.unlink(place, AtFlags::empty())
    }

    pub(crate) fn remove_empty_folder(&self, place: &Place, _found: &Metadata) -> Result<()> {
        self.unlink(place, AtFlags::REMOVEDIR)
    }

    /// Removes whatever is at a place and all below it, without following a link or crossing a mount point.
    pub(crate) fn remove_tree(&self, place: &Place) -> Result<()> {
        let Some(found) = place.metadata()? else { return Ok(()) };
        let Some(folder) = place.enter()? else { return self.remove_at(place, &found) };
        check_replaceable(place, &found)?;
        if folder.path.len() > 4096 {
            return Err(place.error("remove", Errno::NAMETOOLONG));
        }
        place.names(&found)?.iter().try_for_each(|name| self.remove_tree(&folder.child(name)))?;
        self.remove_empty_folder(place, &found)
    }

    fn prepare_to_lose(&self, place: &Place, found: &Metadata) -> Result<()> {
        if found.kind == FileKind::Directory {
            return Err(Error::new(format!(
                "{} is a directory, which is never removed implicitly",
                place.path()
            )));
        }
        check_replaceable(place, found)?;
        if found.kind == FileKind::File {
            self.back_up(place, &place.open_file(found)?, found.size)
        } else {
            Ok(())
        }
    }

    fn unlink(&self, place: &Place, flags: AtFlags) -> Result<()> {
        let unlink = || fs::unlinkat(&place.folder.fd, &*place.name, flags);
        self.change(|| unlink().map_err(|cause| place.error("remove", cause)))?;
        self.forget_everything();
        Ok(())
    }
}

/// Refuses to take away a mount point, or one of the links that stand for a system folder, such as `/bin`.
pub(super) fn check_replaceable(place: &Place, found: &Metadata) -> Result<()> {
    let path = place.path();
    if system_folders::is_vital(&path) {
        return Err(Error::new(format!("{path} is a system folder, which is never deleted or replaced")));
    }
    if place.is_boundary(found)? {
        return Err(Error::new(format!("{path} is a mount point, so it is not removed")));
    }
    Ok(())
}
