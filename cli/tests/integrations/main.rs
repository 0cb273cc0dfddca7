#![cfg(target_os = "linux")]

mod arm64;
mod checkout;
mod external;
mod install;
mod pipelines;
mod policy;
mod pulumi;
mod reports;
mod sign_in;
mod terraform;
#[allow(dead_code)]
#[path = "../deploy/world.rs"]
mod world;
