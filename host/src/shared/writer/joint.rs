//! Writing several resources' edits of one file at once.

use dscc_model::edits::{JointEdit, Lines};

use super::{Content, Replacement, Writer};
use crate::Result;

impl Writer<'_> {
    /// Makes all the edits of `joint`, which were planned on `lines`. Tells how many those were, or 0 if they are
    /// better made one by one.
    pub fn replace_jointly(
        &self,
        path: &str,
        lines: &Lines,
        joint: &JointEdit,
        how: Replacement,
    ) -> Result<usize> {
        // The record takes a byte-order mark for a part of the first line, and the edits do not.
        if joint.len() < 2 || !lines.is_plain() {
            return Ok(0);
        }
        self.replace(path, Content::Bytes(&joint.apply(lines)), &Replacement { joint: Some(joint), ..how })?;
        Ok(joint.len())
    }

    /// Whether it has put a file in place.
    pub fn has_written(&self) -> bool {
        self.has_written.get()
    }
}
