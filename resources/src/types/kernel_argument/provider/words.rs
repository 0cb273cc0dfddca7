//! The words of a `linux` command, as GRUB splits them.

use std::collections::HashMap;
use std::ops::Range;

use crate::linux::boot::END_OF_ARGUMENTS;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    Grub,
    /// The same between a shell's double quotes, where a quote for GRUB has a backslash before it.
    InShell,
}

pub(super) struct Word {
    pub span: Range<usize>,
    /// Without its quotes.
    pub text: String,
}

pub(super) fn split(line: &str, syntax: Syntax) -> Vec<Word> {
    let (mut words, mut open, mut quote) = (Vec::new(), None::<Word>, None);
    let mut rest = line.char_indices().peekable();
    while let Some((at, c)) = rest.next() {
        if quote.is_none() && c.is_ascii_whitespace() {
            words.extend(open.take());
            continue;
        }
        if quote.is_none() && open.is_none() && c == '#' {
            break;
        }
        let word = open.get_or_insert(Word { span: at..at, text: String::new() });
        match c {
            '\\' if syntax == Syntax::InShell && matches!(rest.peek(), Some((_, '"'))) => {}
            '\\' if quote != Some('\'') => word.text.extend(rest.next().map(|(_, next)| next)),
            _ if quote == Some(c) => quote = None,
            '"' | '\'' if quote.is_none() => quote = Some(c),
            _ => word.text.push(c),
        }
        word.span.end = rest.peek().map_or(line.len(), |(next, _)| *next);
    }
    words.extend(open);
    words
}

/// The variable that a word such as `$kernelopts` stands for.
pub(super) fn variable(word: &str) -> Option<&str> {
    Some(word.strip_prefix('$')?.trim_start_matches('{').trim_end_matches('}'))
}

/// All that the kernel gets from a line, with what it passes on to init.
pub(super) fn expand(line: &str, variables: &HashMap<String, String>) -> Vec<String> {
    let mut expanded = Vec::new();
    for word in split(line, Syntax::Grub) {
        match variable(&word.text) {
            Some(name) => {
                let value = variables.get(name).map_or("", String::as_str);
                expanded.extend(split(value, Syntax::Grub).into_iter().map(|word| word.text));
            }
            None => expanded.push(word.text),
        }
    }
    expanded
}

/// Those that are for the kernel itself.
pub(super) fn for_kernel(words: &[String]) -> &[String] {
    &words[..words.iter().position(|word| word == END_OF_ARGUMENTS).unwrap_or(words.len())]
}

pub(super) fn name_and_value(argument: &str) -> (&str, Option<&str>) {
    argument.split_once('=').map_or((argument, None), |(name, value)| (name, Some(value)))
}
