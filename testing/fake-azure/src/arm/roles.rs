//! Role assignments.

use serde_json::{Value, json};

use super::{Reply, Route, delete, filtered, list, no_route, put_status, read, refuse};
use crate::http::Response;
use crate::login::CALLER;
use crate::state::{State, is_group, name_of, now, text, top_of};

const KIND: &str = "roleassignments";

pub fn route(state: &mut State, route: &Route) -> Reply {
    match (route.request.method.as_str(), &route.tail[1..]) {
        ("GET", []) => list(state, route, filtered(state, route, state.all(KIND).values())?),
        ("GET", [_]) => read(state, route.id, "RoleAssignmentNotFound"),
        ("PUT", [_]) => put(state, route),
        ("DELETE", [_]) => delete(state, route.id),
        _ => no_route(route),
    }
}

fn put(state: &mut State, route: &Route) -> Reply {
    let mut properties = route.request.json()["properties"].take();
    let name = name_of(route.id);
    if !name.split('-').map(str::len).eq([8, 4, 4, 4, 12]) {
        return refuse("InvalidRoleAssignmentId", "The role assignment ID must be a GUID.");
    }
    let principal = text(&properties["principalId"]).to_lowercase();
    if !state.principals.contains_key(&principal) || state.is_delayed(&principal) {
        let message = format!("Principal {} does not exist in the directory.", principal.replace('-', ""));
        return refuse("PrincipalNotFound", message);
    }
    let role = name_of(text(&properties["roleDefinitionId"])).to_lowercase();
    let is_same = |other: &Value| {
        text(&other["properties"]["principalId"]).eq_ignore_ascii_case(&principal)
            && name_of(text(&other["properties"]["roleDefinitionId"])).eq_ignore_ascii_case(&role)
            && text(&other["properties"]["scope"]).eq_ignore_ascii_case(route.scope)
    };
    let top = top_of(route.scope);
    let siblings: Vec<_> = state.under(KIND, top).collect();
    match siblings.iter().find(|other| text(&other["name"]).eq_ignore_ascii_case(name)) {
        Some(old) if !is_same(old) => {
            let message = "Tenant ID, application ID, principal ID, and scope are not allowed to be updated.";
            return refuse("RoleAssignmentUpdateNotPermitted", message);
        }
        None if siblings.iter().any(|other| is_same(other)) => {
            return Err(Response::error(409, "RoleAssignmentExists", "The role assignment already exists."));
        }
        None if siblings.len() >= if is_group(top) { 500 } else { 4000 } => {
            return refuse("RoleAssignmentLimitExceeded", "No more role assignments can be created.");
        }
        _ => {}
    }
    let prefix = if is_group(top) { "" } else { top };
    properties["roleDefinitionId"] =
        format!("{prefix}/providers/Microsoft.Authorization/roleDefinitions/{role}").into();
    properties["scope"] = route.scope.into();
    properties["principalType"] = "ServicePrincipal".into();
    properties["createdBy"] = CALLER.into();
    properties["createdOn"] = now().into();
    properties["updatedOn"] = now().into();
    let status = put_status(state, route.id);
    Ok(Response::of(status, &state.put(route.id, json!({ "properties": properties }))))
}
