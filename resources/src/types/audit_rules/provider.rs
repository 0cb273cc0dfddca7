//! Tests and sets a `AuditRules`.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use dscc_host::{Error, Machine, Program, Result, Writer};
use dscc_model::{Findings, text};

use super::rule::{Filter, Rule};
use super::{AuditRules, rules_file, rules_path, untried_rules_file};
use crate::linux::files;
use crate::linux::provider::{self, Provider};

const MODE: u32 = 0o640;

type Desired<'a> = provider::Desired<'a, AuditRules<'a>>;

impl<'a> Provider<'a> for AuditRules<'a> {
    fn test(machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let path = rules_path(desired.name);
        let rules = desired.rules.clone();
        if rules.is_some() && !is_installed(machine) {
            findings.missing("auditctl", false, "the package auditd or audit");
            return Ok(());
        }
        let Some(rules) = rules else { return files::judge_whole(machine, &path, None, findings) };
        let kernel = Kernel::read(machine)?;
        let content = content(machine, &kernel, &path, &rules)?;
        files::judge_whole(machine, &path, Some((content.as_bytes(), MODE)), findings)?;

        let lacks = kernel.lacks(&rules);
        for Lack { object, actual, expected } in &lacks {
            let finding =
                findings.state(object, false, actual.clone(), expected.clone()).about("rules").now();
            if kernel.is_locked() {
                finding.needing_reboot("the rules are locked, so a reboot is needed");
            }
        }
        if !lacks.is_empty() {
            return Ok(());
        }
        if kernel.settings["enabled"] == 0 && !rules.iter().any(|rule| rule.trim_start().starts_with("-e")) {
            findings.state("the kernel's auditing", false, "off", "auditd to be running").now().unfixable();
        } else if kernel.ignores_system_calls() && !rules.iter().any(|rule| rule.contains("task")) {
            findings
                .state("the rule `-a never,task`", false, "loaded", "it not to be")
                .now()
                .unfixable()
                .remarking("it keeps the others from recording anything");
        } else {
            let all = format!("loaded, with its {}", text::count(rules.len(), "rule"));
            findings.state(&path, true, all.clone(), all).about("rules").now();
        }
        Ok(())
    }

    fn set(writer: &Writer, desired: &Desired) -> Result<()> {
        let path = rules_path(desired.name);
        if !is_installed(writer) {
            return if desired.state.is_absent() { writer.remove(&path) } else { Ok(()) };
        }
        let (kernel, rules) = (Kernel::read(writer)?, desired.rules.clone());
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

    /// Those of `rules` that are not in effect.
    fn lacks(&self, rules: &[&str]) -> Vec<Lack> {
        let lack = |line: &&str| match Rule::parse(line) {
            Ok(Rule::Inert) => None,
            Ok(Rule::Filter(filter)) if self.filters.contains(&filter) => None,
            Ok(Rule::Setting { name, value }) if self.settings.get(name) == Some(&value) => None,
            Ok(Rule::Setting { name, value }) => Some(Lack {
                object: format!("the kernel's audit setting `{name}`"),
                actual: self.settings.get(name).map_or("not shown".into(), u64::to_string),
                expected: value.to_string(),
            }),
            _ => Some(Lack {
                object: format!("the rule `{line}`"),
                actual: "not loaded".into(),
                expected: "loaded".into(),
            }),
        };
        rules.iter().filter_map(lack).collect()
    }
}

struct Lack {
    object: String,
    actual: String,
    expected: String,
}
