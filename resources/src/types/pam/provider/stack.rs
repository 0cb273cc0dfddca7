//! A service's whole stack, with what it includes, and what Linux-PAM would make of it.

use std::cell::Cell;

use dscc_host::{Error, Machine, Result};

use crate::linux::view::View;
use crate::types::pam::{Control, FOLDER, Rule};

const FOLDERS: [&str; 3] = [FOLDER, "/usr/lib/pam.d", "/usr/etc/pam.d"];
const DEEPEST_INCLUDE: usize = 16;
const MOST_RULES: usize = 10_000;

/// Modules that succeed without looking at the password.
const BYSTANDERS: [&str; 9] = [
    "pam_cap.so",
    "pam_env.so",
    "pam_faildelay.so",
    "pam_faillock.so",
    "pam_group.so",
    "pam_localuser.so",
    "pam_nologin.so",
    "pam_permit.so",
    "pam_securetty.so",
];

/// Modules that ask a local user for the new password, and hand it on.
const ASK_FOR_A_NEW_PASSWORD: [&str; 4] =
    ["pam_cracklib.so", "pam_passwdqc.so", "pam_pwhistory.so", "pam_pwquality.so"];

pub(crate) struct Step {
    pub path: String,
    pub rule: Rule,
    pub is_installed: bool,
    pub substack: Vec<Step>,
}

pub(crate) struct Stack {
    pub ty: &'static str,
    pub steps: Vec<Step>,
    /// A module that is known to turn the user away, unless arguments give it other rules.
    pub refusing: Option<&'static str>,
}

/// A file's path and rules; `None` when there is no such file.
pub(crate) fn read_rules(view: View, name: &str) -> Result<Option<(String, Vec<Rule>)>> {
    for folder in FOLDERS {
        let path = if name.starts_with('/') { name.into() } else { format!("{folder}/{name}") };
        if let Some(lines) = view.lines(&path)? {
            let rules = Rule::parse_all(&lines).map_err(|cause| Error::new(format!("{path}: {cause}")))?;
            return Ok(Some((path, rules)));
        }
    }
    Ok(None)
}

pub(crate) fn is_installed(machine: &Machine, module: &str) -> Result<bool> {
    if module.starts_with('/') {
        return machine.exists(module);
    }
    let by_architecture = format!("lib/{}-linux-gnu", std::env::consts::ARCH);
    let libraries = [&by_architecture, "lib64", "lib"];
    let mut paths =
        libraries.iter().flat_map(|lib| ["/usr", ""].map(|top| format!("{top}/{lib}/security/{module}")));
    paths.try_fold(false, |found, path| Ok(found || machine.exists(&path)?))
}

impl Stack {
    /// As PAM does, it falls back on the service `other`.
    pub fn of(view: View, service: &str, ty: &'static str) -> Result<Self> {
        let own = Self::only_of(view, service, ty)?;
        if own.steps.is_empty() { Self::only_of(view, "other", ty) } else { Ok(own) }
    }

    pub fn only_of(view: View, service: &str, ty: &'static str) -> Result<Self> {
        Ok(Self { ty, steps: steps(view, service, ty, 0, &mut 0)?.unwrap_or_default(), refusing: None })
    }

