//! What Azure Policy holds for one assignment: whether it is deployed, since when, and its policy states.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use azure_core::time::{OffsetDateTime, parse_rfc3339};
use dscc_emitters::{Binding, Mark};
use dscc_model::azure::{Mode, Scope};
use futures::future::try_join_all;
use serde::Deserialize;

use crate::hierarchy::scope_of;
use crate::records::{has_package, last_written};
use crate::transport::api;
use crate::{Client, Result};

pub(super) const LATEST_STATES: &str = "providers/Microsoft.PolicyInsights/policyStates/latest";

const EXEMPT: &str = "Exempt";

pub(super) struct Deployed {
    /// The assignment block's name, shared by all its standings.
    pub name: Arc<str>,
    pub exists: bool,
    /// When its definition or the assignment itself was last written; to the second, as reports give their times.
    pub since: Option<OffsetDateTime>,
    /// The mode of whichever assignment the definition was last deployed for.
    pub mode: Option<Mode>,
    /// Whether the definition points to the package that the source builds.
    pub is_current: bool,
    /// Each `complianceState`, by the machine's id in lower case.
    pub states: HashMap<String, Arc<str>>,
    /// The scope and description of each exemption that holds now.
    exemptions: Vec<(Scope, String)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PolicyState {
    resource_id: Option<String>,
    policy_assignment_id: Option<String>,
    compliance_state: Option<String>,
}

impl Deployed {
    pub async fn read(client: &Client, binding: &Binding) -> Result<Self> {
        let id = &binding.assignment.id;
        let (definition, assignment) =
            futures::try_join!(client.get(&binding.definition.id, api::POLICY), client.get(id, api::POLICY))?;
        let mut states = HashMap::new();
        if assignment.is_some() {
            let path = format!("{}/{LATEST_STATES}/queryResults", binding.assignment.scope);
            let keep = |PolicyState { resource_id, policy_assignment_id, compliance_state }| {
                if policy_assignment_id.is_some_and(|found| found.to_lowercase() == id.to_lowercase()) {
                    states
                        .extend(resource_id.map(|id| id.to_lowercase()).zip(compliance_state.map(Arc::from)));
                }
            };
            match client.post_pages(&path, api::POLICY_STATES, Some(&filter(id)), keep).await {
                // Machines are judged by their own reports, and the other assignments are still worth having.
                Err(error) if error.lacks_provider() => {}
                other => other?,
            }
        }
        let written = definition.iter().chain(&assignment).filter_map(last_written).max();
        Ok(Self {
            name: binding.name.as_str().into(),
            exists: assignment.is_some(),
            since: written.map(OffsetDateTime::truncate_to_second),
            mode: definition.as_ref().and_then(|definition| Mark::read(definition).ok()??.mode),
            is_current: definition.as_ref().is_some_and(|definition| has_package(definition, binding)),
            exemptions: exemptions(client, id, &states).await?,
            states,
        })
    }

    /// Why Azure exempts a machine. A policy state can outlast its exemption by a day, so it takes both.
    pub fn exemption(&self, machine: &Scope) -> Option<&str> {
        self.states.get(machine.folded()).filter(|state| &***state == EXEMPT)?;
        let covering = self.exemptions.iter().find(|(scope, _)| scope.contains(machine) != Some(false));
        covering.map(|(_, description)| description.as_str())
    }

    /// How Azure differs from the source, if it does.
    pub fn difference(&self) -> Option<&'static str> {
        if !self.exists {
            Some("it is not deployed as the source describes it; run `dscc deploy`")
        } else if !self.is_current {
            Some("the deployed package is not the one that this source builds; `dscc plan` says why")
        } else {
            None
        }
    }
}

fn filter(assignment: &str) -> String {
    format!("policyAssignmentId eq '{}'", assignment.to_lowercase().replace('\'', "''"))
}

/// Reads only the subscriptions that have an exempt machine.
async fn exemptions(
    client: &Client,
    assignment: &str,
    states: &HashMap<String, Arc<str>>,
) -> Result<Vec<(Scope, String)>> {
    let exempt = states.iter().filter(|(_, state)| &***state == EXEMPT);
    let subscriptions: BTreeSet<_> = exempt.filter_map(|(machine, _)| machine.split('/').nth(2)).collect();
    let lists = subscriptions.iter().map(async |id| {
        let path = format!("/subscriptions/{id}/providers/Microsoft.Authorization/policyExemptions");
        client.list(&path, api::EXEMPTIONS, Some(&filter(assignment))).await
    });
    let now = OffsetDateTime::now_utc();
    let holding = try_join_all(lists).await?.into_iter().flatten().filter_map(|exemption| {
        let text = |name: &str| exemption["properties"][name].as_str();
        let holds = text("expiresOn").is_none_or(|end| parse_rfc3339(end).is_ok_and(|end| end > now));
        let description = text("description").or(text("displayName")).or(exemption["name"].as_str())?;
        if holds { Some((scope_of(exemption["id"].as_str()?)?, description.to_owned())) } else { None }
    });
    Ok(holding.collect())
}
