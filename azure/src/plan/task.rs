//! Remediation tasks as Azure holds them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use azure_core::time::{OffsetDateTime, parse_rfc3339};
use dscc_model::azure::{Scope, ScopeKind};
use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::error::found;
use crate::hierarchy::{folded, name_of, root_of, scope_of};
use crate::transport::api;
use crate::{Client, Error, Hierarchy, Result};

const CANCEL_PATIENCE: Duration = Duration::from_secs(600);

pub(super) struct Task {
    pub id: String,
    pub scope: Scope,
    /// As Azure spells it, which sorts by time.
    pub created: String,
    pub properties: Properties,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Properties {
    policy_assignment_id: Option<String>,
    policy_definition_reference_id: Option<String>,
    provisioning_state: Option<String>,
    pub status_message: Option<String>,
    pub resource_count: Option<i32>,
    #[serde(default)]
    deployment_status: Json,
    #[serde(default)]
    failure_threshold: Json,
}

/// A machine on which a task failed.
#[derive(Debug, Serialize)]
pub struct FailedMachine {
    pub id: String,
    pub name: String,
    pub error: String,
}

/// The tasks of a project's assignments, whoever started them.
pub(super) struct Tasks {
    by_assignment: BTreeMap<String, Vec<Task>>,
    /// The subscriptions whose offer does not allow tasks.
    pub restricted: BTreeSet<Scope>,
}

impl Tasks {
    /// The ids of `assignments` are folded.
    pub async fn read(
        client: &Client,
        hierarchy: &Hierarchy,
        assignments: &BTreeSet<String>,
    ) -> Result<Self> {
        let (groups, mut scopes): (BTreeSet<Scope>, BTreeSet<Scope>) = assignments
            .iter()
            .filter_map(|id| scope_of(id))
            .partition(|it| it.kind() == ScopeKind::ManagementGroup);
        scopes.extend(hierarchy.roots(&groups).into_iter().filter(|it| it.kind() == ScopeKind::Subscription));
        let lists = scopes.iter().map(async |scope| match Task::list(client, scope).await {
            Err(error) if error.lacks_provider() => {
                Ok((Vec::new(), error.is_restricted().then(|| root_of(scope))))
            }
            other => other.map(|tasks| (tasks, None)),
        });
        let (lists, restricted): (Vec<_>, Vec<_>) = try_join_all(lists).await?.into_iter().unzip();

        // A subscription's list repeats those of its resource groups.
        let unique: BTreeMap<_, _> =
            lists.into_iter().flatten().map(|task| (folded(&task.id), task)).collect();
        let mut by_assignment = BTreeMap::<_, Vec<_>>::new();
        for task in unique.into_values().filter(|task| assignments.contains(&task.assignment())) {
            by_assignment.entry(task.assignment()).or_default().push(task);
        }
        Ok(Self { by_assignment, restricted: restricted.into_iter().flatten().collect() })
    }

    pub fn of(&self, assignment: &str) -> &[Task] {
        self.by_assignment.get(&folded(assignment)).map_or(&[], Vec::as_slice)
    }

    /// Those that dscc started.
    pub fn ours(&self) -> impl Iterator<Item = &Task> {
        self.by_assignment.values().flatten().filter(|task| task.is_ours())
    }
}

impl Task {
    pub async fn list(client: &Client, scope: &Scope) -> Result<Vec<Self>> {
        let path = format!("{scope}/providers/Microsoft.PolicyInsights/remediations");
        let listed = found(client.list(&path, api::REMEDIATIONS, None).await)?;
        Ok(listed.into_iter().flatten().filter_map(Self::from_json).collect())
    }

    pub async fn read(client: &Client, id: &str) -> Result<Option<Self>> {
        Ok(client.get(id, api::REMEDIATIONS).await?.and_then(Self::from_json))
    }

    fn from_json(json: Json) -> Option<Self> {
        let (id, properties) = (json["id"].as_str()?, &json["properties"]);
        Some(Self {
            id: id.into(),
            scope: scope_of(id)?,
            created: properties["createdOn"].as_str().unwrap_or_default().into(),
            properties: Properties::deserialize(properties).ok()?,
        })
    }

