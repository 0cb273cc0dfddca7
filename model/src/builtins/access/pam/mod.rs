//! `Pam`: one rule in a PAM stack, or one of the distribution's profiles.

mod edit;
mod rules;

pub use edit::{PamError, Wish};
pub use rules::{BadRule, Control, Rule, TYPES};

use super::{any_late, check_each, is_word, items};
use crate::builtins::{Builtin, common};
use crate::claims::{CONTENT, Claim, Object, Want};
use crate::edits::Lines;
use crate::{Problem, Properties, Property, Type, Value};

pub const FOLDER: &str = "/etc/pam.d";

const IDENTITY: [&str; 4] = ["service", "type", "module", "having"];
const WANTED: [&str; 6] = ["control", "arguments", "includes", "excludes", "after", "before"];

pub(super) fn declaration() -> Builtin {
    let text = |name, doc| Property::optional(name, Type::String, doc);
    Builtin {
        details: "A rule is known by its `service`, `type` and `module`, and by `having` where a module appears \
            twice. Controls are compared by what they do, so `required` equals its spelling in brackets. A rule \
            that the service gets from an included file counts, but only the service's own file is edited, and \
            never through a link to another service's. When \
            a rule is added, moved or removed, jumps such as `success=1` are renumbered to land where they did.\n\n\
            Before a file is replaced, dscc checks its syntax, that its new modules and includes exist, and that \
            no jump overshoots. It then walks the stacks of login, sshd, su, sudo, passwd and chpasswd, and refuses a change after \
            which a right password would fail, a wrong one would pass, or none could be changed. The old file is backed up.\n\n\
            Prefer `profile` where the distribution has one: it runs `pam-auth-update` on Debian and Ubuntu, and \
            `authselect` on Red Hat systems. Files that authselect generates are never edited by rule, and \
            pam-auth-update stops managing the `common-` files once a rule is put inside its marked part.\n\n\
            Tested against Linux-PAM 1.5 and pam-auth-update on Debian 12. authselect is tested only against \
            its documented files and arguments.",
        example: r#"Pam no_empty_passwords {
  service  = "common-auth"
  type     = "auth"
  module   = "pam_unix.so"
  excludes = ["nullok"]
}

Pam su_for_admins {
  service  = "su"
  type     = "auth"
  module   = "pam_wheel.so"
  control  = "required"
  includes = ["use_uid", "group=sudo"]
  after    = "pam_rootok.so"
}

Pam homes { profile = "mkhomedir" }"#,
        properties: vec![
            text("service", "The file in /etc/pam.d."),
            Property::optional("type", Type::one_of(&TYPES), "The stack."),
            text("module", "The module, such as `pam_unix.so`."),
            text("having", "An argument that tells this rule from others of its module, such as `preauth`."),
            common::state(),
            text("control", "A keyword, or actions in brackets. Without it, a missing rule is not added."),
            Property::optional("arguments", Type::list(Type::String), "All of its arguments, in order."),
            Property::optional(
                "includes",
                Type::set(Type::String),
                "Arguments that it must have. `deny=5` replaces any other `deny=`.",
            ),
            Property::optional(
                "excludes",
                Type::set(Type::String),
                "Arguments that it must not have. `deny` also covers `deny=5`.",
            ),
            text(
                "after",
                "A module or included file that it must follow. A new rule goes just after the last.",
            ),
            text("before", "One that it must precede. With neither, a new rule goes at the end."),
            Property::optional("directly", Type::Bool, "Whether no rule may stand between it and that one.")
                .with_default(false),
            text("profile", "Instead of a rule: a profile of pam-auth-update, or a feature of authselect."),
            common::if_missing("the service does not exist, or the rule does not and there is no `control`"),
        ],
        at_least_one_of: &["module", "profile"],
        check,
        claims: |properties| claims(properties).unwrap_or_default(),
        ..Builtin::new("Pam", "One rule in a PAM stack, or one of the distribution's PAM profiles.")
    }
}

