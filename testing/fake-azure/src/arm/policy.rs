//! Policy definitions, assignments and exemptions: what Azure refuses, and what it changes on the way in.

use serde_json::{Value, json};

use super::{Reply, Route, delete, filtered, list, no_route, put_status, read, refuse, stamp};
use crate::TENANT;
use crate::http::Response;
use crate::login::CALLER;
use crate::service::{PREREQUISITE_MEMBERS, PREREQUISITES};
use crate::state::{State, is_group, items, member, members, name_of, now, scope_of, text, top_of};

type Checked = Result<(), Response>;

pub fn route(state: &mut State, route: &Route) -> Reply {
    let kind = route.tail[0];
    match (route.request.method.as_str(), kind, &route.tail[1..]) {
        ("GET", "policysetdefinitions", [_]) if route.id.eq_ignore_ascii_case(PREREQUISITES) => {
            Ok(Response::of(200, &prerequisites()))
        }
        ("GET", "policydefinitions", []) => {
            let built_in = built_in();
            let mut found =
                filtered(state, route, std::iter::once(&built_in).chain(state.all(kind).values()))?;
            found.retain(|definition| state.contains(scope_of(text(&definition["id"])), route.scope));
            list(state, route, found)
        }
        ("GET", _, []) if is_group(route.scope) && route.request.query("$filter").is_none() => {
            refuse("InvalidFilterInQueryString", "A list at a management group needs a filter.")
        }
        ("GET", _, []) => list(state, route, filtered(state, route, state.all(kind).values())?),
        ("GET", "policydefinitions", [_]) => read(state, route.id, "PolicyDefinitionNotFound"),
        ("GET", "policyassignments", [_]) => read(state, route.id, "PolicyAssignmentNotFound"),
        ("GET", "policyexemptions", [_]) => read(state, route.id, "PolicyExemptionNotFound"),
        ("PUT", "policydefinitions", [_]) => put_definition(state, route),
        ("PUT", "policyassignments", [_]) => put_assignment(state, route),
        ("PUT", "policyexemptions", [_]) => put_exemption(state, route),
        ("DELETE", "policydefinitions", [_]) if is_assigned(state, route.id) => refuse(
            "InvalidDeletePolicyDefinitionRequest",
            "The policy definition cannot be deleted, because a policy assignment refers to it.",
        ),
        // Only an assignment is returned when it is deleted.
        ("DELETE", "policyassignments", [_]) => delete(state, route.id),
        ("DELETE", _, [_]) => delete(state, route.id).map(|response| Response::empty(response.status)),
        _ => no_route(route),
    }
}

/// Stands for the thousands that a list without a filter starts with.
fn built_in() -> Value {
    let name = PREREQUISITE_MEMBERS[0].1;
    json!({
        "id": format!("/providers/Microsoft.Authorization/policyDefinitions/{name}"), "name": name,
        "type": "Microsoft.Authorization/policyDefinitions",
        "properties": { "policyType": "BuiltIn", "mode": "Indexed", "metadata": { "category": "Guest Configuration" } },
    })
}

fn prerequisites() -> Value {
    let members = PREREQUISITE_MEMBERS.map(|(reference, name)| {
        let id = format!("/providers/Microsoft.Authorization/policyDefinitions/{name}");
        json!({ "policyDefinitionReferenceId": reference, "policyDefinitionId": id })
    });
    json!({
        "id": PREREQUISITES, "name": name_of(PREREQUISITES), "type": "Microsoft.Authorization/policySetDefinitions",
        "properties": { "policyType": "BuiltIn", "policyDefinitions": members },
    })
}

fn is_assigned(state: &State, definition: &str) -> bool {
    let mut assignments = state.all("policyassignments").values();
    assignments.any(|one| text(&one["properties"]["policyDefinitionId"]).eq_ignore_ascii_case(definition))
}

/// The limits that all three kinds share.
fn check_limits(
    state: &State,
    route: &Route,
    properties: &Value,
    name_limit: usize,
    count_limit: usize,
) -> Checked {
    let name = name_of(route.id);
    let is_banned = |c: char| c.is_control() || r"<>*%&:\?.+/#".contains(c);
    if name.chars().count() > name_limit || name.contains(is_banned) || name.ends_with(' ') {
        return refuse(
            "InvalidResourceName",
            format!("The name '{name}' is invalid, or longer than {name_limit}."),
        );
    }
    let strings = members(&properties["metadata"]).map(|(key, value)| (key.as_str(), value, 1024));
    let described =
        [("displayName", 128), ("description", 512)].map(|(key, limit)| (key, &properties[key], limit));
    if let Some((key, _, limit)) =
        strings.chain(described).find(|(_, value, limit)| text(value).chars().count() > *limit)
    {
        return refuse("InvalidPropertyLength", format!("'{key}' is longer than {limit} characters."));
    }
    let collection = &route.id[..route.id.len() - name.len() - 1];
    if state.get(route.id).is_none() && state.under(route.tail[0], collection).count() >= count_limit {
        return refuse("PolicyQuotaExceeded", format!("A scope holds at most {count_limit} of these."));
    }
    Ok(())
}

