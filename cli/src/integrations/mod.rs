//! dscc as other programs use it: Terraform, Pulumi, CI, shells and `man`.

mod azurerm;
mod external;
pub mod junit;
pub mod sarif;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::{Exit, output};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Build a project for Terraform or Pulumi, from a JSON request on standard input
    External {
        #[command(subcommand)]
        step: Option<external::Step>,
    },
    /// Print a shell's completion script
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
    /// Write dscc's man pages into a folder
    Manual {
        /// Where to write them, such as /usr/local/share/man/man1
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
}

pub fn run(command: Command) -> Result<Exit> {
    match command {
        Command::External { step } => return external::run(step),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut crate::command(), "dscc", &mut script);
            output::data(&script)?;
        }
        Command::Manual { folder } => fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(crate::command(), &folder))
            .with_context(|| format!("cannot write the manual pages to {}", folder.display()))?,
    }
    Ok(Exit::Done)
}
