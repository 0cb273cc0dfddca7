//! Plans policy assignments. A new one is in place before the one that it replaces goes.

use std::collections::HashSet;

use dscc_emitters::{Binding, Desired, Mark, PolicyAssignment, exclude, pause};
use dscc_model::azure::{Azure, Mode};
use serde_json::Value as Json;

use super::change::{Action, Change, Kind};
use super::definitions::DefinitionChange;
use super::leftovers::Uncleared;
use super::live::PolicyObject;
use super::planner::{Impact, PlannedAssignment, Planner, has_expired};
use super::step::{Goal, Phase};
use crate::Difference;
use crate::diff::diff;
use crate::hierarchy::{folded, scope_of};
use crate::transport::api;

/// Given an old mark and a new one.
type IsPredecessor<'f> = &'f dyn Fn(&Mark, &Mark) -> bool;

/// The live assignment that a desired one takes the place of.
struct Predecessor<'a> {
    live: &'a PolicyObject,
    reasons: Vec<String>,
}

impl<'a> Planner<'a, '_> {
    /// Plans each block's definition and assignment, and the prerequisites.
    pub fn assignments(
        &mut self,
        azure: &Azure,
        desired: &'a Desired,
        uncleared: &Uncleared,
    ) -> Vec<PlannedAssignment<'a>> {
        self.handled.extend(self.coverage.assignments.iter().map(|it| folded(&it.id)));
        let mut planned = PlannedAssignment::all(desired);
        let predecessors = self.predecessors(&planned);
        for (one, predecessor) in planned.iter_mut().zip(predecessors) {
            let definition = one
                .binding
                .map_or(DefinitionChange::InPlace(Impact::None), |it| self.definition(it, uncleared));
            self.assignment(azure, one, predecessor, definition);
        }
        planned
    }

    /// For each assignment that is not there yet, the one that its block made under another name.
    ///
    /// A renamed block looks like one that went and one that came, so those of one configuration are paired.
    fn predecessors(&mut self, planned: &[PlannedAssignment]) -> Vec<Option<Predecessor<'a>>> {
        let is_same_scope =
            |old: &Mark, new: &Mark| scope_of(&old.assignment_id) == scope_of(&new.assignment_id);
        let blocks: HashSet<_> =
            planned.iter().filter_map(|it| it.binding).map(|it| &it.mark.assignment).collect();
        let is_renamed = |old: &Mark, new: &Mark| {
            let is_gone = !blocks.contains(&old.assignment);
            old.package.is_some() && old.package == new.package && !old.is_stand_in() && is_gone
        };
        // The surest first, so that a guess never takes what is certainly another's.
        let matches: [IsPredecessor; 3] = [
            &|old, new| {
                old.assignment == new.assignment && (new.assignment.is_some() || is_same_scope(old, new))
            },
            &|old, new| is_renamed(old, new) && is_same_scope(old, new),
            &is_renamed,
        ];
        let mut found: Vec<Option<Predecessor>> = planned.iter().map(|_| None).collect();
        for is_match in matches {
            for (one, slot) in planned.iter().zip(&mut found) {
                if slot.is_some() || self.live.assignments.get(&one.assignment.id).is_some() {
                    continue;
                }
                let Ok(Some(new)) = Mark::read(&one.assignment.body) else { continue };
                let mut ours = self.live.assignments.ours();
                if let Some((live, old)) =
                    ours.find(|(live, old)| !self.is_handled(&live.id) && is_match(old, &new))
                {
                    self.handled.insert(folded(&live.id));
                    *slot = Some(Predecessor { live, reasons: new.replacement_reasons(old) });
                }
            }
        }
        found
    }

    fn assignment(
        &mut self,
        azure: &Azure,
        one: &mut PlannedAssignment<'a>,
        predecessor: Option<Predecessor<'a>>,
        definition: DefinitionChange,
    ) {
        let desired = one.assignment;
        let is_redefined = definition == DefinitionChange::Replaced;
        let Some(live) = self.keep(&self.live.assignments, &desired.id) else {
            return self.make_anew(azure, one, predecessor, is_redefined);
        };
        let mut body = desired.body.clone();
        if body["location"].is_null() && live.json["location"].is_string() {
            // Azure refuses to clear a location, and without an identity it means nothing.
            body["location"] = live.json["location"].clone();
        }
        let differences = diff(&live.json, &body);
        let mut reasons: Vec<String> = differences.iter().filter_map(immutable).collect();
        if is_redefined {
            reasons.push("its definition is replaced".to_owned());
        }
        if !reasons.is_empty() {
            return self.make_anew(azure, one, Some(Predecessor { live, reasons }), is_redefined);
        }
        one.kept = Some(live);
        let impact = match definition {
            DefinitionChange::InPlace(impact) => impact.max(Impact::of(&differences)),
            DefinitionChange::Replaced => Impact::Content,
        };
        // In `apply_once` mode a rollout sets machines a second time, so there only the newcomers get a task.
        let sets_once = one.binding.is_some_and(|binding| binding.mode == Mode::ApplyOnce);
        one.selection_changes = impact == Impact::Selection;
        one.needs_rollout = impact == Impact::Content || one.selection_changes && !sets_once;
        if !differences.is_empty() {
            let change = self.plan.add(Action::Update, Kind::Assignment, &one.label, &desired.id);
            change.put(Phase::Assign, api::POLICY, &desired.id, body).part_of(Goal::assigned(&desired.id));
            change.differences = differences;
        }
    }

    fn make_anew(
        &mut self,
        azure: &Azure,
        one: &mut PlannedAssignment<'a>,
        predecessor: Option<Predecessor<'a>>,
        is_redefined: bool,
    ) {
        let desired = one.assignment;
        let assigned = Goal::assigned(&desired.id);
        one.needs_rollout = true;

        // These hold a name that is needed, so they must go first.
        let same_name =
            predecessor.iter().map(|it| it.live).filter(|it| it.id.eq_ignore_ascii_case(&desired.id));
        let mut in_the_way: Vec<&PolicyObject> = same_name.collect();
        if let Some(binding) = one.binding
            && is_redefined
        {
            in_the_way.extend(self.assignments_of(&binding.definition.id));
            in_the_way.sort_by_key(|it| &it.id);
            in_the_way.dedup_by_key(|it| &it.id);
        }
        self.handled.extend(in_the_way.iter().map(|it| folded(&it.id)));
        let stand_in = match one.binding {
            Some(binding) if !in_the_way.is_empty() => Some(self.stand_in(azure, binding)),
            _ => None,
        };

        let action = if predecessor.is_some() { Action::Replace } else { Action::Create };
        let change = self.plan.add(action, Kind::Assignment, &one.label, &desired.id);
        if let Some(stand_in) = stand_in {
            cover_with(change, stand_in, desired);
        }
        for old in &in_the_way {
            change
                .delete(Phase::VacateAssignment, api::POLICY, &old.id)
                .part_of(assigned.clone())
                .serves(Goal::unassigned(&old.id));
        }
        let enforces = !desired.grants.is_empty();
        if enforces && desired.exemptions.iter().any(|it| !has_expired(&it.body)) {
            let mut paused = desired.body.clone();
            pause(&mut paused);
            // Where they fit, this spares the exempt machines even an audit.
            let exempt =
                desired.exemptions.iter().map(|it| it.scope.clone()).filter(|it| *it != desired.scope);
            exclude(&mut paused, &exempt.collect::<Vec<_>>());
            change.put(Phase::Assign, api::POLICY, &desired.id, paused).part_of(assigned.clone());
            change.put(Phase::Unpause, api::POLICY, &desired.id, desired.body.clone()).part_of(assigned);
        } else {
            change.put(Phase::Assign, api::POLICY, &desired.id, desired.body.clone()).part_of(assigned);
        }
        let Some(Predecessor { live, reasons }) = predecessor else { return };
        if !in_the_way.iter().any(|it| it.id == live.id) {
            let successors = self.coverage.successors_of(&live.id);
            change
                .delete(Phase::Unassign, api::POLICY, &live.id)
                .needs(successors)
                .needs([Goal::authorized(&desired.id)])
                .serves(Goal::unassigned(&live.id));
        }
        (change.reasons, change.differences) = (reasons, diff(&live.json, &desired.body));
    }

    /// A stand-in for a block. A run that stopped may have left it there already.
    pub fn stand_in(&mut self, azure: &Azure, binding: &Binding) -> Binding {
        let mut stand_in = binding.stand_in(azure);
        self.keep(&self.live.assignments, &stand_in.assignment.id);
        if let Some(live) = self.keep(&self.live.definitions, &stand_in.definition.id)
            && let Ok(update) = stand_in.definition.over(&live.json)
        {
            stand_in.definition.body = update.body;
        }
        stand_in
    }
}

