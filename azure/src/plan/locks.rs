//! Takes out of a plan the tidying that a delete lock forbids, so that the plan can be empty.
//!
//! A deletion that matters to a machine stays in the plan. It is tried, and fails the command if it is refused.

use std::collections::{BTreeSet, HashMap};

use dscc_model::azure::Scope;
use futures::future::try_join_all;

use super::change::{Change, Plan};
use super::step::Goal;
use crate::hierarchy::{root_of, scope_of};
use crate::transport::api;
use crate::{Client, Result};

struct Lock {
    id: String,
    scope: Scope,
}

pub(super) async fn leave_what_is_locked(client: &Client, plan: &mut Plan) -> Result<()> {
    let scopes =
        plan.changes.iter().filter(|change| change.is_tidying).filter_map(|change| scope_of(&change.id));
    // A management group cannot be locked.
    let subscriptions: BTreeSet<Scope> =
        scopes.filter(|it| it.subscription().is_some()).map(|it| root_of(&it)).collect();
    let locks: Vec<Lock> =
        try_join_all(subscriptions.iter().map(|it| read(client, it))).await?.into_iter().flatten().collect();

    let lock_on = |change: &Change| {
        let scope = scope_of(&change.id)?;
        locks.iter().find(|lock| lock.scope.contains(&scope) == Some(true))
    };
    let mut blocked = HashMap::<Goal, &Lock>::new();
    // The second pass takes the definitions that must stay to lead a later run to what the first pass left.
    for _ in 0..2 {
        for change in std::mem::take(&mut plan.changes) {
            let lock =
                lock_on(&change).or_else(|| change.needs().find_map(|goal| blocked.get(goal).copied()));
            match lock {
                Some(lock) if change.is_tidying => {
                    blocked.extend(change.serves().map(|goal| (goal.clone(), lock)));
                    plan.leave(&change, format!("the lock {} is in the way", lock.id));
                }
                _ => plan.changes.push(change),
            }
        }
    }
    Ok(())
}

/// Every lock in a subscription, at any depth.
async fn read(client: &Client, subscription: &Scope) -> Result<Vec<Lock>> {
    let path = format!("{subscription}/providers/Microsoft.Authorization/locks");
    let listed = match client.list(&path, api::LOCKS, None).await {
        // Reader on the storage account alone does not show them. The deletion is then simply tried.
        Err(error) if error.is_refusal() => Vec::new(),
        other => other?,
    };
    let ids = listed.iter().filter_map(|lock| lock["id"].as_str());
    Ok(ids.filter_map(|id| Some(Lock { id: id.to_owned(), scope: scope_of(id)? })).collect())
}
