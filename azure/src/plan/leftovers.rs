//! What a definition must remember, so that a run which stops half-way loses track of nothing.
//!
//! A definition names its new assignment and container before the old ones are cleared away. They may be in
//! another subscription, where nothing else would make the next run look.

use std::collections::{BTreeSet, HashSet};

use dscc_emitters::Mark;
use dscc_model::azure::Scope;

use super::live::{Live, PolicyObject, ids_in, is_assignment_id};
use super::task::Task;
use crate::hierarchy::{folded, root_of, scope_of};

/// The assignments and containers of which Azure still holds something. Ids are folded.
pub(super) struct Uncleared {
    /// What they left has the project's mark, so any run that reads their subscription comes across it.
    marked: HashSet<String>,
    /// A task is known to be the project's only by its assignment's id.
    with_tasks: HashSet<String>,
}

impl Uncleared {
    /// `containers` are those on which the project has grants that must go.
    pub fn new<'a>(live: &'a Live, containers: impl Iterator<Item = &'a Scope>) -> Self {
        let marks = live.assignments.ours().chain(live.exemptions.ours());
        let assignments = marks.map(|(_, mark)| &*mark.assignment_id);
        let roles = live.roles.iter().filter_map(|role| role.purpose.as_deref());
        Self {
            marked: assignments.chain(roles).chain(containers.map(Scope::as_str)).map(folded).collect(),
            with_tasks: live.tasks.ours().map(Task::assignment).collect(),
        }
    }

    /// Those that `definition` leads to now, and that a run would not come across with the mark `new`.
    pub fn lost_by<'a>(&self, definition: &'a PolicyObject, new: &Mark) -> BTreeSet<&'a str> {
        let root = |id: &str| scope_of(id).map(|scope| root_of(&scope));
        let is_lost = |id: &&str| {
            let is_nearby = is_assignment_id(id) && root(id) == root(&new.assignment_id);
            self.with_tasks.contains(&folded(id)) || self.marked.contains(&folded(id)) && !is_nearby
        };
        let former = definition.leads_to().filter(|id| !ids_in(new).any(|kept| folded(kept) == folded(id)));
        former.filter(is_lost).collect()
    }
}
