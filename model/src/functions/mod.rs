//! The library of pure functions. One table gives each its text, its signatures and its body.

mod layout;
pub(crate) mod patterns;
mod signature;
mod yaml;

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use signature::Pattern::{Bool, Bytes, Either, Float, Int, List, Map, Optional, Record, Regex, String, T};
pub use signature::{Pattern, Signature};

use crate::{EvalError, Mismatch, Type, Value, Value as V, text, versions};

/// An entry is its text, its names, one or more signatures, and a `match` on the values of its arguments.
macro_rules! functions {
    ($(
        #[doc = $doc:literal]
        $variant:ident $name:literal $(($($parameter:ident: $pattern:expr),*) -> $result:expr;)+
        { $($arguments:pat $(if $guard:expr)? => $body:expr,)+ }
    )*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Function {
            $($variant,)*
        }

        impl Function {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn doc(self) -> &'static str {
                match self { $(Self::$variant => $doc.trim_ascii(),)* }
            }

            /// They all have the same number of parameters.
            pub fn signatures(self) -> &'static [Signature] {
                match self {$(
                    Self::$variant => &[$(
                        Signature { parameters: &[$((stringify!($parameter), $pattern)),*], result: $result }
                    ),+],
                )*}
            }

            pub fn apply(self, arguments: &[Value]) -> Result<Value, EvalError> {
                match (self, arguments) {
                    $($((Self::$variant, $arguments) $(if $guard)? => Ok($body.into()),)+)*
                    _ => Err(EvalError::unexpected(arguments.first().unwrap_or(&Value::Null))),
                }
            }
        }
    };
}

