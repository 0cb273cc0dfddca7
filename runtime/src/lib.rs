//! The one run loop, which serves the agent, local runs and pull mode.
//!
//! - Unknown is never compliant: whatever cannot be read is an error, and an error in Test is "unknown".
//! - [`Session`] is portable. It reaches a machine only through the [`Host`] trait, so tests can give it a fake.
//! - `machine` is the real host: it finishes late values, calls providers, and keeps secrets out of reasons.
//!   `linux` and `windows` hold the little of that which is the system's.

#![deny(clippy::disallowed_methods)]

#[cfg(not(any(target_os = "linux", windows)))]
mod elsewhere;
mod host;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(target_os = "linux", windows))]
mod machine;
mod powershell;
mod schedule;
mod selection;
mod session;
#[cfg(windows)]
mod windows;

use std::collections::BTreeMap;

use dscc_host::{Assignment, Store};
use dscc_model::{Configuration, Value};
#[cfg(not(any(target_os = "linux", windows)))]
pub use elsewhere::OtherHost as ThisHost;
pub use host::{Host, Opening, Openings, Verdict};
#[cfg(target_os = "linux")]
use linux as platform;
#[cfg(any(target_os = "linux", windows))]
pub use machine::MachineHost as ThisHost;
pub use powershell::{ASKS_FOR_RESTART, PowerShell};
pub use schedule::Timing;
pub use selection::Selection;
pub use session::{Session, Supervisor};
#[cfg(windows)]
use windows as platform;

/// Each policy parameter's value, or why it has none.
pub type Parameters = BTreeMap<String, Result<Value, String>>;

pub struct Options<'a> {
    pub store: Store,
    pub assignment: Assignment,
    pub parameters: Parameters,
    /// Whether reports carry content changes.
    pub wants_diffs: bool,
    /// Whether reports say what was compared where all is well. Wording that is a third of an audit's time.
    pub wants_evidence: bool,
    /// Without one, `pwsh` and imported resources are unknown.
    pub powershell: Option<&'a dyn PowerShell>,
    pub supervisor: Option<Supervisor<'a>>,
}

impl<'a> Session<'a, ThisHost<'a>> {
    /// A run on this machine.
    pub fn new(configuration: &'a Configuration, options: Options<'a>) -> Self {
        let supervisor = options.supervisor;
        Self::on(ThisHost::new(configuration, options), configuration, supervisor)
    }
}
