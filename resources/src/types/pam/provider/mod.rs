//! Tests and sets a `Pam`.

pub(crate) mod reach;
pub(crate) mod stack;

mod authselect;
mod local_rules;
mod profile;

use self::reach::{Placed, Unreached};
use self::stack::{Stack, is_installed, read_rules};
use super::{Desired, FOLDER, Pam, PamError, Rule, Wish};
use crate::common::members_wanted;
use crate::linux::guards::first_misread_line;
use crate::linux::view::View;
use crate::prelude::provider::*;

impl<'a> Provider<'a> for Pam<'a> {
    fn test(machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        if let Some(name) = desired.profile {
            let test = if authselect::is_in_use(machine)? { authselect::test } else { profile::test };
            return test(machine, desired, name, findings);
        }
        let (wish, service) = (wish(desired)?, desired.service.unwrap_or_default());
        let Some((path, rules)) = read_rules(View::current(machine), service)? else {
            findings.missing(format!("{FOLDER}/{service}"), may_be_missing(desired), "a PAM service");
            return Ok(());
        };
        let stack = Stack::only_of(View::current(machine), service, wish.ty)?;
        let (own, inherited): (Vec<_>, Vec<_>) = stack
            .modules()
            .into_iter()
            .filter(|step| wish.concerns(&step.rule))
            .partition(|step| step.path == path);
        let expected = expected(desired, &wish);
        let subject = format!("{path}: the rule {}", wish.subject());
        // The place of a rule in the service's own file is judged below.
        let is_in_place = !own.is_empty() || {
            let all: Vec<_> = stack.modules().into_iter().map(|step| step.rule.clone()).collect();
            wish.is_in_place(&all) == Ok(true)
        };
        for step in &inherited {
            let passes = !desired.state.is_absent() && is_in_place && wish.corrected(&step.rule) == step.rule;
            let finding = findings
                .state(&subject, passes, Term::Quoted(shown(&step.rule)), expected.clone())
                .about("rule")
                .set_by(format!("{}:{}, which it includes", step.path, step.rule.lines.start + 1));
            if !passes {
                finding.unfixable().remarking("set it with that file as `service`");
            }
        }
        if inherited.is_empty() || !own.is_empty() {
            let lines = machine.lines(&path)?.unwrap_or_default();
            let edited = wish.apply(&lines, &rules);
            if let Err(PamError::NoRule) = edited {
                findings.missing(&subject, may_be_missing(desired), expected);
            } else {
                let actual = (!own.is_empty())
                    .then(|| Term::Quoted(text::join(own.iter().map(|step| shown(&step.rule)), ", then ")));
                let finding =
                    findings.state(&subject, matches!(edited, Ok(None)), actual, expected).about("rule");
                if !own.is_empty() {
                    finding.set_by(text::join(
                        own.iter().map(|step| format!("line {}", step.rule.lines.start + 1)),
                        " and ",
                    ));
                }
            }
            if let Ok(Some(edited)) = edited {
                findings.content_change(&path, || (lines.bytes().to_vec(), edited));
            }
        }
        if must_run(desired)
            && let Some(unreached) =
                reach::unreached(&stack, placed(desired), |step| wish.concerns(&step.rule))
        {
            report_unreached(&unreached, findings);
        }
        if must_run(desired)
            && let Some(line) = first_misread_line(View::current(machine), &path)?
        {
            findings
                .state(
                    format!("{path}: line {line}"),
                    false,
                    "misread by PAM",
                    "LF line ends and no byte-order mark",
                )
                .about("rule")
                .unfixable();
        }
        let is_needed = !desired.state.is_absent()
            && (wish.control.is_some() || !own.is_empty() || !inherited.is_empty());
        if is_needed && !is_installed(machine, wish.module)? {
            findings
                .state(format!("the PAM module {}", wish.module), false, "not installed", "installed")
                .about("module")
                .unfixable();
        }
        Ok(())
    }

    fn set(writer: &Writer, desired: &Desired) -> Result<()> {
        if let Some(name) = desired.profile {
            let set = if authselect::is_in_use(writer)? { authselect::set } else { profile::set };
            return set(writer, desired, name);
        }
        let service = desired.service.unwrap_or_default();
        // A file of the distribution's, under /usr, is overridden by a copy in /etc.
        let target = format!("{FOLDER}/{service}");
        let real = writer.real_path(&target)?;
        if real.starts_with("/etc/authselect/") {
            return Err(Error::new(format!(
                "authselect generates {target} and would undo the change; use `profile`"
            )));
        }
        let is_vendors = real.starts_with("/usr/") || real.starts_with("/lib/");
        if writer.read_link(&target)?.is_some() && !is_vendors {
            return Err(Error::new(format!(
                "{target} is a link to {real}, so the change would reach beyond this service; name that file as \
                 `service`, or replace the link with a copy"
            )));
        }
        let (path, rules) = read_rules(View::current(writer), service)?.unwrap_or_default();
        let edited = wish(desired)?.apply(&writer.lines(&path)?.unwrap_or_default(), &rules);
        let edited = edited.map_err(|cause| Error::new(format!("{path}: {cause}")))?;
        if let Some(edited) = &edited
            && must_run(desired)
        {
            check_is_reached(
                View::after(writer, &target, Some((&path, edited))),
                service,
                &wish(desired)?,
                placed(desired),
            )?;
        }
        let how = Replacement { replaces_link: true, ..Replacement::default() };
        edited.map_or(Ok(()), |edited| writer.replace(&target, Content::Bytes(&edited), &how))
    }

    fn undo(machine: &Machine, desired: &Desired) -> Result<Undo> {
        let Some(name) = desired.profile else { return Ok(Undo::lines()) };
        // A profile's files are its program's, and putting some of them back would leave the stacks in pieces.
        let mut undo = Undo::only_by_parts();
        let is_wanted = !desired.state.is_absent();
        // Writing the rules of an enabled profile again is no change to take back.
        if !is_wanted || authselect::is_in_use(machine)? || profile::is_disabled(machine, name)? {
            let state = |is_on| serde_json::json!({ Pam::profile: name, Pam::state: if is_on { "present" } else { "absent" } });
            let what = format!("a change to whether PAM profile {name} is enabled");
            let key = aspect_key("PAM profile", name, Pam::state);
            undo.part(key, what, Pam::TYPE_NAME, state(!is_wanted), state(is_wanted));
        }
        Ok(undo)
    }

    fn identity(_: &dscc_model::Properties) -> &'static [&'static str] {
        &[Pam::service, Pam::r#type, Pam::module, Pam::having, Pam::profile, Pam::includes, Pam::excludes]
    }
}

