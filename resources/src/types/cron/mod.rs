//! `Cron`.

#[cfg(linux_providers)]
pub(crate) mod provider;

use dscc_model::text;

use crate::common::{ACCOUNT_NAME_RULE, check_each, is_account_name, is_variable_name};
use crate::prelude::schema::*;

/// Debian's cron ignores a file with a longer command.
const LONGEST_COMMAND: usize = 998;
/// The same for a variable's name and value together.
const LONGEST_VARIABLE: usize = 995;

const NICKNAMES: [&str; 8] =
    ["@reboot", "@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually"];

struct Field {
    name: &'static str,
    first: usize,
    last: usize,
    /// For the numbers from `first` on.
    words: &'static [&'static str],
}

const FIELDS: [Field; 5] = [
    Field { name: "minute", first: 0, last: 59, words: &[] },
    Field { name: "hour", first: 0, last: 23, words: &[] },
    Field { name: "day of the month", first: 1, last: 31, words: &[] },
    Field {
        name: "month",
        first: 1,
        last: 12,
        words: &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"],
    },
    Field {
        name: "day of the week",
        first: 0,
        last: 7,
        words: &["sun", "mon", "tue", "wed", "thu", "fri", "sat"],
    },
];

resource_type! {
    /// A scheduled job.
    pub struct Cron<'a> {
        /// The name of the job and its file, which may have letters, digits, `-` and `_`.
        name: &'a str = key(Type::String),
        state: State = common::state(),
        /// Minute, hour, day of the month, month and day of the week, or a word such as `@daily`.
        schedule: Option<&'a str> = optional(Type::String),
        /// The command, as one line for `/bin/sh`.
        command: Option<&'a str> = optional(Type::String),
        /// The user that the job runs as.
        user: &'a str = optional(Type::String).with_default("root"),
        /// Variables such as `PATH` and `MAILTO`.
        env: Option<&'a Map> = optional(Type::map(Type::String)).taking_secret(),
    }
}

pub(crate) fn schema() -> Builtin {
    Builtin {
        check,
        claims: |properties| claims(properties).unwrap_or_default(),
        ..Cron::declaration(&[Platform::Linux])
    }
}

pub fn path(name: &str) -> String {
    format!("/etc/cron.d/dscc-{name}")
}

/// The job's file; `None` when it must be absent, or is still late.
pub fn content(properties: &Properties) -> Option<String> {
    let schedule = text::join(properties.text(Cron::schedule)?.split_whitespace(), " ");
    let (user, command) =
        (properties.text(Cron::user)?, properties.text(Cron::command)?.trim().replace('%', "\\%"));
    let variables = variables(properties).map(|(name, value)| match value.contains('"') {
        true => format!("{name}='{value}'\n"),
        false => format!("{name}=\"{value}\"\n"),
    });
    let variables: String = variables.collect();
    let header = "# Managed by dscc, which undoes changes made here.";
    (!properties.is_late(Cron::env)).then(|| format!("{header}\n{variables}{schedule} {user} {command}\n"))
}

fn variables(properties: &Properties) -> impl Iterator<Item = (&String, &str)> {
    let entries = properties.value(Cron::env).and_then(Value::as_map).into_iter().flatten();
    entries.map(|(name, value)| (name, value.as_str().unwrap_or_default()))
}

fn check(properties: &Properties, problems: &mut Vec<Problem>) {
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let rule = "cron ignores a file whose name has anything but letters, digits, `-` and `_`";
    check_each(properties, &[Cron::name], is_name, rule, problems);
    check_each(properties, &[Cron::user], is_account_name, ACCOUNT_NAME_RULE, problems);
    common::check_required_when_present(properties, Cron::schedule, problems);
    common::check_required_when_present(properties, Cron::command, problems);
    common::check_unset_when_absent(properties, &[Cron::schedule, Cron::command, Cron::env], problems);
    common::check_single_line(properties, &[Cron::command], problems);
    if let Some(why) = properties.text(Cron::schedule).and_then(schedule_fault) {
        problems.push(Problem::at(Cron::schedule, format!("`schedule` is wrong: {why}")));
    }
    if let Some(why) = properties.text(Cron::command).and_then(command_fault) {
        problems.push(Problem::at(Cron::command, why));
    }
    for (name, value) in variables(properties) {
        let has_both_quotes = value.contains('"') && value.contains('\'');
        if !is_variable_name(name) {
            problems.push(Problem::at(Cron::env, format!("{name:?} is not the name of a variable")));
        } else if name.len() + value.len() > LONGEST_VARIABLE {
            let message = format!(
                "cron cannot hold {name}: a name and its value take {LONGEST_VARIABLE} bytes at most"
            );
            problems.push(Problem::at(Cron::env, message));
        } else if has_both_quotes || value.contains(char::is_control) || value != value.trim_end() {
            let message = format!(
                "cron cannot hold {name}: it has a control character, a final space, or both kinds of quote"
            );
            problems.push(Problem::at(Cron::env, message));
        }
    }
}

