//! `User` and `Group`: local accounts.

use super::{ACCOUNT_NAME_RULE, MEMBERS, check_each, is_account_name, items};
use crate::builtins::{Builtin, common};
use crate::claims::{Claim, Object, Want};
use crate::scalars::Date;
use crate::{Problem, Properties, Property, Type};

/// The highest id is reserved to mean "none".
const ID: Type = Type::Int(0, u32::MAX as i64 - 1);

/// The properties of a user that are each one fact about it.
const USER_FACTS: [&str; 12] = [
    "uid",
    "group",
    "shell",
    "home",
    "comment",
    "password_hash",
    "locked",
    "min_days",
    "max_days",
    "warn_days",
    "inactive_days",
    "expires",
];

pub(super) fn user() -> Builtin {
    let days =
        |name, doc: &str| Property::optional(name, Type::Int(-1, 99_999), &format!("{doc} -1 is no limit."));
    let switch = |name, doc| Property::optional(name, Type::Bool, doc).with_default(false);
    Builtin {
        details: "It reads /etc/passwd, /etc/shadow and /etc/group, and changes them with `useradd`, `usermod`, \
            `chage`, `chpasswd` and `userdel`. An account that comes from a directory service is unknown, and \
            no local one is made to hide it. The groups must exist: put a `Group` first.\n\n\
            A home is never moved or deleted unless `move_home` or `remove_home` says so, and then only if \
            it is that account's alone: not a system folder, and with no other home or mount in it. An account with \
            user id 0 named root is never removed. A change that would leave no administrator able to log in, \
            now or on a later day, is refused. Reports never show a password hash.\n\n\
            A password that is too old ends key logins too, until it is changed. So a new account without \
            `password_hash` does not take `PASS_MAX_DAYS` from login.defs; `max_days` gives it a limit.\n\n\
            `locked` is about the password only: with `UsePAM yes`, a locked account can still log in with a \
            key. To shut an account completely, give `expires` a day in the past. Unlocking an account that \
            has no password leaves it with none that works, never with an empty one.\n\n\
            Tested against the account tools of Debian 12.",
        example: r#"Group deploy { name = "deploy", system = true }

User releaser {
  name       = "releaser"
  groups     = ["deploy"]
  shell      = "/bin/bash"
  locked     = true
  max_days   = 365
  depends_on = [deploy]
}"#,
        properties: vec![
            Property::key("name", Type::String, "The login name."),
            common::state(),
            Property::optional("uid", ID, "The user id. Files outside the home keep the old one."),
            Property::optional("group", Type::String, "The primary group, by name or number."),
            Property::optional("groups", Type::set(Type::String), "Other groups that it must be in."),
            switch("only_groups", "Whether to take it out of the groups that `groups` does not name."),
            Property::optional("shell", Type::Path, "The login shell."),
            Property::optional("home", Type::Path, "The home folder."),
            Property::optional("comment", Type::String, "The full name, or what the account is for."),
            Property::optional("password_hash", Type::String, "The password as crypt(3) stores it.")
                .taking_secret(),
            Property::optional("locked", Type::Bool, "Whether logging in with a password is barred."),
            days("min_days", "The days before a password may be changed again."),
            days("max_days", "The days before a password must be changed."),
            days("warn_days", "The days of warning before that."),
            days("inactive_days", "The days after that before the account is shut."),
            Property::optional(
                "expires",
                Type::String,
                "The day on which the account is shut, such as `2030-01-31`, or `never`.",
            ),
            switch("system", "Whether a new account is a service's, with an id from the system range."),
            Property::optional(
                "create_home",
                Type::Bool,
                "Whether a new account gets a home folder. By default, all but system accounts do.",
            ),
            switch("move_home", "Whether to move the old folder when `home` changes."),
            switch("remove_home", "Whether to delete the home and mail when the account is removed."),
        ],
        check: check_user,
        claims: |properties| user_claims(properties).unwrap_or_default(),
        ..Builtin::new("User", "A local user account.")
    }
}

pub(super) fn group() -> Builtin {
    let names = |name, doc| Property::optional(name, Type::set(Type::String), doc);
    Builtin {
        details: "It reads /etc/group, and changes it with `groupadd`, `groupmod`, `gpasswd` and `groupdel`. The \
            members are those that the group lists, without users whose primary group it is. They must exist: \
            put a `User` first. A group that comes from a directory service is unknown.\n\n\
            A user's primary group is never removed, and a change that would leave no administrator able to log \
            in is refused.\n\n\
            Tested against the account tools of Debian 12.",
        example: r#"Group shadow { name = "shadow", members = [] }
Group docker { name = "docker", system = true, excludes = ["guest"] }"#,
        properties: vec![
            Property::key("name", Type::String, "The group's name."),
            common::state(),
            Property::optional("gid", ID, "The group id. Files keep the old one."),
            names("members", "All of its members."),
            names("includes", "Users who must be members; others are kept."),
            names("excludes", "Users who must not be members, nor have it as their primary group."),
            Property::optional("system", Type::Bool, "Whether a new group gets an id from the system range.")
                .with_default(false),
        ],
        check: |properties, problems| {
            check_name(properties, problems);
            let lists = ["members", "includes", "excludes"];
            let is_member =
                |name: &str| super::is_word(name) && !name.starts_with('-') && !name.contains([':', ',']);
            check_each(properties, &lists, is_member, "a member is one user's name", problems);
            super::check_members(properties, &["members"], problems);
            common::check_unset_when_absent(
                properties,
                &["gid", "members", "includes", "excludes"],
                problems,
            );
        },
        claims: |properties| group_claims(properties).unwrap_or_default(),
        ..Builtin::new("Group", "A local group and its members.")
    }
}

