//! The Windows engine, under Wine.
#![cfg(target_os = "linux")]

mod agent;
mod certificates;
mod commands;
mod engines;
mod exceptions;
mod files;
mod library;
mod library_types;
mod native;
mod packages;
mod registry;
mod secrets;
mod security_policy;
mod services;
mod undoing;

const DSCC: &str = env!("CARGO_BIN_EXE_dscc");

/// As Notepad and Windows PowerShell save text.
fn utf16(text: &str) -> Vec<u8> {
    [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}
