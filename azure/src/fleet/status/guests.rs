//! Guest assignments and their reports, from Resource Graph. Each row is boiled down as it arrives, and equal
//! texts are held once, so memory follows the number of findings and not the size of the reports.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use dscc_emitters::Binding;
use dscc_model::Status;
use dscc_model::text::{join, shorten};
use dscc_package::Role;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;

use super::{Finding, Inquiry};
use crate::hierarchy::scope_of;
use crate::{Client, Result};

/// The `resourceId` under which the agent reports a package that it could not download or open.
const INVALID_PACKAGE: &str = "Invalid assignment package";
const LONGEST_PHRASE: usize = 2000;
/// A million reasons that are all unlike would make the table of texts large and slow, so it starts afresh at this
/// size. The common texts soon return.
const MOST_SHARED: usize = 50_000;

/// One guest assignment, set against what the source wants.
pub(super) struct Guest {
    pub hash: Option<Arc<str>>,
    /// `None` when Azure does not give them.
    pub has_parameters: Option<bool>,
    pub assignment_type: Option<Arc<str>>,
    /// `None` while it is pending.
    pub compliant: Option<bool>,
    pub reported: Option<String>,
    /// Whether the report shows that another package made it.
    pub report_is_old: bool,
    /// What the agent said, if it could not use the package.
    pub rejection: Option<String>,
    pub findings: Vec<Finding>,
}

