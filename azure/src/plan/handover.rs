//! Orders the changes of blocks that pass machines to others, as when a ring grows or is split off.

use std::collections::{BTreeMap, BTreeSet};

use dscc_emitters::{Binding, Verdict};

use super::change::{Change, Kind, Plan};
use super::guests::{StaleGuest, Staleness};
use super::planner::Impact;
use super::step::{Goal, Phase};
use crate::inventory::Inventory;

/// Has a block let go of machines only once the blocks that now select them are in place. Two blocks that swap
/// machines cannot both wait, so a block that gives some away is not waited for.
pub(super) fn order(bindings: &[Binding], stale: &[StaleGuest], inventory: &Inventory, plan: &mut Plan) {
    let mut takers = BTreeMap::<&str, BTreeSet<&str>>::new();
    for guest in stale.iter().filter(|it| matches!(it.cause, Staleness::NotSelected { .. })) {
        let Some(host) = inventory.get(guest.machine) else { continue };
        for taker in bindings.iter().filter(|it| inventory.verdict(&it.selector, host) == Verdict::Selected) {
            takers.entry(&guest.binding.assignment.id).or_default().insert(&taker.assignment.id);
        }
    }
    takers.retain(|giver, _| own_changes(plan, giver).any(|change| selects_others(change)));
    for (giver, own) in &takers {
        let awaited: Vec<Goal> =
            own.iter().filter(|it| !takers.contains_key(*it)).map(|it| Goal::assigned(it)).collect();
        for step in own_changes(plan, giver).flat_map(|change| &mut change.steps) {
            if step.phase <= Phase::Unpause {
                step.needs(awaited.clone()).is_late = true;
            }
        }
    }
}

/// The changes that bring an assignment up to date. Exemptions of one that is there already need not wait.
fn own_changes<'p>(plan: &'p mut Plan, assignment: &str) -> impl Iterator<Item = &'p mut Change> + use<'p> {
    let assigned = Goal::assigned(assignment);
    plan.changes.iter_mut().filter(move |change| {
        let protects =
            change.kind == Kind::Exemption && change.steps.iter().any(|it| it.phase == Phase::Protect);
        !protects && change.serves().any(|goal| *goal == assigned)
    })
}

fn selects_others(change: &Change) -> bool {
    change.differences.iter().any(|it| Impact::of_path(&it.path) == Impact::Selection)
}