fn default(properties: &mut Value, name: &str, value: Value) {
    if properties[name].is_null() {
        properties[name] = value;
    }
}

/// Adds the metadata that the server writes, and stores the object.
fn store(state: &mut State, id: &str, mut object: Value) -> Value {
    let old = state.get(id).map(|old| &old["properties"]["metadata"]["createdOn"]);
    let metadata = &mut object["properties"]["metadata"];
    metadata["createdBy"] = CALLER.into();
    metadata["createdOn"] = old.cloned().unwrap_or_else(|| now().into());
    metadata["updatedBy"] = old.map(|_| CALLER).into();
    metadata["updatedOn"] = old.map(|_| now()).into();
    stamp(state, id, &mut object);
    state.put(id, object)
}

fn put_definition(state: &mut State, route: &Route) -> Reply {
    if top_of(route.scope) != route.scope || route.scope.is_empty() {
        return no_route(route);
    }
    let mut properties = route.request.json()["properties"].take();
    check_limits(state, route, &properties, 64, 500)?;
    check_rule(&properties)?;
    match state.get(route.id) {
        Some(old) => check_parameter_update(state, old, &properties["parameters"])?,
        None => state.delay(route.id, state.settings.definition_delay),
    }
    for parameter in properties
        .get_mut("parameters")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flat_map(|all| all.values_mut())
    {
        let mut kind = text(&parameter["type"]).to_owned();
        if let Some(first) = kind.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        parameter["type"] = kind.into();
    }
    default(&mut properties, "mode", "Indexed".into());
    default(&mut properties, "version", "1.0.0".into());
    properties["versions"] = json!([properties["version"]]);
    properties["policyType"] = "Custom".into();
    Ok(Response::of(201, &store(state, route.id, json!({ "properties": properties }))))
}

/// The parameters that a rule refers to, in lower case. A deployment's template has its own.
fn references(value: &Value, found: &mut Vec<String>) {
    if let Some(expression) = value.as_str().filter(|s| s.starts_with('[') && !s.starts_with("[[")) {
        let calls = expression.split("parameters('").skip(1);
        found.extend(calls.filter_map(|rest| Some(rest.split_once('\'')?.0.to_lowercase())));
    }
    let outside_template = members(value).filter(|(key, _)| *key != "template").map(|(_, inner)| inner);
    outside_template.chain(items(value)).for_each(|inner| references(inner, found));
}

fn check_rule(properties: &Value) -> Checked {
    let rule = &properties["policyRule"];
    if !rule["if"].is_object() || !rule["then"]["effect"].is_string() {
        return refuse("InvalidPolicyRule", "The policy rule needs 'if' and 'then.effect'.");
    }
    let declared: Vec<_> = members(&properties["parameters"]).map(|(name, _)| name.to_lowercase()).collect();
    if declared.len() > 20 {
        return refuse("InvalidPolicyParameters", "A policy definition can have at most 20 parameters.");
    }
    let mut used = Vec::new();
    references(rule, &mut used);
    if let Some(name) = used.iter().find(|name| !declared.contains(name)) {
        return refuse("InvalidPolicyParameters", format!("The parameter '{name}' is used but not defined."));
    }
    match declared.iter().find(|name| !used.contains(name)) {
        Some(name) => {
            refuse("UnusedPolicyParameters", format!("The parameter '{name}' is not used in the rule."))
        }
        None => Ok(()),
    }
}

fn check_parameter_update(state: &State, old: &Value, new: &Value) -> Checked {
    let before = &old["properties"]["parameters"];
    let is_kept =
        |name: &str, was: &Value| text(&member(new, name)["type"]).eq_ignore_ascii_case(text(&was["type"]));
    if let Some((name, _)) = members(before).find(|(name, was)| !is_kept(name, was)) {
        let message = format!("The existing parameter '{name}' cannot be removed or change its type.");
        return refuse("InvalidPolicyParameterUpdate", message);
    }
    let required =
        members(new).find(|(name, now)| member(before, name).is_null() && now["defaultValue"].is_null());
    match required.filter(|_| is_assigned(state, text(&old["id"]))) {
        Some((name, _)) => refuse(
            "InvalidPolicyParameterUpdate",
            format!("The new parameter '{name}' needs a default value."),
        ),
        None => Ok(()),
    }
}

