//! What one instance wants of a command line, and the edit that gives it.

use dscc_host::{Error, Result};

use super::super::{Desired, is_repeatable, normal_name};
use super::words::{self, Syntax, for_kernel, name_and_value};
use crate::linux::boot::END_OF_ARGUMENTS;

/// The kernel takes 2048 bytes, and GRUB puts the image's path and `root=` first.
const LONGEST_LINE: usize = 1800;

pub(super) struct Wish<'a> {
    desired: &'a Desired<'a>,
    pub name: String,
    pub value: Option<String>,
    pub is_absent: bool,
}

impl<'a> Wish<'a> {
    pub fn of(desired: &'a Desired) -> Self {
        Self {
            desired,
            name: normal_name(desired.name),
            value: desired.value.map(|value| value.to_text()),
            is_absent: desired.state.is_absent(),
        }
    }

    fn is_about(&self, argument: &str) -> bool {
        normal_name(name_and_value(argument).0) == self.name
    }

    /// The occurrences that the kernel goes by.
    pub fn in_effect<'w>(&self, words: &'w [String]) -> Vec<&'w str> {
        let mut own: Vec<_> =
            for_kernel(words).iter().map(String::as_str).filter(|it| self.is_about(it)).collect();
        if !is_repeatable(&self.name) && !self.is_absent {
            own.drain(..own.len().saturating_sub(1));
        }
        own
    }

    /// Whether an occurrence is the one that is asked for, or forbidden.
    pub fn matches(&self, argument: &str) -> Result<bool> {
        match name_and_value(argument).1 {
            _ if self.is_absent && self.value.is_none() => Ok(true),
            value if value == self.value.as_deref() => Ok(true),
            Some(value) => self.desired.instance.accepts(value),
            None => Ok(false),
        }
    }

    pub fn passes(&self, words: &[String]) -> Result<bool> {
        let mut is_there = false;
        for argument in self.in_effect(words) {
            is_there |= self.matches(argument)?;
        }
        Ok(is_there != self.is_absent)
    }

    fn spelled(&self, syntax: Syntax) -> String {
        let quote = if syntax == Syntax::InShell { "\\\"" } else { "\"" };
        match &self.value {
            Some(value) if value.contains(' ') => format!("{}={quote}{value}{quote}", self.desired.name),
            Some(value) => format!("{}={value}", self.desired.name),
            None => self.desired.name.into(),
        }
    }

    /// `line` with each wrong occurrence corrected in its place, or taken out.
    pub fn correct(&self, line: &str, syntax: Syntax) -> Result<String> {
        let mut words = words::split(line, syntax);
        words.truncate(words.iter().position(|word| word.text == END_OF_ARGUMENTS).unwrap_or(words.len()));
        let mut edited = line.to_owned();
        for (position, word) in words.iter().enumerate().rev().filter(|(_, word)| self.is_about(&word.text)) {
            let (span, matches) = (word.span.clone(), self.matches(&word.text)?);
            if self.is_absent && matches {
                // The word before it may end in an escaped space.
                let start = words[..position].last().map_or(0, |before| before.span.end);
                let end =
                    if start == 0 { edited.len() - edited[span.end..].trim_start().len() } else { span.end };
                edited.replace_range(start..end, "");
            } else if !self.is_absent && !matches && !is_repeatable(&self.name) {
                edited.replace_range(span, &self.spelled(syntax));
            }
        }
        Ok(edited)
    }

    /// `line` with the argument as the last of those for the kernel.
    pub fn append(&self, line: &str, syntax: Syntax) -> String {
        let (words, new) = (words::split(line, syntax), self.spelled(syntax));
        match (words.iter().find(|word| word.text == END_OF_ARGUMENTS), words.last()) {
            (Some(end), _) => format!("{}{new} {}", &line[..end.span.start], &line[end.span.start..]),
            (None, Some(last)) => format!("{} {new}{}", &line[..last.span.end], &line[last.span.end..]),
            (None, None) => format!("{new}{line}"),
        }
    }

    /// Refuses an edit of `place` that has not worked, or has done more than was asked.
    pub fn check_edit(&self, place: &str, before: &[String], after: &[String]) -> Result<()> {
        let others = |words: &[String]| -> Vec<String> {
            let end = for_kernel(words).len();
            words[..end].iter().filter(|word| !self.is_about(word)).chain(&words[end..]).cloned().collect()
        };
        let why = if !self.passes(after)? {
            format!("it gets {} from a variable or a command, so change that by hand", self.name)
        } else if others(before) != others(after) {
            "the edit would change other arguments too".into()
        } else if self.name == "hugepages" && before.iter().filter(|word| self.is_about(word)).count() > 1 {
            "it has `hugepages` for several sizes of page".into()
        } else if after.join(" ").len() > LONGEST_LINE.max(before.join(" ").len()) {
            format!(
                "the command line would be longer than {LONGEST_LINE} bytes, and the kernel might miss its end"
            )
        } else {
            return Ok(());
        };
        Err(Error::new(format!("{place} cannot be corrected: {why}")))
    }
}
