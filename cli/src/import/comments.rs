//! Caveats as comments in the source that is written.

use std::collections::HashMap;

use dscc_package::{Caveat, Subject};

/// Starts the first line of each caveat.
const MARK: &str = "// Import:";
const WIDTH: usize = 100;

/// A caveat, and the line of `main.dsc` on which its comment starts.
#[derive(serde::Serialize)]
pub struct Placed {
    pub line: usize,
    pub message: String,
}

pub struct Comments<'c> {
    waiting: HashMap<&'c Subject, Vec<&'c str>>,
    /// In the order of the source.
    written: Vec<&'c str>,
}

impl<'c> Comments<'c> {
    pub fn new(caveats: &'c [Caveat]) -> Self {
        let mut waiting: HashMap<_, Vec<_>> = HashMap::new();
        caveats.iter().for_each(|caveat| waiting.entry(&caveat.subject).or_default().push(&*caveat.message));
        Self { waiting, written: Vec::new() }
    }

    /// The lines that belong above this subject.
    pub fn take(&mut self, subject: &Subject) -> Vec<String> {
        let messages = self.waiting.remove(subject).unwrap_or_default();
        self.written.extend(&messages);
        messages.into_iter().flat_map(wrapped).collect()
    }

    /// Finds the comments again once the source is formatted.
    pub fn place(self, source: &str) -> Vec<Placed> {
        let comments = dscc_dsl::parse(source).comments;
        let starts = comments.iter().filter(|span| source[span.range()].starts_with(MARK));
        let (mut line, mut counted) = (1, 0);
        let mut placed = Vec::new();
        for (span, message) in starts.zip(self.written) {
            line += source[counted..span.start as usize].matches('\n').count();
            counted = span.start as usize;
            placed.push(Placed { line, message: message.into() });
        }
        placed
    }
}

/// A message quotes names from the input, so nothing in it may end the comment or start another caveat.
fn wrapped(message: &str) -> Vec<String> {
    let (mut lines, mut line) = (Vec::new(), MARK.to_owned());
    for word in message.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()) {
        if line.len() + word.len() >= WIDTH {
            lines.push(std::mem::replace(&mut line, "//  ".into()));
        }
        line.extend([" ", word]);
    }
    lines.push(line);
    lines
}
