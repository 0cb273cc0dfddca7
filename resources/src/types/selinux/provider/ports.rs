//! The type that a port has: that of a local entry which covers it, or else of the policy's narrowest.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::{RELABEL, table};
use crate::prelude::provider::*;
use crate::types::selinux::port_range;

/// Prints the kernel's entries in its order, with the library that semanage itself needs.
const LIST_LOADED: &str = "import setools
for it in setools.SELinuxPolicy('/sys/fs/selinux/policy').portcons():
    print(f'{it.protocol}/{it.ports.low}-{it.ports.high}', it.context.type_)";

pub(super) const ABSENT: &str = "absent";

struct Entry {
    label: String,
    ports: RangeInclusive<u16>,
}

/// The entries that share a port with a range.
struct Overlaps {
    ports: RangeInclusive<u16>,
    local: Vec<Entry>,
    all: Vec<Entry>,
}

impl Overlaps {
    fn of(machine: &Machine, port: &str) -> Result<Self> {
        let (protocol, ports) =
            port_range(port).ok_or_else(|| Error::new(format!("{port} is not a port")))?;
        let entries = |subject| -> Result<_> {
            let mut entries = Vec::new();
            for row in table(machine, subject)?.iter() {
                let [label, own, ranges @ ..] = &row[..] else { continue };
                for range in ranges {
                    if own == protocol
                        && let Some((_, range)) = port_range(&format!("{own}/{range}"))
                        && range.start() <= ports.end()
                        && ports.start() <= range.end()
                    {
                        entries.push(Entry { label: label.clone(), ports: range });
                    }
                }
            }
            Ok(entries)
        };
        Ok(Self { local: entries("port --locallist")?, all: entries("port")?, ports })
    }

    /// The types in effect for the ports. `None` stands for ports that have none.
    fn labels(&self) -> BTreeSet<Option<&str>> {
        let label = |port| {
            let covers = |entry: &&Entry| entry.ports.contains(&port);
            let narrowest = || self.all.iter().filter(covers).min_by_key(|entry| entry.ports.len());
            self.local.iter().find(covers).or_else(narrowest).map(|entry| &*entry.label)
        };
        self.ports.clone().map(label).collect()
    }

    fn are_all(&self, wanted: &str) -> bool {
        self.labels().into_iter().eq([Some(wanted)])
    }

    /// The type that a local entry gives to exactly these ports.
    fn own_label(&self) -> Option<&str> {
        self.local.iter().find(|entry| entry.ports == self.ports).map(|entry| &*entry.label)
    }

    /// A local entry beside which semanage would refuse one for these ports.
    fn rival(&self) -> Option<&Entry> {
        self.local.iter().find(|entry| entry.ports != self.ports)
    }
}

/// The types that the kernel gives the ports. semanage knows only its store, which need not have been loaded.
fn live_labels(machine: &Machine, port: &str) -> Result<BTreeSet<String>> {
    let listed = machine.cached("loaded ports", || {
        let script =
            machine.read_text(&machine.find_program("semanage").unwrap_or_default())?.unwrap_or_default();
        let python = script.strip_prefix("#!").and_then(|line| line.split_whitespace().next());
        let python = python.filter(|path| path.contains("python")).unwrap_or("python3");
        Ok(machine.ask(Program::new(python).args(["-I", "-c", LIST_LOADED]))?.checked()?.stdout)
    })?;
    let Some((protocol, ports)) = port_range(port) else { return Ok(BTreeSet::new()) };
    let mut entries = Vec::new();
    for (range, label) in listed.lines().filter_map(|line| line.split_once(' ')) {
        if let Some((own, ports)) = port_range(range)
            && own == protocol
        {
            entries.push(Entry { label: label.into(), ports });
        }
    }
    let label =
        |port| entries.iter().find(|entry| entry.ports.contains(&port)).map_or("none", |it| &it.label);
    Ok(ports.map(|port| label(port).to_owned()).collect())
}

/// Whether the store has the type and the kernel does not. Another policy must wait for the boot that relabels.
pub(super) fn needs_loading(machine: &Machine, port: &str, wanted: &str) -> Result<bool> {
    Ok(Overlaps::of(machine, port)?.are_all(wanted)
        && !machine.exists(RELABEL)?
        && !live_labels(machine, port)?.iter().eq([wanted]))
}

pub(super) fn test(machine: &Machine, port: &str, wanted: &str, findings: &mut Findings) -> Result<()> {
    let found = Overlaps::of(machine, port)?;
    if wanted == ABSENT {
        let own = found.own_label().unwrap_or(ABSENT).to_owned();
        findings.judge(port, "ports", own == ABSENT, own, ABSENT).labelled("the local entry");
        return Ok(());
    }
    let labels = text::join(found.labels().into_iter().map(|label| label.unwrap_or("none")), " and ");
    let passes = found.are_all(wanted);
    let finding = findings.judge(port, "ports", passes, labels, wanted.to_owned()).labelled("the type");
    if !passes && let Some(Entry { label, ports }) = found.rival() {
        let (first, last) = (ports.start(), ports.end());
        let ports = if first == last { first.to_string() } else { format!("{first}-{last}") };
        finding.unfixable().remarking(format!(
            "the local entry that gives {ports} to {label} overlaps it; remove that with `semanage port --delete`"
        ));
    }
    if passes {
        let live = text::join(live_labels(machine, port)?, " and ");
        let finding = findings.compare(port, "type", &*live, wanted).now().coded("ports");
        if machine.exists(RELABEL)? {
            finding.needing_reboot("a reboot is needed");
        }
    }
    Ok(())
}

/// The line for `semanage import` that gives the ports their type, if one is needed and can work.
pub(super) fn order(machine: &Machine, port: &str, wanted: &str) -> Result<Option<String>> {
    let found = Overlaps::of(machine, port)?;
    if wanted == ABSENT {
        return Ok(found.own_label().map(|_| format!("port --delete --proto {}\n", port.replace('/', " "))));
    }
    if found.are_all(wanted) || found.rival().is_some() {
        return Ok(None);
    }
    let verb = if found.all.iter().any(|entry| entry.ports == found.ports) { "modify" } else { "add" };
    Ok(Some(format!("port --{verb} --type {wanted} --proto {}\n", port.replace('/', " "))))
}

/// What `ports` would have to say to keep the local entry as it is.
pub(super) fn local_label(machine: &Machine, port: &str) -> Result<String> {
    Ok(Overlaps::of(machine, port)?.own_label().unwrap_or(ABSENT).into())
}
