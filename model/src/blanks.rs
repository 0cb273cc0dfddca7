//! Finds the blank value that makes `/srv/${app}` mean `/srv`, or `^${key}` match every line.
//!
//! The finished string cannot show this, since `/srv/` is a good path. So the evaluator notes where it has joined
//! a blank part into a string, and the note is judged when that string is used as a path or a pattern.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use crate::{Expr, Kind, Mismatch, Properties, Source, Type, Value, limits, text};

/// The bytes of a string that one part filled with nothing, or with only white space, dots and slashes.
type Spot = Range<usize>;

/// The strings that have a blank part.
///
/// A string is known by its address, which stays the same as it passes through names, lists and components.
#[derive(Default)]
pub struct Blanks(HashMap<usize, Note>);

struct Note {
    /// Keeps the address from being used again.
    _text: Arc<str>,
    spots: Vec<Spot>,
}

/// What a blank part leaves out of a path.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Omission {
    /// A whole name, as in `/srv/${app}`.
    Name,
    /// The folder at the start, as in `${root}/etc/motd`, which is often blank on purpose.
    Start,
}

impl Blanks {
    /// Notes the blank ones among the `parts` that were put together to make `whole`.
    pub(crate) fn note_joined<'a>(&mut self, whole: &Value, parts: impl IntoIterator<Item = &'a Value>) {
        // Nothing longer is a path or a pattern.
        let Some(text) = whole.as_str().filter(|text| text.len() <= limits::PATTERN_BYTES) else { return };
        let (mut spots, mut start) = (Vec::new(), 0);
        for part in parts {
            let Some(part_text) = part.as_str() else {
                start += part.to_text().len();
                continue;
            };
            let end = start + part_text.len();
            let stays_in_folder =
                text[..start].ends_with('/') && part_text.trim().chars().all(|c| matches!(c, '/' | '.'));
            if is_blank(part_text) || stays_in_folder {
                spots.push(start..end);
            } else {
                spots.extend(self.spots(part).iter().map(|spot| start + spot.start..start + spot.end));
            }
            start = end;
        }
        spots.dedup();
        self.note(whole, spots);
    }

    /// Notes the blanks of `join(items, separator)`. A blank separator leaves nothing out.
    pub(crate) fn note_listed(&mut self, whole: &Value, items: &[Value], separator: &Value) {
        let separator = Some(separator).filter(|it| it.as_str() != Some(""));
        let parts = items.iter().flat_map(|item| separator.into_iter().chain([item]));
        self.note_joined(whole, parts.skip(usize::from(separator.is_some())));
    }

    /// Carries the notes over to a string of the same shape, such as its lower case.
    pub(crate) fn note_copy(&mut self, copy: &Value, original: &Value) {
        let (Some(new), Some(old)) = (copy.as_str(), original.as_str()) else { return };
        let mut spots = self.spots(original);
        if spots.is_empty() {
            return;
        }
        if !new.eq_ignore_ascii_case(old) {
            // Tidying or trimming has moved the rest; a blank at either end is still there.
            let at_start = spots.iter().any(|spot| spot.start == 0).then_some(0..0);
            let is_at_end = old.trim() == new && spots.iter().any(|spot| spot.end == old.len());
            spots = at_start.into_iter().chain(is_at_end.then_some(new.len()..new.len())).collect();
        }
        self.note(copy, spots);
    }

    fn note(&mut self, value: &Value, spots: Vec<Spot>) {
        if let Value::String(text) = value
            && !spots.is_empty()
        {
            self.0.insert(text.as_ptr().addr(), Note { _text: text.clone(), spots });
        }
    }

    fn spots(&self, value: &Value) -> Vec<Spot> {
        let Value::String(text) = value else { return Vec::new() };
        self.0.get(&text.as_ptr().addr()).map(|note| note.spots.clone()).unwrap_or_default()
    }

    fn omits(&self, value: &Value, wanted: Omission) -> bool {
        let text = value.as_str().unwrap_or_default();
        self.spots(value)
            .into_iter()
            .any(|spot| omission(&text[..spot.start], &text[spot.end..]) == Some(wanted))
    }

    /// Refuses a path or a pattern in `value` that a blank part has widened.
    pub(crate) fn check(&self, ty: &Type, value: &Value) -> Result<(), Mismatch> {
        if self.0.is_empty() {
            return Ok(());
        }
        match (ty.required(), value) {
            (Type::Path, _) if self.omits(value, Omission::Name) => Err(Mismatch::new(lacks_a_name(value))),
            (Type::Regex, Value::String(text)) if self.spots(value).iter().any(|it| widens(text, it)) => {
                Err(Mismatch::new(format!(
                    "a blank value has left part of the pattern {} out, so it would match too much",
                    shown(value)
                )))
            }
            (Type::List(item) | Type::Set(item), Value::List(items)) => {
                items.iter().try_for_each(|value| self.check(item, value))
            }
            (Type::Map(item), Value::Map(entries)) => {
                entries.values().try_for_each(|it| self.check(item, it))
            }
            (Type::Record(fields), Value::Map(entries)) => fields
                .iter()
                .filter_map(|(name, ty)| Some((ty, entries.get(name)?)))
                .try_for_each(|(ty, value)| self.check(ty, value)),
            (Type::Union(members), _) => match members.iter().find(|it| it.conform(value).is_ok()) {
                Some(member) => self.check(member, value),
                None => Ok(()),
            },
            _ => Ok(()),
        }
    }

    /// What a glob finds may be deleted or changed, so its start must not be blank either.
    pub fn check_read(&self, source: Source, argument: &Value) -> Result<(), Mismatch> {
        if source == Source::Glob && self.omits(argument, Omission::Start) {
            return Err(Mismatch::new(lacks_its_start(argument)));
        }
        Ok(())
    }

    /// Judges the known strings inside a late expression of this type, since notes do not reach the machine.
    pub fn check_known_parts(&self, ty: &Type, expr: &Expr) -> Result<(), Mismatch> {
        let mut outcome = Ok(());
        expr.any(&mut |part| {
            // A part that is blank as a whole is noted again when the machine joins it.
            if let Some(value) = part.as_value().filter(|it| !it.as_str().is_some_and(is_blank)) {
                outcome = self.check(ty, value);
            }
            outcome.is_err()
        });
        outcome
    }

    /// What only the whole instance can show: a blank start where much is at stake, and a path in plain text.
    /// It gives the property to blame, and why.
    pub fn problem<'a>(&self, kind: &'a Kind, properties: &Properties) -> Option<(&'a str, Mismatch)> {
        if self.0.is_empty() {
            return None;
        }
        let (is_sweeping, path_texts) = match kind {
            Kind::Builtin(builtin) => ((builtin.is_sweeping)(properties), builtin.path_texts),
            _ => (properties.is_absent(), &[][..]),
        };
        for property in kind.properties() {
            let Some(value) = properties.value(&property.name) else { continue };
            let is_path_text = path_texts.contains(&&*property.name);
            let is_path = is_path_text || *property.ty.required() == Type::Path;
            let message = match value {
                Value::String(_) if is_path && self.omits(value, Omission::Name) => Some(lacks_a_name(value)),
                Value::String(_) if is_path && is_sweeping && self.omits(value, Omission::Start) => {
                    Some(lacks_its_start(value))
                }
                Value::List(items) if is_path_text => items.iter().find_map(|it| self.word_without_name(it)),
                Value::Map(entries) if is_path_text => {
                    entries.values().find_map(|it| self.word_without_name(it))
                }
                _ => None,
            };
            if let Some(message) = message {
                return Some((&property.name, Mismatch::new(message)));
            }
        }
        None
    }

    /// For a program's argument, which may be a line of shell: only a word that is an absolute path is judged.
    fn word_without_name(&self, value: &Value) -> Option<String> {
        let text = value.as_str()?;
        let ends_word = |c: char| c.is_whitespace() || "\"'=;&|()<>".contains(c);
        for spot in self.spots(value) {
            let before = text[..spot.start].rsplit(ends_word).next().unwrap_or_default();
            let after = text[spot.end..].split(ends_word).next().unwrap_or_default();
            if (before.is_empty() || before.starts_with('/'))
                && omission(before, after) == Some(Omission::Name)
            {
                return Some(lacks_a_name(&format!("{before}{after}").into()));
            }
        }
        None
    }
}

