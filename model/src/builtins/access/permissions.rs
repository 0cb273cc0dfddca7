//! `Permissions`: the owner and mode of whatever a pattern matches.

use super::{any_late, items};
use crate::builtins::{Builtin, common};
use crate::claims::{Claim, KIND, Object, Want};
use crate::{Problem, Properties, Property, Type, Value, scalars};

/// Without it, users can remove each other's files from a shared folder, so `max_mode` never clears it.
pub const STICKY: u32 = 0o1000;

pub(super) fn declaration() -> Builtin {
    let names = |name, doc| Property::optional(name, Type::set(Type::String), doc);
    Builtin {
        details: "It changes owners and modes only, and never makes or removes anything. `max_mode` passes any \
            mode without other bits, and Set clears just those: 0644 under a `max_mode` of 0640 becomes 0640, \
            and 0400 stays. The sticky bit always stays too, since it only restricts.\n\n\
            `*`, `?` and `[…]` match within one name, hidden names too; write `[*]` for a literal star. A link \
            that `path` names outright is followed. Links that a wildcard or `recursive` finds are passed over, \
            and `recursive` stops at mount points, also those of bind mounts. A folder that cannot be read makes \
            it unknown.\n\n\
            Below its `path`, `recursive` leaves alone an owner, group or mode that another resource sets, so the \
            rule for one file wins over the rule for its tree. It never opens up a file that holds a secret.",
        example: r#"Permissions shadow {
  path        = "/etc/shadow"
  max_mode    = "0640"
  owner       = "root"
  group       = "root"
  also_groups = ["shadow"]
}

Permissions host_keys { path = "/etc/ssh/ssh_host_*_key", max_mode = "0600", if_missing = "pass" }"#,
        properties: vec![
            Property::key("path", Type::Path, "A path, or a pattern for several."),
            common::mode(),
            Property::optional("max_mode", Type::Mode, "The only permission bits that may be set."),
            common::owner(),
            common::group(),
            names("also_owners", "Other owners that pass."),
            names("also_groups", "Other groups that pass."),
            Property::optional(
                "kind",
                Type::one_of(&["file", "directory"]),
                "Judge only what is of this kind.",
            ),
            Property::optional("recursive", Type::Bool, "Whether to judge all that is inside a folder too.")
                .with_default(false),
            Property::optional(
                "exclude",
                Type::set(Type::Path),
                "Patterns for paths to pass over, with all that is inside them.",
            ),
            common::if_missing("nothing matches `path`"),
        ],
        at_least_one_of: &["mode", "max_mode", "owner", "group"],
        check,
        claims: |properties| claims(properties).unwrap_or_default(),
        is_sweeping: |properties| {
            properties.flag("recursive") == Some(true) || properties.text("path").is_some_and(is_pattern)
        },
        ..Builtin::new("Permissions", "The owner and mode of existing files and folders.")
    }
}

pub fn is_pattern(path: &str) -> bool {
    path.contains(['*', '?', '['])
}

/// Whether a name in a pattern, such as `*`, picks out nothing in particular.
pub fn matches_any_name(name: &str) -> bool {
    name.contains('*') && name.chars().all(|c| matches!(c, '*' | '?'))
}

fn check(properties: &Properties, problems: &mut Vec<Problem>) {
    common::check_exclusive(properties, &["mode", "max_mode"], problems);
    common::check_needs(properties, "also_owners", "owner", problems);
    common::check_needs(properties, "also_groups", "group", problems);
    let is_closed = |name: &str| name.rfind('[').is_none_or(|open| name[open..].rfind(']') > Some(1));
    let rule = "each `[` needs its `]`, and `**` is not a pattern: use `recursive`";
    let is_valid = |path: &str| !path.contains("**") && path.split('/').all(is_closed);
    super::check_each(properties, &["path", "exclude"], is_valid, rule, problems);
    let is_recursive = properties.flag("recursive") == Some(true);
    if let Some(path) = properties.text("path")
        && ((path == "/" && is_recursive) || path.split('/').skip(1).all(matches_any_name))
    {
        problems.push(Problem::at("path", "this cannot be done to everything under the root folder"));
    }
    if !is_recursive {
        return;
    }
    for name in ["mode", "max_mode"] {
        if !properties.has("kind") && properties.mode(name).is_some_and(|bits| bits & 0o100 == 0) {
            let problem = Problem::at(name, "this mode would keep owners out of their folders");
            problems.push(problem.with_help("add `kind = \"file\"`"));
        }
    }
}

fn claims(properties: &Properties) -> Option<Vec<Claim<'_>>> {
    let path = properties.text("path")?;
    if properties.has("exclude") || any_late(properties, &["kind", "also_owners", "also_groups"]) {
        return None;
    }
    let object = match properties.text("kind") {
        Some(kind) => Object::new(kind, path),
        None => Object::path(path),
    };
    let mut claims: Vec<_> = object.exact(properties, "mode").into_iter().collect();
    if let Some(most) = properties.mode("max_mode") {
        let bits = |mode: &Value| scalars::mode(mode.as_str()?).ok();
        let want = Want::meets(move |mode| bits(mode).is_some_and(|bits| bits & !(most | STICKY) == 0));
        claims.push(object.claim("max_mode", "mode", want));
    }
    for (name, others) in [("owner", "also_owners"), ("group", "also_groups")] {
        let passes = move |other: &Value| {
            other.as_str().is_some_and(|other| items(properties, others).contains(&other))
        };
        let want = properties.value(name).map(|value| Want::Prefers(value.clone(), Box::new(passes)));
        claims.extend(want.map(|want| object.claim(name, name, want)));
    }
    if properties.text("if_missing") == Some("fail") {
        claims.push(object.claim("path", KIND, Want::meets(|kind| kind.as_str() != Some("absent"))));
    }
    Some(claims)
}
