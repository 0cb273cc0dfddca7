//! `Line` and `Block`.

use std::rc::Rc;

use dscc_model::edits::{BlockEdit, EditError, LineEdit, Lines};
use dscc_model::text;

use crate::writer::{Content, Replacement};
use crate::{Desired, Error, Findings, Machine, Provider, Result, Writer};

pub(super) struct Line;

impl Provider for Line {
    fn test(&self, machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let (path, lines) = read(machine, desired)?;
        let edit = LineEdit::new(desired, &lines);
        // The file's own lines are never quoted, since reports are widely readable.
        let wanted = match (desired.text("line"), desired.text("match")) {
            _ if desired.is_secret => "the line (not shown, since the file holds a secret)".into(),
            (Some(line), _) => format!("`{}`", text::shorten(line, 200)),
            (None, pattern) => format!("a line matching `{}`", pattern.unwrap_or_default()),
        };
        let unwanted = || text::join(edit.unwanted.iter().take(20).map(|index| index + 1), ", ");
        let phrase = match (desired.is_absent(), edit.wanted, edit.unwanted.is_empty()) {
            (true, _, true) => format!("{path} does not have {wanted}, as expected"),
            (true, _, false) => format!("{path} has {wanted} at line {}, expected none", unwanted()),
            (false, Some(index), true) => format!("{path} has {wanted} at line {}, as expected", index + 1),
            (false, Some(_), false) => format!("{path} has {wanted}, but line {} matches too", unwanted()),
            (false, None, true) => format!("{path} does not have {wanted}"),
            (false, None, false) => {
                format!("{path} has something else at line {}, expected {wanted}", unwanted())
            }
        };
        findings.plain("line", !edit.is_needed(), phrase);
        if edit.is_needed() {
            preview(path, &lines, || edit.apply(), findings);
        }
        Ok(())
    }

    fn set(&self, writer: &Writer, desired: &Desired) -> Result<()> {
        let (path, lines) = read(writer, desired)?;
        write(writer, desired, path, LineEdit::new(desired, &lines).apply())
    }
}

pub(super) struct Block;

impl Provider for Block {
    fn test(&self, machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let (path, lines) = read(machine, desired)?;
        let edit = BlockEdit::new(desired, &lines).map_err(|cause| refused(path, &cause))?;
        let state = match (&edit.found, desired.is_absent(), edit.is_needed()) {
            (None, true, _) => "is not there, as expected".into(),
            (None, false, _) => "is missing".into(),
            (Some(at), true, _) => format!("is at line {}, expected none", at.start + 1),
            (Some(at), false, true) => format!("at line {} does not have the expected content", at.start + 1),
            (Some(at), false, false) => format!("at line {} has the expected content", at.start + 1),
        };
        findings.plain(
            "block",
            !edit.is_needed(),
            format!("{path}: the block `{}` {state}", desired.required("name")?),
        );
        if edit.is_needed() {
            preview(path, &lines, || edit.apply(), findings);
        }
        Ok(())
    }

    fn set(&self, writer: &Writer, desired: &Desired) -> Result<()> {
        let (path, lines) = read(writer, desired)?;
        write(writer, desired, path, BlockEdit::new(desired, &lines).and_then(|edit| edit.apply()))
    }
}

/// A missing file has no lines.
fn read<'a>(machine: &Machine, desired: &'a Desired) -> Result<(&'a str, Rc<Lines>)> {
    let path = desired.required("path")?;
    Ok((path, machine.lines(path)?.unwrap_or_default()))
}

fn preview(
    path: &str,
    lines: &Lines,
    edit: impl FnOnce() -> Result<Vec<u8>, EditError>,
    findings: &mut Findings,
) {
    findings
        .content_change(path, || (lines.bytes().to_vec(), edit().unwrap_or_else(|_| lines.bytes().to_vec())));
}

fn write(writer: &Writer, desired: &Desired, path: &str, edited: Result<Vec<u8>, EditError>) -> Result<()> {
    let edited = edited.map_err(|cause| refused(path, &cause))?;
    let how = Replacement { validate: desired.texts("validate"), ..Replacement::default() };
    writer.replace(path, Content::Bytes(&edited), &how)
}

fn refused(path: &str, cause: &EditError) -> Error {
    Error::new(format!("{path}: {cause}"))
}