    pub fn is_ours(&self) -> bool {
        name_of(&self.id).starts_with(dscc_emitters::Remediation::PREFIX)
    }

    /// The id of its assignment, folded.
    pub fn assignment(&self) -> String {
        folded(self.properties.policy_assignment_id.as_deref().unwrap_or_default())
    }

    pub fn state(&self) -> &str {
        self.properties.provisioning_state.as_deref().unwrap_or_default()
    }

    pub fn state_is(&self, state: &str) -> bool {
        self.state().eq_ignore_ascii_case(state)
    }

    pub fn is_active(&self) -> bool {
        !["Succeeded", "Complete", "Failed", "Canceled"].iter().any(|state| self.state_is(state))
    }

    pub fn began_before(&self, time: OffsetDateTime) -> bool {
        parse_rfc3339(&self.created).is_ok_and(|created| created < time)
    }

    /// Whether it remediates this member of an initiative, or with `None` a single definition.
    pub fn is_for(&self, member: Option<&str>) -> bool {
        let own = self.properties.policy_definition_reference_id.as_deref();
        own.unwrap_or_default().eq_ignore_ascii_case(member.unwrap_or_default())
    }

    /// How many machines it has in all, has finished, and has failed on.
    pub fn counts(&self) -> [usize; 3] {
        ["totalDeployments", "successfulDeployments", "failedDeployments"]
            .map(|name| self.properties.deployment_status[name].as_u64().unwrap_or(0) as usize)
    }

    /// The percentage of its machines that may fail.
    pub fn max_failures(&self) -> u8 {
        let share = self.properties.failure_threshold["percentage"].as_f64();
        share.map_or(100, |share| (share * 100.0).round() as u8)
    }

    pub async fn failed_machines(&self, client: &Client) -> Result<Vec<FailedMachine>> {
        let mut failed = Vec::new();
        let keep = |deployment: Json| {
            if deployment["status"].as_str().is_some_and(|status| status.eq_ignore_ascii_case("Failed")) {
                let id = deployment["remediatedResourceId"].as_str().unwrap_or_default().to_owned();
                let error = innermost(&deployment["error"]);
                failed.push(FailedMachine { name: name_of(&id).to_owned(), id, error });
            }
        };
        let [_, _, failures] = self.counts();
        if failures > 0 {
            let path = format!("{}/listDeployments", self.id);
            found(client.post_pages(&path, api::REMEDIATIONS, None, keep).await)?;
        }
        Ok(failed)
    }

    /// Stops a task, and waits until it has stopped.
    pub async fn cancel(client: &Client, id: &str) -> Result<()> {
        match client.post(&format!("{id}/cancel"), api::REMEDIATIONS).await {
            // It has ended since it was read, or is already stopping.
            Ok(_) | Err(Error::Refused { status: 400 | 404 | 409, .. }) => {}
            Err(error) => return Err(error),
        }
        let started = Instant::now();
        while Self::read(client, id).await?.is_some_and(|task| task.is_active()) {
            if started.elapsed() > CANCEL_PATIENCE {
                return Err(Error::TimedOut {
                    request: format!("stop {id}"),
                    seconds: CANCEL_PATIENCE.as_secs(),
                });
            }
            pause_between_polls(started).await;
        }
        Ok(())
    }
}

/// The longer a task has taken, the less often it is worth asking.
pub(super) async fn pause_between_polls(started: Instant) {
    tokio::time::sleep(started.elapsed().clamp(Duration::from_millis(200), Duration::from_secs(10))).await;
}

/// A deployment's own error says only that it failed. The causes are in its details.
fn innermost(error: &Json) -> String {
    let details: Vec<String> = error["details"].as_array().into_iter().flatten().map(innermost).collect();
    if !details.is_empty() {
        return details.join("; ");
    }
    match (error["code"].as_str(), error["message"].as_str()) {
        (Some(code), Some(message)) => format!("{code}: {message}"),
        (code, message) => message.or(code).unwrap_or("no reason given").to_owned(),
    }
}
