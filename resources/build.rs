//! Lists the types from the `pub mod` lines of `src/types/mod.rs`, so that a new type needs only that line.
//! A macro could do the same, but rustfmt would then no longer find their files.
//!
//! A type has a provider here if its `mod.rs` has `#[cfg(providers)]`, or this platform's `#[cfg(linux_providers)]` or
//! `#[cfg(windows_providers)]`. A type that differs much on Windows has the last in its `windows/mod.rs`.

use std::path::PathBuf;
use std::{env, fs};

fn main() {
    println!("cargo::rustc-check-cfg=cfg(fuzzing, providers, linux_providers, windows_providers)");
    let system = env::var("CARGO_CFG_TARGET_OS").unwrap_or_default();
    let mut settings = Vec::new();
    if ["linux", "windows"].contains(&&*system) && env::var_os("CARGO_FEATURE_PROVIDERS").is_some() {
        settings = vec!["providers".into(), format!("{system}_providers")];
    }
    settings.iter().for_each(|name| println!("cargo::rustc-cfg={name}"));

    let list = read("src/types/mod.rs");
    let folders: Vec<_> =
        list.lines().filter_map(|line| line.strip_prefix("pub mod ")?.strip_suffix(';')).collect();
    let has_provider = |folder: &&str| {
        let mut source = read(&format!("src/types/{folder}/mod.rs"));
        if source.contains("\nmod windows;") {
            source += &read(&format!("src/types/{folder}/windows/mod.rs"));
        }
        settings.iter().any(|name| source.contains(&format!("#[cfg({name})]")))
    };
    let provided: Vec<_> = folders.iter().copied().filter(has_provider).collect();
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    fs::write(out.join("types.rs"), format!("register!({}; {});", folders.join(", "), provided.join(", ")))
        .expect("OUT_DIR is writable");
}

fn read(path: &str) -> String {
    println!("cargo::rerun-if-changed={path}");
    fs::read_to_string(path).unwrap_or_else(|cause| panic!("cannot read {path}: {cause}"))
}
