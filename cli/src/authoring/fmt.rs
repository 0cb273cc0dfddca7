//! `dscc fmt`.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use dscc_compiler::libraries::{self, Lock};
use dscc_compiler::{Compilation, Diagnostic, EntryKind, Loader};

use crate::disk::Disk;
use crate::{Exit, output};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Files, or folders to search for .dsc files. Give `-` to format standard input
    #[arg(default_value = ".")]
    paths: Vec<PathBuf>,

    /// Only list the files that are not formatted, and exit with 3 if there are any
    #[arg(long)]
    check: bool,

    /// Like --check, but show the changes
    #[arg(long)]
    diff: bool,
}

const STDIN: &str = "-";

pub fn run(args: Args) -> Result<Exit> {
    let mut files = vec![];
    for path in &args.paths {
        if is_in_library(path) {
            output::note(format_args!("Passed over {}, which is part of a locked library.", path.display()));
        } else if path.is_dir() {
            let known = files.len();
            find_sources(path, &mut files)?;
            ensure!(files.len() > known, "there is no .dsc file in {}", path.display());
        } else {
            files.push(path.clone());
        }
    }
    let mut exit = Exit::Done;
    for file in &files {
        match format_file(file.strip_prefix(".").unwrap_or(file), &args) {
            Ok(Exit::Drift) if exit == Exit::Done => exit = Exit::Drift,
            Ok(_) => {}
            Err(error) => {
                output::error(&error);
                exit = Exit::Failed;
            }
        }
    }
    Ok(exit)
}

/// Formatting such a file would be an edit, and a build would then refuse the library.
fn is_in_library(path: &Path) -> bool {
    let Ok(path) = fs::canonicalize(path) else { return false };
    let is_locked = |copy: &Path| {
        let folder = copy.parent().filter(|folder| folder.ends_with(libraries::FOLDER))?;
        let name = copy.file_name()?.to_str()?;
        // A lock that cannot be read may name any of them.
        Some(Lock::read(folder.parent()?, &Disk).map_or(true, |lock| lock.libraries.contains_key(name)))
    };
    path.ancestors().any(|copy| is_locked(copy) == Some(true))
}

/// Hidden folders, links and locked libraries are passed over.
fn find_sources(folder: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    let mut entries = Disk.list(folder).with_context(|| format!("cannot list {}", folder.display()))?;
    entries.sort();
    for entry in entries.iter().filter(|entry| !entry.name.starts_with('.')) {
        let path = folder.join(&entry.name);
        match entry.kind {
            EntryKind::Folder if is_in_library(&path) => {}
            EntryKind::Folder => find_sources(&path, files)?,
            EntryKind::File if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("dsc")) => {
                files.push(path)
            }
            _ => {}
        }
    }
    Ok(())
}

/// Drift is a file that is left unformatted.
fn format_file(path: &Path, args: &Args) -> Result<Exit> {
    let name = path.display().to_string();
    let is_stdin = name == STDIN;
    let bytes = if is_stdin { read_stdin() } else { Disk.read(path) }
        .with_context(|| format!("cannot read {name}"))?;
    let source = dscc_model::text::decode(&bytes).with_context(|| format!("cannot read {name}"))?;
    let formatted = match dscc_dsl::format(&source) {
        Ok(formatted) => formatted,
        Err(errors) => {
            let mut compilation = Compilation::default();
            let file = compilation.sources.add(path.into(), source.into_owned());
            compilation.diagnostics =
                errors.into_iter().map(|error| Diagnostic::from_syntax(file, error)).collect();
            output::diagnostics(&compilation);
            return Err(output::Reported.into());
        }
    };
    let only_reports = args.check || args.diff;
    if is_stdin && !only_reports {
        output::data(formatted.as_bytes())?;
    } else if formatted != source {
        if args.diff {
            let diff = similar::TextDiff::configure()
                .timeout(Duration::from_secs(2))
                .diff_lines(&*source, &formatted);
            output::data(diff.unified_diff().header(&name, &name).to_string().as_bytes())?;
            return Ok(Exit::Drift);
        }
        if !args.check {
            replace(path, &formatted).with_context(|| format!("cannot write {name}"))?;
        }
        output::data(format!("{name}\n").as_bytes())?;
        return Ok(if args.check { Exit::Drift } else { Exit::Done });
    }
    Ok(Exit::Done)
}

fn read_stdin() -> io::Result<Vec<u8>> {
    let mut bytes = vec![];
    // Enough to be refused by the parser, even as UTF-16.
    io::stdin().take(4 * dscc_dsl::MAX_SOURCE_BYTES as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// In one step, so that a full disk loses nothing. Links to the file, its mode and its owner stay.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = fs::canonicalize(path)?;
    let old = fs::metadata(&path)?;
    if old.permissions().readonly() {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
    }
    let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    new.write_all(text.as_bytes())?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root can give a file away. For anyone else it becomes theirs, as when an editor saves it.
        let _ = fchown(&new, Some(old.uid()), Some(old.gid()));
    }
    new.as_file().set_permissions(old.permissions())?;
    new.as_file().sync_all()?;
    new.persist(path)?;
    Ok(())
}
