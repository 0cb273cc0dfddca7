//! Remediation tasks, policy states and evaluations on demand.

use serde_json::{Value, json};

use super::{Reply, Route, delete, list, no_route, page, put_status, read, refuse, stamp, tenant};
use crate::http::Response;
use crate::service::{self, PREREQUISITE_MEMBERS, PREREQUISITES};
use crate::state::{State, is_group, kind_of, member, now, scope_of, text, top_of};

const RUNNING: &str = "Accepted";

pub fn route(state: &mut State, route: &Route) -> Reply {
    if state.restricted.contains(&top_of(route.scope).to_lowercase()) {
        return refuse(
            "DisallowedProvider",
            "The operation is not permitted for namespace 'Microsoft.PolicyInsights'.",
        );
    }
    tenant::require_registered(state, route.scope, "Microsoft.PolicyInsights")?;
    let parent = route.id.rsplit_once('/').unwrap_or_default().0;
    match (route.request.method.as_str(), route.tail.as_slice()) {
        ("GET", ["remediations"]) => {
            let tasks = super::filtered(state, route, state.all("remediations").values())?;
            list(
                state,
                route,
                tasks.into_iter().filter(|task| state.contains(route.scope, text(&task["id"]))),
            )
        }
        ("GET", ["remediations", _]) => {
            if !state.is_delayed(route.id) {
                finish(state, route.id);
            }
            read(state, route.id, "ResourceNotFound")
        }
        ("PUT", ["remediations", _]) => put_remediation(state, route),
        ("DELETE", ["remediations", _]) if is_running(state, route.id) => {
            refuse("InvalidDeleteRemediationRequest", "A remediation cannot be deleted while it is active.")
        }
        ("DELETE", ["remediations", _]) => delete(state, route.id),
        ("POST", ["remediations", _, "cancel"]) => {
            if let Some(task) = state.get_mut(parent) {
                task["properties"]["provisioningState"] = "Canceled".into();
            }
            read(state, parent, "ResourceNotFound")
        }
        ("POST", ["remediations", _, "listdeployments"]) => {
            list(state, route, state.deployments.get(&parent.to_lowercase()).into_iter().flatten())
        }
        ("POST", ["policystates", "latest", "queryresults"]) => policy_states(state, route),
        ("POST", ["policystates", "latest", "triggerevaluation"]) if !is_group(route.scope) => {
            service::evaluate(state, route.scope);
            let operation = format!("Microsoft.PolicyInsights/asyncOperationResults/{}", state.guid());
            let id = format!("{}/providers/{operation}", top_of(route.scope));
            state.delay(&id, state.settings.operation_polls);
            Ok(accepted(route, &id))
        }
        ("GET", ["asyncoperationresults", _]) if state.is_delayed(route.id) => Ok(accepted(route, route.id)),
        ("GET", ["asyncoperationresults", _]) => Ok(Response::empty(200)),
        _ => no_route(route),
    }
}

fn accepted(route: &Route, operation: &str) -> Response {
    let location = format!("{}{operation}?api-version=2019-10-01", route.request.origin());
    Response::empty(202).with_header("location", &location).with_header("retry-after", "0")
}

fn policy_states(state: &State, route: &Route) -> Reply {
    let mut terms = Vec::new();
    let filter = route.request.query("$filter").unwrap_or_default().to_lowercase();
    for term in filter.split(" and ").filter(|term| !term.is_empty()) {
        let Some((name, value)) = term.split_once(" eq ").filter(|_| !term.contains(" or ")) else {
            return refuse(
                "InvalidFilterInQueryString",
                format!("The fake does not know the filter '{term}'."),
            );
        };
        terms.push((name.trim(), value.trim().trim_matches('\'')));
    }
    let of_assignment = kind_of(route.scope) == "policyassignments";
    let records = state.policy_states.iter().filter_map(|((assignment, machine), record)| {
        let is_in_scope = if of_assignment {
            assignment.eq_ignore_ascii_case(route.scope)
        } else {
            state.contains(route.scope, machine)
        };
        let passes = terms.iter().all(|(name, value)| text(member(record, name)).eq_ignore_ascii_case(value));
        (is_in_scope && passes).then_some(record)
    });
    let mut page = page(state, route.request, "@odata.nextLink", records);
    let selected = route.request.query("$select").map(|names| names.to_lowercase());
    let records = page["value"].as_array_mut().expect("a page has a list");
    for record in records.iter_mut().filter_map(Value::as_object_mut) {
        record.retain(|key, _| {
            selected.iter().all(|names| names.split(',').any(|name| name.trim().eq_ignore_ascii_case(key)))
        });
    }
    page["@odata.count"] = records.len().into();
    Ok(Response::of(200, &page))
}

