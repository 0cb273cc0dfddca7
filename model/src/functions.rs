//! The library of pure functions.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use crate::{EvalError, Mismatch, Type, Value, scalars, text};

macro_rules! functions {
    ($($variant:ident $name:literal $signature:literal $doc:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum Function {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl Function {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// Its parameters and result, for people to read.
            pub fn signature(self) -> &'static str {
                match self { $(Self::$variant => concat!($name, $signature),)* }
            }

            pub fn doc(self) -> &'static str {
                match self { $(Self::$variant => $doc,)* }
            }
        }
    };
}

functions! {
    All "all" "(list<bool>): bool" "Whether every item is true.",
    Any "any" "(list<bool>): bool" "Whether some item is true.",
    Base64 "base64" "(bytes): string" "The bytes in base64.",
    EndsWith "ends_with" "(text: string, end: string): bool" "Whether the text ends so.",
    Entries "entries" "(map<T>): list<{ key: string, value: T }>" "The keys with their values, sorted by key.",
    Flatten "flatten" "(list<list<T>>): list<T>" "The items of each list, in one list.",
    Float "float" "(string | int | float): float" "The number as a float.",
    Get "get" "(map<T> | list<T>, key: string | int): T?" "The value at a key or position, or null.",
    Int "int" "(string | int | float): int" "The decimal number in a string, or a float's whole part.",
    Join "join" "(list<string | int>, separator: string): string" "The items with the separator between them.",
    Json "json" "(T): string" "The value as JSON.",
    Keys "keys" "(map<T>): list<string>" "The keys, sorted.",
    Len "len" "(string | list<T> | map<T>): int" "How many characters, items or keys there are.",
    Lines "lines" "(string): list<string>" "The lines, without their ends.",
    Lower "lower" "(string): string" "The text in lower case.",
    Matches "matches" "(text: string, regex): bool" "Whether the pattern matches anywhere in the text.",
    Max "max" "(T, T): T" "The greater of two numbers.",
    Min "min" "(T, T): T" "The lesser of two numbers.",
    Range "range" "(start: int, end: int): list<int>" "The ints from the start up to, but without, the end.",
    Replace "replace" "(text: string, old: string, new: string): string" "The text with every `old` replaced.",
    Sha256 "sha256" "(bytes): string" "The SHA-256 digest in hex.",
    Sort "sort" "(list<T>): list<T>" "The items in order.",
    Split "split" "(text: string, separator: string): list<string>" "The parts between separators; none for an empty text.",
    StartsWith "starts_with" "(text: string, start: string): bool" "Whether the text starts so.",
    String "string" "(string | int | float | bool | bytes): string" "The value as text. Bytes are read as UTF-8, or as UTF-16 after its byte-order mark.",
    Trim "trim" "(string): string" "The text without white space at either end.",
    Unique "unique" "(list<T>): list<T>" "The first of each equal item, in order.",
    Upper "upper" "(string): string" "The text in upper case.",
    Values "values" "(map<T>): list<T>" "The values, in the order of their keys.",
    Words "words" "(string): list<string>" "The parts between runs of white space.",
}

