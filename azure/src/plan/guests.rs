//! Plans the removal of guest assignments that Azure would leave running as they are.

use std::collections::{BTreeMap, HashSet};

use azure_core::time::{Duration, OffsetDateTime};
use dscc_emitters::{Binding, Verdict};
use futures::future::try_join_all;
use serde::Deserialize;

use super::change::Stage;
use super::live::{Live, last_written};
use super::selection::Selection;
use super::{Action, Kind, Plan};
use crate::hierarchy::scope_of;
use crate::inventory::Inventory;
use crate::transport::api;
use crate::{Client, Result};

const QUERY: &str = "guestconfigurationresources \
    | where type =~ 'microsoft.guestconfiguration/guestconfigurationassignments' \
    | project id, name, contentHash = tostring(properties.guestConfiguration.contentHash) | order by id asc";
/// Longer than between two of Azure's daily evaluations.
const TIME_TO_REFRESH: Duration = Duration::hours(25);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Guest {
    id: String,
    name: String,
    content_hash: Option<String>,
}

/// The guest assignments in some subscriptions, by their name.
pub(super) struct Guests(BTreeMap<String, Vec<Guest>>);

pub(super) struct Stale<'a> {
    id: &'a str,
    name: String,
    reason: String,
    /// The hash with which it would not be stale after all.
    unless_hash: Option<&'a str>,
}

impl Guests {
    pub async fn read(client: &Client, subscriptions: &[String]) -> Result<Self> {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        client
            .graph(subscriptions, QUERY, |it: Guest| by_name.entry(it.name.clone()).or_default().push(it))
            .await?;
        Ok(Self(by_name))
    }

    /// Those of `bindings` on machines that are known not to be selected, and audits stuck on an old package.
    pub async fn stale<'a>(
        &'a self,
        client: &Client,
        bindings: &'a [Binding],
        live: &Live,
        inventory: &Inventory,
    ) -> Result<Vec<Stale<'a>>> {
        let mut candidates = Vec::new();
        for binding in bindings {
            let overdue = is_overdue(binding, live).then_some(&*binding.package_hash);
            let own = self.0.iter().filter(|(name, _)| binding.owns_guest_assignment(name));
            for guest in own.flat_map(|(_, guests)| guests) {
                let Some(host) = scope_of(&guest.id).and_then(|machine| inventory.get(&machine)) else {
                    continue;
                };
                let (reason, unless_hash) = match inventory.verdict(&binding.selector, host) {
                    Verdict::Exempt { reason, .. } => (format!("the machine is exempt: {reason}"), None),
                    Verdict::NotSelected { reason } => {
                        (format!("the machine is no longer selected: {reason}"), None)
                    }
                    Verdict::OutOfScope => ("the machine has left the assignment's scope".to_owned(), None),
                    Verdict::Selected
                        if overdue.is_some_and(|hash| differs(guest.content_hash.as_deref(), hash)) =>
                    {
                        (
                            "it still audits an old package; Azure makes it afresh at its next evaluation"
                                .to_owned(),
                            overdue,
                        )
                    }
                    Verdict::Selected | Verdict::Unknown { .. } => continue,
                };
                let name = format!("{}: {}", binding.name, host.machine.name);
                candidates.push(Stale { id: &guest.id, name, reason, unless_hash });
            }
        }
        // Resource Graph goes on showing one for a while after it is deleted or changed.
        let confirmed = candidates.into_iter().map(async |stale| {
            let now = client.get(stale.id, api::GUEST_ASSIGNMENTS).await?;
            let is_stale = now.is_some_and(|json| {
                let found = json["properties"]["guestConfiguration"]["contentHash"].as_str();
                stale.unless_hash.is_none_or(|hash| differs(found, hash))
            });
            Result::Ok(is_stale.then_some(stale))
        });
        Ok(try_join_all(confirmed).await?.into_iter().flatten().collect())
    }

    /// Points out guest assignments that run one of the project's packages on a machine that it does not select,
    /// under a name that is not the project's. They may be somebody else's, so they stay.
    pub fn note_lookalikes(
        &self,
        bindings: &[Binding],
        live: &Live,
        selection: &Selection,
        inventory: &Inventory,
        plan: &mut Plan,
    ) {
        let hashes: HashSet<&str> = bindings.iter().map(|binding| &*binding.package_hash).collect();
        let is_ours = |name| live.definitions.ours().any(|(_, mark)| mark.owns_guest_assignment(name));
        let foreign = self.0.iter().filter(|(name, _)| !is_ours(name));
        let mut lookalikes = foreign.flat_map(|(_, guests)| guests).filter(|guest| {
            let is_unselected = |id| inventory.get(&id).is_some() && !selection.selected.contains_key(&id);
            guest.content_hash.as_ref().is_some_and(|hash| hashes.contains(&*hash.to_uppercase()))
                && scope_of(&guest.id).is_some_and(is_unselected)
        });
        if let Some(first) = lookalikes.next() {
            plan.notes.push(format!(
                "Guest assignments that run this project's package on machines that it does not select, and that are \
                 not known to be its own: {}, such as {}.",
                lookalikes.count() + 1,
                first.id
            ));
        }
    }
}

fn differs(found: Option<&str>, hash: &str) -> bool {
    found.is_some_and(|found| !found.is_empty() && !found.eq_ignore_ascii_case(hash))
}

/// Whether an audit's machines should have its package by now. No remediation brings them up to date, and
/// Azure does not promise to.
fn is_overdue(binding: &Binding, live: &Live) -> bool {
    let Some(definition) = live.definitions.get(&binding.definition.id) else { return false };
    let deployed = definition.json["properties"]["metadata"]["guestConfiguration"]["contentHash"].as_str();
    !binding.mode.enforces()
        && !differs(deployed, &binding.package_hash)
        && last_written(&definition.json).is_some_and(|it| OffsetDateTime::now_utc() - it > TIME_TO_REFRESH)
}

impl Stale<'_> {
    pub fn plan(self, plan: &mut Plan) {
        let change = plan.add(Action::Delete, Kind::GuestAssignment, self.name, self.id);
        change.because(self.reason).delete(Stage::Withdraw, api::GUEST_ASSIGNMENTS, self.id);
    }
}
