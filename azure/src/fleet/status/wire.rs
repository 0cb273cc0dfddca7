//! A guest assignment and its report, as Azure sends them. Any field may be missing.

use azure_core::time::{OffsetDateTime, parse_rfc3339};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;

#[derive(Deserialize)]
pub struct Row {
    pub id: String,
    pub name: String,
    pub properties: Option<Properties>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Properties {
    pub guest_configuration: Option<Assigned>,
    pub policy_assignment_id: Option<String>,
    /// The package's hash, a dot, and a hash of the parameters.
    pub assignment_hash: Option<String>,
    pub parameter_hash: Option<String>,
    pub compliance_status: Json,
    pub last_compliance_status_checked: Option<String>,
    pub latest_assignment_report: Option<Report>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Assigned {
    pub content_hash: Option<String>,
    pub assignment_type: Option<String>,
    pub configuration_parameter: Option<Vec<Parameter>>,
}

#[derive(Deserialize)]
pub struct Parameter {
    pub name: Option<String>,
    pub value: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub end_time: Option<String>,
    #[serde(default)]
    pub compliance_status: Json,
    pub resources: Option<Vec<Resource>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    resource_id: Option<String>,
    #[serde(default)]
    pub compliance_status: Json,
    reasons: Option<Vec<Reason>>,
    properties: Option<Returned>,
}

/// What the resource's Get returned. Older reports name the resource only there.
#[derive(Deserialize)]
#[serde(untagged)]
enum Returned {
    Named {
        #[serde(rename = "ResourceId")]
        id: String,
    },
    Other(IgnoredAny),
}

#[derive(Deserialize)]
pub struct Reason {
    pub code: Option<String>,
    pub phrase: Option<String>,
}

impl Resource {
    pub fn id(&self) -> &str {
        match (&self.resource_id, &self.properties) {
            (Some(id), _) | (None, Some(Returned::Named { id })) => id,
            _ => "(unnamed)",
        }
    }

    pub fn passes(&self) -> bool {
        compliance(&self.compliance_status) == Some(true)
    }

    pub fn phrases(&self) -> impl Iterator<Item = &str> {
        self.reasons().iter().filter_map(|reason| reason.phrase.as_deref())
    }

    /// Never empty.
    pub fn reasons(&self) -> &[Reason] {
        let given = self.reasons.as_deref().filter(|reasons| !reasons.is_empty());
        given.unwrap_or(&[Reason { code: None, phrase: None }])
    }
}

/// The REST API says `Compliant`; Resource Graph is reported to say `true`, as text or not.
pub fn compliance(status: &Json) -> Option<bool> {
    let is =
        |words: [&str; 2]| status.as_str().is_some_and(|it| words.iter().any(|w| it.eq_ignore_ascii_case(w)));
    status
        .as_bool()
        .or(is(["Compliant", "true"]).then_some(true))
        .or(is(["NonCompliant", "false"]).then_some(false))
}

/// A time without a zone is in UTC, as all of Azure's are.
pub fn parse_time(text: &str) -> Option<OffsetDateTime> {
    parse_rfc3339(text).or_else(|_| parse_rfc3339(&format!("{text}Z"))).ok()
}