/// Has `stand_in` audit the machines from before the old assignment goes until `desired` is in place.
pub(super) fn cover_with(change: &mut Change, stand_in: Binding, desired: &PolicyAssignment) {
    let Binding { definition, assignment, package_hash, .. } = stand_in;
    let assigned = Goal::assigned(&desired.id);
    change
        .put(Phase::DefineStandIn, api::POLICY, &definition.id, definition.body)
        .needs([Goal::Uploaded(package_hash)])
        .part_of(assigned.clone());
    change
        .put(Phase::AssignStandIn, api::POLICY, &assignment.id, assignment.body)
        .part_of(assigned.clone())
        .serves(Goal::assigned(&assignment.id));
    change.delete(Phase::Unassign, api::POLICY, &assignment.id).needs([assigned]);
    change.delete(Phase::Undefine, api::POLICY, &definition.id);
}

/// Why a difference cannot be made in place, if it cannot.
fn immutable(difference: &Difference) -> Option<String> {
    let what = match &*difference.path {
        "location" => "location",
        "identity" => "identity",
        "policyDefinitionId" => "definition",
        _ => return None,
    };
    let show = |value: &Option<Json>| value.as_ref().and_then(Json::as_str).unwrap_or("none").to_owned();
    let (before, after) = (show(&difference.before), show(&difference.after));
    Some(format!("its {what} is {before} and must be {after}, which cannot be changed in place"))
}
