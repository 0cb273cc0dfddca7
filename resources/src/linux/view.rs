//! The machine's files, as they are or as they would be after one change.

use std::rc::Rc;

use dscc_host::machine::Metadata;
use dscc_host::writer::Attributes;
use dscc_host::{Error, Machine, Result};
use dscc_model::edits::Lines;
use glob::{MatchOptions, Pattern};

use crate::common::is_below;

#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub machine: &'a Machine,
    /// A path, with its new bytes unless it is removed.
    change: Option<(&'a str, Option<&'a [u8]>)>,
    /// The file that holds those bytes now, with the owner and mode that they will have.
    candidate: Option<&'a str>,
    /// A path whose owner or mode alone changes.
    attributes: Option<(&'a str, Attributes)>,
    /// A folder that a mount covers, which is taken to be empty.
    covered: Option<&'a str>,
    /// A program that is removed or turned off.
    lost: Option<&'a str>,
}

impl<'a> View<'a> {
    pub fn current(machine: &'a Machine) -> Self {
        Self { machine, change: None, candidate: None, attributes: None, covered: None, lost: None }
    }

    /// `candidate` is the path and bytes of what replaces the file; `None` removes it.
    pub fn after(machine: &'a Machine, path: &'a str, candidate: Option<(&'a str, &'a [u8])>) -> Self {
        let (candidate, content) = candidate.unzip();
        Self { change: Some((path, content)), candidate, ..Self::current(machine) }
    }

    pub fn with_attributes(machine: &'a Machine, path: &'a str, attributes: Attributes) -> Self {
        Self { attributes: Some((path, attributes)), ..Self::current(machine) }
    }

    pub fn covering(machine: &'a Machine, folder: &'a str) -> Self {
        Self { covered: Some(folder), ..Self::current(machine) }
    }

    pub fn without(machine: &'a Machine, program: &'a str) -> Self {
        Self { lost: Some(program), ..Self::current(machine) }
    }

    pub fn loses(&self, program: &str) -> bool {
        self.lost == Some(program)
    }

    /// The file on disk that has what `path` would hold; `None` when it would be gone.
    pub fn source<'p>(&self, path: &'p str) -> Option<&'p str>
    where
        'a: 'p,
    {
        if self.hides(path) {
            None
        } else if self.changes(path) {
            self.candidate
        } else {
            Some(path)
        }
    }

    /// `None` also when it cannot be seen.
    pub fn stat(&self, path: &str) -> Option<Metadata> {
        let found = self.machine.stat(self.source(path)?).ok()??;
        match self.attributes {
            Some((changed, new)) if self.machine.real_path(path).is_ok_and(|real| real == changed) => {
                let (uid, gid) = (new.uid.unwrap_or(found.uid), new.gid.unwrap_or(found.gid));
                Some(Metadata { uid, gid, mode: new.mode.unwrap_or(found.mode), ..found })
            }
            _ => Some(found),
        }
    }

    fn hides(&self, path: &str) -> bool {
        self.covered.is_some_and(|folder| {
            is_below(path, folder) || self.machine.real_path(path).is_ok_and(|real| is_below(&real, folder))
        })
    }

    /// Whether `path` is the changed file, or leads to it.
    pub fn changes(&self, path: &str) -> bool {
        self.change.is_some_and(|(changed, _)| {
            changed == path || self.machine.real_path(path).is_ok_and(|real| real == changed)
        })
    }

    pub fn lines(&self, path: &str) -> Result<Option<Rc<Lines>>> {
        if self.hides(path) {
            return Ok(None);
        }
        let content = match self.change {
            Some((_, content)) if self.changes(path) => content,
            _ => return self.machine.lines(path),
        };
        let lines = content.map(|bytes| Lines::new(bytes.to_vec()).map(Rc::new)).transpose();
        lines.map_err(|cause| Error::new(format!("{path}: {cause}")))
    }

    /// A missing file is empty.
    pub fn text(&self, path: &str) -> Result<String> {
        let lines = self.lines(path)?.unwrap_or_default();
        Ok(String::from_utf8_lossy(lines.bytes()).into_owned())
    }

    pub fn glob(&self, pattern: &str) -> Result<Vec<String>> {
        let mut paths = self.machine.glob(pattern)?;
        let options = MatchOptions {
            require_literal_separator: true,
            require_literal_leading_dot: true,
            ..MatchOptions::new()
        };
        match self.change {
            Some((removed, None)) => paths.retain(|path| path != removed),
            Some((new, _))
                if Pattern::new(pattern).is_ok_and(|pattern| pattern.matches_with(new, options)) =>
            {
                if let Err(at) = paths.binary_search_by(|path| path.as_str().cmp(new)) {
                    paths.insert(at, new.into());
                }
            }
            _ => {}
        }
        Ok(paths)
    }
}