    /// Every rule that runs a module, in order.
    pub fn modules(&self) -> Vec<&Step> {
        fn collect<'s>(steps: &'s [Step], found: &mut Vec<&'s Step>) {
            for step in steps {
                if step.rule.names_a_file() { collect(&step.substack, found) } else { found.push(step) }
            }
        }
        let mut found = Vec::new();
        collect(&self.steps, &mut found);
        found
    }

    /// A rule whose jump would pass the end of the stack, which PAM takes for a failure.
    pub fn overshooting(&self) -> Option<&Step> {
        let mut steps = self.steps.iter().rev().enumerate();
        steps
            .find(|(after, step)| step.rule.control.jumps().iter().any(|jump| jump > after))
            .map(|(_, step)| step)
    }

    /// Whether a local user who gives the right password can get through, or have a new one stored. What other modules would say is not
    /// known, so it is enough that they all agree, or all stand aside.
    pub fn can_succeed(&self) -> bool {
        self.succeeds("success", "success") || self.succeeds("success", "ignore")
    }

    pub fn accepts_wrong_password(&self) -> bool {
        self.ty == "auth" && self.succeeds("auth_err", "auth_err")
    }

    fn succeeds(&self, of_unix: &'static str, of_others: &'static str) -> bool {
        let (was_asked, is_stored) = (Cell::new(false), Cell::new(false));
        let result = |step: &Step| match step.rule.module_name() {
            _ if !step.is_installed => "module_unknown",
            name if self.refusing == Some(name) && step.rule.arguments.is_empty() => "perm_denied",
            "pam_deny.so" | "pam_rootok.so" => "auth_err",
            "pam_faillock.so" if step.rule.has_argument("authfail") => "auth_err",
            name if BYSTANDERS.contains(&name) => "success",
            _ if self.never_asks(&step.rule) && !was_asked.get() => "authtok_err",
            "pam_unix.so" => {
                was_asked.set(true);
                is_stored.set(true);
                of_unix
            }
            name => {
                was_asked.set(was_asked.get() || self.ty == "auth" || ASK_FOR_A_NEW_PASSWORD.contains(&name));
                of_others
            }
        };
        walk(&self.steps, None, &result) == Some(true) && (self.ty != "password" || is_stored.get())
    }

    /// Whether the rule only takes the password that a rule above it has asked for.
    fn never_asks(&self, rule: &Rule) -> bool {
        match self.ty {
            "auth" => rule.has_argument("use_first_pass"),
            "password" => rule.has_argument("use_authtok") || rule.has_argument("use_first_pass"),
            _ => false,
        }
    }
}

fn steps(view: View, name: &str, ty: &str, depth: usize, count: &mut usize) -> Result<Option<Vec<Step>>> {
    let Some((path, rules)) = read_rules(view, name)? else { return Ok(None) };
    let mut all = Vec::new();
    for rule in rules.into_iter().filter(|rule| rule.is_of(ty)) {
        *count += 1;
        if depth > DEEPEST_INCLUDE || *count > MOST_RULES {
            return Err(Error::new(format!("PAM's files include each other without end, at {path}")));
        }
        let missing = || Error::new(format!("{path} includes {}, which does not exist", rule.module));
        let inner = match rule.names_a_file() {
            true => steps(view, &rule.module, ty, depth + 1, count)?.ok_or_else(missing)?,
            false => Vec::new(),
        };
        if rule.control == Control::Include {
            all.extend(inner);
        } else {
            let is_installed = rule.names_a_file() || is_installed(view.machine, &rule.module)?;
            all.push(Step { path: path.clone(), rule, is_installed, substack: inner });
        }
    }
    Ok(Some(all))
}

/// Runs the steps from a verdict so far, which is `None` until some rule has counted.
fn walk(steps: &[Step], start: Option<bool>, result: &dyn Fn(&Step) -> &'static str) -> Option<bool> {
    let (mut verdict, mut index) = (start, 0);
    while let Some(step) = steps.get(index) {
        index += 1;
        if step.rule.names_a_file() {
            verdict = walk(&step.substack, verdict, result);
            continue;
        }
        let result = result(step);
        match step.rule.control.action(result).as_str() {
            action @ ("ok" | "done") => {
                if result != "ignore" {
                    verdict = Some(verdict != Some(false) && result == "success");
                }
                if action == "done" && verdict == Some(true) {
                    break;
                }
            }
            "bad" => verdict = Some(false),
            "die" => return Some(false),
            "reset" => verdict = start,
            jump => index += jump.parse().unwrap_or(0),
        }
    }
    if index > steps.len() { Some(false) } else { verdict }
}
