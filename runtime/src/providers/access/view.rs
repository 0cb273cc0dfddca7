//! The machine's files, as they are or as they would be after one change.

use std::rc::Rc;

use dscc_model::edits::Lines;
use glob::{MatchOptions, Pattern};

use crate::{Error, Machine, Result};

#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub machine: &'a Machine,
    /// A path, with its new bytes unless it is removed.
    change: Option<(&'a str, Option<&'a [u8]>)>,
    /// A folder that a mount covers, which is taken to be empty.
    covered: Option<&'a str>,
}

impl<'a> View<'a> {
    pub fn current(machine: &'a Machine) -> Self {
        Self { machine, change: None, covered: None }
    }

    pub fn after(machine: &'a Machine, path: &'a str, content: Option<&'a [u8]>) -> Self {
        Self { machine, change: Some((path, content)), covered: None }
    }

    pub fn covering(machine: &'a Machine, folder: &'a str) -> Self {
        Self { machine, change: None, covered: Some(folder) }
    }

    fn hides(&self, path: &str) -> bool {
        self.covered.is_some_and(|folder| {
            let is_inside = |path: &str| path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'));
            is_inside(path) || self.machine.real_path(path).is_ok_and(|real| is_inside(&real))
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
        let Some((_, content)) = self.change.filter(|_| self.changes(path)) else {
            return self.machine.lines(path);
        };
        let lines = content.map(|bytes| Lines::new(bytes.to_vec()).map(Rc::new)).transpose();
        lines.map_err(|cause| Error::new(format!("{path}: {cause}")))
    }

    /// A missing file is empty.
    pub fn text(&self, path: &str) -> Result<String> {
        Ok(self
            .lines(path)?
            .map(|lines| String::from_utf8_lossy(lines.bytes()).into_owned())
            .unwrap_or_default())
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
