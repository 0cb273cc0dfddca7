//! Makes the changes, and checks what dscc and the real programs say about each.

use std::collections::BTreeSet;

use dscc_testkit::project::Outcome;

use crate::breakage::{Breakage, Expected};
use crate::report::Row;

/// Says for each change what is amiss. The changes add up, and the machine is audited after each round of them.
pub fn make_all(
    breakages: &[Breakage],
    run: impl Fn(&str) -> Outcome,
    audit: impl Fn() -> Vec<Row>,
) -> Vec<Result<(), String>> {
    let (mut results, mut before) = (Vec::new(), audit());
    for round in rounds(breakages) {
        let made: Vec<_> = round.iter().map(|breakage| make(breakage, &run)).collect();
        let after = audit();
        results
            .extend(round.iter().zip(made).map(|(it, made)| made.and_then(|()| judge(it, &before, &after))));
        before = after;
    }
    results
}

/// A round stays within a topic, and breaks none of dscc's rules twice, so that no change gets the credit for another.
fn rounds(mut breakages: &[Breakage]) -> impl Iterator<Item = &[Breakage]> {
    std::iter::from_fn(move || {
        let (topic, mut rules) = (&breakages.first()?.topic, BTreeSet::new());
        let length = breakages.iter().take_while(|it| it.topic == *topic && rules.insert(&it.dscc)).count();
        let (round, rest) = breakages.split_at(length);
        breakages = rest;
        Some(round)
    })
}

fn make(breakage: &Breakage, run: impl Fn(&str) -> Outcome) -> Result<(), String> {
    for script in [&breakage.change].into_iter().chain(&breakage.proof) {
        let outcome = run(script);
        if outcome.exit != 0 {
            return Err(format!("`{script}` failed\n{outcome}"));
        }
    }
    Ok(())
}

/// The rule may have been broken already, in another way. So only a new finding counts.
fn judge(breakage: &Breakage, before: &[Row], after: &[Row]) -> Result<(), String> {
    let findings = |rows: &[Row]| match rows.iter().find(|row| row.id == breakage.dscc) {
        None => Err(format!("dscc has no rule `{}`", breakage.dscc)),
        Some(row) if row.is_error() => Err(row.to_string()),
        Some(row) => Ok(row.findings().collect::<BTreeSet<_>>()),
    };
    match ((&findings(after)? - &findings(before)?).first(), breakage.expected) {
        (None, Expected::Both | Expected::OnlyDscc) => Err(format!("`{}` misses it", breakage.dscc)),
        (Some(finding), Expected::OnlyOpenScap) => Err(format!("it has no effect, but {finding}")),
        _ => Ok(()),
    }
}
