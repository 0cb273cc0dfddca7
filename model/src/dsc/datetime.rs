//! The values of a `datetime` property: a moment or an interval.

use jiff::civil;

/// A value in the one form that a MOF may hold: `20240102030405.000000+060` for a moment, whose last part is
/// its offset in minutes, or `00000001020304.000000:000` for an interval of days, hours, minutes and seconds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DateTime(String);

impl DateTime {
    /// Reads MOF's form, or ISO 8601. A time without a zone is in UTC, so that every host builds the same.
    pub fn parse(text: &str) -> Option<Self> {
        let text = if has_shape(text, "##############.######?###") { text.into() } else { from_iso(text)? };
        let number = |range: std::ops::Range<usize>| text[range].parse::<i8>().ok();
        civil::Time::new(number(8..10)?, number(10..12)?, number(12..14)?, 0).ok()?;
        let is_real = match &text[21..22] {
            "+" | "-" => civil::Date::new(text[..4].parse().ok()?, number(4..6)?, number(6..8)?).is_ok(),
            _ => text.ends_with(":000"),
        };
        is_real.then_some(Self(text))
    }

    pub fn into_mof(self) -> String {
        self.0
    }

    /// As PowerShell converts it to a `DateTime` or a `TimeSpan`.
    pub fn to_powershell(&self) -> String {
        let text = &self.0;
        let time = format!("{}:{}:{}", &text[8..10], &text[10..12], &text[12..21]);
        let minutes: u16 = text[22..].parse().unwrap_or_default();
        match &text[21..22] {
            ":" => format!("{}.{time}", &text[..8]),
            sign => {
                let date = format!("{}-{}-{}", &text[..4], &text[4..6], &text[6..8]);
                format!("{date}T{time}{sign}{:02}:{:02}", minutes / 60, minutes % 60)
            }
        }
    }
}

/// In the shape, `#` is a digit and `?` is any ASCII character.
fn has_shape(text: &str, shape: &str) -> bool {
    text.len() == shape.len()
        && text.bytes().zip(shape.bytes()).all(|(found, wanted)| match wanted {
            b'#' => found.is_ascii_digit(),
            b'?' => found.is_ascii(),
            _ => found == wanted,
        })
}

/// Only rearranges the digits; the caller checks their ranges.
fn from_iso(text: &str) -> Option<String> {
    let (date, rest) = text.split_once(['T', 't', ' ']).unwrap_or((text, "00:00"));
    let (time, zone) = rest.split_at(rest.find(['Z', 'z', '+', '-']).unwrap_or(rest.len()));
    let (time, fraction) = time.split_once('.').unwrap_or((time, ""));
    // .NET prints seven digits, and MOF holds six.
    let fraction = fraction.trim_end_matches('0');
    let is_time = has_shape(time, "##:##:##") || (has_shape(time, "##:##") && fraction.is_empty());
    let fraction = format!("{fraction:0<6}");
    if !has_shape(date, "####-##-##") || !is_time || !has_shape(&fraction, "######") {
        return None;
    }
    let offset = match zone {
        "" | "Z" | "z" => "+000".to_owned(),
        _ if has_shape(zone, "+##:##") || has_shape(zone, "-##:##") => {
            let (hours, minutes): (u16, u16) = (zone[1..3].parse().ok()?, zone[4..].parse().ok()?);
            if hours > 14 || minutes > 59 {
                return None;
            }
            format!("{}{:03}", &zone[..1], hours * 60 + minutes)
        }
        _ => return None,
    };
    Some(format!("{}{:0<6}.{fraction}{offset}", date.replace('-', ""), time.replace(':', "")))
}
