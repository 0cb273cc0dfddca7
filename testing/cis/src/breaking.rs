//! Breaks the hardened server rule by rule, and compares what dscc and OpenSCAP notice.

use std::collections::BTreeSet;

use dscc_check_cis::breakage::{Breakage, Expected, HELPERS, LEAST_BROKEN};
use dscc_check_cis::noticing;
use dscc_testkit::vm::Vm;

use crate::baseline::Baseline;
use crate::openscap::Scan;
use crate::verdicts::Verdicts;

/// OpenSCAP takes long, and so scans only once, after the last change.
pub fn check(vm: &Vm, baseline: &Baseline, breakages: &[Breakage], before: &Scan, verdicts: &mut Verdicts) {
    let run = |script: &str| vm.run(&format!("{HELPERS}\n{script}"));
    let by_dscc = noticing::make_all(breakages, run, || baseline.audit());
    let after = Scan::of(vm);

    let (mut held, mut faults) = (Vec::new(), Vec::new());
    for (breakage, by_dscc) in breakages.iter().zip(by_dscc) {
        match by_dscc.and_then(|()| compare_scans(breakage, before, &after)) {
            Ok(()) => held.push(breakage.expected),
            Err(fault) => faults.push(format!("`{}`: {fault}", breakage.rule)),
        }
    }
    verdicts.require_none(faults, &format!("all {} changes are judged as the tables say", breakages.len()));

    let named: BTreeSet<_> = breakages.iter().flat_map(|it| it.also.iter().chain([&it.rule])).collect();
    let unnamed = after.failed.difference(&before.failed).filter(|rule| !named.contains(rule));
    verdicts.require_none(unnamed.map(|rule| format!("`{rule}`")), "OpenSCAP flags nothing besides");

    let count = |expected| held.iter().filter(|it| **it == expected).count();
    verdicts.require(
        count(Expected::Both) >= LEAST_BROKEN,
        &format!(
            "both flag {} broken rules (at least {LEAST_BROKEN}), only dscc flags {}, \
             and only OpenSCAP flags {} changes that have no effect",
            count(Expected::Both),
            count(Expected::OnlyDscc),
            count(Expected::OnlyOpenScap)
        ),
    );
}

fn compare_scans(breakage: &Breakage, before: &Scan, after: &Scan) -> Result<(), String> {
    if !before.passed.contains(&breakage.rule) {
        return Err("OpenSCAP did not pass it before".into());
    }
    match (after.failed.contains(&breakage.rule), breakage.expected) {
        (true, Expected::OnlyDscc) => Err("OpenSCAP flags it after all".into()),
        (false, Expected::Both | Expected::OnlyOpenScap) => Err("OpenSCAP does not flag it".into()),
        _ => Ok(()),
    }
}
