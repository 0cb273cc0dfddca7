//! What a `Replace` finds in a file, and how it changes it.

use std::borrow::Cow;

use dscc_model::edits::{EditError, JointEdit, Lines, is_marker};
use dscc_model::{Properties, Substitution};
use regex_lite::Regex;

use super::{DECIDING, Replace};
use crate::common::any_late;
use crate::common::joining::join_edits;
use crate::common::placement::pattern;

pub struct Rewriter<'a> {
    substitution: Substitution<'a>,
    unless: Option<Regex>,
    writes_only_ascii: bool,
}

impl<'a> Rewriter<'a> {
    /// `None` while a value is late, or if one is wrong.
    pub fn of(properties: &'a Properties) -> Option<Self> {
        if any_late(properties, &DECIDING) {
            return None;
        }
        let with = properties.text(Replace::with)?;
        let substitution = Substitution::new(properties.text(Replace::r#match)?, with).ok()?;
        Some(Self {
            substitution,
            unless: pattern(properties, Replace::unless),
            writes_only_ascii: with.is_ascii(),
        })
    }

    /// `None` for a line that is too long.
    fn rewritten<'l>(&self, line: &'l str) -> Option<Cow<'l, str>> {
        let is_spared =
            || is_marker(line) || self.unless.as_ref().is_some_and(|unless| unless.is_match(line));
        if !self.substitution.regex().is_match(line) || is_spared() {
            return Some(line.into());
        }
        self.substitution.apply(line).ok().map(Cow::Owned)
    }

    pub fn changes(&self, line: &str) -> bool {
        self.rewritten(line).is_none_or(|new| new != line)
    }

    /// Whether pass after pass changes this line. One that gets shorter comes to an end.
    pub fn never_settles(&self, line: &str) -> bool {
        const PASSES: usize = 4;
        const LONGEST_TRIED: usize = 4096;
        let mut line = line.to_owned();
        for pass in 0..PASSES {
            match self.rewritten(&line) {
                Some(new) if new != line && (pass == 0 || new.len() >= line.len()) => line = new.into_owned(),
                _ => return false,
            }
            if line.len() > LONGEST_TRIED {
                return self.changes(&line);
            }
        }
        true
    }

    pub fn lines_to_change(&self, lines: &Lines) -> Vec<usize> {
        let mut found = lines.candidates(self.substitution.regex());
        found.retain(|index| self.changes(&text_of(lines.raw(*index))));
        found
    }

    /// The first of these edits that can be made together.
    pub fn join(all: &[&Properties], lines: &Lines) -> JointEdit {
        let plan = |properties: &Properties| {
            let rewriter = Rewriter::of(properties)?;
            // A splice is UTF-8, and ends its line.
            let splice = |index| {
                let new = String::from_utf8(rewriter.new_line(lines, index).ok()?).ok()?;
                let is_plain = lines.is_ended(index) && str::from_utf8(lines.raw(index)).is_ok();
                is_plain.then(|| (index..index + 1, vec![new]))
            };
            rewriter.lines_to_change(lines).into_iter().map(splice).collect()
        };
        join_edits(all, lines, plan, |properties, lines| {
            Rewriter::of(properties).map(|rewriter| rewriter.lines_to_change(lines)).unwrap_or_default()
        })
    }

    /// The file with the lines at `indices` rewritten.
    pub fn apply(&self, lines: &Lines, indices: &[usize]) -> Result<Vec<u8>, EditError> {
        let edits = indices.iter().map(|&index| Ok((index, self.new_line(lines, index)?)));
        Ok(lines.rewrite(&edits.collect::<Result<Vec<_>, _>>()?))
    }

    fn new_line(&self, lines: &Lines, index: usize) -> Result<Vec<u8>, EditError> {
        let (old, line) = (text_of(lines.raw(index)), index + 1);
        let new = self.rewritten(&old).ok_or(EditError::TooLong { line })?;
        if self.changes(&new) {
            return Err(EditError::Unsettled { line });
        }
        if lines.runs_on(&old) != lines.runs_on(&new) {
            return Err(EditError::Continued { line });
        }
        match old {
            Cow::Borrowed(_) => Ok(new.as_bytes().to_vec()),
            Cow::Owned(_) if self.writes_only_ascii => Ok(new.chars().map(|it| it as u8).collect()),
            Cow::Owned(_) => Err(EditError::UnknownCodePage),
        }
    }
}

/// A line that is not UTF-8 is copied, with a character for each byte, so that every byte can be written back.
fn text_of(raw: &[u8]) -> Cow<'_, str> {
    str::from_utf8(raw).map_or_else(|_| raw.iter().copied().map(char::from).collect(), Cow::Borrowed)
}
