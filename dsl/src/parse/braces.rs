//! Finds, by indentation, where a closing brace was forgotten.
//!
//! Left alone, the block would take its parent's brace, and the error would be at the end of the file.

use super::{Pair, Rule, span_of};
use crate::lines;

/// Indentation says nothing about a brace this far into its line.
const LONGEST_HEADER: usize = 500;

/// The offset of the line end where the first forgotten brace belongs.
pub fn first_forgotten(source: &str, file: &Pair) -> Option<usize> {
    // A brace can only be missing where the file ends.
    let mut last_at_each_depth = std::iter::successors(Some(file.clone()), |pair| {
        pair.clone().into_inner().rfind(|inner| inner.as_rule() != Rule::EOI)
    });
    last_at_each_depth.find(|pair| is_braced(pair) && ending(pair) == Some(Rule::missing))?;
    (file.clone().into_inner().flatten().filter(is_braced))
        .filter_map(|braced| place_of_brace(source, &braced))
        .filter(|&line_end| file.as_str().as_bytes()[line_end] != 0)
        .min()
}

fn is_braced(pair: &Pair) -> bool {
    matches!(pair.as_rule(), Rule::block | Rule::object | Rule::record)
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