functions! {
    /// Whether every item is true.
    All "all" (items: List(&Bool)) -> Bool; {
        [V::List(items)] => items.iter().all(|item| *item == V::Bool(true)),
    }
    /// Whether some item is true.
    Any "any" (items: List(&Bool)) -> Bool; {
        [V::List(items)] => items.contains(&V::Bool(true)),
    }
    /// The bytes in base64.
    Base64 "base64" (data: Bytes) -> String; {
        [data] => {
            EvalError::check_string(bytes(data)?.len() / 3 * 4)?;
            BASE64_STANDARD.encode(bytes(data)?)
        },
    }
    /// The last name in a path.
    Basename "basename" (path: String) -> String; {
        [V::String(path)] => layout::split_path(path)?.1,
    }
    /// The first match of the pattern and then each of its groups, or null. A group that matched nothing is empty.
    Capture "capture" (text: String, pattern: Regex) -> Optional(&List(&String)); {
        [V::String(text), V::String(pattern)] => patterns::capture(text, pattern)?,
    }
    /// The text with the mark, such as `"#"`, and a space before each line.
    Comment "comment" (text: String, mark: String) -> String; {
        [V::String(text), V::String(mark)] => layout::comment(text, mark)?,
    }
    /// -1, 0 or 1, as `a` is older than `b`, the same, or newer. `"1.10"` is newer than `"1.9"`, `"12"` is `"12.0"`, and `"2.0-rc1"` is older than `"2.0"`. An epoch (`1:`) or a release (`-3`) counts only if both have one.
    CompareVersions "compare_versions" (a: String, b: String) -> Int; {
        [V::String(a), V::String(b)] => versions::compare_as_written(a, b).map_err(Mismatch::new)? as i64,
    }
    /// The items that are not among the others, each once and in order.
    Difference "difference" (items: List(&T), others: List(&T)) -> List(&T); {
        [V::List(items), V::List(others)] => {
            let mut seen = BTreeSet::from_iter(others.iter());
            V::list(items.iter().filter(|item| seen.insert(*item)).cloned())
        },
    }
    /// A path without its last name. It is `"."` if the path has only one name.
    Dirname "dirname" (path: String) -> String; {
        [V::String(path)] => layout::split_path(path)?.0,
    }
    /// Whether the text ends with `end`.
    EndsWith "ends_with" (text: String, end: String) -> Bool; {
        [V::String(text), V::String(end)] => text.ends_with(&**end),
    }
    /// The keys with their values, sorted by key.
    Entries "entries" (map: Map(&T)) -> List(&Record(&[("key", String), ("value", T)])); {
        [V::Map(map)] => {
            V::list(map.iter().map(|(key, value)| V::map([("key", key.as_str().into()), ("value", value.clone())])))
        },
    }
    /// Every match of the pattern, in order.
    FindAll "find_all" (text: String, pattern: Regex) -> List(&String); {
        [V::String(text), V::String(pattern)] => patterns::find_all(text, pattern)?.0,
    }
    /// The items of each list, in one list.
    Flatten "flatten" (lists: List(&List(&T))) -> List(&T); {
        [V::List(lists)] => {
            let lists = || lists.iter().filter_map(V::as_list);
            EvalError::check_items(lists().map(<[_]>::len).sum())?;
            V::list(lists().flatten().cloned())
        },
    }
    /// The number as a float.
    Float "float" (number: Either(&[String, Int, Float])) -> Float; {
        [V::String(text)] => Type::Float.parse(text)?,
        [V::Int(number)] => *number as f64,
        [V::Float(number)] => *number,
    }
    /// The map that has these entries. A key that is given twice is an error.
    FromEntries "from_entries" (entries: List(&Record(&[("key", String), ("value", T)]))) -> Map(&T); {
        [V::List(entries)] => from_entries(entries)?,
    }
    /// The value at a key or position, or null.
    Get "get" (map: Map(&T), key: String) -> Optional(&T); (items: List(&T), position: Int) -> Optional(&T); {
        [V::Map(map), V::String(key)] => map.get(&**key).cloned(),
        [V::List(items), V::Int(position)] => usize::try_from(*position).ok().and_then(|at| items.get(at)).cloned(),
    }
    /// The text with spaces before each line but the first, which stands where the `${…}` does. Empty lines stay empty.
    Indent "indent" (text: String, spaces: Int) -> String; {
        [V::String(text), V::Int(spaces)] => layout::indent(text, *spaces)?,
    }
    /// The decimal number in a string, or a float's whole part.
    Int "int" (number: Either(&[String, Int, Float])) -> Int; {
        [V::String(text)] => Type::INT.parse(text)?,
        [V::Int(number)] => *number,
        [V::Float(number)] => whole_part(*number)?,
    }
    /// The items that are also among the others, each once and in order.
    Intersection "intersection" (items: List(&T), others: List(&T)) -> List(&T); {
        [V::List(items), V::List(others)] => {
            let mut wanted = BTreeSet::from_iter(others.iter());
            V::list(items.iter().filter(|item| wanted.remove(*item)).cloned())
        },
    }
    /// The items with the separator between them.
    Join "join" (items: List(&Either(&[String, Int])), separator: String) -> String; {
        [V::List(items), V::String(separator)] => {
            const LONGEST_INT: usize = 20;
            let size = |item: &Value| item.as_str().map_or(LONGEST_INT, str::len) + separator.len();
            EvalError::check_string(items.iter().map(size).sum())?;
            text::join(items.iter().map(V::to_text), separator)
        },
    }
    /// The value as JSON.
    Json "json" (value: T) -> String; {
        [value] => value.to_json().to_string(),
    }
    /// The keys, sorted.
    Keys "keys" (map: Map(&T)) -> List(&String); {
        [V::Map(map)] => V::list(map.keys().map(|key| key.as_str())),
    }
    /// How many characters, items or keys there are.
    Len "len" (value: Either(&[String, List(&T), Map(&T)])) -> Int; {
        [V::String(text)] => text.chars().count() as i64,
        [V::List(items)] => items.len() as i64,
        [V::Map(map)] => map.len() as i64,
    }
    /// The lines, without their line ends.
    Lines "lines" (text: String) -> List(&String); {
        [V::String(text)] => list_of_parts(text.lines())?,
    }
    /// The text in lower case.
    Lower "lower" (text: String) -> String; {
        [V::String(text)] => text.to_lowercase(),
    }
    /// Whether the pattern matches anywhere in the text. `^` and `$` tie it to the ends.
    Matches "matches" (text: String, pattern: Regex) -> Bool; {
        [V::String(text), V::String(pattern)] => patterns::compile(pattern)?.is_match(text),
    }
    /// The greater of two numbers.
    Max "max" (a: Int, b: Int) -> Int; (a: Float, b: Float) -> Float; {
        [a, b] => a.max(b).clone(),
    }
    /// The lesser of two numbers.
    Min "min" (a: Int, b: Int) -> Int; (a: Float, b: Float) -> Float; {
        [a, b] => a.min(b).clone(),
    }
    /// The value as JSON that is indented by two spaces, with a line end after it.
    PrettyJson "pretty_json" (value: T) -> String; {
        [value] => format!("{:#}\n", value.to_json()),
    }
    /// The ints from `start` up to, but not including, `end`.
    Range "range" (start: Int, end: Int) -> List(&Int); {
        [V::Int(start), V::Int(end)] => {
            EvalError::check_items(usize::try_from(end.saturating_sub(*start)).unwrap_or(0))?;
            V::list(*start..*end)
        },
    }
    /// The text with every `old` replaced.
    Replace "replace" (text: String, old: String, new: String) -> String; {
        [V::String(text), V::String(old), V::String(new)] => {
            let count = text.matches(sought(Function::Replace, old)?).count();
            EvalError::check_string(text.len().saturating_add(count.saturating_mul(new.len())))?;
            text.replace(&**old, new)
        },
    }
    /// The text with every match of the pattern replaced. In `new`, `$1` to `$9` are its groups, `$0` is the match, and `$$` is `$`.
    ReplaceMatches "replace_matches" (text: String, pattern: Regex, new: String) -> String; {
        [V::String(text), V::String(pattern), V::String(new)] => patterns::Substitution::new(pattern, new)?.apply(text)?,
    }
    /// The SHA-256 digest in hex.
    Sha256 "sha256" (data: Bytes) -> String; {
        [data] => text::sha256(bytes(data)?),
    }
    /// The items in order.
    Sort "sort" (items: List(&T)) -> List(&T); {
        [V::List(items)] => {
            let mut sorted = items.to_vec();
            sorted.sort();
            sorted
        },
    }
    /// The parts between separators. An empty text has none.
    Split "split" (text: String, separator: String) -> List(&String); {
        [V::String(text), V::String(separator)] => {
            let parts = text.split(sought(Function::Split, separator)?);
            if text.is_empty() { Vec::new().into() } else { list_of_parts(parts)? }
        },
    }
    /// Whether the text starts with `start`.
    StartsWith "starts_with" (text: String, start: String) -> Bool; {
        [V::String(text), V::String(start)] => text.starts_with(&**start),
    }
    /// The value as text. Bytes are read as UTF-8, or as UTF-16 after its byte-order mark.
    String "string" (value: Either(&[Bytes, Int, Float, Bool])) -> String; {
        [data @ (V::Bytes(_) | V::String(_))] => {
            text::decode(bytes(data)?).map_err(|error| Mismatch::new(error.to_string()))?.into_owned()
        },
        [value] => value.to_text(),
    }
    /// The text without white space at either end.
    Trim "trim" (text: String) -> String; {
        [V::String(text)] => text.trim(),
    }
    /// The items in order, without repeats.
    Unique "unique" (items: List(&T)) -> List(&T); {
        [V::List(items)] => {
            let mut seen = BTreeSet::new();
            V::list(items.iter().filter(|item| seen.insert(*item)).cloned())
        },
    }
    /// The text in upper case.
    Upper "upper" (text: String) -> String; {
        [V::String(text)] => text.to_uppercase(),
    }
    /// The values, in the order of their keys.
    Values "values" (map: Map(&T)) -> List(&T); {
        [V::Map(map)] => V::list(map.values().cloned()),
    }
    /// The parts between runs of white space.
    Words "words" (text: String) -> List(&String); {
        [V::String(text)] => list_of_parts(text.split_whitespace())?,
    }
    /// The value as YAML, with a line end after it. A string that a reader could take for something else is quoted.
    Yaml "yaml" (value: T) -> String; {
        [value] => yaml::document(value),
    }
}

