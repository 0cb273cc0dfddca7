//! Commands: import.

#[derive(Debug, clap::Subcommand)]
pub enum Command {}

pub fn run(command: Command) -> anyhow::Result<crate::Exit> {
    match command {}
}