fn put_assignment(state: &mut State, route: &Route) -> Reply {
    let mut body = route.request.json();
    check_limits(state, route, &body["properties"], if is_group(route.scope) { 24 } else { 64 }, 200)?;
    let deploys = check_binding(state, route.scope, &body["properties"])?;
    let has_identity = !matches!(text(&body["identity"]["type"]), "" | "None");
    if deploys && !has_identity {
        return refuse(
            "ResourceIdentityRequired",
            "An assignment of a 'deployIfNotExists' policy needs an identity.",
        );
    }
    if has_identity && text(&body["location"]).is_empty() {
        return refuse("LocationRequired", "An assignment with an identity needs a location.");
    }
    let old = state.get(route.id).cloned().unwrap_or_default();
    if old["location"].is_string() && !text(&old["location"]).eq_ignore_ascii_case(text(&body["location"])) {
        return refuse("InvalidLocationUpdate", "The location of a policy assignment cannot be changed.");
    }
    let definition =
        |assignment: &Value| text(&assignment["properties"]["policyDefinitionId"]).to_lowercase();
    if old.is_object() && definition(&old) != definition(&body) {
        return refuse("InvalidPolicyAssignmentUpdate", "The definition of an assignment cannot be changed.");
    }
    if old.is_null() {
        state.delay(route.id, state.settings.assignment_delay);
    }
    if text(&body["identity"]["type"]) == "SystemAssigned" {
        let kept = old["identity"]["principalId"].as_str().map(String::from);
        body["identity"]["principalId"] = kept.unwrap_or_else(|| state.new_principal()).into();
        body["identity"]["tenantId"] = TENANT.into();
    }
    let properties = &mut body["properties"];
    properties["scope"] = route.scope.into();
    default(properties, "enforcementMode", "Default".into());
    default(properties, "definitionVersion", "1.*.*".into());
    Ok(Response::of(201, &store(state, route.id, body)))
}

/// Checks an assignment against its definition, and says whether that deploys anything.
fn check_binding(state: &mut State, scope: &str, properties: &Value) -> Result<bool, Response> {
    let id = text(&properties["policyDefinitionId"]);
    let not_scopes = items(&properties["notScopes"]);
    if not_scopes.len() > 400 || not_scopes.iter().any(|inner| !state.contains(scope, text(inner))) {
        return refuse(
            "InvalidPolicyAssignmentNotScopes",
            "notScopes holds at most 400 scopes, all below the scope.",
        );
    }
    if id.eq_ignore_ascii_case(PREREQUISITES) {
        return Ok(true);
    }
    // A definition that has not yet replicated is said to be out of scope.
    let is_delayed = state.is_delayed(id);
    let Some(definition) = state.get(id) else {
        return refuse(
            "PolicyDefinitionNotFound",
            format!("The policy definition '{id}' could not be found."),
        );
    };
    if is_delayed || !state.contains(scope_of(id), scope) {
        let message = format!("The policy definition '{id}' is out of scope for an assignment at '{scope}'.");
        return refuse("InvalidCreatePolicyAssignmentRequest", message);
    }
    let (declared, given) = (&definition["properties"]["parameters"], &properties["parameters"]);
    if let Some((name, _)) = members(given).find(|(name, _)| member(declared, name).is_null()) {
        return refuse("UndefinedPolicyParameter", format!("The definition has no parameter '{name}'."));
    }
    for (name, parameter) in members(declared) {
        let value = member(given, name).get("value").unwrap_or(&parameter["defaultValue"]);
        if value.is_null() {
            return refuse("MissingPolicyParameter", format!("The parameter '{name}' needs a value."));
        }
        let is_allowed = parameter["allowedValues"].as_array().is_none_or(|allowed| allowed.contains(value));
        if !is_allowed || (parameter["type"] == "String" && !value.is_string()) {
            return refuse("PolicyParameterValueNotAllowed", format!("{value} is not allowed for '{name}'."));
        }
    }
    Ok(text(&definition["properties"]["policyRule"]["then"]["effect"])
        .eq_ignore_ascii_case("deployIfNotExists"))
}

fn put_exemption(state: &mut State, route: &Route) -> Reply {
    let mut body = route.request.json();
    check_limits(state, route, &body["properties"], 64, 1000)?;
    let assignment = text(&body["properties"]["policyAssignmentId"]).to_owned();
    if state.is_delayed(&assignment)
        || state.get(&assignment).is_none()
        || !state.contains(scope_of(&assignment), route.scope)
    {
        let message =
            format!("The policy assignment '{assignment}' does not exist at or above '{}'.", route.scope);
        return refuse("InvalidCreatePolicyExemptionRequest", message);
    }
    let old = state.get(route.id).map(|old| text(&old["properties"]["policyAssignmentId"]));
    if old.is_some_and(|old| !old.eq_ignore_ascii_case(&assignment)) {
        return refuse("InvalidPolicyExemptionUpdate", "The assignment of an exemption cannot be changed.");
    }
    default(&mut body["properties"], "assignmentScopeValidation", "Default".into());
    stamp(state, route.id, &mut body);
    let status = put_status(state, route.id);
    Ok(Response::of(status, &state.put(route.id, body)))
}
