//! The properties that several types have, with the names by which shared code reads them.

use dscc_model::{Properties, Property, Type};

use crate::declare::optional;

pub fn state() -> Property {
    described(Type::one_of(&["present", "absent"]), "Whether it must exist or must not.")
        .with_default("present")
}

pub fn owner() -> Property {
    described(Type::String, "The owning user, by name or number.")
}

pub fn group() -> Property {
    described(Type::String, "The owning group, by name or number.")
}

pub fn mode() -> Property {
    described(Type::Mode, "The permission bits.")
}

pub fn validate() -> Property {
    let doc = "A program, with its arguments, that must accept the new content before that replaces the old. \
               `%s` stands for the path of a file with the new content.";
    described(Type::list(Type::String), doc)
}

pub fn timeout(default: &str) -> Property {
    described(Type::Duration, "How long a program may run before it is stopped.").with_default(default)
}

/// The type of a `value`: a string or an int.
pub fn scalar() -> Type {
    Type::union([Type::String, Type::INT])
}

pub fn accept() -> Property {
    let doc = "A condition under which a value other than `value` passes too. \
               In it, `actual` is the value in effect, as a string.";
    Property { is_condition: true, ..described(Type::Bool, doc) }
}

pub fn if_missing() -> Property {
    optional(Type::one_of(&["fail", "pass"])).with_default("fail")
}

pub fn insert_after() -> Property {
    described(Type::Regex, "New text goes after the last line that matches this pattern.")
}

pub fn insert_before() -> Property {
    described(Type::Regex, "New text goes before the first line that matches this pattern.")
}

pub fn sha256() -> Property {
    described(Type::String, "The SHA-256 that the download must have, in hex.")
}

/// The items of a list property; none when it is left out or late.
pub fn items<'a>(properties: &'a Properties, name: &str) -> Vec<&'a str> {
    properties.texts(name).unwrap_or_default()
}

pub fn any_late(properties: &Properties, names: &[&str]) -> bool {
    names.iter().any(|name| properties.is_late(name))
}

/// The entries of a map property that is known.
pub fn entries<'a>(
    properties: &'a Properties,
    name: &str,
) -> impl Iterator<Item = (&'a str, &'a dscc_model::Value)> + use<'a> {
    let entries = properties.value(name).and_then(dscc_model::Value::as_map).into_iter().flatten();
    entries.map(|(key, value)| (key.as_str(), value))
}

/// An optional property with its text. It gets its name from the field that it is declared as.
fn described(ty: Type, doc: &str) -> Property {
    Property { doc: doc.into(), ..optional(ty) }
}
