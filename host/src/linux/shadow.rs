//! Passwords and their ageing, from /etc/shadow.

use std::collections::HashMap;

use dscc_model::scalars::Date;

use crate::machine::User;
use crate::{Machine, Result};

pub const PATH: &str = "/etc/shadow";

/// Days are counted from 1970. An empty field is `None`.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Password {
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
pub struct Shadow(pub HashMap<String, Password>);

impl Shadow {
    pub fn read(machine: &Machine) -> Result<Self> {
        Ok(Self::parse(&machine.read_text(PATH)?.unwrap_or_default()))
    }

    pub fn parse(text: &str) -> Self {
        let entry = |line: &str| {
            let fields: Vec<_> = line.trim_start().split(':').collect();
            // The C library passes over an entry that is cut short, or has anything else for a number.
            let (&[name, field, ..], 5 | 8 | 9) = (&fields[..], fields.len()) else { return None };
            let (name, field, mut numbers) = (name.to_owned(), field.to_owned(), [None; 6]);
            for (number, text) in numbers.iter_mut().zip(&fields[2..]) {
                if !text.is_empty() {
                    *number = Some(text.trim_start().parse().ok()?).filter(|days| *days >= 0);
                }
            }
            let [changed, min_days, max_days, warn_days, inactive_days, expires] = numbers;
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

    /// The last day on which the account is open; `None` when no such day is coming.
    ///
    /// PAM has even a key login change a password that is too old. That ends the logins of an account which
    /// cannot do so, while any other is shut only if it has already let the days of grace pass.
    pub fn last_day(&self) -> Option<i64> {
        /// The account tools write 99999 for no limit, and take anything from here on to mean that.
        const NO_LIMIT: i64 = 10_000;
        let limit = self.max_days.filter(|days| *days < NO_LIMIT);
        let can_be_changed = self.is_usable() && limit.is_none_or(|most| self.min_days <= Some(most));
        let aged = match (self.changed, limit) {
            // Day 0 asks for a change at the next login.
            (Some(0), _) => (!self.is_usable()).then_some(0),
            // Some versions of PAM count a missing day from 1970.
            (changed, Some(most)) if !can_be_changed => Some(changed.unwrap_or(0).saturating_add(most)),
            (Some(changed), Some(most)) => self
                .inactive_days
                .map(|grace| changed.saturating_add(most).saturating_add(grace))
                .filter(|day| *day < today()),
            _ => None,
        };
        aged.into_iter().chain(self.expires.map(|day| day - 1)).min()
    }
}

pub fn today() -> i64 {
    (crate::unix_seconds() / 86_400) as i64
}

pub fn calendar_day(days: i64) -> String {
    Date::from_unix_days(days).map_or_else(|| format!("day {days}"), |day| day.to_string())
}
