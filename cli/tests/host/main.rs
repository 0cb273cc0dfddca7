//! Packages from the real `dscc`, driven through real PowerShell as the agent would drive them.

#![cfg(target_os = "linux")]

mod engine;
mod local;
mod mixed;
mod parameters;
mod web;
