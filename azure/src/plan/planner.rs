//! What the planning of definitions, assignments, exemptions and roles shares.

use std::collections::{BTreeSet, HashSet};

use azure_core::time::{OffsetDateTime, parse_rfc3339};
use dscc_emitters::{Binding, Desired, Mark, PolicyAssignment};
use dscc_model::azure::Scope;
use serde_json::Value as Json;

use super::change::Plan;
use super::live::{Live, PolicyObject, PolicyObjects};
use super::refusal::Refusal;
use super::step::Goal;
use crate::hierarchy::{folded, name_of, root_of, scope_of};
use crate::{Difference, Hierarchy};

pub(super) struct Planner<'a, 'p> {
    pub live: &'a Live,
    pub coverage: &'a Coverage<'a>,
    pub plan: &'p mut Plan,
    pub refusals: &'p mut Vec<Refusal>,
    /// The folded ids of the live objects that the plan has dealt with. The project's others are removed.
    pub handled: HashSet<String>,
}

/// One desired assignment, as far as it has been planned.
pub(super) struct PlannedAssignment<'a> {
    pub label: String,
    pub assignment: &'a PolicyAssignment,
    /// `None` for the prerequisites.
    pub binding: Option<&'a Binding>,
    /// The live assignment, unless it is made anew.
    pub kept: Option<&'a PolicyObject>,
    /// Whether a task must go to all its machines.
    pub needs_rollout: bool,
    /// Whether the plan selects or exempts other machines.
    pub selection_changes: bool,
}

impl<'a> PlannedAssignment<'a> {
    /// The blocks' assignments and then the prerequisites, with nothing planned yet.
    pub fn all(desired: &'a Desired) -> Vec<Self> {
        let blocks = desired.bindings.iter().map(|it| (it.name.clone(), &it.assignment, Some(it)));
        let prerequisites = desired.prerequisites.iter().map(|it| (prerequisites_label(&it.id), it, None));
        let new = |(label, assignment, binding)| Self {
            label,
            assignment,
            binding,
            kept: None,
            needs_rollout: false,
            selection_changes: false,
        };
        blocks.chain(prerequisites).map(new).collect()
    }

    /// The prerequisites go with the blocks at their scope.
    pub fn is_among(&self, chosen: &[&Binding]) -> bool {
        match self.binding {
            Some(binding) => chosen.iter().any(|it| it.name == binding.name),
            None => chosen.iter().any(|it| it.assignment.scope == self.assignment.scope),
        }
    }
}

/// Which of the desired assignments reach where. Nothing is taken from a machine before they are in place.
pub(super) struct Coverage<'a> {
    pub hierarchy: &'a Hierarchy,
    pub assignments: &'a [&'a PolicyAssignment],
}

impl Coverage<'_> {
    /// The desired assignments that may reach a machine within `scope`.
    fn around(&self, scope: &Scope) -> impl Iterator<Item = &PolicyAssignment> {
        self.assignments.iter().copied().filter(move |it| self.overlap(&it.scope, scope))
    }

    pub fn overlap(&self, one: &Scope, other: &Scope) -> bool {
        self.hierarchy.contains(one, other) || self.hierarchy.contains(other, one)
    }

    pub fn assigned_around(&self, scope: &Scope) -> Vec<Goal> {
        self.around(scope).map(|it| Goal::assigned(&it.id)).collect()
    }

    /// What must hold before an old assignment goes: whatever may take over its machines is at work.
    pub fn successors_of(&self, assignment: &str) -> Vec<Goal> {
        let Some(scope) = scope_of(assignment) else { return self.all_assigned() };
        self.around(&scope).flat_map(|it| [Goal::assigned(&it.id), Goal::authorized(&it.id)]).collect()
    }

    pub fn all_assigned(&self) -> Vec<Goal> {
        self.assignments.iter().map(|it| Goal::assigned(&it.id)).collect()
    }

    /// The subscriptions and management groups that every deploy of this source reads.
    pub fn roots(&self) -> BTreeSet<Scope> {
        self.assignments.iter().map(|it| root_of(&it.scope)).collect()
    }
}

impl<'a> Planner<'a, '_> {
    /// Keeps a live object from being removed, or refuses if its name is somebody else's.
    pub fn keep(&mut self, objects: &'a PolicyObjects, id: &str) -> Option<&'a PolicyObject> {
        let object = objects.ours_or_refuse(id, self.refusals)?;
        self.handled.insert(folded(&object.id));
        Some(object)
    }

    pub fn is_handled(&self, id: &str) -> bool {
        self.handled.contains(&folded(id))
    }

    /// The project's own live assignments of a definition.
    pub fn assignments_of(&self, definition: &str) -> Vec<&'a PolicyObject> {
        let ours = self.live.assignments.ours().map(|(assignment, _)| assignment);
        ours.filter(|it| it.refers_to("policyDefinitionId", definition)).collect()
    }

    pub fn refuse_if_others_use(&mut self, definition: &PolicyObject) {
        let users =
            self.live.assignments.foreign().filter(|it| it.refers_to("policyDefinitionId", &definition.id));
        self.refusals.extend(users.map(|user| Refusal::DefinitionInUse {
            definition: definition.id.clone(),
            assignment: user.id.clone(),
        }));
    }
}

/// What a plan calls the assignment that a mark belongs to.
pub(super) fn label(mark: &Mark) -> String {
    mark.assignment.clone().unwrap_or_else(|| prerequisites_label(&mark.assignment_id))
}

/// What a plan calls the assignment with this id, which may be gone.
pub(super) fn live_label(live: &Live, id: &str) -> String {
    live.assignments.get(id).and_then(PolicyObject::mark).map_or_else(|| name_of(id).to_owned(), label)
}

fn prerequisites_label(id: &str) -> String {
    format!("prerequisites in {}", scope_of(id).as_ref().map_or(id, |scope| scope.name()))
}

/// What a change to a definition or an assignment means for machines, from the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Impact {
    /// Only the wording changes, or how compliance is judged.
    None,
    /// Other machines are selected.
    Selection,
    /// Every selected machine must be brought up to date.
    Content,
}

impl Impact {
    pub fn of(differences: &[Difference]) -> Self {
        differences.iter().map(|it| Self::of_path(&it.path)).max().unwrap_or(Self::None)
    }

    pub fn of_path(path: &str) -> Self {
        match path.split(['.', '[']).next().unwrap_or(path) {
            "displayName" | "description" | "nonComplianceMessages" | "metadata" => Self::None,
            "parameters" if path.contains(".metadata.") => Self::None,
            "policyRule" if path.starts_with("policyRule.then.details.existenceCondition") => Self::None,
            "policyRule" if path.starts_with("policyRule.if") => Self::Selection,
            "notScopes" => Self::Selection,
            _ => Self::Content,
        }
    }
}

/// Azure may refuse to write an exemption that has ended, and it would do nothing.
pub(super) fn has_expired(exemption: &Json) -> bool {
    let end = exemption["properties"]["expiresOn"].as_str().and_then(|text| parse_rfc3339(text).ok());
    end.is_some_and(|end| end <= OffsetDateTime::now_utc())
}
