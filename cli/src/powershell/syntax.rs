//! Asks PowerShell's parser about the `pwsh` bodies of a project.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{fs, io};

use dscc_compiler::{Code, Compilation, Diagnostic, Location, Sources};
use dscc_dsl::tree::Span;
use dscc_model::{Configuration, Interpreter, Kind};

use super::process;
use crate::output;

const SCRIPT: &str = "Syntax.ps1";
const TIME_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone, serde::Deserialize)]
struct ParseError {
    /// A position among the bodies that were sent.
    body: usize,
    /// In UTF-16 units.
    offset: usize,
    message: String,
}

/// Reports each `pwsh` body of these configurations that has a syntax error. It starts PowerShell at most
/// once and runs no body. Building needs no PowerShell, so without one this does nothing.
pub fn check_syntax(compilation: &mut Compilation, configurations: &[Configuration]) {
    let mut bodies = BTreeSet::new();
    for resource in configurations.iter().flat_map(|configuration| &configuration.resources) {
        if let Kind::Script(script) = &resource.kind {
            let own = [&script.get, &script.test, &script.set].into_iter().flatten();
            bodies.extend(own.filter(|body| body.interpreter == Interpreter::Pwsh).map(|body| &*body.text));
        }
    }
    // An editor asks at every keystroke, and PowerShell is slow to start.
    static VERDICTS: Mutex<BTreeMap<String, Option<ParseError>>> = Mutex::new(BTreeMap::new());
    let mut verdicts = VERDICTS.lock().unwrap_or_else(PoisonError::into_inner);
    let new = Vec::from_iter(bodies.iter().copied().filter(|body| !verdicts.contains_key(*body)));
    if !new.is_empty() {
        verdicts.retain(|body, _| bodies.contains(&**body));
        let errors = ask(&new).unwrap_or_else(|cause| {
            output::warning(format_args!("the syntax of the `pwsh` bodies was not checked: {cause}"));
            Vec::new()
        });
        for (position, body) in new.into_iter().enumerate() {
            verdicts.insert(body.into(), errors.iter().find(|error| error.body == position).cloned());
        }
    }
    for written in compilation.pwsh_bodies.iter().filter(|written| bodies.contains(&*written.text)) {
        if let Some(Some(error)) = verdicts.get(&*written.text) {
            let at = line_in_source(&compilation.sources, written.at, &written.text, error.offset);
            let words = dscc_model::text::join(error.message.split_whitespace(), " ");
            let message = format!("PowerShell cannot parse this body: {words}");
            compilation.diagnostics.push(Diagnostic::new(Code::BadResourceType, at, message));
        }
    }
}

fn ask(bodies: &[&str]) -> io::Result<Vec<ParseError>> {
    let folder = crate::scratch::private_folder()?;
    fs::write(folder.path().join(SCRIPT), include_str!("Syntax.ps1"))?;
    fs::write(folder.path().join("bodies.json"), serde_json::to_vec(bodies)?)?;
    let (mut child, replies) = match process::spawn(folder.path(), SCRIPT) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        started => started?,
    };
    drop(child.stdin.take());
    let reply = replies.recv_timeout(TIME_LIMIT);
    let _ = child.kill();
    let _ = child.wait();
    let reply = reply.map_err(|_| io::Error::other("PowerShell gave no answer; it must be 7.2 or later"))?;
    Ok(serde_json::from_str(&reply)?)
}

/// The line that holds `offset` of a body. `whole` is the body's literal with its quotes, or its file.
fn line_in_source(sources: &Sources, whole: Location, body: &str, offset: usize) -> Location {
    let before: Vec<_> = body.trim_end().encode_utf16().take(offset).collect();
    let number = before.iter().filter(|unit| **unit == u16::from(b'\n')).count();
    let wanted = body.lines().nth(number).unwrap_or_default().trim();

    let written = sources.text(whole);
    let has_opening_line = written != body && (written.starts_with("'''") || written.starts_with("\"\"\""));
    let mut lines = written.split_inclusive('\n');
    let skipped: usize = lines.by_ref().take(number + usize::from(has_opening_line)).map(str::len).sum();
    let Some(line) = lines.next() else { return whole };
    // Escapes make a line differ from its source, and then all of that is shown.
    let shown = if line.contains(wanted) { wanted } else { line.trim() };
    let start = whole.span.start as usize + skipped + line.find(shown).unwrap_or_default();
    Location { span: Span::new(start, start + shown.len()), ..whole }
}
