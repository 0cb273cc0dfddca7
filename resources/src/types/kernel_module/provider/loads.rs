//! The parameters that a module was loaded with, which the kernel often does not show.

use std::collections::BTreeMap;

use dscc_host::{Machine, Result, Store, Writer};
use serde::{Deserialize, Serialize};

use super::Setup;

const RECORD: &str = "modules.json";

type Parameters = BTreeMap<String, String>;

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Loads {
    boot: String,
    modules: BTreeMap<String, Load>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Load {
    /// Of the module's folder in /sys, which is another one for each load.
    inode: u64,
    loaded_with: Parameters,
    /// What the files had for the next boot.
    saved: Parameters,
}

fn boot_id(machine: &Machine) -> Result<String> {
    Ok(machine.read_text("/proc/sys/kernel/random/boot_id")?.unwrap_or_default().trim().into())
}

fn inode(machine: &Machine, name: &str) -> Result<Option<u64>> {
    Ok(machine.stat(&format!("/sys/module/{name}"))?.map(|folder| folder.inode))
}

/// What is known: the record of this load, or else the lines that were there before this boot.
pub(super) fn loaded_with(machine: &Machine, store: &Store, name: &str) -> Result<Parameters> {
    let Loads { boot, mut modules } = store.load(RECORD)?;
    let saved_before = match modules.remove(name) {
        Some(load) if boot != boot_id(machine)? => load.saved,
        Some(load) if Some(load.inode) == inode(machine, name)? => return Ok(load.loaded_with),
        _ => Parameters::new(),
    };
    let statistics = machine.read_text("/proc/stat")?.unwrap_or_default();
    let booted = statistics.lines().find_map(|line| line.strip_prefix("btime ")?.parse().ok()).unwrap_or(0);
    let mut known = Parameters::new();
    for (parameter, (origin, value)) in Setup::of(machine, name)?.parameters {
        if saved_before.get(&parameter) == Some(&value)
            || machine.stat(&origin.path)?.is_some_and(|file| file.modified < booted)
        {
            known.insert(parameter, value);
        }
    }
    Ok(known)
}

/// Keeps what is known of each loaded module, before and after the files change. `just_loaded` has what they say.
pub(super) fn record(writer: &Writer, just_loaded: Option<&str>) -> Result<()> {
    let mut loads = Loads { boot: boot_id(writer)?, ..Loads::default() };
    for (name, setup) in Setup::all(writer)?.iter().filter(|(_, setup)| !setup.parameters.is_empty()) {
        let Some(inode) = inode(writer, name)? else { continue };
        let saved: Parameters = setup
            .parameters
            .iter()
            .map(|(parameter, (_, value))| (parameter.clone(), value.clone()))
            .collect();
        let loaded_with = if just_loaded == Some(name) {
            saved.clone()
        } else {
            loaded_with(writer, writer.store(), name)?
        };
        loads.modules.insert(name.clone(), Load { inode, loaded_with, saved });
    }
    writer.store().save(RECORD, &loads)
}
