//! A Windows package under Wine, whose engine is called as its classes call it. That leaves out PowerShell, which is
//! slow there, so `pwsh` resources are unknown.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{SCRATCH, Wine, outcome};
use crate::project::Project;

const STATUSES: [&str; 10] = [
    "compliant",
    "corrected",
    "waived",
    "not_applicable",
    "waiting",
    "needs_reboot",
    "drifted",
    "skipped",
    "unknown",
    "failed",
];

pub struct Package<'a> {
    wine: &'a Wine,
    project: Project,
    /// Where it is unpacked, on drive `C:`.
    folder: String,
    /// The keys of the instances in its MOF.
    keys: Vec<String>,
    /// The value of each policy parameter.
    bound: BTreeMap<String, String>,
}

/// What the instances of a package said in one run.
#[derive(Debug)]
pub struct Report {
    /// One a line.
    pub phrases: String,
}

impl Wine {
    /// Builds a Windows configuration of at most 100 `resources`, after any top-level `types`, and unpacks it.
    #[track_caller]
    pub fn build(&self, dscc: &str, types: &str, resources: &str) -> Package<'_> {
        let head = "configuration Case {\nplatform = \"windows\"\nversion = \"1.0.0\"\nrows = 100";
        self.build_project(
            Project::new(dscc).source("main.dsc", &format!("{types}\n{head}\n{resources}\n}}\n")),
        )
    }

    /// The same for a project whose configuration is called `Case`. `DSCC_WINDOWS_ENGINE` names an engine to use
    /// instead of the built-in one.
    #[track_caller]
    pub fn build_project(&self, project: Project) -> Package<'_> {
        let mut build = project.command(&["build"]);
        if let Some(engine) = env::var_os("DSCC_WINDOWS_ENGINE") {
            build.arg("--engine").arg(engine);
        }
        project.outcome(&mut build).exits(0);
        project.sh("python3 -m zipfile --extract dist/Case.zip unpacked; tar -cf unpacked.tar -C unpacked .");
        let folder = format!(r"{SCRATCH}\{}", project.folder().file_name().expect("a name").display());
        self.write(
            &format!(r"{folder}\unpacked.tar"),
            std::fs::read(project.path("unpacked.tar")).expect("a file"),
        );
        self.root.sh(&format!("cd '{}'; tar -xf unpacked.tar; rm unpacked.tar", Self::outside(&folder)));
        let document = project.read("unpacked/Case.mof");
        let keys =
            document.lines().filter_map(|line| line.trim().strip_prefix("DsccKey = \"")?.strip_suffix("\";"));
        Package {
            wine: self,
            keys: keys.map(str::to_owned).collect(),
            project,
            folder,
            bound: BTreeMap::new(),
        }
    }
}

impl Package<'_> {
    pub fn zip(&self) -> PathBuf {
        self.project.path("dist/Case.zip")
    }

    /// Gives a policy parameter its value.
    pub fn bind(mut self, name: &str, value: &str) -> Self {
        self.bound.insert(name.into(), value.into());
        self
    }

    /// Takes the place of another version, as it does when an assignment gets a new package.
    pub fn replacing(mut self, old: Self) -> Self {
        let [new, place] = [&self.folder, &old.folder].map(|folder| Wine::outside(folder));
        self.wine.root.sh(&format!("rm -r '{place}'; mv '{new}' '{place}'"));
        self.folder = old.folder;
        self
    }

    /// Ends its assignment.
    pub fn unassign(self) {
        self.wine.root.sh(&format!("rm -r '{}'", Wine::outside(&self.folder)));
    }

    /// Starts an apply, and kills its engine as soon as the shell's `condition` holds.
    #[track_caller]
    pub fn apply_until(&self, condition: &str) {
        let serve = self.serving(&["test", "set"]);
        let line =
            format!("{serve} & until {condition}; do kill -0 $!; sleep 0.01; done; kill -KILL $!; ! wait $!");
        outcome(self.wine.command("sh").args(["-ec", &line])).exits(0);
    }

    #[track_caller]
    pub fn audit(&self) -> Report {
        self.run(&["test", "get"])
    }

    #[track_caller]
    pub fn apply(&self) -> Report {
        self.run(&["test", "set", "get"])
    }

    /// The shell command with which the engine answers these calls of every instance.
    fn serving(&self, verbs: &[&str]) -> String {
        let field = |(name, value)| format!("\tDscc_{name}={}", BASE64_STANDARD.encode(value));
        let (bound, mut requests) = (String::from_iter(self.bound.iter().map(field)), String::new());
        for verb in verbs {
            for key in &self.keys {
                let values = if key == "policy-parameters" { &bound } else { "" };
                requests += &format!("{verb}\t{key}{values}\r\n");
            }
        }
        let input = format!(r"{}\requests", self.folder);
        self.wine.write(&input, requests);
        let module = format!(r"{}\Modules\DsccResources", self.folder);
        format!(r"cat '{}' | wine '{module}\dscc-runtime.exe' serve '{module}'", Wine::outside(&input))
    }

    #[track_caller]
    fn run(&self, verbs: &[&str]) -> Report {
        let line = self.serving(verbs);
        let served = outcome(self.wine.command("sh").args(["-c", &line])).exits(0);
        let replies: Vec<_> = served.stdout.lines().collect();
        assert!(served.stderr.is_empty() && replies.len() == verbs.len() * self.keys.len(), "{served}");
        let gets = &replies[replies.len() - self.keys.len()..];
        let phrases: Vec<_> = gets.iter().flat_map(|reply| reply.split('\t').skip(2).step_by(2)).collect();
        Report { phrases: phrases.join("\n") }
    }
}

impl Report {
    /// Each rule's id and status, in the order of the rows.
    pub fn statuses(&self) -> Vec<(&str, &str)> {
        let mut statuses = Vec::new();
        for line in self.phrases.lines() {
            let rule = line.split_once("): ").and_then(|(start, _)| start.rsplit_once(" ("));
            statuses.extend(rule.filter(|(_, status)| STATUSES.contains(status)));
        }
        statuses.dedup();
        statuses
    }

    /// Asserts each rule's status, written as `id=status id=status`.
    #[track_caller]
    pub fn has(self, statuses: &str) -> Self {
        let found: Vec<_> = self.statuses().iter().map(|(id, status)| format!("{id}={status}")).collect();
        assert_eq!(found.join(" "), statuses, "{}", self.phrases);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.phrases.contains(text), "`{text}` is not in:\n{}", self.phrases);
        self
    }
}
