//! The machine: reading it, writing to it safely, running programs, and the state folder.
//!
//! - It knows no resource type. What must be checked before a write is handed to the `Writer` as its guards.
//! - A `Machine` only reads, and holds nothing that writes. Every change goes through a `Writer`.
//! - Whatever cannot be read is an [`Error`], never a guess.
//! - Each system has a folder of its own. `shared` has the logic that is not the system's.

#![deny(clippy::disallowed_methods)]

mod assignment;
mod error;
pub mod history;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(target_os = "linux", windows))]
mod shared;
mod store;
#[cfg(windows)]
mod windows;
// It calls nothing of Windows, so its tests run everywhere.
#[cfg(all(test, not(windows)))]
#[path = "windows/access.rs"]
mod windows_access;

use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub use assignment::Assignment;
pub use error::{Error, LONGEST_KEPT, Result};
#[cfg(target_os = "linux")]
use linux as platform;
#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(any(target_os = "linux", windows))]
pub use shared::{
    Machine, Output, Program, SecretFiles, Writer, backups, http, identity, job, journal, machine, program,
    secret_files, undo, writer,
};
pub use store::{Store, is_root};
#[cfg(windows)]
use windows as platform;
#[cfg(windows)]
pub use windows::*;

/// The time since 1970. A clock that is set before that reads zero.
pub fn unix_time() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

/// The machine's name, as `fact.hostname` gives it.
pub fn host_name() -> String {
    #[cfg(unix)]
    return rustix::system::uname().nodename().to_string_lossy().into_owned();
    #[cfg(windows)]
    windows::facts::host_name().unwrap_or_default()
}

pub fn unix_seconds() -> u64 {
    unix_time().as_secs()
}
