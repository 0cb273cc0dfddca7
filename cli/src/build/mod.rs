//! `dscc check` and `dscc build`.

mod dist;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use dscc_compiler::Compilation;
use dscc_emitters::Owner;
use dscc_model::text::count;
use serde_json::json;

pub use dist::replace_files;

use crate::Exit;
use crate::integrations::sarif;
use crate::output::{self, BOLD, DIM, Format};
use crate::preview::MachineArgs;
use crate::project::{Built, ProjectArgs};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Check a project for errors, without writing any file
    Check(CheckArgs),
    /// Build a project's packages and their Azure Policy files
    ///
    /// Each configuration becomes a package, which is the zip file that Azure's agent runs on a machine. Nothing is
    /// sent to Azure until you run `dscc deploy`.
    Build(BuildArgs),
}

#[derive(Debug, clap::Args)]
pub struct CheckArgs {
    #[command(flatten)]
    project: ProjectArgs,

    #[command(flatten)]
    machines: MachineArgs,

    /// How to print the diagnostics
    #[arg(long, value_enum, default_value = "text")]
    format: CheckFormat,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum CheckFormat {
    Text,
    Json,
    Sarif,
}

#[derive(Debug, clap::Args)]
pub struct BuildArgs {
    #[command(flatten)]
    project: ProjectArgs,

    /// The folder to write to. By default it is `dist` in the project's folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,

    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(command: Command) -> Result<Exit> {
    match command {
        Command::Check(args) => check(&args),
        Command::Build(args) => build(&args),
    }
}

fn check(args: &CheckArgs) -> Result<Exit> {
    let (mut compilation, mut built) = args.project.try_build(Owner::Dscc)?;
    if let Some(Built { project, .. }) = &built {
        args.machines.check(project, &mut compilation)?;
    }
    if compilation.has_errors() {
        built = None;
    }
    match args.format {
        CheckFormat::Json => output::json(&verdict(&compilation))?,
        CheckFormat::Sarif => output::json(&sarif::render(&compilation))?,
        CheckFormat::Text => {
            output::diagnostics(&compilation);
            built.iter().for_each(|built| output::note(format_args!("No errors in {}.", contents(built))));
        }
    }
    Ok(conclude(compilation, built))
}

fn build(args: &BuildArgs) -> Result<Exit> {
    let (compilation, built) = args.project.try_build(Owner::Dscc)?;
    let mut result = verdict(&compilation);
    if args.format == Format::Text {
        output::diagnostics(&compilation);
    }
    if let Some(built) = &built {
        // A source that was emptied by mistake must not clear `dist`.
        ensure!(
            !built.packages.is_empty() || built.project.azure.is_some(),
            "there is no `configuration` to build"
        );
        let folder =
            args.output.clone().map_or_else(|| args.project.folder().map(|it| it.join("dist")), Ok)?;
        let files = dist::write(&folder, built)?;
        let packages = built.packages.iter().map(|package| (folder.join(dist::zip_name(package)), package));
        if args.format == Format::Text {
            let lines = packages.map(|(path, package)| {
                let (size, hash) = (package.bytes().len().div_ceil(1000), package.hash());
                format!("{BOLD}{}{BOLD:#}  {size} kB  {DIM}{hash}{DIM:#}\n", path.display())
            });
            output::styled(&lines.collect::<String>())?;
            output::note(format_args!("Wrote {} to {}.", contents(built), folder.display()));
        } else {
            let packages = packages.map(|(path, it)| json!({ "name": it.name(), "path": path.to_string_lossy(), "contentHash": it.hash() }));
            result["packages"] = packages.collect();
            result["files"] =
                files.iter().map(|name| folder.join(name).to_string_lossy().into_owned()).collect();
        }
    }
    if args.format == Format::Json {
        output::json(&result)?;
    }
    Ok(conclude(compilation, built))
}

fn verdict(compilation: &Compilation) -> serde_json::Value {
    json!({ "ok": !compilation.has_errors(), "diagnostics": compilation.to_json() })
}

fn contents(Built { project, .. }: &Built) -> String {
    let resources = project.configurations.iter().map(|it| it.resources.len()).sum();
    let configurations = count(project.configurations.len(), "configuration");
    let mut contents = format!("{configurations} ({})", count(resources, "resource"));
    if !project.assignments.is_empty() {
        contents += &format!(" and {}", count(project.assignments.len(), "assignment"));
    }
    contents
}

fn conclude(compilation: Compilation, built: Option<Built>) -> Exit {
    let exit = if built.is_some() { Exit::Done } else { Exit::Failed };
    // The process is about to end, and freeing a large project takes as long as writing it.
    std::mem::forget((compilation, built));
    exit
}
