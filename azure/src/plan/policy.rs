//! Plans definitions, assignments and the roles of their identities.

use std::collections::{BTreeSet, HashMap, HashSet};

use dscc_emitters::{Binding, Mark, PolicyAssignment};
use serde_json::Value as Json;

use super::change::{Operation, Stage};
use super::live::{Found, Live, Objects, key};
use super::{Action, Kind, PackageChange, Plan, Refusal};
use crate::Difference;
use crate::diff::diff;
use crate::hierarchy::scope_of;
use crate::roles::Held;
use crate::transport::api;

/// What becomes of a definition or an assignment that the source has.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    /// It stays, and asks nothing new of machines.
    Kept,
    /// It stays, and machines must be brought up to date.
    Changed,
    /// It is made anew.
    Made,
}

/// One desired assignment, as far as it has been planned.
pub(super) struct Planned<'a> {
    pub label: String,
    pub assignment: &'a PolicyAssignment,
    /// The assignment that stays, unless it is made anew.
    pub staying: Option<&'a Found>,
    pub definition: Option<&'a Found>,
    pub needs_rollout: bool,
}

pub(super) struct Planner<'a, 'p> {
    pub live: &'a Live,
    pub plan: &'p mut Plan,
    pub refusals: &'p mut Vec<Refusal>,
    /// Why what is no longer wanted goes.
    pub why_removed: &'static str,
    /// The ids of the live objects that the plan has dealt with. The project's others are removed.
    pub accounted: HashSet<String>,
}

