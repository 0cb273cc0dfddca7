//! Showing both sides of a conflict.

use dscc_model::{Claimant, Conflict, Expr, Party, conflicts, text};

use super::Expander;
use crate::{Code, Diagnostic, Location};

impl Expander<'_, '_, '_> {
    /// Among these drafts, which are in source order.
    pub(super) fn report_conflicts(&mut self, among: &[usize]) {
        let resources = among.iter().map(|draft| &self.output.drafts[*draft].resource);
        let sound =
            Claimant::all(resources).filter(|claimant| !self.output.drafts[among[claimant.index]].is_broken);
        for conflict in conflicts(sound) {
            if !self.session.is_full() {
                self.report(self.conflict(&conflict, among));
            }
        }
    }

    fn conflict(&self, conflict: &Conflict, among: &[usize]) -> Diagnostic {
        let draft = |party: &Party| &self.output.drafts[among[party.index]];
        let side = |party: &Party| -> (Location, String) {
            let (resource, property) = (&draft(party).resource, &party.property);
            let label = match resource.properties.expr(property) {
                Some(Expr::Value(value)) => {
                    format!("`{}` has {property} = {}", resource.id, text::shorten(&value.to_string(), 60))
                }
                _ => format!("`{}` asks for it here", resource.id),
            };
            (draft(party).place.of(Some(property)), label)
        };
        let ((first_at, first), (second_at, second)) = (side(&conflict.first), side(&conflict.second));
        let parties = [draft(&conflict.first), draft(&conflict.second)];
        let [one, other] = parties.map(|draft| &draft.resource.id);
        let message = format!("`{one}` and `{other}` disagree about {conflict}");
        let mut diagnostic =
            Diagnostic::new(Code::Conflict, second_at, message).label(second).related(first_at, first);
        let mut help = "each would undo the other on every run; change or remove one".to_owned();
        for draft in parties
            .into_iter()
            .rev()
            .filter(|draft| self.output.occurrences[draft.occurrence].parent.is_some())
        {
            let id = &draft.resource.id;
            diagnostic =
                diagnostic.related(self.outermost(draft.occurrence).at, format!("`{id}` comes from here"));
            help = format!(
                "to override a component's rule, waive it: `waive {} {{ reason = \"…\" }}`",
                as_reference(id)
            );
        }
        diagnostic.help(help)
    }
}

/// An id as it is written in source, with its keys in quotes.
fn as_reference(id: &str) -> String {
    id.replace('[', "[\"").replace(']', "\"]")
}
