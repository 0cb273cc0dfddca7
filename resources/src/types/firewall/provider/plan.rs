//! Working out the fewest edits that meet an instance, before any is made.

use super::backends::{Backend, Edit, Placement};
use super::filter::walk::Fate;
use super::filter::{Chain, Ruleset};
use super::lifelines::{self, is_reachable, is_worse};
use super::probes::{Answer, Direction, Prober};
use super::wishes::{Wishes, policy};
use crate::prelude::provider::*;
use crate::types::firewall::Firewall;
use crate::types::firewall::entry::{Entry, Verdict};

pub(super) struct Planner<'a> {
    pub machine: &'a Machine,
    pub backend: &'a dyn Backend,
    pub prober: &'a Prober<'a>,
    pub wishes: &'a Wishes,
    pub loaded: &'a Ruleset,
}

impl Planner<'_> {
    pub fn edits(&self, firewall: &Firewall) -> Result<Vec<Edit>> {
        let Self { prober, wishes, loaded, .. } = *self;
        let mut edits = Vec::new();
        for direction in Direction::BOTH {
            if let Some(wanted) = policy(firewall, direction)
                && !prober.policy(&self.foresee(&edits)?, direction, wanted).is_yes()
            {
                edits.push(Edit::Policy(direction, wanted));
            }
        }
        // What other instances have now must outlast these edits. Narrow entries come last, to go in front.
        let mut entries = wishes.all.clone();
        entries.sort_by_key(Entry::narrowness);
        for entry in &entries {
            if wishes.ssh.contains(entry) || wishes.probes == Some(*entry) {
                self.keep_open(entry, &mut edits)?;
            } else if wishes.own.contains(entry) || prober.entry(loaded, entry).is_yes() {
                self.meet(entry, &mut edits)?;
            }
        }
        self.check(&edits)?;
        Ok(edits)
    }

    fn foresee(&self, edits: &[Edit]) -> Result<Ruleset> {
        self.backend.foresee(self.machine, edits)
    }

    fn meet(&self, entry: &Entry, edits: &mut Vec<Edit>) -> Result<()> {
        // A rule that is not understood is never overridden to let something in.
        let is_unmet = |ruleset: &Ruleset| match self.prober.entry(ruleset, entry) {
            Answer::Unknown(_) => entry.verdict == Verdict::Deny,
            answer => answer.is_no(),
        };
        if self.backend.has(&entry.opposite()) {
            edits.push(Edit::Remove(entry.opposite()));
        }
        // Benchmarks look for these rules even while the policy has their effect.
        if Entry::spoofed_loopback().contains(entry)
            && self.wishes.own.contains(entry)
            && !self.backend.has(entry)
        {
            edits.push(Edit::Add(*entry, Placement::First));
        }
        self.place(entry, edits, &is_unmet)
    }

    /// Whoever gets through now still must. A port that sshd moves to is opened if its old one is open to all.
    fn keep_open(&self, entry: &Entry, edits: &mut Vec<Edit>) -> Result<()> {
        let Self { prober, wishes, loaded, .. } = *self;
        let is_ssh_public = wishes.ssh_ports.iter().any(|port| prober.entry(loaded, port).is_yes());
        let is_unmet = |ruleset: &Ruleset| {
            prober.finds(entry, (loaded, ruleset), is_worse)
                || (is_ssh_public && wishes.ssh.contains(entry) && !is_reachable(prober, ruleset, entry))
        };
        self.place(entry, edits, &is_unmet)
    }

    /// Adds the entry at the first placement that meets it, if it is unmet and any does.
    fn place(&self, entry: &Entry, edits: &mut Vec<Edit>, is_unmet: &dyn Fn(&Ruleset) -> bool) -> Result<()> {
        let before = self.foresee(edits)?;
        if !is_unmet(&before) {
            return Ok(());
        }
        for placement in Placement::ALL {
            edits.push(Edit::Add(*entry, placement));
            let after = self.foresee(edits)?;
            if is_unmet(&after) {
                edits.pop();
                continue;
            }
            let lifts_ban = |old: Fate, new: Fate| {
                matches!(old, Fate::Refused(place) if place.is_ban()) && is_worse(new, old)
            };
            if entry.verdict == Verdict::Allow
                && entry.source.is_none()
                && self.prober.finds(entry, (&before, &after), lifts_ban)
            {
                return Err(Error::new(format!(
                    "to allow `{entry}` ahead of the rules that close it would let banned addresses in; \
                     change those rules, or list the bans in `deny`"
                )));
            }
            break;
        }
        Ok(())
    }

    fn check(&self, edits: &[Edit]) -> Result<()> {
        let mut foreseen = self.foresee(edits)?;
        let denies =
            |ruleset: &Ruleset| self.prober.policy(ruleset, Direction::Incoming, Verdict::Deny).is_yes();
        if !self.wishes.has_incoming_policy
            && !self.backend.is_on()
            && denies(&foreseen)
            && !denies(self.loaded)
        {
            return Err(Error::new(format!(
                "turning {} on would close every other port; give `incoming` as \"deny\" or \"allow\"",
                self.backend.name()
            )));
        }
        // A container runtime's rules stay ahead of those of iptables' other users.
        for table in &mut foreseen.tables {
            if let Some(live) = self.loaded.table(&table.name)
                && let Some(forward) = live.chain("FORWARD")
                && live.chains.iter().any(Chain::is_of_runtime)
            {
                table.chains.extend(live.chains.iter().filter(|chain| chain.is_of_runtime()).cloned());
                table.chain_mut("FORWARD").rules.splice(0..0, forward.rules.iter().cloned());
            }
        }
        lifelines::check(self.prober, self.wishes, self.loaded, &foreseen)
    }
}
