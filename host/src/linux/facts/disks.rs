//! The facts that take a walk over whole filesystems.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, DirEntry, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use dscc_model::Value;

use crate::mounts::LiveMount;
use crate::{Error, Machine, Result, mounts};

/// What is in these belongs to containers, whose accounts the machine does not know.
const CONTAINER_STORAGE: [&str; 9] = [
    "/var/lib/containerd",
    "/var/lib/containers",
    "/var/lib/docker",
    "/var/lib/incus",
    "/var/lib/kubelet",
    "/var/lib/lxc",
    "/var/lib/lxd",
    "/var/lib/rancher",
    "/var/snap/lxd",
];

pub(super) fn privileged_programs(machine: &Machine) -> Result<Value> {
    let is_searched = |mount: &LiveMount| {
        (is_disk(mount) || mount.fstype == "tmpfs")
            && !mount.flags.split(',').any(|flag| matches!(flag, "nosuid" | "noexec"))
    };
    let mut programs = Vec::new();
    walk(machine, is_searched, &[], |found| {
        if found.metadata.is_file() && found.metadata.mode() & 0o6000 != 0 {
            programs.push(found.path());
        }
    })?;
    Ok(sorted(programs))
}

pub(super) fn loose_paths(machine: &Machine) -> Result<Value> {
    // Nobody can write to an image such as a snap's, and its ids are those of the machine that made it.
    let is_searched =
        |mount: &LiveMount| is_disk(mount) && !["squashfs", "iso9660", "udf"].contains(&&*mount.fstype);
    let (mut open_files, mut open_folders) = (Vec::new(), Vec::new());
    let mut owners = Strangers::besides(machine.users()?.iter().map(|user| user.uid));
    let mut groups = Strangers::besides(machine.groups()?.iter().map(|group| group.gid));
    walk(machine, is_searched, &CONTAINER_STORAGE, |found| {
        let Found { metadata, folder, .. } = *found;
        if metadata.is_file() && metadata.mode() & 0o002 != 0 {
            open_files.push(found.path());
        }
        if metadata.is_dir() && metadata.mode() & 0o1002 == 0o002 {
            open_folders.push(found.path());
        }
        owners.note(metadata.uid(), folder.map(Metadata::uid), found);
        groups.note(metadata.gid(), folder.map(Metadata::gid), found);
    })?;
    Ok(Value::map([
        ("open_files", sorted(open_files)),
        ("open_folders", sorted(open_folders)),
        ("no_owner", owners.unknown(|id| Ok(machine.user(id)?.is_some()))?),
        ("no_group", groups.unknown(|id| Ok(machine.group(id)?.is_some()))?),
    ]))
}

/// The paths of ids that no local account has.
struct Strangers {
    local: Vec<u32>,
    paths: BTreeMap<u32, Vec<String>>,
}

impl Strangers {
    fn besides(local: impl Iterator<Item = u32>) -> Self {
        let mut local: Vec<_> = local.collect();
        local.sort_unstable();
        Self { local, paths: BTreeMap::new() }
    }

    fn note(&mut self, id: u32, id_of_folder: Option<u32>, found: &Found) {
        if id_of_folder != Some(id) && self.local.binary_search(&id).is_err() {
            self.paths.entry(id).or_default().push(found.path());
        }
    }

    /// Those that a directory service does not know either.
    fn unknown(self, exists: impl Fn(&str) -> Result<bool>) -> Result<Value> {
        let mut unknown = Vec::new();
        for (id, paths) in self.paths {
            if !exists(&id.to_string())? {
                unknown.extend(paths);
            }
        }
        Ok(sorted(unknown))
    }
}

fn sorted(mut paths: Vec<String>) -> Value {
    paths.sort_unstable();
    Value::list(paths)
}

/// Filesystems on no disk of their own are the kernel's, remote, or containers' copies of what is on one.
fn is_disk(mount: &LiveMount) -> bool {
    mount.source.starts_with("/dev/") || mount.fstype == "zfs" || mount.path == "/"
}

struct Found<'a> {
    /// Few paths are wanted, so each is put together only then.
    place: &'a dyn Fn() -> PathBuf,
    metadata: &'a Metadata,
    /// That of the folder which holds it; `None` for a mount point.
    folder: Option<&'a Metadata>,
}

impl Found<'_> {
    fn path(&self) -> String {
        (self.place)().to_string_lossy().into_owned()
    }
}

/// Visits everything on the chosen filesystems, and follows no link.
fn walk(
    machine: &Machine,
    is_searched: impl Fn(&LiveMount) -> bool,
    left_out: &[&str],
    mut visit: impl FnMut(&Found),
) -> Result<()> {
    let mounts = mounts::all(machine)?;
    let mount_points = mounts.iter().map(|mount| mount.path.as_str());
    let boundaries: HashSet<_> = mount_points.chain(left_out.iter().copied()).map(Path::new).collect();
    let mut folders = Vec::new();
    for mount in mounts.iter().filter(|mount| is_searched(mount)) {
        let path = Path::new(&mount.path);
        if left_out.iter().any(|folder| path.starts_with(folder)) {
            continue;
        }
        let metadata = unless_gone(path.symlink_metadata());
        // A single file can be a mount point. The folder that holds it visits it.
        if let Some(metadata) = metadata.map_err(|cause| Error::io("search", &mount.path, cause))?
            && metadata.is_dir()
        {
            visit(&Found { place: &|| path.into(), metadata: &metadata, folder: None });
            folders.push((path.to_owned(), metadata));
        }
    }
    while let Some((path, folder)) = folders.pop() {
        let visit_entry = |entry: io::Result<DirEntry>| {
            let entry = entry?;
            // Even a look at a mount point can hang, if its server is gone.
            let inner = entry.file_type()?.is_dir().then(|| entry.path());
            if inner.as_deref().is_some_and(|inner| boundaries.contains(inner)) {
                return Ok(());
            }
            let Some(metadata) = unless_gone(entry.metadata())? else { return Ok(()) };
            visit(&Found { place: &|| entry.path(), metadata: &metadata, folder: Some(&folder) });
            folders.extend(inner.map(|inner| (inner, metadata)));
            Ok(())
        };
        let visited = fs::read_dir(&path).and_then(|mut entries| entries.try_for_each(visit_entry));
        unless_gone(visited).map_err(|cause| Error::io("search", path.display(), cause))?;
    }
    Ok(())
}

/// Things vanish during a walk.
fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}
