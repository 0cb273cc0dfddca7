//! Management groups, providers, identities, and reading whatever else a test has seeded.

use serde_json::{Value, json};

use super::{Reply, Route, delete, list, no_route, put_status, read};
use crate::TENANT;
use crate::http::Response;
use crate::state::{State, is_group, kind_of, name_of, segment, text, top_of};

pub fn route(state: &mut State, route: &Route) -> Reply {
    let is_provider = !route.scope.is_empty() && route.scope != route.id;
    match (route.request.method.as_str(), route.tail.as_slice()) {
        ("GET", []) if is_provider => Ok(provider(state, route.id)),
        ("POST", ["register"]) => {
            let id = &route.id[..route.id.len() - "/register".len()];
            state.registrations.insert(id.to_lowercase(), "Registering");
            state.delay(id, state.settings.operation_polls);
            Ok(provider(state, id))
        }
        ("GET", ["managementgroups", _, "descendants"]) => {
            list(state, route, &descendants(state, top_of(route.id)))
        }
        ("PUT", ["userassignedidentities", _]) => {
            let status = put_status(state, route.id);
            Ok(Response::of(status, &put_identity(state, route.id, route.request.json())))
        }
        ("DELETE", ["userassignedidentities", _]) => delete(state, route.id),
        ("GET", []) if kind_of(route.id) == "resourcegroups" => {
            let group = json!({ "id": route.id, "name": name_of(route.id), "location": "uksouth" });
            Ok(Response::of(200, &group))
        }
        ("GET", []) if route.id == "/subscriptions" => {
            list(state, route, state.all("subscriptions").values())
        }
        ("GET", [kind]) => list(state, route, state.under(kind, route.scope)),
        ("GET", ["virtualmachines", _]) => {
            let mut machine = read(state, route.id, "ResourceNotFound")?.json();
            // Only Resource Graph adds the power state.
            machine["properties"].as_object_mut().map(|properties| properties.remove("extended"));
            Ok(Response::of(200, &machine))
        }
        ("GET", _) => read(state, route.id, "ResourceNotFound"),
        _ => no_route(route),
    }
}

fn provider(state: &mut State, id: &str) -> Response {
    let key = id.to_lowercase();
    if state.registrations.get(&key) == Some(&"Registering") && !state.is_delayed(id) {
        state.registrations.remove(&key);
    }
    let registration = state.registrations.get(&key).unwrap_or(&"Registered");
    Response::of(200, &json!({ "id": id, "namespace": name_of(id), "registrationState": registration }))
}

pub fn require_registered(state: &State, scope: &str, namespace: &str) -> Result<(), Response> {
    let id = format!("/subscriptions/{}/providers/{namespace}", segment(scope, "subscriptions"));
    match state.registrations.get(&id.to_lowercase()) {
        None | Some(&"Registered") => Ok(()),
        Some(_) => {
            let message = format!("The subscription is not registered to use namespace '{namespace}'.");
            Err(Response::error(409, "MissingSubscriptionRegistration", message))
        }
    }
}

fn descendants(state: &State, group: &str) -> Vec<Value> {
    let below = state.parents.iter().filter(|(_, parent)| state.contains(group, parent));
    below
        .filter_map(|(child, parent)| {
            let (child, parent) = (state.get(child)?, state.get(parent)?);
            let kind = if is_group(text(&child["id"])) { "" } else { "/subscriptions" };
            Some(json!({
                "id": child["id"], "name": child["name"],
                "type": format!("Microsoft.Management/managementGroups{kind}"),
                "properties": { "displayName": child["name"], "parent": { "id": parent["id"] } },
            }))
        })
        .collect()
}

pub fn put_identity(state: &mut State, id: &str, mut body: Value) -> Value {
    body["properties"] = match state.get(id) {
        Some(old) => old["properties"].clone(),
        None => json!({ "principalId": state.new_principal(), "clientId": state.guid(), "tenantId": TENANT }),
    };
    state.put(id, body)
}
