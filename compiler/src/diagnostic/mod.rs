//! What the compiler has to say, as plain data.

mod codes;
mod render;

pub use codes::Code;
use dscc_dsl::{ErrorKind, SyntaxError};
use dscc_model::text;
use serde::Serialize;

use crate::{FileId, Location, wording};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic {
    pub code: Code,
    pub message: String,
    /// `None` when the cause is in no file, as with a wrong `--param`.
    pub location: Option<Location>,
    /// What to write at `location`.
    pub label: Option<String>,
    /// Other places that take part.
    pub related: Vec<Label>,
    pub help: Option<String>,
    pub fix: Option<Fix>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Label {
    pub location: Location,
    pub message: String,
}

/// An edit that puts the error right.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fix {
    pub location: Location,
    pub replacement: String,
}

const LONGEST_MESSAGE: usize = 4000;

/// Messages quote the source, which may be junk with names of any length.
fn readable(message: impl Into<String>) -> String {
    const LONGEST_WORD: usize = 300;
    let message = message.into();
    if message.len() <= LONGEST_WORD {
        return message;
    }
    let words = message.split(' ').map(|word| text::shorten(word, LONGEST_WORD));
    text::shorten(&text::join(words, " "), LONGEST_MESSAGE).into()
}

impl Diagnostic {
    pub fn new(code: Code, location: impl Into<Option<Location>>, message: impl Into<String>) -> Self {
        let (location, message) = (location.into(), readable(message));
        Self { code, message, location, label: None, related: Vec::new(), help: None, fix: None }
    }

    pub fn severity(&self) -> Severity {
        self.code.severity()
    }

    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(readable(label)), ..self }
    }

    pub fn related(mut self, location: Location, message: impl Into<String>) -> Self {
        self.related.push(Label { location, message: readable(message) });
        self
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(readable(help)), ..self }
    }

    pub fn fix(self, location: Location, replacement: impl Into<String>) -> Self {
        Self { fix: Some(Fix { location, replacement: replacement.into() }), ..self }
    }

    /// A fix that replaces just what the diagnostic points at.
    pub fn replace_with(self, replacement: impl Into<String>) -> Self {
        match self.location {
            Some(location) => self.fix(location, replacement),
            None => self,
        }
    }

    /// Offers the candidate that `typed` misspells, if there is one, in place of what the diagnostic points at.
    pub fn suggest<'a>(self, typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match text::closest(typed, candidates) {
            Some(close) => self.help(format!("did you mean `{close}`?")).replace_with(close),
            None => self,
        }
    }

    /// Like [`Self::suggest`], but lists the candidates after `opening` when none is close.
    pub fn suggest_or_list<'a>(
        self,
        typed: &str,
        opening: &str,
        candidates: impl Iterator<Item = &'a str> + Clone,
    ) -> Self {
        self.suggest(typed, candidates.clone())
            .or_help(|| format!("{opening} {}", wording::names(candidates)))
    }

    /// Offers our word in place of another language's.
    pub fn here_it_is(self, ours: &str) -> Self {
        self.help(format!("here it is `{ours}`")).replace_with(ours)
    }

    /// Adds help unless there is some already.
    pub fn or_help(self, help: impl FnOnce() -> String) -> Self {
        if self.help.is_some() { self } else { self.help(help()) }
    }

    pub fn from_syntax(file: FileId, error: SyntaxError) -> Self {
        let code = match error.kind {
            ErrorKind::Unexpected => Code::Unexpected,
            ErrorKind::Unbalanced => Code::Unbalanced,
            ErrorKind::UnclosedString => Code::UnclosedString,
            ErrorKind::BadEscape => Code::BadEscape,
            ErrorKind::BadMultilineString => Code::BadMultilineString,
            ErrorKind::BadNumber => Code::BadNumber,
            ErrorKind::NotPlainText => Code::NotPlainText,
            ErrorKind::ForeignSyntax => Code::ForeignSyntax,
            ErrorKind::Limit => Code::Limit,
        };
        let at = |span| Location { file, span };
        Self {
            related: Vec::from_iter(
                error.related.map(|(span, message)| Label { location: at(span), message }),
            ),
            help: error.help.map(readable),
            fix: error.fix.map(|fix| Fix { location: at(fix.span), replacement: fix.replacement }),
            ..Self::new(code, at(error.span), error.message)
        }
    }
}
