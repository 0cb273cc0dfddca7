//! The keys that lead to a value in a nested format, written as `a.b."c.d"`.

use dscc_model::Properties;

use super::Setting;

pub(crate) fn parse(text: &str) -> Option<Vec<&str>> {
    let (mut keys, mut rest) = (Vec::new(), text);
    loop {
        let (key, after) = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?,
            None => rest.split_at(rest.find('.').unwrap_or(rest.len())),
        };
        if key.trim().is_empty() {
            return None;
        }
        keys.push(key);
        if after.is_empty() {
            return Some(keys);
        }
        rest = after.strip_prefix('.')?;
    }
}

/// Those of `section`, then those of `key`.
pub(crate) fn of(properties: &Properties) -> Option<Vec<&str>> {
    let mut keys = properties.text(Setting::section).map_or(Some(Vec::new()), parse)?;
    keys.extend(parse(properties.text(Setting::key)?)?);
    Some(keys)
}
