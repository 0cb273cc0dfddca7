//! Edits to part of a text file, which keep every other byte.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;

use regex_lite::Regex;

use crate::{Properties, scalars};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum EditError {
    #[error("it holds NUL bytes, so it is binary or UTF-16, and cannot be edited by line")]
    Binary,
    #[error("no line matches the `{property}` pattern `{pattern}`")]
    NoAnchor { property: &'static str, pattern: String },
    #[error("it must have one line `{begin}` and one later line `{end}`, or neither")]
    BrokenMarkers { begin: String, end: String },
}

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// A file as lines. Its encoding, byte-order mark and line ends are left as they are.
#[derive(Default)]
pub struct Lines {
    bytes: Vec<u8>,
    /// Each line, with its end.
    spans: Vec<Range<usize>>,
    /// Line numbers in the order of their text, so that many look-ups in one file stay cheap.
    sorted: OnceCell<Vec<usize>>,
}

impl Lines {
    pub fn new(bytes: Vec<u8>) -> Result<Self, EditError> {
        if bytes.contains(&0) {
            return Err(EditError::Binary);
        }
        let mut end = if bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let span = |line: &[u8]| {
            end += line.len();
            end - line.len()..end
        };
        let body = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes);
        let spans = body.split_inclusive(|byte| *byte == b'\n').map(span).collect();
        Ok(Self { bytes, spans, sorted: OnceCell::new() })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn len(&self) -> usize {
        self.spans.len()
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    fn raw(&self, index: usize) -> &[u8] {
        let line = &self.bytes[self.spans[index].clone()];
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        line.strip_suffix(b"\r").unwrap_or(line)
    }

    /// The line at `index`, from 0, without its end.
    pub fn line(&self, index: usize) -> Cow<'_, str> {
        String::from_utf8_lossy(self.raw(index))
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (usize, Cow<'_, str>)> {
        (0..self.len()).map(|index| (index, self.line(index)))
    }

    fn sorted_from(&self, text: &str) -> impl Iterator<Item = usize> {
        let sorted = self.sorted.get_or_init(|| {
            let mut indices: Vec<_> = (0..self.len()).collect();
            indices.sort_by_key(|index| self.raw(*index));
            indices
        });
        sorted[sorted.partition_point(|index| self.raw(*index) < text.as_bytes())..].iter().copied()
    }

    /// The lines that are exactly `text`, in order.
    pub fn equal_to(&self, text: &str) -> Vec<usize> {
        self.sorted_from(text).take_while(|index| self.raw(*index) == text.as_bytes()).collect()
    }

    /// The lines that `pattern` matches, in order.
    pub fn matching(&self, pattern: &Regex) -> Vec<usize> {
        let prefix = scalars::literal_prefix(pattern.as_str());
        let candidates =
            self.sorted_from(prefix).take_while(|at| self.raw(*at).starts_with(prefix.as_bytes()));
        let mut found: Vec<_> = candidates.filter(|index| pattern.is_match(&self.line(*index))).collect();
        found.sort_unstable();
        found
    }

    /// The file with each range of lines replaced by new ones. The ranges ascend and do not overlap; an
    /// empty one inserts.
    pub fn splice<S: AsRef<str>>(&self, edits: &[(Range<usize>, Vec<S>)]) -> Vec<u8> {
        let uses_crlf = self.spans.first().is_some_and(|first| self.bytes[first.clone()].ends_with(b"\r\n"));
        let line_end: &[u8] = if uses_crlf { b"\r\n" } else { b"\n" };
        let offset = |index: usize| self.spans.get(index).map_or(self.bytes.len(), |span| span.start);
        let (mut edited, mut copied) = (Vec::with_capacity(self.bytes.len() + 128), 0);
        for (range, lines) in edits {
            edited.extend_from_slice(&self.bytes[copied..offset(range.start)]);
            copied = offset(range.end);
            for line in lines {
                if range.start > 0
                    && !edited.is_empty()
                    && !edited.ends_with(b"\n")
                    && edited != BYTE_ORDER_MARK
                {
                    edited.extend_from_slice(line_end);
                }
                edited.extend_from_slice(line.as_ref().as_bytes());
                edited.extend_from_slice(line_end);
            }
        }
        edited.extend_from_slice(&self.bytes[copied..]);
        edited
    }
}

fn pattern(properties: &Properties, name: &str) -> Option<Regex> {
    scalars::regex(properties.text(name)?).ok()
}

/// Where new lines go: after the last `insert_after`, before the first `insert_before`, or at the end.
fn insertion_point(properties: &Properties, lines: &Lines) -> Result<usize, EditError> {
    let missing =
        |property, pattern: &Regex| EditError::NoAnchor { property, pattern: pattern.as_str().into() };
    if let Some(after) = pattern(properties, "insert_after") {
        lines.matching(&after).last().map(|index| index + 1).ok_or_else(|| missing("insert_after", &after))
    } else if let Some(before) = pattern(properties, "insert_before") {
        lines.matching(&before).first().copied().ok_or_else(|| missing("insert_before", &before))
    } else {
        Ok(lines.len())
    }
}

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
        let equal = properties.text("line").map(|line| lines.equal_to(line)).unwrap_or_default();
        let mut unwanted =
            pattern(properties, "match").map(|pattern| lines.matching(&pattern)).unwrap_or_default();
        let wanted = equal.first().copied().filter(|_| !properties.is_absent());
        if properties.is_absent() {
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

    pub fn apply(&self) -> Result<Vec<u8>, EditError> {
        let mut edits: Vec<_> = self.unwanted.iter().map(|index| (*index..index + 1, Vec::new())).collect();
        let missing =
            self.properties.text("line").filter(|_| self.wanted.is_none() && !self.properties.is_absent());
        match (missing, edits.first_mut()) {
            (Some(line), Some((_, replacement))) => replacement.push(line),
            (Some(line), None) => {
                let at = insertion_point(self.properties, self.lines)?;
                edits.push((at..at, vec![line]));
            }
            (None, _) => {}
        }
        Ok(self.lines.splice(&edits))
    }
}

/// What a `Block` finds in a file.
pub struct BlockEdit<'a> {
    properties: &'a Properties,
    lines: &'a Lines,
    /// The whole block as it should be, with its markers; empty when it should be absent.
    block: Vec<String>,
    /// The block that is there, with its markers.
    pub found: Option<Range<usize>>,
}

impl<'a> BlockEdit<'a> {
    pub fn new(properties: &'a Properties, lines: &'a Lines) -> Result<Self, EditError> {
        let [begin, end] = Self::markers(properties);
        let found = match (&lines.equal_to(&begin)[..], &lines.equal_to(&end)[..]) {
            ([], []) => None,
            ([first], [last]) if first < last => Some(*first..last + 1),
            _ => return Err(EditError::BrokenMarkers { begin, end }),
        };
        let content = properties.text("content").unwrap_or_default().lines().map(str::to_owned);
        let block =
            [begin].into_iter().chain(content).chain([end]).filter(|_| !properties.is_absent()).collect();
        Ok(Self { properties, lines, block, found })
    }

    pub fn markers(properties: &Properties) -> [String; 2] {
        let text = |name| properties.text(name).unwrap_or_default();
        ["BEGIN", "END"].map(|edge| format!("{} {edge} dscc {}", text("comment"), text("name")))
    }

    pub fn is_needed(&self) -> bool {
        let found = self.found.clone().unwrap_or_default().map(|index| self.lines.raw(index));
        !found.eq(self.block.iter().map(String::as_bytes))
    }

    pub fn apply(&self) -> Result<Vec<u8>, EditError> {
        let range = match self.found.clone() {
            Some(found) => found,
            None if self.block.is_empty() => 0..0,
            None => insertion_point(self.properties, self.lines).map(|at| at..at)?,
        };
        Ok(self.lines.splice(&[(range, self.block.iter().collect())]))
    }
}
