//! A Linux machine.

pub mod clock;
pub mod facts;
pub(crate) mod machine;
pub mod mounts;
mod other_user;
pub mod packages;
pub(crate) mod program;
pub mod restore;
pub mod shadow;
pub mod stanzas;
pub mod survivor;
pub mod sweeper;
pub mod systemd;
pub(crate) mod writer;

pub use sweeper::Sweeper;
