//! The Get/Test/Set run loop, facts and providers.
//!
//! - Unknown is never compliant: whatever cannot be read is an error, and an error in Test is "unknown".
//! - Test cannot write: it is handed a `Machine`, and only Set gets a `Writer`.
//! - One [`Session`] serves the agent and local runs. Only it and the state folder work on every host; the
//!   providers need Linux.

#![deny(clippy::disallowed_methods)]

mod error;
mod powershell;
mod session;
mod store;

pub use error::{Error, Result};
pub use powershell::{ASKS_FOR_RESTART, PowerShell};
pub use session::{Options, Parameters, Session, Supervisor, Verdict};
pub use store::Store;

#[cfg(target_os = "linux")]
mod backups;
#[cfg(target_os = "linux")]
mod desired;
#[cfg(target_os = "linux")]
mod facts;
#[cfg(target_os = "linux")]
mod findings;
#[cfg(target_os = "linux")]
pub mod http;
#[cfg(target_os = "linux")]
pub mod identity;
#[cfg(target_os = "linux")]
mod journal;
#[cfg(target_os = "linux")]
pub mod machine;
#[cfg(target_os = "linux")]
mod managed;
#[cfg(target_os = "linux")]
mod native;
#[cfg(target_os = "linux")]
pub mod program;
#[cfg(target_os = "linux")]
mod providers;
#[cfg(target_os = "linux")]
pub mod restore;
#[cfg(target_os = "linux")]
mod secrets;
#[cfg(target_os = "linux")]
pub mod survivor;
#[cfg(target_os = "linux")]
pub mod writer;

#[cfg(target_os = "linux")]
pub use {
    desired::Desired,
    findings::Findings,
    machine::Machine,
    program::{Output, Program},
    providers::Provider,
    secrets::{leftovers::Sweeper, record::SecretFiles},
    writer::Writer,
};

#[cfg(not(target_os = "linux"))]
#[path = "elsewhere.rs"]
mod native;
