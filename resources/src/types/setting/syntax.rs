//! How one program spells its keys, values and comments.

use super::document::Format;

#[derive(Debug, Clone, Copy)]
pub struct Syntax {
    pub format: Format,
    /// What starts a line that is a comment.
    pub comments: &'static [char],
    pub trailing_comment: TrailingComment,
    pub quoting: Quoting,
    pub delimiter: Delimiter,
    pub keys: Names,
    pub sections: Sections,
    pub continuation: Continuation,
    pub includes: &'static [Include],
    /// Whether `key = {` starts a block.
    pub has_braces: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TrailingComment {
    Never,
    /// Anywhere outside quotes.
    From(char),
    AfterSpace(char),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    /// Quotes are part of the value.
    None,
    /// Double quotes, with backslash escapes.
    Double,
    /// Either kind, with backslash escapes.
    Either,
    /// Either kind. Outside them, constants and operators are worked out.
    Php,
    /// Single quotes, which all but a word or a number needs.
    Sql,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delimiter {
    Equals,
    /// `=` with a space on each side, and no line without them counts.
    SpacedEquals,
    EqualsOrColon,
    EqualsOrSpace,
    /// The key is this many words.
    Words(usize),
    /// `Defaults key=value, flag, !flag`.
    Defaults,
}

/// Which spellings are one name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Names {
    Exact,
    AnyCase,
    AnyCaseOrSpacing,
    AnyCaseOutsideBrackets,
    /// The first word is exact, and the others are in any case.
    AnyCaseAfterFirstWord,
    /// `-` is `_`, and `loose-` may come first.
    Options,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sections {
    None,
    Named(Names),
    /// What stands before any header is in this section.
    StartingIn(&'static str, Names),
    /// Headers mean nothing, until one starts with one of these.
    IgnoredUntil(&'static [&'static str]),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Continuation {
    None,
    Backslash,
    /// The same, with any comment lines in between left out.
    BackslashOverComments,
    /// A line that starts with a space continues the one before.
    Indented,
    /// So does a line that is indented further than its key.
    Deeper,
}

/// A line that makes the program read other files.
#[derive(Debug, Clone, Copy)]
pub struct Include {
    pub word: &'static str,
    /// For a folder, which of its files are read.
    pub files: Option<Files>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Files {
    Ending(&'static str),
    /// No dot in the name, and no `~` at its end.
    Undotted,
    /// Only letters, digits, `-` and `_`, or else ending in `.conf`.
    PlainOrConf,
}

impl Files {
    pub fn has(self, name: &str) -> bool {
        let is_plain = || name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        match self {
            Self::Ending(ending) => name.ends_with(ending),
            Self::Undotted => !name.contains('.') && !name.ends_with('~'),
            Self::PlainOrConf => is_plain() || name.ends_with(".conf"),
        }
    }
}

impl Names {
    fn normal(self, name: &str) -> String {
        let mut words = name.split_whitespace();
        match self {
            Self::Exact => name.into(),
            Self::AnyCase => name.to_ascii_lowercase(),
            Self::AnyCaseOutsideBrackets => {
                let (outside, inside) = name.split_at(name.find('[').unwrap_or(name.len()));
                outside.to_ascii_lowercase() + inside
            }
            Self::AnyCaseOrSpacing => words.collect::<String>().to_ascii_lowercase(),
            Self::AnyCaseAfterFirstWord => {
                let first = words.next().unwrap_or_default().to_owned();
                words.fold(first, |name, word| format!("{name} {}", word.to_ascii_lowercase()))
            }
            Self::Options => {
                let name = name.replace('-', "_").to_ascii_lowercase();
                name.strip_prefix("loose_").unwrap_or(&name).into()
            }
        }
    }
}

impl Syntax {
    /// Whether `format` is a right name for it.
    pub fn is_called(&self, format: &str) -> bool {
        format == self.format.name() || (format == "space" && self.delimiter == Delimiter::EqualsOrSpace)
    }

    /// The same text for all spellings of a key.
    pub fn key(&self, key: &str) -> String {
        self.keys.normal(self.without_keyword(key))
    }

    /// The same text for all spellings of a section.
    pub fn section(&self, name: &str) -> String {
        match self.sections {
            Sections::None => name.into(),
            Sections::StartingIn(first, _) if name.is_empty() => first.into(),
            Sections::Named(names) | Sections::StartingIn(_, names) => names.normal(name),
            Sections::IgnoredUntil(starts) => {
                let upper = name.to_ascii_uppercase();
                if starts.iter().any(|start| upper.starts_with(start)) { name.into() } else { String::new() }
            }
        }
    }

    /// A key of sudoers may be given with its line's first word.
    fn without_keyword<'k>(&self, key: &'k str) -> &'k str {
        match key.split_once([' ', '\t']) {
            Some(("Defaults", name)) if self.delimiter == Delimiter::Defaults => name.trim_start(),
            _ => key,
        }
    }

    /// How a new line starts.
    pub fn written_key(&self, key: &str) -> String {
        let name = self.without_keyword(key);
        if self.delimiter == Delimiter::Defaults && !is_scoped_default(name) {
            return format!("Defaults {name}");
        }
        name.into()
    }

    /// Where `text`, which starts outside quotes, first has one of the characters that `is_wanted` picks.
    pub fn find_unquoted(&self, text: &str, is_wanted: impl Fn(usize, char) -> bool) -> Option<usize> {
        let (mut open, mut is_escaped) = (None, false);
        for (at, c) in text.char_indices() {
            match open {
                _ if is_escaped => is_escaped = false,
                Some(_) if c == '\\' => is_escaped = true,
                Some(quote) if quote == c => open = None,
                Some(_) => {}
                None if c == '\\' && self.delimiter == Delimiter::Defaults => is_escaped = true,
                None if self.quoting.quotes().contains(&c) => open = Some(c),
                None if is_wanted(at, c) => return Some(at),
                None => {}
            }
        }
        None
    }

    /// `text` up to any comment.
    pub fn code<'t>(&self, text: &'t str) -> &'t str {
        let end = self.find_unquoted(text, |at, c| match self.trailing_comment {
            TrailingComment::Never => false,
            TrailingComment::From(mark) => c == mark,
            TrailingComment::AfterSpace(mark) => c == mark && text[..at].ends_with([' ', '\t']),
        });
        &text[..end.unwrap_or(text.len())]
    }

    /// What the program reads from a value that is written as `raw`.
    pub fn read(&self, raw: &str) -> String {
        match self.quoting.unquote(raw) {
            // In quotes, PHP would not work this out.
            Some(text) if self.quoting == Quoting::Php && is_php_expression(&text) => raw.into(),
            Some(text) => text,
            None => raw.into(),
        }
    }

    /// How to write `value` in place of `old`. A value that comes with its quotes keeps them.
    pub fn spell(&self, value: &str, old: &str) -> String {
        let is_word = value.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let needs_quotes = match self.quoting {
            _ if self.quoting.unquote(value).is_some() => false,
            Quoting::None => false,
            Quoting::Sql => value.is_empty() || !is_word || old.starts_with('\''),
            Quoting::Php => !is_php_expression(value) && value.contains([';', '=', '(', '!', '&', '|', '\'']),
            _ if self.delimiter == Delimiter::Defaults => value.is_empty() || !is_word,
            Quoting::Double | Quoting::Either => self.code(value) != value,
        };
        match self.quoting {
            _ if !needs_quotes => value.into(),
            Quoting::Sql => format!("'{}'", value.replace('\\', r"\\").replace('\'', "''")),
            _ => format!("\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"")),
        }
    }
}

/// Whether it is a keyword or made of error levels, which mean something else in quotes.
fn is_php_expression(text: &str) -> bool {
    const KEYWORDS: [&str; 8] = ["on", "off", "yes", "no", "true", "false", "none", "null"];
    let has_levels =
        text.contains("E_") && text.chars().all(|c| c.is_ascii_uppercase() || "_ &|^~!()".contains(c));
    has_levels || KEYWORDS.iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// Whether it is like `Defaults:ada key`, which is for some users, hosts or commands only.
pub fn is_scoped_default(text: &str) -> bool {
    text.strip_prefix("Defaults").is_some_and(|rest| rest.starts_with([':', '@', '>', '!']))
}

impl Quoting {
    pub fn quotes(self) -> &'static [char] {
        match self {
            Self::None => &[],
            Self::Double => &['"'],
            Self::Either | Self::Php => &['"', '\''],
            Self::Sql => &['\''],
        }
    }

    /// `None` unless all of `raw` is in one pair of quotes.
    fn unquote(self, raw: &str) -> Option<String> {
        let quote = raw.chars().next().filter(|first| self.quotes().contains(first))?;
        let mut inside = raw[1..].strip_suffix(quote)?.chars().peekable();
        let mut text = String::new();
        while let Some(c) = inside.next() {
            match c {
                '\\' => text.push(inside.next_if(|next| *next == quote || *next == '\\').unwrap_or(c)),
                '\'' if self == Self::Sql => text.push(inside.next_if_eq(&quote)?),
                _ if c == quote => return None,
                _ => text.push(c),
            }
        }
        Some(text)
    }
}
