//! Keeps a machine able to boot.

use dscc_host::{Error, Machine, Result, mounts};

use super::super::normal_name;
use super::wish::Wish;
use super::words::{for_kernel, name_and_value};
use crate::linux::boot::kernel_arguments;
use crate::types::mount::provider::wanted::resolve;

/// These lead to the root filesystem. A name that ends in a dot stands for its family.
const FINDS_ROOT: &str = "BOOT_IMAGE boot cryptdevice cryptopts initrd netroot nfsroot noinitrd ostree rd.auto rd.dm. \
    rd.iscsi. rd.luks rd.luks. rd.lvm rd.lvm. rd.md rd.md. ro root rootflags rootfstype rw";
/// With these, a boot can end before the network is up.
const CAN_STOP_BOOT: &str = "1 S break emergency fips init rd.break rd.rescue rd.systemd.break rd.systemd.unit rdinit rescue s single \
    systemd.break systemd.confirm_spawn systemd.run systemd.unit";

fn lists(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|known| known == name || (known.ends_with('.') && name.starts_with(known)))
}

pub(super) fn is_never_added(name: &str) -> bool {
    lists(FINDS_ROOT, name) || lists(CAN_STOP_BOOT, name)
}

/// Why Set must not act on this wish.
pub(super) fn objection(wish: &Wish) -> Option<&'static str> {
    if lists(FINDS_ROOT, &wish.name) {
        Some("a boot needs this argument to find its files, so dscc never changes it")
    } else if lists(CAN_STOP_BOOT, &wish.name) && !wish.is_absent {
        Some("this argument can stop a boot, so dscc never adds it")
    } else {
        None
    }
}

/// A new menu also takes in whatever else has changed since the last. What a boot depends on must be as it is in the
/// old menu, or in the running kernel.
pub(super) fn check_boots_alike(machine: &Machine, old: &[String], new: &[String]) -> Result<()> {
    let (old, new, running) = (for_kernel(old), for_kernel(new), kernel_arguments(machine)?);
    let refusal = |what: String| {
        Err(Error::new(format!("the new one {what}; check GRUB's defaults, and make the menu by hand")))
    };
    let root = |words: &[String]| {
        words
            .iter()
            .rev()
            .find_map(|word| word.strip_prefix("root="))
            .map(|it| resolve(machine, it))
            .transpose()
    };
    let mounted = mounts::at(machine, "/")?.map(|mount| resolve(machine, &mount.source)).transpose()?;
    let new_root = root(new)?;
    if new_root != root(old)? && (new_root.is_none() || ![root(&running)?, mounted].contains(&new_root)) {
        return refusal(format!("has another root, {}", new_root.as_deref().unwrap_or("none")));
    }
    let is_among = |list, word: &str| {
        let name = normal_name(name_and_value(word).0);
        lists(list, &name) && !["root", "ro", "rw"].contains(&&*name)
    };
    for word in old.iter().filter(|word| is_among(FINDS_ROOT, word)) {
        if running.contains(word) && !new.contains(word) {
            return refusal(format!("lacks {word}"));
        }
    }
    for word in new.iter().filter(|word| is_among(FINDS_ROOT, word) || is_among(CAN_STOP_BOOT, word)) {
        if !running.contains(word) && !old.contains(word) {
            return refusal(format!("adds {word}"));
        }
    }
    Ok(())
}
