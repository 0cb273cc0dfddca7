//! Lines that end in LF, CRLF or CR.

pub const LINE_ENDS: [char; 2] = ['\n', '\r'];
pub const BLANKS: [char; 2] = [' ', '\t'];

/// Where the line that holds `offset` starts.
pub fn start(text: &str, offset: usize) -> usize {
    text[..offset].rfind(LINE_ENDS).map_or(0, |end| end + 1)
}

/// Where the line that holds `offset` ends, before its line end.
pub fn end(text: &str, offset: usize) -> usize {
    text[offset..].find(LINE_ENDS).map_or(text.len(), |length| offset + length)
}

/// The blanks before `offset`, if nothing else precedes it on its line.
pub fn indentation_before(text: &str, offset: usize) -> Option<&str> {
    let before = text[..offset].trim_end_matches(BLANKS);
    (before.ends_with(LINE_ENDS) || matches!(before, "" | "\u{feff}")).then(|| &text[before.len()..offset])
}

/// `text` after the line end that it starts with, if it starts with one.
pub fn strip_line_end(text: &str) -> Option<&str> {
    text.strip_prefix("\r\n").or_else(|| text.strip_prefix(LINE_ENDS))
}

/// Like `split('\n')`, for every kind of line end.
pub fn split(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let (line, after) = rest?.split_at(end(rest?, 0));
        rest = strip_line_end(after);
        Some(line)
    })
}
