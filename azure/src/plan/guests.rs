//! Plans the removal of guest assignments that Azure leaves on machines which are no longer selected.

use std::collections::BTreeMap;

use dscc_emitters::{Binding, Verdict};
use futures::future::try_join_all;
use serde::Deserialize;

use super::change::Stage;
use super::{Action, Kind, Plan};
use crate::hierarchy::scope_of;
use crate::inventory::Inventory;
use crate::transport::api;
use crate::{Client, Result};

const QUERY: &str = "guestconfigurationresources \
    | where type =~ 'microsoft.guestconfiguration/guestconfigurationassignments' \
    | project id, name | order by id asc";

#[derive(Deserialize)]
struct Row {
    id: String,
    name: String,
}

/// The ids of the guest assignments in some subscriptions, by their name.
pub(super) struct Guests(BTreeMap<String, Vec<String>>);

pub(super) struct Stale<'a> {
    id: &'a str,
    name: String,
    reason: String,
}

impl Guests {
    pub async fn read(client: &Client, subscriptions: &[String]) -> Result<Self> {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        client
            .graph(subscriptions, QUERY, |row: Row| by_name.entry(row.name).or_default().push(row.id))
            .await?;
        Ok(Self(by_name))
    }

    /// Those of `bindings` on machines that are known not to be selected.
    pub async fn stale(
        &self,
        client: &Client,
        bindings: &[Binding],
        inventory: &Inventory,
    ) -> Result<Vec<Stale<'_>>> {
        let mut candidates = Vec::new();
        for binding in bindings {
            let own = self.0.iter().filter(|(name, _)| binding.owns_guest_assignment(name));
            for id in own.flat_map(|(_, ids)| ids) {
                let Some(host) = scope_of(id).and_then(|machine| inventory.get(&machine)) else { continue };
                let reason = match inventory.verdict(&binding.selector, host) {
                    Verdict::Exempt { reason, .. } => format!("the machine is exempt: {reason}"),
                    Verdict::NotSelected { reason } => format!("the machine is no longer selected: {reason}"),
                    Verdict::OutOfScope => "the machine has left the assignment's scope".to_owned(),
                    Verdict::Selected | Verdict::Unknown { .. } => continue,
                };
                candidates.push(Stale {
                    id,
                    name: format!("{}: {}", binding.name, host.machine.name),
                    reason,
                });
            }
        }
        // Resource Graph goes on listing one for a while after it is deleted.
        let confirmed = candidates.into_iter().map(async |stale| {
            Result::Ok(client.get(stale.id, api::GUEST_ASSIGNMENTS).await?.map(|_| stale))
        });
        Ok(try_join_all(confirmed).await?.into_iter().flatten().collect())
    }
}

impl Stale<'_> {
    pub fn plan(self, plan: &mut Plan) {
        let change = plan.add(Action::Delete, Kind::GuestAssignment, self.name, self.id);
        change.because(self.reason).delete(Stage::Withdraw, api::GUEST_ASSIGNMENTS, self.id);
    }
}
