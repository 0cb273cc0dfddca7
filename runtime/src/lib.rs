//! The Get/Test/Set run loop, facts and providers.
//!
//! - Unknown is never compliant: whatever cannot be read is an error, and an error in Test is "unknown".
//! - Test cannot write: it is handed a `Machine`, and only Set gets a `Writer`.
//! - One [`Session`] serves the agent and local runs. Only it and the state folder work on every host; the
//!   providers need Linux.

mod error;
mod session;
mod store;

pub use error::{Error, Result};
pub use session::{Options, Parameters, PowerShell, Session, Verdict};
pub use store::Store;

macro_rules! on_linux {
    ($($item:item)*) => { $(#[cfg(target_os = "linux")] $item)* };
}

on_linux! {
    pub mod http;
    pub mod identity;
    pub mod machine;
    pub mod program;
    pub mod writer;

    mod desired;
    mod facts;
    mod findings;
    mod journal;
    mod native;
    mod providers;
    mod secrets;

    pub use desired::Desired;
    pub use findings::Findings;
    pub use machine::Machine;
    pub use program::{Output, Program};
    pub use providers::Provider;
    pub use writer::Writer;
}

#[cfg(not(target_os = "linux"))]
#[path = "elsewhere.rs"]
mod native;
