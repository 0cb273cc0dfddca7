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
    /// How the file spells each section and key, by their lower case.
    spellings: HashMap<(String, String), Vec<(String, String)>>,
    /// For each key in lower case, the first named section that has it.
    homes: HashMap<String, String>,
    /// The first section with keys, by name.
    first_section: String,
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
        let sections = document.section_names();
        let mut keys: Vec<_> = sections.flat_map(|it| document.keys(it).map(move |key| (it, key))).collect();
        keys.sort_unstable();
        let (mut spellings, mut homes) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        for &(section, key) in &keys {
            spellings.entry(in_lower_case(section, key)).or_default().push((section.into(), key.into()));
            if !section.is_empty() {
                homes.entry(key.to_lowercase()).or_insert_with(|| section.into());
            }
        }
        // A script may hold nothing but commands.
        let may_fit = fits || document.format == Format::Shell;
        Self {
            stranger: if may_fit { None } else { strangers.values().min().copied() },
            strangers,
            spellings,
            homes,
            first_section: keys.first().map(|(section, _)| (*section).into()).unwrap_or_default(),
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
        for (other_section, other_key) in
            self.spellings.get(&in_lower_case(section, key)).into_iter().flatten()
        {
            if (other_section != section || other_key != key)
                && let Some(entry) = document.entries(other_section, other_key).first()
            {
                return Err(SettingError::OtherCase { line: entry.lines.start + 1 });
            }
        }
        let likely = self.homes.get(&key.to_lowercase()).unwrap_or(&self.first_section);
        if section.is_empty() && !likely.is_empty() {
            return Err(SettingError::NeedsSection { section: likely.clone() });
        }
        Ok(())
    }
}

fn in_lower_case(section: &str, key: &str) -> (String, String) {
    (section.to_ascii_lowercase(), key.to_lowercase())
}
