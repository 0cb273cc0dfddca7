//! Recognises credentials that nobody has declared as secrets: by their shape, or by the name that they go under.

mod names;
mod shapes;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;

pub use names::{is_credential, is_harmless};
pub use shapes::{Shape, find_shapes};

/// What stands in place of a secret.
pub const MASK: &str = "(secret)";

/// Who wrote a text. Only in another program's does `name: value` set something; dscc writes `object: finding`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Author {
    Dscc,
    Program,
}

/// Where the credentials in a text are. The ranges can overlap.
pub fn find(text: &str, author: Author) -> Vec<Range<usize>> {
    let mut found = names::find_named(text, author);
    found.extend(names::find_after_users(text));
    found.extend(find_shapes(text).into_iter().map(|(_, range)| range));
    found
}

/// The text with [`MASK`] for each of the ranges, which may overlap and come in any order.
pub fn mask(text: &str, mut ranges: Vec<Range<usize>>) -> Cow<'_, str> {
    if ranges.is_empty() {
        return text.into();
    }
    ranges.sort_by_key(|range| range.start);
    let (mut masked, mut done) = (String::new(), None);
    for range in ranges {
        let start = text.floor_char_boundary(range.start);
        if done.is_none_or(|done| start > done) {
            masked.push_str(&text[done.unwrap_or(0)..start]);
            masked.push_str(MASK);
        }
        done = done.max(Some(text.ceil_char_boundary(range.end)));
    }
    (masked + &text[done.unwrap_or(0)..]).into()
}

/// The length of the start of `text` whose characters all pass.
fn run(text: &str, passes: impl Fn(char) -> bool) -> usize {
    text.len() - text.trim_start_matches(passes).len()
}
