//! Between the compiler's byte offsets and the editor's lines and UTF-16 columns.

use dscc_dsl::tree::Span;
use gen_lsp_types::{Position, Range, TextEdit};
use line_index::{LineIndex, WideEncoding, WideLineCol};

pub struct Text {
    /// As the editor has it.
    whole: String,
    /// The length of its byte-order mark, which the compiler's offsets leave out.
    mark: u32,
    lines: LineIndex,
}

impl Text {
    pub fn new(whole: String) -> Self {
        let mark = if whole.starts_with('\u{feff}') { '\u{feff}'.len_utf8() as u32 } else { 0 };
        // The protocol ends a line at a lone CR too, and the index knows only LF.
        let lines = LineIndex::new(&whole.replace("\r\n", " \n").replace('\r', "\n"));
        Self { whole, mark, lines }
    }

    pub fn source(&self) -> &str {
        &self.whole[self.mark as usize..]
    }

    /// A position past the end of its line or of the text means that end.
    pub fn offset(&self, position: Position) -> u32 {
        let Some(line) = self.lines.line(position.line) else { return self.source().len() as u32 };
        let text = self.whole[line].trim_end_matches(['\r', '\n']);
        let wide = WideLineCol { line: position.line, col: position.character.min(text.len() as u32) };
        let column = self.lines.to_utf8(WideEncoding::Utf16, wide).map_or(0, |narrow| narrow.col);
        (u32::from(line.start()) + text.floor_char_boundary(column as usize) as u32).saturating_sub(self.mark)
    }

    fn position(&self, offset: u32) -> Position {
        let offset = self.whole.floor_char_boundary((offset + self.mark) as usize) as u32;
        let narrow = self.lines.line_col(offset.into());
        Position::new(narrow.line, self.lines.to_wide(WideEncoding::Utf16, narrow).map_or(0, |wide| wide.col))
    }

    pub fn range(&self, span: Span) -> Range {
        Range::new(self.position(span.start), self.position(span.end))
    }

    /// `None` while the text has syntax errors.
    pub fn formatting_edits(&self) -> Option<Vec<TextEdit>> {
        let source = self.source();
        let formatted = dscc_dsl::format(source).ok()?;
        let edit =
            (formatted != source).then(|| TextEdit::new(self.range(Span::new(0, source.len())), formatted));
        Some(Vec::from_iter(edit))
    }
}
