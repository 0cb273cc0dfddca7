//! Tells the machine's history what an apply does. It is given only reasons, which hold no secret.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use dscc_host::history::{Change, Effect, Recorder, Tally};
use dscc_host::{Error, unix_seconds};
use dscc_model::{Reason, Resource, ResourceReport, Status, text};

use super::MachineHost;

const MOST_REASONS: usize = 10;
const LONGEST_REASON: usize = 300;

#[derive(Default)]
pub(super) struct Recording {
    recorder: Recorder,
    /// The last that was recorded of each resource in this run, by id.
    effects: HashMap<String, Effect>,
    error: Option<Error>,
}

fn effect_of(status: Status) -> Effect {
    match status {
        _ if status.passes() => Effect::Corrected,
        Status::Skipped | Status::Unknown | Status::Failed => Effect::Failed,
        _ => Effect::Changed,
    }
}

impl MachineHost<'_> {
    /// `report` has the status after a Set, and the reasons for it.
    pub(super) fn add_to_history(&mut self, report: &ResourceReport) {
        let phrases =
            report.reasons.iter().take(MOST_REASONS).map(|it| text::shorten(&it.phrase, LONGEST_REASON));
        let mut reasons: Vec<String> = phrases.map(Into::into).collect();
        if report.reasons.len() > MOST_REASONS {
            reasons.push(format!("and {} more", report.reasons.len() - MOST_REASONS));
        }
        let change = Change {
            time: unix_seconds(),
            configuration: self.configuration.name.clone(),
            version: self.configuration.version.clone(),
            id: report.id.clone(),
            kind: report.kind.clone(),
            controls: report.controls.clone(),
            effect: effect_of(report.status),
            by_agent: self.is_under_the_agent,
            reasons,
        };
        if let Err(error) = self.history.recorder.record(&self.journal.store, &change) {
            self.history.error = Some(error);
        }
        self.history.effects.insert(change.id, change.effect);
    }

    /// Records what has turned out otherwise since its Set, as after a reload that failed, and counts the corrections.
    pub(super) fn close_history(&mut self, reports: &mut [ResourceReport]) {
        for report in &*reports {
            let is_news = match self.history.effects.get(&report.id) {
                Some(recorded) => *recorded != effect_of(report.status),
                // What has left the source is undone without a Set.
                None => report.reasons.iter().any(|reason| reason.code.ends_with(":undone")),
            };
            if is_news {
                self.add_to_history(report);
            }
        }
        let counted = self.count_corrections(reports);
        let Recording { effects, error, .. } = std::mem::take(&mut self.history);
        if let Some(error) = error.or(counted.err())
            && let Some(report) = reports.iter_mut().find(|report| effects.contains_key(&report.id))
        {
            let phrase = format!("the history of this run is incomplete: {error}");
            report.reasons.push(Reason::new(&report.kind, "history", phrase));
        }
    }

    fn count_corrections(&self, reports: &[ResourceReport]) -> dscc_host::Result<()> {
        let resources = self.configuration.resources.iter().zip(reports);
        let mut corrected = resources.filter(|(_, report)| report.status == Status::Corrected).peekable();
        if corrected.peek().is_none() {
            return Ok(());
        }
        let (store, name, now) = (&self.journal.store, &self.configuration.name, unix_seconds());
        let mut tally = Tally::load(store, name);
        corrected.for_each(|(resource, _)| tally.add(&resource.id, self.definition(resource), now));
        tally.save(store, name, now)
    }

    /// Changes when the resource may ask for something else. It rests on the source, and so on no secret's value.
    fn definition(&self, resource: &Resource) -> String {
        let mut hasher = DefaultHasher::new();
        (&self.configuration.version, &self.parameters).hash(&mut hasher);
        resource.exprs().for_each(|expr| expr.hash(&mut hasher));
        format!("{:x}", hasher.finish() as u32)
    }
}
