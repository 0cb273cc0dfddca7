//! Plans remediation tasks, which are what make an enforcing assignment reach machines that already exist.

use std::collections::{BTreeMap, BTreeSet};

use azure_core::time::{Duration, OffsetDateTime};
use azure_mgmt_policyinsights::models::{Remediation, RemediationProperties};
use dscc_model::azure::{Scope, ScopeKind, digest};
use futures::future::try_join_all;
use serde_json::Value as Json;

use super::change::{Operation, Stage};
use super::live::{key, last_written};
use super::policy::{Planned, Planner, live_label};
use super::selection::Selection;
use super::{Action, Kind};
use crate::error::found;
use crate::hierarchy::scope_of;
use crate::transport::api;
use crate::{Client, Hierarchy, Result};

/// A task has no metadata. It is ours when it has this prefix and remediates an assignment of ours.
const PREFIX: &str = "dscc-";
/// Azure forgets a task 60 days after its last change. Later than this, a missing task has probably run.
const REMEMBERED: Duration = Duration::days(59);

pub(super) struct Task {
    id: String,
    properties: RemediationProperties,
}

impl Task {
    /// Reads the tasks that dscc started for `assignments`, whose ids are keys.
    pub async fn read(
        client: &Client,
        hierarchy: &Hierarchy,
        assignments: &BTreeSet<String>,
    ) -> Result<Vec<Self>> {
        let (groups, mut scopes): (BTreeSet<Scope>, BTreeSet<Scope>) = assignments
            .iter()
            .filter_map(|id| scope_of(id))
            .partition(|it| it.kind() == ScopeKind::ManagementGroup);
        scopes.extend(hierarchy.roots(&groups).into_iter().filter(|it| it.kind() == ScopeKind::Subscription));
        let lists = scopes.iter().map(async |scope| {
            let path = format!("{scope}/providers/Microsoft.PolicyInsights/remediations");
            found(client.list(&path, api::REMEDIATIONS, None).await)
        });
        let tasks = try_join_all(lists).await?.into_iter().flatten().flatten().filter_map(Self::from_json);
        let ours = tasks.filter(|task| {
            task.id.rsplit('/').next().is_some_and(|name| name.starts_with(PREFIX))
                && assignments.contains(&key(task.assignment()))
        });
        Ok(ours.map(|task| (key(&task.id), task)).collect::<BTreeMap<_, _>>().into_values().collect())
    }

    pub fn from_json(mut json: Json) -> Option<Self> {
        // The model refuses a timestamp without a zone, which Azure sends, and none is needed here.
        json.as_object_mut()?.remove("systemData");
        json["properties"].as_object_mut()?.retain(|name, _| name != "createdOn" && name != "lastUpdatedOn");
        let task: Remediation = serde_json::from_value(json).ok()?;
        Some(Self { id: task.id?, properties: task.properties? })
    }

    fn assignment(&self) -> &str {
        self.properties.policy_assignment_id.as_deref().unwrap_or_default()
    }

    fn state_is(&self, states: &[&str]) -> bool {
        let state = self.properties.provisioning_state.as_deref().unwrap_or_default();
        states.iter().any(|it| it.eq_ignore_ascii_case(state))
    }

    pub fn is_active(&self) -> bool {
        !self.state_is(&["Succeeded", "Complete", "Failed", "Canceled"])
    }

    fn is_for(&self, reference_id: Option<&str>) -> bool {
        key(self.properties.policy_definition_reference_id.as_deref().unwrap_or_default())
            == key(reference_id.unwrap_or_default())
    }

    /// Why it has not done the job that the source asks for.
    fn shortfall(&self, limit: u32) -> Option<String> {
        let failed =
            self.properties.deployment_status.as_ref().and_then(|it| it.failed_deployments).unwrap_or(0);
        if self.state_is(&["Canceled"]) {
            Some("the last task was cancelled".to_owned())
        } else if !self.is_active() && failed > 0 {
            Some(format!("the last task failed on {failed} of its machines"))
        } else if self.state_is(&["Failed"]) {
            Some(format!(
                "the last task failed: {}",
                self.properties.status_message.as_deref().unwrap_or("no reason given")
            ))
        } else {
            let old = self.properties.resource_count.filter(|old| i64::from(*old) != i64::from(limit))?;
            Some(format!("its limit changes from {old} to {limit} machines"))
        }
    }

    fn removal(&self) -> Operation {
        Operation::RemoveTask { id: self.id.clone(), active: self.is_active() }
    }
}

impl<'a> Planner<'a, '_> {
    pub fn tasks(&mut self, planned: &[Planned<'a>], selection: &Selection) {
        let mut unclaimed = BTreeMap::<String, Vec<&Task>>::new();
        for task in &self.live.tasks {
            unclaimed.entry(key(task.assignment())).or_default().push(task);
        }
        for one in planned.iter().filter(|one| !one.assignment.remediations.is_empty()) {
            let tasks = unclaimed.entry(key(&one.assignment.id)).or_default();
            self.tasks_of(one, selection, tasks);
            if !one.needs_rollout {
                // These are in subscriptions that hold no selected machine just now.
                tasks.clear();
            }
        }
        for task in unclaimed.into_values().flatten() {
            let change = self.plan.add(
                Action::Delete,
                Kind::Remediation,
                live_label(self.live, task.assignment()),
                &task.id,
            );
            change.because("its assignment changes or goes").step(Stage::StopTasks, task.removal());
        }
    }

    fn tasks_of(&mut self, one: &Planned<'a>, selection: &Selection, tasks: &mut Vec<&Task>) {
        let assignment = one.assignment;
        // At a management group Azure does not look for machines first, so a new assignment's task finds none.
        let in_group = assignment.scope.kind() == ScopeKind::ManagementGroup;
        let scopes = if in_group {
            selection.subscriptions(&assignment.scope)
        } else {
            [assignment.scope.clone()].into()
        };
        let written =
            [one.staying, one.definition].into_iter().flatten().filter_map(|it| last_written(&it.json)).max();
        let forgotten = written.is_some_and(|written| OffsetDateTime::now_utc() - written > REMEMBERED);
        let unique = digest(&[&assignment.body.to_string()]);
        for remediation in &assignment.remediations {
            let reference = remediation.reference_id.as_deref();
            for scope in &scopes {
                let here =
                    |task: &&Task| task.is_for(reference) && scope_of(&task.id).as_ref() == Some(scope);
                let old = tasks.iter().position(here).map(|index| tasks.remove(index));
                let reason = match old {
                    Some(_) if one.needs_rollout => "machines must be brought up to date".to_owned(),
                    Some(old) => match old.shortfall(remediation.limit) {
                        Some(reason) => reason,
                        None => continue,
                    },
                    None if forgotten && !one.needs_rollout => continue,
                    None => format!(
                        "machines that already exist need it (the task stops at {})",
                        remediation.limit
                    ),
                };
                let request = remediation.request(scope, &unique);
                let parts = [Some(&*one.label), reference, in_group.then(|| scope.name())];
                let name = parts.into_iter().flatten().collect::<Vec<_>>().join(": ");
                // To a reader this starts a task. That the last one's record goes is housekeeping.
                let change = self.plan.add(Action::Create, Kind::Remediation, name, &request.id);
                if let Some(old) = old {
                    change.step(Stage::StopTasks, old.removal());
                }
                change.because(reason).put(Stage::Remediate, api::REMEDIATIONS, request.body);
            }
        }
    }
}
