//! Whether an option is in effect on a live mount.

use dscc_host::mounts::{self, LiveMount};
use dscc_model::mount_table::{split_options, unescape};

use crate::common::is_below;
use crate::prelude::provider::*;
use crate::types::mount::options::{MountOption, OptionSet, in_bytes};

/// `None` for an option that has no live form, or that [`test_ceiling`] judges.
pub(super) fn has(machine: &Machine, live: &LiveMount, option: &MountOption) -> Result<Option<bool>> {
    if let Some((kind, is_recursive)) = option.propagation() {
        let all = mounts::all(machine)?;
        let inside = all.iter().filter(|mount| is_recursive && is_below(&mount.path, &live.path));
        return Ok(Some(inside.chain([live]).all(|mount| propagates(mount, kind))));
    }
    if live.fstype == "tmpfs" && option.name == "size" && option.text.ends_with('%') {
        // Half of the memory is the default, which the kernel may leave out.
        let size = split_options(&live.options).find(|option| option.starts_with("size="));
        let share = size.map_or(Some("size=50%".into()), as_share_of_memory);
        return Ok(Some(share.is_some_and(|share| share == option.text)));
    }
    if !option.is_shown_by_kernel() || matches!(option.name, "rsize" | "wsize") {
        return Ok(None);
    }
    let id = match option.account() {
        Some(user) if option.name == "uid" => machine.uid(user)?,
        Some(group) => machine.gid(group)?,
        None => None,
    };
    let option = id.map_or_else(|| option.clone(), |id| option.with_value(id));
    let options = if option.is_per_mount() { live.options.clone() } else { all_options(machine, live)? };
    Ok(Some(OptionSet::from_kernel(&options, &live.fstype).has(&option)))
}

fn propagates(mount: &LiveMount, kind: &str) -> bool {
    let is = |tag: &str| mount.propagation.iter().any(|own| own == tag);
    match kind {
        "private" => !is("shared") && !is("master"),
        "slave" => is("master"),
        _ => is(kind),
    }
}

/// The table of mounts leaves out what an ext4 filesystem has by its own defaults, which `tune2fs` sets.
fn all_options(machine: &Machine, live: &LiveMount) -> Result<String> {
    let disk = if live.fstype.starts_with("ext") { mounts::disk(machine, live)? } else { None };
    let Some((_, name)) = disk.as_deref().and_then(|disk| disk.rsplit_once('/')) else {
        return Ok(live.options.clone());
    };
    let own = machine.read_text(&format!("/proc/fs/ext4/{name}/options"))?.unwrap_or_default();
    Ok(format!("{},{}", own.replace('\n', ","), live.options))
}

/// A server may grant less than `rsize` or `wsize` asks for. That passes only if this mount is known to have asked.
pub(super) fn test_ceiling(
    machine: &Machine,
    live: &LiveMount,
    option: &MountOption,
    findings: &mut Findings,
) -> Result<()> {
    let Some(wanted) = option.ceiling() else { return Ok(()) };
    let size_in = |list: &str| OptionSet::from_kernel(list, &live.fstype).get(option.name)?.ceiling();
    let (granted, asked) = (size_in(&live.options), asked_options(machine, live)?.map(|list| size_in(&list)));
    if granted == Some(wanted) {
        return Ok(());
    }
    let may_be_capped = granted.is_some_and(|granted| granted < wanted);
    let passes = may_be_capped && asked == Some(Some(wanted));
    let actual = granted.map(|size| size.to_string());
    let finding = findings
        .judge(&live.path, "options", passes, actual, wanted.to_string())
        .labelled(format!("the live {}", option.name))
        .now();
    if passes {
        finding.tolerated().remarking("the mount asked for that, and was granted less");
    } else if may_be_capped && asked.is_none() {
        finding
            .unfixable()
            .remarking("the server may grant no more; ask for the live size, or mount it anew");
    } else {
        finding.needing_reboot("unmount it, or a reboot is needed");
    }
    Ok(())
}

/// The options that mount.nfs was given, which it notes in util-linux's table.
fn asked_options(machine: &Machine, live: &LiveMount) -> Result<Option<String>> {
    let table = machine.read_text("/run/mount/utab")?.unwrap_or_default();
    let field = |line: &str, start| line.split(' ').find_map(|word| word.strip_prefix(start)).map(unescape);
    let line = table.lines().rfind(|line| field(line, "TARGET=").as_ref() == Some(&live.path));
    Ok(line.and_then(|line| field(line, "ATTRS=")))
}

/// The kernel shows `size=50%` in kilobytes. Saved in that form, it would not follow a change of the machine's size.
pub(super) fn as_share_of_memory(option: &str) -> Option<String> {
    // The kernel's count of its memory moves a little, mostly while it boots.
    const LEEWAY_IN_THOUSANDTHS: u64 = 3;
    let size = in_bytes(option.strip_prefix("size=")?)?;
    // A size that somebody chose is a round one.
    let is_round = size.is_multiple_of(1 << 20);
    let system = rustix::system::sysinfo();
    let memory = system.totalram * u64::from(system.mem_unit);
    let share = (1..=1000).find(|share| {
        let exact = memory * share / 100;
        exact.abs_diff(size) <= if is_round { 4096 } else { exact * LEEWAY_IN_THOUSANDTHS / 1000 }
    })?;
    Some(format!("size={share}%"))
}
