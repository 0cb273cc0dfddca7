//! Functions that search by pattern, and the work that a search can take.

use std::collections::VecDeque;
use std::iter::Enumerate;
use std::str::Bytes;

use regex_lite::Regex;

use crate::{EvalError, Mismatch, Value, limits, scalars};

/// Below this, finding out how far a search can read costs more than it saves.
const LONG_TEXT: usize = 1024;
/// The start of a group with its flags, an escape, a class, a counted repeat, or one character.
const TOKEN: &str = r"(?s)\(\?P?<[^>]*>|\(\?[^:)]*[:)]|\\[xuUb]\{[^}]*\}|\\x..|\\u.{4}|\\U.{8}|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]|\{[^}]*\}|.";

pub fn compile(pattern: &str) -> Result<Regex, Mismatch> {
    scalars::regex(pattern).map_err(Mismatch::new)
}

pub fn capture(text: &str, pattern: &str) -> Result<Value, Mismatch> {
    let Some(groups) = compile(pattern)?.captures(text) else { return Ok(Value::Null) };
    Ok(Value::list(groups.iter().map(|group| group.map_or("", |found| found.as_str()))))
}

/// Every match, and the work that finding them may have taken.
pub fn find_all(text: &str, pattern: &str) -> Result<(Value, usize), EvalError> {
    let (mut meter, mut matches) = (Meter::new(text, pattern)?, Vec::new());
    for found in compile(pattern)?.find_iter(text) {
        meter.count(found.end())?;
        EvalError::check_items(matches.len() + 1)?;
        matches.push(found.as_str());
    }
    Ok((Value::list(matches), meter.work))
}

enum Piece<'a> {
    Text(&'a str),
    Group(usize),
}

/// A pattern, and what takes the place of each match.
pub struct Substitution<'a> {
    regex: Regex,
    pieces: Vec<Piece<'a>>,
}

impl<'a> Substitution<'a> {
    pub fn new(pattern: &str, new: &'a str) -> Result<Self, Mismatch> {
        let regex = compile(pattern)?;
        Ok(Self { pieces: pieces(new, regex.captures_len())?, regex })
    }

    pub fn regex(&self) -> &Regex {
        &self.regex
    }

    /// Refuses a text on which the searches would take too long.
    pub fn apply(&self, text: &str) -> Result<String, EvalError> {
        Ok(self.apply_counting(text, |_| ())?.0)
    }

    /// The same, with the work that it may have taken. `keep` hears of each text before, between and after the matches.
    pub(crate) fn apply_counting<'t>(
        &self,
        text: &'t str,
        mut keep: impl FnMut(&'t str),
    ) -> Result<(String, usize), EvalError> {
        let mut meter = Meter::new(text, self.regex.as_str())?;
        let (mut replaced, mut done, mut written) = (String::new(), 0, 0);
        for groups in self.regex.captures_iter(text) {
            let Some(whole) = groups.get(0) else { continue };
            meter.count(whole.end())?;
            keep(&text[done..whole.start()]);
            replaced.push_str(&text[done..whole.start()]);
            done = whole.end();
            // Groups that are empty take time and no room.
            written += self.pieces.len();
            for piece in &self.pieces {
                replaced.push_str(match piece {
                    Piece::Text(text) => text,
                    Piece::Group(number) => groups.get(*number).map_or("", |found| found.as_str()),
                });
                EvalError::check_string(replaced.len().max(written))?;
            }
        }
        keep(&text[done..]);
        Ok((replaced + &text[done..], meter.work))
    }
}

