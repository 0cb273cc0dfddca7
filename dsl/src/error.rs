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
