//! Builds the static Linux engine and leaves it, gzipped, for `dscc` to embed, with what it says that it knows.
//!
//! `DSCC_EMBED_ENGINE` names a prebuilt engine to use instead. A host that cannot build one still gets a
//! working `dscc`, which says how to supply an engine when a package needs it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use dscc_package::{FORMAT, Knowledge};

/// Azure's agent runs on nothing else, whatever this host is.
const TARGET: &str = "x86_64-unknown-linux-gnu";

fn main() {
    println!("cargo::rerun-if-env-changed=DSCC_EMBED_ENGINE");
    println!("cargo::rerun-if-env-changed=CLIPPY_ARGS");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let engine = match env::var_os("DSCC_EMBED_ENGINE").filter(|path| !path.is_empty()) {
        Some(prebuilt) => {
            println!("cargo::rerun-if-changed={}", prebuilt.display());
            Some(prebuilt.into())
        }
        // Nothing that clippy builds is ever run.
        None if env::var_os("CLIPPY_ARGS").is_some() => None,
        None => build(&out).inspect_err(|log| warn(log)).ok(),
    };
    let (gzipped, knowledge) = engine.as_deref().map(prepare).unwrap_or_default();
    fs::write(out.join("engine.gz"), gzipped).expect("OUT_DIR is writable");
    fs::write(out.join("engine.json"), knowledge).expect("OUT_DIR is writable");
}

fn build(out: &Path) -> Result<PathBuf, String> {
    let manifest =
        PathBuf::from(env::var_os("DEP_DSCC_ENGINE_MANIFEST").expect("dscc-engine says where it is"));
    let workspace = manifest.ancestors().nth(2).expect("the engine is inside the workspace");
    for source in [
        "Cargo.toml",
        "Cargo.lock",
        "engine",
        "host/src",
        "model/src",
        "package/src",
        "resources",
        "runtime/src",
    ] {
        println!("cargo::rerun-if-changed={}", workspace.join(source).display());
    }
    let profile =
        if env::var("PROFILE").is_ok_and(|profile| profile == "debug") { "engine-dev" } else { "engine" };

    // The builder's folders must not reach the engine, or each checkout would give packages another hash.
    let cargo_home =
        env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let remapped = [(cargo_home.as_deref(), "/cargo"), (Some(workspace), "/dscc")].into_iter();
    let remapped =
        remapped.filter_map(|(from, to)| Some(format!("--remap-path-prefix={}={to}", from?.display())));
    let flags: Vec<_> = remapped
        .chain(["-Ctarget-feature=+crt-static", "-Cforce-unwind-tables=no"].map(String::from))
        .collect();

    let mut cargo = Command::new(env::var_os("CARGO").expect("Cargo sets CARGO"));
    cargo.args(["build", "--locked", "--bin", "dscc-runtime", "--target", TARGET, "--profile", profile]);
    cargo.arg("--manifest-path").arg(&manifest).arg("--target-dir").arg(out.join("target"));
    cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")).env_remove("RUSTC_WORKSPACE_WRAPPER");
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("CARGO_PROFILE_")) {
        cargo.env_remove(name);
    }
    let output = cargo.output().map_err(|cause| cause.to_string())?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
    }
    Ok(out.join("target").join(TARGET).join(profile).join("dscc-runtime"))
}

fn warn(log: &str) {
    println!(
        "cargo::warning=this dscc has no Linux engine of its own; Linux packages will need --engine or a pinned one"
    );
    for line in log.lines().skip_while(|line| !line.starts_with("error")).take(8) {
        println!("cargo::warning={line}");
    }
}

/// The engine gzipped, and the JSON of its description.
fn prepare(path: &Path) -> (Vec<u8>, Vec<u8>) {
    let program = fs::read(path).unwrap_or_else(|cause| panic!("cannot read {}: {cause}", path.display()));
    assert!(program.starts_with(b"\x7fELF"), "{} is not a Linux program", path.display());
    let Some((FORMAT, knowledge)) = Knowledge::find(&program) else {
        panic!("{} is not an engine of format {FORMAT}", path.display());
    };
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(6));
    let gzipped =
        encoder.write_all(&program).and_then(|()| encoder.finish()).expect("a vector takes any write");
    (gzipped, knowledge.to_vec())
}