fn command_fault(command: &str) -> Option<String> {
    if command.trim().is_empty() {
        Some("`command` is empty".into())
    } else if command.len() + command.matches('%').count() > LONGEST_COMMAND {
        Some(format!("cron takes a command of {LONGEST_COMMAND} bytes at most; put this one in a script"))
    } else if command.contains("\\%") {
        Some("write `%` without a backslash: dscc escapes it for cron".into())
    } else if command.contains("\\\\") || command.trim_end().ends_with('\\') {
        Some("crons differ on a doubled or final backslash; put this command in a script".into())
    } else {
        None
    }
}

fn schedule_fault(schedule: &str) -> Option<String> {
    let parts: Vec<_> = schedule.split_whitespace().collect();
    match parts[..] {
        [word] if NICKNAMES.contains(&word) => None,
        [_, _, days, months, "*"] if is_in_no_year(days, months) => {
            Some(format!("month {months} has no day {days}, so the job would never run"))
        }
        [_, _, _, _, _] => {
            let mut pairs = FIELDS.iter().zip(parts);
            let (Field { name, first, last, .. }, part) =
                pairs.find(|(field, part)| !part.split(',').all(|item| field.takes(item)))?;
            Some(format!(
                "{part:?} cannot be the {name}, which takes {first} to {last}, `*`, ranges and steps"
            ))
        }
        _ => Some(format!("a schedule has five fields, or is one of {}", NICKNAMES.join(", "))),
    }
}

fn is_in_no_year(days: &str, months: &str) -> bool {
    let length = |month: &str| match &*month.trim_start_matches('0').to_ascii_lowercase() {
        "2" | "feb" => 29,
        "4" | "apr" | "6" | "jun" | "9" | "sep" | "11" | "nov" => 30,
        _ => 31,
    };
    let longest = months.split(',').map(length).max().unwrap_or(31);
    days.split([',', '-']).all(|day| day.parse::<u32>().is_ok_and(|day| (longest + 1..=31).contains(&day)))
}

impl Field {
    fn takes(&self, item: &str) -> bool {
        let digits = |text: &str| if text.starts_with('+') { None } else { text.parse::<usize>().ok() };
        let number = |text: &str| {
            let named = self.words.iter().position(|word| word.eq_ignore_ascii_case(text));
            named
                .map(|index| index + self.first)
                .or(digits(text))
                .filter(|n| (self.first..=self.last).contains(n))
        };
        let (range, step) = item.split_once('/').map_or((item, None), |(range, step)| (range, Some(step)));
        let is_range = match range.split_once('-') {
            Some((from, to)) => number(from).zip(number(to)).is_some_and(|(from, to)| from <= to),
            None => range == "*" || (step.is_none() && number(range).is_some()),
        };
        is_range && step.is_none_or(|step| digits(step).is_some_and(|step| (1..=self.last).contains(&step)))
    }
}

fn claims(properties: &Properties) -> Option<Vec<Claim<'_>>> {
    let file = Object::path(path(properties.text(Cron::name)?));
    if properties.text(Cron::state)? == "absent" {
        return Some(vec![file.claim(Cron::state, KIND, Want::Is("absent".into()))]);
    }
    let mut claims = vec![file.claim(Cron::name, KIND, Want::Is("file".into()))];
    claims.extend(
        content(properties).map(|content| file.claim(Cron::command, CONTENT, Want::Is(content.into()))),
    );
    Some(claims)
}
