//! `Pam`.

#[cfg(linux_providers)]
pub(crate) mod provider;

mod edit;
mod rules;

use dscc_model::edits::Lines;

pub use self::edit::{PamError, Wish};
pub use self::rules::{BadRule, Control, Rule, TYPES};
use crate::common::{any_late, check_each, is_word, items};
use crate::prelude::schema::*;

pub const FOLDER: &str = "/etc/pam.d";

const IDENTITY: [&str; 4] = [Pam::service, Pam::r#type, Pam::module, Pam::having];
const WANTED: [&str; 6] =
    [Pam::control, Pam::arguments, Pam::includes, Pam::excludes, Pam::after, Pam::before];

resource_type! {
    /// One rule in a PAM stack, or one of the distribution's PAM profiles.
    pub struct Pam<'a> {
        /// The name of the file in `/etc/pam.d`.
        service: Option<&'a str> = optional(Type::String),
        /// Which of the service's stacks the rule is in.
        r#type: Option<&'a str> = optional(Type::one_of(&["auth", "account", "password", "session"])),
        /// The module, such as `pam_unix.so`.
        module: Option<&'a str> = optional(Type::String),
        /// An argument that tells this rule from others with the same module, such as `preauth`.
        having: Option<&'a str> = optional(Type::String),
        state: State = common::state(),
        /// The rule's control, which is a keyword such as `required`, or actions in brackets. Without it, dscc cannot
        /// add a missing rule.
        control: Option<&'a str> = optional(Type::String),
        /// All of the module's arguments, in order.
        arguments: Option<Vec<&'a str>> = optional(Type::list(Type::String)),
        /// Arguments that it must have. `deny=5` replaces any other `deny=`.
        includes: Option<Vec<&'a str>> = optional(Type::set(Type::String)),
        /// Arguments that it must not have. `deny` also covers `deny=5`.
        excludes: Option<Vec<&'a str>> = optional(Type::set(Type::String)),
        /// A module or included file that the rule must come after. A new rule goes just after the last line that names
        /// it.
        after: Option<&'a str> = optional(Type::String),
        /// A module or included file that the rule must come before. Without `before` or `after`, a new rule goes at
        /// the end.
        before: Option<&'a str> = optional(Type::String),
        /// Whether the rule must be right next to the one that `before` or `after` names.
        directly: bool = optional(Type::Bool).with_default(false),
        /// A profile of pam-auth-update, or a feature of authselect, to manage instead of a single rule.
        profile: Option<&'a str> = optional(Type::String),
        /// Whether the resource passes or fails when the service does not exist, or when the rule is missing and you
        /// give no `control`.
        if_missing: IfMissing = common::if_missing(),
    }
}

pub(crate) fn schema() -> Builtin {
    Builtin {
        at_least_one_of: &[Pam::module, Pam::profile],
        check,
        claims: |properties| claims(properties).unwrap_or_default(),
        ..Pam::declaration(&[Platform::Linux])
    }
}

