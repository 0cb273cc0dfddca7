//! `User`.

#[cfg(linux_providers)]
pub(crate) mod provider;

use dscc_model::scalars::Date;

use crate::common::{
    ACCOUNT_NAME_RULE, check_each, check_name, id_claim, is_account_name, items, membership, must_exist,
    none_but,
};
use crate::prelude::schema::*;

/// The properties of a user that are each one fact about it.
const USER_FACTS: [&str; 12] = [
    User::uid,
    User::group,
    User::shell,
    User::home,
    User::comment,
    User::password_hash,
    User::locked,
    User::min_days,
    User::max_days,
    User::warn_days,
    User::inactive_days,
    User::expires,
];

resource_type! {
    /// A local user account.
    pub struct User<'a> {
        /// The login name.
        name: &'a str = key(Type::String),
        state: State = common::state(),
        /// The user id. When it changes, files outside the home keep the old one.
        uid: Option<i64> = optional(common::ID),
        /// The primary group, by name or number.
        group: Option<&'a str> = optional(Type::String),
        /// Other groups that the user must be in.
        groups: Option<Vec<&'a str>> = optional(Type::set(Type::String)),
        /// Whether to take the user out of every group that `groups` does not name.
        only_groups: bool = optional(Type::Bool).with_default(false),
        /// The login shell.
        shell: Option<&'a str> = optional(Type::Path),
        /// The home folder.
        home: Option<&'a str> = optional(Type::Path),
        /// The full name, or what the account is for.
        comment: Option<&'a str> = optional(Type::String),
        /// The password as crypt(3) stores it.
        password_hash: Option<&'a str> = optional(Type::String).taking_secret(),
        /// Whether logging in with a password is barred.
        locked: Option<bool> = optional(Type::Bool),
        /// How many days must pass before a password may be changed again, or -1 for no limit.
        min_days: Option<i64> = optional(Type::Int(-1, 99_999)),
        /// How many days a password lasts before it must be changed, or -1 for no limit.
        max_days: Option<i64> = optional(Type::Int(-1, 99_999)),
        /// How many days before a password expires the user is warned, or -1 for no warning.
        warn_days: Option<i64> = optional(Type::Int(-1, 99_999)),
        /// How many days after its password expires the account is disabled, or -1 for never.
        inactive_days: Option<i64> = optional(Type::Int(-1, 99_999)),
        /// The day on which the account is disabled, such as `2030-01-31`, or `never`.
        expires: Option<&'a str> = optional(Type::String),
        /// Whether a new account is a system account, with an id from the system range.
        system: bool = optional(Type::Bool).with_default(false),
        /// Whether the account gets a home folder. By default each new account does, unless it is a system account.
        /// `true` also creates the missing home of an existing account.
        create_home: Option<bool> = optional(Type::Bool),
        /// Whether to move the old folder when `home` changes.
        move_home: bool = optional(Type::Bool).with_default(false),
        /// Whether to delete the home and mail when the account is removed.
        remove_home: bool = optional(Type::Bool).with_default(false),
    }
}

pub(crate) fn schema() -> Builtin {
    Builtin {
        check: check_user,
        claims: |properties| user_claims(properties).unwrap_or_default(),
        ..User::declaration(&[Platform::Linux])
    }
}

fn check_user(properties: &Properties, problems: &mut Vec<Problem>) {
    check_name(properties, problems);
    check_each(properties, &[User::groups], is_account_name, ACCOUNT_NAME_RULE, problems);
    let is_group = |text: &str| is_account_name(text) || text.parse::<u32>().is_ok();
    check_each(properties, &[User::group], is_group, ACCOUNT_NAME_RULE, problems);
    let is_field = |text: &str| !text.contains(|c: char| c == ':' || c.is_control());
    let rule = "a field of /etc/passwd holds no `:` and no control character";
    check_each(properties, &[User::shell, User::home, User::comment], is_field, rule, problems);
    let is_day = |text: &str| text == "never" || Date::parse(text).is_ok_and(|day| day.unix_days() > 0);
    check_each(
        properties,
        &[User::expires],
        is_day,
        "give a day after 1970-01-01 as year-month-day, or \"never\"",
        problems,
    );
    let is_hash =
        |hash: &str| hash == "*" || (hash.starts_with('$') && common::is_word(hash) && is_field(hash));
    if properties.text(User::password_hash).is_some_and(|hash| !is_hash(hash.trim_end())) {
        let problem = Problem::at(
            User::password_hash,
            "`password_hash` is a hash that starts with `$`, or \"*\" for none",
        );
        problems.push(problem.with_help("`openssl passwd -6` makes one; to lock a password, use `locked`"));
    }
    common::check_unset_when_absent(properties, &USER_FACTS, problems);
    common::check_unset_when_absent(properties, &[User::groups, User::create_home], problems);
    for (switch, needed) in [(User::only_groups, User::groups), (User::move_home, User::home)] {
        if properties.flag(switch) == Some(true) {
            common::check_needs(properties, switch, needed, problems);
        }
    }
    if properties.flag(User::remove_home) == Some(true) && properties.text(User::state) == Some("present") {
        problems
            .push(Problem::at(User::remove_home, "`remove_home` means nothing unless `state` is \"absent\""));
    }
}

fn user_claims(properties: &Properties) -> Option<Vec<Claim<'_>>> {
    let name = properties.text(User::name)?;
    let user = Object::new("user", name);
    let facts = USER_FACTS.into_iter().chain([User::state]);
    let mut claims: Vec<_> = facts.filter_map(|fact| user.exact(properties, fact)).collect();
    claims.extend(
        items(properties, User::groups).into_iter().flat_map(|group| membership(name, group, User::groups)),
    );
    claims.extend(properties.text(User::group).map(|group| must_exist("group", group, User::group)));
    if let (Some(groups), Some(true)) = (properties.texts(User::groups), properties.flag(User::only_groups)) {
        claims.push(user.claim(User::groups, "groups", none_but(groups)));
    }
    claims.extend(id_claim(properties, User::uid, "user id", name));
    Some(claims)
}