fn check_name(properties: &Properties, problems: &mut Vec<Problem>) {
    check_each(properties, &["name"], is_account_name, ACCOUNT_NAME_RULE, problems);
    if properties.is_absent() && properties.text("name") == Some("root") {
        problems.push(Problem::at("state", "root cannot be removed"));
    }
}

fn check_user(properties: &Properties, problems: &mut Vec<Problem>) {
    check_name(properties, problems);
    check_each(properties, &["groups"], is_account_name, ACCOUNT_NAME_RULE, problems);
    let is_group = |text: &str| is_account_name(text) || text.parse::<u32>().is_ok();
    check_each(properties, &["group"], is_group, ACCOUNT_NAME_RULE, problems);
    let is_field = |text: &str| !text.contains(|c: char| c == ':' || c.is_control());
    let rule = "a field of /etc/passwd holds no `:` and no control character";
    check_each(properties, &["shell", "home", "comment"], is_field, rule, problems);
    let is_day = |text: &str| text == "never" || Date::parse(text).is_ok_and(|day| day.unix_days() > 0);
    check_each(
        properties,
        &["expires"],
        is_day,
        "give a day after 1970-01-01 as year-month-day, or \"never\"",
        problems,
    );
    let is_hash =
        |hash: &str| hash == "*" || (hash.starts_with('$') && super::is_word(hash) && is_field(hash));
    if properties.text("password_hash").is_some_and(|hash| !is_hash(hash.trim_end())) {
        let problem =
            Problem::at("password_hash", "`password_hash` is a hash that starts with `$`, or \"*\" for none");
        problems.push(problem.with_help("`openssl passwd -6` makes one; to lock a password, use `locked`"));
    }
    common::check_unset_when_absent(properties, &USER_FACTS, problems);
    common::check_unset_when_absent(properties, &["groups", "create_home"], problems);
    for (switch, needed) in [("only_groups", "groups"), ("move_home", "home")] {
        if properties.flag(switch) == Some(true) {
            common::check_needs(properties, switch, needed, problems);
        }
    }
    if properties.flag("remove_home") == Some(true) && properties.text("state") == Some("present") {
        problems.push(Problem::at("remove_home", "`remove_home` means nothing unless `state` is \"absent\""));
    }
}

fn must_exist<'a>(kind: &'a str, name: &'a str, property: &'a str) -> Claim<'a> {
    Object::new(kind, name).claim(property, "state", Want::meets(|state| state.as_str() == Some("present")))
}

/// A membership is claimed on both sides, since either type can give a whole list.
fn membership<'a>(user: &'a str, group: &'a str, property: &'a str) -> [Claim<'a>; 4] {
    [
        Object::new("group", group).claim(property, MEMBERS, Want::Includes(user.into())),
        Object::new("user", user).claim(property, "groups", Want::Includes(group.into())),
        must_exist("group", group, property),
        must_exist("user", user, property),
    ]
}

fn none_but(allowed: Vec<&str>) -> Want<'_> {
    Want::Excludes { prefix: "".into(), test: Box::new(move |name| !allowed.contains(&name)) }
}

fn user_claims(properties: &Properties) -> Option<Vec<Claim<'_>>> {
    let name = properties.text("name")?;
    let user = Object::new("user", name);
    let facts = USER_FACTS.into_iter().chain(["state"]);
    let mut claims: Vec<_> = facts.filter_map(|fact| user.exact(properties, fact)).collect();
    claims
        .extend(items(properties, "groups").into_iter().flat_map(|group| membership(name, group, "groups")));
    claims.extend(properties.text("group").map(|group| must_exist("group", group, "group")));
    if let (Some(groups), Some(true)) = (properties.texts("groups"), properties.flag("only_groups")) {
        claims.push(user.claim("groups", "groups", none_but(groups)));
    }
    claims.extend(id_claim(properties, "uid", "user id", name));
    Some(claims)
}

fn group_claims(properties: &Properties) -> Option<Vec<Claim<'_>>> {
    let name = properties.text("name")?;
    let group = Object::new("group", name);
    let mut claims: Vec<_> =
        ["state", "gid"].into_iter().filter_map(|fact| group.exact(properties, fact)).collect();
    for list in ["members", "includes"] {
        claims.extend(items(properties, list).into_iter().flat_map(|user| membership(user, name, list)));
    }
    let excluded = items(properties, "excludes").into_iter();
    claims.extend(excluded.map(|user| group.claim("excludes", MEMBERS, Want::lacks(user))));
    claims.extend(
        properties.texts("members").map(|members| group.claim("members", MEMBERS, none_but(members))),
    );
    claims.extend(id_claim(properties, "gid", "group id", name));
    Some(claims)
}

fn id_claim<'a>(properties: &Properties, property: &'a str, kind: &'a str, name: &str) -> Option<Claim<'a>> {
    let id = Object::new(kind, properties.int(property)?.to_string());
    Some(id.claim(property, "holder", Want::Is(name.into())))
}
