//! `UserRight`.

pub mod accounts;
#[cfg(any(windows_providers, all(test, providers)))]
pub(crate) mod policy;
#[cfg(windows_providers)]
pub(crate) mod provider;
pub mod rights;

use dscc_model::text;

use self::accounts::Account;
use crate::common::{MEMBERS, items};
use crate::prelude::schema::*;

resource_type! {
    /// The accounts that hold one of Windows' privileges or logon rights.
    pub struct UserRight<'a> {
        /// The right, such as `SeDebugPrivilege` or `SeDenyNetworkLogonRight`.
        right: &'a str = key(Type::String),
        /// The accounts that must hold the right. It is taken from any others.
        members: Option<Vec<&'a str>> = optional(Type::set(Type::String)),
        /// Accounts that must hold the right. Any others keep it.
        includes: Option<Vec<&'a str>> = optional(Type::set(Type::String)),
        /// Accounts that must not hold the right.
        excludes: Option<Vec<&'a str>> = optional(Type::set(Type::String)),
        /// The only accounts that may hold the right. It is taken from any others, but is not given to these.
        allowed: Option<Vec<&'a str>> = optional(Type::set(Type::String)),
        /// What to do about a name that the machine does not know. `"pass"` leaves it out, and `"fail"` makes the
        /// resource unknown.
        if_missing: IfMissing = common::if_missing(),
    }
}

const LISTS: [&str; 4] = [UserRight::members, UserRight::includes, UserRight::excludes, UserRight::allowed];

pub(crate) fn schema() -> Builtin {
    Builtin { at_least_one_of: &LISTS, check, claims, ..UserRight::declaration(&[Platform::Windows]) }
}

fn check(properties: &Properties, problems: &mut Vec<Problem>) {
    if let Some(right) = properties.text(UserRight::right)
        && rights::find(right).is_none()
    {
        let problem = Problem::at(UserRight::right, format!("{right:?} is not a user right"));
        problems.push(problem.with_help(match text::closest(right, rights::ALL) {
            Some(meant) => format!("did you mean \"{meant}\"?"),
            None => "give the name that is the same in every language, such as \"SeDebugPrivilege\"".into(),
        }));
    }
    common::check_each(properties, &LISTS, |name| Account::parse(name).is_some(), accounts::RULE, problems);
    for other in &LISTS[1..] {
        common::check_exclusive(properties, &[UserRight::members, other], problems);
    }
    let (excluded, allowed) =
        (identities(properties, UserRight::excludes), identities(properties, UserRight::allowed));
    for name in items(properties, UserRight::includes) {
        let Some(account) = Account::parse(name).map(|account| account.identity()) else { continue };
        if excluded.contains(&account) {
            problems
                .push(Problem::at(UserRight::excludes, format!("{name:?} is both included and excluded")));
        } else if properties.value(UserRight::allowed).is_some() && !allowed.contains(&account) {
            problems.push(Problem::at(UserRight::allowed, format!("{name:?} is included, but not allowed")));
        }
    }
}

fn identities(properties: &Properties, list: &str) -> Vec<String> {
    items(properties, list).into_iter().filter_map(Account::parse).map(|account| account.identity()).collect()
}

fn claims(properties: &Properties) -> Vec<Claim<'_>> {
    let Some(right) = properties.text(UserRight::right).and_then(rights::find) else { return Vec::new() };
    let right = Object::new("user right", right);
    let mut claims = Vec::new();
    for list in [UserRight::members, UserRight::includes] {
        let wants = identities(properties, list).into_iter().map(|account| Want::Includes(account.into()));
        claims.extend(wants.map(|want| right.claim(list, MEMBERS, want)));
    }
    for account in identities(properties, UserRight::excludes) {
        claims.push(right.claim(UserRight::excludes, MEMBERS, Want::lacks(account)));
    }
    for list in [UserRight::members, UserRight::allowed] {
        if properties.value(list).is_some() {
            let listed = identities(properties, list);
            let test = move |account: &str| !listed.iter().any(|it| it == account);
            claims.push(right.claim(list, MEMBERS, Want::excludes("", test)));
        }
    }
    claims
}
