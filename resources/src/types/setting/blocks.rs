//! The blocks of a file, whose lines belong to something other than the file or its section.
//!
//! The file's real syntax is not known, so this errs towards seeing a block: that only makes an edit be refused.

use std::collections::HashMap;

use super::document::Format;
use crate::types::sshd_config::Condition;

const BRACKETS: [(char, char); 3] = [('{', '}'), ('[', ']'), ('(', ')')];

/// For each line that opens a block, the line after that block. `lines` are numbered and trimmed, and none is
/// blank or a comment.
pub(crate) fn find(lines: &[(usize, &str)], format: Format) -> HashMap<usize, usize> {
    let mut ends = HashMap::new();
    let mut note = |start: usize, last: usize| {
        if last > start {
            let end = ends.entry(start).or_default();
            *end = usize::max(*end, last + 1);
        }
    };
    bracketed(lines, &mut note);
    quoted(lines, format, &mut note);
    named(lines, &mut note);
    ends
}

fn bracketed(lines: &[(usize, &str)], note: &mut impl FnMut(usize, usize)) {
    let mut open: [Vec<usize>; 3] = Default::default();
    for (at, (index, text)) in lines.iter().enumerate() {
        // A brace on a line of its own belongs to the name above it.
        let owner = if *text == "{" { at.saturating_sub(1) } else { at };
        for c in unquoted(text) {
            for (starts, (opener, closer)) in open.iter_mut().zip(BRACKETS) {
                if c == opener {
                    starts.push(owner);
                } else if c == closer
                    && let Some(start) = starts.pop()
                {
                    note(lines[start].0, *index);
                }
            }
        }
    }
    // Any other bracket that is never closed is taken for part of a value, such as a password.
    for (index, text) in open[0].iter().map(|start| lines[*start]) {
        if text.ends_with(" {") {
            note(index, usize::MAX - 1);
        }
    }
}

/// The characters outside double quotes, up to a comment.
fn unquoted(text: &str) -> impl Iterator<Item = char> {
    let mut is_quoted = false;
    let code = text.split_once(" #").map_or(text, |(code, _)| code);
    code.chars().filter(move |c| {
        is_quoted ^= *c == '"';
        !is_quoted
    })
}

/// Values whose quote is closed on a later line.
fn quoted(lines: &[(usize, &str)], format: Format, note: &mut impl FnMut(usize, usize)) {
    for quote in ['"', '\''] {
        let mut start = None;
        for (index, text) in lines.iter().filter(|(_, text)| text.matches(quote).count() % 2 == 1) {
            if let Some(start) = start.take() {
                note(start, *index);
                continue;
            }
            let value = format.split(text).map_or("", |(_, value)| value.trim_start());
            let is_triple = value.chars().take_while(|c| *c == quote).count() == 3;
            if value.strip_prefix(quote).is_some_and(|rest| is_triple || !rest.contains(quote)) {
                start = Some(*index);
            }
        }
    }
}

/// `<Directory …>` to `</Directory>`, `Section` to `EndSection`, `if` to `endif` and the like.
fn named(lines: &[(usize, &str)], note: &mut impl FnMut(usize, usize)) {
    fn name(text: &str) -> &str {
        text.trim_start_matches(['<', '@', '.', '!']).split([' ', '\t', '>']).next().unwrap_or_default()
    }
    // Going upwards, a closing line is seen first, so other lines cost nothing.
    let mut closed: HashMap<String, Vec<usize>> = HashMap::new();
    for (index, text) in lines.iter().rev() {
        let name = name(text);
        let after_end = name.split_at_checked(3).filter(|(start, _)| start.eq_ignore_ascii_case("end"));
        if text.starts_with("</") {
            closed.entry(name[1..].to_ascii_lowercase()).or_default().push(*index);
        } else if let Some((_, opener)) = after_end
            && text.ends_with(name)
        {
            closed.entry(opener.to_ascii_lowercase()).or_default().push(*index);
        } else if !closed.is_empty()
            && let Some(last) = closed.get_mut(&name.to_ascii_lowercase()).and_then(Vec::pop)
        {
            note(*index, last);
        }
    }
}

/// A line that governs all the lines up to the next one of its kind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Heading {
    /// OpenSSH's `Host *` and `Match all`.
    ForAll,
    ForSome,
}

/// For the formats that have no sections.
pub(crate) fn heading(text: &str, format: Format) -> Option<Heading> {
    if text.starts_with('[') && text.ends_with(']') {
        return Some(Heading::ForSome);
    }
    if format != Format::Space {
        return None;
    }
    let (word, rest) = format.split(text)?;
    let is_match = word == "Match" || (word.eq_ignore_ascii_case("match") && Condition::parse(rest).is_ok());
    match rest.trim() {
        "*" if word == "Host" => Some(Heading::ForAll),
        "all" | "All" if is_match => Some(Heading::ForAll),
        _ if is_match || word == "Host" => Some(Heading::ForSome),
        _ => None,
    }
}
