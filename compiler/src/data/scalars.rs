//! What text without quotes can mean.

use std::sync::Arc;

use dscc_model::Value;

use super::tree::Notation;

/// What it is when no type says. It is a number only if that loses nothing, so `0644` and `1.10` are text.
pub fn evident(text: &Arc<str>, notation: Notation) -> Value {
    let value = if notation == Notation::Yaml { exact(text) } else { None };
    value.unwrap_or_else(|| Value::String(text.clone()))
}

fn exact(text: &str) -> Option<Value> {
    match text {
        "true" | "True" | "TRUE" => Some(true.into()),
        "false" | "False" | "FALSE" => Some(false.into()),
        _ => {
            let number = text.parse().map(Value::Int).ok().or_else(|| finite(text))?;
            (number.to_text() == text).then_some(number)
        }
    }
}

/// Everything that it can mean, the likeliest first. A type takes the first that fits it.
pub fn readings(text: &Arc<str>, notation: Notation) -> impl Iterator<Item = Value> {
    let is_ambiguous = ambiguity(text, notation).is_some();
    let exact = if is_ambiguous { None } else { exact(text) };
    let loose = std::iter::once_with(move || match is_ambiguous {
        true => [None, None, None],
        false => [int(text, notation), float(text, notation), flag(text)],
    });
    exact.into_iter().chain([Value::String(text.clone())]).chain(loose.flatten().flatten())
}

/// Why text that looks like a number is not read as one.
pub fn ambiguity(text: &str, notation: Notation) -> Option<&'static str> {
    let digits = text.trim_start_matches(['-', '+']);
    let is_grouped = |mark| {
        digits.split_once(mark).is_some_and(|(front, back): (&str, &str)| {
            (1..=3).contains(&front.len())
                && back.len() == 3
                && !front.starts_with('0')
                && front.bytes().chain(back.bytes()).all(|byte| byte.is_ascii_digit())
        })
    };
    match notation {
        Notation::Yaml if matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..]) => Some(
            "a leading zero means octal to some programs: remove it, or make the type `mode` or `string`",
        ),
        Notation::Yaml => None,
        _ if is_grouped(',') || (is_grouped('.') && notation == Notation::CellWithoutCommas) => Some(
            "the separator could mark thousands or decimals: remove it if you mean thousands, or else add a final 0",
        ),
        _ => None,
    }
}

fn int(text: &str, notation: Notation) -> Option<Value> {
    let number = match (notation, text.split_at_checked(2)) {
        (Notation::Yaml, Some(("0x", digits))) => i64::from_str_radix(digits, 16),
        (Notation::Yaml, Some(("0o", digits))) => i64::from_str_radix(digits, 8),
        (Notation::Yaml, _) => text.parse(),
        // A column that is formatted with decimals shows 80 as `80.00`.
        _ => {
            let plain = ungrouped(text);
            plain.strip_suffix(".0").or(plain.strip_suffix(".00")).unwrap_or(&plain).parse()
        }
    };
    number.ok().map(Value::Int)
}

pub fn float(text: &str, notation: Notation) -> Option<Value> {
    if notation == Notation::Yaml { finite(text) } else { finite(&ungrouped(text)) }
}

/// A cell's number without marks for thousands and with a decimal point: `1.234,5` is `1234.5`.
fn ungrouped(text: &str) -> String {
    let decimal = text.rfind(['.', ',']).filter(|at| text.matches(&text[*at..=*at]).count() == 1);
    let (whole, fraction) = decimal.map_or((text, None), |at| (&text[..at], Some(&text[at + 1..])));
    let groups: Vec<_> = whole.split(['.', ',', ' ', '\u{a0}', '\u{202f}']).collect();
    let is_grouped = (1..=3).contains(&groups[0].trim_start_matches(['-', '+']).len())
        && groups[1..].iter().all(|group| group.len() == 3);
    let whole = if is_grouped { groups.concat() } else { whole.into() };
    fraction.map_or(whole.clone(), |fraction| format!("{whole}.{fraction}"))
}

fn finite(text: &str) -> Option<Value> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Float)
}

fn flag(text: &str) -> Option<Value> {
    match &*text.to_ascii_lowercase() {
        "true" | "yes" | "on" => Some(true.into()),
        "false" | "no" | "off" => Some(false.into()),
        _ => None,
    }
}
