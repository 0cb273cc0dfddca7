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
    #[error(
        "line {line} holds a carriage return that no line feed follows, so it is not clear where lines end; \
         save the file with LF or CRLF line ends"
    )]
    LoneCarriageReturn { line: usize },
    #[error(
        "line {line} is joined to another by a `\\` at the end, and this edit would change what they mean"
    )]
    Continued { line: usize },
    #[error("line {line} marks the edge of a block, and `match` would remove it")]
    MatchesMarker { line: usize },
    #[error("line {line}, inside the block, is the marker of another block, which would be lost")]
    TangledMarkers { line: usize },
    #[error("no line matches the `{property}` pattern `{pattern}`")]
    NoAnchor { property: &'static str, pattern: String },
    #[error("it must have one line `{begin}` and one later line `{end}`, or neither")]
    BrokenMarkers { begin: String, end: String },
}

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
const BEGIN: &str = " BEGIN dscc ";
const END: &str = " END dscc ";

/// A file as lines. Its encoding, byte-order mark and line ends are left as they are.
#[derive(Default)]
pub struct Lines {
    bytes: Vec<u8>,
    /// Each line, with its end.
    spans: Vec<Range<usize>>,
    /// Line numbers in the order of their text, so that many look-ups in one file stay cheap.
    sorted: OnceCell<Vec<usize>>,
    /// The lines that begin or end a block, in order.
    markers: OnceCell<Vec<usize>>,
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
        let lines = Self { bytes, spans, ..Self::default() };
        // Some programs end a line there and others do not, so one line to us could be several settings.
        if lines.bytes.contains(&b'\r')
            && let Some(index) = (0..lines.len()).find(|index| lines.raw(*index).contains(&b'\r'))
        {
            return Err(EditError::LoneCarriageReturn { line: index + 1 });
        }
        Ok(lines)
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

    fn markers(&self) -> &[usize] {
        self.markers.get_or_init(|| self.iter().filter(|(_, it)| is_marker(it)).map(|(at, _)| at).collect())
    }

    /// The block that a line inserted before `index` would fall into, with its markers.
    fn block_around(&self, index: usize) -> Option<Range<usize>> {
        let (before, after) = self.markers().split_at(self.markers().partition_point(|at| *at < index));
        let (begin, end) = (*before.last()?, *after.first()?);
        (self.line(begin).contains(BEGIN) && self.line(end).contains(END)).then_some(begin..end + 1)
    }

    /// Whether the line before `index` runs on into it.
    fn is_continuation(&self, index: usize) -> bool {
        index > 0 && runs_on(&self.line(index - 1))
    }

    /// The end for a new line at `index`: that of the nearest line, since a file can mix both kinds.
    fn line_end_at(&self, index: usize) -> &'static [u8] {
        let mut nearest = self.spans.iter().take(index + 1).rev().map(|span| &self.bytes[span.clone()]);
        match nearest.find(|line| line.ends_with(b"\n")) {
            Some(line) if line.ends_with(b"\r\n") => b"\r\n",
            _ => b"\n",
        }
    }

    /// The file with each range of lines replaced by new ones. The ranges ascend and do not overlap; an
    /// empty one inserts.
    pub fn splice<S: AsRef<str>>(&self, edits: &[(Range<usize>, Vec<S>)]) -> Vec<u8> {
        let offset = |index: usize| self.spans.get(index).map_or(self.bytes.len(), |span| span.start);
        let (mut edited, mut copied) = (Vec::with_capacity(self.bytes.len() + 128), 0);
        for (range, lines) in edits {
            edited.extend_from_slice(&self.bytes[copied..offset(range.start)]);
            copied = offset(range.end);
            let line_end = self.line_end_at(range.start);
            for line in lines {
                if range.start > 0
                    && !edited.is_empty()
                    && !edited.ends_with(b"\n")
                    && edited != BYTE_ORDER_MARK
                {
                    edited.extend_from_slice(if edited.ends_with(b"\r") { b"\n" } else { line_end });
                }
                edited.extend_from_slice(line.as_ref().as_bytes());
                edited.extend_from_slice(line_end);
            }
        }
        edited.extend_from_slice(&self.bytes[copied..]);
        edited
    }
}

/// Whether a line begins or ends some block: a comment sign, then the words that only dscc writes.
pub fn is_marker(line: &str) -> bool {
    let edge = line.split_once(BEGIN).or_else(|| line.split_once(END));
    edge.is_some_and(|(comment, _)| !comment.trim().contains(char::is_whitespace))
}

/// Whether a `\` joins the next line to this one. Most formats do not continue a comment.
fn runs_on(line: &str) -> bool {
    let backslashes = line.len() - line.trim_end_matches('\\').len();
    backslashes % 2 == 1 && !line.trim_start().starts_with('#')
}

/// An indented line is written for a place inside continued lines, such as one option of a long command.
fn is_indented(line: &str) -> bool {
    line.starts_with([' ', '\t'])
}

fn pattern(properties: &Properties, name: &str) -> Option<Regex> {
    scalars::regex(properties.text(name)?).ok()
}

