//! Carries out a plan, one stage at a time.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::time::{Duration, Instant};

use dscc_emitters::Grant;
use dscc_model::azure::Scope;
use futures::StreamExt;

use super::change::Operation;
use super::live::key;
use super::tasks::Task;
use super::{Change, Failure, Plan, Refusal};
use crate::storage::{Container, Stored};
use crate::transport::api;
use crate::{Client, Error, Result, Tenancy};

/// Writes in flight. Azure refills a principal's allowance at ten a second, so more would only be throttled.
const CONCURRENCY: usize = 12;
const CANCEL_PATIENCE: Duration = Duration::from_secs(600);
/// Refusals that mean only that Azure has not yet seen what an earlier stage did.
const NOT_YET_CREATED: [&str; 3] =
    ["PolicyDefinitionNotFound", "PolicyAssignmentNotFound", "PrincipalNotFound"];

impl Plan {
    /// Makes the changes, and calls `done` as each is finished. After a failure nothing more is started, and
    /// the next plan holds what is left.
    pub async fn apply<'a>(
        &'a self,
        client: &Client,
        mut done: impl FnMut(&'a Change),
    ) -> Result<(), Failure> {
        let mut stages = BTreeMap::<_, Vec<_>>::new();
        for (index, change) in self.changes.iter().enumerate() {
            for (stage, operation) in &change.steps {
                stages.entry(stage).or_default().push((index, operation));
            }
        }
        let mut left: Vec<usize> = self.changes.iter().map(|change| change.steps.len()).collect();
        let run = Run {
            client,
            tenancy: &self.tenancy,
            principals: RefCell::default(),
            containers: RefCell::default(),
        };
        let stopped = Cell::new(false);
        let mut failure = None;
        for steps in stages.into_values() {
            let started = futures::stream::iter(steps.into_iter().take_while(|_| !stopped.get()));
            let mut results =
                started.map(async |(index, it)| (index, run.perform(it).await)).buffer_unordered(CONCURRENCY);
            while let Some((index, result)) = results.next().await {
                match result {
                    Ok(()) => {
                        left[index] -= 1;
                        if left[index] == 0 {
                            done(&self.changes[index]);
                        }
                    }
                    Err(error) => {
                        stopped.set(true);
                        failure.get_or_insert(error);
                    }
                }
            }
        }
        failure.map_or(Ok(()), Err)
    }
}

struct Run<'a> {
    client: &'a Client,
    tenancy: &'a Tenancy,
    /// The identities of the assignments written so far.
    principals: RefCell<HashMap<String, String>>,
    /// One client for each container, so that it signs in once.
    containers: RefCell<HashMap<Scope, Rc<Container>>>,
}

impl Run<'_> {
    async fn perform(&self, operation: &Operation) -> Result<(), Failure> {
        let client = self.client;
        match operation {
            Operation::CreateContainer { container } => self.container(container)?.create().await?,
            Operation::Upload { container, blob } => {
                if self.container(container)?.publish(&blob.name, &blob.bytes).await? == Stored::Altered {
                    return Err(Failure::Refused(vec![Refusal::AlteredBlob { name: blob.name.clone() }]));
                }
            }
            Operation::Put { id, api, body } => {
                let written =
                    client.patiently(&NOT_YET_CREATED, async || client.put(id, api, body).await).await?;
                if let Some(principal) = written["identity"]["principalId"].as_str() {
                    self.principals.borrow_mut().insert(key(id), principal.to_owned());
                }
            }
            Operation::Delete { id, api } => client.delete(id, api).await?,
            Operation::Grant { grant, principal, purpose } => {
                self.grant(grant, principal.as_deref(), purpose).await?
            }
            Operation::RemoveTask { id, active } => {
                if *active {
                    self.cancel(id).await?;
                }
                client.delete(id, api::REMEDIATIONS).await?;
            }
            Operation::DeletePackage { container, name } => {
                self.container(container)?.delete_blob(name).await?
            }
            Operation::DeleteContainer { container } => self.container(container)?.delete_if_empty().await?,
        }
        Ok(())
    }

    fn container(&self, id: &Scope) -> Result<Rc<Container>> {
        let mut containers = self.containers.borrow_mut();
        if !containers.contains_key(id) {
            containers.insert(id.clone(), Container::open(self.client, id, self.tenancy)?.into());
        }
        Ok(containers[id].clone())
    }

    async fn grant(&self, grant: &Grant, principal: Option<&str>, purpose: &str) -> Result<()> {
        let principal =
            principal.map(str::to_owned).or_else(|| self.principals.borrow().get(&key(purpose)).cloned());
        let principal = principal.ok_or_else(|| Error::BadReply {
            request: format!("give {purpose} its role"),
            problem: "has no identity for it yet; deploy again".to_owned(),
        })?;
        let (id, body) = (
            grant.id(&principal),
            grant.body(&principal, &self.tenancy.project, &self.tenancy.scope, purpose),
        );
        match self
            .client
            .patiently(&NOT_YET_CREATED, async || self.client.put(&id, api::ROLES, &body).await)
            .await
        {
            // Somebody has just made the same grant under another name.
            Err(error) if error.code() == Some("RoleAssignmentExists") => Ok(()),
            other => other.map(drop),
        }
    }

    /// Stops a task, and waits until it has stopped.
    async fn cancel(&self, id: &str) -> Result<()> {
        match self.client.post(&format!("{id}/cancel"), api::REMEDIATIONS, None).await {
            // It has ended since the plan was made, or is already stopping.
            Ok(_) | Err(Error::Refused { status: 400 | 404 | 409, .. }) => {}
            Err(error) => return Err(error),
        }
        let started = Instant::now();
        while self
            .client
            .get(id, api::REMEDIATIONS)
            .await?
            .and_then(Task::from_json)
            .is_some_and(|it| it.is_active())
        {
            if started.elapsed() > CANCEL_PATIENCE {
                return Err(Error::TimedOut {
                    request: format!("stop {id}"),
                    seconds: CANCEL_PATIENCE.as_secs(),
                });
            }
            tokio::time::sleep(started.elapsed().clamp(Duration::from_millis(200), Duration::from_secs(10)))
                .await;
        }
        Ok(())
    }
}
