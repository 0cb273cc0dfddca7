//! Resource Graph: its tables, and its paging.

use serde_json::{Value, json};

use crate::TENANT;
use crate::arm::Reply;
use crate::http::Response;
use crate::kql::Query;
use crate::state::{GROUPS, GUESTS, State, items, kind_of, segment, text};

fn table_of(kind: &str) -> &'static str {
    match kind {
        GUESTS => "guestconfigurationresources",
        "subscriptions" | "managementgroups" | "resourcegroups" => "resourcecontainers",
        "roleassignments" => "authorizationresources",
        "policydefinitions" | "policyassignments" | "policyexemptions" | "remediations" => "policyresources",
        _ => "resources",
    }
}

/// The cause is only ever a detail.
fn refuse<T>(code: &str, message: impl Into<String>) -> Result<T, Response> {
    let details = [json!({ "code": code, "message": message.into() })];
    let error =
        json!({ "code": "BadRequest", "message": "Quote this when asking for support.", "details": details });
    Err(Response::of(400, &json!({ "error": error })))
}

pub fn query(state: &State, body: &Value) -> Reply {
    let query = Query::parse(text(&body["query"])).or_else(|why| refuse("InvalidQuery", why))?;
    if ![GUESTS, "subscriptions", "roleassignments", "policyassignments", ""]
        .map(table_of)
        .contains(&&*query.table)
    {
        return refuse("DisallowedLogicalTableName", format!("There is no table {}.", query.table));
    }
    let scopes = scopes(state, body)?;
    let top = body["options"]["$top"].as_u64().unwrap_or(100) as usize;
    if !(1..=1000).contains(&top) {
        return refuse("BadRequest", "$top must be between 1 and 1000.");
    }
    // A token holds the total, which only the first page counts, how many rows came before, and the last id.
    let token = body["options"]["$skipToken"].as_str().map(serde_json::from_str::<(usize, usize, String)>);
    let token = token.transpose().or_else(|_| refuse("BadRequest", "The $skipToken is invalid."))?;
    let (before, after) = token.as_ref().map_or((0, ""), |(_, before, after)| (*before, after));

    let kinds = state.kinds().filter(|kind| table_of(kind) == query.table);
    let mut objects: Vec<_> =
        kinds.flat_map(|kind| state.all(kind)).filter(|(id, _)| id.as_str() > after).collect();
    objects.sort_by_key(|(id, _)| *id);
    let mut rows = objects
        .into_iter()
        .filter(|(id, _)| scopes.is_empty() || scopes.iter().any(|scope| state.contains(scope, id)))
        .filter(|(id, _)| !state.unindexed.iter().any(|start| id.starts_with(start)))
        .filter_map(|(id, object)| Some((id, query.run(row(state, id, object))?)))
        .take(query.limit.unwrap_or(usize::MAX) - before);
    let (ids, data): (Vec<_>, Vec<_>) = rows.by_ref().take(top.min(state.settings.graph_page_size)).unzip();
    let total = token.as_ref().map_or_else(|| data.len() + rows.count(), |(total, ..)| *total);

    let has_more = before + data.len() < total && !data.is_empty();
    let can_page = query.is_ordered && data.iter().all(|row| row.get("id").is_some());
    let mut page = json!({
        "totalRecords": total, "count": data.len(), "facets": [],
        "resultTruncated": (has_more && !can_page).to_string(),
    });
    if has_more && can_page {
        page["$skipToken"] = json!([total, before + data.len(), ids.last()]).to_string().into();
    }
    page["data"] = data.into();
    let response = Response::of(200, &page);
    if response.body.len() > state.settings.graph_page_bytes {
        return refuse("ResponsePayloadTooLarge", "The page is too large. Ask for fewer rows.");
    }
    Ok(response
        .with_header("x-ms-user-quota-remaining", "14")
        .with_header("x-ms-user-quota-resets-after", "00:00:05"))
}

/// What a query covers; none for the whole tenant.
fn scopes(state: &State, body: &Value) -> Result<Vec<String>, Response> {
    let (subscriptions, groups) = (items(&body["subscriptions"]), items(&body["managementGroups"]));
    if !subscriptions.is_empty() && !groups.is_empty() {
        return refuse("BadRequest", "Give subscriptions or management groups, not both.");
    }
    let subscriptions = subscriptions.iter().map(|guid| format!("/subscriptions/{}", text(guid)));
    let scopes: Vec<_> =
        subscriptions.chain(groups.iter().map(|name| format!("{GROUPS}/{}", text(name)))).collect();
    // A scope that the caller cannot see is dropped without a word, unless all are.
    if !scopes.is_empty() && scopes.iter().all(|scope| state.get(scope).is_none()) {
        return Err(Response::error(403, "AccessDenied", "Access is denied to the requested resource."));
    }
    Ok(scopes)
}

fn row(state: &State, id: &str, object: &Value) -> Value {
    let mut row = object.clone();
    row["type"] = text(&object["type"]).to_lowercase().into();
    row["tenantId"] = TENANT.into();
    row["subscriptionId"] = segment(id, "subscriptions").into();
    row["resourceGroup"] = segment(id, "resourceGroups").into();
    if kind_of(id) == GUESTS {
        describe_guest(state, id, object, &mut row["properties"]);
    }
    if state.parents.contains_key(id) {
        let groups = state.ancestors(id).into_iter().filter_map(|group| state.get(group));
        let chain =
            groups.map(|group| json!({ "name": group["name"], "displayName": group["name"] })).collect();
        if row["subscriptionId"] == "" {
            row["properties"]["details"]["managementGroupAncestorsChain"] = chain;
        } else {
            row["properties"]["managementGroupAncestorsChain"] = chain;
        }
    }
    row
}

/// A guest assignment's row has more than Resource Manager returns, and also less.
fn describe_guest(state: &State, id: &str, guest: &Value, properties: &mut Value) {
    if let Some(report) = state.reports.get(id) {
        properties["latestAssignmentReport"] = report.to_json(guest);
    }
    if let Some(assignment) = state.guest_owners.get(id) {
        properties["policyAssignmentId"] = assignment.as_str().into();
    }
    for (parent, name) in state.settings.graph_omits.iter().filter_map(|pointer| pointer.rsplit_once('/')) {
        if let Some(Value::Object(fields)) = properties.pointer_mut(parent) {
            fields.remove(name);
        }
    }
}
