//! Credentials that only their name gives away, as in `db_password=…`.

use std::ops::Range;

use super::{Author, MASK, run};

/// A name that ends in one of these holds a credential.
const ENDINGS: [&str; 22] = [
    "password",
    "passwd",
    "passphrase",
    "pass",
    "pwd",
    "pw",
    "secret",
    "secrets",
    "token",
    "authtok",
    "credential",
    "credentials",
    "key",
    "psk",
    "salt",
    "signature",
    "community",
    "cookie",
    "webhook",
    "connectionstring",
    "authorization",
    "auth",
];
/// These end like a credential's name. A bare `key` is usually a label, as in an audit rule.
const LOOKALIKES: [&str; 7] =
    ["bypass", "proxypass", "publickey", "pubkey", "hostkey", "gpgkey", "primarykey"];
/// A name with one of these anywhere holds a credential too, unless it ends in one of `QUALITIES`.
const MENTIONS: [&str; 6] = ["password", "passwd", "passphrase", "secret", "apikey", "webhook"];
/// These count only as words of their own.
const SHORT_MENTIONS: [&str; 4] = ["pass", "pwd", "pw", "token"];
const QUALITIES: [&str; 11] = [
    "authentication",
    "algorithm",
    "encryption",
    "method",
    "methods",
    "type",
    "policy",
    "file",
    "dir",
    "name",
    "program",
];
const SWITCHES: [&str; 12] =
    ["", "0", "1", "yes", "no", "true", "false", "on", "off", "none", "enabled", "disabled"];
const FOLDERS: [&str; 9] =
    ["/etc/", "/root/", "/home/", "/var/", "/usr/", "/opt/", "/run/", "/srv/", "/tmp/"];
/// No name is longer, which bounds the look back from each `=`.
const LONGEST_NAME: usize = 80;

/// Whether a setting, option or variable of this name and value is likely to be a credential.
pub fn is_credential(name: &str, value: &str) -> bool {
    let value = unquoted(value);
    let name = name.to_ascii_lowercase();
    let letters: String = name.chars().filter(char::is_ascii_alphabetic).collect();
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| letters.ends_with(ending));
    let is_named = if letters == "key" || ends_in(&LOOKALIKES) {
        false
    } else if ends_in(&ENDINGS) || name.rsplit(['_', '-', '.', ' ']).next() == Some("pin") {
        true
    } else {
        // A number under such a name is a limit, as in `PASS_MAX_DAYS`.
        let is_word = name.split(['_', '-', '.']).any(|word| SHORT_MENTIONS.contains(&word));
        let is_mentioned =
            MENTIONS.iter().any(|word| letters.contains(word)) || (is_word && value.parse::<i64>().is_err());
        is_mentioned && !ends_in(&QUALITIES) && !is_harmless(value)
    };
    is_named && !is_switch(value) && !FOLDERS.iter().any(|folder| value.starts_with(folder))
}

/// Whether a value is too common to be anyone's secret: a switch, or a number of up to three digits.
pub fn is_harmless(value: &str) -> bool {
    let value = unquoted(value);
    is_switch(value) || value.parse::<i16>().is_ok_and(|number| (-1..1000).contains(&number))
}

fn is_switch(value: &str) -> bool {
    SWITCHES.iter().any(|switch| switch.eq_ignore_ascii_case(value))
}

fn unquoted(value: &str) -> &str {
    value.trim().trim_matches(['"', '\''])
}

