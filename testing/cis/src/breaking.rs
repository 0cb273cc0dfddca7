//! Breaks the hardened server rule by rule, and compares what dscc and OpenSCAP notice.

use std::collections::BTreeSet;

use dscc_testkit::vm::Vm;

use crate::baseline::{Baseline, Row};
use crate::breakage::{Breakage, Expected};
use crate::openscap::Scan;
use crate::verdicts::Verdicts;

pub const LEAST_BROKEN: usize = 100;
const HELPERS: &str = include_str!("../breakages/helpers.sh");

/// The changes add up. dscc is asked just before and after each, so that no change gets the credit for another.
/// OpenSCAP takes too long for that, and scans once, at the end.
pub fn check(vm: &Vm, baseline: &Baseline, breakages: &[Breakage], before: &Scan, verdicts: &mut Verdicts) {
    let by_dscc: Vec<_> = breakages.iter().map(|breakage| make(vm, baseline, breakage)).collect();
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

/// Makes the change, and says what is amiss with dscc's answer or the real program's.
fn make(vm: &Vm, baseline: &Baseline, breakage: &Breakage) -> Result<(), String> {
    let before = baseline.audit_only(&breakage.dscc);
    run(vm, &breakage.change).map_err(|outcome| format!("the change failed\n{outcome}"))?;
    let after = baseline.audit_only(&breakage.dscc);
    if let Some(proof) = &breakage.proof {
        run(vm, proof).map_err(|outcome| format!("the proof failed\n{outcome}"))?;
    }

    if let Some(row) = before.iter().find(|row| !row.is_in_order()) {
        return Err(format!("before the change, {row}"));
    }
    let findings: Vec<&Row> = after.iter().filter(|row| !row.is_in_order()).collect();
    let has_effect = breakage.expected != Expected::OnlyOpenScap;
    match findings.first() {
        None if has_effect => Err(format!("`{}` misses it", breakage.dscc)),
        Some(row) if !has_effect => Err(format!("it has no effect, but {row}")),
        Some(row) if findings.iter().all(|row| row.is_error()) => Err(row.to_string()),
        _ => Ok(()),
    }
}

fn run(vm: &Vm, script: &str) -> Result<(), String> {
    let outcome = vm.run(&format!("{HELPERS}\n{script}"));
    if outcome.exit == 0 { Ok(()) } else { Err(outcome.to_string()) }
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