fn is_running(state: &State, task: &str) -> bool {
    state.get(task).is_some_and(|task| task["properties"]["provisioningState"] == RUNNING)
}

fn put_remediation(state: &mut State, route: &Route) -> Reply {
    if is_running(state, route.id) {
        return refuse(
            "InvalidUpdateRemediationRequest",
            "A remediation cannot be changed while it is active.",
        );
    }
    let mut properties = route.request.json()["properties"].take();
    for key in ["policyAssignmentId", "policyDefinitionReferenceId"] {
        if let Some(Value::String(id)) = properties.get_mut(key) {
            *id = id.to_lowercase();
        }
    }
    if state.is_delayed(text(&properties["policyAssignmentId"])) {
        return refuse("InvalidCreateRemediationRequest", "The policy assignment could not be found.");
    }
    let assignment = check_remediation(state, route.scope, &properties)?;
    if properties["resourceDiscoveryMode"] == "ReEvaluateCompliance" {
        service::evaluate(state, route.scope);
    } else {
        properties["resourceDiscoveryMode"] = "ExistingNonCompliant".into();
    }
    let outcomes = service::remediate(state, &assignment, route.scope, &properties);
    let failed = outcomes.iter().filter(|(_, outcome)| outcome.is_err()).count();
    properties["deploymentStatus"] = json!({
        "totalDeployments": outcomes.len(), "successfulDeployments": outcomes.len() - failed,
        "failedDeployments": failed,
    });
    let deployments = outcomes.into_iter().map(|(machine, outcome)| match outcome {
        Ok(()) => json!({ "remediatedResourceId": machine, "status": "Succeeded" }),
        Err(why) => json!({
            "remediatedResourceId": machine, "status": "Failed",
            "error": {
                "code": "DeploymentFailed", "message": "At least one resource deployment operation failed.",
                "details": [{ "code": "Conflict", "message": why }],
            },
        }),
    });
    state.deployments.insert(route.id.to_lowercase(), deployments.collect());
    properties["provisioningState"] = RUNNING.into();
    properties["createdOn"] = now().into();
    properties["lastUpdatedOn"] = now().into();
    let mut task = json!({ "properties": properties });
    stamp(state, route.id, &mut task);
    let response = Response::of(put_status(state, route.id), &state.put(route.id, task));
    match state.settings.operation_polls {
        0 => finish(state, route.id),
        polls => state.delay(route.id, polls),
    }
    Ok(response)
}

/// Returns the assignment to remediate.
fn check_remediation(state: &State, scope: &str, properties: &Value) -> Result<Value, Response> {
    let invalid = |why: &str| refuse("InvalidCreateRemediationRequest", why);
    let id = text(&properties["policyAssignmentId"]);
    let Some(assignment) = state.get(id).filter(|_| state.contains(scope_of(id), scope)) else {
        return invalid("The policy assignment does not exist at or above the remediation's scope.");
    };
    let reference = text(&properties["policyDefinitionReferenceId"]);
    let is_member = PREREQUISITE_MEMBERS.iter().any(|(member, _)| member.eq_ignore_ascii_case(reference));
    let is_set = text(&assignment["properties"]["policyDefinitionId"]).eq_ignore_ascii_case(PREREQUISITES);
    let within = |key: &str, most| properties[key].as_u64().is_none_or(|n| (1..=most).contains(&n));
    let is_rival = |other: &Value| {
        let is_same = |key: &str| other["properties"][key] == properties[key];
        is_running(state, text(&other["id"]))
            && scope_of(text(&other["id"])).eq_ignore_ascii_case(scope)
            && is_same("policyAssignmentId")
            && is_same("policyDefinitionReferenceId")
    };
    if state.all("remediations").values().any(is_rival) {
        invalid("Another remediation of this policy assignment is active at this scope.")
    } else if !assignment["identity"]["principalId"].is_string() {
        invalid("The policy assignment has no identity to deploy with.")
    } else if is_set != is_member {
        invalid("A remediation names one member of a policy set, and none of a single definition.")
    } else if is_group(scope) && properties["resourceDiscoveryMode"] == "ReEvaluateCompliance" {
        invalid("ReEvaluateCompliance is not supported at management group scope.")
    } else if !within("resourceCount", 50_000) || !within("parallelDeployments", 30) {
        invalid("resourceCount or parallelDeployments is out of range.")
    } else {
        Ok(assignment.clone())
    }
}

fn finish(state: &mut State, id: &str) {
    let Some(properties) = state.get_mut(id).map(|task| &mut task["properties"]) else { return };
    if properties["provisioningState"] == RUNNING {
        let is_clean = properties["deploymentStatus"]["failedDeployments"] == 0;
        properties["provisioningState"] = if is_clean { "Succeeded" } else { "Failed" }.into();
    }
}