/// Reads a replacement. The library's own reading would turn `$host`, or a group that is not there, into nothing.
fn pieces(new: &str, groups: usize) -> Result<Vec<Piece<'_>>, Mismatch> {
    let (mut pieces, mut rest) = (Vec::new(), new);
    while let Some(at) = rest.find(['$', '\\']) {
        let (piece, length) = match rest.as_bytes()[at..] {
            [b'$', b'$', ..] => (Piece::Text("$"), 2),
            [b'$', digit @ b'0'..=b'9', ..] if usize::from(digit - b'0') < groups => {
                (Piece::Group(usize::from(digit - b'0')), 2)
            }
            [b'$', digit @ b'0'..=b'9', ..] => {
                let number = char::from(digit);
                return Err(Mismatch::new(format!(
                    "the pattern has no group {number}; write `$${number}` for the text `${number}`"
                )));
            }
            [b'\\', digit @ b'1'..=b'9', ..] if usize::from(digit - b'0') < groups => {
                let number = char::from(digit);
                return Err(Mismatch::new(format!("a group is written `${number}`, not `\\{number}`")));
            }
            _ => (Piece::Text(&rest[at..=at]), 1),
        };
        pieces.extend([Piece::Text(&rest[..at]), piece]);
        rest = &rest[at + length..];
    }
    pieces.push(Piece::Text(rest));
    Ok(pieces)
}

/// The most work that one search can take: each part of the pattern may be tried at each byte.
pub fn work_of_one(text: &str, pattern: &str) -> usize {
    // Compiling a part takes about as long as trying it on this many bytes.
    const COMPILING: usize = 16;
    (text.len() + COMPILING).saturating_mul(parts(pattern))
}

/// Whether a pattern may be tried once on so many bytes. An ordinary one may, however many they are.
pub fn is_quick_on(pattern: &str, bytes: usize) -> bool {
    let parts = parts(pattern);
    parts <= limits::ORDINARY_PATTERN_PARTS || parts.saturating_mul(bytes) <= limits::PATTERN_WORK
}

/// Adds up the most work that finding every match can take, as the matches come. A search may read on past its match,
/// in the hope of a better one, and the next search reads that text again.
struct Meter<'t> {
    text: &'t str,
    parts: usize,
    unrepeated: Vec<bool>,
    /// The bytes that have not yet been tried as stops, with their places.
    unread: Enumerate<Bytes<'t>>,
    /// Each stop uses up a part of the pattern, so no search reads past more of them than there are parts.
    stops: VecDeque<usize>,
    work: usize,
}

impl<'t> Meter<'t> {
    fn new(text: &'t str, pattern: &str) -> Result<Self, EvalError> {
        let work = work_of_one(text, pattern);
        check_work(work)?;
        let unrepeated = if text.len() > LONG_TEXT { unrepeated_characters(pattern) } else { Vec::new() };
        let unread = text.bytes().enumerate();
        Ok(Self { text, parts: parts(pattern), unrepeated, unread, stops: VecDeque::new(), work })
    }

    /// Counts the search whose match ends here.
    fn count(&mut self, end: usize) -> Result<(), EvalError> {
        while self.stops.pop_front_if(|at| *at < end).is_some() {}
        let is_stop = |byte: u8| self.unrepeated.get(usize::from(byte)) == Some(&true);
        let later = self.unread.by_ref().filter(|(at, byte)| *at >= end && is_stop(*byte));
        self.stops.extend(later.map(|(at, _)| at).take(self.parts - self.stops.len()));
        let reach = self.stops.get(self.parts - 1).copied().unwrap_or(self.text.len());
        self.work += (reach - end) * self.parts;
        check_work(self.work)
    }
}

fn check_work(work: usize) -> Result<(), EvalError> {
    EvalError::check(work, limits::PATTERN_WORK, "steps of searching by pattern")
}

