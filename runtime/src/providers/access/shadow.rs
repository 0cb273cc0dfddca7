//! Passwords and their ageing, from /etc/shadow.

use std::collections::HashMap;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::machine::User;

pub(super) const PATH: &str = "/etc/shadow";

/// Days are counted from 1970. An empty field is `None`.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Password {
    /// The hash, after any `!` that locks it.
    pub field: String,
    pub changed: Option<i64>,
    pub min_days: Option<i64>,
    pub max_days: Option<i64>,
    pub warn_days: Option<i64>,
    pub inactive_days: Option<i64>,
    pub expires: Option<i64>,
}

#[derive(Clone)]
pub(super) struct Shadow(pub HashMap<String, Password>);

impl Shadow {
    pub fn parse(text: &str) -> Self {
        let entry = |line: &str| {
            let mut fields = line.split(':');
            let (name, field) = (fields.next()?.to_owned(), fields.next()?.to_owned());
            let [changed, min_days, max_days, warn_days, inactive_days, expires] =
                std::array::from_fn(|_| fields.next()?.parse().ok().filter(|days| *days >= 0));
            Some((name, Password { field, changed, min_days, max_days, warn_days, inactive_days, expires }))
        };
        // The first entry of a name wins.
        Self(text.lines().rev().filter_map(entry).collect())
    }

    pub fn of(&self, user: &User) -> Password {
        let mut password =
            self.0.get(&user.name).cloned().unwrap_or(Password { field: "*".into(), ..Default::default() });
        if user.password != "x" {
            password.field.clone_from(&user.password);
        }
        password
    }
}

impl Password {
    pub fn hash(&self) -> &str {
        self.field.trim_start_matches('!')
    }

    pub fn is_locked(&self) -> bool {
        self.field.starts_with('!')
    }

    /// Whether typing some password can match it.
    pub fn is_usable(&self) -> bool {
        !self.field.is_empty() && !self.field.starts_with(['!', '*'])
    }

    /// Whether the account has expired, or has a password that is too old and can no longer be changed.
    pub fn is_shut(&self) -> bool {
        let today = today();
        let due = self
            .changed
            .filter(|day| *day > 0)
            .zip(self.max_days)
            .map(|(day, most)| day.saturating_add(most));
        let grace = if self.is_usable() { self.inactive_days } else { Some(0) };
        self.expires.is_some_and(|day| day <= today)
            || due.zip(grace).is_some_and(|(due, grace)| due.saturating_add(grace) < today)
    }
}

pub(super) fn today() -> i64 {
    (SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() / 86_400) as i64
}
