//! Judging and writing whole files, for the types that own one.

use std::time::Duration;

use dscc_host::machine::files::read_all;
use dscc_host::machine::place::Place;
use dscc_host::machine::{FileKind, Metadata};
use dscc_host::writer::{Content, Replacement};
use dscc_host::{Machine, Result, Writer};
use dscc_model::{Findings, Term, text};

pub(crate) const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(540);

/// What is at `path`: the thing itself, or what a link there leads to.
pub(crate) fn look(machine: &Machine, path: &str, itself: bool) -> Result<Option<(Place, Metadata)>> {
    if !itself {
        return machine.existing(path);
    }
    let Some(place) = machine.locate(path)? else { return Ok(None) };
    Ok(place.metadata()?.map(|found| (place, found)))
}

pub(crate) fn test_absent(machine: &Machine, path: &str, findings: &mut Findings) -> Result<()> {
    let found = machine.lstat(path)?;
    findings.state(path, found.is_none(), found.map(|found| found.kind.noun()), Term::Absent);
    Ok(())
}

/// Reasons are widely readable, so they give sizes and a line number, never content.
pub(crate) fn judge_content(
    path: &str,
    (place, found): (&Place, &Metadata),
    expected: &[u8],
    is_secret: bool,
    findings: &mut Findings,
) -> Result<()> {
    const LARGEST_COMPARED_BY_LINE: u64 = 16 << 20;
    let is_same = place.holds(found, expected)?;
    let given = || format!("the given {}", text::count(expected.len(), "byte"));
    if is_secret {
        findings.judge(path, "content", is_same, Term::Secret, Term::Secret);
    } else if is_same {
        findings.judge(path, "content", true, given(), given());
    } else {
        let mut other = String::from("different");
        if found.size <= LARGEST_COMPARED_BY_LINE {
            let actual = read_all(place, found)?;
            let shared = actual.iter().zip(expected).take_while(|(a, b)| a == b);
            other +=
                &format!(", starting at line {}", 1 + shared.filter(|(byte, _)| **byte == b'\n').count());
            findings.content_change(path, || (actual, expected.to_vec()));
        }
        // The same size on both sides would read as if nothing differed.
        if found.size as usize != expected.len() {
            other += &format!(" ({})", text::count(found.size as usize, "byte"));
        }
        findings.judge(path, "content", false, other, given());
    }
    Ok(())
}

/// Makes `path` itself a file with this content. When that is so already, only its attributes change.
pub(crate) fn put(writer: &Writer, path: &str, content: &[u8], how: &Replacement) -> Result<()> {
    match look(writer, path, true)? {
        Some((place, found)) if found.kind == FileKind::File && place.holds(&found, content)? => {
            writer.set_attributes_at(&place, how.attributes)
        }
        _ => writer.replace(path, Content::Bytes(content), how),
    }
}
