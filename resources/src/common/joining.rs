//! Which edits of a run of `Line`s, `Block`s or `Replace`s give the same file together as one after another.

use dscc_model::Properties;
use dscc_model::edits::{JointEdit, Lines, Rank, Splices};

use super::names;
use super::placement::pattern;

/// Joins the first of `all`, up to one that would have to see an earlier one's work.
///
/// `plan` gives an instance's edit of `lines`. `own_lines` finds, in any text, the lines that an instance is about.
pub fn join_edits(
    all: &[&Properties],
    lines: &Lines,
    plan: impl Fn(&Properties) -> Option<Splices>,
    own_lines: impl Fn(&Properties, &Lines) -> Vec<usize>,
) -> JointEdit {
    let mut joint = JointEdit::default();
    // Every line that is removed or added, and the number of the edit that does so.
    let (mut changed, mut authors) = (Vec::new(), Vec::new());
    for (number, properties) in all.iter().enumerate() {
        let Some(splices) = plan(properties) else { break };
        let mut own = Vec::new();
        for (range, added) in &splices {
            own.extend(range.clone().map(|index| lines.line(index).into_owned()).chain(added.clone()));
        }
        let is_among_continued_lines = own.iter().any(|line| lines.runs_on(line))
            || splices.iter().any(|(range, _)| lines.is_continuation(range.start));
        // Each new line goes straight after the anchor, and so above those that came before it.
        let rank = if properties.has(names::INSERT_AFTER) { -1 - number as Rank } else { 0 };
        if is_among_continued_lines || !joint.add(splices, rank) {
            break;
        }
        authors.resize(authors.len() + own.len(), number);
        changed.extend(own.into_iter().map(|line| line + "\n"));
    }

    let Ok(changed) = Lines::new(changed.concat().into()) else { return JointEdit::default() };
    let sees_earlier_work = |(number, properties): (usize, &&Properties)| {
        let mut seen = own_lines(properties, &changed);
        for anchor in [names::INSERT_AFTER, names::INSERT_BEFORE] {
            seen.extend(pattern(properties, anchor).map(|it| changed.matching(&it)).unwrap_or_default());
        }
        seen.iter().any(|index| authors[*index] < number)
    };
    if let Some(number) = all[..joint.len()].iter().enumerate().position(sees_earlier_work) {
        joint.truncate(number);
    }
    joint
}