/// Whether each ASCII character is one that nothing under a `*`, `+` or `{n,}` matches. In doubt, none is.
fn unrepeated_characters(pattern: &str) -> Vec<bool> {
    let Ok(tokens) = Regex::new(TOKEN) else { return Vec::new() };
    let (mut atoms, mut groups, mut repeated) = (Vec::new(), Vec::new(), Vec::new());
    // Where the atoms of what a repeat would apply to begin.
    let mut last = 0;
    let mut flags = String::new();
    for token in tokens.find_iter(pattern).map(|found| found.as_str()) {
        match token {
            ")" => last = groups.pop().unwrap_or(0),
            _ if token.starts_with('(') => {
                if !token.ends_with('>') {
                    flags.push_str(token);
                }
                if !token.ends_with(')') {
                    groups.push(atoms.len());
                }
            }
            _ if token == "*" || token == "+" || token.replace(' ', "").ends_with(",}") => {
                repeated.extend(atoms.drain(last.min(atoms.len())..));
            }
            _ if token == "?" || token == "|" || token.starts_with('{') => {}
            atom => {
                last = atoms.len();
                atoms.push(atom);
            }
        }
    }
    // With this flag, white space and comments are no atoms.
    if flags.contains('x') {
        return Vec::new();
    }
    let (any, dot) = (repeated.join("|"), if flags.contains('s') { "s" } else { "-s" });
    let Ok(repeats) = Regex::new(&format!(r"\A(?{dot}:{any}|(?i:{any}))\z")) else { return Vec::new() };
    (0..128u8).map(|byte| !repeats.is_match(char::from(byte).encode_utf8(&mut [0]))).collect()
}

/// A short text that the pattern most likely matches: the first of each choice, and each repeat as seldom as once.
pub fn example_of(pattern: &str) -> String {
    const LONGEST: usize = 1024;
    let Ok(tokens) = Regex::new(TOKEN) else { return String::new() };
    // `groups` has where each open group starts in the example, and `last` is where the last atom or group does.
    let (mut example, mut groups, mut last) = (String::new(), Vec::new(), 0);
    // The depth of the group whose other choices are being passed over.
    let mut passing = None;
    for token in tokens.find_iter(pattern).map(|found| found.as_str()) {
        match token {
            ")" => {
                passing.take_if(|depth| *depth == groups.len());
                last = groups.pop().unwrap_or(0);
            }
            _ if token.starts_with('(') => groups.extend((!token.ends_with(')')).then_some(example.len())),
            _ if passing.is_some() || example.len() > LONGEST => {}
            "|" => passing = Some(groups.len()),
            "*" | "+" | "?" | "^" | "$" | r"\b" | r"\B" | r"\A" | r"\z" => {}
            _ if token.starts_with('{') => {
                let least = token[1..].split([',', '}']).next().and_then(|count| count.parse::<usize>().ok());
                example += &example[last..].repeat(least.unwrap_or(1).clamp(1, LONGEST) - 1);
            }
            atom => {
                last = example.len();
                if !atom.starts_with(['.', '[', '\\']) {
                    example += atom;
                } else if let Ok(class) = Regex::new(atom) {
                    let mut characters = ('a'..='~').chain(' '..'a').chain(['\t', '\n']);
                    example.extend(characters.find(|it| class.is_match(it.encode_utf8(&mut [0]))));
                }
            }
        }
    }
    example
}

/// About how many parts a pattern has once its counted repeats, such as `{100}`, are written out.
fn parts(pattern: &str) -> usize {
    let (mut outer, mut sum, mut last) = (Vec::new(), 1_usize, 0_usize);
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        match c {
            '(' => {
                outer.push(std::mem::replace(&mut sum, 1));
                continue;
            }
            ')' => last = std::mem::replace(&mut sum, outer.pop().unwrap_or(0)),
            '{' => {
                let counts: String = chars.by_ref().take_while(|c| *c != '}').collect();
                let most = counts.split(',').filter_map(|count| count.trim().parse().ok()).max();
                last = last.saturating_mul(most.unwrap_or(1));
            }
            '[' => {
                while let Some(inner) = chars.next().filter(|inner| *inner != ']') {
                    if inner == '\\' {
                        chars.next();
                    }
                }
                last = 1;
            }
            '\\' => last = usize::from(chars.next().is_some()),
            _ => last = 1,
        }
        sum = sum.saturating_add(last);
    }
    outer.into_iter().fold(sum, usize::saturating_add)
}
