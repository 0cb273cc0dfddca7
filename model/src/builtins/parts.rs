//! `Line` and `Block`: parts of a file that something else may own.

use std::cell::LazyCell;

use super::{Builtin, common};
use crate::blanks::is_blank;
use crate::claims::{CONTENT, Claim, LINES, Object, Want};
use crate::edits::{BlockEdit, LineEdit, Lines, is_marker};
use crate::{Problem, Properties, Property, Type, scalars};

pub(super) fn line() -> Builtin {
    Builtin {
        details: "With `match`, the file must end up with `line` and no other line that matches: the first match \
            is replaced and later ones are removed, so a later line cannot quietly override yours. With \
            `state = \"absent\"`, every line that equals `line` or matches `match` is removed. A `match` that is \
            blank or matches every line is an error.\n\n\
            Every other byte is kept, and a new line gets the file's own line ends. `insert_after` and \
            `insert_before` only place a new line, and it is an error if they match nothing. A missing file is \
            made with mode 0644.\n\n\
            A new line never lands inside a `Block`, or between lines that a `\\` at the end joins. An edit that would \
            cut such lines apart is refused, and so is a file with a carriage return inside a line.",
        example: r#"Line keyboard {
  path  = "/etc/default/keyboard"
  line  = 'XKBLAYOUT="gb"'
  match = '^XKBLAYOUT='
}"#,
        properties: with_shared([
            Property::optional("line", Type::String, "The whole line, without its end.").taking_secret(),
            Property::optional("match", Type::Regex, "A pattern for the lines that `line` replaces."),
        ]),
        at_least_one_of: &["line", "match"],
        check: |properties, problems| {
            check_shared(properties, problems);
            common::check_single_line(properties, &["line"], problems);
            if properties.has("match") {
                common::check_required_when_present(properties, "line", problems);
            }
            check_match(properties, problems);
            if properties.has("match") || properties.is_absent() {
                common::check_not_blank(properties, &["line"], problems);
            }
        },
        claims: line_claims,
        ..Builtin::new("Line", "One line of a text file.")
    }
}

pub(super) fn block() -> Builtin {
    Builtin {
        details: "The block stands between the lines `# BEGIN dscc NAME` and `# END dscc NAME`. Every byte outside \
            them is kept. A file with only one of the markers, with two blocks of one name, or with another block's marker \
            between them is unknown and is not touched. A new block is placed as a `Line` is. A missing file is made with mode 0644.",
        example: r#"Block history {
  path    = "/etc/bash.bashrc"
  name    = "history"
  content = '''
    HISTSIZE=10000
    HISTTIMEFORMAT='%F %T '
    '''
}"#,
        properties: with_shared([
            Property::key("name", Type::String, "Tells this block from others in the file."),
            Property::optional("content", Type::String, "The lines between the markers.").taking_secret(),
            Property::optional("comment", Type::String, "What starts a comment in this file.")
                .with_default("#"),
        ]),
        check: |properties, problems| {
            check_shared(properties, problems);
            common::check_single_line(properties, &["name", "comment"], problems);
            common::check_required_when_present(properties, "content", problems);
            common::check_unset_when_absent(properties, &["content"], problems);
            common::check_not_blank(properties, &["name"], problems);
            let is_unfit = |line: &str| line.contains(['\0', '\r']) || is_marker(line);
            if properties.text("content").unwrap_or_default().lines().any(is_unfit) {
                let message =
                    "a block cannot hold a NUL, a carriage return inside a line, or a block's marker";
                problems.push(Problem::at("content", message));
            }
        },
        claims: block_claims,
        ..Builtin::new("Block", "A marked run of lines in a text file.")
    }
}

fn with_shared<const N: usize>(own: [Property; N]) -> Vec<Property> {
    let first = [Property::key("path", Type::Path, "The file."), common::state()];
    let last = [
        Property::optional("insert_after", Type::Regex, "Put it after the last line that matches."),
        Property::optional("insert_before", Type::Regex, "Put it before the first line that matches."),
        common::validate(),
    ];
    first.into_iter().chain(own).chain(last).collect()
}

