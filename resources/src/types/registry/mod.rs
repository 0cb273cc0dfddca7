//! `Registry`.

pub mod data;
pub mod keys;
#[cfg(windows_providers)]
pub(crate) mod provider;
#[cfg(windows_providers)]
pub(crate) mod undo;

use std::collections::HashSet;

use dscc_model::Expr;

use self::data::{Data, RARE_KINDS};
use self::keys::KeyName;
use crate::common::fold_case;
use crate::prelude::schema::*;

resource_type! {
    /// A value in Windows' registry, or a key.
    pub struct Registry<'a> {
        /// The key, under `HKLM` or `HKU`. Missing keys above a value are made.
        key: &'a str = key(Type::String),
        /// The value's name, or `""` for the key's default value. Without a name, the resource manages the key itself.
        name: Option<&'a str> = optional(Type::String),
        /// Whether to use the registry as 64-bit programs see it, or as 32-bit programs do.
        view: &'a str = optional(Type::one_of(&["64", "32"])).with_default("64"),
        state: State = common::state(),
        /// A `REG_DWORD`.
        dword: Option<i64> = optional(Type::Int(0, u32::MAX.into())),
        /// A `REG_QWORD`. One with its highest bit set is written as a negative number.
        qword: Option<i64> = optional(Type::INT),
        /// A `REG_SZ`.
        string: Option<&'a str> = optional(Type::String),
        /// A `REG_EXPAND_SZ`. It is compared as it is stored, with its `%NAMES%`.
        expand_string: Option<&'a str> = optional(Type::String),
        /// A `REG_MULTI_SZ`. The order counts.
        multi_string: Option<Vec<&'a str>> = optional(Type::list(Type::String)),
        /// A `REG_BINARY`, in hex. Spaces and commas may stand between the bytes.
        binary: Option<&'a str> = optional(Type::String),
        /// The kind of value to store `binary` as, if it is not `REG_BINARY`.
        kind: Option<&'a str> = optional(Type::one_of(&RARE_KINDS.map(|(word, _)| word))),
        /// A condition under which another value of the same kind passes too. In it, `actual` is the value in effect,
        /// as a string.
        accept: Option<&'a Expr> = common::accept(),
        /// Whether the resource passes or fails when the value does not exist. With `"pass"`, dscc corrects a wrong
        /// value but never creates one.
        if_missing: IfMissing = common::if_missing(),
        /// The names of the only values that the key may have. Any other value is deleted, and subkeys are left alone.
        only_names: Option<Vec<&'a str>> = optional(Type::set(Type::String)),
    }
}

/// The properties that give a value's data, one for each kind.
const DATA: [&str; 6] = [
    Registry::dword,
    Registry::qword,
    Registry::string,
    Registry::expand_string,
    Registry::multi_string,
    Registry::binary,
];

pub(crate) fn schema() -> Builtin {
    Builtin { check, claims, ..Registry::declaration(&[Platform::Windows]) }
}

fn check(properties: &Properties, problems: &mut Vec<Problem>) {
    let is_deleted = properties.is_absent() && !properties.has(Registry::name);
    match properties.text(Registry::key).map(KeyName::parse) {
        Some(Err(why)) => problems.push(Problem::at(Registry::key, why)),
        Some(Ok(key)) if key.is_vital() && (is_deleted || properties.has(Registry::only_names)) => {
            problems.push(Problem::at(
                Registry::key,
                format!("Windows needs {key}, so it is never deleted or emptied"),
            ));
        }
        _ => {}
    }
    common::check_single_line(properties, &[Registry::name, Registry::only_names], problems);
    common::check_exclusive(properties, &DATA, problems);
    common::check_exclusive(properties, &[Registry::name, Registry::only_names], problems);
    common::check_needs(properties, Registry::kind, Registry::binary, problems);
    common::check_unset_when_absent(properties, &DATA, problems);
    common::check_unset_when_absent(properties, &[Registry::only_names], problems);
    for name in DATA {
        common::check_needs(properties, name, Registry::name, problems);
    }
    if properties.has(Registry::name) {
        common::check_something_is_wanted(properties, &DATA, problems);
    }
    let has_data = DATA.iter().any(|name| properties.has(name));
    if properties.has(Registry::accept) && !has_data {
        let message = "`accept` needs a value, such as `dword`, which is written when it does not pass";
        problems.push(Problem::at(Registry::accept, message));
    }
    if properties.text(Registry::if_missing) == Some("pass") && !has_data {
        problems.push(Problem::at(Registry::if_missing, "`if_missing` needs a value, such as `dword`"));
    }
    if let Some((property, Err(why))) = wanted_data(properties) {
        problems.push(Problem::at(property, why));
    }
}

