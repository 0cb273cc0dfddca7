//! `plan`, `deploy`, `remediate`, `destroy`, `enroll` and `machines`: the real binary, against Azurite and the fake Azure.

#![cfg(target_os = "linux")]

mod access;
mod changes;
mod interruption;
mod lease;
mod lifecycle;
mod machines;
mod obstacles;
mod ownership;
mod refusals;
mod remediate;
mod replacement;
mod resync;
mod saved_plan;
mod stages;
mod transport;
mod upgrade;
mod world;
