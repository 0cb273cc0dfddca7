//! The maintenance window of each resource.

use dscc_model::window::{ALWAYS, Window};
use dscc_model::{BinaryOp, Expr, Value, dsc};

use super::Expander;
use super::instances::OccurrenceId;
use super::late::Partial;
use crate::program::Node;
use crate::session::Reported;
use crate::{Code, Diagnostic, Location};

impl Expander<'_, '_, '_> {
    /// Gives an instance its own window, or else that of the component around it.
    pub(super) fn give_window(
        &mut self,
        occurrence: OccurrenceId,
        own: Option<&Node>,
    ) -> Result<(), Reported> {
        let occurrences = &self.output.occurrences;
        let (at, parent) = (occurrences[occurrence].at, occurrences[occurrence].parent);
        let outer = parent.and_then(|parent| occurrences[parent].window.clone());
        let own = self.window(own)?;
        self.output.occurrences[occurrence].window = self.nearest(at, own, outer)?;
        Ok(())
    }

    /// Gives each resource that can be set its window, which is the configuration's unless it has a nearer one.
    /// It returns the configuration's.
    pub(super) fn apply_windows(
        &mut self,
        shared: Option<&Node>,
        metaconfig: &dsc::Metaconfig,
    ) -> Result<Option<Expr>, Reported> {
        let shared = self.window(shared)?;
        let frequency = metaconfig.frequency();
        for (_, at) in std::mem::take(&mut self.output.periods).into_iter().filter(|(it, _)| *it < frequency)
        {
            let minutes = frequency.as_secs() / 60;
            let message =
                format!("this window is shorter than the {minutes} minutes between the agent's runs");
            let help =
                format!("a machine could miss it every time; make it at least {} minutes long", minutes + 60);
            self.report(Diagnostic::new(Code::BadValue, at, message).help(help));
        }
        for index in 0..self.output.drafts.len() {
            let draft = &self.output.drafts[index];
            if !draft.resource.only_audits() {
                let occurrence = &self.output.occurrences[draft.occurrence];
                let window = self.nearest(occurrence.at, occurrence.window.clone(), shared.clone())?;
                self.output.drafts[index].resource.window = window.map(Partial::into_expr);
            }
        }
        Ok(shared.map(Partial::into_expr))
    }

    fn nearest(
        &mut self,
        at: Location,
        own: Option<Partial>,
        outer: Option<Partial>,
    ) -> Result<Option<Partial>, Reported> {
        let window = match (own, outer) {
            // A late one may turn out null.
            (Some(own @ Partial::Late(_)), Some(outer)) => {
                Some(self.binary(at, BinaryOp::OrElse, vec![own, outer])?)
            }
            (own, outer) => own.or(outer),
        };
        if let Some(Partial::Late(late)) = &window {
            self.spend(at, late.steps())?;
        }
        Ok(window)
    }

    fn window(&mut self, node: Option<&Node>) -> Result<Option<Partial>, Reported> {
        let Some(node) = node else { return Ok(None) };
        let window = self.evaluate(node)?;
        self.refuse_secret(&window, node.at, "be part of a window")?;
        match &window {
            Partial::Known(Value::Null) => return Ok(None),
            Partial::Known(text) => match Window::parse(&text.to_text()) {
                Ok(None) => return Ok(Some(Partial::Known(ALWAYS.into()))),
                Ok(Some(parsed)) => self.output.periods.push((parsed.shortest_period(), node.at)),
                Err(why) => {
                    return Err(self.report(Diagnostic::new(
                        Code::BadValue,
                        node.at,
                        format!("`window` is wrong: {why}"),
                    )));
                }
            },
            Partial::Late(late) => {
                let variables = &self.position.variables;
                if late
                    .rest
                    .expr
                    .any(&mut |part| matches!(part, Expr::Variable(name) if variables.contains(name)))
                {
                    let diagnostic =
                        Diagnostic::new(Code::TooLate, node.at, "the items of a late `for` share one window");
                    return Err(self.report_late(late, diagnostic.help("write a loop for each window")));
                }
            }
        }
        Ok(Some(window))
    }
}
