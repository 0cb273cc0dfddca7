//! Listings and differences, for a terminal, a pull request or a program.

use anstyle::Style;
use dscc_model::{Expr, text};
use serde_json::{Map, Value as Json, json};

use super::comparison::{Comparison, Line, Sign};
use super::finish::{Finished, Instance};
use super::listing::Listing;
use super::wording;
use crate::deploy::text::Text;
use crate::output::{BOLD, printable};

/// GitHub refuses a comment of more than 65,536 characters.
const MARKDOWN_BYTES: usize = 60_000;

pub fn listing(listing: &Listing) -> String {
    let mut out = Text::default();
    for entry in &listing.entries {
        out.line(0, BOLD, format_args!("{} {}", entry.kind, entry.id));
        for line in entry.fields.iter().flat_map(|it| Line::of_field(Sign::Same, &it.name, &it.value)) {
            out.line(0, Style::new(), line.visible_text());
        }
        out.gap();
    }
    let name = listing.name.as_deref().unwrap_or_default();
    out.line(0, BOLD, format_args!("{name} comes to {}.", text::count(listing.entries.len(), "resource")));
    out.finish()
}

pub fn finished_as_json(finished: &Finished) -> Json {
    let instance = |it: &Instance| {
        let (mut properties, mut late) = (Map::new(), Map::new());
        for (name, expr) in it.properties.iter() {
            match expr {
                Expr::Value(value) => properties.insert(name.into(), value.to_json()),
                expr => late.insert(name.into(), wording::word(expr).as_str().into()),
            };
        }
        json!({
            "id": it.id,
            "type": it.resource.kind.name(),
            "properties": properties,
            "late": late,
            "undecided": !it.undecided.is_empty(),
            "waived": it.waiver.is_some(),
            "errors": it.failures.iter().map(|failure| &failure.message).collect::<Vec<_>>(),
        })
    };
    let resources: Vec<_> = finished.instances.iter().map(instance).collect();
    json!({ "configuration": finished.configuration.name, "resources": resources })
}

pub fn comparisons(comparisons: &[Comparison]) -> String {
    let mut out = Text::default();
    for comparison in comparisons {
        match &comparison.configuration {
            Some(name) => out.line(0, BOLD, format_args!("Configuration {name}")),
            None => out.line(0, BOLD, "Azure"),
        }
        for change in &comparison.changes {
            out.gap();
            change.lines().iter().for_each(|line| out.line(0, line.sign.style(), line));
        }
        out.gap();
    }
    out.line(0, BOLD, summary(comparisons));
    out.finish()
}

/// All that users wrote stands in code, between more backticks than it has in a row.
pub fn markdown(comparisons: &[Comparison]) -> String {
    let fence = |text: &str, least: usize| {
        let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        "`".repeat(least.max(longest_run + 1))
    };
    let mut out = format!("**{}**\n", summary(comparisons));
    let mut omitted = 0;
    for comparison in comparisons {
        let heading = match &comparison.configuration {
            Some(name) => format!("Configuration {0} {1} {0}", fence(name, 1), printable(name)),
            None => "Azure".into(),
        };
        // Each change gets an equal share of what is left, so that one large file hides no other change.
        let mut block = String::new();
        for (index, change) in comparison.changes.iter().enumerate() {
            let room = MARKDOWN_BYTES.saturating_sub(out.len() + block.len());
            let share = (room / (comparison.changes.len() - index)).max(room.min(500));
            let (lines, start) = (change.lines(), block.len());
            for (shown, line) in lines.iter().enumerate() {
                let line = format!("{line}\n");
                // A fence can be as long as the line, and there are two.
                if block.len() - start + line.len() + 2 * line.matches('`').count() > share {
                    omitted += lines.len() - shown;
                    if shown > 0 {
                        block += &format!("      ({} not shown)\n", text::count(lines.len() - shown, "line"));
                    }
                    break;
                }
                block += &line;
            }
            if block.len() > start {
                block.push('\n');
            }
        }
        if !block.is_empty() {
            out += &format!(
                "\n### {heading}\n\n{0}diff\n{1}\n{0}\n",
                fence(&block, 3),
                block.trim_end_matches('\n')
            );
        }
    }
    if omitted > 0 {
        out += &format!(
            "\n**This leaves out {}.** `dscc diff` prints them all as text.\n",
            text::count(omitted, "line")
        );
    }
    out
}

fn summary(comparisons: &[Comparison]) -> String {
    if comparisons.is_empty() {
        return "No differences.".into();
    }
    let [added, changed, removed] = [Sign::Added, Sign::Changed, Sign::Removed]
        .map(|sign| comparisons.iter().flat_map(|it| &it.changes).filter(|it| it.action == sign).count());
    format!("{added} added, {changed} changed, {removed} removed.")
}