/// The data that an instance gives, with the property that gives it. `None` while that is late.
fn wanted_data(properties: &Properties) -> Option<(&'static str, Result<Data, &'static str>)> {
    let property = DATA.into_iter().find(|name| properties.value(name).is_some())?;
    let data = match property {
        Registry::dword => Ok(Data::dword(properties.int(property)? as u32)),
        Registry::qword => Ok(Data::qword(properties.int(property)?)),
        Registry::string => Data::string(data::STRING, properties.text(property)?),
        Registry::expand_string => Data::string(data::EXPAND_STRING, properties.text(property)?),
        Registry::multi_string => Data::multi_string(&properties.texts(property)?),
        _ if properties.is_late(Registry::kind) => return None,
        _ => {
            let rare = RARE_KINDS.iter().find(|(word, _)| Some(*word) == properties.text(Registry::kind));
            Data::from_hex(rare.map_or(data::BINARY, |(_, kind)| *kind), properties.text(property)?)
        }
    };
    Some((property, data))
}

fn claims(properties: &Properties) -> Vec<Claim<'_>> {
    let (Some(Ok(key)), Some(view), Some(state)) = (
        properties.text(Registry::key).map(KeyName::parse),
        properties.text(Registry::view),
        properties.text(Registry::state),
    ) else {
        return Vec::new();
    };
    let key = key.identity(view == "32");
    if !properties.has(Registry::name) {
        return key_claims(properties, &key);
    }
    let Some(name) = properties.text(Registry::name) else { return Vec::new() };
    let mut claims = Vec::new();
    if properties.text(Registry::if_missing) == Some("fail") {
        claims = presence_claims(&key, name, state, Registry::name);
    }
    if let Some((property, Ok(data))) = wanted_data(properties) {
        let value = value_object(&key, name);
        claims.push(value.claim(property, "type", Want::Is(data.kind.into())));
        claims.push(value.claim(
            property,
            DATA_ASPECT,
            Want::value_or_accepted(data.text().into(), properties),
        ));
    }
    claims
}

pub(crate) const DATA_ASPECT: &str = "data";
const VALUES_ASPECT: &str = "values";

/// `key` is a [`KeyName::identity`].
pub(crate) fn value_object<'a>(key: &str, name: &str) -> Object<'a> {
    Object::new("registry value", format!(r"{key}\{}", fold_case(name)))
}

/// A value that must be there needs its key, and a place among that key's values.
pub(crate) fn presence_claims<'a>(key: &str, name: &str, state: &str, property: &'a str) -> Vec<Claim<'a>> {
    let mut claims = vec![value_object(key, name).claim(property, "state", Want::Is(state.into()))];
    if state == "present" {
        let values = Want::Includes(fold_case(name).into());
        claims.push(Object::new("registry key", key.to_owned()).claim(property, VALUES_ASPECT, values));
        claims.push(tree_claim(property, Want::Includes(format!(r"{key}\").into())));
    }
    claims
}

fn key_claims<'a>(properties: &'a Properties, key: &str) -> Vec<Claim<'a>> {
    let branch = format!(r"{key}\").into();
    if properties.is_absent() {
        return vec![tree_claim(Registry::state, Want::excludes(branch, |_| true))];
    }
    if !properties.has(Registry::only_names) {
        return vec![tree_claim(Registry::key, Want::Includes(branch))];
    }
    let Some(names) = properties.texts(Registry::only_names) else { return Vec::new() };
    let names: HashSet<_> = names.into_iter().map(fold_case).collect();
    let others = Want::excludes("", move |name| !names.contains(name));
    vec![Object::new("registry key", key.to_owned()).claim(Registry::only_names, VALUES_ASPECT, others)]
}

/// Every key is a member of one collection, so that an absent key meets whatever must exist below it.
fn tree_claim<'a>(property: &'a str, want: Want<'a>) -> Claim<'a> {
    Object::new("the", "registry").claim(property, "keys", want)
}
