//! A throwaway copy of the examples and modules, and running programs in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use dscc_fake_azure::FakeAzure;
use dscc_testkit::workspace;
use tempfile::TempDir;

pub const DSCC: &str = env!("CARGO_BIN_EXE_dscc");

pub struct Checkout(TempDir);

impl Checkout {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let parts = ["terraform", "pulumi", "examples/fleet", "examples/management-group"];
        succeed(
            Command::new("cp")
                .args(["--recursive", "--parents"])
                .args(parts)
                .arg(folder.path())
                .current_dir(workspace()),
        );
        Self(folder)
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn edit(&self, file: &str, from: &str, to: &str) {
        let text = fs::read_to_string(self.path(file)).unwrap();
        assert!(text.contains(from), "{file} has no {from:?}");
        fs::write(self.path(file), text.replace(from, to)).unwrap();
    }

    /// A program in the fake's private network, with the dscc under test first on `PATH`.
    pub fn command(&self, azure: &FakeAzure, program: &Path, folder: &str) -> Command {
        let rest = std::env::var_os("PATH").unwrap_or_default();
        let path =
            [Path::new(DSCC).parent().unwrap().to_owned()].into_iter().chain(std::env::split_paths(&rest));
        let mut command = azure.command(program);
        command.current_dir(self.path(folder)).env("PATH", std::env::join_paths(path).unwrap());
        command
    }
}

/// Stdout and stderr on one line, since some programs wrap their messages.
pub fn said(output: &Output) -> String {
    let text = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes)).join(" ");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Gives its stdout.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{:?} failed: {}", command.get_args(), said(&output));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
pub fn fail(command: &mut Command, words: &str) {
    let output = command.output().unwrap();
    assert!(
        output.status.code() == Some(1) && said(&output).contains(words),
        "{}: {}",
        output.status,
        said(&output)
    );
}

/// The id and principal of each assignment. A new principal means that it was deleted and made again.
pub fn assignments(azure: &FakeAzure) -> Vec<(String, String)> {
    let both = |it: &serde_json::Value| (it["id"].to_string(), it["identity"]["principalId"].to_string());
    azure.list("policyAssignments").iter().map(both).collect()
}

#[track_caller]
pub fn assert_nothing_is_deployed(azure: &FakeAzure) {
    for kind in ["policyDefinitions", "policyAssignments", "policyExemptions", "roleAssignments"] {
        assert_eq!(azure.list(kind), [serde_json::Value::Null; 0], "{kind}");
    }
}
