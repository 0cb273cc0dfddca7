//! Finds, by indentation, where a closing brace was forgotten.
//!
//! Left alone, the block would take its parent's brace, and the error would be at the end of the file.

use super::{Pair, Rule, recognise, span_of};
use crate::lines;

/// Each one costs a parse of the whole file.
const MOST_REPAIRS: usize = 4;

/// Indentation says nothing about a brace this far into its line.
const LONGEST_HEADER: usize = 500;

/// A copy of `source` with a NUL in place of each line end where a brace belongs.
pub fn mark_forgotten(source: &str) -> Option<String> {
    let mut marked = None;
    for _ in 0..MOST_REPAIRS {
        let Some(line_end) = first_forgotten(source, marked.as_deref().unwrap_or(source)) else { break };
        marked.get_or_insert_with(|| source.to_owned()).replace_range(line_end..=line_end, "\0");
    }
    marked
}

fn first_forgotten(source: &str, marked: &str) -> Option<usize> {
    let braced: Vec<_> = (recognise(Rule::file, marked).ok()?.into_inner().flatten())
        .filter(|pair| matches!(pair.as_rule(), Rule::block | Rule::object | Rule::record))
        .collect();
    braced.iter().find(|pair| ending(pair) == Some(Rule::missing))?;
    braced
        .iter()
        .filter_map(|pair| place_of_brace(source, pair))
        .filter(|&at| marked.as_bytes()[at] != 0)
        .min()
}

fn ending(braced: &Pair) -> Option<Rule> {
    braced.clone().into_inner().next_back().map(|last| last.as_rule())
}

/// The line end before the first line that is not indented under a block which ends in the wrong place.
fn place_of_brace(source: &str, braced: &Pair) -> Option<usize> {
    let span = span_of(braced).range();
    let from = source.ceil_char_boundary(span.start.saturating_sub(LONGEST_HEADER));
    let header = &source[from..span.start];
    let header = &header[lines::start(header, header.len())..];
    let depth = header.len() - header.trim_start_matches(lines::BLANKS).len();
    let indentation = |offset| lines::indentation_before(source, offset).map(str::len);

    let taken_brace = match ending(braced) {
        Some(Rule::forgotten_brace) => return None,
        Some(Rule::missing) => None,
        _ if indentation(span.end - 1)? < depth => Some(span.end - 1),
        _ => return None,
    };
    let mut children = (braced.clone().into_inner())
        .filter(|child| !matches!(child.as_rule(), Rule::comment | Rule::missing))
        .map(|child| child.as_span().start())
        .peekable();
    if depth == 0 && children.peek().is_some_and(|&first| indentation(first) == Some(0)) {
        return None;
    }
    let outside = children.find(|&start| indentation(start).is_some_and(|n| n <= depth)).or(taken_brace)?;
    lines::start(source, outside).checked_sub(1)
}
