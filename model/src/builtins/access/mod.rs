//! The types for accounts, logins and settings.
//!
//! The file formats are read here, without IO, because claims judge a `File`'s content with the same code
//! that the providers use on a machine.

pub mod cron;
pub mod pam;
pub mod permissions;
pub mod setting;
pub mod sshd;

mod accounts;

use super::Builtin;
use crate::claims::{Claim, Object, Want};
use crate::{Problem, Properties, Value};

pub(super) fn all() -> Vec<Builtin> {
    vec![
        sshd::declaration(),
        setting::declaration(),
        pam::declaration(),
        accounts::user(),
        accounts::group(),
        cron::declaration(),
        permissions::declaration(),
    ]
}

/// Ranges of lines with what replaces each, for [`crate::edits::Lines::splice`].
pub type Splices = Vec<(std::ops::Range<usize>, Vec<String>)>;

/// The aspect of an object that is a collection.
const MEMBERS: &str = "members";

/// The items of a list property; none when it is left out or late.
pub fn items<'a>(properties: &'a Properties, name: &str) -> Vec<&'a str> {
    properties.texts(name).unwrap_or_default()
}

/// Whether `text` fits a pattern in which `*` is any run of characters and `?` is any one.
pub fn fits_wildcard(pattern: &str, text: &str) -> bool {
    let (pattern, text) = (pattern.as_bytes(), text.as_bytes());
    let (mut in_pattern, mut in_text, mut last_star) = (0, 0, None);
    while in_text < text.len() {
        match (pattern.get(in_pattern), last_star) {
            (Some(b'*'), _) => {
                in_pattern += 1;
                last_star = Some((in_pattern, in_text));
            }
            (Some(byte), _) if *byte == b'?' || *byte == text[in_text] => {
                (in_pattern, in_text) = (in_pattern + 1, in_text + 1);
            }
            (_, Some((after_star, tried))) => {
                (in_pattern, in_text) = (after_star, tried + 1);
                last_star = Some((in_pattern, in_text));
            }
            (_, None) => return false,
        }
    }
    pattern[in_pattern..].iter().all(|byte| *byte == b'*')
}

fn any_late(properties: &Properties, names: &[&str]) -> bool {
    names.iter().any(|name| properties.is_late(name))
}

/// Whether an instance would leave `actual` alone because of its `accept`, as far as a build can tell.
fn accepted_at_build(properties: &Properties, actual: &str) -> bool {
    Want::value_or_accepted(Value::Null, properties).accepts(&actual.into())
}

fn member_claims<'a>(object: &Object<'a>, properties: &'a Properties) -> Vec<Claim<'a>> {
    let included = items(properties, "includes")
        .into_iter()
        .map(|member| object.claim("includes", MEMBERS, Want::Includes(member.into())));
    let excluded = items(properties, "excludes")
        .into_iter()
        .map(|member| object.claim("excludes", MEMBERS, Want::lacks(member)));
    included.chain(excluded).collect()
}

/// `includes` and `excludes` describe part of what `whole` would give in full.
fn check_members(properties: &Properties, whole: &[&str], problems: &mut Vec<Problem>) {
    for part in ["includes", "excludes"] {
        for whole in whole {
            super::common::check_exclusive(properties, &[whole, part], problems);
        }
    }
    let excluded = items(properties, "excludes");
    if let Some(both) = items(properties, "includes").iter().find(|member| excluded.contains(member)) {
        problems.push(Problem::at("excludes", format!("{both:?} is both included and excluded")));
    }
}

fn check_something_is_wanted(properties: &Properties, names: &[&str], problems: &mut Vec<Problem>) {
    if properties.text("state") == Some("present") && !names.iter().any(|name| properties.has(name)) {
        let names = crate::text::join(names.iter().map(|name| format!("`{name}`")), ", ");
        problems.push(Problem::whole(format!("one of {names} is needed unless `state` is \"absent\"")));
    }
}

/// Each text in `names`, a string or a list of them, must pass `is_valid`. `rule` says what passes.
fn check_each(
    properties: &Properties,
    names: &[&str],
    is_valid: impl Fn(&str) -> bool,
    rule: &str,
    problems: &mut Vec<Problem>,
) {
    for name in names {
        let mut texts = items(properties, name).into_iter().chain(properties.text(name));
        if let Some(wrong) = texts.find(|text| !is_valid(text)) {
            problems.push(Problem::at(name, format!("{wrong:?} is wrong: {rule}")));
        }
    }
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || c.is_control())
}

fn is_variable_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn is_account_name(text: &str) -> bool {
    is_word(text)
        && text.len() <= 32
        && !text.starts_with(['-', '+', '~', '#'])
        && !text.contains([':', ',', '/'])
        && !text.chars().all(|c| c.is_ascii_digit() || c == '.')
}

const ACCOUNT_NAME_RULE: &str = "the name of a user or group has up to 32 bytes, is not a number, holds no space, \
    `:`, `,` or `/`, and does not start with `-`, `+`, `~` or `#`";

fn check_accept_has_value(properties: &Properties, problems: &mut Vec<Problem>) {
    if properties.has("accept") && !properties.has("value") {
        problems
            .push(Problem::at("accept", "`accept` needs `value`, which is written when it does not pass"));
    }
}
