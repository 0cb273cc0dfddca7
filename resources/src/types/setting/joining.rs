//! Which edits of a run of `Setting`s give the same file together as one after another.

use std::collections::{HashMap, HashSet};

use dscc_model::edits::{JointEdit, Lines, Rank};

use super::{Document, SettingEdit};

/// Joins the first of `edits`, which were all planned on `document`. Gives none unless each reads back as wanted.
pub fn join_edits(edits: &[SettingEdit], lines: &Lines, document: &Document) -> JointEdit {
    let mut joint = JointEdit::default();
    let (mut keys, mut shortened_sections) = (HashSet::new(), HashSet::new());
    let mut new_sections: HashMap<String, (&str, Rank)> = HashMap::new();
    for edit in edits {
        let Ok(mut splices) = edit.splices(lines) else { break };
        let section = edit.section.to_lowercase();
        let key = document.syntax.map_or_else(|| edit.key().into(), |syntax| syntax.key(edit.key()));
        // A first heading ends the part of the file that has none, and a removal can move the end of a section.
        if !keys.insert((section.clone(), key.to_lowercase()))
            || section.is_empty() != edits[0].section.is_empty()
            || (edit.adds_lines() && shortened_sections.contains(&section))
        {
            break;
        }
        if splices.iter().any(|(_, added)| added.is_empty()) {
            shortened_sections.insert(section.clone());
        }

        let mut rank = 0;
        if let [(_, added)] = &mut splices[..]
            && document.end_of(edit.section).is_none()
        {
            // It was planned as if it were the first to make a section, and so may lack the gap or have the heading.
            let heading = added.iter().position(|line| !line.is_empty()).unwrap_or_default();
            match new_sections.get(&section) {
                Some((spelling, _)) if *spelling != edit.section => break,
                Some((_, known)) => {
                    added.drain(..=heading);
                    rank = *known;
                }
                None => {
                    if !new_sections.is_empty() {
                        added.splice(..heading, [String::new()]);
                    } else if !joint.is_empty() {
                        // The gap depends on the last line, which an earlier edit may have changed.
                        break;
                    }
                    rank = new_sections.len() as Rank + 1;
                    new_sections.insert(section, (edit.section, rank));
                }
            }
        }
        let is_beside_backslash = splices.iter().any(|(range, added)| {
            let continues = |line: &str| line.trim_end().ends_with('\\');
            (range.start.saturating_sub(1)..range.end).any(|index| continues(&lines.line(index)))
                || added.iter().any(|line| continues(line))
        });
        if is_beside_backslash || !joint.add(splices, rank) {
            break;
        }
    }

    let edited = Lines::new(joint.apply(lines)).ok().and_then(|edited| document.parse_again(&edited));
    match edited {
        Some(edited) if edits[..joint.len()].iter().all(|edit| edit.is_settled_in(&edited)) => joint,
        _ => JointEdit::default(),
    }
}
