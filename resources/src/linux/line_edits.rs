//! Showing and writing an edit of some lines of a file.

use dscc_host::writer::{Content, Replacement};
use dscc_host::{Error, Result, Writer};
use dscc_model::Findings;
use dscc_model::edits::{EditError, Lines};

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
    edited: Result<Vec<u8>, EditError>,
) -> Result<()> {
    let edited = edited.map_err(|cause| refused(path, &cause))?;
    let how = Replacement { validate, ..Replacement::default() };
    writer.replace(path, Content::Bytes(&edited), &how)
}

pub fn refused(path: &str, cause: &EditError) -> Error {
    Error::new(format!("{path}: {cause}"))
}
