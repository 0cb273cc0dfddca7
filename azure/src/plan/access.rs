//! Plans who may read the packages: one shared identity, or each selected machine that the project trusts.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use dscc_emitters::Grant;
use dscc_model::azure::{Azure, Identity, Scope};
use futures::future::try_join_all;

use super::change::{Operation, Stage};
use super::selection::Selection;
use super::{Action, Kind, Plan, Refusal, Refused};
use crate::hierarchy::root_of;
use crate::inventory::Inventory;
use crate::roles::{Held, Readers};
use crate::transport::api;
use crate::{Client, PackageAccess, Result};

const ROLE_ASSIGNMENTS_PER_SUBSCRIPTION: usize = 4_000;

/// Which of the project's grants may be taken away.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Revoke {
    /// Only those of machines that are not trusted. The deployed rules may select more than the source does.
    Untrusted,
    Unneeded,
}

pub(super) struct Enrolment<'a> {
    pub azure: &'a Azure,
    /// `None` when the project assigns nothing.
    pub grant: Option<Grant>,
    pub access: &'a PackageAccess,
    pub inventory: &'a Inventory,
    pub selection: &'a Selection<'a>,
    pub revoke: Revoke,
}

impl Enrolment<'_> {
    pub async fn plan(&self, plan: &mut Plan, refusals: &mut Vec<Refusal>) {
        let untrusted = match self.untrusted().await {
            Ok(untrusted) => untrusted,
            Err(cause) => {
                plan.trust_failure = Some(cause);
                return;
            }
        };
        // Each principal that must be able to read, with the id of what has it.
        let mut wanted = BTreeMap::<&str, &Scope>::new();
        match (&self.azure.identity, &self.access.shared_principal) {
            _ if self.grant.is_none() => {}
            (Identity::User(id), Some(principal)) => wanted.extend([(&**principal, id)]),
            (Identity::User(id), None) => refusals.push(Refusal::MissingIdentity { id: id.clone() }),
            (Identity::System, _) => self.want_machines(&untrusted, &mut wanted, plan),
        }
        if wanted.len() > ROLE_ASSIGNMENTS_PER_SUBSCRIPTION {
            refusals.push(Refusal::TooMany {
                scope: root_of(&self.azure.storage_account),
                what: "role assignments",
                count: wanted.len(),
                limit: ROLE_ASSIGNMENTS_PER_SUBSCRIPTION,
                advice: "Each machine needs one. Set `identity` to a user-assigned identity that they share.",
            });
        }
        let readers = &self.access.readers;
        let missing = wanted.iter().filter(|(principal, _)| !readers.include(principal));
        for (grant, (principal, holder)) in
            self.grant.iter().flat_map(|grant| missing.clone().map(move |it| (grant, it)))
        {
            let operation = Operation::Grant {
                grant: grant.clone(),
                principal: Some((*principal).to_owned()),
                purpose: holder.to_string(),
            };
            plan.add(Action::Create, Kind::Access, holder.name(), &grant.id(principal))
                .step(Stage::Authorize, operation);
        }
        let undecided: HashSet<&str> =
            self.selection.undecided.values().filter_map(|it| it.principal_id.as_deref()).collect();
        for held in readers.own.iter().filter(|held| !wanted.contains_key(&*held.principal)) {
            let holder = held.purpose.as_deref().and_then(|id| Scope::parse(id).ok());
            let reason = match holder.and_then(|id| untrusted.get(&id)) {
                Some(reason) => reason,
                None if self.revoke == Revoke::Untrusted || undecided.contains(&*held.principal) => continue,
                None => "no selected machine reads packages with this identity",
            };
            revoke(plan, held, Stage::Withdraw, reason);
        }
    }

    fn want_machines<'s>(
        &'s self,
        untrusted: &BTreeMap<Scope, String>,
        wanted: &mut BTreeMap<&'s str, &'s Scope>,
        plan: &mut Plan,
    ) {
        let (mut without_identity, mut let_in) = (0, Vec::new());
        for (&id, host) in &self.selection.selected {
            match (untrusted.get(id), &host.principal_id) {
                (Some(reason), principal) => {
                    if principal.as_ref().is_some_and(|it| self.access.readers.others_include(it)) {
                        let_in.push(&host.machine.name);
                    }
                    plan.refused.push(Refused {
                        id: id.clone(),
                        name: host.machine.name.clone(),
                        reason: reason.clone(),
                    });
                }
                (None, Some(principal)) => wanted.extend([(&**principal, id)]),
                (None, None) => without_identity += 1,
            }
        }
        if let Some(first) = let_in.first() {
            plan.notes.push(format!(
                "Refused machines that can still read the packages, through a role that is not this project's: {}, such as {first}.",
                let_in.len()
            ));
        }
        if without_identity > 0 {
            plan.notes.push(format!(
                "Selected machines with no identity to grant access to: {without_identity}. Run `dscc enroll` once they have one."
            ));
        }
    }

    /// The machines that the project's `trust` refuses, with the reason for each.
    async fn untrusted(&self) -> Result<BTreeMap<Scope, String>, String> {
        let Some(trust) = self.azure.trust.as_ref().filter(|_| self.grant.is_some()) else {
            return Ok(BTreeMap::new());
        };
        let machines = self.inventory.hosts().iter().map(|host| &host.machine.id);
        crate::fleet::admit(trust, machines).await.map_err(|error| error.to_string())
    }
}

/// Plans to take away every grant that the project made on containers which it no longer uses.
pub(super) async fn abandon(
    client: &Client,
    containers: &BTreeSet<Scope>,
    why: &str,
    plan: &mut Plan,
) -> Result<()> {
    let readers = try_join_all(containers.iter().map(|id| Readers::read(client, id, &plan.tenancy))).await?;
    for held in readers.iter().flat_map(|readers| &readers.own) {
        // Before the definitions change, since only they remember the container.
        revoke(plan, held, Stage::Clear, why);
    }
    Ok(())
}

fn revoke(plan: &mut Plan, held: &Held, stage: Stage, why: &str) {
    let holder = held.purpose.as_deref().and_then(|id| id.rsplit('/').next()).unwrap_or(&held.principal);
    plan.add(Action::Delete, Kind::Access, holder, &held.id).because(why).delete(stage, api::ROLES, &held.id);
}
