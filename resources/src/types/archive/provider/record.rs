//! What was unpacked, as the state folder keeps it. With it an audit needs no download.

use std::collections::BTreeMap;

use dscc_host::machine::place::Place;
use serde::{Deserialize, Serialize};

use crate::prelude::provider::*;

/// By path below the folder, which is `""` for the folder itself and otherwise starts with a slash. So a folder sorts
/// before all that is in it.
pub type Tree = BTreeMap<String, Item>;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Of the archive. It is empty from the first change of an upgrade to the last.
    pub sha256: String,
    pub strip: i64,
    pub tree: Tree,
    /// What is being put in its place.
    pub next: Tree,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub shape: Shape,
    /// Links have none, and neither have the folder itself and the system's folders.
    pub mode: Option<u32>,
    /// Whether it was already like this before dscc came. An undoing leaves it.
    pub was_there: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    Folder,
    /// Its size and SHA-256.
    File(u64, String),
    Link(String),
}

impl Shape {
    pub fn kind(&self) -> FileKind {
        match self {
            Self::Folder => FileKind::Directory,
            Self::File(..) => FileKind::File,
            Self::Link(_) => FileKind::Link,
        }
    }

    pub fn is_at(&self, place: &Place, found: &Metadata) -> Result<bool> {
        Ok(match self {
            _ if found.kind != self.kind() => false,
            Self::Folder => true,
            Self::File(size, digest) => found.size == *size && place.sha256(found)? == *digest,
            Self::Link(target) => dscc_host::machine::names::to_text(&place.link_bytes()?) == *target,
        })
    }
}

/// Whether what is at `place` is just what a tree has under `key`.
pub fn holds(tree: &Tree, key: &str, place: &Place, found: &Metadata) -> Result<bool> {
    tree.get(key).map_or(Ok(false), |item| item.shape.is_at(place, found))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_of_format_1_is_read() {
        let files = dscc_testkit::files_under(&dscc_testkit::workspace().join("testing/fixtures/archive-1"));
        let record: Record = serde_json::from_slice(&files["record.json"]).unwrap();
        let shapes: Vec<_> = record.tree.values().map(|item| item.shape.kind().word()).collect();
        assert_eq!(shapes, ["directory", "directory", "file", "link"]);
        assert_eq!((record.strip, record.tree["/bin/tool"].mode), (1, Some(0o755)));
    }
}
