//! `fact.privileged_programs`.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use dscc_model::Value;

use crate::mounts::LiveMount;
use crate::{Error, Machine, Result, mounts};

pub(super) fn fact(machine: &Machine) -> Result<Value> {
    let mounts = mounts::all(machine)?;
    let mount_points: HashSet<_> = mounts.iter().map(|mount| Path::new(&mount.path)).collect();
    let mut folders: Vec<PathBuf> =
        mounts.iter().filter(|it| is_searched(it)).map(|it| (&it.path).into()).collect();
    let mut found = Vec::new();
    while let Some(folder) = folders.pop() {
        let mut visit = || -> std::io::Result<()> {
            for entry in std::fs::read_dir(&folder)? {
                let entry = entry?;
                let kind = entry.file_type()?;
                if kind.is_dir() {
                    folders.extend(Some(entry.path()).filter(|path| !mount_points.contains(&**path)));
                } else if kind.is_file()
                    && unless_gone(entry.metadata())?.is_some_and(|it| it.mode() & 0o6000 != 0)
                {
                    found.push(entry.path().to_string_lossy().into_owned());
                }
            }
            Ok(())
        };
        unless_gone(visit()).map_err(|cause| Error::io("search", folder.display(), cause))?;
    }
    found.sort_unstable();
    Ok(Value::list(found))
}

/// Things vanish during a walk, and a single file can be a mount point.
fn unless_gone<T>(result: std::io::Result<T>) -> std::io::Result<Option<T>> {
    match result {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// Filesystems on no disk of their own are the kernel's, remote, or containers' copies of what is on one.
fn is_searched(mount: &LiveMount) -> bool {
    let is_local =
        mount.source.starts_with("/dev/") || ["tmpfs", "zfs"].contains(&&*mount.fstype) || mount.path == "/";
    is_local && !mount.flags.split(',').any(|flag| matches!(flag, "nosuid" | "noexec"))
}