/// The values of `name=value`, `--name value`, `Bearer value` and, in a program's text, `name: value`.
pub(super) fn find_named(text: &str, author: Author) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    let mut add = |name: &str, start: usize, is_spaced: bool| {
        // The name is tried first, since finding the end of every value would take quadratic time.
        if found.last().is_none_or(|last| start >= last.end) && is_credential(name, "anything") {
            let range = value_at(text, start, is_spaced);
            let value = &text[range.clone()];
            let is_pattern = value.len() <= 3 && !value.contains(char::is_alphanumeric);
            if is_credential(name, value) && !is_pattern && !value.starts_with(MASK) {
                found.push(range);
            }
        }
    };
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'=' | b':' if byte == b'=' || author == Author::Program => {
                let (before, after) = (&text[..at], &text[at + 1..]);
                let Some(name) = name_before(before, byte) else { continue };
                let after = after.strip_prefix('>').unwrap_or(after);
                let value = after.trim_start_matches([' ', '\t']);
                let is_spaced = value.len() < after.len();
                // In `password= user=x`, the password is empty.
                let is_empty = is_spaced && byte == b'=' && !before.ends_with([' ', '\t']);
                if !is_empty && !value.starts_with('=') {
                    add(name, text.len() - value.len(), is_spaced);
                }
            }
            b'-' if text[at..].starts_with("--") && text[..at].ends_with(' ') => {
                let end = at + run(&text[at..], is_in_name);
                if text[end..].starts_with(' ') && !text[end..].starts_with(" -") {
                    add(&text[at..end], end + 1, false);
                }
            }
            b'B' if text[at..].starts_with("Bearer ") => add("token", at + "Bearer ".len(), false),
            _ => {}
        }
    }
    found
}

/// The passwords of `user:password@host`, as in a mount's source, and of Samba's `user=name%password`.
pub(super) fn find_after_users(text: &str) -> Vec<Range<usize>> {
    if !text.contains(['@', '%']) {
        return Vec::new();
    }
    let password = |word: &str| {
        if let Some(("user" | "username", login)) = word.split_once('=') {
            return Some(word.len() - login.split_once('%')?.1.len()..word.len());
        }
        let (login, host) = word.rsplit_once('@')?;
        let (user, _) = login.split_once(':')?;
        let is_other = user == "mailto" || host.starts_with("sha256:") || login.contains('/');
        (!is_other && user.len() + 1 < login.len()).then(|| user.len() + 1..login.len())
    };
    let (mut found, mut start) = (Vec::new(), 0);
    for word in text.split([' ', '\t', '\n', ',', '`', '"']) {
        found.extend(password(word).map(|range| start + range.start..start + range.end));
        start += word.len() + 1;
    }
    found
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.".contains(c)
}

fn name_before(before: &str, separator: u8) -> Option<&str> {
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(LONGEST_NAME))..];
    let near = near.trim_end_matches([' ', '\t', '"', '\'', '\\', ']']);
    let rest = near.trim_end_matches(is_in_name);
    let name = &near[rest.len()..];
    // Programs start a message with a path or with their own name, as in `chpasswd: line 1`.
    let is_speaker =
        rest.ends_with('/') || ["auth", "passwd", "chpasswd", "gpasswd", "htpasswd"].contains(&name);
    if separator == b':' && is_speaker { None } else { Some(name) }
}

/// A quoted value ends at its quote, one set off by spaces with its line, and any other with its word.
fn value_at(text: &str, start: usize, is_spaced: bool) -> Range<usize> {
    let rest = &text[start..];
    if let Some(quote) = ["\"", "'", "\\\""].into_iter().find(|quote| rest.starts_with(quote)) {
        let inside = &rest[quote.len()..];
        let mut ends = inside.match_indices(quote).map(|(at, _)| at);
        let length = ends.find(|at| !inside[..*at].ends_with('\\')).unwrap_or(inside.len());
        return start + quote.len()..start + quote.len() + length;
    }
    let is_end = |(at, c): &(usize, char)| match c {
        '\n' | '\r' | '`' => true,
        ' ' | '\t' => !is_spaced,
        // A password can hold these too, so they end it only before another setting.
        ',' | ';' | '&' => {
            let next = &rest[at + 1..];
            next.is_empty() || next.starts_with(' ') || next[run(next, is_in_name)..].starts_with('=')
        }
        _ => false,
    };
    start..start + rest.char_indices().find(is_end).map_or(rest.len(), |(at, _)| at)
}
