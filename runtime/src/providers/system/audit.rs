//! `AuditRules`.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use dscc_model::builtins::system::audit_rule::{Filter, Rule};
use dscc_model::builtins::system::security::{rules_file, rules_path, untried_rules_file};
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
        let Some(rules) = rules else { return files::judge_whole(machine, &path, None, findings) };
        let kernel = Kernel::read(machine)?;
        let content = content(machine, &kernel, &path, &rules)?;
        files::judge_whole(machine, &path, Some((content.as_bytes(), MODE)), findings)?;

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
        if !is_installed(writer) {
            return if desired.is_absent() { writer.remove(&path) } else { Ok(()) };
        }
        let (kernel, rules) = (Kernel::read(writer)?, desired.texts("rules"));
        let content = rules.as_ref().map(|rules| content(writer, &kernel, &path, rules)).transpose()?;
        let put = || files::put_whole(writer, &path, content.as_ref().map(|text| (text.as_bytes(), MODE)));
        if kernel.is_locked() {
            for line in rules.unwrap_or_default() {
                if let Ok(Rule::Filter(filter)) = Rule::parse(line)
                    && !kernel.filters.contains(&filter)
                    && let Some(why) = evident_fault(writer, &filter)?
                {
                    // If the rule is in the file already, the file still needs its `-c`.
                    if writer.lines(&path)?.is_some_and(|lines| !lines.equal_to(line).is_empty()) {
                        put()?;
                    }
                    return Err(Error::new(format!("the rule `{line}` would fail at the next boot: {why}")));
                }
            }
            return put();
        }
        let load = || writer.run(Program::new("augenrules").arg("--load"))?.checked().map(drop);
        files::or_restore(writer, std::slice::from_ref(&path), || put().and_then(|()| load()))
            // Loading stopped at the bad rule, after it had deleted the old ones.
            .inspect_err(|_| drop(load()))
    }
}

/// A file that was written while the rules were locked stays as it is afterwards. One that is rewritten under
/// the lock is untried even if the kernel has its rules, since another file may hold them too.
fn content(machine: &Machine, kernel: &Kernel, path: &str, rules: &[&str]) -> Result<String> {
    let (tried, untried) = (rules_file(rules), untried_rules_file(rules));
    let found = machine.read_text(path)?.unwrap_or_default();
    let is_loaded = found == tried && kernel.lacks(rules).is_empty();
    Ok(if found == untried || (kernel.is_locked() && !is_loaded) { untried } else { tried })
}

/// Why the kernel would refuse a rule, as far as that shows without trying it.
fn evident_fault(machine: &Machine, filter: &Filter) -> Result<Option<String>> {
    let field = |name| filter.fields.iter().find_map(|field| field.strip_prefix(name));
    if let Some((folder, _)) = field("path=").and_then(|path| path.rsplit_once('/'))
        && !folder.is_empty()
        && !machine.exists(folder)?
    {
        return Ok(Some(format!("there is no folder {folder}")));
    }
    // io_uring's operations are not system calls.
    if !filter.list.ends_with(",exit") || machine.find_program("ausyscall").is_none() {
        return Ok(None);
    }
    for call in filter.syscalls.iter().filter(|call| call.parse::<u32>().is_err()) {
        let question = Program::new("ausyscall").args(field("arch=")).args([call, "--exact"]);
        if !machine.ask(question)?.is_success() {
            return Ok(Some(format!("there is no system call `{call}`")));
        }
    }
    Ok(None)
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
