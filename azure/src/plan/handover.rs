//! Orders the changes of blocks that pass machines to others, as when a ring grows or is split off.
//!
//! It goes by the policy objects alone. Resource Graph may leave out the very machine that changes hands.

use dscc_emitters::Binding;
use dscc_model::azure::Azure;

use super::assignments::cover_with;
use super::change::{Action, Change, Kind};
use super::planner::{Impact, Planner};
use super::step::{Goal, Phase};
use crate::hierarchy::scope_of;

impl Planner<'_, '_> {
    /// Has a block let go of machines only once the blocks that may take them are in place. Blocks that both give
    /// and take cannot all wait for each other, so a stand-in takes their new machines first.
    pub fn order_handovers(&mut self, azure: &Azure, bindings: &[Binding]) {
        let givers: Vec<&Binding> = bindings.iter().filter(|it| self.may_give(it)).collect();
        let takers: Vec<&Binding> = bindings.iter().filter(|it| self.may_take(it)).collect();
        for taker in takers {
            let waiting: Vec<_> =
                givers.iter().filter(|it| it.name != taker.name && self.reaches(it, taker)).collect();
            if waiting.is_empty() {
                continue;
            }
            let taken = if givers.iter().any(|it| it.name == taker.name) {
                self.cover(azure, taker)
            } else {
                Goal::assigned(&taker.assignment.id)
            };
            for giver in waiting {
                self.hold_back(giver, &taken);
            }
        }
    }

    fn changes_of(&self, block: &Binding) -> impl Iterator<Item = &Change> {
        self.plan.changes.iter().filter(|change| updates(change, block))
    }

    /// Whether one of its live assignments may lose machines before the old assignments are removed.
    fn may_give(&self, block: &Binding) -> bool {
        !self.assignments_of(&block.definition.id).is_empty()
            && self.changes_of(block).any(|it| selects_others(it) || has_phase(it, Phase::VacateAssignment))
    }

    fn may_take(&self, block: &Binding) -> bool {
        let is_made = |it: &Change| it.kind == Kind::Assignment && it.action != Action::Update;
        self.changes_of(block).any(|it| selects_others(it) || is_made(it))
    }

    /// Whether a machine that `giver` has now can be in the scope of `taker`.
    fn reaches(&self, giver: &Binding, taker: &Binding) -> bool {
        self.assignments_of(&giver.definition.id).iter().any(|live| {
            scope_of(&live.id).is_none_or(|scope| self.coverage.overlap(&scope, &taker.assignment.scope))
        })
    }

    /// Gives a block a stand-in unless it has one, and returns the goal of that being in place.
    fn cover(&mut self, azure: &Azure, block: &Binding) -> Goal {
        let stand_in = self.stand_in(azure, block);
        let covered = Goal::assigned(&stand_in.assignment.id);
        if !self.changes_of(block).any(|it| has_phase(it, Phase::AssignStandIn)) {
            let change =
                self.plan.add(Action::Create, Kind::Assignment, &stand_in.name, &stand_in.assignment.id);
            change.because("machines may move between `assignment` blocks; this audits them meanwhile, and is then deleted");
            cover_with(change, stand_in, &block.assignment);
        }
        covered
    }

    fn hold_back(&mut self, giver: &Binding, until: &Goal) {
        let changes = self.plan.changes.iter_mut().filter(|change| updates(change, giver));
        for step in changes.flat_map(|change| &mut change.steps) {
            let is_for_stand_in = matches!(step.phase, Phase::DefineStandIn | Phase::AssignStandIn);
            if step.phase <= Phase::Unpause && !is_for_stand_in {
                step.needs([until.clone()]).is_late = true;
            }
        }
    }
}

/// Whether it brings a block's assignment up to date. Exemptions of one that is there already must not wait.
fn updates(change: &Change, block: &Binding) -> bool {
    let assigned = Goal::assigned(&block.assignment.id);
    let protects = change.kind == Kind::Exemption && has_phase(change, Phase::Protect);
    !protects && change.serves().any(|goal| *goal == assigned)
}

fn has_phase(change: &Change, phase: Phase) -> bool {
    change.steps.iter().any(|step| step.phase == phase)
}

fn selects_others(change: &Change) -> bool {
    change.differences.iter().any(|it| Impact::of_path(&it.path) == Impact::Selection)
}
