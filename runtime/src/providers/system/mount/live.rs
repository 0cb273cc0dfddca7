//! What the kernel has mounted.

use std::collections::HashSet;
use std::rc::Rc;

use dscc_model::Value;
use dscc_model::builtins::system::fstab::unescape;
use dscc_model::builtins::system::mount_options::OptionSet;

use crate::{Error, Machine, Result};

#[derive(Debug, Clone)]
pub struct LiveMount {
    pub path: String,
    pub source: String,
    pub fstype: String,
    /// `major:minor`
    pub device: String,
    /// The options of this mount point alone.
    pub flags: String,
    /// Those, and the options of its filesystem.
    pub options: String,
}

/// Of several at one path, only the one on top.
pub fn all(machine: &Machine) -> Result<Rc<Vec<LiveMount>>> {
    const TABLE: &str = "/proc/self/mountinfo";
    machine.cached("", || {
        // Not through the machine: only the reader can follow /proc/self.
        let table = std::fs::read(TABLE).map_err(|cause| Error::io("read", TABLE, cause))?;
        let (mut mounts, mut paths) = (Vec::new(), HashSet::new());
        for line in String::from_utf8_lossy(&table).lines().rev() {
            let mount =
                parse(line).ok_or_else(|| Error::new(format!("{TABLE} has a line of an unknown form")))?;
            if paths.insert(mount.path.clone()) {
                mounts.push(mount);
            }
        }
        mounts.reverse();
        Ok(mounts)
    })
}

fn parse(line: &str) -> Option<LiveMount> {
    let (own, filesystem) = line.split_once(" - ")?;
    let (own, filesystem): (Vec<_>, Vec<_>) = (own.split(' ').collect(), filesystem.splitn(3, ' ').collect());
    let ([_, _, device, _, path, flags, ..], [fstype, source, shared]) = (&own[..], &filesystem[..]) else {
        return None;
    };
    // Each list starts with `rw` or `ro`, and either `ro` stops writes.
    let access = if flags.starts_with("ro") || shared.starts_with("ro") { "ro" } else { "rw" };
    Some(LiveMount {
        path: unescape(path),
        source: unescape(source),
        fstype: unescape(fstype),
        device: (*device).into(),
        flags: (*flags).into(),
        options: [access, flags.get(2..)?, shared.get(2..)?].concat(),
    })
}

pub(super) fn at(machine: &Machine, path: &str) -> Result<Option<LiveMount>> {
    let mounts = all(machine)?;
    let find = |path: &str| mounts.iter().find(|mount| mount.path == path).cloned();
    // Links are resolved only if need be, since touching a dead network mount hangs.
    match find(path) {
        None => Ok(find(&machine.real_path(path)?)),
        found => Ok(found),
    }
}

pub fn fact(machine: &Machine) -> Result<Value> {
    Ok(Value::list(all(machine)?.iter().map(|mount| {
        Value::map([
            ("path", mount.path.as_str().into()),
            ("source", mount.source.as_str().into()),
            ("fstype", mount.fstype.as_str().into()),
            ("options", Value::list(OptionSet::split(&mount.options))),
        ])
    })))
}

#[cfg(test)]
mod tests {
    use dscc_model::builtins::system::fstab::escape;
    use proptest::prelude::*;

    use super::parse;

    #[test]
    fn a_filesystem_that_errors_made_read_only_counts_as_such() {
        let mount = parse("29 1 8:1 / / rw,relatime shared:1 master:2 - ext4 /dev/root ro,errors=remount-ro")
            .unwrap();
        assert_eq!(mount.options, "ro,relatime,errors=remount-ro");
    }

    proptest! {
        #![proptest_config(dscc_testkit::seeded(128))]

        #[test]
        fn any_path_and_source_are_read_back(path in "/[a \\\\\t\n0-7é-]{0,12}", source in "[a -]{0,6}") {
            let mount = parse(&format!("1 2 0:3 / {} rw - tmpfs {} rw", escape(&path), escape(&source))).unwrap();
            prop_assert_eq!((mount.path, mount.source), (path, source));
        }
    }
}
