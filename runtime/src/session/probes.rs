//! When an apply tests a probe, such as `Http`: after the changes, restarts and reloads whose outcome it judges.

use std::time::Instant;

use dscc_model::{ResourceReport, Status};

use super::Session;
use crate::host::{Host, Verdict};

impl<H: Host> Session<'_, H> {
    /// The last step of an apply.
    pub(super) fn probe_each(&mut self, reports: &mut [ResourceReport]) {
        for position in self.positions() {
            if self.resource(position).kind.is_probe() {
                reports[position] = self.probe(position);
            }
        }
    }

    /// A probe's turn in a pass. Only one that other resources wait for is tested before the end.
    pub(super) fn probe_for_dependents(&mut self, position: usize) -> ResourceReport {
        let id = &*self.resource(position).id;
        if !self.configuration.resources.iter().any(|other| other.references().any(|it| it == id)) {
            return self.postponed(position);
        }
        if !self.selection.leaves_out(position) && self.host.has_deferred_work() {
            self.finish_deferred_work();
            // It is a change, so all that was tested before it is tested again.
            self.sets += 1;
        }
        self.probe(position)
    }

    /// Holds a probe's place until [`Self::probe_each`].
    pub(super) fn postponed(&self, position: usize) -> ResourceReport {
        Verdict::bare(Status::Unknown).report(self.resource(position))
    }

    fn probe(&mut self, position: usize) -> ResourceReport {
        let verdict = match self.probed.remove(&position) {
            Some((sets, verdict)) if sets == self.sets => verdict,
            _ => self.judge_outcome(position),
        };
        self.probed.insert(position, (self.sets, verdict.clone()));
        self.settle(position, verdict)
    }

    fn judge_outcome(&mut self, position: usize) -> Verdict {
        let resource = self.resource(position);
        if self.selection.leaves_out(position) {
            return self.test(position);
        }
        let must_wait = self.schedule.holds(&self.host, position, &mut Verdict::bare(Status::Drifted));
        let blocker = self.blocker(resource).or_else(|| self.blocker_left_out(resource));
        // What was not set will not come up, however long the probe waits.
        let mut verdict = if must_wait || blocker.is_some() {
            self.examine(position, H::test)
        } else {
            self.waiting_since.take_if(|(sets, _)| *sets != self.sets);
            let (_, since) = *self.waiting_since.get_or_insert((self.sets, Instant::now()));
            self.examine(position, |host, position| host.test_patiently(position, since))
        };
        if self.schedule.holds(&self.host, position, &mut verdict) || verdict.status != Status::Drifted {
            return verdict;
        }
        let mut failure = match blocker {
            Some(blocker) => Verdict::because(resource, Status::Skipped, blocker),
            None => Verdict::because(resource, Status::Failed, "it does not pass after the apply"),
        };
        failure.reasons.extend(verdict.reasons);
        failure
    }
}