impl Function {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|function| function.name() == name)
    }

    /// Its signatures as people read them, such as `trim(text: string): string`.
    pub fn usages(self) -> impl Iterator<Item = std::string::String> {
        self.signatures().iter().map(move |signature| format!("{}{signature}", self.name()))
    }
}

fn bytes(value: &Value) -> Result<&[u8], EvalError> {
    value.as_bytes().ok_or_else(|| EvalError::unexpected(value))
}

fn from_entries(entries: &[Value]) -> Result<Value, EvalError> {
    let mut map = BTreeMap::new();
    for entry in entries {
        let field = |name| entry.as_map()?.get(name);
        let key = field("key").and_then(V::as_str).ok_or_else(|| EvalError::unexpected(entry))?;
        if map.insert(key.to_owned(), field("value").cloned().into()).is_some() {
            return Err(EvalError::RepeatedKey { key: key.into() });
        }
    }
    Ok(V::Map(map.into()))
}

fn whole_part(number: f64) -> Result<i64, EvalError> {
    if number.abs() < i64::MAX as f64 { Ok(number as i64) } else { Err(EvalError::Overflow) }
}

/// An empty string would be found between any two characters.
fn sought(function: Function, part: &str) -> Result<&str, Mismatch> {
    if part.is_empty() {
        return Err(Mismatch::new(format!("`{}` cannot look for an empty string", function.name())));
    }
    Ok(part)
}

fn list_of_parts<'a>(parts: impl Iterator<Item = &'a str> + Clone) -> Result<Value, EvalError> {
    EvalError::check_items(parts.clone().count())?;
    Ok(Value::list(parts))
}