impl Function {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|function| function.name() == name)
    }

    pub fn apply(self, arguments: &[Value]) -> Result<Value, EvalError> {
        use Value::{Bytes, Float, Int, List, Map, String};
        let is_true = |item: &Value| item.as_bool() == Some(true);
        Ok(match (self, arguments) {
            (Self::All, [List(items)]) => items.iter().all(is_true).into(),
            (Self::Any, [List(items)]) => items.iter().any(is_true).into(),
            (Self::Base64, [value]) => {
                EvalError::check_string(bytes(value)?.len() / 3 * 4)?;
                BASE64_STANDARD.encode(bytes(value)?).into()
            }
            (Self::EndsWith, [String(text), String(end)]) => text.ends_with(&**end).into(),
            (Self::Entries, [Map(entries)]) => Value::list(
                entries
                    .iter()
                    .map(|(key, value)| Value::map([("key", key.as_str().into()), ("value", value.clone())])),
            ),
            (Self::Flatten, [List(lists)]) => {
                let lists = || lists.iter().filter_map(Value::as_list);
                EvalError::check_items(lists().map(<[_]>::len).sum())?;
                Value::list(lists().flatten().cloned())
            }
            (Self::Float, [String(text)]) => Type::Float.parse(text)?,
            (Self::Float, [Int(number)]) => Float(*number as f64),
            (Self::Float, [number @ Float(_)]) | (Self::Int, [number @ Int(_)]) => number.clone(),
            (Self::Get, [Map(entries), String(key)]) => entries.get(&**key).cloned().into(),
            (Self::Get, [List(items), Int(index)]) => {
                usize::try_from(*index).ok().and_then(|index| items.get(index)).cloned().into()
            }
            (Self::Int, [String(text)]) => Type::INT.parse(text)?,
            (Self::Int, [Float(number)]) if number.abs() < i64::MAX as f64 => Int(*number as i64),
            (Self::Int, [Float(_)]) => return Err(EvalError::Overflow),
            (Self::Join, [List(items), String(separator)]) => {
                let size = |item: &Value| item.as_str().map_or(20, str::len) + separator.len();
                EvalError::check_string(items.iter().map(size).sum())?;
                text::join(items.iter().map(Value::to_text), separator).into()
            }
            (Self::Json, [value]) => value.to_json().to_string().into(),
            (Self::Keys, [Map(entries)]) => Value::list(entries.keys().map(|key| key.as_str())),
            (Self::Len, [String(text)]) => Int(text.chars().count() as i64),
            (Self::Len, [List(items)]) => Int(items.len() as i64),
            (Self::Len, [Map(entries)]) => Int(entries.len() as i64),
            (Self::Lines, [String(text)]) => parts(text.lines())?,
            (Self::Lower, [String(text)]) => text.to_lowercase().into(),
            (Self::Matches, [String(text), String(pattern)]) => {
                scalars::regex(pattern).map_err(Mismatch::new)?.is_match(text).into()
            }
            (Self::Max, [a, b]) => a.max(b).clone(),
            (Self::Min, [a, b]) => a.min(b).clone(),
            (Self::Range, [Int(start), Int(end)]) => {
                EvalError::check_items(usize::try_from(end.saturating_sub(*start)).unwrap_or(0))?;
                Value::list(*start..*end)
            }
            (Self::Replace | Self::Split, [_, String(part), ..]) if part.is_empty() => {
                return Err(
                    Mismatch::new(format!("`{}` cannot look for an empty string", self.name())).into()
                );
            }
            (Self::Replace, [String(text), String(old), String(new)]) => {
                EvalError::check_string(text.len() + text.matches(&**old).count().saturating_mul(new.len()))?;
                text.replace(&**old, new).into()
            }
            (Self::Sha256, [value]) => text::sha256(bytes(value)?).into(),
            (Self::Sort, [List(items)]) => {
                let mut items = items.to_vec();
                items.sort();
                items.into()
            }
            (Self::Split, [String(text), String(separator)]) => {
                parts(text.split(&**separator).filter(|_| !text.is_empty()))?
            }
            (Self::StartsWith, [String(text), String(start)]) => text.starts_with(&**start).into(),
            (Self::String, [value @ (Bytes(_) | String(_))]) => {
                (*text::decode(bytes(value)?).map_err(|error| Mismatch::new(error.to_string()))?).into()
            }
            (Self::String, [value]) => value.to_text().into(),
            (Self::Trim, [String(text)]) => text.trim().into(),
            (Self::Unique, [List(items)]) => {
                let mut seen = BTreeSet::new();
                Value::list(items.iter().filter(|item| seen.insert(*item)).cloned())
            }
            (Self::Upper, [String(text)]) => text.to_uppercase().into(),
            (Self::Values, [Map(entries)]) => Value::list(entries.values().cloned()),
            (Self::Words, [String(text)]) => parts(text.split_whitespace())?,
            _ => return Err(EvalError::unexpected(arguments.first().unwrap_or(&Value::Null))),
        })
    }
}

fn bytes(value: &Value) -> Result<&[u8], EvalError> {
    value.as_bytes().ok_or_else(|| EvalError::unexpected(value))
}

fn parts<'a>(parts: impl Iterator<Item = &'a str> + Clone) -> Result<Value, EvalError> {
    EvalError::check_items(parts.clone().count())?;
    Ok(Value::list(parts))
}
