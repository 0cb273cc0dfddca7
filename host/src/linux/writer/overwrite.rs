//! Changing a file that is itself a mount point, as `/etc/hosts` is in a container. No rename can replace one.

use std::fs::File;
use std::io;
use std::io::Read;
use std::os::unix::fs::FileExt;

use rustix::fs;
use rustix::fs::{Mode, OFlags};

use super::{Attributes, Writer};
use crate::backups::Version;
use crate::machine::Metadata;
use crate::machine::files::read_all;
use crate::machine::place::Place;
use crate::{Error, Result};

impl Writer<'_> {
    /// Gives the file at `target` the content and attributes of `candidate`.
    pub(super) fn overwrite(
        &self,
        (target, found): (&Place, &Metadata),
        (candidate, written): (&Place, &Metadata),
        backup: Option<Version>,
    ) -> Result<()> {
        let new = read_all(candidate, written)?;
        let flags = OFlags::RDWR | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = fs::openat(&target.folder.fd, target.os_name(), flags, Mode::empty());
        let file = File::from(file.map_err(|cause| target.error("write", cause))?);
        if !Metadata::of(&file, &target.path())?.is_same_file(found) {
            return Err(Error::new(format!("{} changed while it was being written", target.path())));
        }
        // A power cut can tear this write, so the backup must be on the disk before it.
        if let Some(backup) = backup {
            File::open(&backup.stored_at)
                .and_then(|it| it.sync_all())
                .map_err(|cause| target.error("back up", cause))?;
        }
        // These come first, since they may be what keeps the new content private.
        let (uid, gid, mode) = (Some(written.uid), Some(written.gid), Some(written.mode));
        self.set_attributes_at(target, Attributes { uid, gid, mode })?;
        self.change(|| write_over(&file, &new).map_err(|cause| target.error("write", cause)))
    }
}

fn write_over(mut file: &File, new: &[u8]) -> io::Result<()> {
    let mut old = Vec::new();
    file.read_to_end(&mut old)?;
    let write = |content: &[u8]| {
        // The part that needs new space goes first, so that a full disk stops this before old bytes are lost.
        let (head, tail) = content.split_at(old.len().min(content.len()));
        file.write_all_at(tail, head.len() as u64)?;
        file.write_all_at(head, 0)?;
        file.set_len(content.len() as u64)?;
        file.sync_all()
    };
    write(new).inspect_err(|_| drop(write(&old)))
}
