//! A file of keys and values, read once and indexed.

use std::collections::HashMap;
use std::ops::Range;

use super::shell::{self, Word};
use crate::edits::Lines;

/// The most lines that one value may take.
const LONGEST_VALUE: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Format {
    Ini,
    Shell,
    Space,
    Colon,
}

impl Format {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "ini" => Some(Self::Ini),
            "shell" => Some(Self::Shell),
            "space" => Some(Self::Space),
            "colon" => Some(Self::Colon),
            _ => None,
        }
    }

    fn delimiter(self) -> &'static str {
        match self {
            Self::Ini | Self::Shell => "=",
            Self::Space => " ",
            Self::Colon => ": ",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SettingError {
    #[error("the value that starts on line {line} does not end within {LONGEST_VALUE} lines")]
    Unfinished { line: usize },
    #[error("line {line} has a carriage return inside it; save the file with LF or CRLF line ends")]
    CarriageReturn { line: usize },
    #[error("line {line} is not UTF-8, so it cannot be rewritten faithfully")]
    NotText { line: usize },
    #[error("line {line} holds more than this setting, so it is not changed")]
    SharedLine { line: usize },
    #[error("line {line} sets an array, whose items cannot be edited")]
    Array { line: usize },
    #[error(
        "the key would not read back as wanted, because of the text around it; correct its lines by hand"
    )]
    Unsettled,
    #[error("line {line} changes {key} in a way that only a shell could follow; make it a plain assignment")]
    Scripted { line: usize, key: String },
}

/// One key with its value. Its text is `head`, `raw` and `tail`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub lines: Range<usize>,
    pub value: String,
    /// Whether only a shell could tell its value.
    pub expands: bool,
    pub(super) head: String,
    pub(super) raw: String,
    pub(super) tail: String,
}

#[derive(Default)]
struct Section {
    entries: HashMap<String, Vec<Entry>>,
    /// The line after its last entry, or else after its header.
    end: usize,
    /// That of its last entry.
    indentation: String,
}

pub struct Document {
    pub format: Format,
    /// What stands before any header is the section `""`.
    sections: HashMap<String, Section>,
    /// How the file's first entry separates key and value.
    delimiter: Option<String>,
    first_header: Option<usize>,
    /// For a shell variable that something other than an entry changes, the first such line, from 1.
    scripted: HashMap<String, usize>,
    length: usize,
}

impl Document {
    pub fn parse(lines: &Lines, format: Format) -> Result<Self, SettingError> {
        if let Some((index, _)) = lines.iter().find(|(_, line)| line.trim().contains('\r')) {
            return Err(SettingError::CarriageReturn { line: index + 1 });
        }
        let (sections, scripted, length) = (HashMap::new(), HashMap::new(), lines.len());
        let mut document = Self { format, sections, delimiter: None, first_header: None, scripted, length };
        let (mut section, mut index) = (String::new(), 0);
        while index < lines.len() {
            let line = lines.line(index);
            let text = line.trim();
            index += 1;
            if text.is_empty() || text.starts_with('#') || (format == Format::Ini && text.starts_with(';')) {
                continue;
            }
            if let Some(name) = header(text).filter(|_| format == Format::Ini) {
                section = name.into();
                document.first_header.get_or_insert(index - 1);
                document.sections.entry(section.clone()).or_default().end = index;
            } else if let Some((key, entry)) = entry(lines, index - 1, format)? {
                index = entry.lines.end;
                document.note_script(&entry.tail, index);
                if format == Format::Ini && document.delimiter.is_none() && !entry.value.is_empty() {
                    document.delimiter = Some(if entry.head.ends_with("= ") { " = " } else { "=" }.into());
                }
                let section = document.sections.entry(section.clone()).or_default();
                section.end = index;
                section.indentation = entry.indentation().into();
                section.entries.entry(key).or_default().push(entry);
            } else if let Some(marker) = here_document(text).filter(|_| format == Format::Shell) {
                let end =
                    (index..lines.len()).take(LONGEST_VALUE).find(|at| lines.line(*at).trim() == marker);
                index = end.map_or(index, |end| end + 1);
            } else {
                document.note_script(text, index);
            }
        }
        Ok(document)
    }

    fn note_script(&mut self, text: &str, line: usize) {
        if self.format == Format::Shell {
            for name in shell::variables_changed_by(text) {
                self.scripted.entry(name.into()).or_insert(line);
            }
        }
    }

    /// Fails when the key's entries are not all that decides its value.
    pub fn check_is_plain(&self, key: &str) -> Result<(), SettingError> {
        self.scripted.get(key).map_or(Ok(()), |&line| Err(SettingError::Scripted { line, key: key.into() }))
    }

    /// The entries of a key, in order. In the `space` format a key may have several words.
    pub fn entries(&self, section: &str, key: &str) -> Vec<Entry> {
        let mut words = key.split_whitespace();
        let first = if self.format == Format::Space { words.next().unwrap_or_default() } else { key };
        let found = self.sections.get(section).and_then(|section| section.entries.get(first));
        let found = found.into_iter().flatten().cloned();
        if self.format != Format::Space {
            return found.collect();
        }
        found.filter_map(|entry| words.clone().try_fold(entry, Entry::with_longer_key)).collect()
    }

    /// What stands before the value on a new line, which follows `previous` or else ends the section.
    pub(super) fn head(&self, section: &str, key: &str, previous: Option<&Entry>) -> String {
        let last =
            self.sections.get(section).filter(|_| self.format == Format::Ini).map(|it| &*it.indentation);
        let indentation = previous.map(Entry::indentation).filter(|_| self.format != Format::Shell).or(last);
        let indentation = indentation.unwrap_or_default();
        format!("{indentation}{key}{}", self.delimiter.as_deref().unwrap_or(self.format.delimiter()))
    }