fn check(properties: &Properties, problems: &mut Vec<Problem>) {
    let is_name = |name: &str| is_word(name) && !name.contains(['/', '#']) && !name.starts_with(['.', '-']);
    let names = ["service", "profile", "after", "before"];
    check_each(properties, &names, is_name, "give a name, without a folder", problems);
    for name in IDENTITY.into_iter().chain(WANTED) {
        common::check_exclusive(properties, &["profile", name], problems);
    }
    common::check_needs(properties, "module", "service", problems);
    common::check_needs(properties, "module", "type", problems);
    common::check_unset_when_absent(properties, &WANTED, problems);
    super::check_members(properties, &["arguments"], problems);
    let is_module = |name: &str| is_word(name) && name.ends_with(".so") && !name.contains(['#', '[']);
    check_each(properties, &["module"], is_module, "a module's name ends in `.so`", problems);
    let is_argument = |text: &str| {
        let is_closed = !text.starts_with('[') || (text.ends_with(']') && !text.ends_with("\\]"));
        let is_one_field = rules::fields(text).first() == Some(&(0..text.len()));
        is_closed
            && is_one_field
            && !text.ends_with('\\')
            && !text.contains(|c: char| c == '#' || c.is_control())
    };
    let rule = "an argument holds no `#`, and is put in brackets if it holds a space";
    check_each(properties, &["having", "arguments", "includes", "excludes"], is_argument, rule, problems);
    match properties.text("control").map(Control::parse) {
        Some(Err(why)) => problems.push(Problem::at("control", format!("`control` is wrong: {why}"))),
        Some(Ok(Control::Include | Control::Substack)) => {
            problems.push(Problem::at("control", "use a `Line` to include another file"));
        }
        _ => {}
    }
    let anchors = ["after", "before"].iter().filter(|side| properties.has(side)).count();
    if properties.flag("directly") == Some(true) && anchors != 1 {
        problems.push(Problem::at("directly", "`directly` needs either `after` or `before`"));
    }
    let (mut seen, excludes) = (Vec::new(), items(properties, "excludes"));
    for argument in items(properties, "includes") {
        let name = edit::name(argument);
        if seen.contains(&name) || (name != argument && excludes.contains(&name)) {
            problems.push(Problem::at("includes", format!("`{name}` is asked for in two ways")));
        }
        seen.push(name);
    }
}

fn claims(properties: &Properties) -> Option<Vec<Claim<'_>>> {
    if let Some(profile) = properties.text("profile") {
        return Some(vec![Object::new("PAM profile", profile).exact(properties, "state")?]);
    }
    let wish = Wish::of(properties).filter(|_| !any_late(properties, &IDENTITY))?;
    let service = properties.text("service")?;
    let rule = Object::new("PAM rule", format!("{} in {service}", wish.subject()));
    let mut claims = super::member_claims(&rule, properties);
    if properties.is_absent() || wish.control.is_some() || properties.text("if_missing") == Some("fail") {
        claims.extend(rule.exact(properties, "state"));
    }
    let control = wish.control.as_ref().map(|control| Want::Is(control.meaning().into()));
    claims.extend(control.map(|want| rule.claim("control", "control", want)));
    claims.extend(rule.exact(properties, "arguments"));
    for argument in items(properties, "includes") {
        let aspect = format!("argument `{}`", edit::name(argument));
        claims.push(rule.claim("includes", aspect, Want::Is(argument.into())));
    }
    for name in items(properties, "excludes") {
        claims.push(rule.claim("excludes", format!("argument `{name}`"), Want::Is(Value::Null)));
    }
    if let Some(part) = ["includes", "excludes"].into_iter().find(|part| properties.value(part).is_some()) {
        claims.push(rule.claim(part, "arguments", Want::meets(|exact| keeps_arguments(properties, exact))));
    }
    for side in ["after", "before"].into_iter().filter(|_| properties.flag("directly") == Some(true)) {
        let place = properties.text(side).map(|anchor| format!("{side} {} {anchor} in {service}", wish.ty));
        let want = Want::Is(wish.subject().into());
        claims.extend(place.map(|place| Object::new("the place", place).claim(side, "rule", want)));
    }
    if !any_late(properties, &WANTED) && !any_late(properties, &["state", "directly"]) {
        let want = Want::meets(|content| is_settled(properties, content).unwrap_or(false));
        claims.push(Object::path(format!("{FOLDER}/{service}")).claim("module", CONTENT, want));
    }
    Some(claims)
}

fn keeps_arguments(properties: &Properties, exact: &Value) -> bool {
    let arguments = exact.as_list().unwrap_or_default().iter().map(Value::to_text).collect();
    Wish::of(properties).is_none_or(|wish| {
        let rule = Rule::new(wish.ty, Control::Include, wish.module, arguments);
        wish.corrected(&rule)
            .arguments
            .iter()
            .filter(|own| Some(own.as_str()) != properties.text("having"))
            .eq(rule.arguments.iter().filter(|own| Some(own.as_str()) != properties.text("having")))
    })
}

/// Whether whoever owns the whole file leaves this rule with nothing to edit.
fn is_settled(properties: &Properties, content: &Value) -> Option<bool> {
    let lines = Lines::new(content.as_bytes()?.to_vec()).ok()?;
    let edited = Wish::of(properties)?.apply(&lines, &Rule::parse_all(&lines).ok()?);
    Some(matches!(edited, Ok(None) | Err(PamError::NoRule)))
}
