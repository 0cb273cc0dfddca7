//! Functions that search by pattern, and the work that a search can take.

use std::collections::VecDeque;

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

enum Piece<'a> {
    Text(&'a str),
    Group(usize),
}

pub fn replace(text: &str, pattern: &str, new: &str) -> Result<String, EvalError> {
    Substitution::new(pattern, new)?.replace_all(text)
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

    /// Refuses a long text on which the searches would take too long.
    pub fn apply(&self, text: &str) -> Result<String, EvalError> {
        if text.len() > LONG_TEXT {
            work_of_all(text, self.regex.as_str())?;
        }
        self.replace_all(text)
    }

    fn replace_all(&self, text: &str) -> Result<String, EvalError> {
        let (mut replaced, mut done, mut written) = (String::new(), 0, 0);
        for groups in self.regex.captures_iter(text) {
            let Some(whole) = groups.get(0) else { continue };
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
        Ok(replaced + &text[done..])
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

/// The most work that finding every match can take. A search may read on past its match, in the hope of a better
/// one, and the next search reads that text again.
pub fn work_of_all(text: &str, pattern: &str) -> Result<usize, EvalError> {
    let check = |work| EvalError::check(work, limits::PATTERN_WORK, "steps of searching by pattern");
    let (parts, mut work) = (parts(pattern), work_of_one(text, pattern));
    check(work)?;
    let unrepeated = if text.len() > LONG_TEXT { unrepeated_characters(pattern) } else { Vec::new() };
    // Each of these uses up a part of the pattern, so no search reads past more of them than there are parts.
    let mut stops =
        text.bytes().enumerate().filter(|(_, byte)| unrepeated.get(usize::from(*byte)) == Some(&true));
    let mut ahead = VecDeque::new();
    for found in compile(pattern)?.find_iter(text) {
        while ahead.pop_front_if(|at| *at < found.end()).is_some() {}
        let later = stops.by_ref().map(|(at, _)| at).filter(|at| *at >= found.end());
        ahead.extend(later.take(parts - ahead.len()));
        let reach = ahead.get(parts - 1).copied().unwrap_or(text.len());
        work += (reach - found.end()) * parts;
        check(work)?;
    }
    Ok(work)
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
