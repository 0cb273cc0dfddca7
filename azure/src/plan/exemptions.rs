//! Plans exemptions.

use azure_core::time::{OffsetDateTime, parse_rfc3339};
use dscc_emitters::Object;

use super::change::Stage;
use super::live::key;
use super::policy::{Planned, Planner, label};
use super::{Action, Kind};
use crate::diff::diff;
use crate::hierarchy::scope_of;
use crate::transport::api;

/// Azure may refuse to write an exemption that has ended, and it would do nothing.
pub(super) fn has_expired(exemption: &Object) -> bool {
    let end = exemption.body["properties"]["expiresOn"].as_str().and_then(|text| parse_rfc3339(text).ok());
    end.is_some_and(|end| end <= OffsetDateTime::now_utc())
}

fn name(assignment: &str, id: &str) -> String {
    format!("{assignment}: {}", scope_of(id).as_ref().map_or(id, |scope| scope.name()))
}

impl<'a> Planner<'a, '_> {
    pub fn exemptions(&mut self, planned: &mut [Planned<'a>]) {
        for one in planned.iter() {
            for exemption in &one.assignment.exemptions {
                self.exemption(one, exemption);
            }
        }
        for (found, mark) in self.live.exemptions.ours() {
            if self.accounted.contains(&key(&found.id)) {
                continue;
            }
            let owner = planned.iter_mut().find(|one| {
                one.staying.is_some() && found.refers_to("policyAssignmentId", &one.assignment.id)
            });
            // Its machines are let in only once the assignment is up to date.
            let (stage, why) = match owner {
                Some(one) => {
                    one.needs_rollout = true;
                    (Stage::Withdraw, "it has ended, or is no longer in the source")
                }
                None => (Stage::Clear, "its assignment goes"),
            };
            let change =
                self.plan.add(Action::Delete, Kind::Exemption, name(&label(mark), &found.id), &found.id);
            change.because(why).delete(stage, api::EXEMPTIONS, &found.id);
        }
    }

    fn exemption(&mut self, one: &Planned<'a>, exemption: &Object) {
        let name = name(&one.label, &exemption.id);
        if has_expired(exemption) {
            self.plan.notes.push(format!("The exemption `{name}` has ended; take it out of the source."));
            return;
        }
        let found = self.claim(&self.live.exemptions, &exemption.id);
        let differences = found.map(|found| diff(&found.json, &exemption.body)).unwrap_or_default();
        let attached = one.staying.is_some() && differences.iter().all(|it| it.path != "policyAssignmentId");
        let action = match found {
            None => Action::Create,
            Some(_) if !attached => Action::Replace,
            Some(_) if differences.is_empty() => return,
            Some(_) => Action::Update,
        };
        let change = self.plan.add(action, Kind::Exemption, name, &exemption.id);
        if action == Action::Replace {
            change.because("its assignment is made anew").delete(
                Stage::Clear,
                api::EXEMPTIONS,
                &exemption.id,
            );
        }
        let stage = if one.staying.is_some() { Stage::Shield } else { Stage::Exempt };
        change.put(stage, api::EXEMPTIONS, exemption.body.clone()).differences = differences;
    }
}
