//! The resources whose drift is only reported.

use dscc_model::{Kind, Value};

use super::Expander;
use super::instances::OccurrenceId;
use super::late::Partial;
use crate::program::Node;
use crate::session::Reported;
use crate::{Code, Diagnostic};

impl Expander<'_, '_, '_> {
    /// Nothing inside a component can take back the component's `audit_only`, so its user can rely on it.
    pub(super) fn give_audit_only(
        &mut self,
        occurrence: OccurrenceId,
        own: Option<&Node>,
    ) -> Result<(), Reported> {
        let occurrences = &self.output.occurrences;
        let outer = occurrences[occurrence].parent.and_then(|parent| occurrences[parent].audit_only.clone());
        let own = match own {
            Some(node) => self.reason_to_audit(node)?,
            None => None,
        };
        self.output.occurrences[occurrence].audit_only = outer.or(own);
        Ok(())
    }

    fn reason_to_audit(&mut self, node: &Node) -> Result<Option<String>, Reported> {
        match self.evaluate(node)? {
            Partial::Known(Value::Null | Value::Bool(false)) => Ok(None),
            Partial::Known(Value::Bool(true)) => Ok(Some(String::new())),
            Partial::Known(why) => {
                let why = why.to_text();
                if why.trim().is_empty() || why.contains(char::is_control) {
                    let message = "the reason in `audit_only` is one line, and not empty";
                    return Err(self.report(Diagnostic::new(Code::BadValue, node.at, message)));
                }
                self.spend(node.at, why.len() / 4)?;
                Ok(Some(why))
            }
            Partial::Late(late) => Err(self.too_late(&late, node.at, "`audit_only`")),
        }
    }

    /// The agent may call the Set of another kind of resource without asking the engine.
    pub(super) fn check_audit_only(&mut self, occurrence: OccurrenceId, kind: &Kind) -> Result<(), Reported> {
        let own = &self.output.occurrences[occurrence];
        if own.audit_only.is_none() || !kind.can_set() || kind.runs_in_engine() {
            return Ok(());
        }
        let message =
            format!("`audit_only` cannot hold back `{}`, which PowerShell or the agent sets", own.id);
        let help = "put it in a configuration of its own that has `audit_only = true`";
        Err(self.report(Diagnostic::new(Code::AgentCannotRun, own.at, message).help(help)))
    }
}
