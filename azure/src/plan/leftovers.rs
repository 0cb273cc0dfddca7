//! What a definition must remember, so that a run which stops half-way loses track of nothing.
//!
//! A definition names its new assignment and container before the old ones are cleared away. They may be in
//! another subscription, where nothing else would make the next run look.

use std::collections::{BTreeSet, HashSet};

use dscc_emitters::Mark;
use dscc_model::azure::Scope;

use super::live::{Live, PolicyObject, ids_in, is_assignment_id};
use crate::hierarchy::{folded, root_of, scope_of};

/// The folded ids of the assignments and containers of which Azure still holds something.
pub(super) struct Uncleared(HashSet<String>);

impl Uncleared {
    /// `containers` are those on which the project has grants that must go.
    pub fn new<'a>(live: &'a Live, containers: impl Iterator<Item = &'a Scope>) -> Self {
        let marks = live.assignments.ours().chain(live.exemptions.ours());
        let assignments = marks.map(|(_, mark)| &*mark.assignment_id);
        let roles = live.roles.iter().filter_map(|role| role.purpose.as_deref());
        Self(assignments.chain(roles).chain(containers.map(Scope::as_str)).map(folded).collect())
    }

    /// Those that `definition` leads to now, and that a run would not come across with the mark `new`.
    pub fn lost_by<'a>(&self, definition: &'a PolicyObject, new: &Mark) -> BTreeSet<&'a str> {
        let root = |id: &str| scope_of(id).map(|scope| root_of(&scope));
        let is_in_sight = |id: &str| {
            ids_in(new).any(|kept| folded(kept) == folded(id))
                || is_assignment_id(id) && root(id) == root(&new.assignment_id)
        };
        definition.leads_to().filter(|id| self.0.contains(&folded(id)) && !is_in_sight(id)).collect()
    }
}
