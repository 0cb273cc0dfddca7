//! `AuthorizedKey`.

pub(crate) mod key;
#[cfg(linux_providers)]
pub(crate) mod provider;

use std::collections::BTreeMap;

use dscc_model::text;

use self::key::{Key, find_unquoted, is_comment};
use crate::prelude::schema::*;

/// What claims call a user's keys.
const KEYS: &str = "keys";
const LOGIN: &str = "the SSH login of";

resource_type! {
    /// Public keys with which a user can log in over SSH, or cannot.
    pub struct AuthorizedKey<'a> {
        /// The account that is logged in to.
        user: &'a str = key(Type::String),
        /// Public keys, each as a line of `authorized_keys`. An item can also be a whole file of such lines.
        keys: Vec<&'a str> = required(Type::list(Type::String)),
        state: State = common::state(),
        /// sshd's options for each of the keys, such as `restrict` or `from="10.0.0.0/8"`.
        options: Option<Vec<&'a str>> = optional(Type::list(Type::String)),
        /// Whether all the user's other keys must go.
        exclusive: Option<bool> = optional(Type::Bool),
    }
}

pub(crate) fn schema() -> Builtin {
    Builtin { check, claims, ..AuthorizedKey::declaration(&[Platform::Linux]) }
}

/// The lines of an item that are meant to be keys.
fn lines_of(item: &str) -> impl Iterator<Item = &str> {
    item.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim).filter(|line| !is_comment(line))
}

/// The lines to write for each key, by its fingerprint. sshd allows several, as for different `from` options.
fn wanted_lines(keys: &[&str], options: &[&str]) -> BTreeMap<String, Vec<String>> {
    let mut wanted = BTreeMap::<_, Vec<_>>::new();
    for key in keys.iter().flat_map(|item| lines_of(item)).filter_map(Key::parse) {
        let options = text::join(options.iter().chain([&key.options]).filter(|it| !it.is_empty()), ",");
        let line = Key { options: &options, ..key.clone() }.line();
        let lines = wanted.entry(key.fingerprint).or_default();
        if !lines.iter().any(|other: &String| options_of(other) == options_of(&line)) {
            lines.push(line);
        }
    }
    wanted
}

fn options_of(line: &str) -> Option<String> {
    Key::parse(line).map(|key| key.canonical_options())
}

fn check(properties: &Properties, problems: &mut Vec<Problem>) {
    // A directory service has names that a local account could not.
    let is_name =
        |name: &str| !name.is_empty() && !name.starts_with('-') && !name.contains(['/', ':', '\n', '\0']);
    let rule = "a user's name is not empty, holds no `/` or `:`, and does not start with `-`";
    common::check_each(properties, &[AuthorizedKey::user], is_name, rule, problems);
    common::check_unset_when_absent(
        properties,
        &[AuthorizedKey::options, AuthorizedKey::exclusive],
        problems,
    );
    common::check_single_line(properties, &[AuthorizedKey::options], problems);
    let options = common::items(properties, AuthorizedKey::options);
    // A space ends the options, so it must be the one that is added here.
    let is_one_word = |option: &str| find_unquoted(&format!("{option} "), &[' ', '\t']) == Some(option.len());
    let rule = "an option is a name, or a name with a value in double quotes";
    common::check_each(properties, &[AuthorizedKey::options], is_one_word, rule, problems);

    let Some(items) = properties.texts(AuthorizedKey::keys) else { return };
    for (index, item) in items.iter().enumerate() {
        // The text is never shown, since it may be a private key.
        let why = if item.contains("PRIVATE KEY") {
            "is a private key; give the public one, from the .pub file"
        } else if item.contains("BEGIN SSH2 PUBLIC KEY") {
            "is in a format that sshd does not read; convert it with `ssh-keygen -i -f FILE`"
        } else if lines_of(item).next().is_none() {
            "holds no key"
        } else if item.contains('\0') || lines_of(item).any(|line| Key::parse(line).is_none()) {
            "has a line that is not a whole public key, such as `ssh-ed25519 AAAA… comment`"
        } else {
            continue;
        };
        problems.push(Problem::at(AuthorizedKey::keys, format!("item {} of `keys` {why}", index + 1)));
    }
    let wanted = wanted_lines(&items, &options);
    let wrong = wanted.values().flatten().find_map(|line| Key::parse(line)?.wrong_option());
    if let (Some(name), false) = (wrong, properties.is_absent() || properties.is_late(AuthorizedKey::options))
    {
        let property = if options.is_empty() { AuthorizedKey::keys } else { AuthorizedKey::options };
        let help = "see AUTHORIZED_KEYS FILE FORMAT in `man sshd`; a value needs double quotes";
        problems.push(
            Problem::at(property, format!("sshd would ignore a key because of its option `{name}`"))
                .with_help(help),
        );
    }
}

fn claims(properties: &Properties) -> Vec<Claim<'_>> {
    let (Some(user), Some(keys), Some(state)) = (
        properties.text(AuthorizedKey::user),
        properties.texts(AuthorizedKey::keys),
        properties.text(AuthorizedKey::state),
    ) else {
        return Vec::new();
    };
    let wanted = wanted_lines(&keys, &common::items(properties, AuthorizedKey::options));
    let (login, mut claims) = (Object::new(LOGIN, user), Vec::new());
    for (fingerprint, lines) in &wanted {
        if state == "absent" {
            claims.push(login.claim(AuthorizedKey::keys, KEYS, Want::lacks(fingerprint.clone())));
            continue;
        }
        claims.push(login.claim(AuthorizedKey::keys, KEYS, Want::Includes(fingerprint.clone().into())));
        if !properties.is_late(AuthorizedKey::options) {
            let mut options: Vec<_> = lines.iter().filter_map(|line| options_of(line)).collect();
            options.sort();
            let aspect = format!("options of the key {fingerprint}");
            claims.push(login.claim(AuthorizedKey::keys, aspect, Want::Is(Value::list(options))));
        }
    }
    if state == "present" && !wanted.is_empty() {
        claims.push(common::must_exist("user", user, AuthorizedKey::user));
    }
    if properties.flag(AuthorizedKey::exclusive) == Some(true) {
        let test = move |fingerprint: &str| !wanted.contains_key(fingerprint);
        claims.push(login.claim(AuthorizedKey::exclusive, KEYS, Want::excludes("", test)));
    }
    claims
}
