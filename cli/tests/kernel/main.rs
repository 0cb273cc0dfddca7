//! What needs a real kernel or a reboot, run by the real `dscc` in virtual machines. See scripts/test-kernel.
#![cfg(target_os = "linux")]

mod audit;
mod baselines;
mod boot;
mod firewall;
mod in_effect;
mod machine;
mod modules;
mod selinux;

const DSCC: &str = env!("CARGO_BIN_EXE_dscc");
