//! Tests and sets a `Block`.

use super::edit::BlockEdit;
use super::{Block, Desired};
use crate::prelude::provider::*;
use crate::providers::line_edits::{check_searchable, preview, read, refused, write};
use crate::providers::{have_it_read, judge_is_obeyed};

impl<'a> Provider<'a> for Block<'a> {
    const JOINS_EDITS: bool = true;
    const MAKES_NO_LINKS: bool = true;

    fn test(machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let (path, lines) = (desired.path, read(machine, desired.path)?);
        check_searchable(&desired.instance.properties, path, &lines)?;
        let edit =
            BlockEdit::new(&desired.instance.properties, &lines).map_err(|cause| refused(path, &cause))?;
        let actual = match &edit.found {
            None => "missing".into(),
            Some(at) if edit.is_needed() && !desired.state.is_absent() => {
                format!("at line {} with other content", at.start + 1)
            }
            Some(at) => format!("at line {}", at.start + 1),
        };
        let expected = if desired.state.is_absent() { "none" } else { "the given content" };
        let block = format!("the block `{}`", desired.name);
        findings
            .judge(path, Block::content, !edit.is_needed(), actual, expected)
            .labelled(block)
            .coded("block");
        if edit.is_needed() {
            preview(path, &lines, || edit.apply(), findings);
        }
        judge_is_obeyed(machine, desired.instance, (path, edit.found.unwrap_or_default()), findings)
    }

    fn set(writer: &Writer, desired: &Desired) -> Result<()> {
        let (path, lines) = (desired.path, read(writer, desired.path)?);
        let edit =
            BlockEdit::new(&desired.instance.properties, &lines).map_err(|cause| refused(path, &cause))?;
        if edit.is_needed() {
            write(writer, path, desired.validate.clone(), &lines, edit.apply())?;
        }
        have_it_read(writer, path)
    }

    #[cfg(linux_providers)]
    fn set_jointly(writer: &Writer, all: &[Desired]) -> Result<usize> {
        crate::providers::line_edits::write_jointly(writer, all, BlockEdit::join)
    }

    fn undo(_: &Machine, _: &Desired) -> Result<Undo> {
        Ok(Undo::lines())
    }
}
