//! The hardening example in the guest.

use std::fs;
use std::process::Command;

use dscc_check_cis::report::Row;
use dscc_testkit::vm::Vm;
use dscc_testkit::{example, workspace};

const PACKAGE: &str = "/root/Hardening.zip";

pub struct Baseline<'a> {
    vm: &'a Vm,
}

impl<'a> Baseline<'a> {
    /// Builds the package on this machine, as its author would.
    pub fn hand_to(vm: &'a Vm, dscc: &str) -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let mut build = Command::new(dscc);
        build.arg("build").arg(example("hardening")).arg("-o").arg(folder.path());
        for choices in [example("hardening/enforced.yml"), workspace().join("testing/cis/site.yml")] {
            build.arg("--params").arg(choices);
        }
        let built = build.output().expect("dscc starts");
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        vm.write(PACKAGE, fs::read(folder.path().join("Hardening.zip")).expect("the package"));
        Self { vm }
    }

    pub fn apply(&self) -> Vec<Row> {
        self.run("apply")
    }

    pub fn audit(&self) -> Vec<Row> {
        self.run("test")
    }

    /// The audit as users run it. Like OpenSCAP's scan, it prints its verdicts and makes no report.
    pub fn audit_without_report(&self) {
        self.vm.sh(&format!("dscc test {PACKAGE}"));
    }

    fn run(&self, verb: &str) -> Vec<Row> {
        Row::all_in(&self.vm.run(&format!("dscc {verb} {PACKAGE} --format json")))
    }
}
