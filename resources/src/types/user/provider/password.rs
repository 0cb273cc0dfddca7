//! An account's line of the shadow file: its password, its lock and its ageing.

use dscc_model::scalars::Date;

use super::super::{Desired, User};
use crate::linux::accounts::run;
use crate::linux::shadow::{self, Password};
use crate::prelude::provider::*;

pub(super) type Days = fn(&mut Password) -> &mut Option<i64>;

/// Each property of ageing, with the option of `chage` and the field that it sets.
pub(super) const AGEING: [(&str, &str, Days); 5] = [
    (User::min_days, "--mindays", |password| &mut password.min_days),
    (User::max_days, "--maxdays", |password| &mut password.max_days),
    (User::warn_days, "--warndays", |password| &mut password.warn_days),
    (User::inactive_days, "--inactive", |password| &mut password.inactive_days),
    (User::expires, "--expiredate", |password| &mut password.expires),
];

pub(super) fn manages_password(desired: &Desired) -> bool {
    desired.locked.is_some()
        || desired.password_hash.is_some()
        || wanted_ageing(desired).iter().any(Option::is_some)
}

/// In the order of [`AGEING`], with -1 for no limit.
pub(super) fn wanted_ageing(user: &User) -> [Option<i64>; 5] {
    let expires = user.expires.map(|day| Date::parse(day).map_or(-1, Date::unix_days));
    [user.min_days, user.max_days, user.warn_days, user.inactive_days, expires]
}

pub(super) fn wanted_password(desired: &Desired, old: &Password) -> Password {
    let hash = desired.password_hash.map_or(old.hash(), str::trim_end);
    let was_unset = matches!(old.hash(), "" | "*");
    let mut new = old.clone();
    // The `!` of an account that never had a password does not lock the one that it is given.
    new.field = match desired.locked.unwrap_or(old.is_locked() && (hash == old.hash() || !was_unset)) {
        true if hash == old.hash() && (old.is_locked() || hash.starts_with('*')) => old.field.clone(),
        true => format!("!{hash}"),
        false if hash.is_empty() && old.is_locked() => "*".into(),
        false => hash.into(),
    };
    if hash != old.hash() {
        new.changed = Some(shadow::today());
    }
    for ((_, _, field), days) in AGEING.iter().zip(wanted_ageing(desired)) {
        if let Some(days) = days {
            *field(&mut new) = Some(days).filter(|days| *days >= 0);
        }
    }
    new
}

pub(super) fn judge_password(
    subject: &str,
    desired: &Desired,
    mut actual: Password,
    findings: &mut Findings,
) {
    let mut wanted = wanted_password(desired, &actual);
    if desired.password_hash.is_some() {
        let passes = actual.hash() == wanted.hash();
        findings
            .judge(subject, "password_hash", passes, Term::Secret, Term::Secret)
            .labelled("its password hash");
    }
    if let Some(locked) = desired.locked {
        let passes = actual.is_locked() == wanted.is_locked();
        let state = match actual.is_locked() {
            true => "locked",
            false if actual.field.starts_with('*') => "unusable",
            false => "not locked",
        };
        findings
            .judge(subject, "locked", passes, state, if locked { "locked" } else { "not locked" })
            .labelled("its password");
    }
    for ((name, _, field), _) in
        AGEING.into_iter().zip(wanted_ageing(desired)).filter(|(_, days)| days.is_some())
    {
        let text = |days: Option<i64>| match (name, days) {
            (User::expires, None) => "never".into(),
            (User::expires, Some(day)) => shadow::calendar_day(day),
            (_, days) => days.unwrap_or(-1).to_string(),
        };
        findings.compare(subject, name, text(*field(&mut actual)), text(*field(&mut wanted)));
    }
}

pub(super) fn set_password(writer: &Writer, name: &str, mut old: Password, mut new: Password) -> Result<()> {
    if new.hash() != old.hash() {
        // On its input, since arguments show in the process list.
        let program = Program::new("chpasswd").arg("--encrypted").stdin(format!("{name}:{}\n", new.field));
        writer.run(program)?.checked()?;
    } else if new.field != old.field {
        let option = if new.is_locked() { "--lock" } else { "--unlock" };
        // Each call adds or removes one `!`.
        (0..old.field.len().abs_diff(new.field.len()))
            .try_for_each(|_| run(writer, "usermod", [option], name))?;
    }
    let mut options = Vec::new();
    for (_, option, field) in AGEING {
        if field(&mut old) != field(&mut new) {
            options.extend([option.into(), field(&mut new).unwrap_or(-1).to_string()]);
        }
    }
    if options.is_empty() { Ok(()) } else { run(writer, "chage", options, name) }
}
