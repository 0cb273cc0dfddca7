//! `Locale`.

#[cfg(linux_providers)]
pub(crate) mod provider;

use crate::common::{check_words, uses_file};
use crate::prelude::schema::*;

resource_type! {
    /// A locale that programs can use, and whether it is the machine's default.
    pub struct Locale<'a> {
        /// Its name, such as `en_GB.UTF-8`.
        name: &'a str = key(Type::String),
        state: State = common::state(),
        /// Whether it must be the `LANG` of logins and services.
        default: bool = optional(Type::Bool).with_default(false),
    }
}

const OBJECT: &str = "locale";
const LIST_FILE: &str = "/etc/locale.gen";
/// Debian's, and systemd's. On Debian 13 the first is a link to the second.
pub(crate) const DEFAULT_FILES: [&str; 2] = ["/etc/default/locale", "/etc/locale.conf"];

pub(crate) fn schema() -> Builtin {
    Builtin { check, claims, ..Locale::declaration(&[Platform::Linux]) }
}

fn check(properties: &Properties, problems: &mut Vec<Problem>) {
    check_words(properties, Locale::name, "the name of a locale", "-_.@", problems);
    if properties.is_absent() && properties.flag(Locale::default) == Some(true) {
        problems.push(Problem::at(Locale::default, "a locale that is absent cannot be the default"));
    }
}

fn claims(properties: &Properties) -> Vec<Claim<'_>> {
    let Some(name) = properties.text(Locale::name).map(normal_name) else { return Vec::new() };
    let mut claims = vec![uses_file(LIST_FILE, Locale::name)];
    claims.extend(Object::new(OBJECT, name.clone()).exact(properties, Locale::state));
    if properties.flag(Locale::default) == Some(true) {
        claims.push(Object::new("default", OBJECT).claim(Locale::default, "name", Want::Is(name.into())));
        claims.extend(DEFAULT_FILES.map(|path| uses_file(path, Locale::default)));
    }
    claims
}

/// The name under which the C library keeps a locale: `en_GB.utf8` for `en_GB.UTF-8`.
fn normal_name(name: &str) -> String {
    let Some((language, rest)) = name.split_once('.') else { return name.into() };
    let (charset, modifier) = rest.split_at(rest.find('@').unwrap_or(rest.len()));
    let charset = charset.replace(|c: char| !c.is_ascii_alphanumeric(), "").to_ascii_lowercase();
    let prefix = if charset.bytes().all(|byte| byte.is_ascii_digit()) { "iso" } else { "" };
    format!("{language}.{prefix}{charset}{modifier}")
}
