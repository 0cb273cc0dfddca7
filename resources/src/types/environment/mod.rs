//! `Environment`.

#[cfg(windows_providers)]
pub(crate) mod provider;
#[cfg(windows_providers)]
mod undo;

use super::registry::keys::KeyName;
use super::registry::{DATA_ASPECT, presence_claims, value_object};
use crate::common::{fold_case, items};
use crate::prelude::schema::*;

resource_type! {
    /// One of the machine's environment variables on Windows.
    pub struct Environment<'a> {
        /// The variable.
        name: &'a str = key(Type::String),
        state: State = common::state(),
        /// Its whole value.
        value: Option<&'a str> = optional(Type::String),
        /// The entries that a list such as `Path` must have. Missing ones go at its end, in this order.
        includes: Option<Vec<&'a str>> = optional(Type::list(Type::String)),
        /// The entries that such a list must not have.
        excludes: Option<Vec<&'a str>> = optional(Type::list(Type::String)),
    }
}

const KEY: KeyName =
    KeyName { is_of_users: false, path: r"SYSTEM\CurrentControlSet\Control\Session Manager\Environment" };
const WANTED: [&str; 3] = [Environment::value, Environment::includes, Environment::excludes];
const ENTRIES_ASPECT: &str = "entries";
const VITAL: [&str; 4] = ["path", "pathext", "comspec", "windir"];

pub(crate) fn schema() -> Builtin {
    Builtin { check, claims, ..Environment::declaration(&[Platform::Windows]) }
}

fn check(properties: &Properties, problems: &mut Vec<Problem>) {
    let lists = [Environment::includes, Environment::excludes];
    let is_name = |name: &str| !name.is_empty() && name.trim() == name && !name.contains(['=', '%']);
    let rule = "a variable's name is not blank, and holds no `=` or `%`";
    common::check_each(properties, &[Environment::name], is_name, rule, problems);
    let is_entry = |entry: &str| !entry_identity(entry).is_empty() && !entry.contains(';');
    common::check_each(properties, &lists, is_entry, "an entry is not blank, and holds no `;`", problems);
    common::check_single_line(properties, &[Environment::name], problems);
    common::check_single_line(properties, &WANTED, problems);
    common::check_something_is_wanted(properties, &WANTED, problems);
    common::check_unset_when_absent(properties, &WANTED, problems);
    for list in lists {
        common::check_exclusive(properties, &[Environment::value, list], problems);
    }
    let excluded = items(properties, Environment::excludes);
    let is_excluded =
        |entry: &&str| excluded.iter().any(|other| entry_identity(other) == entry_identity(entry));
    if let Some(both) = items(properties, Environment::includes).into_iter().find(is_excluded) {
        problems.push(Problem::at(Environment::excludes, format!("{both:?} is both included and excluded")));
    }
    if let Some(name) = properties.text(Environment::name)
        && properties.is_absent()
        && VITAL.contains(&&*fold_case(name))
    {
        problems
            .push(Problem::at(Environment::state, format!("Windows needs {name}, so it is never deleted")));
    }
}

/// Windows finds the same folder whatever its case, its quotes or a backslash at its end.
fn entry_identity(entry: &str) -> String {
    fold_case(entry.trim().trim_matches('"').replace('/', r"\").trim_end_matches('\\'))
}

/// A variable is a registry value, so these meet the claims of a `Registry` too.
fn claims(properties: &Properties) -> Vec<Claim<'_>> {
    let (Some(name), Some(state)) = (properties.text(Environment::name), properties.text(Environment::state))
    else {
        return Vec::new();
    };
    let key = KEY.identity(false);
    let variable = value_object(&key, name);
    let mut claims = Vec::new();
    if state == "absent" || properties.has(Environment::value) || properties.has(Environment::includes) {
        claims = presence_claims(&key, name, state, Environment::name);
    }
    if let Some(value) = properties.text(Environment::value) {
        claims.push(variable.claim(Environment::value, DATA_ASPECT, Want::Is(value.into())));
    }
    for (list, is_wanted) in [(Environment::includes, true), (Environment::excludes, false)] {
        for entry in items(properties, list).into_iter().map(entry_identity) {
            let member =
                if is_wanted { Want::Includes(entry.clone().into()) } else { Want::lacks(entry.clone()) };
            claims.push(variable.claim(list, ENTRIES_ASPECT, member));
            let fits = move |whole: &Value| {
                whole.to_text().split(';').any(|it| entry_identity(it) == entry) == is_wanted
            };
            claims.push(variable.claim(list, DATA_ASPECT, Want::meets(fits)));
        }
    }
    claims
}
