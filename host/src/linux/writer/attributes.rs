//! Owner, group and mode: judged, changed in place, and carried over to a file's replacement.

use std::fs::File;
use std::os::fd::AsRawFd;

use rustix::fs;
use rustix::fs::{AtFlags, Gid, Mode, OFlags, Uid, XattrFlags};
use rustix::io::Errno;

use super::{Attributes, Writer};
use crate::machine::place::{ACL, Exposure, Place};
use crate::machine::{FileKind, Metadata};
use crate::{Error, Result};

impl Attributes {
    pub fn mode(mode: u32) -> Self {
        Self { mode: Some(mode), ..Self::default() }
    }

    /// Only those that differ from `found`.
    fn changes_to(self, found: &Metadata) -> Self {
        let differing = |wanted: Option<u32>, actual| wanted.filter(|wanted| *wanted != actual);
        Self {
            uid: differing(self.uid, found.uid),
            gid: differing(self.gid, found.gid),
            mode: differing(self.mode, found.mode),
        }
    }

    fn changes_owner(self) -> bool {
        self.uid.is_some() || self.gid.is_some()
    }

    /// Gives a new, still private file these attributes, and for the rest those of the file that it replaces.
    pub fn give_to_replacement(
        self,
        new: &File,
        old: Option<(&File, &Metadata)>,
        default_mode: u32,
    ) -> rustix::io::Result<()> {
        let kept = old.map(|(_, old)| old);
        let owner = Self {
            uid: self.uid.or(kept.map(|old| old.uid)),
            gid: self.gid.or(kept.map(|old| old.gid)),
            mode: None,
        };
        let owner = owner.changes_to(&fs::fstat(new)?.into());
        if owner.changes_owner() {
            fs::fchown(new, owner.uid.map(Uid::from_raw), owner.gid.map(Gid::from_raw))?;
        }
        if let Some((old, _)) = old {
            copy_extended_attributes(old, new)?;
        }
        let mode = self.mode.or(kept.map(|old| self.surviving_mode(old))).unwrap_or(default_mode);
        fs::fchmod(new, Mode::from_raw_mode(mode))
    }

    /// A program must not stay setuid or setgid for a new owner unless `mode` says so.
    fn surviving_mode(self, old: &Metadata) -> u32 {
        if self.changes_to(old).changes_owner() { old.mode & !0o6000 } else { old.mode }
    }
}

/// ACLs and the SELinux label live here. What vouches for the old content must not vouch for the new.
fn copy_extended_attributes(old: &File, new: &File) -> rustix::io::Result<()> {
    const NOT_KEPT: [&[u8]; 4] = [b"", b"security.capability", b"security.ima", b"security.evm"];
    let mut names = match fs::flistxattr_query(old) {
        Err(Errno::NOTSUP) => return Ok(()),
        size => vec![0; size?],
    };
    if !names.is_empty() {
        let size = fs::flistxattr(old, &mut names[..])?;
        names.truncate(size);
    }
    // The folder may have handed down an ACL that the old file did not have.
    let _ = fs::fremovexattr(new, ACL);
    for name in names.split(|byte| *byte == 0).filter(|name| !NOT_KEPT.contains(name)) {
        let mut value = vec![0; 64 << 10];
        let size = fs::fgetxattr(old, name, &mut value[..])?;
        match fs::fsetxattr(new, name, &value[..size], XattrFlags::empty()) {
            Err(Errno::NOTSUP) => {}
            set => set?,
        }
    }
    Ok(())
}

impl Writer<'_> {
    /// Changes several things, whose entries in the record share a sync. One that fails does not hold up the rest.
    pub fn set_attributes_of_all(&self, all: &[(Place, Metadata, Attributes)]) -> Result<()> {
        if all.len() > 1 {
            for (place, found, attributes) in all {
                let _ = self.record_attributes_ahead(place, found, *attributes);
            }
        }
        let outcomes = all.iter().map(|(place, _, attributes)| self.set_attributes_at(place, *attributes));
        outcomes.fold(Ok(()), Result::and)
    }

    /// Changes the thing itself, even if it is a link.
    pub fn set_attributes_at(&self, place: &Place, attributes: Attributes) -> Result<()> {
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let pinned = fs::openat(&place.folder.fd, place.os_name(), flags, Mode::empty());
        let pinned = pinned.map_err(|cause| place.error("change", cause))?;
        let found = Metadata::of(&pinned, &place.path())?;
        let changes = attributes.changes_to(&found);
        if changes == Attributes::default() {
            return Ok(());
        }
        let is_exposed = self.is_root() && place.folder.exposure()? != Exposure::Private;
        if is_exposed && found.kind != FileKind::Directory && found.links > 1 {
            let path = place.path();
            return Err(Error::new(format!(
                "{path} has another name and is in a folder that other users can write to, so it is not changed"
            )));
        }
        (self.guards.attributes)(self, &place.path(), found.kind, changes)?;
        self.record_attributes(place, &found, changes)?;
        self.journal.changes.borrow_mut().note_attributes(place.path(), found);
        self.seen.borrow_mut().remove(&place.path());
        self.change(|| {
            if changes.changes_owner() {
                let (uid, gid) = (changes.uid.map(Uid::from_raw), changes.gid.map(Gid::from_raw));
                let changed =
                    fs::chownat(&pinned, "", uid, gid, AtFlags::EMPTY_PATH | AtFlags::SYMLINK_NOFOLLOW);
                changed.map_err(|cause| place.error("change the owner of", cause))?;
            }
            // A link has no mode of its own.
            if found.kind == FileKind::Link {
                return Ok(());
            }
            // Changing the owner can clear bits, so the mode is set even if it was right.
            let Some(mode) = attributes.mode else { return Ok(()) };
            let mode = Mode::from_raw_mode(mode);
            let changed = if is_exposed {
                // chmod has no way not to follow a link, other than through the file that we hold.
                fs::chmod(format!("/proc/self/fd/{}", pinned.as_raw_fd()), mode)
            } else {
                fs::chmodat(&place.folder.fd, place.os_name(), mode, AtFlags::empty())
            };
            changed.map_err(|cause| place.error("change the mode of", cause))
        })
    }
}
