//! `Setting`.

use std::rc::Rc;

use dscc_model::builtins::access::items;
use dscc_model::builtins::access::setting::{Document, Entry, Format, SettingEdit, SettingError};
use dscc_model::edits::Lines;
use dscc_model::text;

use super::{members_wanted, report, report_missing, shown, verdict};
use crate::writer::{Content, Replacement};
use crate::{Desired, Error, Findings, Machine, Provider, Result, Writer, secrets};

pub(super) struct Setting;

impl Provider for Setting {
    fn test(&self, machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let path = desired.required("path")?;
        if desired.text("if_missing") != Some("create") && machine.lines(path)?.is_none() {
            report_missing(desired, &format!("{path} does not exist"), findings);
            return Ok(());
        }
        let (lines, document) = read(machine, desired)?;
        let edit = SettingEdit::new(desired, &document, |actual| desired.accepts(actual))?;
        let section = desired.text("section").map(|section| format!(" in [{section}]")).unwrap_or_default();
        let (key, passes) = (desired.required("key")?, !edit.is_needed());
        let (found, verdict) =
            (found(machine, desired, &edit.found), verdict(passes, &expected(desired, &edit.found)));
        report(findings, "value", passes, format!("{path}: {key}{section} is {found}, {verdict}"));
        if !passes {
            let old = || lines.bytes().to_vec();
            findings.content_change(path, || (old(), edit.apply(&lines).unwrap_or_else(|_| old())));
        }
        Ok(())
    }

    fn set(&self, writer: &Writer, desired: &Desired) -> Result<()> {
        let path = desired.required("path")?;
        let (lines, document) = read(writer, desired)?;
        let edit = SettingEdit::new(desired, &document, |actual| desired.accepts(actual))?;
        let edited = edit.apply(&lines).map_err(|cause| refused(path, &cause))?;
        let how = Replacement { validate: desired.texts("validate"), ..Replacement::default() };
        writer.replace(path, Content::Bytes(&edited), &how)
    }
}

/// A missing file has no lines.
fn read(machine: &Machine, desired: &Desired) -> Result<(Rc<Lines>, Rc<Document>)> {
    let (path, name) = (desired.required("path")?, desired.required("format")?);
    let format = Format::named(name).ok_or_else(|| Error::new(format!("there is no format `{name}`")))?;
    let lines = machine.lines(path)?.unwrap_or_default();
    let parse = || Document::parse(&lines, format).map_err(|cause| refused(path, &cause));
    let document = machine.cached(&[name, path].concat(), parse)?;
    let (section, key) = (desired.text("section").unwrap_or_default(), desired.required("key")?);
    document.check_is_plain(section, key, desired.is_absent()).map_err(|cause| refused(path, &cause))?;
    Ok((lines, document))
}

fn refused(path: &str, cause: &SettingError) -> Error {
    Error::new(format!("{path}: {cause}"))
}

fn found(machine: &Machine, desired: &Desired, entries: &[Entry]) -> String {
    const MOST_SHOWN: usize = 10;
    let [path, key] = ["path", "key"].map(|name| desired.text(name).unwrap_or_default());
    // What must not be there may be a password.
    let may_quote =
        |entry: &Entry| !desired.is_absent() && secrets::may_quote(machine, path, key, &entry.value);
    let value = |entry: &Entry| if may_quote(entry) { shown(&entry.value) } else { "set (not shown)".into() };
    let placed = entries
        .iter()
        .take(MOST_SHOWN)
        .map(|entry| format!("{} at line {}", value(entry), entry.lines.start + 1));
    if entries.is_empty() { "not set".into() } else { text::join(placed, " and ") }
}

fn expected(desired: &Desired, entries: &[Entry]) -> String {
    match (desired.value("value"), desired.texts("values")) {
        (Some(value), _) if entries.len() > 1 => format!("only {}", shown(&value.to_text())),
        (Some(value), _) => shown(&value.to_text()),
        (_, Some(values)) if !values.is_empty() => text::join(values.into_iter().map(shown), ", then "),
        (_, None) if !desired.is_absent() => {
            let members = members_wanted(&items(desired, "includes"), &items(desired, "excludes"));
            format!("a list {members}, each once at most")
        }
        _ => "no such setting".into(),
    }
}
