//! What a machine's agent tells the service about one guest assignment.

use std::collections::HashMap;
use std::time::Duration;

use dscc_model::Status;
use serde_json::{Value, json};
use time::OffsetDateTime;

use crate::FakeAzure;
use crate::agent::{Installed, Saying};
use crate::state::{GUESTS, State, text, timestamp};

/// The agent trims a report that is larger than this.
const REPORT_BYTES: usize = 100_000;

#[derive(Clone, Debug)]
pub struct Report {
    time: OffsetDateTime,
    /// What the package's rules say, when its rows are to be made up.
    sayings: Option<Vec<Saying>>,
    rows: Vec<Row>,
    ends_in_a_throw: bool,
    trim: (Trim, usize),
    /// Settled before the report is trimmed.
    compliant: bool,
    /// The guest assignment as it was when the agent ran it.
    configuration: Value,
}

#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub id: String,
    pub compliant: bool,
    /// Codes and phrases.
    pub reasons: Vec<(String, String)>,
}

/// What the agent cuts from a report that is too large. Microsoft does not say, so these are the ways that it could.
#[derive(Clone, Copy, Debug)]
pub enum Trim {
    LastRows,
    FirstRows,
    /// Every phrase is cut to the same length.
    Phrases,
    /// The rows stay, with no reasons.
    Reasons,
}

impl Trim {
    pub const ALL: [Self; 4] = [Self::LastRows, Self::FirstRows, Self::Phrases, Self::Reasons];

    fn apply(self, rows: &mut Vec<Row>, limit: usize) {
        let mut size: usize = rows.iter().map(Row::size).sum();
        if size <= limit {
            return;
        }
        match self {
            Self::LastRows | Self::FirstRows => {
                while size > limit {
                    size -=
                        rows.remove(if matches!(self, Self::FirstRows) { 0 } else { rows.len() - 1 }).size();
                }
            }
            Self::Phrases => {
                let phrases: Vec<_> =
                    rows.iter_mut().flat_map(|row| &mut row.reasons).map(|(_, it)| it).collect();
                let rest = size - phrases.iter().map(|phrase| phrase.len()).sum::<usize>();
                let most = limit.saturating_sub(rest) / phrases.len().max(1);
                phrases.into_iter().for_each(|phrase| phrase.truncate(phrase.floor_char_boundary(most)));
            }
            Self::Reasons => rows.iter_mut().for_each(|row| row.reasons.clear()),
        }
    }
}

impl Row {
    /// About its length in JSON.
    fn size(&self) -> usize {
        60 + self.id.len()
            + self.reasons.iter().map(|(code, phrase)| 24 + code.len() + phrase.len()).sum::<usize>()
    }
}

impl Default for Report {
    fn default() -> Self {
        Self::new()
    }
}

impl FakeAzure {
    /// Shows each guest assignment to `agent`, and files the report that it returns.
    pub fn run_agents(&self, mut agent: impl FnMut(&Value) -> Option<Report>) {
        let mut packages = HashMap::new();
        for guest in self.list(GUESTS) {
            let Some(mut report) = agent(&guest) else { continue };
            if let Some(sayings) = report.sayings.take() {
                let uri = text(&guest["properties"]["guestConfiguration"]["contentUri"]);
                let install =
                    || self.cloud.storage.as_ref().and_then(|_| Installed::open(self.download(uri)?));
                report.add_rows_of(packages.entry(uri.to_owned()).or_insert_with(install).as_ref(), &sayings);
            }
            report.file(&mut self.cloud.state(), text(&guest["id"]));
        }
    }
}

impl Report {
    /// A report made now, with no rows yet.
    pub fn new() -> Self {
        Self {
            time: OffsetDateTime::now_utc(),
            sayings: None,
            rows: Vec::new(),
            ends_in_a_throw: false,
            trim: (Trim::LastRows, REPORT_BYTES),
            compliant: true,
            configuration: Value::Null,
        }
    }

    /// The whole report of whichever package the machine has. Its rules pass unless [`Self::says`] otherwise.
    pub fn compliant() -> Self {
        Self { sayings: Some(Vec::new()), ..Self::new() }
    }

