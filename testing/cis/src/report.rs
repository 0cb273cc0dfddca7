//! What dscc reports about each resource.

use std::fmt;

use dscc_testkit::project::Outcome;
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Row {
    pub id: String,
    pub status: String,
    #[serde(default)]
    reasons: Vec<Reason>,
}

#[derive(Deserialize)]
struct Reason {
    phrase: String,
}

impl Row {
    /// The rows of what `--format json` printed.
    pub fn all_in(outcome: &Outcome) -> Vec<Self> {
        #[derive(Deserialize)]
        struct Report {
            resources: Vec<Row>,
        }
        let report = serde_json::from_str::<Report>(&outcome.stdout);
        report.unwrap_or_else(|_| panic!("dscc gave no report\n{outcome}")).resources
    }

    fn has_status(&self, statuses: &[&str]) -> bool {
        statuses.contains(&self.status.as_str())
    }

    pub fn is_in_order(&self) -> bool {
        self.has_status(&["compliant", "not_applicable"])
    }

    /// Each thing that is amiss.
    pub fn findings(&self) -> impl Iterator<Item = String> {
        let reasons = self.reasons.iter().filter(|_| !self.is_in_order());
        reasons.map(|reason| format!("`{}` is {}: {}", self.id, self.status, reason.phrase))
    }

    /// dscc could not do its work. That is no finding.
    pub fn is_error(&self) -> bool {
        self.has_status(&["failed", "unknown", "skipped"])
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` is {}", self.id, self.status)?;
        self.reasons.iter().try_for_each(|reason| write!(f, ": {}", reason.phrase))
    }
}
