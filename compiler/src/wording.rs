//! Pieces of messages that several phases share.

use dscc_model::{EvalError, Mismatch, Problem, Type, text};

use crate::{Code, Diagnostic, Location};

/// "`a`, `b` and `c`", cut short when there are many.
pub fn names<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    const MOST: usize = 24;
    let mut names = names.into_iter();
    let mut shown: Vec<_> = names.by_ref().take(MOST).map(|name| format!("`{name}`")).collect();
    match names.count() {
        0 => {}
        more => shown.push(format!("{more} more")),
    }
    match shown.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => shown.concat(),
    }
}

/// A type in backticks, cut short when it is long.
pub fn ty(ty: &Type) -> String {
    format!("`{}`", text::shorten(&ty.to_string(), 120))
}

pub fn problem(code: Code, at: Location, problem: Problem) -> Diagnostic {
    Diagnostic { help: problem.help, ..Diagnostic::new(code, at, problem.message) }
}

/// `is_literal` says that the text at `at` is the wrong value itself, so that a fix can replace it.
pub fn bad_value(at: Location, mismatch: Mismatch, is_literal: bool) -> Diagnostic {
    let is_whole = mismatch.place.is_empty();
    let Mismatch { suggestion, .. } = &mismatch;
    let diagnostic =
        Diagnostic::new(Code::BadValue, at, Mismatch { suggestion: None, ..mismatch.clone() }.to_string());
    let Some(close) = suggestion.as_deref().map(dscc_dsl::quote) else { return diagnostic };
    let diagnostic = diagnostic.help(format!("did you mean {close}?"));
    if is_literal && is_whole { diagnostic.replace_with(close) } else { diagnostic }
}

pub fn evaluation(at: Location, error: EvalError) -> Diagnostic {
    match error {
        EvalError::Mismatch(mismatch) => bad_value(at, mismatch, false),
        EvalError::TooLarge { .. } => Diagnostic::new(Code::Limit, at, error.to_string()),
        EvalError::RepeatedKey { .. } => Diagnostic::new(Code::RepeatedProperty, at, error.to_string()),
        EvalError::NoSuchKey { .. } => Diagnostic::new(Code::Evaluation, at, error.to_string())
            .help("give a fallback with `map[key] ?? …`, or test `key in map` first"),
        _ => Diagnostic::new(Code::Evaluation, at, error.to_string()),
    }
}

pub fn case_clash(first: &str, first_at: Location, second: &str, at: Location) -> Diagnostic {
    Diagnostic::new(Code::DuplicateName, at, format!("`{second}` and `{first}` differ only in letter case"))
        .related(first_at, format!("`{first}` is here"))
        .help("DSC and Azure ignore letter case, so they would take these for one")
}

pub fn asks_for_restart(what: &str, at: Location) -> Diagnostic {
    let message =
        format!("{what} can ask for a restart through `DSCMachineStatus`, which the agent never performs");
    Diagnostic::new(Code::ModuleCaveat, at, message)
        .help("restart such machines by other means, such as Azure Update Manager")
}
