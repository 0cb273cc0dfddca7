//! The machine: reading it, writing to it safely, running programs, and the state folder.
//!
//! - It knows no resource type. What must be checked before a write is handed to the `Writer` as its guards.
//! - A `Machine` only reads, and holds nothing that writes. Every change goes through a `Writer`.
//! - Whatever cannot be read is an [`Error`], never a guess.
//! - Each system has a folder of its own. Only the state folder and errors are the same everywhere.

#![deny(clippy::disallowed_methods)]

mod error;
#[cfg(target_os = "linux")]
mod linux;
mod store;

use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub use error::{Error, LONGEST_KEPT, Result};
#[cfg(target_os = "linux")]
pub use linux::*;
pub use store::Store;

/// The time since 1970. A clock that is set before that reads zero.
pub fn unix_time() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

pub fn unix_seconds() -> u64 {
    unix_time().as_secs()
}
