//! `Pam`.

pub(super) mod stack;

mod profile;

use dscc_model::builtins::access::items;
use dscc_model::builtins::access::pam::{FOLDER, PamError, Rule, Wish};
use dscc_model::text;

use self::stack::{Stack, is_installed, read_rules};
use super::view::View;
use super::{members_wanted, report, report_missing, shown, verdict};
use crate::writer::{Content, Replacement};
use crate::{Desired, Error, Findings, Machine, Provider, Result, Writer};

pub(super) struct Pam;

impl Provider for Pam {
    fn test(&self, machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        if let Some(name) = desired.text("profile") {
            return profile::test(machine, desired, name, findings);
        }
        let (wish, service) = (wish(desired)?, desired.required("service")?);
        let Some((path, rules)) = read_rules(View::current(machine), service)? else {
            report_missing(desired, &format!("there is no PAM service {FOLDER}/{service}"), findings);
            return Ok(());
        };
        let stack = Stack::only_of(View::current(machine), service, wish.ty)?;
        let (own, inherited): (Vec<_>, Vec<_>) = stack
            .modules()
            .into_iter()
            .filter(|step| wish.concerns(&step.rule))
            .partition(|step| step.path == path);
        let expected = expected(desired, &wish);
        // The place of a rule in the service's own file is judged below.
        let is_in_place = !own.is_empty() || {
            let all: Vec<_> = stack.modules().into_iter().map(|step| step.rule.clone()).collect();
            wish.is_in_place(&all) == Ok(true)
        };
        for step in &inherited {
            let passes = !desired.is_absent() && is_in_place && wish.corrected(&step.rule) == step.rule;
            let phrase = format!(
                "{service} includes {} from {}, {}",
                placed(&step.rule),
                step.path,
                verdict(passes, &expected)
            );
            match passes {
                true => findings.pass("rule", phrase),
                false => findings.unfixable("rule", format!("{phrase}; set it with that file as `service`")),
            }
        }
        if inherited.is_empty() || !own.is_empty() {
            let lines = machine.lines(&path)?.unwrap_or_default();
            let edited = wish.apply(&lines, &rules);
            let found = match own.is_empty() {
                true => format!("{path} has no rule {}", wish.subject()),
                false => {
                    format!("{path} has {}", text::join(own.iter().map(|step| placed(&step.rule)), " and "))
                }
            };
            match edited {
                Err(PamError::NoRule) => report_missing(desired, &found, findings),
                Ok(None) => findings.pass("rule", format!("{found}, as expected")),
                _ => report(findings, "rule", false, format!("{found}, expected {expected}")),
            }
            if let Ok(Some(edited)) = edited {
                findings.content_change(&path, || (lines.bytes().to_vec(), edited));
            }
        }
        let is_needed =
            !desired.is_absent() && (wish.control.is_some() || !own.is_empty() || !inherited.is_empty());
        if is_needed && !is_installed(machine, wish.module)? {
            findings.unfixable("module", format!("the PAM module {} is not installed", wish.module));
        }
        Ok(())
    }

    fn set(&self, writer: &Writer, desired: &Desired) -> Result<()> {
        if let Some(name) = desired.text("profile") {
            return profile::set(writer, desired, name);
        }
        let service = desired.required("service")?;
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
        let how = Replacement { replaces_link: true, ..Replacement::default() };
        edited.map_or(Ok(()), |edited| writer.replace(&target, Content::Bytes(&edited), &how))
    }
}

fn wish<'a>(desired: &'a Desired) -> Result<Wish<'a>> {
    Wish::of(desired).ok_or_else(|| Error::new("it names neither a rule nor a profile"))
}

fn placed(rule: &Rule) -> String {
    // Database modules take their credentials as arguments.
    let is_private = |name: &str| matches!(name, "passwd" | "password" | "secret" | "key" | "bindpw");
    let arguments = rule.arguments.iter().map(|argument| match argument.split_once('=') {
        Some((name, _)) if is_private(name) => format!(" {name}=…"),
        _ => format!(" {argument}"),
    });
    let text = format!(
        "{} {} {}{}",
        rule.ty.unwrap_or_default(),
        rule.control,
        rule.module,
        text::join(arguments, "")
    );
    format!("{} at line {}", shown(&text), rule.lines.start + 1)
}

fn expected(desired: &Desired, wish: &Wish) -> String {
    if desired.is_absent() {
        return "none".into();
    }
    let directly = if desired.flag("directly") == Some(true) { "directly " } else { "" };
    let parts = [
        wish.control.as_ref().map(|control| format!("that is {control}")),
        desired
            .texts("arguments")
            .map(|arguments| format!("whose arguments are {}", shown(&arguments.join(" ")))),
        Some(members_wanted(&items(desired, "includes"), &items(desired, "excludes"))),
        desired.text("after").map(|anchor| format!("{directly}after {anchor}")),
        desired.text("before").map(|anchor| format!("{directly}before {anchor}")),
    ];
    format!("one {}", text::join(parts.into_iter().flatten().filter(|part| !part.is_empty()), ", "))
}
