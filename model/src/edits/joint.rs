//! Several edits of one file, planned on one reading of it and made at once.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Lines, Splices};

/// Orders the lines that several edits add at one place. The lowest comes first, and then the earliest edit.
pub type Rank = isize;

#[derive(Default)]
pub struct JointEdit {
    /// The added lines, by the start and end of the lines that they replace, the rank and the edit's number.
    pieces: BTreeMap<(usize, usize, Rank, usize), Vec<String>>,
    edits: usize,
}

/// One splice of one of the edits.
pub struct Piece<'a> {
    /// The edit's number, from 0.
    pub edit: usize,
    pub removed: Range<usize>,
    pub added: &'a [String],
}

impl JointEdit {
    pub fn len(&self) -> usize {
        self.edits
    }

    pub fn is_empty(&self) -> bool {
        self.edits == 0
    }

    /// Adds the next edit, unless it touches lines that an earlier one changes.
    pub fn add(&mut self, splices: Splices, rank: Rank) -> bool {
        let overlaps = |range: &Range<usize>| {
            let nearest = self.pieces.range(..(range.end, 0, Rank::MIN, 0)).next_back();
            nearest.is_some_and(|((_, end, ..), _)| range.start < *end)
        };
        if splices.iter().any(|(range, _)| overlaps(range)) {
            return false;
        }
        for (range, added) in splices {
            self.pieces.insert((range.start, range.end, rank, self.edits), added);
        }
        self.edits += 1;
        true
    }

    /// Keeps only the first edits.
    pub fn truncate(&mut self, edits: usize) {
        self.pieces.retain(|(.., edit), _| *edit < edits);
        self.edits = self.edits.min(edits);
    }

    /// From the top of the file.
    pub fn pieces(&self) -> impl Iterator<Item = Piece<'_>> {
        self.pieces.iter().map(|(&(start, end, _, edit), added)| Piece { edit, removed: start..end, added })
    }

    pub fn apply(&self, lines: &Lines) -> Vec<u8> {
        lines.splice(&Vec::from_iter(self.pieces().map(|piece| (piece.removed, piece.added.to_vec()))))
    }
}
