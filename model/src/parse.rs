//! The one way from outside text to a typed value: `--param`, policy parameters and what `get` prints.

use crate::{Mismatch, Type, Value};

impl Type {
    /// Reads text as a value of this type. Strings are taken as they are; lists, maps and records are JSON.
    pub fn parse(&self, text: &str) -> Result<Value, Mismatch> {
        let rejected = || self.rejects(&text.into());
        match self {
            Self::Int(..) => self.conform(&Value::Int(text.trim().parse().map_err(|_| rejected())?)),
            Self::Float => match text.trim().parse::<f64>() {
                Ok(number) if number.is_finite() => Ok(Value::Float(number)),
                _ => Err(rejected()),
            },
            Self::Bool => text.trim().to_lowercase().parse().map(Value::Bool).map_err(|_| rejected()),
            Self::Literal(only) if only.to_text() == text => Ok(only.clone()),
            Self::Optional(_) if text == "null" => Ok(Value::Null),
            Self::Optional(inner) => inner.parse(text),
            // A umask or a mode would lose its zero, and with it its meaning, as a number.
            Self::Union(members)
                if members.contains(&Self::String) && matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]) =>
            {
                Ok(text.into())
            }
            Self::Union(members) => {
                // Any text is a string, so the members that can refuse it go first.
                let (loose, strict): (Vec<_>, Vec<_>) =
                    members.iter().partition(|member| matches!(member, Self::String | Self::Bytes));
                strict
                    .into_iter()
                    .chain(loose)
                    .find_map(|member| member.parse(text).ok())
                    .ok_or_else(rejected)
            }
            Self::List(_) | Self::Set(_) | Self::Map(_) | Self::Record(_) => {
                let example = if matches!(self, Self::List(_) | Self::Set(_)) {
                    r#"["a", "b"]"#
                } else {
                    r#"{"a": "b"}"#
                };
                let json = serde_json::from_str(text).map_err(|error| {
                    let cause = if text.starts_with(['[', '{']) && !text.contains(['"', '\'']) {
                        format!(
                            "{error}; a shell removes double quotes, unless the value is in single quotes"
                        )
                    } else {
                        error.to_string()
                    };
                    Mismatch::new(format!("expected {self} as JSON, such as {example}: {cause}"))
                })?;
                self.read_json(&json)
            }
            _ => self.conform(&text.into()),
        }
    }

    /// Reads JSON as a value of this type. JSON has one kind of number, so `2` is also a float.
    pub fn read_json(&self, json: &serde_json::Value) -> Result<Value, Mismatch> {
        self.conform(&self.widen_numbers(Value::from_json(json)))
    }

    fn widen_numbers(&self, value: Value) -> Value {
        match (self.required(), &value) {
            (Self::Float, Value::Int(number)) => Value::Float(*number as f64),
            (Self::List(item) | Self::Set(item), Value::List(items)) => {
                Value::list(items.iter().map(|value| item.widen_numbers(value.clone())))
            }
            (Self::Map(item), Value::Map(entries)) => {
                Value::map(entries.iter().map(|(key, value)| (key, item.widen_numbers(value.clone()))))
            }
            (Self::Record(fields), Value::Map(entries)) => Value::map(entries.iter().map(|(key, value)| {
                (key, fields.get(key).map_or_else(|| value.clone(), |ty| ty.widen_numbers(value.clone())))
            })),
            _ => value,
        }
    }
}
