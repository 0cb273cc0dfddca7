//! Writing to the terminal. Colour is dropped when it is not wanted, and a closed pipe is no error.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use dscc_compiler::Compilation;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARNING: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// An error whose cause has been shown already.
#[derive(Debug, thiserror::Error)]
#[error("dscc stopped because of the errors above")]
pub struct Reported;

/// Writes text that may hold styles to stdout.
pub fn styled(text: &str) -> Result<()> {
    match AutoStream::choice(&io::stdout()) {
        ColorChoice::Never => data(anstream::adapter::strip_str(text).to_string().as_bytes()),
        _ => forgive_closed_pipe(anstream::stdout().write_all(text.as_bytes())),
    }
}

/// Writes bytes to stdout as they are.
pub fn data(bytes: &[u8]) -> Result<()> {
    forgive_closed_pipe(io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()))
}

pub fn json(value: &impl serde::Serialize) -> Result<()> {
    let mut bytes = serde_json::to_vec_pretty(value)?;
    bytes.push(b'\n');
    data(&bytes)
}

fn forgive_closed_pipe(written: io::Result<()>) -> Result<()> {
    match written {
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write the output"),
    }
}

/// A line of progress or advice, on stderr.
pub fn note(text: impl fmt::Display) {
    let _ = writeln!(anstream::stderr(), "{text}");
}

pub fn warning(text: impl fmt::Display) {
    let style = WARNING.bold();
    note(format_args!("{style}warning{style:#}: {text}"));
}

pub fn error(error: &anyhow::Error) {
    if !error.is::<Reported>() {
        let style = BAD.bold();
        note(format_args!("{style}error{style:#}: {error:#}"));
    }
}

pub fn diagnostics(compilation: &Compilation) {
    if !compilation.diagnostics.is_empty() {
        let _ = anstream::stderr().write_all(compilation.render(true).as_bytes());
    }
}

/// Escapes control characters, so that text from a machine or from Azure cannot redraw the screen. It also breaks
/// up what a pipeline's runner would take for a command, wherever that stands in a line.
pub fn printable(text: &str) -> Cow<'_, str> {
    const COMMANDS: [(&str, &str); 2] = [("##vso[", r"##vso\["), ("##[", r"##\[")];
    let is_control = |c: char| c.is_control() && c != '\t';
    if !text.contains(is_control) && !text.contains("##") {
        return text.into();
    }
    let escaped: String =
        text.chars().map(|c| if is_control(c) { c.escape_default().to_string() } else { c.into() }).collect();
    COMMANDS.iter().fold(escaped, |text, (command, harmless)| text.replace(command, harmless)).into()
}
