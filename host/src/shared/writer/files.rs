//! The steps in writing and removing files that need no call of the system.

use std::fs::File;

use dscc_model::paths;

use super::{Candidate, Loss, Replacement, Writer};
use crate::backups::short_name;
use crate::machine::place::Place;
use crate::machine::{FileKind, Metadata};
use crate::{Error, Machine, Program, Result};

const ATTEMPTS: u32 = 5;

/// `None` leaves that attribute as it is. Only Linux has them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Attributes {
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    pub mode: Option<u32>,
}

#[derive(Clone, Copy)]
pub enum Content<'a> {
    Bytes(&'a [u8]),
    /// The rest of an open file, such as a download.
    File(&'a File),
}

impl Content<'_> {
    pub(crate) fn loss(self) -> Loss {
        if matches!(self, Self::File(_)) { Loss::Upgrade } else { Loss::Replacement }
    }
}

impl Writer<'_> {
    /// Replaces or makes a file, keeping its attributes.
    pub fn write(&self, path: &str, content: &[u8]) -> Result<()> {
        self.replace(path, Content::Bytes(content), &Replacement::default())
    }

    /// Removes a file, after backing it up, or a link. Nothing there is fine; a folder is an error.
    pub fn remove(&self, path: &str) -> Result<()> {
        let Some(place) = self.locate(path)? else { return Ok(()) };
        place.metadata()?.map_or(Ok(()), |found| self.remove_at(&place, &found))
    }

    /// Runs a Set, and runs it again from a fresh reading if another program's write has overtaken it.
    pub fn attempt(&self, mut set: impl FnMut() -> Result<()>) -> Result<()> {
        for _ in 1..ATTEMPTS {
            let outcome = set();
            if !self.was_overtaken.take() {
                return outcome;
            }
            self.forget_everything();
        }
        set()
    }

    /// Refuses to go on unless `target` is still what the new content was made from.
    pub(crate) fn check_unchanged(&self, target: &Place, basis: Option<Metadata>) -> Result<()> {
        if target.metadata()? == basis {
            return Ok(());
        }
        self.was_overtaken.set(true);
        Err(Error::new(format!("another program keeps changing {}, so it is left as it is", target.path())))
    }

    /// A validator that refuses fails the resource; one that cannot run makes it unknown. Either blocks the write.
    pub(crate) fn validate(&self, words: &[&str], candidate: &str, path: &str) -> Result<()> {
        // The last is cmd's.
        const SHELL_COULD_NOT_RUN: [i32; 3] = [126, 127, 9009];
        let words: Vec<_> = words.iter().map(|word| word.replace("%s", candidate)).collect();
        let cannot = |error: Error| error.context(format!("cannot validate the new {path}")).unknown();
        match self.ask(Program::from_words(&words)).map_err(cannot)? {
            output if output.is_success() => Ok(()),
            output if SHELL_COULD_NOT_RUN.contains(&output.code) => Err(cannot(output.failure())),
            output => {
                Err(output.failure().context(format!("the new {path} is not valid, so the old one stays")))
            }
        }
    }

    pub(crate) fn note_written(&self, target: &Place, written: Metadata) {
        self.has_written.set(true);
        self.seen.borrow_mut().remove(&target.path());
        self.journal.changes.borrow_mut().note_written(target.path(), written);
    }

    /// The folder at `path`. Anything else there is an error.
    pub(crate) fn existing_folder(&self, path: &str) -> Result<Option<Place>> {
        match self.existing(path)? {
            Some((_, found)) if found.kind != FileKind::Directory => {
                Err(Error::new(format!("{path} is a {}, not a directory", found.kind.word())))
            }
            existing => Ok(existing.map(|(place, _)| place)),
        }
    }

    /// Where to make a folder that is missing.
    pub(crate) fn place_for_folder(&self, path: &str) -> Result<Place> {
        let place = self.make_parents(path)?;
        if place.metadata()?.is_some_and(|found| found.kind == FileKind::Link) {
            return Err(Error::new(format!("{path} is a link to nothing, not a directory")));
        }
        Ok(place)
    }
}

impl Candidate {
    /// Removes those that a killed run has left in a folder. It needs the machine's lock.
    pub fn sweep(machine: &Machine, folder: &str) {
        let any = candidate_name("*");
        let (start, end) = any.split_once('*').unwrap_or_default();
        for name in machine.list(folder).ok().flatten().unwrap_or_default() {
            if name.starts_with(start)
                && name.ends_with(end)
                && let Ok(Some(place)) = machine.locate(&paths::join(folder, &name))
            {
                drop(Self(place));
            }
        }
    }
}

/// The name under which a file's new content is written beside it.
pub(crate) fn candidate_name(target: &str) -> String {
    format!(".{}.dscc-new~", short_name(target))
}

pub(crate) fn check_not_folder(place: &Place, found: &Metadata) -> Result<()> {
    if found.kind == FileKind::Directory {
        return Err(Error::new(format!(
            "{} is a directory, which is never removed implicitly",
            place.path()
        )));
    }
    Ok(())
}
