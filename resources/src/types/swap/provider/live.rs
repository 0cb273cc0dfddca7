//! The swap that the kernel uses.

use std::time::Duration;

use dscc_model::mount_table::unescape;

use crate::prelude::provider::*;

const TABLE: &str = "/proc/swaps";
/// Reading a full swap area back from a slow disk takes long.
const TIMEOUT: Duration = Duration::from_secs(3600);

pub(super) struct Active {
    pub path: String,
    used_kb: u64,
    /// Negative where the kernel chose it.
    pub priority: i64,
}

pub(super) fn all(machine: &Machine) -> Result<Vec<Active>> {
    let table = machine.read_text(TABLE)?.ok_or_else(|| Error::new(format!("there is no {TABLE}")))?;
    let parse = |line: &str| {
        let [path, _, _, used, priority] = line.split_ascii_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Active { path: unescape(path), used_kb: used.parse().ok()?, priority: priority.parse().ok()? })
    };
    let areas: Option<_> = table.lines().skip(1).map(parse).collect();
    areas.ok_or_else(|| Error::new(format!("{TABLE} has a line of an unknown form")))
}

pub(super) fn at(machine: &Machine, real_path: &str) -> Result<Option<Active>> {
    Ok(all(machine)?.into_iter().find(|active| active.path == real_path))
}

impl Active {
    /// If it does not, turning it off has the kernel kill programs.
    pub fn fits_in_memory(&self, machine: &Machine) -> Result<bool> {
        let memory = machine.read_text("/proc/meminfo")?.unwrap_or_default();
        let available = memory.lines().find_map(|line| line.strip_prefix("MemAvailable:"));
        let available: Option<u64> =
            available.and_then(|rest| rest.trim_end_matches("kB").trim().parse().ok());
        let available =
            available.ok_or_else(|| Error::new("/proc/meminfo does not say how much is available"))?;
        Ok(self.used_kb <= available / 10 * 9)
    }

    pub fn turn_off(&self, writer: &Writer) -> Result<()> {
        if !self.fits_in_memory(writer)? {
            return Err(Error::new(format!(
                "{} stays on, since what it holds does not fit in memory",
                self.path
            )));
        }
        writer.run(Program::new("swapoff").arg(&self.path).timeout(TIMEOUT))?.checked().map(drop)
    }
}

pub(super) fn turn_on(writer: &Writer, path: &str, priority: Option<i64>) -> Result<()> {
    let priority = priority.map(|priority| format!("--priority={priority}"));
    writer.run(Program::new("swapon").args(priority).arg(path))?.checked().map(drop)
}
