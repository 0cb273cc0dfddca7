//! `Setting`: one key of a configuration file.

mod blocks;
mod document;
mod edit;
mod reader;
mod script;
mod shell;

use std::convert::Infallible;

pub use document::{Document, Entry, Format, SettingError};
pub use edit::SettingEdit;

use super::{accepted_at_build, any_late, check_each, is_variable_name, is_word, items};
use crate::builtins::{Builtin, common};
use crate::claims::{CONTENT, Claim, LINES, Object, Want};
use crate::edits::Lines;
use crate::{Problem, Properties, Property, Type, Value};

const WANTED: [&str; 4] = ["value", "values", "includes", "excludes"];

pub(super) fn declaration() -> Builtin {
    let words = || Type::set(Type::String);
    Builtin {
        details: "| `format` | A line | Found in |\n|---|---|---|\n\
            | `ini` | `key = value`, under `[section]` or before any | systemd, pip, auditd.conf, pwquality.conf |\n\
            | `shell` | `KEY=\"value\"`, with or without `export` | /etc/default, /etc/sysconfig |\n\
            | `space` | `KEY value`; the key may have several words | login.defs, limits.conf, clamd.conf |\n\
            | `colon` | `key: value` | nsswitch.conf |\n\n\
            Say how often the key appears. With `value` it appears once: other lines that set it are drift and \
            are removed, whichever of them the program would obey. With `values` it appears once for each, in \
            that order. With `includes` and `excludes`, other items are kept, and each included one appears \
            once.\n\n\
            In a `shell` file every assignment is corrected in place, and a value is quoted so that the shell \
            expands nothing in it. An assignment that holds a variable or a command never equals `value`, \
            and a key that is also changed by `+=`, by `unset` or later in a line is unknown.\n\n\
            Only the value is rewritten: indentation, spacing, comments and line ends stay. A new key goes at \
            the end of its section, or above an `include` there, and a missing section or file is made. Keys and sections are \
            case-sensitive. In `ini` and `space` files all the rest of a line is the value, with any quotes or \
            `#`, since programs differ on those. \
            Only this file is judged, not drop-ins that the program may also read.\n\n\
            A line that is not understood is never removed. Keys inside a block are left alone, whether the block \
            is made by brackets, by tags, by YAML's indentation or by OpenSSH's `Match` and `Host`. The resource \
            is unknown when its key is only inside a block or starts one, and when the next line may either \
            continue its value or be a setting of its own. A change is refused when the key is in several parts \
            of the file, such as two `[Peer]` sections. Use a `Line` or a `File` for such files.",
        example: r#"Setting max_days {
  path   = "/etc/login.defs"
  format = "space"
  key    = "PASS_MAX_DAYS"
  value  = 365
  accept = int(actual) in range(1, 366)
}

Setting journal {
  path    = "/etc/systemd/journald.conf"
  format  = "ini"
  section = "Journal"
  key     = "Storage"
  value   = "persistent"
}

Setting ldap { path = "/etc/nsswitch.conf", format = "colon", key = "passwd", includes = ["ldap"] }"#,
        properties: vec![
            Property::key("path", Type::Path, "The file."),
            Property::required(
                "format",
                Type::one_of(&["ini", "shell", "space", "colon"]),
                "How it is written.",
            ),
            Property::optional("section", Type::String, "The section of an `ini` file, without brackets."),
            Property::key("key", Type::String, "The name of the setting."),
            common::state(),
            Property::optional("value", common::scalar(), "Its only value.").taking_secret(),
            Property::optional("values", Type::list(Type::String), "Its values, each on a line of its own."),
            Property::optional("includes", words(), "Items that its value must have."),
            Property::optional("excludes", words(), "Items that its value must not have."),
            Property::optional(
                "items",
                Type::one_of(&["words", "commas", "lines"]),
                "How `includes` and `excludes` divide it: at spaces, at commas, or one line for each item.",
            )
            .with_default("words"),
            common::accept(),
            Property::optional(
                "if_missing",
                Type::one_of(&["create", "fail", "pass"]),
                "What happens when the file does not exist.",
            )
            .with_default("create"),
            common::validate(),
        ],
        check,
        claims: |properties| claims(properties).unwrap_or_default(),
        ..Builtin::new("Setting", "One key of a configuration file.")
    }
}

fn check(properties: &Properties, problems: &mut Vec<Problem>) {
    common::check_single_line(properties, &["section", "key"], problems);
    common::check_single_line(properties, &WANTED, problems);
    common::check_exclusive(properties, &["value", "values"], problems);
    common::check_unset_when_absent(properties, &WANTED, problems);
    common::check_validate(properties, problems);
    super::check_something_is_wanted(properties, &WANTED, problems);
    super::check_members(properties, &["value", "values"], problems);
    super::check_accept_has_value(properties, problems);
    let is_trimmed = |text: &str| !text.is_empty() && text == text.trim();
    let is_section = |text: &str| is_trimmed(text) && !text.contains(['[', ']']);
    check_each(properties, &["section"], is_section, "give a section's name, without brackets", problems);
    let (is_item, rule): (&dyn Fn(&str) -> bool, _) = match properties.text("items") {
        Some("words") => (&is_word, "an item is one word, unless `items` says otherwise"),
        Some("commas") => (&|text| is_trimmed(text) && !text.contains(','), "an item holds no comma"),
        _ => (&is_trimmed, "an item is not empty, and has no space at either end"),
    };
    check_each(properties, &["includes", "excludes"], is_item, rule, problems);
    if let Some(format) = properties.text("format").and_then(Format::named) {
        check_for_format(format, properties, problems);
    }
}

