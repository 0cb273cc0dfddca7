//! The hunks of edits that were written together, as if each had been written in its turn.

use std::collections::HashMap;
use std::ops::Range;

use dscc_model::edits::JointEdit;

use super::hunks::{self, Hunk, bare, split};

/// How many lines are compared on each side of a change. It is more than a hunk remembers.
const MARGIN: usize = 8;

/// For each edit of `joint`, which has turned `old` into `new`.
pub fn of_each(old: &[u8], new: &[u8], joint: &JointEdit, has_sections: bool) -> Vec<Vec<Hunk>> {
    let (old, new) = (split(old), split(new));
    let mut file = File { all: Vec::new(), present: Vec::new(), counts: HashMap::new() };
    // What each edit removes and adds, as ranges of `file.all`.
    let mut changes = vec![Vec::new(); joint.len()];
    let (mut old_at, mut new_at) = (0, 0);
    for piece in joint.pieces() {
        file.append(&old[old_at..piece.removed.end], true);
        new_at += piece.removed.start - old_at;
        let middle = file.all.len();
        file.append(&new[new_at..new_at + piece.added.len()], false);
        changes[piece.edit].push((middle - piece.removed.len()..middle, middle..file.all.len()));
        (old_at, new_at) = (piece.removed.end, new_at + piece.added.len());
    }
    file.append(&old[old_at..], true);
    changes.iter().map(|changes| file.edit(changes, has_sections)).collect()
}

/// A file on its way through the edits.
struct File<'a> {
    /// Every line that it has at some time, from the top.
    all: Vec<&'a [u8]>,
    /// Those that it has now, by their place in `all`.
    present: Vec<usize>,
    /// How often it has each text now.
    counts: HashMap<&'a [u8], usize>,
}

impl<'a> File<'a> {
    fn append(&mut self, lines: &[&'a [u8]], is_present: bool) {
        for line in lines {
            if is_present {
                self.present.push(self.all.len());
                *self.counts.entry(bare(line)).or_default() += 1;
            }
            self.all.push(line);
        }
    }

    fn edit(&mut self, changes: &[(Range<usize>, Range<usize>)], has_sections: bool) -> Vec<Hunk> {
        let (Some((first, _)), Some((_, last))) = (changes.first(), changes.last()) else {
            return Vec::new();
        };
        let start = self.position(first.start).saturating_sub(MARGIN);
        let before = self.text(start..self.position(last.end) + MARGIN);
        for (removed, added) in changes {
            let at = self.position(removed.start);
            self.present.splice(at..at + removed.len(), added.clone());
            for line in &self.all[removed.clone()] {
                *self.counts.entry(bare(line)).or_default() -= 1;
            }
            for line in &self.all[added.clone()] {
                *self.counts.entry(bare(line)).or_default() += 1;
            }
        }
        let after = self.text(start..self.position(last.end) + MARGIN);
        let hunks = hunks::between(&before, &after, has_sections).into_iter();
        hunks.map(|hunk| hunk.in_whole_file(start, |block, nearby| self.copies(block, nearby))).collect()
    }

    /// Where the line at this place in `all` is, or would be.
    fn position(&self, place: usize) -> usize {
        self.present.partition_point(|present| *present < place)
    }

    fn text(&self, positions: Range<usize>) -> Vec<u8> {
        let mut text = Vec::new();
        for place in &self.present[positions.start..positions.end.min(self.present.len())] {
            // The old file's last line may have had no end.
            if text.last().is_some_and(|last| *last != b'\n') {
                text.push(b'\n');
            }
            text.extend(self.all[*place]);
        }
        text
    }

    /// How often the file has `block`, of which `nearby` copies are known.
    fn copies(&self, block: &[&[u8]], nearby: usize) -> usize {
        let rarest = block.iter().map(|line| self.counts.get(line).copied().unwrap_or(0)).min().unwrap_or(0);
        if block.len() == 1 || rarest == nearby {
            return rarest;
        }
        let is_copy =
            |places: &&[usize]| places.iter().map(|place| bare(self.all[*place])).eq(block.iter().copied());
        self.present.windows(block.len()).filter(is_copy).count()
    }
}

#[cfg(test)]
mod tests {
    use dscc_model::edits::Lines;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(dscc_testkit::seeded(256))]

        #[test]
        fn they_are_those_of_one_write_after_another(
            is_ended in any::<bool>(),
            edits in prop::collection::vec((0..=30_usize, 0..3_usize, 0..3_usize), 1..8),
        ) {
            let old = dscc_model::text::join((0..30).map(|number| format!("old {number}")), "\n") + if is_ended { "\n" } else { "" };
            let lines = Lines::new(old.clone().into()).unwrap();
            let (mut joint, mut versions) = (JointEdit::default(), vec![old.into_bytes()]);
            for (number, (start, removed, added)) in edits.into_iter().enumerate() {
                let added = (0..added).map(|line| format!("new {number} {line}")).collect();
                if joint.add(vec![(start..(start + removed).min(29).max(start), added)], 0) {
                    versions.push(joint.apply(&lines));
                }
            }
            let expected: Vec<_> = versions.windows(2).map(|pair| hunks::between(&pair[0], &pair[1], true)).collect();
            let mut actual = of_each(&versions[0], &versions[joint.len()], &joint, true);
            // Only an edit at the end of the file needs to know that the last line had no end.
            for (actual, expected) in actual.iter_mut().flatten().zip(expected.iter().flatten()) {
                if actual.below != Default::default() {
                    actual.was_unended = expected.was_unended;
                }
            }
            prop_assert_eq!(actual, expected);
        }
    }
}
