//! Making and removing folders and links.

use dscc_model::system_folders;
use rustix::fs;
use rustix::fs::{AtFlags, Mode};
use rustix::io::Errno;

use super::replace::Candidate;
use super::{Attributes, Writer};
use crate::backups::Version;
use crate::machine::place::Place;
use crate::machine::{FileKind, Metadata, User};
use crate::undo::Thing;
use crate::writer::{Loss, check_not_folder};
use crate::{Error, Result};

/// Their programs make these private, and gpg complains about one that is not.
const PRIVATE_FOLDERS: [&str; 2] = [".ssh", ".gnupg"];

impl Writer<'_> {
    /// Makes a folder unless it is there, then gives it the attributes. By default a new one has mode 0755, and
    /// inside a user's home it is that user's.
    pub fn make_folder(&self, path: &str, attributes: Attributes) -> Result<()> {
        if let Some(place) = self.existing_folder(path)? {
            return self.set_attributes_at(&place, attributes);
        }
        let place = self.place_for_folder(path)?;
        self.record_path(&place, None, None, Thing::Folder)?;
        let made = || fs::mkdirat(&place.folder.fd, place.os_name(), Mode::RWXU);
        self.change(|| made().map_err(|cause| place.error("make", cause)))?;
        self.label(&place);
        // A folder inherits setgid, which is how a group shares a tree.
        let inherited = place.metadata()?.map_or(0, |made| made.mode & 0o2000);
        let mut defaults = Attributes::mode(0o755 | inherited);
        if let Some(user) =
            self.home_owner(&place)?.filter(|it| attributes.uid.is_none_or(|uid| uid == it.uid))
        {
            defaults.uid = Some(user.uid);
            if inherited == 0 {
                defaults.gid = Some(user.gid);
            }
            if PRIVATE_FOLDERS.contains(&&*place.name) || place.path() == user.home {
                defaults.mode = Some(0o700 | inherited);
            }
        }
        let Attributes { uid, gid, mode } = attributes;
        let (uid, gid, mode) = (uid.or(defaults.uid), gid.or(defaults.gid), mode.or(defaults.mode));
        self.off_record(|| self.set_attributes_at(&place, Attributes { uid, gid, mode }))
    }

    /// The user whose home a new folder is, or is in. What root has kept for itself in a home stays root's.
    fn home_owner(&self, new: &Place) -> Result<Option<User>> {
        if !self.is_root() {
            return Ok(None);
        }
        let (path, around) = (new.path(), Metadata::of(&new.folder.fd, &new.folder.path)?);
        if around.uid != 0 {
            let holds_it =
                |user: &User| self.real_path(&user.home).is_ok_and(|it| path.starts_with(&format!("{it}/")));
            return Ok(self.user(&around.uid.to_string())?.filter(holds_it));
        }
        if !path.contains("/home/") {
            return Ok(None);
        }
        Ok(self.users()?.iter().find(|user| user.home == path).cloned())
    }

    pub fn make_parents(&self, path: &str) -> Result<Place> {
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
        let found = place.metadata()?;
        let link = |backup: Option<Version>| {
            self.record_path(
                &place,
                found.as_ref(),
                backup.as_ref(),
                Thing::Link { target: target.into(), ownership: None },
            )?;
            let candidate = Candidate::beside(&place);
            fs::symlinkat(target, &place.folder.fd, candidate.0.os_name())
                .map_err(|cause| place.error("make", cause))?;
            self.change(|| candidate.rename_to(&place))
        };
        match found {
            Some(found) => {
                check_not_folder(&place, &found)?;
                check_replaceable(&place, &found)?;
                self.back_up_and(&place, &found, Loss::Replacement, link)?;
            }
            None => link(None)?,
        }
        self.forget_everything();
        Ok(())
    }

    pub(crate) fn remove_at(&self, place: &Place, found: &Metadata) -> Result<()> {
        if found.kind == FileKind::Link && system_folders::is_system_folder(&place.path()) {
            return Err(Error::new(format!("{} is a system folder, which is never deleted", place.path())));
        }
        check_not_folder(place, found)?;
        check_replaceable(place, found)?;
        (self.guards.content)(self, &place.path(), None)?;
        self.unlink(place, found, AtFlags::empty())
    }

    pub fn remove_empty_folder(&self, place: &Place, found: &Metadata) -> Result<()> {
        self.off_record(|| self.unlink(place, found, AtFlags::REMOVEDIR))
    }

    /// Removes whatever is at a place and all below it, without following a link or crossing a mount point.
    pub fn remove_tree(&self, place: &Place) -> Result<()> {
        visit_tree(place, &|place, found| match found.kind {
            FileKind::Directory => self.remove_empty_folder(place, found),
            // A purge goes on finding new files, and the record would keep each of them for ever.
            _ => self.off_record(|| self.remove_at(place, found)),
        })
    }

    /// Backs up a tree that a program is about to remove.
    pub fn back_up_tree(&self, place: &Place) -> Result<()> {
        visit_tree(place, &|place, found| self.back_up_and(place, found, Loss::Removal, |_| Ok(())))
    }

    /// Backs up a file or link that the caller is about to replace. An undoing puts it back once its place is free.
    pub fn displace(&self, place: &Place, found: &Metadata) -> Result<()> {
        self.set_aside(place, found, Loss::Replacement)
    }

    /// The same for a file of an earlier download, which may go even if there is no room to keep it.
    pub fn supersede(&self, place: &Place, found: &Metadata) -> Result<()> {
        self.set_aside(place, found, Loss::Upgrade)
    }

    fn set_aside(&self, place: &Place, found: &Metadata, loss: Loss) -> Result<()> {
        self.back_up_and(place, found, loss, |backup| {
            self.record_path(place, Some(found), backup.as_ref(), Thing::Nothing)
        })
    }

    fn unlink(&self, place: &Place, found: &Metadata, flags: AtFlags) -> Result<()> {
        let unlink = || {
            fs::unlinkat(&place.folder.fd, place.os_name(), flags)
                .map_err(|cause| place.error("remove", cause))
        };
        self.back_up_and(place, found, Loss::Removal, |backup| match self.tell_listeners() {
            Ok(()) => {
                self.record_path(place, Some(found), backup.as_ref(), Thing::Nothing)?;
                self.secure_record(&[]).and_then(|()| unlink())
            }
            // A restart is recorded before its change, except where only the change makes room for the record.
            Err(_) if self.shares_disk_with_store(place) && self.store().is_nearly_full(0) => {
                unlink().and_then(|()| self.tell_listeners())
            }
            Err(error) => Err(error),
        })?;
        self.forget_everything();
        Ok(())
    }
}

/// Visits all that is to be removed at and below a place, each folder after what it holds.
fn visit_tree(place: &Place, visit: &dyn Fn(&Place, &Metadata) -> Result<()>) -> Result<()> {
    let Some(found) = place.metadata()? else { return Ok(()) };
    if let Some(folder) = place.enter()? {
        check_replaceable(place, &found)?;
        if folder.path.len() > 4096 {
            return Err(place.error("remove", Errno::NAMETOOLONG));
        }
        place.names(&found)?.iter().try_for_each(|name| visit_tree(&folder.child(name), visit))?;
    }
    visit(place, &found)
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