#[derive(Deserialize)]
struct Row {
    id: String,
    name: String,
    properties: Option<Properties>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Properties {
    guest_configuration: Option<Assigned>,
    parameter_hash: Option<String>,
    compliance_status: Json,
    last_compliance_status_checked: Option<String>,
    latest_assignment_report: Option<Report>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Assigned {
    content_hash: Option<String>,
    assignment_type: Option<String>,
    configuration_parameter: Option<Vec<Parameter>>,
}

#[derive(Deserialize)]
struct Parameter {
    name: Option<String>,
    value: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    end_time: Option<String>,
    #[serde(default)]
    compliance_status: Json,
    resources: Option<Vec<Resource>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Resource {
    resource_id: Option<String>,
    #[serde(default)]
    compliance_status: Json,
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
struct Reason {
    code: Option<String>,
    phrase: Option<String>,
}

/// For each binding, its guest assignments by the machine's id in lower case.
pub(super) async fn read(
    client: &Client,
    subscriptions: &[String],
    inquiry: &Inquiry<'_>,
) -> Result<Vec<HashMap<String, Guest>>> {
    let Inquiry { bindings, machine, .. } = inquiry;
    let mut found: Vec<_> = bindings.iter().map(|_| HashMap::new()).collect();
    let verify_ids: Vec<_> = bindings.iter().map(|binding| binding.package.verify_id()).collect();
    let mut owners = HashMap::new();
    let mut reader = Reader { texts: HashSet::new(), keeps_passes: machine.is_some() };
    let keep = |row: Row| {
        let find = |name: &String| bindings.iter().position(|binding| binding.owns_guest_assignment(name));
        let owner = *owners.entry(row.name).or_insert_with_key(find);
        if let Some((owner, machine)) = owner.zip(scope_of(&row.id).filter(|id| inquiry.covers(id))) {
            let guest = reader.guest(
                bindings[owner],
                verify_ids[owner].as_deref(),
                row.properties.unwrap_or_default(),
            );
            found[owner].insert(machine.folded().to_owned(), guest);
        }
    };
    client.graph(subscriptions, &query(inquiry), keep).await?;
    Ok(found)
}

fn query(inquiry: &Inquiry) -> String {
    // A JSON string is also a string of the query language, so names stay text.
    let quoted = |text: String| Json::from(text).to_string();
    let packages: BTreeSet<_> = inquiry.bindings.iter().map(|binding| &binding.package_name).collect();
    let names = packages.iter().map(|name| format!("name startswith {}", quoted(format!("{name}$pid"))));
    let machine =
        inquiry.machine.map(|it| format!(" | where id contains {}", quoted(format!("{it}/providers/"))));
    format!(
        "guestconfigurationresources | where type =~ 'microsoft.guestconfiguration/guestconfigurationassignments' \
         | where {}{} | project id, name, properties | order by id asc",
        join(names, " or "),
        machine.unwrap_or_default(),
    )
}

struct Reader {
    texts: HashSet<Arc<str>>,
    keeps_passes: bool,
}

impl Reader {
    fn text(&mut self, text: &str) -> Arc<str> {
        self.texts.get(text).cloned().unwrap_or_else(|| {
            if self.texts.len() == MOST_SHARED {
                self.texts.clear();
            }
            let shared = Arc::<str>::from(text);
            self.texts.insert(shared.clone());
            shared
        })
    }

    fn guest(&mut self, binding: &Binding, verify_id: Option<&str>, properties: Properties) -> Guest {
        let assigned = properties.guest_configuration.unwrap_or_default();
        let report = properties.latest_assignment_report.unwrap_or_default();
        let mut guest = Guest {
            has_parameters: has_parameters(binding, &assigned, properties.parameter_hash),
            hash: assigned.content_hash.map(|hash| self.text(&hash)),
            assignment_type: assigned.assignment_type.map(|kind| self.text(&kind)),
            compliant: compliance(&properties.compliance_status)
                .map(|passes| passes && compliance(&report.compliance_status) != Some(false)),
            reported: report
                .end_time
                .or(properties.last_compliance_status_checked)
                .filter(|it| !it.is_empty()),
            report_is_old: false,
            rejection: None,
            findings: Vec::new(),
        };
        let mut second_test = None;
        for resource in report.resources.iter().flatten() {
            let id = match (&resource.resource_id, &resource.properties) {
                (Some(id), _) | (None, Some(Returned::Named { id })) => id.as_str(),
                _ => "(unnamed)",
            };
            let passes = compliance(&resource.compliance_status) == Some(true);
            if id.starts_with(INVALID_PACKAGE) {
                let phrases = resource.reasons.iter().flatten().filter_map(|reason| reason.phrase.as_deref());
                guest.rejection = Some(shorten(&join(phrases, " "), LONGEST_PHRASE).into_owned());
            } else if id.starts_with("[DsccVerify]") {
                guest.report_is_old |= verify_id.is_none_or(|own| !own.eq_ignore_ascii_case(id));
                second_test = Some(resource);
            } else if !passes || self.keeps_passes {
                let configuration = binding.package.configuration();
                let name = match binding.package.role(id) {
                    Some(Role::Resource(position)) => configuration.resources[position].id.clone(),
                    Some(Role::Parameter(position)) => {
                        format!("param {}", configuration.parameters[position].name)
                    }
                    Some(Role::Parameters | Role::Row(_) | Role::Verify) | None => id.to_owned(),
                };
                self.add_rule(&name, resource, &mut guest.findings);
            }
        }
        second_test.into_iter().for_each(|resource| self.add_second_test(resource, &mut guest.findings));
        guest.findings.shrink_to_fit();
        guest
    }

    fn finding(&mut self, id: &str, status: Status, reason: &Reason, phrase: Option<&str>) -> Finding {
        Finding {
            id: self.text(id),
            status,
            code: self.text(reason.code.as_deref().unwrap_or_default()),
            phrase: self.text(&shorten(phrase.unwrap_or("no reason given"), LONGEST_PHRASE)),
        }
    }

    fn add_rule(&mut self, id: &str, resource: &Resource, findings: &mut Vec<Finding>) {
        let says = |status| resource.reasons().iter().any(|reason| reason.status() == Some(status));
        let status = match compliance(&resource.compliance_status) {
            Some(true) if says(Status::Waived) => Status::Waived,
            Some(true) => Status::Compliant,
            Some(false) if !says(Status::Unknown) => Status::Drifted,
            _ => Status::Unknown,
        };
        findings
            .extend(resource.reasons().iter().map(|it| self.finding(id, status, it, it.phrase.as_deref())));
    }

    /// An agent that applies calls every rule compliant whose Set returned. So the package's last instance tests
    /// them all again, and its reasons name those that are still wrong.
    fn add_second_test(&mut self, resource: &Resource, findings: &mut Vec<Finding>) {
        let failed: HashSet<_> =
            findings.iter().filter(|it| !it.status.passes()).map(|it| it.id.clone()).collect();
        let named: Vec<_> = resource.reasons().iter().filter_map(|it| Some((it, it.names_rule()?))).collect();
        if named.is_empty() && failed.is_empty() && compliance(&resource.compliance_status) != Some(true) {
            return self.add_rule("all resources", resource, findings);
        }
        for (reason, (id, status, phrase)) in named.into_iter().filter(|(_, (id, ..))| !failed.contains(*id))
        {
            findings.retain(|finding| *finding.id != *id);
            findings.push(self.finding(id, status, reason, Some(phrase)));
        }
    }
}

impl Resource {
    /// Never empty.
    fn reasons(&self) -> &[Reason] {
        let given = self.reasons.as_deref().filter(|reasons| !reasons.is_empty());
        given.unwrap_or(&[Reason { code: None, phrase: None }])
    }
}

impl Reason {
    /// The status that ends a code such as `File:File:unknown`.
    fn status(&self) -> Option<Status> {
        let word = self.code.as_ref()?.rsplit(':').next()?;
        Status::ALL.into_iter().find(|status| status.word() == word)
    }

    /// Splits one of the last instance's phrases: the engine's `motd (drifted): …`, or PowerShell's
    /// `motd is drifted: …`.
    fn names_rule(&self) -> Option<(&str, Status, &str)> {
        let (status, phrase) = (self.status().filter(|status| !status.passes())?, self.phrase.as_ref()?);
        let marks = [format!(" ({}): ", status.word()), format!(" is {}: ", status.word())];
        let (id, why) =
            marks.iter().filter_map(|mark| phrase.split_once(mark)).min_by_key(|(id, _)| id.len())?;
        Some((id, status, why))
    }
}

/// The REST API says `Compliant`; Resource Graph is reported to say `true`, as text or not.
fn compliance(status: &Json) -> Option<bool> {
    let is =
        |words: [&str; 2]| status.as_str().is_some_and(|it| words.iter().any(|w| it.eq_ignore_ascii_case(w)));
    status
        .as_bool()
        .or(is(["Compliant", "true"]).then_some(true))
        .or(is(["NonCompliant", "false"]).then_some(false))
}

fn has_parameters(binding: &Binding, assigned: &Assigned, hash: Option<String>) -> Option<bool> {
    let given = assigned.configuration_parameter.as_deref().unwrap_or_default();
    if given.is_empty() && !binding.parameters.is_empty() {
        let pairs = binding.parameters.iter().map(|(name, value)| format!("{name}={value}"));
        return Some(hash.filter(|hash| !hash.is_empty())? == azure_core::base64::encode(join(pairs, ",")));
    }
    Some(binding.parameters.iter().all(|(name, value)| {
        let found = given.iter().find(|it| it.name.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(name)));
        found.is_some_and(|found| found.value.as_deref().unwrap_or_default() == value)
    }))
}
