//! Reading and editing `/etc/fstab`.

use std::ops::Range;

use dscc_model::edits::Lines;
use dscc_model::mount_table::{escape, unescape};

use crate::common::is_below;

pub const PATH: &str = "/etc/fstab";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SavedMount {
    pub source: String,
    pub path: String,
    pub fstype: String,
    pub options: String,
}

fn fields(line: &str) -> Vec<Range<usize>> {
    let mut start = 0;
    let span = |word: &str| {
        start += word.len() + 1;
        start - word.len() - 1..start - 1
    };
    line.split([' ', '\t']).map(span).filter(|span| !span.is_empty()).collect()
}

impl SavedMount {
    pub fn parse(line: &str) -> Option<Self> {
        let mut words = fields(line).into_iter().map(|span| &line[span]);
        let source = words.next().filter(|first| !first.starts_with('#'))?;
        let (path, fstype) = (unescape(words.next()?), unescape(words.next()?));
        let path = dscc_model::scalars::path(&path).ok()?.into_owned();
        Some(Self {
            source: unescape(source),
            path,
            fstype,
            options: unescape(words.next().unwrap_or("defaults")),
        })
    }

    fn words(&self) -> [String; 4] {
        [&self.source, &self.path, &self.fstype, &self.options].map(|text| escape(text))
    }

    pub fn to_line(&self) -> String {
        format!("{} 0 0", self.words().join(" "))
    }

    /// `line`, with only those fields rewritten that differ from this entry's.
    pub fn write_into(&self, line: &str) -> String {
        let (mut edited, spans) = (line.to_owned(), fields(line));
        let old = Self::parse(line).map(|old| old.words()).unwrap_or_default();
        for (at, word) in self.words().iter().enumerate().rev().filter(|(at, word)| **word != old[*at]) {
            match spans.get(at) {
                Some(span) => edited.replace_range(span.clone(), word),
                None => edited += &format!(" {word}"),
            }
        }
        edited
    }
}

/// The entries for any of `paths`, with their line numbers from 0.
pub fn entries(lines: &Lines, paths: [&str; 2]) -> Vec<(usize, SavedMount)> {
    let entries = lines.iter().filter_map(|(index, line)| Some((index, SavedMount::parse(&line)?)));
    entries.filter(|(_, entry)| paths.contains(&&*entry.path)).collect()
}

/// The first line that mounts something inside `folder`.
pub fn first_below(lines: &Lines, folder: &str) -> Option<String> {
    let is_inside = |line: &str| SavedMount::parse(line).is_some_and(|entry| is_below(&entry.path, folder));
    lines.iter().map(|(_, line)| line.to_string()).find(|line| is_inside(line))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::SavedMount;

    fn entry() -> impl Strategy<Value = SavedMount> {
        ("[a #\\\\04é]{1,8}", "/[a \t\\\\0134]{1,8}", "[a-z]{1,4}", "[a-z,=]{1,8}")
            .prop_map(|(source, path, fstype, options)| SavedMount { source, path, fstype, options })
    }

    proptest! {
        #![proptest_config(dscc_testkit::seeded(256))]

        #[test]
        fn an_edited_line_reads_back_and_keeps_its_layout(old in entry(), new in entry(), gap in "[ \t]{1,3}") {
            let laid_out = |entry: &SavedMount| format!("{gap}{}{gap}1{gap}2 # note", entry.words().join(&gap));
            prop_assert_eq!(SavedMount::parse(&old.to_line()), Some(old.clone()));
            prop_assert_eq!(new.write_into(&laid_out(&old)), laid_out(&new));
        }
    }
}
