//! `File`.

use std::time::Duration;

use dscc_model::{Kind, Resource, text};

use crate::machine::files::read_all;
use crate::machine::place::Place;
use crate::machine::{FileKind, Metadata};
use crate::writer::staging::Wanted;
use crate::writer::{Attributes, Content, Replacement};
use crate::{Desired, Error, Findings, Machine, Provider, Result, Writer};

const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(540);

pub(super) struct File;

impl Provider for File {
    fn test(&self, machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let path = desired.required("path")?;
        if desired.is_absent() {
            return test_absent(machine, path, findings);
        }
        let content = desired.bytes("content");
        let Some((place, found)) = look(machine, path, owns_content(desired))? else {
            findings.plain("state", false, format!("{path} does not exist, expected a file"));
            findings.content_change(path, || (Vec::new(), content.unwrap_or_default().to_vec()));
            return Ok(());
        };
        if found.kind != FileKind::File {
            findings.plain("state", false, format!("{path} is a {}, expected a file", found.kind.word()));
            return Ok(());
        }
        if let Some(content) = content {
            judge_content(path, (&place, &found), content, desired.is_secret, findings)?;
        } else if let Some(expected) = desired.text("sha256") {
            findings.compare(path, "sha256", place.sha256(&found)?, expected.to_lowercase());
        } else {
            findings.plain("state", true, format!("{path} is a file, as expected"));
        }
        Attributes::judge(machine, desired, "mode", (path, &found), findings)
    }

    fn set(&self, writer: &Writer, desired: &Desired) -> Result<()> {
        let path = desired.required("path")?;
        if desired.is_absent() {
            return writer.remove(path);
        }
        let attributes = Attributes::wanted(writer, desired, "mode")?;
        let (validate, replaces_link) = (desired.texts("validate"), owns_content(desired));
        let how = Replacement { attributes, validate, replaces_link, ..Replacement::default() };
        if let Some(content) = desired.bytes("content") {
            if writer.staging.is_due(path) && is_written_ahead(desired.resource) {
                stage_following(writer, desired);
            }
            return put(writer, path, content, &how);
        }
        let file = look(writer, path, replaces_link)?.filter(|(_, found)| found.kind == FileKind::File);
        match (file, desired.text("url").zip(desired.text("sha256"))) {
            (Some((place, _)), None) => writer.set_attributes_at(&place, attributes),
            (Some((place, found)), Some((_, digest)))
                if place.sha256(&found)?.eq_ignore_ascii_case(digest) =>
            {
                writer.set_attributes_at(&place, attributes)
            }
            (_, Some((url, digest))) => {
                let download = writer.download(url, digest, "download", DOWNLOAD_TIMEOUT)?;
                let file = std::fs::File::open(&download.path)
                    .map_err(|cause| Error::io("read", &download.path, cause))?;
                writer.replace(path, Content::File(&file), &how)
            }
            (None, None) => writer.replace(path, Content::Bytes(b""), &how),
        }
    }
}

/// Whether it is a `File` whose content is known without looking at the machine.
pub(crate) fn is_written_ahead(resource: &Resource) -> bool {
    matches!(resource.kind, Kind::Builtin(builtin) if builtin.name == "File")
        && resource.waiver.is_none()
        && resource.scopes.is_empty()
        && resource.properties.has("content")
        && !resource.properties.has("validate")
        && resource.exprs().all(|expr| expr.as_value().is_some())
}

/// Stages this resource and those like it that come straight after.
fn stage_following(writer: &Writer, desired: &Desired) {
    let following =
        desired.surroundings.resources().iter().skip_while(|it| !std::ptr::eq(*it, desired.resource));
    writer.stage(following.take_while(|it| is_written_ahead(it)).map_while(
        |Resource { properties, .. }| {
            let attributes = Attributes::wanted(writer, properties, "mode").ok()?;
            Some(Wanted { path: properties.text("path")?, content: properties.value("content")?, attributes })
        },
    ));
}

fn owns_content(desired: &Desired) -> bool {
    desired.has("content") || desired.has("url")
}

/// What is at `path`: the thing itself, or what a link there leads to.
pub(super) fn look(machine: &Machine, path: &str, itself: bool) -> Result<Option<(Place, Metadata)>> {
    if !itself {
        return machine.existing(path);
    }
    let Some(place) = machine.locate(path)? else { return Ok(None) };
    Ok(place.metadata()?.map(|found| (place, found)))
}

pub(super) fn test_absent(machine: &Machine, path: &str, findings: &mut Findings) -> Result<()> {
    match machine.lstat(path)? {
        None => findings.plain("state", true, format!("{path} does not exist, as expected")),
        Some(found) => {
            findings.plain("state", false, format!("{path} is a {}, expected nothing", found.kind.word()))
        }
    }
    Ok(())
}

/// Reasons are widely readable, so they give sizes and a line number, never content.
pub(super) fn judge_content(
    path: &str,
    (place, found): (&Place, &Metadata),
    expected: &[u8],
    is_secret: bool,
    findings: &mut Findings,
) -> Result<()> {
    const LARGEST_COMPARED_BY_LINE: u64 = 16 << 20;
    let is_same = place.holds(found, expected)?;
    let size = text::count(expected.len(), "byte");
    let phrase = match (is_same, is_secret) {
        (true, true) => format!("{path}: content is as expected (secret, so not shown)"),
        (false, true) => format!("{path}: content is not as expected (secret, so not shown)"),
        (true, false) => format!("{path}: content is the expected {size}"),
        (false, false) if found.size > LARGEST_COMPARED_BY_LINE => {
            format!("{path}: content differs; it has {} bytes, expected {size}", found.size)
        }
        (false, false) => {
            let actual = read_all(place, found)?;
            let shared = actual.iter().zip(expected).take_while(|(a, b)| a == b);
            let line = 1 + shared.filter(|(byte, _)| **byte == b'\n').count();
            let has = text::count(actual.len(), "byte");
            findings.content_change(path, || (actual, expected.to_vec()));
            format!("{path}: content differs from line {line}; it has {has}, expected {size}")
        }
    };
    findings.plain("content", is_same, phrase);
    Ok(())
}

/// Makes `path` itself a file with this content. When that is so already, only its attributes change.
pub(super) fn put(writer: &Writer, path: &str, content: &[u8], how: &Replacement) -> Result<()> {
    match look(writer, path, true)? {
        Some((place, found)) if found.kind == FileKind::File && place.holds(&found, content)? => {
            writer.set_attributes_at(&place, how.attributes)
        }
        _ => writer.replace(path, Content::Bytes(content), how),
    }
}
