//! Builds the engines and leaves each, gzipped, for `dscc` to embed, with what it says that it knows.
//!
//! `DSCC_EMBED_ENGINE` and `DSCC_EMBED_WINDOWS_ENGINE` name prebuilt engines. With either, none is built. A host that
//! cannot build one still gets a working `dscc`, which says how to supply that engine when a package needs it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use dscc_model::Platform;
use dscc_package::{FORMAT, Knowledge};

/// How to get one platform's engine. Azure's agent runs on x86_64, whatever this host is.
struct Recipe {
    platform: Platform,
    variable: &'static str,
    target: &'static str,
    program: &'static str,
    /// `None` where this host has no toolchain for it.
    flags: Option<Vec<String>>,
}

fn main() {
    let recipes = [
        Recipe {
            platform: Platform::Linux,
            variable: "DSCC_EMBED_ENGINE",
            target: "x86_64-unknown-linux-gnu",
            program: "dscc-runtime",
            flags: Some(vec!["-Ctarget-feature=+crt-static".into(), "-Cforce-unwind-tables=no".into()]),
        },
        Recipe {
            platform: Platform::Windows,
            variable: "DSCC_EMBED_WINDOWS_ENGINE",
            target: "x86_64-pc-windows-msvc",
            program: "dscc-runtime.exe",
            flags: windows_flags(),
        },
    ];
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    // Nothing that clippy builds is ever run.
    let builds =
        variable("CLIPPY_ARGS").is_none() && recipes.iter().all(|it| variable(it.variable).is_none());
    for recipe in &recipes {
        let engine = match (variable(recipe.variable), &recipe.flags) {
            (Some(prebuilt), _) => {
                println!("cargo::rerun-if-changed={}", prebuilt.display());
                Some(prebuilt)
            }
            (None, Some(flags)) if builds => {
                build(recipe, flags, &out).inspect_err(|log| warn(recipe.platform, log)).ok()
            }
            _ => None,
        };
        let (gzipped, knowledge) = engine.map(|path| prepare(&path, recipe.platform)).unwrap_or_default();
        let name = recipe.platform.to_string().to_lowercase();
        fs::write(out.join(format!("{name}.gz")), gzipped).expect("OUT_DIR is writable");
        fs::write(out.join(format!("{name}.json")), knowledge).expect("OUT_DIR is writable");
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn is_debug() -> bool {
    env::var("PROFILE").is_ok_and(|profile| profile == "debug")
}

/// Any host but Windows needs what `scripts/install-tools rust-windows` installs.
fn windows_flags() -> Option<Vec<String>> {
    // Without it, the linker writes the time into the program.
    let mut flags = vec!["-Clink-arg=-Brepro".into()];
    if cfg!(windows) {
        flags.push("-Ctarget-feature=+crt-static".into());
        return Some(flags);
    }
    let tools = variable("DSCC_TOOLS").or_else(|| Some(env::home_dir()?.join(".cache/dscc/tools")))?;
    let (sysroot, linker) = (tools.join("rust-windows"), tools.join("rust-windows/link"));
    flags.extend([format!("--sysroot={}", sysroot.display()), format!("-Clinker={}", linker.display())]);
    linker.exists().then_some(flags)
}

fn build(recipe: &Recipe, own_flags: &[String], out: &Path) -> Result<PathBuf, String> {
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
    let profile = if is_debug() { "engine-dev" } else { "engine" };

    // The builder's folders must not reach the engine, or each checkout would give packages another hash.
    let cargo_home =
        env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let remapped = [(cargo_home.as_deref(), "/cargo"), (Some(workspace), "/dscc")].into_iter();
    let remapped =
        remapped.filter_map(|(from, to)| Some(format!("--remap-path-prefix={}={to}", from?.display())));
    let flags: Vec<_> = remapped.chain(own_flags.iter().cloned()).collect();

    let mut cargo = Command::new(env::var_os("CARGO").expect("Cargo sets CARGO"));
    cargo.args([
        "build",
        "--locked",
        "--bin",
        "dscc-runtime",
        "--target",
        recipe.target,
        "--profile",
        profile,
    ]);
    cargo.arg("--manifest-path").arg(&manifest).arg("--target-dir").arg(out.join("target"));
    cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")).env_remove("RUSTC_WORKSPACE_WRAPPER");
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("CARGO_PROFILE_")) {
        cargo.env_remove(name);
    }
    let output = cargo.output().map_err(|cause| cause.to_string())?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
    }
    Ok(out.join("target").join(recipe.target).join(profile).join(recipe.program))
}

fn warn(platform: Platform, log: &str) {
    println!(
        "cargo::warning=this dscc has no {platform} engine of its own; {platform} packages will need --engine or a pinned one"
    );
    for line in log.lines().skip_while(|line| !line.starts_with("error")).take(8) {
        println!("cargo::warning={line}");
    }
}

/// The engine gzipped, and the JSON of its description.
fn prepare(path: &Path, platform: Platform) -> (Vec<u8>, Vec<u8>) {
    let program = fs::read(path).unwrap_or_else(|cause| panic!("cannot read {}: {cause}", path.display()));
    let Some((FORMAT, knowledge)) = Knowledge::find(&program) else {
        panic!("{} is not an engine of format {FORMAT}", path.display());
    };
    let is_right = Knowledge::from_json(knowledge).is_some_and(|it| it.platform() == platform);
    assert!(is_right, "{} is not a {platform} engine", path.display());
    let level = if is_debug() { flate2::Compression::default() } else { flate2::Compression::best() };
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), level);
    let gzipped =
        encoder.write_all(&program).and_then(|()| encoder.finish()).expect("a vector takes any write");
    (gzipped, knowledge.to_vec())
}
