//! `dscc init`: a small working project.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::output;
use crate::project::ENTRY;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The folder for the project, which is created if it is missing
    #[arg(default_value = ".")]
    folder: PathBuf,

    /// The system that the project is for. By default it is `windows` on Windows, and `linux` elsewhere
    #[arg(long, value_enum, default_value_t = if cfg!(windows) { Platform::Windows } else { Platform::Linux }, hide_default_value = true)]
    platform: Platform,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Platform {
    Linux,
    Windows,
}

pub fn run(Args { folder, platform }: Args) -> Result<()> {
    let source = match platform {
        Platform::Linux => include_str!("linux.dsc"),
        Platform::Windows => include_str!("windows.dsc"),
    };
    fs::create_dir_all(&folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    let is_here = folder == Path::new(".");
    let inside = |name: &str| if is_here { PathBuf::from(name) } else { folder.join(name) };

    let entry = inside(ENTRY);
    ensure!(
        create(&entry, source)?,
        "{} already exists; give another folder to start a new project",
        entry.display()
    );
    if !create(&inside(".gitignore"), "dist/\n")? {
        output::note("Kept your .gitignore. `dscc build` writes to dist/, which it should list.");
    }
    let change_folder = if is_here { String::new() } else { format!("  cd {}\n", folder.display()) };
    output::note(format_args!(
        "\nNext:\n{change_folder}  dscc test     compare this machine with {ENTRY}\n  \
         dscc apply    fix what differs\n  dscc build    write the package to dist/"
    ));
    Ok(())
}

/// False when something is already at `path`, which is then left alone.
fn create(path: &Path, content: &str) -> Result<bool> {
    match File::create_new(path).and_then(|mut file| file.write_all(content.as_bytes())) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Ok(false),
        written => written.with_context(|| format!("cannot write {}", path.display()))?,
    }
    output::note(format_args!("Created {}", path.display()));
    Ok(true)
}
