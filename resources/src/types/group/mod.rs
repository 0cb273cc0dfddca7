//! `Group`.

#[cfg(linux_providers)]
pub(crate) mod provider;

use crate::common::{MEMBERS, check_each, check_name, id_claim, items, membership, none_but};
use crate::prelude::schema::*;

resource_type! {
    /// A local group and its members.
    pub struct Group<'a> {
        /// The group's name.
        name: &'a str = key(Type::String),
        state: State = common::state(),
        /// The group id. When it changes, existing files keep the old one.
        gid: Option<i64> = optional(common::ID),
        /// All of the group's members. Anybody else is removed.
        members: Option<Vec<&'a str>> = optional(Type::set(Type::String)),
        /// Users who must be members. Other members are kept.
        includes: Option<Vec<&'a str>> = optional(Type::set(Type::String)),
        /// Users who must not be members, nor have it as their primary group.
        excludes: Option<Vec<&'a str>> = optional(Type::set(Type::String)),
        /// Whether a new group gets an id from the system range.
        system: bool = optional(Type::Bool).with_default(false),
    }
}

pub(crate) fn schema() -> Builtin {
    Builtin {
        check: |properties, problems| {
            check_name(properties, problems);
            let lists = [Group::members, Group::includes, Group::excludes];
            let is_member =
                |name: &str| common::is_word(name) && !name.starts_with('-') && !name.contains([':', ',']);
            check_each(properties, &lists, is_member, "a member is one user's name", problems);
            common::check_members(properties, &[Group::members], problems);
            common::check_unset_when_absent(
                properties,
                &[Group::gid, Group::members, Group::includes, Group::excludes],
                problems,
            );
        },
        claims: |properties| group_claims(properties).unwrap_or_default(),
        ..Group::declaration(&[Platform::Linux])
    }
}

fn group_claims(properties: &Properties) -> Option<Vec<Claim<'_>>> {
    let name = properties.text(Group::name)?;
    let group = Object::new("group", name);
    let mut claims: Vec<_> =
        [Group::state, Group::gid].into_iter().filter_map(|fact| group.exact(properties, fact)).collect();
    for list in [Group::members, Group::includes] {
        claims.extend(items(properties, list).into_iter().flat_map(|user| membership(user, name, list)));
    }
    let excluded = items(properties, Group::excludes).into_iter();
    claims.extend(excluded.map(|user| group.claim(Group::excludes, MEMBERS, Want::lacks(user))));
    claims.extend(
        properties
            .texts(Group::members)
            .map(|members| group.claim(Group::members, MEMBERS, none_but(members))),
    );
    claims.extend(id_claim(properties, Group::gid, "group id", name));
    Some(claims)
}
