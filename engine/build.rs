//! Writes the description that the engine carries: its classes, and all that it knows.

use std::path::PathBuf;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::metadata=manifest={}", env!("CARGO_MANIFEST_PATH"));
    let out = PathBuf::from(std::env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let description = dscc_package::Knowledge::current().description();
    std::fs::write(out.join("description"), description).expect("OUT_DIR is writable");
}
