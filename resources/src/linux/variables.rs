//! Files of `NAME=value` lines, as pam_env and systemd read them.

use dscc_host::{Machine, Result};

use super::drop_ins::{Origin, directives};

/// Every login gets the variables of this file.
pub(crate) const LOGIN_FILE: &str = "/etc/environment";

/// The value that a line gives the variable `name`, without quotes or a comment.
pub(crate) fn assigned<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let (own, value) = line.trim_start().trim_start_matches("export ").split_once('=')?;
    let value = value.split('#').next().unwrap_or_default().trim().trim_matches(['"', '\'']);
    (own.trim() == name).then_some(value)
}

/// The last value that the lines of `text` give it.
pub(crate) fn last_value<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().rev().find_map(|line| assigned(line, name))
}

pub(crate) fn last_assignment(machine: &Machine, path: &str, name: &str) -> Result<Option<(Origin, String)>> {
    let mut lines = directives(machine, &[path.into()])?.into_iter().rev();
    Ok(lines.find_map(|(origin, line)| Some((origin, assigned(&line, name)?.into()))))
}
