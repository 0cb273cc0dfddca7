//! Reports of a format 1 package, which has a row for each rule and a last row that tests them all again.
//!
//! That last row names rules only in its English phrases. Those are frozen with the format, and nothing else in
//! dscc may depend on the wording of a phrase.

use std::collections::HashSet;

use dscc_model::Status;
use dscc_package::{Package, Role};

use super::{Evidence, Finding, Reader, status_of};
use crate::fleet::status::wire::{Reason, Resource};

const LAST_ROW: &str = "[DsccVerify]";

/// `last_row_id` differs whenever the configuration does.
pub fn read(
    reader: &mut Reader,
    package: &Package,
    last_row_id: Option<&str>,
    rows: &[Resource],
) -> Evidence {
    let mut evidence = Evidence::default();
    let mut last_row = None;
    for row in rows {
        let id = row.id();
        if id.starts_with(LAST_ROW) {
            evidence.is_of_other_package |= last_row_id.is_none_or(|own| !own.eq_ignore_ascii_case(id));
            last_row = Some(row);
        } else if !row.passes() || reader.keeps_passes {
            let configuration = package.configuration();
            let name = match package.role(id) {
                Some(Role::Resource(position)) => configuration.resources[position].id.clone(),
                Some(Role::Parameter(position)) => {
                    format!("param {}", configuration.parameters[position].name)
                }
                _ => id.to_owned(),
            };
            reader.add_row(&name, row, &mut evidence.findings);
        }
    }
    if let Some(row) = last_row {
        add_second_test(reader, row, &mut evidence.findings);
    }
    evidence
}

/// An agent that applies calls every rule compliant whose Set returned. So the package's last instance tests
/// them all again, and its reasons name those that are still wrong.
fn add_second_test(reader: &mut Reader, row: &Resource, findings: &mut Vec<Finding>) {
    let failed: HashSet<_> =
        findings.iter().filter(|it| !it.status.passes()).map(|it| it.id.clone()).collect();
    let named: Vec<_> = row.reasons().iter().filter_map(|it| Some((it, split_phrase(it)?))).collect();
    if named.is_empty() && failed.is_empty() && !row.passes() {
        return reader.add_row("all resources", row, findings);
    }
    for (reason, (id, status, phrase)) in named.into_iter().filter(|(_, (id, ..))| !failed.contains(*id)) {
        findings.retain(|finding| *finding.id != *id);
        findings.push(reader.finding(id, status, reason.code.as_deref(), Some(phrase)));
    }
}

/// Splits one of the last row's phrases: the engine's `motd (drifted): …`, or PowerShell's `motd is drifted: …`.
fn split_phrase(reason: &Reason) -> Option<(&str, Status, &str)> {
    let (status, phrase) = (status_of(reason).filter(|status| !status.passes())?, reason.phrase.as_ref()?);
    let marks = [format!(" ({}): ", status.word()), format!(" is {}: ", status.word())];
    let (id, why) = marks.iter().filter_map(|mark| phrase.split_once(mark)).min_by_key(|(id, _)| id.len())?;
    Some((id, status, why))
}
