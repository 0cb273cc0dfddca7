//! Checks that Azure would otherwise make half-way through a deploy.

use std::collections::{BTreeMap, BTreeSet};

use dscc_emitters::{Binding, Desired, MachineKind, PolicyAssignment};
use dscc_model::azure::{Azure, Scope, ScopeKind, limits};
use futures::future::try_join_all;

use super::Refusal;
use super::live::{Live, Objects};
use super::selection::Selection;
use crate::hierarchy::scope_of;
use crate::inventory::Inventory;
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

/// Resource groups and machines that are to get an assignment or an exemption, and do not exist.
pub(super) async fn missing_scopes(
    client: &Client,
    bindings: &[Binding],
    live: &Live,
    inventory: &Inventory,
) -> Result<Vec<Refusal>> {
    let mut new_scopes = BTreeMap::new();
    for binding in bindings {
        let assignment = &binding.assignment;
        if live.assignments.get(&assignment.id).is_none() {
            new_scopes.insert(assignment.scope.clone(), &binding.name);
        }
        let new = assignment.exemptions.iter().filter(|it| live.exemptions.get(&it.id).is_none());
        let current = new.filter(|it| !super::exemptions::has_expired(it));
        new_scopes.extend(current.map(|it| (it.scope.clone(), &binding.name)));
    }
    let checks = new_scopes.into_iter().map(async |(scope, assignment)| {
        let is_machine = MachineKind::ALL.iter().any(|kind| scope.is_a(kind.resource_type()));
        let exists = match scope.kind() {
            ScopeKind::ResourceGroup => client.get(scope.as_str(), api::RESOURCES).await?.is_some(),
            _ => !is_machine || inventory.get(&scope).is_some(),
        };
        Result::Ok((!exists).then(|| Refusal::MissingScope { assignment: assignment.clone(), scope }))
    });
    Ok(try_join_all(checks).await?.into_iter().flatten().collect())
}

pub(super) async fn unregistered_providers(
    client: &Client,
    bindings: &[Binding],
    selection: &Selection<'_>,
) -> Result<Vec<Refusal>> {
    let subscriptions: BTreeSet<Scope> =
        bindings.iter().flat_map(|it| selection.subscriptions(&it.selector.scope)).collect();
    let pairs =
        subscriptions.iter().flat_map(|subscription| PROVIDERS.map(|namespace| (subscription, namespace)));
    let checks = pairs.map(async |(subscription, namespace)| {
        let provider = client.get(&format!("{subscription}/providers/{namespace}"), api::RESOURCES).await?;
        let state =
            provider.as_ref().and_then(|json| json["registrationState"].as_str()).unwrap_or("unknown");
        Result::Ok((!state.eq_ignore_ascii_case("Registered")).then(|| Refusal::UnregisteredProvider {
            subscription: subscription.name().to_owned(),
            namespace,
            state: state.to_owned(),
        }))
    });
    Ok(try_join_all(checks).await?.into_iter().flatten().collect())
}

/// Azure's limits for each scope, which other people's objects count towards.
pub(super) fn capacity(desired: &Desired, assignments: &[&PolicyAssignment], live: &Live) -> Vec<Refusal> {
    let mut definitions: Vec<&str> = desired.bindings.iter().map(|it| &*it.definition.id).collect();
    // Old definitions are deleted last, so for a while they count too.
    let wanted: BTreeSet<String> = definitions.iter().map(|id| super::live::key(id)).collect();
    definitions.extend(
        live.definitions.ours().map(|(it, _)| &*it.id).filter(|id| !wanted.contains(&super::live::key(id))),
    );
    let exemptions = assignments.iter().flat_map(|it| &it.exemptions).map(|it| &*it.id).collect();
    let assignments = assignments.iter().map(|it| &*it.id).collect();
    let mut refusals = Vec::new();
    refusals.extend(overfull(
        definitions,
        &live.definitions,
        "policy definitions",
        limits::DEFINITIONS_PER_SCOPE,
    ));
    refusals.extend(overfull(
        assignments,
        &live.assignments,
        "policy assignments",
        limits::ASSIGNMENTS_PER_SCOPE,
    ));
    refusals.extend(overfull(exemptions, &live.exemptions, "exemptions", limits::EXEMPTIONS_PER_SCOPE));
    refusals
}

fn overfull(ours: Vec<&str>, live: &Objects, what: &'static str, limit: usize) -> Vec<Refusal> {
    let mut counts = BTreeMap::<Scope, usize>::new();
    for scope in ours.into_iter().filter_map(scope_of) {
        *counts.entry(scope).or_default() += 1;
    }
    for scope in live.foreign().filter_map(|found| scope_of(&found.id)) {
        counts.entry(scope).and_modify(|count| *count += 1);
    }
    let advice = "That includes other people's. Remove some, or use another scope.";
    let over = counts.into_iter().filter(|(_, count)| *count > limit);
    over.map(|(scope, count)| Refusal::TooMany { scope, what, count, limit, advice }).collect()
}