fn check_for_format(format: Format, properties: &Properties, problems: &mut Vec<Problem>) {
    if format != Format::Ini && properties.value("section").is_some() {
        problems.push(Problem::at("section", "only the `ini` format has sections"));
    }
    let is_key = |key: &str| match format {
        _ if key.is_empty() || key != key.trim() || key.starts_with('#') => false,
        Format::Ini => !key.contains('=') && !key.starts_with([';', '[']),
        Format::Shell => is_variable_name(key),
        // In limits.conf that would be every limit for all users.
        Format::Space => key != "*",
        Format::Colon => !key.contains(':'),
    };
    check_each(properties, &["key"], is_key, "a file of this format would not read it as one key", problems);
    if format == Format::Shell {
        if properties.value("values").is_some() || properties.text("items") == Some("lines") {
            problems.push(Problem::whole("a shell variable has one value, so it cannot take several lines"));
        }
        return;
    }
    let reads_back = |value: &str| {
        let has_comment = value.starts_with('#') || value.contains(" #") || value.contains("\t#");
        value == value.trim() && !value.ends_with('\\') && !(format == Format::Colon && has_comment)
    };
    for name in WANTED {
        if !items(properties, name).into_iter().chain(properties.text(name)).all(reads_back) {
            let causes = "space at either end, a final backslash, or a comment in `colon`";
            problems.push(Problem::at(
                name,
                format!("`{name}` would not be read back as it is: it has {causes}"),
            ));
        }
    }
}

fn claims(properties: &Properties) -> Option<Vec<Claim<'_>>> {
    let format = Format::named(properties.text("format")?)?;
    let file = Object::path(properties.text("path")?);
    let key = crate::text::join(properties.text("key")?.split_whitespace(), " ");
    if any_late(properties, &WANTED) || any_late(properties, &["section", "state", "items"]) {
        return None;
    }
    let section = properties.text("section").map(|section| format!("[{section}] ")).unwrap_or_default();
    let setting = Object::new("setting", format!("{section}{key} in {file}"));
    let property = WANTED.into_iter().find(|name| properties.has(name)).unwrap_or("state");
    // Whether the key is in the text, and whether the text would have to change.
    let judge = move |content: &[u8]| {
        let document = Document::parse(&Lines::new(content.to_vec()).ok()?, format).ok()?;
        let accepts = |actual: &str| Ok::<_, Infallible>(accepted_at_build(properties, actual));
        let Ok(edit) = SettingEdit::new(properties, &document, accepts);
        Some((!edit.found.is_empty(), edit.is_needed()))
    };
    let is_settled = move |content: &[u8]| judge(content).is_some_and(|(_, is_needed)| !is_needed);

    let mut claims = super::member_claims(&setting, properties);
    claims.push(setting.claim(property, "value", wanted_value(properties)));
    let content = Want::meets(move |content| content.as_bytes().is_some_and(is_settled));
    claims.push(file.claim(property, CONTENT, content));
    if !properties.is_absent() && properties.text("if_missing") != Some("pass") && property != "excludes" {
        claims.push(file.editable("path"));
    }
    if section.is_empty() && matches!(property, "value" | "state") {
        let prefix = key.split(' ').next().unwrap_or_default().to_owned().into();
        let test = Box::new(move |line: &str| judge(line.as_bytes()) == Some((true, true)));
        claims.push(file.claim(property, LINES, Want::Excludes { prefix, test }));
    }
    Some(claims)
}

/// One value is claimed as a string, several as a list, and none as null.
fn wanted_value(properties: &Properties) -> Want<'_> {
    if let Some(value) = properties.value("value") {
        return Want::value_or_accepted(value.to_text().into(), properties);
    }
    match properties.value("values").and_then(Value::as_list) {
        Some([]) => Want::Is(Value::Null),
        Some([only]) => Want::Is(only.clone()),
        Some(several) => Want::Is(several.to_vec().into()),
        None if properties.is_absent() => Want::Is(Value::Null),
        None => Want::meets(|value| {
            let lines =
                value.as_list().unwrap_or(std::slice::from_ref(value)).iter().filter_map(Value::as_str);
            let found: Vec<_> = lines.flat_map(|line| edit::split_items(properties, line)).collect();
            items(properties, "includes").iter().all(|item| found.contains(item))
                && !items(properties, "excludes").iter().any(|item| found.contains(item))
        }),
    }
}