    /// Where a new key goes; `None` when its section has yet to be made.
    pub(super) fn end_of(&self, section: &str) -> Option<usize> {
        match self.sections.get(section) {
            Some(found) if self.first_header.is_some() => Some(found.end),
            _ => section.is_empty().then_some(self.first_header.unwrap_or(self.length)),
        }
    }
}

impl Entry {
    /// Whether words follow the value, which a shell would run and systemd would take for more of it.
    pub(super) fn runs_on(&self) -> bool {
        let next = self.tail.split_whitespace().next().filter(|word| !word.starts_with(['#', ';', '&', '|']));
        next.is_some_and(|word| !word.contains('='))
    }

    fn indentation(&self) -> &str {
        &self.head[..self.head.len() - self.head.trim_start().len()]
    }

    fn with_longer_key(mut self, word: &str) -> Option<Self> {
        let rest =
            self.raw.strip_prefix(word).filter(|rest| rest.is_empty() || rest.starts_with([' ', '\t']))?;
        let rest = rest.trim_start().to_owned();
        self.head.push_str(&self.raw[..self.raw.len() - rest.len()]);
        Some(Self { value: rest.clone(), raw: rest, ..self })
    }
}

/// The word that ends a here-document which starts on this line.
fn here_document(text: &str) -> Option<&str> {
    let word = text.split_once("<<")?.1.trim_start_matches('-').split_whitespace().next()?;
    Some(word.trim_matches(['\'', '"', '\\'])).filter(|word| super::super::is_variable_name(word))
}

fn header(text: &str) -> Option<&str> {
    let (name, rest) = text.strip_prefix('[')?.split_once(']')?;
    let rest = rest.trim_start();
    (rest.is_empty() || rest.starts_with(['#', ';'])).then_some(name.trim())
}

fn entry(lines: &Lines, index: usize, format: Format) -> Result<Option<(String, Entry)>, SettingError> {
    let line = lines.line(index);
    let text = line.trim_start();
    let (key, rest) = match format {
        Format::Shell => return assignment(lines, index),
        Format::Ini => text.split_once('=').unwrap_or((text, "")),
        Format::Space => text.split_once([' ', '\t']).unwrap_or((text, "")),
        Format::Colon => match text.split_once(':') {
            Some(parts) => parts,
            None => return Ok(None),
        },
    };
    let is_comment = |at: &usize| format == Format::Colon && rest[..*at].ends_with([' ', '\t']);
    let comment = rest.match_indices('#').map(|(at, _)| at).find(is_comment).unwrap_or(rest.len());
    let raw = rest[..comment].trim();
    let indent =
        if raw.is_empty() && comment < rest.len() { 0 } else { rest.len() - rest.trim_start().len() };
    let (head, tail) = line.split_at(line.len() - rest.len() + indent);
    let mut entry = Entry {
        lines: index..index + 1,
        value: raw.into(),
        expands: false,
        head: head.into(),
        raw: raw.into(),
        tail: tail[raw.len()..].into(),
    };
    if format == Format::Ini && text.contains('=') {
        add_continuations(lines, &mut entry);
    }
    Ok(Some((key.trim_end().into(), entry)))
}

/// A value goes on after a backslash, as in systemd, and on deeper lines that are no entries, as in pip.
fn add_continuations(lines: &Lines, entry: &mut Entry) {
    while entry.lines.end < lines.len() {
        let next = lines.line(entry.lines.end);
        let text = next.trim();
        let is_deeper = next.len() - next.trim_start().len() > entry.indentation().len()
            && text.starts_with(|c| !"#;[".contains(c));
        if entry.value.ends_with('\\') {
            entry.value.pop();
        } else if !is_deeper || text.split_once('=').is_some_and(|(key, _)| !key.contains("://")) {
            return;
        }
        entry.value.truncate(entry.value.trim_end().len());
        entry.value.extend([if entry.value.is_empty() || text.is_empty() { "" } else { " " }, text]);
        entry.lines.end += 1;
        if text.is_empty() {
            return;
        }
    }
}

fn assignment(lines: &Lines, index: usize) -> Result<Option<(String, Entry)>, SettingError> {
    let line = lines.line(index);
    let Some((before, rest)) = line.split_once('=').filter(|(before, _)| !before.ends_with([' ', '\t']))
    else {
        return Ok(None);
    };
    let mut words = before.split_whitespace();
    let key = words.next_back().unwrap_or_default();
    let is_prefix =
        |word| matches!(word, "export" | "readonly" | "declare" | "typeset" | "-r" | "-x" | "-rx");
    if !super::super::is_variable_name(key) || !words.all(is_prefix) {
        return Ok(None);
    }
    let mut source = rest.to_owned();
    for end in index + 1..=lines.len().min(index + LONGEST_VALUE) {
        if let Some(word) = Word::parse(&source) {
            let tail = source.split_off(word.length);
            let (value, expands, head) = (word.text, word.expands, format!("{before}="));
            let entry = Entry { lines: index..end, value, expands, head, raw: source, tail };
            return Ok(Some((key.into(), Entry { expands: expands || entry.runs_on(), ..entry })));
        }
        if end < lines.len() {
            source.extend(["\n", &lines.line(end)]);
        }
    }
    Err(SettingError::Unfinished { line: index + 1 })
}
