//! Narrowing down the texts that a pattern may match, so that many patterns need not each be tried on many texts.

use std::cell::{Cell, OnceCell};
use std::str::Chars;

/// Making the index takes about as long as this many searches without it.
const SEARCHES_WITHOUT_INDEX: usize = 32;
/// The index takes eight times the memory of the texts.
const MOST_INDEXED_BYTES: usize = 16 << 20;

/// Searches one list of texts, which each call must give unchanged.
#[derive(Default)]
pub(crate) struct Search {
    searches: Cell<usize>,
    /// Each run of three bytes in the upper half, and the number of a text that has it in the lower. Sorted.
    index: OnceCell<Option<Vec<u64>>>,
}

impl Search {
    /// The numbers of the texts that hold all the plain text of `pattern`, in order. It matches no other.
    pub fn candidates<'t>(
        &self,
        pattern: &str,
        count: usize,
        text: impl Fn(usize) -> &'t [u8],
    ) -> Vec<usize> {
        let literals = required_literals(pattern);
        let holds_all = |number: &usize| literals.iter().all(|literal| holds(text(*number), literal));
        self.searches.set(self.searches.get() + 1);
        if self.searches.get() > SEARCHES_WITHOUT_INDEX
            && let Some(index) = self.index.get_or_init(|| index_of(count, &text))
        {
            let entries_from = |key: u64| index.partition_point(|entry| *entry < key << 32);
            let keys = literals.iter().flat_map(|literal| literal.windows(3).map(key_of));
            let rarest = keys.map(|key| entries_from(key)..entries_from(key + 1)).min_by_key(|it| it.len());
            if let Some(rarest) = rarest {
                return index[rarest].iter().map(|entry| *entry as u32 as usize).filter(holds_all).collect();
            }
        }
        (0..count).filter(holds_all).collect()
    }
}

fn index_of<'t>(count: usize, text: impl Fn(usize) -> &'t [u8]) -> Option<Vec<u64>> {
    let bytes: usize = (0..count).map(|number| text(number).len() + 1).sum();
    if bytes > MOST_INDEXED_BYTES {
        return None;
    }
    let mut index = Vec::with_capacity(bytes);
    for number in 0..count {
        index.extend(text(number).windows(3).map(|three| key_of(three) << 32 | number as u64));
    }
    index.sort_unstable();
    index.dedup();
    Some(index)
}

fn key_of(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |key, byte| key << 8 | u64::from(byte.to_ascii_lowercase()))
}

/// Letter case is left for the pattern to judge.
fn holds(text: &[u8], literal: &[u8]) -> bool {
    text.windows(literal.len()).any(|window| window.eq_ignore_ascii_case(literal))
}

/// Runs of ASCII text that every match has. None is empty, and in doubt there are none.
fn required_literals(pattern: &str) -> Vec<Vec<u8>> {
    let mut literals = read_group(&mut pattern.chars()).unwrap_or_default();
    literals.retain(|literal| !literal.is_empty());
    literals
}

/// The same up to the `)` that ends a group. `None` for syntax that is not followed here.
fn read_group(rest: &mut Chars) -> Option<Vec<Vec<u8>>> {
    let (mut literals, mut run, mut has_alternatives) = (Vec::new(), Vec::new(), false);
    while let Some(c) = rest.next() {
        let (mut plain, mut inner) = (None, Vec::new());
        match c {
            ')' => break,
            '(' => {
                skip_name_or_flags(rest)?;
                inner = read_group(rest)?;
            }
            '[' => skip_class(rest)?,
            '{' => _ = rest.find(|c| *c == '}')?,
            '|' => has_alternatives = true,
            '.' | '^' | '$' | '*' | '+' | '?' => {}
            '\\' => match rest.next()? {
                'x' | 'u' | 'U' | 'p' | 'P' => return None,
                '<' | '>' => {}
                escaped => plain = escaped.is_ascii_punctuation().then_some(escaped),
            },
            _ => plain = c.is_ascii().then_some(c),
        }
        let is_repeated = starts_with_repeat(rest.as_str());
        match plain {
            Some(plain) if !is_repeated => run.push(plain as u8),
            _ => literals.push(std::mem::take(&mut run)),
        }
        if !is_repeated {
            literals.append(&mut inner);
        }
    }
    literals.push(run);
    Some(if has_alternatives { Vec::new() } else { literals })
}

fn starts_with_repeat(pattern: &str) -> bool {
    pattern.starts_with(['*', '+', '?', '{'])
}

/// Leaves the `)` of flags that stand alone, so that they read as an empty group.
fn skip_name_or_flags(rest: &mut Chars) -> Option<()> {
    let Some(text) = rest.as_str().strip_prefix('?') else { return Some(()) };
    let (head, tail) = text.split_at(text.find([':', '>', ')'])?);
    // With this flag, white space and comments are no text.
    if head.contains('x') && !tail.starts_with('>') {
        return None;
    }
    // A repeat after flags that stand alone applies to what is before them.
    if tail.strip_prefix(')').is_some_and(starts_with_repeat) {
        return None;
    }
    *rest = tail.strip_prefix([':', '>']).unwrap_or(tail).chars();
    Some(())
}

fn skip_class(rest: &mut Chars) -> Option<()> {
    let text = rest.as_str();
    let text = text.strip_prefix('^').unwrap_or(text);
    *rest = text.strip_prefix(']').unwrap_or(text).chars();
    loop {
        match rest.next()? {
            ']' => return Some(()),
            '\\' => _ = rest.next(),
            '[' => *rest = rest.as_str().split_once(":]")?.1.chars(),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use regex_lite::Regex;

    use super::*;

    #[test]
    fn the_plain_text_of_a_loose_pattern_is_found() {
        let found =
            |pattern| crate::text::join(required_literals(pattern).iter().map(|it| it.escape_ascii()), " ");
        assert_eq!(found(r"(?i)^\s*#?\s*(net\.core)[[:space:]]*=(on|off)+ab?"), "net.core = a");
        assert_eq!(found("one|other"), "");
        assert_eq!(found("ab(?i)?"), "");
    }

    proptest! {
        #![proptest_config(dscc_testkit::seeded(3000))]

        #[test]
        fn no_match_is_ruled_out(
            pattern in r"(ab|aba|[abé |*?+.()^$]|\{0\}|\(\?[ix]\)|\(\?i?:|\(\?<n>|\[\^?\]?[a(]\]|\[\[:alpha:\]\)\]|\\[.b<s(]|\\x61){1,6}",
            texts in prop::collection::vec(r"(ab|aba|[abAé. (]){0,4}", 8),
        ) {
            let Ok(regex) = Regex::new(&pattern) else { return Ok(()) };
            for searches in [0, SEARCHES_WITHOUT_INDEX] {
                let search = Search { searches: searches.into(), ..Search::default() };
                let candidates = search.candidates(&pattern, texts.len(), |number| texts[number].as_bytes());
                for (number, text) in texts.iter().enumerate() {
                    prop_assert!(candidates.contains(&number) || !regex.is_match(text));
                }
            }
        }
    }
}
