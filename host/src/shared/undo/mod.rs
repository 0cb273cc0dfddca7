//! The record of what each configuration has made or replaced, from which that can be reported and undone.
//!
//! - A change is on record before it is made, so an entry may tell of one that never happened. Whoever undoes an
//!   entry first looks whether the machine is still as the entry says it was left.
//! - An entry is on the disk before its change is made, unless the record says as much already. So a repair syncs
//!   nothing, and a batch of changes syncs once.
//! - It holds no secret: of a file that has one, it keeps neither content nor digest.

mod ahead;
mod entry;
pub mod hunks;
#[cfg(target_os = "linux")]
mod joint_hunks;
mod record;
mod recorder;
mod wants;

pub use self::entry::{Change, Entry, Key, Listener, Origin, Thing};
#[cfg(target_os = "linux")]
pub use self::entry::{Ownership, stamp};
pub use self::record::Record;
pub use self::recorder::{Author, Files, Recorder};
pub use self::wants::{Editor, Other, Published};
#[cfg(windows)]
pub use crate::windows::writer::ownership::{Ownership, stamp};
