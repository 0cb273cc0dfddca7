//! Checks that Azure would otherwise make half-way through a deploy.

use std::collections::{BTreeMap, BTreeSet};

use dscc_emitters::{Binding, Desired, PolicyAssignment};
use dscc_model::azure::{Azure, Scope, ScopeKind, limits};
use futures::future::try_join_all;

use super::change::Plan;
use super::live::{Live, PolicyObjects};
use super::planner::has_expired;
use super::refusal::{Failure, Refusal, refuse_if_any};
use super::selection::Selection;
use crate::hierarchy::scope_of;
use crate::inventory::{Inventory, kind_of};
use crate::transport::api;
use crate::{Client, Hierarchy, Result};

const PROVIDERS: [&str; 2] = ["Microsoft.GuestConfiguration", "Microsoft.PolicyInsights"];

/// What only the tenant's hierarchy can show: scopes that are not below others, and conflicts across groups.
pub(super) fn placement(azure: &Azure, desired: &Desired, hierarchy: &Hierarchy) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    for binding in &desired.bindings {
        let (assignment, selector) = (&binding.name, &binding.selector);
        let scope = &selector.scope;
        if !hierarchy.contains(&azure.scope, scope) {
            let (assignment, scope, home) = (assignment.clone(), scope.clone(), azure.scope.clone());
            refusals.push(Refusal::DefinitionNotAbove { assignment, scope, home });
            continue;
        }
        let named = selector.exclude.iter().chain(selector.exemptions.iter().map(|it| &it.scope));
        refusals.extend(named.filter(|inner| !hierarchy.contains(scope, inner)).map(|inner| {
            Refusal::OutsideAssignment {
                assignment: assignment.clone(),
                inner: inner.clone(),
                scope: scope.clone(),
            }
        }));
    }
    refusals.extend(
        desired.clashes(&|outer, inner| hierarchy.contains(outer, inner)).into_iter().map(Refusal::Source),
    );
    refusals
}

/// The scopes that are to get an assignment or an exemption, each with the name of a block that wants one.
pub(super) fn new_scopes<'a>(bindings: &'a [Binding], live: &Live) -> BTreeMap<Scope, &'a String> {
    let mut scopes = BTreeMap::new();
    for binding in bindings {
        let assignment = &binding.assignment;
        if live.assignments.get(&assignment.id).is_none() {
            scopes.insert(assignment.scope.clone(), &binding.name);
        }
        let new = assignment.exemptions.iter().filter(|it| live.exemptions.get(&it.id).is_none());
        scopes.extend(new.filter(|it| !has_expired(&it.body)).map(|it| (it.scope.clone(), &binding.name)));
    }
    scopes
}

/// The resource groups and machines among `new_scopes` that do not exist.
pub(super) async fn missing_scopes(
    client: &Client,
    new_scopes: BTreeMap<Scope, &String>,
    inventory: &Inventory,
) -> Result<Vec<Refusal>> {
    let checks = new_scopes.into_iter().map(async |(scope, assignment)| {
        let exists = match scope.kind() {
            ScopeKind::ResourceGroup => client.get(scope.as_str(), api::RESOURCES).await?.is_some(),
            _ => {
                kind_of(&scope).is_none()
                    || inventory.get(&scope).is_some()
                    || inventory.doubt(&scope).is_some()
            }
        };
        Result::Ok((!exists).then(|| Refusal::MissingScope { assignment: assignment.clone(), scope }))
    });
    Ok(try_join_all(checks).await?.into_iter().flatten().collect())
}

/// The subscriptions with work in which no task can run. The plan says why.
///
/// They are left out so that the others can go on. If there are no others, and registering would help, that is
/// a refusal.
pub(super) async fn closed_subscriptions(
    client: &Client,
    bindings: &[Binding],
    selection: &Selection<'_>,
    live: &Live,
    plan: &mut Plan,
) -> Result<BTreeSet<Scope>, Failure> {
    let subscriptions: BTreeSet<Scope> =
        bindings.iter().flat_map(|it| selection.subscriptions(&it.selector.scope)).collect();
    let (restricted, open): (Vec<_>, Vec<_>) =
        subscriptions.iter().partition(|it| live.tasks.restricted.contains(it));
    let pairs = open.iter().flat_map(|subscription| PROVIDERS.map(|namespace| (*subscription, namespace)));
    let checks = pairs.map(async |(subscription, namespace)| {
        let provider =
            match client.get(&format!("{subscription}/providers/{namespace}"), api::RESOURCES).await {
                Err(error) if error.lacks_provider() => None,
                other => other?,
            };
        let state =
            provider.as_ref().and_then(|json| json["registrationState"].as_str()).unwrap_or("unknown");
        if state.eq_ignore_ascii_case("Registered") {
            return Result::<_>::Ok(None);
        }
        let (name, state) = (subscription.name().to_owned(), state.to_owned());
        Ok(Some((subscription, Refusal::UnregisteredProvider { subscription: name, namespace, state })))
    });
    let unregistered: Vec<_> = try_join_all(checks).await?.into_iter().flatten().collect();

    let mut closed: BTreeMap<Scope, String> =
        unregistered.iter().map(|(id, why)| ((*id).clone(), why.to_string().replace('\n', ". "))).collect();
    if closed.len() == subscriptions.len() {
        refuse_if_any(unregistered.into_iter().map(|(_, refusal)| refusal).collect())?;
    }
    let why = "the subscription's offer does not allow Microsoft.PolicyInsights, so no task can run there";
    closed.extend(restricted.into_iter().map(|id| (id.clone(), why.to_owned())));
    for (subscription, why) in &closed {
        plan.leave(format!("reach the machines of the subscription {}", subscription.name()), why);
    }
    Ok(closed.into_keys().collect())
}

/// Azure's limits for each scope, which other people's objects count towards.
pub(super) fn capacity(desired: &Desired, assignments: &[&PolicyAssignment], live: &Live) -> Vec<Refusal> {
    let definitions = desired.bindings.iter().map(|it| &*it.definition.id).collect();
    let exemptions = assignments.iter().flat_map(|it| &it.exemptions).map(|it| &*it.id).collect();
    let assignments = assignments.iter().map(|it| &*it.id).collect();
    let kinds = [
        (definitions, &live.definitions, "policy definitions", limits::DEFINITIONS_PER_SCOPE),
        (assignments, &live.assignments, "policy assignments", limits::ASSIGNMENTS_PER_SCOPE),
        (exemptions, &live.exemptions, "exemptions", limits::EXEMPTIONS_PER_SCOPE),
    ];
    kinds.into_iter().flat_map(|(wanted, live, what, limit)| overfull(wanted, live, what, limit)).collect()
}

/// What is old goes only once the new is in place, so for a while both count.
fn overfull(wanted: Vec<&str>, live: &PolicyObjects, what: &'static str, limit: usize) -> Vec<Refusal> {
    let mut counts = BTreeMap::<Scope, usize>::new();
    for scope in wanted.into_iter().filter(|id| live.get(id).is_none()).filter_map(scope_of) {
        *counts.entry(scope).or_default() += 1;
    }
    let existing = live.foreign().chain(live.ours().map(|(object, _)| object));
    for scope in existing.filter_map(|object| scope_of(&object.id)) {
        counts.entry(scope).and_modify(|count| *count += 1);
    }
    let advice = "That includes other people's, and those that go only once the new ones are in place. Remove \
                  some first, or use another scope.";
    let over = counts.into_iter().filter(|(_, count)| *count > limit);
    over.map(|(scope, count)| Refusal::TooMany { scope, what, count, limit, advice }).collect()
}
