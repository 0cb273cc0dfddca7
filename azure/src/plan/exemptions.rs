//! Plans exemptions.

use dscc_emitters::Object;

use super::change::{Action, Kind};
use super::planner::{PlannedAssignment, Planner, has_expired, label};
use super::step::{Goal, Phase};
use crate::diff::diff;
use crate::hierarchy::scope_of;
use crate::transport::api;

fn name(assignment: &str, id: &str) -> String {
    format!("{assignment}: {}", scope_of(id).as_ref().map_or(id, |scope| scope.name()))
}

impl<'a> Planner<'a, '_> {
    pub fn exemptions(&mut self, planned: &mut [PlannedAssignment<'a>]) {
        for one in planned.iter_mut() {
            for exemption in &one.assignment.exemptions {
                self.exemption(one, exemption);
            }
        }
        for (live, mark) in self.live.exemptions.ours() {
            if self.is_handled(&live.id) {
                continue;
            }
            let owner =
                planned.iter_mut().find(|one| live.refers_to("policyAssignmentId", &one.assignment.id));
            let change =
                self.plan.add(Action::Delete, Kind::Exemption, name(&label(mark), &live.id), &live.id);
            if let Some(one) = owner {
                // Its machines are let in only once the assignment is up to date.
                change.because("it has ended, or is no longer in the source");
                // One that has ended holds nobody back.
                change.is_tidying = has_expired(&live.json);
                one.selection_changes |= !change.is_tidying;
                change
                    .delete(Phase::Withdraw, api::EXEMPTIONS, &live.id)
                    .needs([Goal::assigned(&one.assignment.id)]);
            } else {
                change
                    .because("its assignment goes")
                    .tidying()
                    .delete(Phase::Withdraw, api::EXEMPTIONS, &live.id)
                    .needs([Goal::unassigned(&mark.assignment_id)])
                    .serves(Goal::cleared(&mark.assignment_id));
            }
        }
    }

    fn exemption(&mut self, one: &mut PlannedAssignment<'a>, exemption: &Object) {
        let (id, name) = (&exemption.id, name(&one.label, &exemption.id));
        if has_expired(&exemption.body) {
            self.plan.notes.push(format!("The exemption `{name}` has ended; take it out of the source."));
            return;
        }
        let live = self.keep(&self.live.exemptions, id);
        let differences = live.map(|live| diff(&live.json, &exemption.body)).unwrap_or_default();
        let is_attached = one.kept.is_some() && differences.iter().all(|it| it.path != "policyAssignmentId");
        let action = match live {
            None => Action::Create,
            Some(_) if !is_attached => Action::Replace,
            Some(_) if differences.is_empty() => return,
            Some(_) => Action::Update,
        };
        one.selection_changes |= action != Action::Update;
        let assigned = Goal::assigned(&one.assignment.id);
        let change = self.plan.add(action, Kind::Exemption, name, id);
        if action == Action::Replace {
            let phase = if one.kept.is_some() { Phase::DetachExemption } else { Phase::VacateName };
            change
                .because("its assignment is being replaced")
                .delete(phase, api::EXEMPTIONS, id)
                .part_of(assigned.clone());
        }
        let phase = if one.kept.is_some() { Phase::Protect } else { Phase::Exempt };
        change.put(phase, api::EXEMPTIONS, id, exemption.body.clone()).part_of(assigned);
        change.differences = differences;
    }
}
