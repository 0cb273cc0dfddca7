//! Tests and sets a `Setting`.

use std::rc::Rc;

use dscc_host::writer::{Content, Replacement};
use dscc_host::{Error, Machine, Result, Writer};
use dscc_model::edits::Lines;
use dscc_model::{Findings, Term, text};

use super::{Document, Entry, Format, Setting, SettingEdit, SettingError};
use crate::common::members_wanted;
use crate::declare::listed;
use crate::linux::disclosure;
use crate::linux::provider::{self, Provider};

const MOST_SHOWN: usize = 10;

type Desired<'a> = provider::Desired<'a, Setting<'a>>;

impl<'a> Provider<'a> for Setting<'a> {
    fn test(machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let path = desired.path;
        if desired.if_missing != "create" && machine.lines(path)?.is_none() {
            findings.missing(path, desired.state.is_absent() || desired.if_missing == "pass", "a file");
            return Ok(());
        }
        let (lines, document) = read(machine, desired)?;
        let edit = SettingEdit::new(&desired.instance.properties, &document, |actual| {
            desired.instance.accepts(actual)
        })?;
        let section = desired.section.map(|section| format!(" in [{section}]")).unwrap_or_default();
        let (key, passes) = (desired.key, !edit.is_needed());
        let setting = format!("{path}: {key}{section}");
        let finding =
            findings.state(setting, passes, found(machine, desired, &edit.found), expected(desired));
        finding.about("value");
        if !edit.found.is_empty() {
            let lines =
                edit.found.iter().take(MOST_SHOWN).map(|entry| format!("line {}", entry.lines.start + 1));
            finding.set_by(text::join(lines, " and "));
        }
        if !passes && edit.found.len() > 1 && desired.value.is_some() {
            finding.remarking("it must be set only once");
        }
        if !passes {
            let old = || lines.bytes().to_vec();
            findings.content_change(path, || (old(), edit.apply(&lines).unwrap_or_else(|_| old())));
        }
        Ok(())
    }

    fn set(writer: &Writer, desired: &Desired) -> Result<()> {
        let path = desired.path;
        let (lines, document) = read(writer, desired)?;
        let edit = SettingEdit::new(&desired.instance.properties, &document, |actual| {
            desired.instance.accepts(actual)
        })?;
        let edited = edit.apply(&lines).map_err(|cause| refused(path, &cause))?;
        let how = Replacement { validate: desired.validate.clone(), ..Replacement::default() };
        writer.replace(path, Content::Bytes(&edited), &how)
    }
}

/// A missing file has no lines.
fn read(machine: &Machine, desired: &Desired) -> Result<(Rc<Lines>, Rc<Document>)> {
    let (path, name) = (desired.path, desired.format);
    let format = Format::named(name).ok_or_else(|| Error::new(format!("there is no format `{name}`")))?;
    let lines = machine.lines(path)?.unwrap_or_default();
    let parse = || Document::parse(&lines, format).map_err(|cause| refused(path, &cause));
    let document = machine.cached(&[name, path].concat(), parse)?;
    let (section, key) = (desired.section.unwrap_or_default(), desired.key);
    document
        .check_is_plain(section, key, desired.state.is_absent())
        .map_err(|cause| refused(path, &cause))?;
    Ok((lines, document))
}

fn refused(path: &str, cause: &SettingError) -> Error {
    Error::new(format!("{path}: {cause}"))
}

fn found(machine: &Machine, desired: &Desired, entries: &[Entry]) -> Term {
    // What must not be there may be a password.
    let may_quote = |entry: &Entry| {
        !desired.state.is_absent() && disclosure::may_quote(machine, desired.path, desired.key, &entry.value)
    };
    match entries {
        [] => Term::Absent,
        _ if !entries.iter().all(may_quote) => "set (not shown)".into(),
        _ => Term::Quoted(text::join(entries.iter().take(MOST_SHOWN).map(|entry| &entry.value), ", then ")),
    }
}

fn expected(desired: &Desired) -> Term {
    match (desired.value, &desired.values) {
        (Some(value), _) => Term::Quoted(value.to_text()),
        (_, Some(values)) if !values.is_empty() => Term::Quoted(values.join(", then ")),
        (_, None) if !desired.state.is_absent() => {
            let members = members_wanted(listed(&desired.includes), listed(&desired.excludes));
            format!("a list {members}, each once at most").into()
        }
        _ => Term::Absent,
    }
}
