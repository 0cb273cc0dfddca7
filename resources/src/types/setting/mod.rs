//! `Setting`.

#[cfg(linux_providers)]
pub(crate) mod provider;

mod blocks;
mod document;
mod edit;
mod reader;
mod script;
mod shell;

use std::convert::Infallible;

use dscc_model::claims::{CONTENT, Claim, LINES, Object, Want};
use dscc_model::edits::Lines;
use dscc_model::{Builtin, Expr, Platform, Problem, Properties, Type, Value};

pub use self::document::{Document, Entry, Format, SettingError};
pub use self::edit::SettingEdit;
use crate::common;
use crate::common::{accepted_at_build, any_late, check_each, is_variable_name, is_word, items};
use crate::declare::{Declared, State, key, optional, required, resource_type};

const WANTED: [&str; 4] = [Setting::value, Setting::values, Setting::includes, Setting::excludes];

resource_type! {
    /// One key of a configuration file.
    pub struct Setting<'a> {
        /// The file.
        path: &'a str = key(Type::Path),
        /// How it is written.
        format: &'a str = required(Type::one_of(&["ini", "shell", "space", "colon"])),
        /// The section of an `ini` file, without brackets.
        section: Option<&'a str> = optional(Type::String),
        /// The name of the setting.
        key: &'a str = key(Type::String),
        state: State = common::state(),
        /// Its only value.
        value: Option<&'a Value> = optional(common::scalar()).taking_secret(),
        /// Its values, each on a line of its own.
        values: Option<Vec<&'a str>> = optional(Type::list(Type::String)),
        /// Items that its value must have.
        includes: Option<Vec<&'a str>> = optional(Type::set(Type::String)),
        /// Items that its value must not have.
        excludes: Option<Vec<&'a str>> = optional(Type::set(Type::String)),
        /// How `includes` and `excludes` divide it: at spaces, at commas, or one line for each item.
        items: &'a str = optional(Type::one_of(&["words", "commas", "lines"])).with_default("words"),
        accept: Option<&'a Expr> = common::accept(),
        /// What happens when the file does not exist.
        if_missing: &'a str = optional(Type::one_of(&["create", "fail", "pass"])).with_default("create"),
        validate: Option<Vec<&'a str>> = common::validate(),
    }
}

pub(crate) fn schema() -> Builtin {
    Builtin {
        check,
        claims: |properties| claims(properties).unwrap_or_default(),
        ..Setting::declaration(&[Platform::Linux])
    }
}

fn check(properties: &Properties, problems: &mut Vec<Problem>) {
    common::check_single_line(properties, &[Setting::section, Setting::key], problems);
    common::check_single_line(properties, &WANTED, problems);
    common::check_exclusive(properties, &[Setting::value, Setting::values], problems);
    common::check_unset_when_absent(properties, &WANTED, problems);
    common::check_validate(properties, problems);
    common::check_something_is_wanted(properties, &WANTED, problems);
    common::check_members(properties, &[Setting::value, Setting::values], problems);
    common::check_accept_has_value(properties, problems);
    let is_trimmed = |text: &str| !text.is_empty() && text == text.trim();
    let is_section = |text: &str| is_trimmed(text) && !text.contains(['[', ']']);
    check_each(
        properties,
        &[Setting::section],
        is_section,
        "give a section's name, without brackets",
        problems,
    );
    let (is_item, rule): (&dyn Fn(&str) -> bool, _) = match properties.text(Setting::items) {
        Some("words") => (&is_word, "an item is one word, unless `items` says otherwise"),
        Some("commas") => (&|text| is_trimmed(text) && !text.contains(','), "an item holds no comma"),
        _ => (&is_trimmed, "an item is not empty, and has no space at either end"),
    };
    check_each(properties, &[Setting::includes, Setting::excludes], is_item, rule, problems);
    if let Some(format) = properties.text(Setting::format).and_then(Format::named) {
        check_for_format(format, properties, problems);
    }
}

