//! The parameters that a module was loaded with, which the kernel often does not show.

use std::collections::BTreeMap;

use dscc_host::{Machine, Result, Store, Writer};
use serde::{Deserialize, Serialize};

use super::Setup;

const RECORD: &str = "modules.json";

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Loads {
    modules: BTreeMap<String, Load>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Load {
    /// The boot, and the inode of the module's folder in /sys, which is another one for each load.
    id: String,
    parameters: BTreeMap<String, String>,
}

fn load_id(machine: &Machine, name: &str) -> Result<Option<String>> {
    let Some(folder) = machine.stat(&format!("/sys/module/{name}"))? else { return Ok(None) };
    let boot = machine.read_text("/proc/sys/kernel/random/boot_id")?.unwrap_or_default();
    Ok(Some(format!("{} {}", boot.trim(), folder.inode)))
}

/// What is known: the record of this load, or else the lines whose file has not changed since the boot.
pub(super) fn loaded_with(machine: &Machine, store: &Store, name: &str) -> Result<BTreeMap<String, String>> {
    if let Some(load) = store.load::<Loads>(RECORD)?.modules.remove(name)
        && Some(&load.id) == load_id(machine, name)?.as_ref()
    {
        return Ok(load.parameters);
    }
    let statistics = machine.read_text("/proc/stat")?.unwrap_or_default();
    let booted = statistics.lines().find_map(|line| line.strip_prefix("btime ")?.parse().ok()).unwrap_or(0);
    let mut known = BTreeMap::new();
    for (parameter, (origin, value)) in Setup::of(machine, name)?.parameters {
        if machine.stat(&origin.path)?.is_some_and(|file| file.modified <= booted) {
            known.insert(parameter, value);
        }
    }
    Ok(known)
}

/// Keeps what is known of each loaded module before a file changes, and what `just_loaded` has got from the files.
pub(super) fn record(writer: &Writer, just_loaded: Option<&str>) -> Result<()> {
    let mut loads = Loads::default();
    for (name, setup) in Setup::all(writer)?.iter().filter(|(_, setup)| !setup.parameters.is_empty()) {
        let Some(id) = load_id(writer, name)? else { continue };
        let parameters = if just_loaded == Some(name) {
            setup
                .parameters
                .iter()
                .map(|(parameter, (_, value))| (parameter.clone(), value.clone()))
                .collect()
        } else {
            loaded_with(writer, writer.store(), name)?
        };
        loads.modules.insert(name.clone(), Load { id, parameters });
    }
    writer.store().save(RECORD, &loads)
}
