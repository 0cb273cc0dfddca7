//! `AuditRules`.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use dscc_model::builtins::system::audit_rule::{Filter, Rule};
use dscc_model::builtins::system::security::{rules_file, rules_path};
use dscc_model::text;

use super::files;
use crate::findings::comparison;
use crate::{Desired, Error, Findings, Machine, Program, Provider, Result, Writer};

const MODE: u32 = 0o640;

pub(super) struct AuditRules;

impl Provider for AuditRules {
    fn test(&self, machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let path = rules_path(desired.required("name")?);
        let rules = desired.texts("rules");
        if rules.is_some() && !is_installed(machine) {
            findings.unfixable("missing", "auditctl is not installed, expected the package auditd or audit");
            return Ok(());
        }
        let content = rules.as_deref().map(rules_file);
        files::judge_whole(machine, &path, content.as_ref().map(|text| (text.as_bytes(), MODE)), findings)?;
        let Some(rules) = rules else { return Ok(()) };

        let kernel = Kernel::read(machine)?;
        let lacks = kernel.lacks(&rules);
        for phrase in &lacks {
            if kernel.is_locked() {
                findings
                    .unfixable("reboot", format!("{phrase}; the rules are locked, so a reboot is needed"));
            } else {
                findings.drift("live", phrase);
            }
        }
        if !lacks.is_empty() {
            return Ok(());
        }
        if kernel.settings["enabled"] == 0 && !rules.iter().any(|rule| rule.trim_start().starts_with("-e")) {
            findings.unfixable("live", "the kernel's auditing is off, expected auditd to be running");
        } else if kernel.ignores_system_calls() && !rules.iter().any(|rule| rule.contains("task")) {
            findings.unfixable(
                "live",
                "the loaded rule `-a never,task` keeps the others from recording anything",
            );
        } else {
            findings.pass(
                "live",
                format!("the kernel has {} of {path}, as expected", text::count(rules.len(), "rule")),
            );
        }
        Ok(())
    }

    fn set(&self, writer: &Writer, desired: &Desired) -> Result<()> {
        let path = rules_path(desired.required("name")?);
        let content = desired.texts("rules").as_deref().map(rules_file);
        let put = || files::put_whole(writer, &path, content.as_ref().map(|text| (text.as_bytes(), MODE)));
        if !is_installed(writer) || Kernel::read(writer)?.is_locked() {
            return put();
        }
        let load = || writer.run(Program::new("augenrules").arg("--load"))?.checked().map(drop);
        files::or_restore(writer, std::slice::from_ref(&path), || put().and_then(|()| load()))
            // Loading stopped at the bad rule, after it had deleted the old ones.
            .inspect_err(|_| drop(load()))
    }
}

fn is_installed(machine: &Machine) -> bool {
    machine.find_program("auditctl").is_some()
}

struct Kernel {
    settings: HashMap<String, u64>,
    filters: HashSet<Filter>,
}

impl Kernel {
    fn read(machine: &Machine) -> Result<Rc<Self>> {
        machine.cached("", || {
            let auditctl = |option| machine.ask(Program::new("auditctl").arg(option))?.checked();
            let status = auditctl("-s")?;
            let setting = |line: &str| {
                let mut words = line.split_whitespace();
                Some((words.next()?.to_owned(), words.next()?.parse().ok()?))
            };
            let settings: HashMap<_, _> = status.stdout.lines().filter_map(setting).collect();
            if !settings.contains_key("enabled") {
                return Err(
                    Error::new("`auditctl -s` did not give the kernel's status").quoting(&status.stderr)
                );
            }
            let filter =
                |line| if let Ok(Rule::Filter(filter)) = Rule::parse(line) { Some(filter) } else { None };
            let listed = auditctl("-l")?;
            let filters = listed.stdout.lines().filter_map(filter).collect();
            Ok(Self { settings, filters })
        })
    }

    fn is_locked(&self) -> bool {
        self.settings["enabled"] == 2
    }

    fn ignores_system_calls(&self) -> bool {
        self.filters.contains(&Filter { list: "never,task".into(), ..Filter::default() })
    }

    /// A phrase for each of `rules` that is not in effect.
    fn lacks(&self, rules: &[&str]) -> Vec<String> {
        let phrase = |line: &&str| match Rule::parse(line) {
            Ok(Rule::Inert) => None,
            Ok(Rule::Filter(filter)) if self.filters.contains(&filter) => None,
            Ok(Rule::Setting { name, value }) => {
                let actual = self.settings.get(name);
                let shown = actual.map_or("not shown".into(), u64::to_string);
                (actual != Some(&value))
                    .then(|| comparison("the kernel's auditing", name, false, shown, value))
            }
            _ => Some(format!("the kernel does not have the rule `{line}`")),
        };
        rules.iter().filter_map(phrase).collect()
    }
}
