//! Runs programs: argument vectors, a timeout, a cap on output, and nothing left behind.

use std::ffi::OsStr;
use std::io;
use std::process::Command;
use std::time::{Duration, Instant};

pub use crate::platform::program::*;
use crate::{Error, Result, Store};

/// The credentials that dscc takes from its environment for itself. No program that it runs inherits them.
pub const OWN_VARIABLES: [&str; 4] =
    ["DSCC_SIGN_KEY", "DSCC_PULL_SOURCE", "DSCC_SLACK_WEBHOOK", "DSCC_TEAMS_WEBHOOK"];

const MOST_OUTPUT: usize = 16 << 20;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

/// A program to run. It has no input, and two minutes to finish.
pub struct Program {
    pub(crate) name: String,
    pub(crate) command: Command,
    pub(crate) stdin: Vec<u8>,
    pub(crate) timeout: Duration,
    /// For messages: whom it runs as, and where, if that is not dscc's own user.
    pub(crate) user: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Output {
    pub(crate) name: String,
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn is_success(&self) -> bool {
        self.code == 0
    }

    /// The output, if the program exited 0.
    pub fn checked(self) -> Result<Self> {
        if self.is_success() { Ok(self) } else { Err(self.failure()) }
    }

    pub fn failure(&self) -> Error {
        let said = if self.stderr.trim().is_empty() { &self.stdout } else { &self.stderr };
        Error::new(format!("{} exited with {}", self.name, self.code)).quoting(said)
    }
}

impl Program {
    pub fn new(name: &str) -> Self {
        let mut command = command(name);
        command.env("PATH", search_path());
        for name in OWN_VARIABLES {
            command.env_remove(name);
        }
        Self { name: format!("`{name}`"), command, stdin: Vec::new(), timeout: DEFAULT_TIMEOUT, user: None }
    }

    /// What messages call it, instead of its name.
    pub fn called(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args<S: AsRef<OsStr>>(mut self, arguments: impl IntoIterator<Item = S>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn cwd(mut self, folder: &str) -> Self {
        self.command.current_dir(folder);
        self
    }

    pub fn stdin(self, input: impl Into<Vec<u8>>) -> Self {
        Self { stdin: input.into(), ..self }
    }

    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Any exit code is a result. Not starting, a signal, the timeout and a flood are errors.
    pub fn run(self) -> Result<Output> {
        self.run_recorded_in(None)
    }

    /// For a program that changes the machine: what it starts stays, if it succeeds. On Linux it
    /// survives a kill of dscc, and the next run waits for it.
    pub fn run_to_its_end(self, store: &Store) -> Result<Output> {
        self.run_recorded_in(Some(store))
    }

    pub(crate) fn start_error(&self, cause: io::Error) -> Error {
        if let Some(user) = &self.user {
            return Error::io("start", format_args!("{} as {user}", self.name), cause);
        }
        match self.command.get_current_dir() {
            Some(folder) if !folder.is_dir() => {
                Error::io("start", format_args!("{} in {}", self.name, folder.display()), cause)
            }
            _ => Error::io("start", &self.name, cause),
        }
    }

    pub(crate) fn check_output(&self, received: &[Vec<u8>]) -> Result<()> {
        if received.iter().all(|bytes| bytes.len() <= MOST_OUTPUT) {
            return Ok(());
        }
        Err(Error::new(format!("{} was stopped for printing more than {} MiB", self.name, MOST_OUTPUT >> 20)))
    }

    pub(crate) fn check_time(&self, started: Instant) -> Result<()> {
        if started.elapsed() <= self.timeout {
            return Ok(());
        }
        Err(Error::new(format!("{} was stopped at its timeout of {:?}", self.name, self.timeout)))
    }
}
