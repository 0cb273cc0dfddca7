//! The English in which a format 1 package names the rules that fail its second test.
//!
//! That wording is frozen with the format. Later formats have sentences and results of a fixed, versioned shape,
//! so no other code may depend on how a phrase is worded.

use dscc_model::Status;

use super::layout::{Layout, Sentence};

/// The code of the reason that stands for all the failures after the first 50.
pub const MORE_FAILURES: &str = "Verify:Verify:more";

/// The engine writes `motd (drifted): …` and PowerShell `motd is drifted: …`. A reason has one of those, and a
/// thrown text has them all, with a space between.
pub fn sentences<'p>(layout: &Layout, phrase: &'p str) -> Vec<Sentence<'p>> {
    let mut found: Vec<Sentence> = Vec::new();
    let mut why_start = 0;
    for (colon, _) in phrase.match_indices(": ") {
        let Some((before, status)) = without_status(&phrase[why_start..colon]) else { continue };
        let Some((id_start, position)) = layout.rule_ending(before) else { continue };
        if let Some(previous) = found.last_mut() {
            previous.why = before[..id_start].trim_end();
        }
        why_start = colon + ": ".len();
        found.push(Sentence { position, status, why: &phrase[why_start..] });
    }
    found
}

fn without_status(text: &str) -> Option<(&str, Status)> {
    Status::ALL.into_iter().filter(|status| !status.passes()).find_map(|status| {
        let before = match text.strip_suffix(')') {
            Some(inner) => inner.strip_suffix(status.word())?.strip_suffix(" (")?,
            None => text.strip_suffix(status.word())?.strip_suffix(" is ")?,
        };
        Some((before, status))
    })
}
