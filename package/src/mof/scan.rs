//! The tokens of MOF: blanks, names and literals.

use std::borrow::Cow;

use super::{Error, Fault, Value};
use crate::LineColumn;

/// Boxed, so that the results of the hot functions fit in registers.
pub(super) type Scanned<T> = Result<T, Box<Error>>;

pub(super) struct Scanner<'a> {
    text: &'a str,
    at: usize,
    pub first_wide_escape: Option<usize>,
}

/// Bytes of non-ASCII characters count as letters, so names always end on a character boundary.
static IN_NAME: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = (byte as u8).is_ascii_alphanumeric() || byte as u8 == b'_' || byte >= 0x80;
        byte += 1;
    }
    table
};

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Scanner { text, at: 0, first_wide_escape: None }
    }

    pub fn offset(&self) -> usize {
        self.at
    }

    #[cold]
    pub fn error(&self, offset: usize, fault: Fault) -> Box<Error> {
        Box::new(Error { place: LineColumn::of(self.text, offset), fault })
    }

    #[cold]
    pub fn expected(&self, what: &'static str) -> Box<Error> {
        let fault = match self.text.get(self.at..).and_then(|rest| rest.chars().next()) {
            None => Fault::CutShort { what },
            Some(found) if found.is_control() || (found.is_whitespace() && found != ' ') => {
                Fault::Unseen { what, code: found.into() }
            }
            Some(_) => Fault::Expected { what },
        };
        self.error(self.at, fault)
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// Moves to the next token and gives its first byte.
    #[inline]
    pub fn peek(&mut self) -> Scanned<Option<u8>> {
        loop {
            match self.text.as_bytes().get(self.at) {
                Some(b' ' | b'\t' | b'\r' | b'\n' | 0x0c) => self.at += 1,
                Some(b'/') if matches!(self.rest().get(1), Some(b'/' | b'*')) => self.skip_comment()?,
                other => return Ok(other.copied()),
            }
        }
    }

    fn skip_comment(&mut self) -> Scanned<()> {
        let body = &self.text[self.at + 2..];
        self.at += 2 + if self.rest()[1] == b'/' {
            body.find(['\n', '\r']).unwrap_or(body.len())
        } else {
            body.find("*/").ok_or_else(|| self.error(self.at, Fault::OpenComment))? + 2
        };
        Ok(())
    }

    #[inline]
    pub fn eat(&mut self, mark: u8) -> Scanned<bool> {
        let found = self.peek()? == Some(mark);
        self.at += usize::from(found);
        Ok(found)
    }

    #[inline]
    pub fn require(&mut self, mark: u8, what: &'static str) -> Scanned<()> {
        if self.eat(mark)? { Ok(()) } else { Err(self.expected(what)) }
    }

    fn word(&self) -> &'a str {
        let rest = self.rest();
        let length = rest.iter().position(|&byte| !IN_NAME[usize::from(byte)]).unwrap_or(rest.len());
        let word = &self.text[self.at..self.at + length];
        // A pasted no-break space must not become part of a name.
        if word.is_ascii() { word } else { word.split(char::is_whitespace).next().unwrap_or_default() }
    }

    pub fn name(&mut self, what: &'static str) -> Scanned<&'a str> {
        self.peek()?;
        let word = self.word();
        if word.is_empty() {
            return Err(self.expected(what));
        }
        self.at += word.len();
        Ok(word)
    }

    pub fn eat_keyword(&mut self, keyword: &str) -> Scanned<bool> {
        self.peek()?;
        let found = self.word().eq_ignore_ascii_case(keyword);
        if found {
            self.at += keyword.len();
        }
        Ok(found)
    }

    pub fn literal(&mut self) -> Scanned<Value<'a>> {
        match self.peek()? {
            Some(b'"') => self.joined_strings().map(Value::Text),
            Some(b'\'') => self.quoted(b'\'').map(Value::Text),
            Some(b'0'..=b'9' | b'-' | b'+' | b'.') => self.number(),
            _ if self.eat_keyword("true")? => Ok(Value::Bool(true)),
            _ if self.eat_keyword("false")? => Ok(Value::Bool(false)),
            _ if self.eat_keyword("null")? => Ok(Value::Null),
            _ => Err(self.expected("a value")),
        }
    }

    fn joined_strings(&mut self) -> Scanned<Cow<'a, str>> {
        let mut text = self.quoted(b'"')?;
        while self.peek()? == Some(b'"') {
            text.to_mut().push_str(&self.quoted(b'"')?);
        }
        Ok(text)
    }

    /// Line ends inside the quotes are text, exactly as they stand, as they are to Microsoft's parser.
    fn quoted(&mut self, quote: u8) -> Scanned<Cow<'a, str>> {
        let start = self.at;
        self.at += 1;
        let mut unescaped = String::new();
        loop {
            let rest = self.rest();
            let Some(length) = rest.iter().position(|&byte| byte == quote || byte == b'\\') else {
                return Err(self.error(start, Fault::OpenString));
            };
            let run = &self.text[self.at..self.at + length];
            self.at += length;
            if rest[length] == quote {
                self.at += 1;
                return Ok(if unescaped.is_empty() {
                    Cow::Borrowed(run)
                } else {
                    Cow::Owned(unescaped + run)
                });
            }
            unescaped.reserve(run.len() + 8);
            unescaped.push_str(run);
            let escape_start = self.at;
            let character = self.escape()?;
            if !character.is_ascii() && quote == b'"' {
                self.first_wide_escape.get_or_insert(escape_start);
            }
            unescaped.push(character);
        }
    }

    fn escape(&mut self) -> Scanned<char> {
        let start = self.at;
        let character = match self.rest().get(1) {
            Some(b'b') => '\u{8}',
            Some(b't') => '\t',
            Some(b'n') => '\n',
            Some(b'f') => '\u{c}',
            Some(b'r') => '\r',
            Some(&byte @ (b'"' | b'\'' | b'\\')) => char::from(byte),
            _ => {
                // Takes a second unit only when the first is half of a surrogate pair.
                let decoded = char::decode_utf16(std::iter::from_fn(|| self.code_unit())).next();
                return decoded.and_then(Result::ok).ok_or_else(|| self.error(start, Fault::Escape));
            }
        };
        self.at += 2;
        Ok(character)
    }

    fn code_unit(&mut self) -> Option<u16> {
        let [b'\\', b'x' | b'X', digits @ ..] = self.rest() else { return None };
        let length = digits.iter().take(4).take_while(|digit| digit.is_ascii_hexdigit()).count();
        let unit = u16::from_str_radix(&self.text[self.at + 2..self.at + 2 + length], 16).ok()?;
        self.at += 2 + length;
        Some(unit)
    }

    fn number(&mut self) -> Scanned<Value<'a>> {
        let start = self.at;
        let in_number = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'+' | b'-');
        self.at += self.rest().iter().take_while(in_number).count();
        number(&self.text[start..self.at]).ok_or_else(|| self.error(start, Fault::Number))
    }
}

fn number(text: &str) -> Option<Value<'static>> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (digits, radix) = if let Some(hex) = unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X")) {
        (hex, 16)
    } else if unsigned.contains(['.', 'e', 'E']) {
        return text.parse().ok().filter(|real: &f64| real.is_finite()).map(Value::Real);
    } else if let Some(binary) = unsigned.strip_suffix(['b', 'B']) {
        (binary, 2)
    } else {
        (unsigned, if unsigned.starts_with('0') { 8 } else { 10 })
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let value = if text.starts_with('-') { -magnitude } else { magnitude };
    (value >= i128::from(i64::MIN)).then_some(Value::Int(value))
}