    /// What the agent reports for a package that it cannot download or open.
    pub fn invalid_package(phrase: &str) -> Self {
        Self::new().row("Invalid assignment package.", false, "GCAgent:InvalidPackage", phrase)
    }

    /// Gives one of the package's rules a status and a reason. `rule` is its id in the source.
    pub fn says(mut self, rule: &str, status: Status, code: &str, why: &str) -> Self {
        let saying = Saying { rule: rule.into(), status, code: code.into(), why: why.into() };
        self.sayings.get_or_insert_default().push(saying);
        self
    }

    /// Adds a row as it is, or a further reason to the last one if `id` repeats it. `id` is a MOF `ResourceID`.
    pub fn row(mut self, id: &str, compliant: bool, code: &str, phrase: &str) -> Self {
        let reason = (code.into(), phrase.into());
        match self.rows.last_mut() {
            Some(last) if last.id == id => last.reasons.push(reason),
            _ => self.rows.push(Row { id: id.into(), compliant, reasons: vec![reason] }),
        }
        self
    }

    /// The last instance's Set throws. That fails the run: the rows vanish, and only the thrown text is left.
    pub fn thrown(self) -> Self {
        Self { ends_in_a_throw: true, ..self }
    }

    /// Has the agent trim it in this way, to about `bytes`.
    pub fn trimmed(self, how: Trim, bytes: usize) -> Self {
        Self { trim: (how, bytes), ..self }
    }

    pub fn aged(self, age: Duration) -> Self {
        Self { time: self.time - age, ..self }
    }

    /// A test of the service alone may assign a package that does not exist. That one has no rows.
    fn add_rows_of(&mut self, package: Option<&Installed>, sayings: &[Saying]) {
        assert!(
            package.is_some() || sayings.is_empty(),
            "the machine's package is not in the storage account"
        );
        let (mut rows, thrown) = package.map(|package| package.run(sayings)).unwrap_or_default();
        if self.ends_in_a_throw {
            let phrase = format!(
                "PowerShell DSC resource DsccVerify failed to execute Set functionality with error message: {thrown}"
            );
            let reasons = vec![("DSC:RESOURCE:SET".into(), phrase)];
            rows = vec![Row { id: "GCAgent".into(), compliant: false, reasons }];
        }
        self.rows.splice(..0, rows);
    }

    fn status(&self) -> &'static str {
        if self.compliant { "Compliant" } else { "NonCompliant" }
    }

    /// Records the report against a guest assignment.
    fn file(mut self, state: &mut State, id: &str) {
        self.compliant = self.rows.iter().all(|row| row.compliant);
        self.trim.0.apply(&mut self.rows, self.trim.1);
        let report_id = format!("{id}/reports/{}", state.guid());
        let properties = &mut state.get_mut(id).expect("the guest assignment exists")["properties"];
        properties["complianceStatus"] = self.status().into();
        properties["lastComplianceStatusChecked"] = timestamp(self.time).into();
        properties["latestReportId"] = report_id.into();
        let package = &properties["guestConfiguration"];
        self.configuration = json!({ "name": package["name"], "version": package["version"] });
        state.reports.insert(id.to_lowercase(), self);
    }

    /// In the form of Resource Graph's `latestAssignmentReport`, where a row's status is `true` or `false` as text.
    pub(crate) fn to_json(&self, guest: &Value) -> Value {
        let resources = self.rows.iter().map(|row| {
            let reasons = row.reasons.iter().map(|(code, phrase)| json!({ "code": code, "phrase": phrase }));
            json!({
                "resourceId": row.id, "complianceStatus": row.compliant.to_string(),
                "reasons": reasons.collect::<Value>(),
            })
        });
        let id = text(&guest["properties"]["latestReportId"]);
        let mut report = json!({
            "id": id, "reportId": crate::state::name_of(id),
            "assignment": { "name": guest["name"], "configuration": self.configuration },
            "vm": { "id": guest["properties"]["targetResourceId"] },
            "startTime": timestamp(self.time), "endTime": timestamp(self.time),
            "complianceStatus": self.status(), "operationType": "Consistency",
        });
        report["resources"] = resources.collect();
        report
    }
}
