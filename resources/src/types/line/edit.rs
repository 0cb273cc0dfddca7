//! What a `Line` finds in a file, and how it changes it.

use dscc_model::Properties;
use dscc_model::edits::{EditError, JointEdit, Lines, Splices, is_marker};

use super::Line;
use crate::common::joining::join_edits;
use crate::common::placement::{insertion_point, is_indented, pattern};

/// What a `Line` finds in a file.
pub struct LineEdit<'a> {
    properties: &'a Properties,
    lines: &'a Lines,
    /// The first line that is the wanted one.
    pub wanted: Option<usize>,
    /// The lines that must go, in order.
    pub unwanted: Vec<usize>,
}

impl<'a> LineEdit<'a> {
    pub fn new(properties: &'a Properties, lines: &'a Lines) -> Self {
        let equal = properties.text(Line::line).map(|line| lines.equal_to(line)).unwrap_or_default();
        let mut unwanted =
            pattern(properties, Line::r#match).map(|pattern| lines.matching(&pattern)).unwrap_or_default();
        let mut wanted = None;
        if !properties.is_absent() {
            // The same text as the tail of another line is not the wanted line.
            wanted =
                equal.into_iter().find(|at| !lines.is_continuation(*at) || is_indented(&lines.line(*at)));
        } else {
            unwanted.extend(equal);
            unwanted.sort_unstable();
            unwanted.dedup();
        }
        unwanted.retain(|index| Some(*index) != wanted);
        Self { properties, lines, wanted, unwanted }
    }

    pub fn is_needed(&self) -> bool {
        !self.unwanted.is_empty() || (self.wanted.is_none() && !self.properties.is_absent())
    }

    /// The first of these edits that can be made together.
    pub fn join(all: &[&Properties], lines: &Lines) -> JointEdit {
        let plan = |properties: &Properties| {
            // A new marker can move the place of a later line.
            if properties.text(Line::line).is_some_and(is_marker) {
                return None;
            }
            LineEdit::new(properties, lines).splices().ok()
        };
        join_edits(all, lines, plan, |properties, lines| {
            let edit = LineEdit::new(properties, lines);
            edit.unwanted.into_iter().chain(edit.wanted).collect()
        })
    }

    pub fn apply(&self) -> Result<Vec<u8>, EditError> {
        Ok(self.lines.splice(&self.splices()?))
    }

    fn splices(&self) -> Result<Splices, EditError> {
        let mut edits: Splices = self.unwanted.iter().map(|index| (*index..index + 1, Vec::new())).collect();
        let missing = if self.wanted.is_none() && !self.properties.is_absent() {
            self.properties.text(Line::line)
        } else {
            None
        };
        match (missing, edits.first_mut()) {
            (Some(line), Some((_, replacement))) => replacement.push(line.into()),
            (Some(line), None) => {
                let at = insertion_point(self.properties, self.lines, line)?;
                return Ok(vec![(at..at, vec![line.into()])]);
            }
            (None, _) => {}
        }
        for (range, replacement) in &edits {
            self.check_can_go(range.start, replacement.first().map(String::as_str))?;
        }
        Ok(edits)
    }

    /// Refuses to remove or replace a line if that would change what the lines around it mean.
    fn check_can_go(&self, index: usize, replacement: Option<&str>) -> Result<(), EditError> {
        let (old, line) = (self.lines.line(index), index + 1);
        if is_marker(&old) && self.properties.text(Line::line) != Some(&old) {
            return Err(EditError::MatchesMarker { line });
        }
        let runs_on = |line: &str| self.lines.runs_on(line);
        let keeps_meaning = match (self.lines.is_continuation(index), replacement) {
            (false, None) => !runs_on(&old),
            (false, Some(new)) => runs_on(new) == runs_on(&old),
            (true, None) => is_indented(&old) && runs_on(&old),
            (true, Some(new)) => is_indented(&old) && is_indented(new) && runs_on(new) == runs_on(&old),
        };
        if keeps_meaning { Ok(()) } else { Err(EditError::Continued { line }) }
    }
}
