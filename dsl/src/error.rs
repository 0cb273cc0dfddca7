//! Syntax errors, as data.

use crate::tree::Span;

#[derive(Clone, Debug, PartialEq)]
pub struct SyntaxError {
    pub kind: ErrorKind,
    pub span: Span,
    pub message: String,
    /// How to put it right.
    pub help: Option<String>,
    pub fix: Option<Fix>,
    /// A second place to show, such as the brace that was never closed.
    pub related: Option<(Span, String)>,
}

/// An edit that puts an error right.
#[derive(Clone, Debug, PartialEq)]
pub struct Fix {
    pub span: Span,
    pub replacement: String,
}

/// Each kind has one diagnostic code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// Something is missing or out of place: `let = 1`.
    Unexpected,
    /// A bracket, brace or parenthesis without its partner: `azure {`.
    Unbalanced,
    /// A string or `${` that does not end: `let a = "x`.
    UnclosedString,
    /// `let a = "C:\Windows"`
    BadEscape,
    /// Text beside a `"""` fence, or indented less than the closing one.
    BadMultilineString,
    /// Too large, or with a leading zero or a unit: `let a = 0644`.
    BadNumber,
    /// `${…}` in an import path or a type, or a script body in double quotes: `import "${a}" as b`.
    NotPlainText,
    /// The spelling of another language: `# comment`, `$name`, `a = 1;`.
    ForeignSyntax,
    /// Past the limit of size or nesting.
    Limit,
}

impl SyntaxError {
    pub(crate) fn new(kind: ErrorKind, span: Span, message: impl Into<String>) -> Self {
        Self { kind, span, message: message.into(), help: None, fix: None, related: None }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub(crate) fn fix(self, span: Span, replacement: impl Into<String>) -> Self {
        Self { fix: Some(Fix { span, replacement: replacement.into() }), ..self }
    }

    /// A fix that replaces just what the error points at.
    pub(crate) fn replace_with(self, replacement: impl Into<String>) -> Self {
        let span = self.span;
        self.fix(span, replacement)
    }

    pub(crate) fn related(self, span: Span, note: impl Into<String>) -> Self {
        Self { related: Some((span, note.into())), ..self }
    }
}
