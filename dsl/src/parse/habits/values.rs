//! Text that was meant to be a value or a type, or that follows one.

use super::{FILE_EXAMPLE, NAME_RULE, Scene, as_name, colon_for_equals, word};
use crate::quote::is_word_char;
use crate::tree::Span;
use crate::{ErrorKind, SyntaxError, is_name, quote};

impl Scene<'_> {
    pub(super) fn value(&self) -> Option<SyntaxError> {
        let rest = self.rest;
        if rest.starts_with("<<")
            || rest.starts_with("@\"")
            || rest.starts_with("@'")
            || matches!(rest, "|" | ">" | "|-" | ">-")
        {
            return Some(self.foreign(rest, "this is another language's way to write several lines").help(
                "put the text between two lines of `\"\"\"`, or of `'''` to keep `\\` and `${` as they are",
            ));
        }
        Some(match rest.as_bytes() {
            [b'@', b'(', ..] => {
                let error =
                    self.foreign(&rest[..2], "a list goes in square brackets").help("write `[\"a\", \"b\"]`");
                match rest[2..].split_once(')').filter(|(inner, _)| !inner.contains('(')) {
                    Some((inner, _)) => error.fix(self.span(&rest[..inner.len() + 3]), format!("[{inner}]")),
                    None => error,
                }
            }
            [b'@', b'{', ..] => self
                .foreign(&rest[..1], "a map has no `@`")
                .help("write `{ name = \"value\" }`")
                .replace_with(""),
            [b'$', b'{', ..] => self
                .foreign(&rest[..2], "`${…}` only works inside a string")
                .help("write the name alone, or put it all in double quotes"),
            [b'/' | b'~' | b'.' | b'\\' | b'*', ..] => self.unquoted(rest),
            [b',', ..] if self.before.ends_with([',', '[', '(']) => {
                self.expected("a value").help("remove the extra comma").replace_with("")
            }
            _ if word(self.before) == "let" && !self.before.contains('=') => {
                self.expected("`=` and a value").help(format!("write `let name = value`; {NAME_RULE}"))
            }
            _ => return None,
        })
    }

    fn unquoted(&self, text: &str) -> SyntaxError {
        let text = text.split([',', '}', ']']).next().unwrap_or(text).trim_end();
        let quoted = quote(text);
        SyntaxError::new(ErrorKind::Unexpected, self.span(text), "text needs quotes")
            .help(format!("write `{quoted}`"))
            .replace_with(quoted)
    }

    /// `if not ready {`
    pub(super) fn negation(&self) -> Option<SyntaxError> {
        let start = self.before.strip_suffix("not").filter(|start| !start.ends_with(is_word_char))?;
        let not = &self.before[start.len()..];
        let span = Span { start: self.span(not).start, end: self.offset as u32 };
        Some(self.foreign(not, "there is no `not`").help("write `!`").fix(span, "!"))
    }

    pub(super) fn after_value(&self) -> Option<SyntaxError> {
        if let Some(error) = self.negation() {
            return Some(error);
        }
        if self.rest.starts_with(['}', ']', ')']) {
            return self.punctuation();
        }
        let last_word = &self.before[self.before.trim_end_matches(is_word_char).len()..];
        if !self.before.contains('=') && self.before.contains(':') {
            if self.rest.starts_with("[]") || matches!(last_word, "list" | "set" | "map") {
                return Some(
                    self.expected("the end of the type")
                        .help("write `list<string>`, `set<string>` or `map<string>`"),
                );
            }
            return self.yaml();
        }
        if self.before.ends_with(['"', '\'']) && self.rest.contains(['"', '\'']) && !self.rest.contains('=') {
            return Some(self.expected("a comma or a new line").help(
                "a quote ended the string early: write `\\\"` inside `\"…\"`, or use the other kind of quotes around it",
            ));
        }
        let (_, value) = self.before.rsplit_once('=')?;
        let value = value.trim_start();
        (!value.is_empty() && !value.contains(['"', '\'', '[', '(', '{'])).then(|| {
            self.unquoted(&self.source[self.span(value).start as usize..self.offset + self.rest.len()])
        })
    }

    /// `name: value` on a line that declares nothing.
    fn yaml(&self) -> Option<SyntaxError> {
        let (head, _) = self.before.rsplit_once(':')?;
        let name = head.rsplit(['{', ',']).next()?.trim();
        let span = self.span(name);
        is_name(name).then(|| colon_for_equals(Span { start: span.end, end: self.span(head).end + 1 }))
    }

    pub(super) fn ty(&self) -> Option<SyntaxError> {
        if self.before.ends_with(':') {
            return self.yaml().map(|error| match self.rest {
                "" => self.expected("a type").help(format!(
                    "declare a property with `name: string`, and set one with `name = value`; unlike YAML, blocks go in braces: {FILE_EXAMPLE}"
                )),
                _ => error,
            });
        }
        let (_, name) = self.before.rsplit_once("param ").filter(|(_, name)| is_name(name.trim()))?;
        let end = self.span(name).end;
        let error =
            SyntaxError::new(ErrorKind::Unexpected, self.span(name), "a parameter needs a colon and a type")
                .help(format!("write `param {}: string`", name.trim()));
        Some(if word(self.rest).is_empty() { error } else { error.fix(Span { start: end, end }, ":") })
    }

    pub(super) fn alias(&self, path: &str, end: usize) -> SyntaxError {
        let file = path.rsplit(['/', '\\']).next().unwrap_or(path);
        let name = as_name(file.split('.').next().unwrap_or(file));
        let error = self
            .expected("`as` and a name")
            .help(format!("add `as {name}`, and use what it declares as `{name}.Name`"));
        if self.rest.is_empty() { error.fix(Span::new(end, end), format!(" as {name}")) } else { error }
    }
}
