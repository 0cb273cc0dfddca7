//! Writes a document in the shape that Microsoft's compiler gives it.

use std::fmt::Write;

use super::{DOCUMENT_CLASS, Value};

/// Whether a MOF string can hold this text: the agent's parser ends a string at a NUL.
pub fn can_carry(text: &str) -> bool {
    !text.contains('\0')
}

/// Whether a name is safe for a class or a property, in MOF and in PowerShell.
pub fn is_identifier(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Names must be MOF identifiers, texts must pass [`can_carry`], and arrays must not be empty or nested.
#[derive(Debug, Default)]
pub struct Writer {
    text: String,
    /// Where each instance's alias stands in `text`.
    aliases: Vec<std::ops::Range<usize>>,
}

impl Writer {
    /// Writes one instance, and gives the value by which a later one can embed it.
    pub fn instance(&mut self, class: &str, properties: &[(impl AsRef<str>, Value)]) -> Value<'static> {
        self.text.extend(["instance of ", class, " as "]);
        let start = self.text.len();
        // The underscore keeps class `A1`'s first alias apart from class `A`'s eleventh.
        let _ = write!(self.text, "${class}_{}ref", self.aliases.len() + 1);
        self.aliases.push(start..self.text.len());
        self.body(properties);
        Value::Instance(self.aliases.len() - 1)
    }

    /// What has been written so far.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Ends the document with the instance that names it.
    pub fn finish(mut self, name: &str) -> String {
        self.text.extend(["instance of ", DOCUMENT_CLASS]);
        let additional = Value::Array(vec!["Omi_BaseResource:ConfigurationName".into()]);
        self.body(&[
            ("Version", "2.0.0".into()),
            ("MinimumCompatibleVersion", "1.0.0".into()),
            ("CompatibleVersionAdditionalProperties", additional),
            ("Name", name.into()),
        ]);
        self.text.pop();
        self.text
    }

    fn body(&mut self, properties: &[(impl AsRef<str>, Value)]) {
        self.text.push_str("\n{\n");
        for (name, value) in properties {
            self.text.extend(["  ", name.as_ref(), " = "]);
            self.value(value);
            self.text.push_str(";\n");
        }
        self.text.push_str("};\n\n");
    }

    fn value(&mut self, value: &Value) {
        match value {
            Value::Null => self.text.push_str("NULL"),
            Value::Bool(flag) => self.text.push_str(if *flag { "True" } else { "False" }),
            Value::Int(number) => self.text.push_str(&number.to_string()),
            Value::Real(number) => self.real(*number),
            Value::Text(text) => self.string(text),
            Value::Char(unit) => self.character(*unit),
            Value::Instance(index) => self.text.extend_from_within(self.aliases[*index].clone()),
            Value::Array(items) => {
                self.text.push('{');
                for (index, item) in items.iter().enumerate() {
                    self.text.push_str(if index == 0 { "" } else { ", " });
                    self.value(item);
                }
                self.text.push('}');
            }
        }
    }

    /// MOF wants a decimal point even before an exponent.
    fn real(&mut self, number: f64) {
        let shortest = format!("{number:?}");
        self.text.push_str(&if shortest.contains('.') { shortest } else { shortest.replace('e', ".0e") });
    }

    /// Unlike in a string, Microsoft's parser keeps all of a `\x` escape here, and refuses raw UTF-8 and `\'`.
    fn character(&mut self, unit: u16) {
        let _ = match u8::try_from(unit) {
            Ok(byte @ b' '..=b'~') if !b"'\"\\".contains(&byte) => {
                write!(self.text, "'{}'", char::from(byte))
            }
            _ => write!(self.text, "'\\x{unit:04X}'"),
        };
    }

    /// Non-ASCII text stays raw, because the agent cuts a `\x` escape to one byte.
    fn string(&mut self, mut text: &str) {
        self.text.push('"');
        while let Some(at) = text.bytes().position(|byte| matches!(byte, ..0x20 | 0x7f | b'"' | b'\\')) {
            self.text.push_str(&text[..at]);
            match text.as_bytes()[at] {
                b'"' => self.text.push_str("\\\""),
                b'\\' => self.text.push_str("\\\\"),
                b'\n' => self.text.push_str("\\n"),
                b'\r' => self.text.push_str("\\r"),
                b'\t' => self.text.push_str("\\t"),
                control => self.text.push_str(&format!("\\x{control:04X}")),
            }
            text = &text[at + 1..];
        }
        self.text.extend([text, "\""]);
    }
}
