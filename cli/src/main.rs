//! The `dscc` command: arguments and rendering. Data goes to stdout, everything else to stderr, and the exit
//! status is decided here alone.

mod add;
mod authoring;
mod build;
mod checks;
mod deploy;
mod disk;
mod engine;
mod fleet;
#[cfg(any(target_os = "linux", windows))]
mod history;
mod import;
mod integrations;
mod local;
mod output;
mod powershell;
mod preview;
mod project;
#[cfg(target_os = "linux")]
mod pull;
#[cfg(target_os = "linux")]
mod restore;
mod scratch;
mod signing;
mod usage;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

/// With the system's allocator, page faults take a third of a build's time.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A desired-state compiler for Azure Machine Configuration
#[derive(Debug, Parser)]
#[command(name = "dscc", version, after_help = EXIT_STATUSES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXIT_STATUSES: &str = "Exit status:\n  0  The command succeeded, and nothing is left to put right.\n  1  Something failed, or could not be read.\n  2  The command line is wrong.\n  3  Something has drifted or differs, or changes are still to be made.";

#[derive(Debug, clap::Subcommand)]
enum Command {
    #[command(flatten)]
    Build(build::Command),
    #[command(flatten)]
    Local(local::Command),
    #[command(flatten)]
    Preview(preview::Command),
    #[command(flatten)]
    Deploy(deploy::Command),
    /// Show which machines comply, and why the others do not
    Status(fleet::Args),
    #[command(flatten)]
    Authoring(authoring::Command),
    /// Copy a library into the project, or update one that is already there
    Add(add::Args),
    /// Turn a compiled MOF, a package or a Group Policy backup into a project
    Import(import::Arguments),
    #[command(flatten)]
    Integrations(integrations::Command),
    /// Fetch, verify and run a package without Azure's agent
    ///
    /// It only audits the machine, unless you add --apply.
    #[cfg(target_os = "linux")]
    Pull(pull::Args),
    /// List what dscc has changed on this machine
    #[cfg(any(target_os = "linux", windows))]
    History(history::Args),
    /// Put back an earlier version of a file that dscc has replaced or removed
    #[cfg(target_os = "linux")]
    Restore(restore::Args),
    /// Manage the engine, which is the program that runs inside a package
    #[command(subcommand)]
    Engine(engine::Command),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    /// An error, or a resource that failed or is unknown.
    Failed = 1,
    /// Drift, or changes pending.
    Drift = 3,
}

/// The whole command line, for completions and reference pages.
pub fn command() -> clap::Command {
    Cli::command()
}

fn main() -> ExitCode {
    let cli = Cli::try_parse().unwrap_or_else(|error| usage::with_advice(error).exit());
    let outcome = match cli.command {
        Command::Build(command) => build::run(command),
        Command::Local(command) => local::run(command),
        Command::Preview(command) => preview::run(command),
        Command::Deploy(command) => deploy::run(command),
        Command::Status(args) => fleet::run(args),
        Command::Authoring(command) => authoring::run(command),
        Command::Add(args) => add::run(args),
        Command::Import(args) => import::run(args),
        Command::Integrations(command) => integrations::run(command),
        #[cfg(target_os = "linux")]
        Command::Pull(args) => pull::run(args),
        #[cfg(any(target_os = "linux", windows))]
        Command::History(args) => history::run(args),
        #[cfg(target_os = "linux")]
        Command::Restore(args) => restore::run(args),
        Command::Engine(command) => engine::run(command),
    };
    let exit = outcome.unwrap_or_else(|error| {
        output::error(&error);
        Exit::Failed
    });
    ExitCode::from(exit as u8)
}
