//! The value of a shell assignment.

use crate::common;

/// A word of the shell, read without running anything.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Word {
    /// Without quotes and escapes. Expansions stay as they are written.
    pub text: String,
    /// What would mean the same between double quotes.
    pub for_double_quotes: String,
    /// Whether it holds a variable or a command, so that only a shell knows its value.
    pub expands: bool,
    /// How many bytes of the source it takes.
    pub length: usize,
}

const SPECIAL_IN_QUOTES: [char; 4] = ['"', '\\', '$', '`'];

impl Word {
    /// The word at the start of `source`. `None` when it goes on past the end.
    pub fn parse(source: &str) -> Option<Self> {
        let (mut word, mut quote, mut rest) = (Self::default(), None, source);
        while let Some(c) = rest.chars().next() {
            let mut taken = c.len_utf8();
            let after = &rest[taken..];
            match (c, quote) {
                (_, Some(open)) if c == open => quote = None,
                (_, Some('\'')) => word.push_literal(c),
                ('"' | '\'', None) => quote = Some(c),
                (' ' | '\t' | '\n' | ';' | '&' | '|' | ')', None) => break,
                ('\\', _) => match after.chars().next()? {
                    '\n' => taken += 1,
                    next if quote.is_none() || SPECIAL_IN_QUOTES.contains(&next) => {
                        word.push_literal(next);
                        taken += next.len_utf8();
                    }
                    _ => word.push_literal('\\'),
                },
                ('$' | '`', _) | ('(', None) => {
                    taken = expansion_length(rest)?;
                    word.expands = true;
                    word.text.push_str(&rest[..taken]);
                    word.for_double_quotes.push_str(&rest[..taken]);
                }
                _ => word.push_literal(c),
            }
            rest = &rest[taken..];
        }
        word.length = source.len() - rest.len();
        quote.is_none().then_some(word)
    }

    fn push_literal(&mut self, c: char) {
        self.text.push(c);
        self.for_double_quotes.extend(SPECIAL_IN_QUOTES.contains(&c).then_some('\\').into_iter().chain([c]));
    }
}

/// The length of the `$…`, `` `…` `` or array that starts `source`. A plain variable's name is left to follow.
fn expansion_length(source: &str) -> Option<usize> {
    if let Some(command) = source.strip_prefix('`') {
        return command.find('`').map(|end| end + 2);
    }
    let start = usize::from(source.starts_with('$'));
    let (open, close) = match source.as_bytes().get(start) {
        Some(b'(') => (b'(', b')'),
        Some(b'{') => (b'{', b'}'),
        _ => return Some(1),
    };
    let mut depth = 0;
    let end = source.bytes().skip(start).position(|byte| {
        depth += i32::from(byte == open) - i32::from(byte == close);
        depth == 0
    });
    end.map(|end| start + end + 1)
}

/// The variables that the commands on this line assign, add to or unset.
pub(crate) fn variables_changed_by(line: &str) -> Vec<&str> {
    const LEADING: [&str; 11] =
        ["if", "then", "else", "elif", "do", "{", "!", "export", "readonly", "declare", "typeset"];
    let (mut names, mut command, mut rest) = (Vec::new(), None, line.trim_start());
    while !rest.is_empty() && !rest.starts_with('#') {
        let Some(word) = Word::parse(rest).map(|word| word.length) else { break };
        // What ends a word at once is one of the characters that end a command.
        let (text, after) = rest.split_at(word.max(1));
        let assigned = text.split_once('=').map(|(name, _)| name.trim_end_matches('+'));
        match (command, assigned.filter(|name| common::is_variable_name(name))) {
            _ if word == 0 => command = None,
            (None, Some(name)) => names.push(name),
            (None, None) if !LEADING.contains(&text) && !text.starts_with('-') => command = Some(text),
            (Some("unset"), _) => names.push(text),
            _ => {}
        }
        rest = after.trim_start();
    }
    names
}

/// Whether a quote, a bracket or a backslash carries these commands on to the next line.
pub(crate) fn is_unfinished(commands: &str) -> bool {
    let mut rest = commands.trim_start();
    while !rest.is_empty() && !rest.starts_with('#') {
        // A bracket that starts a word opens a subshell, whose lines are ordinary ones.
        let word = if rest.starts_with('(') { Some(Word::default()) } else { Word::parse(rest) };
        let Some(word) = word else { return true };
        rest = rest[word.length.max(1)..].trim_start();
    }
    false
}

pub(crate) fn escape(text: &str) -> String {
    let mut word = Word::default();
    text.chars().for_each(|c| word.push_literal(c));
    word.for_double_quotes
}

/// A word that means exactly `text`, quoted like the word `old` where that can be done.
pub(crate) fn quote(text: &str, old: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "_-+=.,:/@%".contains(c));
    match old.chars().next() {
        Some('\'') if !text.contains('\'') => format!("'{text}'"),
        first if is_plain && !text.is_empty() && first != Some('"') => text.into(),
        _ => format!("\"{}\"", escape(text)),
    }
}
