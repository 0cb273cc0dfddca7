#![cfg(target_os = "linux")]

mod arm64;
mod checkout;
mod external;
mod install;
mod policy;
mod pulumi;
mod reports;
mod terraform;
