//! Lists the types from the `pub mod` lines of `src/types/mod.rs`, so that a new type needs only that line.
//! A macro could do the same, but rustfmt would then no longer find their files.

use std::path::PathBuf;
use std::{env, fs};

const LIST: &str = "src/types/mod.rs";

fn main() {
    println!("cargo::rerun-if-changed={LIST}");
    let list = fs::read_to_string(LIST).expect("the list of types");
    let folders: Vec<_> =
        list.lines().filter_map(|line| line.strip_prefix("pub mod ")?.strip_suffix(';')).collect();
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    fs::write(out.join("types.rs"), format!("register!({});", folders.join(", ")))
        .expect("OUT_DIR is writable");

    println!("cargo::rustc-check-cfg=cfg(linux_providers)");
    let is_linux = env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux");
    if is_linux && env::var_os("CARGO_FEATURE_PROVIDERS").is_some() {
        println!("cargo::rustc-cfg=linux_providers");
    }
}