fn wish<'a>(desired: &'a Desired) -> Result<Wish<'a>> {
    Wish::of(&desired.instance.properties).ok_or_else(|| Error::new("it names neither a rule nor a profile"))
}

/// A rule that never runs uses none of the arguments that it must not have.
fn must_run(desired: &Desired) -> bool {
    let only_forbids = desired.excludes.is_some()
        && desired.control.is_none()
        && desired.arguments.is_none()
        && desired.includes.is_none();
    !desired.state.is_absent() && !only_forbids
}

fn placed(desired: &Desired) -> Placed {
    if desired.before.is_some() || desired.after.is_some() { Placed::ByUser } else { Placed::Anywhere }
}

fn report_unreached(&Unreached { step, state, cause }: &Unreached, findings: &mut Findings) {
    findings
        .state(
            format!("{}: the rule for {}", step.path, step.rule.module_name()),
            false,
            state,
            "PAM to run it",
        )
        .about("rule")
        .coded("unreached")
        .set_by(format!("line {}", step.rule.lines.start + 1))
        .unfixable()
        .remarking(cause);
}

fn check_is_reached(after: View, service: &str, wish: &Wish, placed: Placed) -> Result<()> {
    // What is wrong with a stack that cannot be read is for the guard on the write to say.
    let Ok(stack) = Stack::only_of(after, service, wish.ty) else { return Ok(()) };
    match reach::unreached(&stack, placed, |step| wish.concerns(&step.rule)) {
        // The guard on the write names a missing module, which is then the real cause.
        Some(Unreached { step, .. }) if !step.is_installed => Ok(()),
        Some(Unreached { step, state, cause }) => Err(Error::new(format!(
            "{} is left as it is: there the rule is {state}, since {cause}; give it another place with `before`",
            step.path
        ))),
        None => Ok(()),
    }
}

fn may_be_missing(desired: &Desired) -> bool {
    desired.state.is_absent() || desired.if_missing.passes()
}

fn shown(rule: &Rule) -> String {
    // Database modules take their credentials as arguments.
    let is_private = |name: &str| matches!(name, "passwd" | "password" | "secret" | "key" | "bindpw");
    let arguments = rule.arguments.iter().map(|argument| match argument.split_once('=') {
        Some((name, _)) if is_private(name) => format!(" {name}=…"),
        _ => format!(" {argument}"),
    });
    format!("{} {} {}{}", rule.ty.unwrap_or_default(), rule.control, rule.module, text::join(arguments, ""))
}

fn expected(desired: &Desired, wish: &Wish) -> String {
    if desired.state.is_absent() {
        return "none".into();
    }
    let directly = if desired.directly { "directly " } else { "" };
    let parts = [
        wish.control.as_ref().map(|control| format!("that is {control}")),
        desired
            .arguments
            .clone()
            .map(|arguments| format!("whose arguments are {}", Term::Quoted(arguments.join(" ")))),
        Some(members_wanted(listed(&desired.includes), listed(&desired.excludes))),
        desired.after.map(|anchor| format!("{directly}after {anchor}")),
        desired.before.map(|anchor| format!("{directly}before {anchor}")),
    ];
    format!("a rule {}", text::join(parts.into_iter().flatten().filter(|part| !part.is_empty()), ", "))
}
