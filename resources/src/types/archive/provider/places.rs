//! Steps in a tree of files. Each is relative to an open folder, and none follows a link.

use dscc_host::machine::place::Place;
use rustix::fs::{self, AtFlags, Gid, Mode, RenameFlags, Uid};
use rustix::io::Errno;

use crate::prelude::provider::*;

/// Each level holds a folder or two open.
pub const DEEPEST: usize = 200;

/// The place of `key` below `root`; `None` if something on the way is no folder.
pub fn below(root: &Place, key: &str) -> Result<Option<Place>> {
    let mut place = root.clone();
    for name in key.split('/').skip(1) {
        let Some(folder) = place.enter()? else { return Ok(None) };
        place = folder.child(name);
    }
    Ok(Some(place))
}

/// The same, where those folders must be there.
pub fn reach(root: &Place, key: &str) -> Result<Place> {
    below(root, key)?.ok_or_else(|| root.error("find a folder in", Errno::NOENT))
}

pub fn look(root: &Place, key: &str) -> Result<Option<(Place, Metadata)>> {
    let Some(place) = below(root, key)? else { return Ok(None) };
    Ok(place.metadata()?.map(|found| (place, found)))
}

/// What a folder holds; nothing for anything else.
pub fn children(place: &Place, found: &Metadata) -> Result<Vec<Place>> {
    let Some(folder) = place.enter()? else { return Ok(Vec::new()) };
    if folder.path.matches('/').count() > 2 * DEEPEST {
        return Err(place.error("enter", Errno::NAMETOOLONG));
    }
    Ok(place.names(found)?.iter().map(|name| folder.child(name)).collect())
}

pub fn parent(key: &str) -> &str {
    key.rsplit_once('/').unwrap_or_default().0
}

/// Only its owner can enter it.
pub fn make_folder(place: &Place) -> Result<()> {
    fs::mkdirat(&place.folder.fd, place.os_name(), Mode::RWXU).map_err(|cause| place.error("make", cause))
}

pub fn hard_link(from: &Place, to: &Place) -> rustix::io::Result<()> {
    fs::linkat(&from.folder.fd, from.os_name(), &to.folder.fd, to.os_name(), AtFlags::empty())
}

pub fn rename(from: &Place, to: &Place) -> Result<()> {
    fs::renameat(&from.folder.fd, from.os_name(), &to.folder.fd, to.os_name())
        .map_err(|cause| to.error("replace", cause))
}

pub fn exchange(one: &Place, other: &Place) -> rustix::io::Result<()> {
    fs::renameat_with(&one.folder.fd, one.os_name(), &other.folder.fd, other.os_name(), RenameFlags::EXCHANGE)
}

/// Tells whether it is gone. A folder that holds something, or on which something is mounted, stays.
pub fn remove(place: &Place, found: &Metadata) -> Result<bool> {
    let is_folder = found.kind == FileKind::Directory;
    match fs::unlinkat(
        &place.folder.fd,
        place.os_name(),
        if is_folder { AtFlags::REMOVEDIR } else { AtFlags::empty() },
    ) {
        Ok(()) | Err(Errno::NOENT) => Ok(true),
        Err(Errno::NOTEMPTY | Errno::EXIST | Errno::BUSY) if is_folder => Ok(false),
        Err(cause) => Err(place.error("remove", cause)),
    }
}

/// Removes a tree of dscc's own, with no backup.
pub fn discard(place: &Place) -> Result<()> {
    let Some(found) = place.metadata()? else { return Ok(()) };
    if found.kind == FileKind::Directory && !place.is_boundary(&found)? {
        children(place, &found)?.iter().try_for_each(discard)?;
    }
    if remove(place, &found)? { Ok(()) } else { Err(place.error("remove", Errno::NOTEMPTY)) }
}

/// For a folder, or for something that nobody else can reach yet.
pub fn give(place: &Place, Attributes { uid, gid, mode }: Attributes) -> Result<()> {
    let failed = |cause| place.error("change", cause);
    let (owner, group) = (uid.map(Uid::from_raw), gid.map(Gid::from_raw));
    let found = place.metadata()?.ok_or_else(|| failed(Errno::NOENT))?;
    if found.kind == FileKind::Link {
        return fs::chownat(&place.folder.fd, place.os_name(), owner, group, AtFlags::SYMLINK_NOFOLLOW)
            .map_err(failed);
    }
    let open = place.open(&found)?;
    if uid.or(gid).is_some() {
        fs::fchown(&open, owner, group).map_err(failed)?;
    }
    mode.map_or(Ok(()), |mode| fs::fchmod(&open, Mode::from_raw_mode(mode)).map_err(failed))
}

/// Gives a staged file what `attributes` leaves open, and the access control list, of the file that it replaces.
pub fn take_after(staged: &Place, (old, found): (&Place, &Metadata), attributes: Attributes) -> Result<()> {
    // Its other names must stay as the archive has them.
    let Some(new) = staged.metadata()?.filter(|it| it.links == 1) else { return Ok(()) };
    attributes
        .give_to_replacement(&staged.open(&new)?, Some((&old.open(found)?, found)), new.mode)
        .map_err(|cause| staged.error("change", cause))
}

/// Writes all that is pending on the disk of this folder, which is quicker than a sync for each file.
pub fn sync(folder: &Place) -> Result<()> {
    let Some(found) = folder.metadata()? else { return Ok(()) };
    fs::syncfs(folder.open(&found)?).map_err(|cause| folder.error("sync", cause))
}
