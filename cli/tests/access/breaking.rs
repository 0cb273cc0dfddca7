//! Applies an example, breaks its rules by hand, and checks what is found and mended.

use std::collections::BTreeSet;

use dscc_testkit::example;
use dscc_testkit::project::{Outcome, Project};
use dscc_testkit::root::sh;

use crate::{DSCC, write};

/// Each line is the ids of rules, a colon, and a command that breaks them. A final `*` stands for any ending of an id.
/// The CIS library's other rules, which OpenSCAP judges too, are broken by the tables in `testing/cis`.
const BREAKAGES: &str = include_str!("breakages.txt");
pub const SHELL_FUNCTIONS: &str = include_str!("breakages.sh");

pub struct Example {
    project: Project,
    arguments: Vec<String>,
    /// How the ids start of the rules that cannot pass in a root.
    pub excused: &'static [&'static str],
}

impl Example {
    pub fn new(name: &str, more: &[&str]) -> Self {
        let path = example(name).display().to_string();
        let arguments =
            [&path, "--format", "json"].into_iter().chain(more.iter().copied()).map(Into::into).collect();
        Self { project: Project::new(DSCC), arguments, excused: &[] }
    }

    pub fn run(&self, verb: &str) -> Outcome {
        self.project.outcome(self.project.command(&[verb]).args(&self.arguments))
    }

    pub fn rules(&self) -> BTreeSet<String> {
        self.ids(&self.run("test"), |_| true)
    }

    fn ids(&self, outcome: &Outcome, has: impl Fn(&str) -> bool) -> BTreeSet<String> {
        let report = outcome.json();
        let chosen =
            report["resources"].as_array().unwrap().iter().filter(|it| has(it["status"].as_str().unwrap()));
        let ids = chosen.map(|it| it["id"].as_str().unwrap().to_owned());
        ids.filter(|id| !self.is_excused(id)).collect()
    }

    pub fn is_excused(&self, id: &str) -> bool {
        self.excused.iter().any(|start| id.starts_with(start))
    }

    /// Breaks the rules of one section of the breakages, and checks that just those are found.
    #[track_caller]
    pub fn break_and_find(&self, sections: &[&str]) -> BTreeSet<String> {
        let lines: Vec<_> = sections.iter().flat_map(|section| breakages(section)).collect();
        let commands: Vec<_> = lines.iter().map(|(_, command)| *command).collect();
        write("/run/break", &format!("{SHELL_FUNCTIONS}\n{}", commands.join("\n")));
        // An edit that sshd has not read would make each of its rules drift.
        sh("source /run/break >/dev/null; systemctl reset-failed ssh; systemctl restart ssh");
        let outcome = self.run("test");
        let (all, mut broken) = (self.ids(&outcome, |status| status != "not_applicable"), BTreeSet::new());
        for id in lines.iter().flat_map(|(ids, _)| ids.split(' ')) {
            match id.strip_suffix('*') {
                Some(start) if all.iter().any(|it| it.starts_with(start)) => {
                    broken.extend(all.iter().filter(|it| it.starts_with(start)).cloned())
                }
                _ => drop(broken.insert(id.to_owned())),
            }
        }
        assert_same(&self.ids(&outcome, |status| !is_in_order(status)), &broken, &outcome);
        broken
    }

    #[track_caller]
    pub fn converges(&self) -> BTreeSet<String> {
        let first = self.run("apply");
        assert_same(
            &self.ids(&first, |status| !is_in_order(status) && status != "corrected"),
            &BTreeSet::new(),
            &first,
        );
        let state = || sh("find /etc /usr /boot /home /root -xdev -printf '%p %C@\\n' | sort");
        let before = state();
        let second = self.run("apply");
        assert_same(&self.ids(&second, |status| !is_in_order(status)), &BTreeSet::new(), &second);
        assert!(before == state(), "the second apply changed a file");
        self.ids(&first, |status| status == "corrected")
    }
}

fn is_in_order(status: &str) -> bool {
    ["compliant", "not_applicable"].contains(&status)
}

fn breakages(section: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let header = format!("[{section}]");
    let lines = BREAKAGES.lines().skip_while(move |line| *line != header).skip(1);
    lines.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once(": "))
}

#[track_caller]
fn assert_same(found: &BTreeSet<String>, expected: &BTreeSet<String>, outcome: &Outcome) {
    let (report, differing) = (outcome.json(), found ^ expected);
    let resources = report["resources"].as_array().unwrap().iter();
    let shown = resources.filter(|it| differing.contains(it["id"].as_str().unwrap()));
    assert!(differing.is_empty(), "{differing:?}\n{}", dscc_model::text::join(shown, "\n"));
}
