//! A file of keys and values, read once and indexed.

use std::collections::HashMap;
use std::ops::Range;

use dscc_model::edits::Lines;

use super::{reader, script};

/// The most lines that one value may take.
pub(crate) const LONGEST_VALUE: usize = 1000;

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

    /// A line's key, and all that follows the delimiter.
    pub(crate) fn split(self, text: &str) -> Option<(&str, &str)> {
        match self {
            Self::Ini | Self::Shell => text.split_once('=').or(Some((text, ""))),
            Self::Space => text.split_once([' ', '\t']).or(Some((text, ""))),
            Self::Colon => text.split_once(':'),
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
    #[error("it is JSON or XML, not lines of keys and values; manage it with a `File`")]
    Markup,
    #[error(
        "line {line} has the key inside the block that starts on line {opener}, and a `Setting` only changes \
         keys outside blocks; use a `Line` or a `File`"
    )]
    Nested { line: usize, opener: usize },
    #[error("line {line} starts a block or a value of several lines, which a `Setting` cannot change")]
    OpensBlock { line: usize },
    #[error(
        "line {line} may continue the value on line {first} or be a setting of its own, and programs differ \
         on that; join the two, or remove the indentation or the backslash between them"
    )]
    MayContinue { line: usize, first: usize },
    #[error(
        "lines {first} and {second} have the key in different parts of the file, so they may be two \
         settings; remove one by hand, or use a `Line` or a `File`"
    )]
    SeveralParts { first: usize, second: usize },
    #[error("the lines around line {line} may depend on it, so it is not removed or parted from them")]
    DependedOn { line: usize },
    #[error("line {line} holds a character that some programs take for a line end, so it is not changed")]
    HiddenLineEnd { line: usize },
}

/// One key with its value. Its text is `head`, `raw` and `tail`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Entry {
    pub lines: Range<usize>,
    pub value: String,
    /// Whether only a shell could tell its value.
    pub expands: bool,
    pub(crate) head: String,
    pub(crate) raw: String,
    pub(crate) tail: String,
    /// Why it may not be a plain setting of its section.
    pub(crate) doubt: Option<SettingError>,
    /// The line that it stands under: a header, an `include`, or a line with less indentation.
    pub(crate) part: Option<usize>,
    /// Whether its neighbours could mean something else without it.
    pub(crate) is_depended_on: bool,
}

#[derive(Default)]
pub(crate) struct Section {
    pub entries: HashMap<String, Vec<Entry>>,
    /// Where a new key goes: after its last entry, or else after its header.
    pub end: usize,
    /// Whether `end` has stopped at a line after which a key might belong to something else.
    pub is_closed: bool,
    /// The least of its entries', so that a new key cannot be taken for the rest of a value.
    pub indentation: Option<String>,
}

pub struct Document {
    pub format: Format,
    /// What stands before any header is the section `""`.
    pub(crate) sections: HashMap<String, Section>,
    /// How the file's first entry separates key and value.
    pub(crate) delimiter: Option<String>,
    pub(crate) first_header: Option<usize>,
    /// For a shell variable that something other than an entry changes, the first such line, from 1.
    pub(crate) scripted: HashMap<String, usize>,
    length: usize,
}

impl Document {
    pub fn parse(lines: &Lines, format: Format) -> Result<Self, SettingError> {
        let (sections, scripted, length) = (HashMap::new(), HashMap::new(), lines.len());
        let mut document = Self { format, sections, delimiter: None, first_header: None, scripted, length };
        match format {
            Format::Shell => script::read(lines, &mut document)?,
            _ => reader::read(lines, &mut document)?,
        }
        Ok(document)
    }

    /// Fails when the key's entries are not all that decides its value, or may not be what they seem. A key
    /// inside a block is another setting, unless it is the only one that can be meant.
    pub fn check_is_plain(&self, section: &str, key: &str, is_removal: bool) -> Result<(), SettingError> {
        if let Some(&line) = self.scripted.get(key) {
            return Err(SettingError::Scripted { line, key: key.into() });
        }
        let all = self.entries_at_any_depth(section, key);
        let ignores_nested = !is_removal && !all.iter().all(Entry::is_nested);
        let mut judged = all.into_iter().filter(|entry| !(ignores_nested && entry.is_nested()));
        judged.find_map(|entry| entry.doubt).map_or(Ok(()), Err)
    }

    /// The entries of a key outside any block, in order. In the `space` format a key may have several words.
    pub fn entries(&self, section: &str, key: &str) -> Vec<Entry> {
        let mut entries = self.entries_at_any_depth(section, key);
        entries.retain(|entry| !entry.is_nested());
        entries
    }

    fn entries_at_any_depth(&self, section: &str, key: &str) -> Vec<Entry> {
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
    pub(crate) fn head(&self, section: &str, key: &str, previous: Option<&Entry>) -> String {
        let indentation = match (self.format, previous) {
            (Format::Shell, _) => "",
            (_, Some(previous)) => previous.indentation(),
            (Format::Ini, None) => {
                self.sections.get(section).and_then(|it| it.indentation.as_deref()).unwrap_or_default()
            }
            (_, None) => "",
        };
        format!("{indentation}{key}{}", self.delimiter.as_deref().unwrap_or(self.format.delimiter()))
    }

    /// Where a new key goes; `None` when its section has yet to be made.
    pub(crate) fn end_of(&self, section: &str) -> Option<usize> {
        match self.sections.get(section) {
            Some(found) if found.is_closed || self.first_header.is_some() => Some(found.end),
            _ => section.is_empty().then_some(self.first_header.unwrap_or(self.length)),
        }
    }
}

impl Entry {
    /// Whether words follow the value, which a shell would run and systemd would take for more of it.
    pub(crate) fn runs_on(&self) -> bool {
        let next = self.tail.split_whitespace().next().filter(|word| !word.starts_with(['#', ';', '&', '|']));
        next.is_some_and(|word| !word.contains('='))
    }

    pub(crate) fn indentation(&self) -> &str {
        indentation(&self.head)
    }

    fn is_nested(&self) -> bool {
        matches!(self.doubt, Some(SettingError::Nested { .. }))
    }

    fn with_longer_key(mut self, word: &str) -> Option<Self> {
        let rest =
            self.raw.strip_prefix(word).filter(|rest| rest.is_empty() || rest.starts_with([' ', '\t']))?;
        let rest = rest.trim_start().to_owned();
        self.head.push_str(&self.raw[..self.raw.len() - rest.len()]);
        Some(Self { value: rest.clone(), raw: rest, ..self })
    }
}

pub(crate) fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}
