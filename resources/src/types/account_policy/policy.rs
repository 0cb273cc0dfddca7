//! Compares and corrects the `[System Access]` section of the security policy.

use std::collections::BTreeMap;

use dscc_host::undo::Key;
use dscc_host::{Error, Result};
use dscc_model::{Findings, Properties, Term, Value};
use serde_json::json;

use super::AccountPolicy;
use super::settings::{GROUPS, SETTINGS, disagreement};
use crate::common::fold_case;
use crate::providers::undo::{Obstacles, Undo, aspect_key};
use crate::security_policy::SecurityPolicy;
use crate::security_policy::logons::{self, Change};
use crate::types::user_right::accounts::ADMINISTRATOR;

/// By property.
pub(crate) type Values = BTreeMap<&'static str, Value>;
/// An instance's `accept`.
pub(crate) type Accepts<'a> = &'a dyn Fn(&str) -> Result<bool>;

/// An export leaves these out while the threshold is 0.
const TIMED: [&str; 2] = [AccountPolicy::lockout_duration_minutes, AccountPolicy::lockout_window_minutes];

fn read(system: &impl SecurityPolicy) -> Result<Values> {
    let (template, mut values) = (system.export()?, Values::new());
    let lines =
        template.lines().map(str::trim).skip_while(|line| !line.eq_ignore_ascii_case("[System Access]"));
    for (key, text) in
        lines.skip(1).take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='))
    {
        if let Some(setting) = SETTINGS.iter().find(|setting| setting.key.eq_ignore_ascii_case(key.trim())) {
            let odd = || Error::new(format!("`secedit` exported a {} that is not a number", setting.key));
            values.insert(setting.property, setting.value_of(text).ok_or_else(odd)?);
        }
    }
    if !values.contains_key(AccountPolicy::lockout_threshold) {
        return Err(Error::new("`secedit` exported no account policy"));
    }
    Ok(values)
}

fn given(properties: &Properties) -> impl Iterator<Item = (&'static str, &Value)> {
    SETTINGS.iter().filter_map(|setting| Some((setting.property, properties.value(setting.property)?)))
}

fn is_same(actual: &Value, wanted: &Value) -> bool {
    fold_case(&actual.to_text()) == fold_case(&wanted.to_text())
}

pub(crate) fn test(
    system: &impl SecurityPolicy,
    properties: &Properties,
    accepts: Accepts,
    findings: &mut Findings,
) -> Result<()> {
    let in_effect = read(system)?;
    let never_locks = in_effect[AccountPolicy::lockout_threshold] == Value::Int(0);
    for (property, wanted) in given(properties) {
        let actual = in_effect.get(property);
        let is_exact = actual.is_some_and(|actual| is_same(actual, wanted));
        let passes = is_exact || actual.map_or(Ok(false), |actual| accepts(&actual.to_text()))?;
        let shown = Term::from(actual.map(Value::to_text));
        let finding = findings.judge("the account policy", property, passes, shown, wanted.to_text());
        match actual {
            Some(_) if is_exact => finding,
            Some(_) => finding.tolerated(),
            None if never_locks && GROUPS[1].contains(&property) => {
                finding.remarking("no account is ever locked")
            }
            None => finding.unfixable().remarking("this Windows does not have that setting"),
        };
    }
    Ok(())
}

/// The settings of an instance that must change.
pub(crate) fn drifted(
    system: &impl SecurityPolicy,
    properties: &Properties,
    accepts: Accepts,
) -> Result<Values> {
    let mut findings = Findings::default();
    test(system, properties, accepts, &mut findings)?;
    let has_drifted = |name: &str| {
        findings.all.iter().any(|it| it.property == name && it.outcome == dscc_model::Outcome::Drift)
    };
    Ok(given(properties)
        .filter(|(name, _)| has_drifted(name))
        .map(|(name, value)| (name, value.clone()))
        .collect())
}

