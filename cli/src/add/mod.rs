//! `dscc add`: copies a library into a project, and locks it. Nothing is written until the library has compiled.

mod git;
mod install;
mod source;
mod trial;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use dscc_compiler::libraries::{self, Files, LOCK, Lock, Locked, Origin, files, shipped};
use dscc_dsl::tree::{ImportKind, ItemKind};
use dscc_model::text;

use crate::disk::Disk;
use crate::{Exit, output, project};
use source::Source;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A library that comes with dscc, a folder, or a git repository and its tag. To update a library that the
    /// project has, give its name, or NAME@TAG for another tag
    #[arg(value_name = "NAME|FOLDER|URL@TAG")]
    library: String,

    /// The project's folder, or a .dsc file in it
    #[arg(default_value = ".")]
    path: PathBuf,

    /// The name by which to import the library. By default it is the name of its folder or repository
    #[arg(long)]
    name: Option<String>,

    /// The folder of the git repository that holds the library
    #[arg(long, value_name = "FOLDER")]
    subfolder: Option<String>,

    /// Replace a copy that was edited or that came from elsewhere, and accept a tag that has moved
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let folder = if args.path.is_dir() {
        args.path.strip_prefix(".").unwrap_or(&args.path).to_path_buf()
    } else {
        libraries::project_folder(&project::entry(&args.path)?, &Disk)
    };
    let _guard = install::wait_for_others(&folder)?;
    let lock = Lock::read(&folder, &Disk).map_err(anyhow::Error::msg)?;
    let (source, own_name) = Source::named(&args.library, args.subfolder, &lock, &folder)?;
    let name = args.name.unwrap_or(own_name);
    if let Err(why) = libraries::check_name(&name) {
        bail!("{why}; choose one with --name");
    }
    Project { folder, lock }.add(&name, &source, args.force)?;
    Ok(Exit::Done)
}

struct Project {
    folder: PathBuf,
    lock: Lock,
}

impl Project {
    fn add(&mut self, name: &str, source: &Source, is_forced: bool) -> Result<()> {
        let is_alike =
            |other: &&String| *other != name && libraries::type_prefix(other) == libraries::type_prefix(name);
        if let Some(other) = self.lock.libraries.keys().find(is_alike) {
            bail!("`{name}` is too like the project's library `{other}`; choose another name with --name");
        }
        let (origin, mut files) =
            source.fetch(&self.folder).with_context(|| format!("cannot add `{name}`"))?;
        settle_line_ends(&mut files);
        let (copy, old) =
            (libraries::copy_folder(&self.folder, name), self.lock.libraries.get(name).cloned());
        let new = Locked::new(origin, &files);
        let present = copy.symlink_metadata().is_ok().then(|| files::read(&copy, None, &Disk));
        let is_in_place = match (&present, &old) {
            // The copy may have the line ends of this checkout.
            (Some(Ok(present)), Some(old)) if old.files == new.files => old.verify(present.clone()).is_ok(),
            (Some(Ok(present)), _) => *present == files,
            _ => false,
        };
        if !is_forced {
            if let Some(old) = &old {
                refuse_substitute(name, old, &new)?;
            }
            if let Some(present) = present
                && !is_in_place
            {
                refuse_loss(&copy, present, old.as_ref())?;
            }
        }

        if matches!(source, Source::Shipped(_)) {
            for needed in imported_libraries(&files) {
                if !self.lock.libraries.contains_key(&needed) && shipped::names().any(|it| it == needed) {
                    self.add(&needed, &Source::Shipped(needed.clone()), false)?;
                }
            }
        }
        self.lock.libraries.insert(name.into(), new.clone());
        trial::compile(&self.folder, &self.lock, name, &files)?;
        if !is_in_place {
            install::replace_copy(&copy, &files)
                .with_context(|| format!("cannot write {}", copy.display()))?;
        }
        if old.as_ref() != Some(&new) {
            let path = self.folder.join(LOCK);
            install::write_lock(&path, &self.lock)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        tell(name, &copy, old.as_ref(), &new, is_in_place);
        Ok(())
    }
}

/// Line ends mean nothing in a source, and once git has evened out mixed ones they cannot be told from an edit.
fn settle_line_ends(files: &mut Files) {
    for (_, bytes) in files.iter_mut().filter(|(path, _)| path.ends_with(".dsc")) {
        if let Some([unix, windows]) = files::with_each_line_end(bytes)
            && *bytes != windows
        {
            *bytes = unix;
        }
    }
}

/// An update comes from the same place, and a tag keeps its meaning.
fn refuse_substitute(name: &str, old: &Locked, new: &Locked) -> Result<()> {
    match (&old.origin, &new.origin) {
        (
            Origin::Git { url, tag, commit, subfolder },
            Origin::Git { url: new_url, tag: new_tag, commit: new_commit, subfolder: new_subfolder },
        ) if git::is_same_repository(url, new_url) && subfolder == new_subfolder => ensure!(
            tag != new_tag || old.files == new.files,
            "the tag {tag} no longer holds the files in {LOCK}: it was at commit {commit}, and is at {new_commit}. \
             If you trust that, add --force"
        ),
        (old, new) => ensure!(
            old == new,
            "the project has a library `{name}` from {}. To keep both, give this one another --name; \
             to replace it, add --force",
            output::printable(&old.to_string())
        ),
    }
    Ok(())
}

/// Only files that the lock describes can be fetched again.
fn refuse_loss(copy: &Path, present: Result<Files, String>, old: Option<&Locked>) -> Result<()> {
    let copy = copy.display();
    let Some(old) = old else {
        bail!(
            "{copy} exists, and is not in {LOCK}. Move it away, choose another --name, or replace it with --force"
        );
    };
    if let Err(edits) = present.and_then(|present| old.verify(present)) {
        bail!("{copy} was edited: {edits}. To drop the edits, add --force");
    }
    Ok(())
}

fn imported_libraries(files: &Files) -> Vec<String> {
    let mut names = Vec::new();
    for (_, bytes) in files.iter().filter(|(path, _)| path.ends_with(".dsc")) {
        for item in dscc_dsl::parse(&text::decode(bytes).unwrap_or_default()).tree.items {
            if let ItemKind::Import(import) = item.kind
                && import.kind == ImportKind::Library
            {
                names.push(import.path.value);
            }
        }
    }
    names
}

fn tell(name: &str, copy: &Path, old: Option<&Locked>, new: &Locked, was_in_place: bool) {
    let (copy, origin) = (copy.display(), new.origin.to_string());
    let origin = output::printable(&origin);
    match old {
        None => output::note(format_args!(
            "Added {name} from {origin}. Commit {copy} and {LOCK}.\n\nTo use it:\n  \
             import library \"{name}\" as {}\n\n`dscc explain {name}` shows what it offers.",
            name.replace('-', "_")
        )),
        Some(old) if old == new && was_in_place => {
            output::note(format_args!("{name} is up to date with {origin}."))
        }
        Some(old) if old == new => output::note(format_args!("Restored {copy} from {origin}.")),
        Some(old) => {
            output::note(format_args!("Updated {name} from {origin}."));
            for (path, hash) in &new.files {
                match old.files.get(path) {
                    None => output::note(format_args!("  + {path}")),
                    Some(old_hash) if old_hash != hash => output::note(format_args!("  ~ {path}")),
                    Some(_) => {}
                }
            }
            for path in old.files.keys().filter(|path| !new.files.contains_key(*path)) {
                output::note(format_args!("  - {}", output::printable(path)));
            }
        }
    }
}
