//! Finding the programs and data that tests check dscc against.

use std::env;
use std::io::Write;
use std::path::PathBuf;

/// Where `scripts/install-tools` puts things. Programs are linked into its `bin`.
pub fn tools_dir() -> PathBuf {
    env::var_os("DSCC_TOOLS")
        .map(PathBuf::from)
        .unwrap_or_else(|| PathBuf::from(env::var_os("HOME").expect("HOME is set")).join(".cache/dscc/tools"))
}

/// Finds a program among the installed tools or on `PATH`. `None` has already been reported.
pub fn tool(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let found = std::iter::once(tools_dir().join("bin"))
        .chain(env::split_paths(&path))
        .map(|folder| folder.join(name))
        .find(|candidate| candidate.is_file());
    if found.is_none() {
        cannot_run(&format!("`{name}` is not installed; run scripts/install-tools"));
    }
    found
}

/// Says by name that the current test cannot run, and fails it under `CI=true`.
pub fn cannot_run(why: &str) {
    assert!(!env::var("CI").is_ok_and(|ci| ci == "true"), "cannot run: {why}");
    say_skipped(why);
}

/// Finds other people's data, which the project does not ship: absent data skips a test even in CI.
pub fn reference(path: &str) -> Option<PathBuf> {
    let folder = env::var_os("DSCC_REFERENCE_DIR").map(PathBuf::from);
    let found = folder.and_then(|folder| folder.join(path).canonicalize().ok());
    if found.is_none() {
        say_skipped(&format!("the reference data `{path}` is not under DSCC_REFERENCE_DIR"));
    }
    found
}

fn say_skipped(why: &str) {
    let thread = std::thread::current();
    // Not `eprintln!`: the harness hides what a passing test prints that way.
    let _ = writeln!(std::io::stderr(), "SKIPPED {}: {why}", thread.name().unwrap_or("a test"));
}
