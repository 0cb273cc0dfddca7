//! The texts that a build has read, and places in them.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use dscc_dsl::tree::Span;
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub u32);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    pub file: FileId,
    pub span: Span,
}

/// A script body, and the literal or the file that it is written in.
#[derive(Debug, Clone)]
pub struct WrittenBody {
    pub text: String,
    pub at: Location,
}

/// Both count from one; columns count characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

#[derive(Debug, Clone)]
pub struct SourceFile {
    /// As the loader was asked for it.
    pub path: PathBuf,
    /// Decoded, so without a byte-order mark. Spans index this.
    pub text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl SourceFile {
    /// The path for people to read, with `/` on every system.
    pub fn name(&self) -> String {
        shown(&self.path)
    }

    pub fn position(&self, offset: u32) -> Position {
        let offset = self.text.floor_char_boundary(offset as usize);
        let line = self.line_starts().partition_point(|start| *start <= offset);
        Position { line, column: self.text[self.line_start(line)..offset].chars().count() + 1 }
    }

    /// Where a line starts, or the end of the text when there is no such line.
    pub(crate) fn line_start(&self, line: usize) -> usize {
        self.line_starts().get(line - 1).copied().unwrap_or(self.text.len())
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            [0].into_iter().chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect()
        })
    }
}

/// Sources, templates and parameter files, in the order that they were read.
#[derive(Debug, Clone, Default)]
pub struct Sources(Vec<SourceFile>);

impl Sources {
    pub fn add(&mut self, path: PathBuf, text: String) -> FileId {
        self.0.push(SourceFile { path, text, line_starts: OnceLock::new() });
        FileId(self.0.len() as u32 - 1)
    }

    pub fn get(&self, file: FileId) -> &SourceFile {
        &self.0[file.0 as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = (FileId, &SourceFile)> {
        (0..).map(FileId).zip(&self.0)
    }

    pub fn text(&self, at: Location) -> &str {
        self.get(at.file).text.get(at.span.range()).unwrap_or_default()
    }
}

pub(crate) fn shown(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
