//! `AccountPolicy`.

#[cfg(any(windows_providers, all(test, providers)))]
pub(crate) mod policy;
#[cfg(windows_providers)]
pub(crate) mod provider;
pub mod settings;

use dscc_model::Expr;

use self::settings::{SETTINGS, disagreement};
use crate::common::fold_case;
use crate::prelude::schema::*;

resource_type! {
    /// Windows' rules for passwords and lockouts, and its two built-in accounts.
    pub struct AccountPolicy<'a> {
        /// The fewest characters in a password.
        min_password_length: Option<i64> = optional(Type::Int(0, 128)),
        /// How many earlier passwords cannot be used again.
        password_history: Option<i64> = optional(Type::Int(0, 24)),
        /// How many days a password lasts before it must be changed. With 0, it never expires.
        max_password_age_days: Option<i64> = optional(Type::Int(0, 999)),
        /// For how many days a new password cannot be changed.
        min_password_age_days: Option<i64> = optional(Type::Int(0, 998)),
        /// Whether a password must mix kinds of character, and leave out its account's name.
        password_complexity: Option<bool> = optional(Type::Bool),
        /// Whether passwords are stored in a form that can be decrypted.
        reversible_encryption: Option<bool> = optional(Type::Bool),
        /// How many failed logons lock an account. With 0, no account is ever locked.
        lockout_threshold: Option<i64> = optional(Type::Int(0, 999)),
        /// How many minutes an account stays locked. With 0, it stays locked until an administrator unlocks it.
        lockout_duration_minutes: Option<i64> = optional(Type::Int(0, 99_999)),
        /// After how many minutes failed logons are forgotten.
        lockout_window_minutes: Option<i64> = optional(Type::Int(1, 99_999)),
        /// Whether the built-in Administrator can be locked too. Windows has this since October 2022.
        administrator_lockout: Option<bool> = optional(Type::Bool),
        /// Whether file sharing disconnects users when their logon hours end.
        force_logoff: Option<bool> = optional(Type::Bool),
        /// Whether anonymous users may turn SIDs into names.
        anonymous_name_lookup: Option<bool> = optional(Type::Bool),
        /// Whether the built-in Administrator account is enabled.
        administrator_enabled: Option<bool> = optional(Type::Bool),
        /// Whether the built-in Guest account is enabled.
        guest_enabled: Option<bool> = optional(Type::Bool),
        /// The name of the built-in Administrator account.
        administrator_name: Option<&'a str> = optional(Type::String),
        /// The name of the built-in Guest account.
        guest_name: Option<&'a str> = optional(Type::String),
        /// A condition under which another value passes too, for a resource that has only one setting. In it, `actual`
        /// is the value in effect, as a string.
        accept: Option<&'a Expr> = common::accept(),
    }
}

const PROPERTIES: [&str; SETTINGS.len()] = {
    let (mut names, mut at) = ([""; SETTINGS.len()], 0);
    while at < names.len() {
        names[at] = SETTINGS[at].property;
        at += 1;
    }
    names
};

pub(crate) fn schema() -> Builtin {
    Builtin {
        at_least_one_of: &PROPERTIES,
        check,
        claims,
        ..AccountPolicy::declaration(&[Platform::Windows])
    }
}

fn check(properties: &Properties, problems: &mut Vec<Problem>) {
    let known = PROPERTIES.iter().filter(|name| properties.value(name).is_some());
    if properties.has(AccountPolicy::accept) && known.count() > 1 {
        let problem = Problem::at(AccountPolicy::accept, "`accept` can judge only one setting");
        problems.push(problem.with_help("give that setting an `AccountPolicy` of its own"));
    }
    let names = [AccountPolicy::administrator_name, AccountPolicy::guest_name];
    let rule = r#"an account's name has 1 to 20 characters and none of " / \ [ ] : ; | = , + * ? < > @ %"#;
    common::check_each(properties, &names, is_account_name, rule, problems);
    if let Some((property, why)) = disagreement(|name| properties.int(name)) {
        problems.push(Problem::at(property, why));
    }
}

/// A template would read `%` as the start of a variable.
fn is_account_name(name: &str) -> bool {
    (1..=20).contains(&name.encode_utf16().count())
        && name.trim() == name
        && !name.ends_with('.')
        && !name.contains(|c: char| c.is_control() || r#""/\[]:;|=,+*?<>@%"#.contains(c))
}

fn claims(properties: &Properties) -> Vec<Claim<'_>> {
    let policy = Object::new("the", "account policy");
    let claim = |property| {
        let value = properties.value(property)?;
        let value = value.as_str().map_or_else(|| value.clone(), |name| fold_case(name).into());
        Some(policy.claim(property, property, Want::value_or_accepted(value, properties)))
    };
    PROPERTIES.into_iter().filter_map(claim).collect()
}