/// Where `new` goes: after the last `insert_after`, before the first `insert_before`, or at the end. From there it
/// moves on, out of any block and of lines that are joined.
fn insertion_point(properties: &Properties, lines: &Lines, new: &str) -> Result<usize, EditError> {
    let missing =
        |property, pattern: &Regex| EditError::NoAnchor { property, pattern: pattern.as_str().into() };
    let before = pattern(properties, "insert_before");
    let mut at = match (pattern(properties, "insert_after"), &before) {
        (Some(after), _) => lines.matching(&after).last().ok_or_else(|| missing("insert_after", &after))? + 1,
        (_, Some(before)) => {
            *lines.matching(before).first().ok_or_else(|| missing("insert_before", before))?
        }
        (None, None) => lines.len(),
    };
    if at < lines.len()
        && let Some(block) = lines.block_around(at)
    {
        at = if before.is_some() { block.start } else { block.end };
    }
    if runs_on(new) {
        // It belongs among continued lines. Anywhere else it would swallow the next line.
        let is_in_place = lines.is_continuation(at) || at == lines.len();
        return if is_in_place { Ok(at) } else { Err(EditError::Continued { line: at + 1 }) };
    }
    while lines.is_continuation(at) {
        if before.is_some() {
            at -= 1;
        } else if at < lines.len() {
            at += 1;
        } else if is_indented(new) {
            break;
        } else {
            return Err(EditError::Continued { line: at });
        }
    }
    Ok(at)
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

    pub fn apply(&self) -> Result<Vec<u8>, EditError> {
        let mut edits: Vec<_> = self.unwanted.iter().map(|index| (*index..index + 1, Vec::new())).collect();
        let missing =
            self.properties.text("line").filter(|_| self.wanted.is_none() && !self.properties.is_absent());
        match (missing, edits.first_mut()) {
            (Some(line), Some((_, replacement))) => replacement.push(line),
            (Some(line), None) => {
                let at = insertion_point(self.properties, self.lines, line)?;
                return Ok(self.lines.splice(&[(at..at, vec![line])]));
            }
            (None, _) => {}
        }
        for (range, replacement) in &edits {
            self.check_can_go(range.start, replacement.first().copied())?;
        }
        Ok(self.lines.splice(&edits))
    }

    /// Refuses to remove or replace a line if that would change what the lines around it mean.
    fn check_can_go(&self, index: usize, replacement: Option<&str>) -> Result<(), EditError> {
        let (old, line) = (self.lines.line(index), index + 1);
        if is_marker(&old) && self.properties.text("line") != Some(&old) {
            return Err(EditError::MatchesMarker { line });
        }
        let keeps_meaning = match (self.lines.is_continuation(index), replacement) {
            (false, None) => !runs_on(&old),
            (false, Some(new)) => runs_on(new) == runs_on(&old),
            (true, None) => is_indented(&old) && runs_on(&old),
            (true, Some(new)) => is_indented(&old) && is_indented(new) && runs_on(new) == runs_on(&old),
        };
        if keeps_meaning { Ok(()) } else { Err(EditError::Continued { line }) }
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
        // A formatter may have indented the markers, and an editor may have trimmed them.
        let find = |marker: &str| -> Vec<usize> {
            let is_it = |at: &usize| lines.line(*at).trim() == marker.trim();
            if is_marker(marker) {
                lines.markers().iter().copied().filter(is_it).collect()
            } else {
                (0..lines.len()).filter(is_it).collect()
            }
        };
        let found = match (&find(&begin)[..], &find(&end)[..]) {
            ([], []) => None,
            ([first], [last]) if first < last => Some(*first..last + 1),
            _ => return Err(EditError::BrokenMarkers { begin, end }),
        };
        let [begin, end] = match &found {
            None => [begin, end],
            Some(found) => {
                let inside = found.start + 1..found.end - 1;
                if let Some(other) = lines.markers().iter().find(|at| inside.contains(at)) {
                    return Err(EditError::TangledMarkers { line: other + 1 });
                }
                [found.start, inside.end].map(|at| lines.line(at).into_owned())
            }
        };
        let content = properties.text("content").unwrap_or_default().lines().map(str::to_owned);
        let block =
            [begin].into_iter().chain(content).chain([end]).filter(|_| !properties.is_absent()).collect();
        Ok(Self { properties, lines, block, found })
    }

    fn markers(properties: &Properties) -> [String; 2] {
        let text = |name| properties.text(name).unwrap_or_default();
        [BEGIN, END].map(|edge| format!("{}{edge}{}", text("comment"), text("name")))
    }

    pub fn is_needed(&self) -> bool {
        let found = self.found.clone().unwrap_or_default().map(|index| self.lines.raw(index));
        !found.eq(self.block.iter().map(String::as_bytes))
    }

    pub fn apply(&self) -> Result<Vec<u8>, EditError> {
        let range = match self.found.clone() {
            Some(found) => found,
            None if self.block.is_empty() => 0..0,
            None => insertion_point(self.properties, self.lines, "").map(|at| at..at)?,
        };
        Ok(self.lines.splice(&[(range, self.block.iter().collect())]))
    }
}
