//! `Cron`: a scheduled job in /etc/cron.d.

use super::{ACCOUNT_NAME_RULE, check_each, is_account_name, is_variable_name};
use crate::builtins::{Builtin, common};
use crate::claims::{CONTENT, Claim, KIND, Object, Want};
use crate::{Problem, Properties, Property, Type, Value, text};

/// Debian's cron ignores a file with a longer command.
const LONGEST_COMMAND: usize = 998;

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

pub(super) fn declaration() -> Builtin {
    Builtin {
        details: "The job is the whole of the file `/etc/cron.d/dscc-NAME`, so it cannot overwrite a package's \
            file or a user's crontab. The schedule is checked when the project is built, and `%` in the command \
            is escaped, so the shell gets the command as you wrote it.\n\n\
            A job that cron would ignore is not compliant: when no cron daemon is installed, when the user does \
            not exist, or when the file is not root's or others can write to it. A new file has mode 0600. Use \
            a `Service` to keep the daemon running.\n\n\
            Tested against Debian 12's `crontab -n`.",
        example: r#"Cron trim_logs {
  name     = "trim-logs"
  schedule = "30 3 * * sun"
  command  = "find /var/log/app -mtime +30 -delete"
  env      = { MAILTO = "" }
}"#,
        properties: vec![
            Property::key("name", Type::String, "Names the job and its file: letters, digits, `-` and `_`."),
            common::state(),
            Property::optional(
                "schedule",
                Type::String,
                "Minute, hour, day of the month, month and day of the week, or a word such as `@daily`.",
            ),
            Property::optional("command", Type::String, "One line for `/bin/sh`."),
            Property::optional("user", Type::String, "Who runs it.").with_default("root"),
            Property::optional("env", Type::map(Type::String), "Variables such as `PATH` and `MAILTO`.")
                .taking_secret(),
        ],
        check,
        claims: |properties| claims(properties).unwrap_or_default(),
        ..Builtin::new("Cron", "A scheduled job.")
    }
}

pub fn path(properties: &Properties) -> Option<String> {
    Some(format!("/etc/cron.d/dscc-{}", properties.text("name")?))
}

/// The job's file; `None` when it must be absent, or is still late.
pub fn content(properties: &Properties) -> Option<String> {
    let schedule = text::join(properties.text("schedule")?.split_whitespace(), " ");
    let (user, command) = (properties.text("user")?, properties.text("command")?.trim().replace('%', "\\%"));
    let variables = variables(properties).map(|(name, value)| match value.contains('"') {
        true => format!("{name}='{value}'\n"),
        false => format!("{name}=\"{value}\"\n"),
    });
    let variables: String = variables.collect();
    let header = "# Managed by dscc, which undoes changes made here.";
    (!properties.is_late("env")).then(|| format!("{header}\n{variables}{schedule} {user} {command}\n"))
}

fn variables(properties: &Properties) -> impl Iterator<Item = (&String, &str)> {
    let entries = properties.value("env").and_then(Value::as_map).into_iter().flatten();
    entries.map(|(name, value)| (name, value.as_str().unwrap_or_default()))
}

fn check(properties: &Properties, problems: &mut Vec<Problem>) {
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let rule = "cron ignores a file whose name has anything but letters, digits, `-` and `_`";
    check_each(properties, &["name"], is_name, rule, problems);
    check_each(properties, &["user"], is_account_name, ACCOUNT_NAME_RULE, problems);
    common::check_required_when_present(properties, "schedule", problems);
    common::check_required_when_present(properties, "command", problems);
    common::check_unset_when_absent(properties, &["schedule", "command", "env"], problems);
    common::check_single_line(properties, &["command"], problems);
    if let Some(why) = properties.text("schedule").and_then(schedule_fault) {
        problems.push(Problem::at("schedule", format!("`schedule` is wrong: {why}")));
    }
    if let Some(why) = properties.text("command").and_then(command_fault) {
        problems.push(Problem::at("command", why));
    }
    for (name, value) in variables(properties) {
        let has_both_quotes = value.contains('"') && value.contains('\'');
        if !is_variable_name(name) {
            problems.push(Problem::at("env", format!("{name:?} is not the name of a variable")));
        } else if has_both_quotes || value.contains(char::is_control) || value != value.trim_end() {
            let message = format!(
                "cron cannot hold {name}: it has a control character, a final space, or both kinds of quote"
            );
            problems.push(Problem::at("env", message));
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

impl Field {
    fn takes(&self, item: &str) -> bool {
        let digits = |text: &str| text.parse::<usize>().ok().filter(|_| !text.starts_with('+'));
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
    let file = Object::path(path(properties)?);
    if properties.text("state")? == "absent" {
        return Some(vec![file.claim("state", KIND, Want::Is("absent".into()))]);
    }
    let mut claims = vec![file.claim("name", KIND, Want::Is("file".into()))];
    claims
        .extend(content(properties).map(|content| file.claim("command", CONTENT, Want::Is(content.into()))));
    Some(claims)
}
