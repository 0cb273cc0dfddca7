//! The types for packages, services and the kernel, with the spellings that their claims and providers share.

pub mod audit_rule;
pub mod fstab;
pub mod kernel;
pub mod mount_options;
pub mod repository;
pub mod security;
pub mod service;
pub mod versions;

mod mount;
mod package;

use super::Builtin;
use crate::claims::{CONTENT, Claim, Object, Want};
use crate::{Problem, Properties};

pub(super) fn all() -> Vec<Builtin> {
    vec![
        package::package(),
        repository::repository(),
        package::debconf(),
        service::service(),
        kernel::sysctl(),
        mount::mount(),
        kernel::module(),
        security::audit_rules(),
        security::selinux(),
    ]
}

/// Whether `text` is letters, digits and `punctuation`, and so cannot be taken for an option or a pattern.
fn is_word(text: &str, punctuation: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

/// The property, a string or a list of them, holds only words. `noun` completes "… is not".
fn check_words(
    properties: &Properties,
    name: &str,
    noun: &str,
    punctuation: &str,
    problems: &mut Vec<Problem>,
) {
    let texts = properties.texts(name).unwrap_or_default().into_iter().chain(properties.text(name));
    for text in texts.filter(|text| !is_word(text, punctuation)) {
        let help = format!("start with a letter or digit, and use only those and `{punctuation}`");
        problems.push(Problem::at(name, format!("{text:?} is not {noun}")).with_help(help));
    }
}

/// Claims a file that the provider may write, so that a purge of its folder spares it.
fn uses_file<'a>(path: impl Into<std::borrow::Cow<'a, str>>, property: &'a str) -> Claim<'a> {
    Object::path(path).claim(property, CONTENT, Want::meets(|_| true))
}

/// The entries of a map property that is known.
pub fn entries<'a>(
    properties: &'a Properties,
    name: &str,
) -> impl Iterator<Item = (&'a str, &'a crate::Value)> + use<'a> {
    let entries = properties.value(name).and_then(crate::Value::as_map).into_iter().flatten();
    entries.map(|(key, value)| (key.as_str(), value))
}
