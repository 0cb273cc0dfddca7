//! Properties and rules that several built-in types share.

use crate::blanks::is_blank;
use crate::{Problem, Properties, Property, Type, scalars};

pub fn state() -> Property {
    Property::optional("state", Type::one_of(&["present", "absent"]), "Whether it must be there or not.")
        .with_default("present")
}

pub fn owner() -> Property {
    Property::optional("owner", Type::String, "The owning user, by name or number.")
}

pub fn group() -> Property {
    Property::optional("group", Type::String, "The owning group, by name or number.")
}

pub fn mode() -> Property {
    Property::optional("mode", Type::Mode, "The permission bits.")
}

pub fn validate() -> Property {
    let doc = "A program and its arguments that must accept the new content before it replaces the old. \
               `%s` stands for the candidate's path.";
    Property::optional("validate", Type::list(Type::String), doc)
}

pub fn timeout(default: &str) -> Property {
    Property::optional("timeout", Type::Duration, "How long a program may run before it is stopped.")
        .with_default(default)
}

/// The type of a `value`: a string or an int.
pub fn scalar() -> Type {
    Type::union([Type::String, Type::INT])
}

pub fn accept() -> Property {
    let doc =
        "A condition on `actual`, the value in effect as a string, that passes values other than `value`.";
    Property { is_condition: true, ..Property::optional("accept", Type::Bool, doc) }
}

/// `if_missing`, where `what` completes "The verdict when …".
pub fn if_missing(what: &str) -> Property {
    Property::optional("if_missing", Type::one_of(&["fail", "pass"]), &format!("The verdict when {what}."))
        .with_default("fail")
}

pub fn sha256() -> Property {
    Property::optional("sha256", Type::String, "The SHA-256 that the download must have, in hex.")
}

/// At most one of `names` may be set. A late value may turn out null, so those wait for the machine.
pub fn check_exclusive(properties: &Properties, names: &[&str], problems: &mut Vec<Problem>) {
    let mut given = names.iter().filter(|name| properties.value(name).is_some());
    if let (Some(first), Some(second)) = (given.next(), given.next()) {
        problems.push(Problem::at(second, format!("`{first}` and `{second}` cannot both be set")));
    }
}

/// `names` would bind to nothing on something that must be absent.
pub fn check_unset_when_absent(properties: &Properties, names: &[&str], problems: &mut Vec<Problem>) {
    for name in names.iter().filter(|name| properties.is_absent() && properties.value(name).is_some()) {
        problems.push(Problem::at(name, format!("`{name}` means nothing when `state` is \"absent\"")));
    }
}

pub fn check_required_when_present(properties: &Properties, name: &str, problems: &mut Vec<Problem>) {
    if properties.text("state") == Some("present") && !properties.has(name) {
        problems.push(Problem::whole(format!("`{name}` is needed unless `state` is \"absent\"")));
    }
}

/// `name` means nothing without `other`.
pub fn check_needs(properties: &Properties, name: &str, other: &str, problems: &mut Vec<Problem>) {
    if properties.value(name).is_some() && !properties.has(other) {
        problems.push(Problem::at(name, format!("`{name}` needs `{other}`")));
    }
}

/// Each of `names`, a string or a list of them, must stay on one line of a file.
pub fn check_single_line(properties: &Properties, names: &[&str], problems: &mut Vec<Problem>) {
    for name in names {
        let texts = properties.texts(name).unwrap_or_default();
        if texts.into_iter().chain(properties.text(name)).any(|text| text.contains(['\n', '\r', '\0'])) {
            problems.push(Problem::at(name, format!("`{name}` cannot hold a line end or a NUL")));
        }
    }
}

/// Each of `names` says which object is meant, so an empty value, or one of white space, binds to nothing.
pub fn check_not_blank(properties: &Properties, names: &[&str], problems: &mut Vec<Problem>) {
    for name in names.iter().filter(|name| properties.text(name).is_some_and(is_blank)) {
        problems.push(Problem::at(name, format!("`{name}` cannot be blank")));
    }
}

/// `name` is a program and its arguments.
pub fn check_arguments(properties: &Properties, name: &str, problems: &mut Vec<Problem>) {
    let problem = match properties.texts(name).as_deref() {
        Some([] | ["", ..]) => Problem::at(name, format!("`{name}` needs a program")),
        Some([only]) if only.contains(' ') && !only.starts_with('/') => Problem::at(
            name,
            format!("`{name}` is not given to a shell, so this would be one program's name"),
        )
        .with_help("give each argument as its own item, or use [\"sh\", \"-c\", \"…\"]"),
        _ => return,
    };
    problems.push(problem);
}

pub fn check_validate(properties: &Properties, problems: &mut Vec<Problem>) {
    check_arguments(properties, "validate", problems);
    if properties.texts("validate").is_some_and(|arguments| !arguments.iter().any(|word| word.contains("%s")))
    {
        let problem = Problem::at("validate", "`validate` is never told which file to check");
        problems.push(problem.with_help("add an argument \"%s\", which stands for the candidate"));
    }
}

/// `source` is a URL that is downloaded and compared with `sha256`.
pub fn check_download(properties: &Properties, source: &str, problems: &mut Vec<Problem>) {
    check_needs(properties, source, "sha256", problems);
    check_needs(properties, "sha256", source, problems);
    check_single_line(properties, &[source], problems);
    let is_url = |url: &str| ["https://", "http://", "file://"].iter().any(|scheme| url.starts_with(scheme));
    if properties.text(source).is_some_and(|url| !is_url(url)) {
        problems
            .push(Problem::at(source, format!("`{source}` must start with https://, http:// or file://")));
    }
    if let Some(Err(why)) = properties.text("sha256").map(scalars::sha256) {
        problems.push(Problem::at("sha256", why));
    }
}
