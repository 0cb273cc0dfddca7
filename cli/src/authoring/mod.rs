//! The commands for writing sources.

mod explain;
mod fmt;
mod init;
mod lsp;
mod reference;

use std::path::PathBuf;

use anyhow::Result;

use crate::Exit;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Create a small working project, without overwriting any file
    Init(init::Args),
    /// Format .dsc files, and list those that changed
    Fmt(fmt::Args),
    /// Explain a diagnostic code, a resource type or a library
    Explain(explain::Args),
    /// Run the language server for an editor, on standard input and output
    Lsp {
        /// Some editors always pass this.
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Write the generated pages of the manual
    #[command(hide = true)]
    Reference { folder: PathBuf },
}

pub fn run(command: Command) -> Result<Exit> {
    match command {
        Command::Fmt(args) => return fmt::run(args),
        Command::Init(args) => init::run(args)?,
        Command::Explain(args) => explain::run(args)?,
        Command::Lsp { stdio: _ } => lsp::serve()?,
        Command::Reference { folder } => reference::write(&folder)?,
    }
    Ok(Exit::Done)
}
