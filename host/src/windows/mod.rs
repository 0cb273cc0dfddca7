//! A Windows machine.
//!
//! Only this folder calls Windows itself. Each `unsafe` block is one call, whose buffers outlive it.

#![allow(unsafe_code)]

pub mod access;
pub mod accounts;
pub mod auditing;
pub mod authority;
pub mod certificates;
pub mod clock;
pub(crate) mod event_log;
pub mod facts;
pub mod installer;
mod libraries;
pub(crate) mod machine;
pub(crate) mod program;
pub mod registry;
mod release;
pub mod security;
pub mod services;
pub(crate) mod store;
pub mod system;
pub(crate) mod writer;