pub fn is_blank(text: &str) -> bool {
    // A byte-order mark and a space of no width come from files and portals, and cannot be seen.
    text.chars().all(|c| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'))
}

/// What a blank between these two parts of a path leaves out.
fn omission(before: &str, after: &str) -> Option<Omission> {
    let says_nothing = |part: &str| part.chars().all(|c| c.is_whitespace() || "/.*?".contains(c));
    if before.is_empty() {
        return match after.starts_with('/') {
            true if says_nothing(after) => Some(Omission::Name),
            true => Some(Omission::Start),
            false => None,
        };
    }
    let (_, name_before) = before.rsplit_once('/')?;
    let name_after = after.split('/').next().unwrap_or_default();
    let is_beside_star = name_before.ends_with('*') || name_after.starts_with('*');
    (is_beside_star || (says_nothing(name_before) && says_nothing(name_after))).then_some(Omission::Name)
}

/// Whether a pattern lacks a word at this spot. A blank prefix or suffix of a whole word is harmless.
fn widens(pattern: &str, spot: &Spot) -> bool {
    let (before, part, after) = (&pattern[..spot.start], &pattern[spot.clone()], &pattern[spot.end..]);
    if !is_blank(part) || after.starts_with(char::is_alphanumeric) {
        return false;
    }
    if !part.is_empty() {
        // White space after a word is a separator, not a missing word.
        let has_word = before.replace("\\s", "").contains(char::is_alphanumeric);
        return !has_word || before.ends_with(char::is_whitespace);
    }
    let ends_word = ["=", ":", "$", " ", "\\s", "\\b"].iter().any(|end| after.starts_with(end));
    !(before.ends_with(char::is_alphanumeric) && ends_word)
}

fn lacks_a_name(path: &Value) -> String {
    format!("a blank value has left a name out of the path {}, so it would mean something else", shown(path))
}

fn lacks_its_start(path: &Value) -> String {
    format!(
        "a blank value has left the start of the path {} out, so it would mean something else",
        shown(path)
    )
}

fn shown(value: &Value) -> String {
    text::shorten(&value.to_string(), 80).into_owned()
}
