//! Tests and sets a `File`.

#[cfg(linux_providers)]
mod staging;

use std::borrow::Cow;
use std::io::Read;

use super::{Desired, File, encoding};
use crate::prelude::provider::*;
use crate::providers::Ownership;
use crate::providers::files::{DOWNLOAD_TIMEOUT, judge_content, look, put, test_absent};
use crate::providers::{WHOLE, have_it_read, judge_is_obeyed};

impl<'a> Provider<'a> for File<'a> {
    const MAKES_NO_LINKS: bool = true;

    fn test(machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let path = desired.path;
        if desired.state.is_absent() {
            return test_absent(machine, path, findings);
        }
        let content = desired.content;
        let Some((place, found)) = look(machine, path, owns_content(desired))? else {
            findings.state(path, false, Term::Absent, "a file");
            findings.content_change(path, || (Vec::new(), content.unwrap_or_default().to_vec()));
            return Ok(());
        };
        if found.kind != FileKind::File {
            findings.state(path, false, found.kind.noun(), "a file");
            return Ok(());
        }
        if let Some(content) = content {
            let content = stored(machine, desired, content)?;
            judge_content(path, (&place, &found), &content, desired.instance.is_secret, findings)?;
        } else if let Some(expected) = desired.sha256 {
            findings.compare(path, "sha256", place.sha256(&found)?, expected.to_lowercase());
        } else {
            findings.state(path, true, "a file", "a file");
        }
        ownership(desired).judge(machine, path, &found, findings)?;
        if owns_content(desired) {
            judge_is_obeyed(machine, desired.instance, (path, WHOLE), findings)?;
        }
        Ok(())
    }

    fn set(writer: &Writer, desired: &Desired) -> Result<()> {
        let path = desired.path;
        if desired.state.is_absent() {
            return writer.remove(path);
        }
        let attributes = ownership(desired).resolve(writer)?;
        let (validate, replaces_link) = (desired.validate.clone(), owns_content(desired));
        let how = Replacement { attributes, validate, replaces_link, ..Replacement::default() };
        if let Some(content) = desired.content {
            #[cfg(linux_providers)]
            if writer.is_batch_due(path) && staging::is_known_ahead(desired.instance.resource) {
                staging::stage_following(writer, desired);
            }
            put(writer, path, &stored(writer, desired, content)?, &how)?;
            return have_it_read(writer, path);
        }
        let file = look(writer, path, replaces_link)?.filter(|(_, found)| found.kind == FileKind::File);
        match (file, desired.url.zip(desired.sha256)) {
            (Some((place, _)), None) => writer.set_attributes_at(&place, attributes),
            (Some((place, found)), Some((_, digest)))
                if place.sha256(&found)?.eq_ignore_ascii_case(digest) =>
            {
                writer.set_attributes_at(&place, attributes)?;
                have_it_read(writer, path)
            }
            (_, Some((url, digest))) => {
                let download = writer.download(url, digest, "download", DOWNLOAD_TIMEOUT)?;
                writer.replace(path, Content::File(&download.open()?), &how)
            }
            (None, None) => writer.replace(path, Content::Bytes(b""), &how),
        }
    }

    #[cfg(linux_providers)]
    fn is_written_ahead(resource: &dscc_model::Resource) -> bool {
        staging::is_known_ahead(resource)
    }
}

fn ownership<'a>(file: &File<'a>) -> Ownership<'a> {
    Ownership { owner: file.owner, group: file.group, mode: file.mode }
}

/// The bytes that the file must hold.
fn stored<'a>(machine: &Machine, desired: &Desired, content: &'a [u8]) -> Result<Cow<'a, [u8]>> {
    if !cfg!(windows) {
        return Ok(content.into());
    }
    let Some(text) = encoding::as_text(content) else { return Ok(content.into()) };
    let mut start = Vec::new();
    if let Some((place, found)) =
        look(machine, desired.path, true)?.filter(|(_, it)| it.kind == FileKind::File)
    {
        // Enough for the first line of any file that this has written.
        let enough = 4096 + 2 * content.len() as u64;
        place
            .open_file(&found)?
            .take(enough)
            .read_to_end(&mut start)
            .map_err(|cause| place.error("read", cause))?;
    }
    Ok(encoding::stored(text, desired.encoding, desired.line_ends, &start).into())
}

fn owns_content(desired: &Desired) -> bool {
    desired.content.is_some() || desired.url.is_some()
}