fn check(properties: &Properties, problems: &mut Vec<Problem>) {
    let is_name = |name: &str| is_word(name) && !name.contains(['/', '#']) && !name.starts_with(['.', '-']);
    let names = [Pam::service, Pam::profile, Pam::after, Pam::before];
    check_each(properties, &names, is_name, "give a name, without a folder", problems);
    for name in IDENTITY.into_iter().chain(WANTED) {
        common::check_exclusive(properties, &[Pam::profile, name], problems);
    }
    common::check_needs(properties, Pam::module, Pam::service, problems);
    common::check_needs(properties, Pam::module, Pam::r#type, problems);
    common::check_unset_when_absent(properties, &WANTED, problems);
    common::check_members(properties, &[Pam::arguments], problems);
    let is_module = |name: &str| is_word(name) && name.ends_with(".so") && !name.contains(['#', '[']);
    check_each(properties, &[Pam::module], is_module, "a module's name ends in `.so`", problems);
    let is_argument = |text: &str| {
        let is_closed = !text.starts_with('[') || (text.ends_with(']') && !text.ends_with("\\]"));
        let is_one_field = rules::fields(text).first() == Some(&(0..text.len()));
        is_closed
            && is_one_field
            && !text.ends_with('\\')
            && !text.contains(|c: char| c == '#' || c.is_control())
    };
    let rule = "an argument holds no `#`, and is put in brackets if it holds a space";
    check_each(
        properties,
        &[Pam::having, Pam::arguments, Pam::includes, Pam::excludes],
        is_argument,
        rule,
        problems,
    );
    match properties.text(Pam::control).map(Control::parse) {
        Some(Err(why)) => problems.push(Problem::at(Pam::control, format!("`control` is wrong: {why}"))),
        Some(Ok(Control::Include | Control::Substack)) => {
            problems.push(Problem::at(Pam::control, "use a `Line` to include another file"));
        }
        _ => {}
    }
    let anchors = [Pam::after, Pam::before].iter().filter(|side| properties.has(side)).count();
    if properties.flag(Pam::directly) == Some(true) && anchors != 1 {
        problems.push(Problem::at(Pam::directly, "`directly` needs either `after` or `before`"));
    }
    let (mut seen, excludes) = (Vec::new(), items(properties, Pam::excludes));
    for argument in items(properties, Pam::includes) {
        let name = edit::name(argument);
        if seen.contains(&name) || (name != argument && excludes.contains(&name)) {
            problems.push(Problem::at(Pam::includes, format!("`{name}` is asked for in two ways")));
        }
        seen.push(name);
    }
}

fn claims(properties: &Properties) -> Option<Vec<Claim<'_>>> {
    if let Some(profile) = properties.text(Pam::profile) {
        return Some(vec![Object::new("PAM profile", profile).exact(properties, Pam::state)?]);
    }
    if any_late(properties, &IDENTITY) {
        return None;
    }
    let wish = Wish::of(properties)?;
    let service = properties.text(Pam::service)?;
    let rule = Object::new("PAM rule", format!("{} in {service}", wish.subject()));
    let mut claims = common::member_claims(&rule, properties);
    if properties.is_absent() || wish.control.is_some() || properties.text(Pam::if_missing) == Some("fail") {
        claims.extend(rule.exact(properties, Pam::state));
    }
    let control = wish.control.as_ref().map(|control| Want::Is(control.meaning().into()));
    claims.extend(control.map(|want| rule.claim(Pam::control, "control", want)));
    claims.extend(rule.exact(properties, Pam::arguments));
    for argument in items(properties, Pam::includes) {
        let aspect = format!("argument `{}`", edit::name(argument));
        claims.push(rule.claim(Pam::includes, aspect, Want::Is(argument.into())));
    }
    for name in items(properties, Pam::excludes) {
        claims.push(rule.claim(Pam::excludes, format!("argument `{name}`"), Want::Is(Value::Null)));
    }
    if let Some(part) =
        [Pam::includes, Pam::excludes].into_iter().find(|part| properties.value(part).is_some())
    {
        claims.push(rule.claim(part, "arguments", Want::meets(|exact| keeps_arguments(properties, exact))));
    }
    // Only one rule can stand directly beside another.
    let sides: &[_] =
        if properties.flag(Pam::directly) == Some(true) { &[Pam::after, Pam::before] } else { &[] };
    for &side in sides {
        let place = properties.text(side).map(|anchor| format!("{side} {} {anchor} in {service}", wish.ty));
        let want = Want::Is(wish.subject().into());
        claims.extend(place.map(|place| Object::new("the place", place).claim(side, "rule", want)));
    }
    if !any_late(properties, &WANTED) && !any_late(properties, &[Pam::state, Pam::directly]) {
        let want = Want::meets(|content| is_settled(properties, content).unwrap_or(false));
        claims.push(Object::path(format!("{FOLDER}/{service}")).claim(Pam::module, CONTENT, want));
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
            .filter(|own| Some(own.as_str()) != properties.text(Pam::having))
            .eq(rule.arguments.iter().filter(|own| Some(own.as_str()) != properties.text(Pam::having)))
    })
}

/// Whether whoever owns the whole file leaves this rule with nothing to edit.
fn is_settled(properties: &Properties, content: &Value) -> Option<bool> {
    let lines = Lines::new(content.as_bytes()?.to_vec()).ok()?;
    let edited = Wish::of(properties)?.apply(&lines, &Rule::parse_all(&lines).ok()?);
    Some(matches!(edited, Ok(None) | Err(PamError::NoRule)))
}
