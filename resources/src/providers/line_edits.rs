//! Showing and writing an edit of some lines of a file.

use std::rc::Rc;

use dscc_host::writer::{Content, Replacement};
use dscc_host::{Error, Machine, Result, Writer};
use dscc_model::edits::{EditError, Lines};
use dscc_model::{Findings, Properties};

#[cfg(linux_providers)]
use crate::common::names::{PATH, VALIDATE};
use crate::common::placement::check_patterns;

/// A missing file has no lines.
pub fn read(machine: &Machine, path: &str) -> Result<Rc<Lines>> {
    match machine.lines(path)? {
        Some(lines) => Ok(lines),
        None => Lines::at(path, Vec::new()).map(Rc::new).map_err(|cause| refused(path, &cause)),
    }
}

/// The check that comes before an instance's patterns are tried on the lines at `path`.
pub fn check_searchable(properties: &Properties, path: &str, lines: &Lines) -> Result<()> {
    check_patterns(properties, lines).map_err(|cause| refused(path, &cause))
}

pub fn preview(
    path: &str,
    lines: &Lines,
    edit: impl FnOnce() -> Result<Vec<u8>, EditError>,
    findings: &mut Findings,
) {
    findings
        .content_change(path, || (lines.bytes().to_vec(), edit().unwrap_or_else(|_| lines.bytes().to_vec())));
}

pub fn write(
    writer: &Writer,
    path: &str,
    validate: Option<Vec<&str>>,
    lines: &Lines,
    edited: Result<Vec<u8>, EditError>,
) -> Result<()> {
    let edited = edited.and_then(|edited| lines.encode(edited)).map_err(|cause| refused(path, &cause))?;
    let how = Replacement { validate, ..Replacement::default() };
    writer.replace(path, Content::Bytes(&edited), &how)
}

/// Writes the edits that `join` can put together, and tells how many those were.
#[cfg(linux_providers)]
pub fn write_jointly<T>(
    writer: &Writer,
    all: &[super::provider::Desired<T>],
    join: fn(&[&Properties], &Lines) -> dscc_model::edits::JointEdit,
) -> Result<usize> {
    let first = &all[0].instance.properties;
    let (path, validate) = (first.text(PATH).unwrap_or_default(), first.texts(VALIDATE));
    let lines = read(writer, path)?;
    let joint = join(&Vec::from_iter(all.iter().map(|desired| &*desired.instance.properties)), &lines);
    writer.replace_jointly(path, &lines, &joint, Replacement { validate, ..Replacement::default() })
}

pub fn refused(path: &str, cause: &EditError) -> Error {
    Error::new(format!("{path}: {cause}"))
}