/// `of_others` gives the changes that the configuration's other instances want.
pub(crate) fn set(
    system: &impl SecurityPolicy,
    changes: Values,
    of_others: impl Fn() -> Result<Values>,
) -> Result<()> {
    if changes.get(AccountPolicy::administrator_enabled) == Some(&false.into()) {
        logons::guard(system, &Change::Disabling(&format!("{}-{ADMINISTRATOR}", system.machine_sid()?)))?;
    }
    system.configure(&template(&completed(changes, &read(system)?, of_others)?))
}

/// The changes, with all that Windows must be told together with them.
fn completed(
    mut changes: Values,
    in_effect: &Values,
    of_others: impl Fn() -> Result<Values>,
) -> Result<Values> {
    for group in GROUPS {
        if !group.iter().any(|name| changes.contains_key(name)) {
            continue;
        }
        let mut together = with_group(group, &changes, in_effect);
        if obstacle(&together).is_some() || lacks_times(&together) {
            let mut wanted = of_others()?;
            wanted.extend(changes.clone());
            together = with_group(group, &wanted, in_effect);
        }
        if let Some(why) = obstacle(&together) {
            return Err(Error::new(format!("Windows would refuse it: {why}; set both")));
        }
        changes.extend(together);
    }
    Ok(changes)
}

fn setting_key(property: &str) -> Key {
    aspect_key("the", "account policy", property)
}

/// For the same arguments as [`set`]. The times of a lockout that was off are not known, and do not matter while it is.
pub(crate) fn undo(
    system: &impl SecurityPolicy,
    changes: Values,
    of_others: impl Fn() -> Result<Values>,
) -> Result<Undo> {
    let (in_effect, mut undo) = (read(system)?, Undo::covering_programs());
    for (property, new) in completed(changes, &in_effect, of_others)? {
        if let Some(old) = in_effect.get(property).filter(|old| !is_same(old, &new)) {
            let [before, after] = [old, &new].map(|value| json!({ property: value.to_json() }));
            let what = format!("a change to `{property}` in the account policy");
            undo.part(setting_key(property), what, AccountPolicy::TYPE_NAME, before, after);
        }
    }
    Ok(undo)
}

/// An earlier value may not go with another setting that is still wanted.
pub(crate) fn obstacles(system: &impl SecurityPolicy, properties: &Properties) -> Result<Obstacles> {
    let (in_effect, mut keys) = (read(system)?, Vec::new());
    let changes: Values = given(properties).map(|(name, value)| (name, value.clone())).collect();
    for group in GROUPS.iter().filter(|group| group.iter().any(|name| changes.contains_key(name))) {
        let mut together = in_effect.clone();
        together.retain(|name, _| group.contains(name));
        together.extend(changes.clone());
        if obstacle(&together).is_some() {
            keys.extend(
                group
                    .iter()
                    .filter(|name| **name != AccountPolicy::lockout_threshold)
                    .map(|name| setting_key(name)),
            );
        }
    }
    Ok(Obstacles::keys(keys))
}

/// All that a template should say of a group, since Windows checks its settings as a whole.
fn with_group(group: &[&'static str], changes: &Values, in_effect: &Values) -> Values {
    let stops_locking = changes.get(AccountPolicy::lockout_threshold) == Some(&Value::Int(0));
    let value = |name: &str| match changes.get(name) {
        None if stops_locking && GROUPS[1].contains(&name) => None,
        changed => changed.or(in_effect.get(name)).cloned(),
    };
    group.iter().filter_map(|name| Some((*name, value(name)?))).collect()
}

fn obstacle(values: &Values) -> Option<String> {
    disagreement(|name| values.get(name)?.as_int()).map(|(_, why)| why)
}

/// Whether locking starts with times that the export has not shown, and that may not fit those that are given.
fn lacks_times(values: &Values) -> bool {
    values.contains_key(AccountPolicy::lockout_threshold)
        && !TIMED.iter().all(|name| values.contains_key(name))
}

fn template(values: &Values) -> String {
    let mut text =
        String::from("[Unicode]\r\nUnicode=yes\r\n[Version]\r\nsignature=\"$CHICAGO$\"\r\nRevision=1\r\n");
    text += "[System Access]\r\n";
    for setting in &SETTINGS {
        if let Some(value) = values.get(setting.property) {
            text += &format!("{} = {}\r\n", setting.key, setting.text_of(value));
        }
    }
    text
}