impl<'a> Planner<'a, '_> {
    pub fn bindings(
        &mut self,
        bindings: &'a [Binding],
        prerequisites: &'a [PolicyAssignment],
    ) -> Vec<Planned<'a>> {
        self.accounted
            .extend(bindings.iter().map(|it| &it.assignment).chain(prerequisites).map(|it| key(&it.id)));
        let mut planned = Vec::new();
        for binding in bindings {
            let (fate, definition) = self.definition(binding);
            let redefined = fate == Fate::Made && definition.is_some();
            let one = self.assignment(binding.name.clone(), &binding.assignment, redefined);
            planned.push(Planned {
                definition,
                needs_rollout: one.needs_rollout || fate != Fate::Kept,
                ..one
            });
        }
        for assignment in prerequisites {
            planned.push(self.assignment(prerequisites_label(&assignment.id), assignment, false));
        }
        planned
    }

    /// Keeps a live object from being removed, or refuses if its name is somebody else's.
    pub fn claim(&mut self, objects: &'a Objects, id: &str) -> Option<&'a Found> {
        let found = objects.claim(id, self.refusals)?;
        self.accounted.insert(key(&found.id));
        Some(found)
    }

    fn definition(&mut self, binding: &Binding) -> (Fate, Option<&'a Found>) {
        let (name, definition) = (&binding.name, &binding.definition);
        let Some(found) = self.claim(&self.live.definitions, &definition.id) else {
            self.plan.add(Action::Create, Kind::Definition, name, &definition.id).put(
                Stage::Define,
                api::POLICY,
                definition.body.clone(),
            );
            return (Fate::Made, None);
        };
        let (action, body, reasons) = match definition.over(&found.json) {
            Ok(update) => {
                if !update.retired.is_empty() {
                    self.plan.notes.push(format!(
                        "Azure never lets a definition lose a parameter, so `{name}` keeps {}, to no effect.",
                        update.retired.join(", ")
                    ));
                }
                (Action::Update, update.body, Vec::new())
            }
            Err(error) => {
                self.refuse_if_used(found);
                (Action::Replace, definition.body.clone(), vec![error.to_string()])
            }
        };
        let differences = diff(&found.json, &body);
        if differences.is_empty() {
            return (Fate::Kept, Some(found));
        }
        let fate = if action == Action::Replace { Fate::Made } else { fate_of(&differences) };
        let change = self.plan.add(action, Kind::Definition, name, &definition.id);
        if action == Action::Replace {
            change.delete(Stage::Clear, api::POLICY, &found.id);
        }
        change.put(Stage::Define, api::POLICY, body);
        change.package_change = found.mark().and_then(|old| package_change(old, &binding.mark));
        (change.reasons, change.differences) = (reasons, differences);
        (fate, Some(found))
    }

    fn assignment(
        &mut self,
        label: String,
        assignment: &'a PolicyAssignment,
        redefined: bool,
    ) -> Planned<'a> {
        let mut body = assignment.body.clone();
        let same_name = self.claim(&self.live.assignments, &assignment.id);
        let (old, mut reasons) = match same_name {
            Some(found) => (Some(found), Vec::new()),
            None => self.predecessor(assignment).map_or((None, Vec::new()), |(old, why)| (Some(old), why)),
        };
        if let Some(found) = same_name
            && body["location"].is_null()
            && found.json["location"].is_string()
        {
            // Azure refuses to clear a location, and without an identity it means nothing.
            body["location"] = found.json["location"].clone();
        }
        let differences = old.map(|old| diff(&old.json, &body)).unwrap_or_default();
        if same_name.is_some() {
            reasons.extend(differences.iter().filter_map(immutable));
            reasons.extend(redefined.then(|| "its definition is replaced".to_owned()));
        }
        let staying = same_name.filter(|_| reasons.is_empty());
        let needs_rollout = staying.is_none() || fate_of(&differences) != Fate::Kept;
        if staying.is_none() || !differences.is_empty() {
            let action = match (staying, old) {
                (Some(_), _) => Action::Update,
                (None, Some(_)) => Action::Replace,
                (None, None) => Action::Create,
            };
            let change = self.plan.add(action, Kind::Assignment, &label, &assignment.id);
            if let (Action::Replace, Some(old)) = (action, old) {
                change.delete(Stage::Unassign, api::POLICY, &old.id);
                body = assignment.body.clone();
            }
            change.put(Stage::Assign, api::POLICY, body);
            (change.reasons, change.differences) = (reasons, differences);
        }
        Planned { label, assignment, staying, definition: None, needs_rollout }
    }

    /// The assignment that the same block made under another name, and why it cannot stay.
    fn predecessor(&mut self, assignment: &PolicyAssignment) -> Option<(&'a Found, Vec<String>)> {
        let new = Mark::read(&assignment.body).ok()??;
        let (found, old) = self.live.assignments.ours().find(|(found, old)| {
            old.assignment == new.assignment
                && (new.assignment.is_some() || scope_of(&found.id).as_ref() == Some(&assignment.scope))
                && !self.accounted.contains(&key(&found.id))
        })?;
        self.accounted.insert(key(&found.id));
        Some((found, new.replacement_reasons(old)))
    }

    /// Gives each assignment's identity its roles, and takes away those of identities that go.
    pub fn roles(&mut self, planned: &mut [Planned<'a>]) {
        let mut by_principal = HashMap::<&str, Vec<&Held>>::new();
        for held in &self.live.roles {
            by_principal.entry(&held.principal).or_default().push(held);
        }
        for one in planned {
            let principal = one.staying.and_then(Found::principal);
            let held = principal.as_deref().and_then(|principal| by_principal.get(principal));
            for grant in &one.assignment.grants {
                if let Some(held) = held.into_iter().flatten().find(|held| held.is(grant)) {
                    self.accounted.insert(key(&held.id));
                    continue;
                }
                one.needs_rollout = true;
                // The id of a new identity's role assignment is known only once that identity exists.
                let id =
                    principal.as_deref().map_or(grant.scope.to_string(), |principal| grant.id(principal));
                let operation = Operation::Grant {
                    grant: grant.clone(),
                    principal: principal.clone(),
                    purpose: one.assignment.id.clone(),
                };
                let name = format!("{}: {}", one.label, grant.role.name);
                self.plan.add(Action::Create, Kind::Role, name, &id).step(Stage::Authorize, operation);
            }
        }
    }

    /// Removes the project's definitions, assignments and roles that nothing has claimed.
    pub fn remove_the_rest(&mut self) {
        let live = self.live;
        for (objects, kind, stage) in [
            (&live.definitions, Kind::Definition, Stage::Undefine),
            (&live.assignments, Kind::Assignment, Stage::Unassign),
        ] {
            for (found, mark) in objects.ours() {
                if self.accounted.contains(&key(&found.id)) {
                    continue;
                }
                if kind == Kind::Definition {
                    self.refuse_if_used(found);
                }
                let change = self.plan.add(Action::Delete, kind, label(mark), &found.id);
                change.because(self.why_removed).delete(stage, api::POLICY, &found.id);
            }
        }
        for held in live.roles.iter().filter(|held| !self.accounted.contains(&key(&held.id))) {
            // The others are grants of package access.
            let Some(assignment) =
                held.purpose.as_deref().filter(|id| key(id).contains("/policyassignments/"))
            else {
                continue;
            };
            let change = self.plan.add(Action::Delete, Kind::Role, live_label(live, assignment), &held.id);
            change.because("its assignment's identity goes").delete(Stage::Disarm, api::ROLES, &held.id);
        }
    }

    /// Lists other people's assignments beside the project's, and marks that cannot be read.
    pub fn note_neighbours(&mut self, planned: &[Planned<'a>]) {
        let live = self.live;
        let mut scopes: BTreeSet<_> = planned.iter().map(|one| one.assignment.scope.clone()).collect();
        scopes.extend(live.assignments.ours().filter_map(|(found, _)| scope_of(&found.id)));
        let beside = live
            .assignments
            .foreign()
            .filter(|found| scope_of(&found.id).is_some_and(|it| scopes.contains(&it)));
        self.plan.unowned = beside.map(|found| found.id.clone()).collect();
        for why in [&live.definitions, &live.assignments, &live.exemptions]
            .into_iter()
            .flat_map(|it| it.unreadable())
        {
            self.plan.notes.push(format!("Left alone: {why}."));
        }
    }

    fn refuse_if_used(&mut self, definition: &Found) {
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
    let mark = live.assignments.get(id).and_then(Found::mark);
    mark.map_or_else(|| id.rsplit('/').next().unwrap_or(id).to_owned(), label)
}

fn prerequisites_label(id: &str) -> String {
    format!("prerequisites in {}", scope_of(id).as_ref().map_or(id, |scope| scope.name()))
}

/// Wording is no reason to remediate: in `apply_once` mode that would set machines a second time.
fn fate_of(differences: &[Difference]) -> Fate {
    let is_wording = |path: &str| {
        let root = path.split(['.', '[']).next().unwrap_or(path);
        matches!(root, "displayName" | "description" | "nonComplianceMessages" | "metadata")
            || root == "parameters" && path.contains(".metadata.")
    };
    if differences.iter().all(|it| is_wording(&it.path)) { Fate::Kept } else { Fate::Changed }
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

fn package_change(old: &Mark, new: &Mark) -> Option<PackageChange> {
    match (old.configuration != new.configuration, old.engine != new.engine) {
        (true, true) => Some(PackageChange::ConfigurationAndEngine),
        (true, false) => Some(PackageChange::Configuration),
        (false, true) => Some(PackageChange::Engine),
        (false, false) => None,
    }
}
