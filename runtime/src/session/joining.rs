//! Setting a run of resources that edit one file with a single write.
//!
//! That is only a head start. Each resource is still tested in its turn, and set alone if it needs more.

use std::collections::{HashMap, HashSet};

use super::Session;
use crate::host::{Host, Reach, Verdict};

#[derive(Default)]
pub(super) struct Joining {
    /// What Test had found, for each position that has been set ahead of its turn.
    pub found: HashMap<usize, Verdict>,
    reach: Reach,
}

impl<H: Host> Session<'_, H> {
    /// Sets the resource at `first`, which has this verdict, together with those after it. Tells whether it did.
    pub(super) fn set_jointly(&mut self, first: usize, verdict: &Verdict) -> Result<bool, Verdict> {
        let is_in_run = |position: usize| self.host.can_join(first, position);
        let rest = first + 1..self.configuration.resources.len();
        if !rest.clone().next().is_some_and(is_in_run) || self.joining.found.contains_key(&first) {
            return Ok(false);
        }
        let mut drifted = vec![(first, verdict.clone())];
        let mut unsettled = HashSet::from([&*self.resource(first).id]);
        for position in rest.take(self.joining.reach.items()).take_while(|position| is_in_run(*position)) {
            // What is left out passes untested, so it may be in the way unseen.
            if self.selection.leaves_out(position) || self.joining.found.contains_key(&position) {
                break;
            }
            // What it depends on may still fail after the write.
            if self.resource(position).references().any(|id| unsettled.contains(id)) {
                break;
            }
            let verdict = self.test(position);
            match verdict.status.passes() {
                true if !self.setbacks.contains_key(&*self.resource(position).id) => {}
                false if verdict.is_fixable && self.is_free_to_set(position) => {
                    unsettled.insert(&self.resource(position).id);
                    drifted.push((position, verdict))
                }
                _ => break,
            }
        }
        let positions: Vec<_> = drifted.iter().map(|(position, _)| *position).collect();
        let taken = self.host.set_jointly(&positions)?;
        self.joining.reach.learn(positions.len(), taken);
        self.joining.found.extend(drifted.into_iter().take(taken));
        Ok(taken > 0)
    }

    fn is_free_to_set(&self, position: usize) -> bool {
        let resource = self.resource(position);
        !self.setbacks.contains_key(&*resource.id)
            && !self.schedule.would_hold(&self.host, position)
            && self.blocker(resource).or_else(|| self.blocker_left_out(resource)).is_none()
    }
}
