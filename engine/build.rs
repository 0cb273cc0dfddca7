//! Writes the description that the engine carries: its classes, and all that it knows.

use std::path::PathBuf;

use dscc_model::Platform;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::metadata=manifest={}", env!("CARGO_MANIFEST_PATH"));
    let out = PathBuf::from(std::env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let is_windows = std::env::var_os("CARGO_CFG_WINDOWS").is_some();
    let platform = if is_windows { Platform::Windows } else { Platform::Linux };
    let description = dscc_package::Knowledge::current_on(platform).description();
    std::fs::write(out.join("description"), description).expect("OUT_DIR is writable");

    // A build script is not told its profile's `panic`. Only the profile `engine` is built for size.
    if std::env::var("OPT_LEVEL").is_ok_and(|level| level == "z") && !is_windows {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/no-unwinding.ld");
        println!("cargo::rerun-if-changed={script}");
        println!("cargo::rustc-link-arg-bins=-T{script}");
        println!("cargo::rustc-link-arg-bins=-Wl,--no-eh-frame-hdr");
    }
}
