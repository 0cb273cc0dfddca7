//! OpenSCAP's scan of the guest, with the level 1 server profile.

use std::collections::BTreeSet;

use dscc_testkit::vm::Vm;

const RULE_PREFIX: &str = "xccdf_org.ssgproject.content_rule_";

/// The applicable rules. Those that do not apply, or that OpenSCAP has no check for, are in neither set.
#[derive(Default)]
pub struct Scan {
    pub passed: BTreeSet<String>,
    /// Also those that ended in an error.
    pub failed: BTreeSet<String>,
}

impl Scan {
    /// The scan as users run it, but without a report, which would add to its time.
    pub fn of(vm: &Vm) -> Self {
        vm.write("/root/tailoring.xml", include_str!("../tailoring.xml"));
        let outcome = vm.run(
            "oscap xccdf eval --progress --tailoring-file tailoring.xml --profile xccdf_dscc_profile_site \
             /usr/local/share/ssg-ds.xml",
        );
        // 2 says that a rule failed.
        assert!(matches!(outcome.exit, 0 | 2), "OpenSCAP could not scan\n{outcome}");
        Self::read(&outcome.stdout)
    }

    fn read(progress: &str) -> Self {
        let mut scan = Self::default();
        for (rule, result) in
            progress.lines().filter_map(|line| line.strip_prefix(RULE_PREFIX)?.split_once(':'))
        {
            match result {
                "notapplicable" | "notchecked" | "notselected" => {}
                "pass" => _ = scan.passed.insert(rule.to_owned()),
                _ => _ = scan.failed.insert(rule.to_owned()),
            }
        }
        scan
    }

    pub fn applicable(&self) -> usize {
        self.passed.len() + self.failed.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_counts_against_the_baseline() {
        let results = ["a:pass", "b:fail", "c:error", "d:unknown", "e:notapplicable", "f:notchecked"];
        let scan = Scan::read(&results.map(|result| format!("{RULE_PREFIX}{result}\n")).concat());
        assert_eq!(Vec::from_iter(&scan.passed), ["a"]);
        assert_eq!(Vec::from_iter(&scan.failed), ["b", "c", "d"]);
    }
}
