//! What a machine's agent tells the service about one guest assignment.

use std::time::Duration;

use serde_json::{Value, json};
use time::OffsetDateTime;

use crate::state::{State, text, timestamp};

#[derive(Clone, Debug)]
pub struct Report {
    time: OffsetDateTime,
    rules: Vec<Rule>,
    /// The guest assignment as it was when the agent ran it.
    configuration: Value,
}

#[derive(Clone, Debug)]
struct Rule {
    id: String,
    compliant: bool,
    reasons: Vec<(String, String)>,
}

impl Default for Report {
    fn default() -> Self {
        Self::new()
    }
}

impl Report {
    /// A report made now, with no rules yet.
    pub fn new() -> Self {
        Self { time: OffsetDateTime::now_utc(), rules: Vec::new(), configuration: Value::Null }
    }

    /// A report with one rule, which passes.
    pub fn compliant() -> Self {
        Self::new().rule("[File]motd", true, "File:File:compliant", "As it should be.")
    }

    /// What the agent reports for a package that it cannot download or open.
    pub fn invalid_package(phrase: &str) -> Self {
        Self::new().rule("Invalid assignment package.", false, "GCAgent:InvalidPackage", phrase)
    }

    /// Adds a rule, or a further reason to the last one if `id` repeats it. `id` is a MOF `ResourceID`.
    pub fn rule(mut self, id: &str, compliant: bool, code: &str, phrase: &str) -> Self {
        let reason = (code.into(), phrase.into());
        match self.rules.last_mut() {
            Some(last) if last.id == id => last.reasons.push(reason),
            _ => self.rules.push(Rule { id: id.into(), compliant, reasons: vec![reason] }),
        }
        self
    }

    pub fn aged(self, age: Duration) -> Self {
        Self { time: self.time - age, ..self }
    }

    fn status(&self) -> &'static str {
        status(self.rules.iter().all(|rule| rule.compliant))
    }

    /// Records the report against a guest assignment.
    pub(crate) fn file(mut self, state: &mut State, id: &str) {
        let report_id = format!("{id}/reports/{}", state.guid());
        let properties = &mut state.get_mut(id).expect("the guest assignment exists")["properties"];
        properties["complianceStatus"] = self.status().into();
        properties["lastComplianceStatusChecked"] = timestamp(self.time).into();
        properties["latestReportId"] = report_id.into();
        let package = &properties["guestConfiguration"];
        self.configuration = json!({ "name": package["name"], "version": package["version"] });
        state.reports.insert(id.to_lowercase(), self);
    }

    /// In the form of `latestAssignmentReport`.
    pub(crate) fn to_json(&self, guest: &Value) -> Value {
        let resources = self.rules.iter().map(|rule| {
            let reasons = rule.reasons.iter().map(|(code, phrase)| json!({ "code": code, "phrase": phrase }));
            json!({
                "resourceId": rule.id, "complianceStatus": status(rule.compliant),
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

fn status(compliant: bool) -> &'static str {
    if compliant { "Compliant" } else { "NonCompliant" }
}
