//! The hardening example in the guest, and what dscc reports about it.

use std::fmt;
use std::fs;
use std::process::Command;

use dscc_testkit::example;
use dscc_testkit::vm::Vm;
use serde::Deserialize;

const PACKAGE: &str = "/root/Hardening.zip";
const PARAMETERS: &str = "/root/site.params";

pub struct Baseline<'a> {
    vm: &'a Vm,
}

impl<'a> Baseline<'a> {
    /// Builds the package on this machine, as its author would.
    pub fn hand_to(vm: &'a Vm, dscc: &str) -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let mut build = Command::new(dscc);
        build.arg("build").arg(example("hardening")).arg("-o").arg(folder.path());
        let built = build.output().expect("dscc starts");
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        vm.write(PACKAGE, fs::read(folder.path().join("Hardening.zip")).expect("the package"));
        vm.write(PARAMETERS, include_str!("../site.params"));
        Self { vm }
    }

    pub fn apply(&self) -> Vec<Row> {
        self.run("apply")
    }

    pub fn audit(&self) -> Vec<Row> {
        self.run("test")
    }

    /// Audits one resource, loop or component.
    pub fn audit_only(&self, rule: &str) -> Vec<Row> {
        self.run(&format!("test --only '{rule}'"))
    }

    fn run(&self, verb: &str) -> Vec<Row> {
        #[derive(Deserialize)]
        struct Report {
            resources: Vec<Row>,
        }
        let outcome = self.vm.run(&format!("dscc {verb} {PACKAGE} --params {PARAMETERS} --format json"));
        let report = serde_json::from_str::<Report>(&outcome.stdout);
        report.unwrap_or_else(|_| panic!("`dscc {verb}` gave no report\n{outcome}")).resources
    }
}

#[derive(Deserialize)]
pub struct Row {
    id: String,
    pub status: String,
    #[serde(default)]
    reasons: Vec<Reason>,
}

#[derive(Deserialize)]
struct Reason {
    phrase: String,
}

impl Row {
    pub fn has_status(&self, statuses: &[&str]) -> bool {
        statuses.contains(&self.status.as_str())
    }

    pub fn is_in_order(&self) -> bool {
        self.has_status(&["compliant", "not_applicable"])
    }

    /// dscc could not do its work. That is no finding.
    pub fn is_error(&self) -> bool {
        self.has_status(&["failed", "unknown", "skipped"])
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` is {}", self.id, self.status)?;
        self.reasons.iter().try_for_each(|reason| write!(f, ": {}", reason.phrase))
    }
}
