//! Commands: authoring.

#[derive(Debug, clap::Subcommand)]
pub enum Command {}

pub fn run(command: Command, _: clap::Command) -> anyhow::Result<crate::Exit> {
    match command {}
}
