//! `plan`, `deploy`, `destroy`, `enroll` and `machines`: the real binary, against Azurite and the fake Azure.

#![cfg(target_os = "linux")]

mod access;
mod changes;
mod interruption;
mod lifecycle;
mod machines;
mod ownership;
mod refusals;
mod transport;
mod world;
