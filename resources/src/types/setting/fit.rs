//! Whether a file that is not well known fits the format, the section and the key that were given for it.

use std::collections::HashMap;

use dscc_model::edits::Lines;

use super::document::{Document, Format, SettingError};

/// What a file's lines look like, whatever format it is said to have.
pub(crate) struct Survey {
    /// The first line that plainly has another format, if no line has the given one.
    stranger: Option<usize>,
    /// The same lines, under their first words.
    strangers: HashMap<String, usize>,
    /// For each key in lower case, the sections that have it, with its spelling there.
    spellings: HashMap<String, Vec<(String, String)>>,
}

impl Survey {
    pub fn of(lines: &Lines, document: &Document) -> Self {
        let (mut strangers, mut fits) = (HashMap::new(), false);
        for (index, line) in lines.iter() {
            let text = line.trim_end();
            let (word, rest) = text.split_at(text.find([' ', '\t', '=', ':']).unwrap_or(text.len()));
            if !word.starts_with(|c: char| c.is_ascii_alphabetic()) || rest.is_empty() {
                continue;
            }
            let is_stranger = match document.format {
                Format::Ini => !rest.contains('='),
                Format::Shell => !rest.starts_with('='),
                Format::Space => rest.trim_start().starts_with('=') || rest.starts_with(':'),
                Format::Colon => !rest.contains(':') || rest.trim_start().starts_with('='),
            };
            fits |= !is_stranger;
            if is_stranger {
                strangers.entry(word.to_owned()).or_insert(index + 1);
            }
        }
        let mut spellings: HashMap<_, Vec<_>> = HashMap::new();
        for (section, keys) in &document.sections {
            for key in keys.entries.keys() {
                spellings.entry(key.to_lowercase()).or_default().push((section.clone(), key.clone()));
            }
        }
        spellings.values_mut().for_each(|found| found.sort());
        // A script may hold nothing but commands.
        let may_fit = fits || document.format == Format::Shell;
        Self {
            stranger: if may_fit { None } else { strangers.values().min().copied() },
            strangers,
            spellings,
        }
    }

    pub fn check(&self, document: &Document, section: &str, key: &str) -> Result<(), SettingError> {
        let is_there = !document.entries(section, key).is_empty();
        let stranger = if is_there { None } else { self.stranger };
        if let Some(line) = self.strangers.get(key).copied().or(stranger) {
            return Err(SettingError::OtherFormat { line, format: document.format.name() });
        }
        if document.format == Format::Shell {
            return Ok(());
        }
        for (other_section, other_key) in self.spellings.get(&key.to_lowercase()).into_iter().flatten() {
            if section.is_empty() && !other_section.is_empty() {
                return Err(SettingError::NeedsSection { section: other_section.clone() });
            }
            if other_section.eq_ignore_ascii_case(section)
                && (other_section != section || other_key != key)
                && let Some(entry) = document.entries(other_section, other_key).first()
            {
                return Err(SettingError::OtherCase { line: entry.lines.start + 1 });
            }
        }
        let has_keys = |name: &&str| document.sections.get(*name).is_some_and(|it| !it.entries.is_empty());
        match document.section_names().filter(has_keys).min() {
            Some(first) if section.is_empty() && !first.is_empty() => {
                Err(SettingError::NeedsSection { section: first.into() })
            }
            _ => Ok(()),
        }
    }
}
