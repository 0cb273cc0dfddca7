//! Where deleting or changing a tree stops: at mount points and at the system's own folders.

use std::collections::HashMap;
use std::os::fd::{AsRawFd, OwnedFd};

use dscc_model::system_folders;
use rustix::fs;
use rustix::fs::{AtFlags, Mode, OFlags, StatxAttributes, StatxFlags};

use super::place::Place;
use super::{FileKind, Machine, Metadata};
use crate::{Error, Result};

impl Place {
    /// Whether something is mounted here. A bind mount, of a folder or of one file, counts too.
    pub fn is_mount_point(&self) -> Result<bool> {
        let flags = AtFlags::SYMLINK_NOFOLLOW | AtFlags::NO_AUTOMOUNT;
        if let Ok(found) = fs::statx(&self.folder.fd, self.os_name(), flags, StatxFlags::empty())
            && found.stx_attributes_mask.contains(StatxAttributes::MOUNT_ROOT)
        {
            return Ok(found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT));
        }
        self.is_on_another_mount()
    }

    /// For kernels before 5.8, which do not say so outright.
    fn is_on_another_mount(&self) -> Result<bool> {
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let own = fs::openat(&self.folder.fd, self.os_name(), flags, Mode::empty());
        let own = own.map_err(|cause| self.error("inspect", cause))?;
        match (mount_id(&own), mount_id(&self.folder.fd)) {
            (Some(own), Some(around)) => Ok(own != around),
            _ => {
                Err(Error::new(format!("cannot tell whether {} is a mount point without /proc", self.path())))
            }
        }
    }

    /// Whether another filesystem starts here. A btrfs subvolume does so without being mounted.
    pub fn is_boundary(&self, found: &Metadata) -> Result<bool> {
        if found.kind == FileKind::Directory
            && found.device != Metadata::of(&self.folder.fd, &self.folder.path)?.device
        {
            return Ok(true);
        }
        self.is_mount_point()
    }
}

fn mount_id(open: &OwnedFd) -> Option<String> {
    let info = std::fs::read_to_string(format!("/proc/self/fdinfo/{}", open.as_raw_fd())).ok()?;
    info.lines().find_map(|line| line.strip_prefix("mnt_id:")).map(str::to_owned)
}

/// The name of each system folder, by its device and inode.
struct SystemFolders(HashMap<(u64, u64), &'static str>);

impl Machine {
    /// The system folder that this one is, though a link or a bind mount may have given it another name.
    pub fn system_folder(&self, folder: &Metadata) -> Result<Option<&'static str>> {
        let find = || {
            let mut known = HashMap::new();
            for name in system_folders::all() {
                if let Ok(found) = fs::stat(name).map(Metadata::from) {
                    known.entry((found.device, found.inode)).or_insert(name);
                }
            }
            Ok(SystemFolders(known))
        };
        Ok(self.cached("", find)?.0.get(&(folder.device, folder.inode)).copied())
    }
}

#[cfg(test)]
mod tests {
    use dscc_testkit::root::{inside, sh};

    use crate::Machine;

    #[test]
    fn the_way_for_old_kernels_agrees_with_the_way_for_new_ones() {
        inside(|| {
            sh(
                "cd /srv; mkdir folder bound; touch file mounted; mount --bind folder bound; mount --bind file mounted",
            );
            for (name, expected) in [("folder", false), ("bound", true), ("file", false), ("mounted", true)] {
                let place = Machine::default().locate(&format!("/srv/{name}")).unwrap().unwrap();
                assert_eq!(
                    (place.is_mount_point(), place.is_on_another_mount()),
                    (Ok(expected), Ok(expected))
                );
            }
        });
    }
}