/// Every line that `match` finds is lost, so it must tell lines apart.
fn check_match(properties: &Properties, problems: &mut Vec<Problem>) {
    const UNLIKE_LINES: [&str; 5] = ["a", "Z", "0", "# b", "  c = d"];
    let Some(pattern) = properties.text("match") else { return };
    if !scalars::literal_prefix(pattern).trim().is_empty() {
        return;
    }
    let matches_all = |regex: regex_lite::Regex| UNLIKE_LINES.iter().all(|line| regex.is_match(line));
    if is_blank(pattern) || scalars::regex(pattern).is_ok_and(matches_all) {
        let problem =
            Problem::at("match", "`match` is blank or matches every line, so all of them would be lost");
        problems.push(problem.with_help("to own the whole file, use a `File` with `content`"));
    }
}

fn check_shared(properties: &Properties, problems: &mut Vec<Problem>) {
    common::check_not_blank(properties, &["insert_after", "insert_before"], problems);
    common::check_exclusive(properties, &["insert_after", "insert_before"], problems);
    common::check_unset_when_absent(properties, &["insert_after", "insert_before"], problems);
    common::check_validate(properties, problems);
}

/// The file, and the claim that whoever owns all of it already leaves this edit with nothing to do.
fn edited_file<'a>(
    properties: &'a Properties,
    deciding: &[&'a str],
    is_needed: fn(&Properties, &Lines) -> bool,
) -> Option<(Object<'a>, Vec<Claim<'a>>)> {
    if deciding.iter().chain(&["state"]).any(|name| properties.is_late(name)) {
        return None;
    }
    let file = Object::path(properties.text("path")?);
    let property = deciding.iter().find(|name| properties.has(name))?;
    let is_settled = move |content: &crate::Value| {
        let lines = Lines::new(content.as_bytes().unwrap_or_default().to_vec());
        lines.is_ok_and(|lines| !is_needed(properties, &lines))
    };
    let mut claims = vec![file.claim(property, CONTENT, Want::meets(is_settled))];
    claims.extend((!properties.is_absent()).then(|| file.editable("path")));
    Some((file, claims))
}

fn line_claims(properties: &Properties) -> Vec<Claim<'_>> {
    let is_needed = |properties: &Properties, lines: &Lines| LineEdit::new(properties, lines).is_needed();
    let Some((file, mut claims)) = edited_file(properties, &["line", "match"], is_needed) else {
        return Vec::new();
    };
    let line = properties.text("line");
    let want =
        line.map(|line| if properties.is_absent() { Want::lacks(line) } else { Want::Includes(line.into()) });
    claims.extend(want.map(|want| file.claim("line", LINES, want)));
    if let Some(pattern) = properties.text("match") {
        let kept = line.filter(|_| !properties.is_absent());
        let regex = LazyCell::new(|| scalars::regex(pattern));
        let test =
            move |other: &str| Some(other) != kept && regex.as_ref().is_ok_and(|regex| regex.is_match(other));
        let prefix = scalars::literal_prefix(pattern).into();
        claims.push(file.claim("match", LINES, Want::Excludes { prefix, test: Box::new(test) }));
        // Two lines that do not match their shared pattern still mean to fill the same place.
        let aspect = format!("line matching `{pattern}`");
        claims.extend(kept.map(|line| file.claim("line", aspect, Want::Is(line.into()))));
    }
    claims
}

fn block_claims(properties: &Properties) -> Vec<Claim<'_>> {
    let is_needed = |properties: &Properties, lines: &Lines| {
        BlockEdit::new(properties, lines).ok().is_none_or(|edit| edit.is_needed())
    };
    let deciding = ["content", "name", "comment"];
    let Some((file, mut claims)) = edited_file(properties, &deciding, is_needed) else { return Vec::new() };
    let content = properties.text("content");
    let aspect = format!("block `{}`", properties.text("name").unwrap_or_default());
    let lines = content.map(|content| crate::Value::list(content.lines()));
    claims.push(file.claim(
        if content.is_some() { "content" } else { "state" },
        aspect,
        Want::Is(lines.into()),
    ));
    let lines = content.unwrap_or_default().lines();
    claims.extend(lines.map(|line| file.claim("content", LINES, Want::Includes(line.into()))));
    claims
}
