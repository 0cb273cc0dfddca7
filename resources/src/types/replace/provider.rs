//! Tests and sets a `Replace`.

use super::edit::Rewriter;
use super::{Desired, Replace};
use crate::prelude::provider::*;
use crate::providers::line_edits::{check_searchable, preview, read, write};
use crate::providers::{have_it_read, judge_is_obeyed};

impl<'a> Provider<'a> for Replace<'a> {
    const JOINS_EDITS: bool = true;
    const MAKES_NO_LINKS: bool = true;

    fn test(machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let path = desired.path;
        let Some(lines) = machine.lines(path)? else {
            findings.missing(path, desired.if_missing.passes(), "a file");
            return Ok(());
        };
        check_searchable(&desired.instance.properties, path, &lines)?;
        let rewriter = rewriter(desired)?;
        let wrong = rewriter.lines_to_change(&lines);
        // The file's own lines are never quoted, since reports are widely readable.
        let mut actual = String::from("nowhere");
        if !wrong.is_empty() {
            actual = format!("at line {}", text::join(wrong.iter().take(20).map(|index| index + 1), ", "));
            preview(path, &lines, || rewriter.apply(&lines, &wrong), findings);
        }
        let label = format!("text to rewrite for `{}`", text::shorten(desired.r#match, 200));
        findings.judge(path, Replace::r#match, wrong.is_empty(), actual, "nowhere").labelled(label);
        judge_is_obeyed(machine, desired.instance, (path, 0..0), findings)
    }

    fn set(writer: &Writer, desired: &Desired) -> Result<()> {
        let (path, lines, rewriter) = (desired.path, read(writer, desired.path)?, rewriter(desired)?);
        let wrong = rewriter.lines_to_change(&lines);
        if !wrong.is_empty() {
            write(writer, path, desired.validate.clone(), &lines, rewriter.apply(&lines, &wrong))?;
        }
        have_it_read(writer, path)
    }

    #[cfg(linux_providers)]
    fn set_jointly(writer: &Writer, all: &[Desired]) -> Result<usize> {
        crate::providers::line_edits::write_jointly(writer, all, Rewriter::join)
    }

    fn undo(_: &Machine, _: &Desired) -> Result<Undo> {
        Ok(Undo::lines())
    }

    fn identity(_: &dscc_model::Properties) -> &'static [&'static str] {
        &[Replace::r#match]
    }
}

fn rewriter<'a>(desired: &Desired<'a>) -> Result<Rewriter<'a>> {
    Rewriter::of(&desired.instance.properties).ok_or_else(|| Error::new("`with` does not fit `match`"))
}
