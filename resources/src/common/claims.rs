//! Claims that several types make.

use dscc_model::claims::{CONTENT, Claim, KIND, Object, Want};
use dscc_model::{Properties, Type, Value};

use super::{items, names};

/// The aspect of an object that is a collection.
pub const MEMBERS: &str = "members";

/// Whether an instance would leave `actual` alone because of its `accept`, as far as a build can tell.
pub fn accepted_at_build(properties: &Properties, actual: &str) -> bool {
    Want::value_or_accepted(Value::Null, properties).accepts(&actual.into())
}

pub fn member_claims<'a>(object: &Object<'a>, properties: &'a Properties) -> Vec<Claim<'a>> {
    let included = items(properties, names::INCLUDES)
        .into_iter()
        .map(|member| object.claim(names::INCLUDES, MEMBERS, Want::Includes(member.into())));
    let excluded = items(properties, names::EXCLUDES)
        .into_iter()
        .map(|member| object.claim(names::EXCLUDES, MEMBERS, Want::lacks(member)));
    included.chain(excluded).collect()
}

/// Claims a file that the provider may write, so that a purge of its folder spares it.
pub fn uses_file<'a>(path: impl Into<std::borrow::Cow<'a, str>>, property: &'a str) -> Claim<'a> {
    Object::path(path).claim(property, CONTENT, Want::meets(|_| true))
}

pub fn whole_path<'a>(properties: &'a Properties, kind: &str, exact: &[&'a str]) -> Vec<Claim<'a>> {
    let Some(path) = properties.text(names::PATH).map(Object::path) else { return Vec::new() };
    let kind = properties.text(names::STATE).map(|state| match state {
        "absent" => path.claim(names::STATE, KIND, Want::Is(state.into())),
        _ => path.claim(names::PATH, KIND, Want::Is(kind.into())),
    });
    kind.into_iter().chain(exact.iter().filter_map(|name| path.exact(properties, name))).collect()
}

/// The highest id is reserved to mean "none".
pub const ID: Type = Type::Int(0, u32::MAX as i64 - 1);

pub fn must_exist<'a>(kind: &'a str, name: &'a str, property: &'a str) -> Claim<'a> {
    Object::new(kind, name).claim(property, "state", Want::meets(|state| state.as_str() == Some("present")))
}

/// A membership is claimed on both sides, since either type can give a whole list.
pub fn membership<'a>(user: &'a str, group: &'a str, property: &'a str) -> [Claim<'a>; 4] {
    [
        Object::new("group", group).claim(property, MEMBERS, Want::Includes(user.into())),
        Object::new("user", user).claim(property, "groups", Want::Includes(group.into())),
        must_exist("group", group, property),
        must_exist("user", user, property),
    ]
}

pub fn none_but(allowed: Vec<&str>) -> Want<'_> {
    Want::Excludes { prefix: "".into(), test: Box::new(move |name| !allowed.contains(&name)) }
}

pub fn id_claim<'a>(
    properties: &Properties,
    property: &'a str,
    kind: &'a str,
    name: &str,
) -> Option<Claim<'a>> {
    let id = Object::new(kind, properties.int(property)?.to_string());
    Some(id.claim(property, "holder", Want::Is(name.into())))
}