fn check_for_format(format: Format, properties: &Properties, problems: &mut Vec<Problem>) {
    if format != Format::Ini && properties.value(Setting::section).is_some() {
        problems.push(Problem::at(Setting::section, "only the `ini` format has sections"));
    }
    let is_key = |key: &str| match format {
        _ if key.is_empty() || key != key.trim() || key.starts_with('#') => false,
        Format::Ini => !key.contains('=') && !key.starts_with([';', '[']),
        Format::Shell => is_variable_name(key),
        // In limits.conf that would be every limit for all users.
        Format::Space => key != "*",
        Format::Colon => !key.contains(':'),
    };
    check_each(
        properties,
        &[Setting::key],
        is_key,
        "a file of this format would not read it as one key",
        problems,
    );
    if format == Format::Shell {
        if properties.value(Setting::values).is_some() || properties.text(Setting::items) == Some("lines") {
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
    let format = Format::named(properties.text(Setting::format)?)?;
    let file = Object::path(properties.text(Setting::path)?);
    let key = dscc_model::text::join(properties.text(Setting::key)?.split_whitespace(), " ");
    if any_late(properties, &WANTED)
        || any_late(properties, &[Setting::section, Setting::state, Setting::items])
    {
        return None;
    }
    let section =
        properties.text(Setting::section).map(|section| format!("[{section}] ")).unwrap_or_default();
    let setting = Object::new("setting", format!("{section}{key} in {file}"));
    let property = WANTED.into_iter().find(|name| properties.has(name)).unwrap_or(Setting::state);
    // Whether the key is in the text, and whether the text would have to change.
    let judge = move |content: &[u8]| {
        let document = Document::parse(&Lines::new(content.to_vec()).ok()?, format).ok()?;
        let accepts = |actual: &str| Ok::<_, Infallible>(accepted_at_build(properties, actual));
        let Ok(edit) = SettingEdit::new(properties, &document, accepts);
        Some((!edit.found.is_empty(), edit.is_needed()))
    };
    let is_settled = move |content: &[u8]| judge(content).is_some_and(|(_, is_needed)| !is_needed);

    let mut claims = common::member_claims(&setting, properties);
    claims.push(setting.claim(property, "value", wanted_value(properties)));
    let content = Want::meets(move |content| content.as_bytes().is_some_and(is_settled));
    claims.push(file.claim(property, CONTENT, content));
    if !properties.is_absent()
        && properties.text(Setting::if_missing) != Some("pass")
        && property != Setting::excludes
    {
        claims.push(file.editable(Setting::path));
    }
    if section.is_empty() && matches!(property, Setting::value | Setting::state) {
        let prefix = key.split(' ').next().unwrap_or_default().to_owned().into();
        let test = Box::new(move |line: &str| judge(line.as_bytes()) == Some((true, true)));
        claims.push(file.claim(property, LINES, Want::Excludes { prefix, test }));
    }
    Some(claims)
}

/// One value is claimed as a string, several as a list, and none as null.
fn wanted_value(properties: &Properties) -> Want<'_> {
    if let Some(value) = properties.value(Setting::value) {
        return Want::value_or_accepted(value.to_text().into(), properties);
    }
    match properties.value(Setting::values).and_then(Value::as_list) {
        Some([]) => Want::Is(Value::Null),
        Some([only]) => Want::Is(only.clone()),
        Some(several) => Want::Is(several.to_vec().into()),
        None if properties.is_absent() => Want::Is(Value::Null),
        None => Want::meets(|value| {
            let lines =
                value.as_list().unwrap_or(std::slice::from_ref(value)).iter().filter_map(Value::as_str);
            let found: Vec<_> = lines.flat_map(|line| edit::split_items(properties, line)).collect();
            items(properties, Setting::includes).iter().all(|item| found.contains(item))
                && !items(properties, Setting::excludes).iter().any(|item| found.contains(item))
        }),
    }
}
