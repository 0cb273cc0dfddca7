//! Claims that several types make.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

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
    Want::excludes("", move |name| !allowed.contains(&name))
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

/// What `parse` makes of a file's content, in the way that `how` names. A `File` is compared with each edit of its
/// path in turn, so the last answer of each type is kept.
pub fn parsed_once<T: 'static>(content: &Value, how: &str, parse: impl FnOnce(&[u8]) -> T) -> Rc<T> {
    struct Answer {
        /// Holding it keeps other content from getting its address.
        content: Value,
        how: String,
        parsed: Rc<dyn Any>,
    }
    thread_local!(static LAST: RefCell<Vec<Answer>> = RefCell::default());
    let bytes = content.as_bytes().unwrap_or_default();
    LAST.with_borrow_mut(|answers| {
        let is_same =
            |it: &&Answer| it.how == how && it.content.as_bytes().is_some_and(|it| std::ptr::eq(it, bytes));
        if let Some(parsed) = answers.iter().filter(is_same).find_map(|it| it.parsed.clone().downcast().ok())
        {
            return parsed;
        }
        let parsed = Rc::new(parse(bytes));
        answers.retain(|it| !it.parsed.is::<T>());
        answers.push(Answer { content: content.clone(), how: how.into(), parsed: parsed.clone() });
        parsed
    })
}
