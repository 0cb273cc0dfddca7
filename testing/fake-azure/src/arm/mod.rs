//! Resource Manager's routes.

mod insights;
mod policy;
mod roles;
mod tenant;

use serde_json::{Value, json};

use crate::http::{Request, Response};
use crate::login::{self, CALLER};
use crate::state::{GUESTS, State, is_group, kind_of, name_of, now, scope_of, text, top_of};
use crate::{CLIENT_ID, graph, service};

pub use tenant::put_identity;

/// A refusal is the error, so that `?` ends a handler with it.
pub type Reply = Result<Response, Response>;

const BODY_LIMIT: usize = 1_048_576;

/// The version of each API that the specifications describe.
const VERSIONS: [(&str, &str); 10] = [
    ("policydefinitions", "2023-04-01"),
    ("policysetdefinitions", "2023-04-01"),
    ("policyassignments", "2023-04-01"),
    ("policyexemptions", "2022-07-01-preview"),
    ("roleassignments", "2022-04-01"),
    ("remediations", "2021-10-01"),
    ("policystates", "2019-10-01"),
    (GUESTS, "2024-04-05"),
    ("userassignedidentities", "2023-01-31"),
    ("resources", "2022-10-01"),
];

/// A path, split at its last provider.
pub struct Route<'a> {
    pub request: &'a Request,
    pub id: &'a str,
    pub scope: &'a str,
    /// What follows the provider's namespace, in lower case.
    pub tail: Vec<&'a str>,
}

/// Whether a specification describes the API at this path.
pub fn is_specified(path: &str) -> bool {
    let kind = path[scope_of(path).len()..].split('/').nth(3).unwrap_or_default();
    VERSIONS.iter().any(|(known, _)| kind.eq_ignore_ascii_case(known))
}

pub fn answer(state: &mut State, request: &Request) -> Response {
    let (Ok(response) | Err(response)) = route(state, request);
    if state.settings.applies_at_once && matches!(request.method.as_str(), "PUT" | "DELETE") {
        service::apply_automatically(state);
    }
    let bucket = if request.method == "GET" { "reads" } else { "writes" };
    response.with_header(&format!("x-ms-ratelimit-remaining-subscription-{bucket}"), "199")
}

fn route(state: &mut State, request: &Request) -> Reply {
    login::authenticate(request)?;
    let path = request.path();
    let id = &format!("/{}", path.trim_matches('/'));
    let scope = scope_of(id);
    let lower = id[scope.len()..].to_lowercase();
    let route = Route { request, id, scope, tail: lower.split('/').skip(3).collect() };
    check_envelope(state, &route)?;
    check_locks(state, &route)?;
    match (request.method.as_str(), route.tail.as_slice()) {
        ("POST", ["resources"]) if scope.is_empty() => graph::query(state, &request.json()),
        (
            _,
            ["policydefinitions" | "policysetdefinitions" | "policyassignments" | "policyexemptions", ..],
        ) => policy::route(state, &route),
        (_, ["roleassignments", ..]) => roles::route(state, &route),
        (_, ["remediations" | "policystates" | "asyncoperationresults", ..]) => {
            insights::route(state, &route)
        }
        (_, [GUESTS, ..]) => guests(state, &route),
        _ => tenant::route(state, &route),
    }
}

fn check_envelope(state: &State, route: &Route) -> Result<(), Response> {
    let version = route.request.query("api-version").ok_or_else(|| {
        Response::error(400, "MissingApiVersionParameter", "The api-version query parameter is required.")
    })?;
    let specified = VERSIONS.iter().find(|(kind, _)| route.tail.first() == Some(kind));
    let kind = route.tail.first().copied().unwrap_or_default();
    if state.unsupported_kinds.contains(kind) || specified.is_some_and(|(_, known)| *known != version) {
        let message = format!("The resource type '{kind}' could not be found for api version '{version}'.");
        return Err(Response::error(404, "InvalidResourceType", message));
    }
    if route.request.body.len() > BODY_LIMIT {
        return Err(Response::error(413, "RequestEntityTooLarge", "The request body is too large."));
    }
    if route.request.method == "PUT" && !route.request.json().is_object() {
        return Err(Response::error(
            400,
            "InvalidRequestContent",
            "The request content is not a JSON object.",
        ));
    }
    let top = top_of(route.id);
    if state.get(top).is_some() {
        Ok(())
    } else if is_group(top) && kind_of(top) == "managementgroups" {
        // Azure does not tell a caller whether a group that it cannot see exists.
        Err(forbidden(route.request))
    } else if kind_of(top) == "subscriptions" {
        let message = format!("The subscription '{}' could not be found.", name_of(top));
        Err(Response::error(404, "SubscriptionNotFound", message))
    } else {
        Ok(())
    }
}

/// Only role assignments are known to be held by a lock above them. Holding everything is harder on a client.
fn check_locks(state: &State, route: &Route) -> Result<(), Response> {
    let mut scopes = state.all("locks").keys().map(|lock| scope_of(lock));
    match scopes.find(|scope| state.contains(scope, route.id)) {
        Some(scope) if route.request.method == "DELETE" => {
            let message = format!(
                "The scope '{}' cannot perform delete operation because following scope(s) are locked: '{scope}'.",
                route.id
            );
            Err(Response::error(409, "ScopeLocked", message))
        }
        _ => Ok(()),
    }
}

pub fn forbidden(request: &Request) -> Response {
    let path = request.path();
    let operation = path[scope_of(&path).len()..].split('/').skip(2).take(2).collect::<Vec<_>>().join("/");
    let verb = match request.method.as_str() {
        "GET" => "read",
        "DELETE" => "delete",
        "POST" => "action",
        _ => "write",
    };
    let message = format!(
        "The client '{CLIENT_ID}' with object id '{CALLER}' does not have authorization to perform action \
         '{operation}/{verb}' over scope '{path}' or the scope is invalid. If access was recently granted, \
         please refresh your credentials."
    );
    Response::error(403, "AuthorizationFailed", message)
}

pub fn refuse<T>(code: &str, message: impl Into<String>) -> Result<T, Response> {
    Err(Response::error(400, code, message))
}

fn no_route(route: &Route) -> Reply {
    refuse("NoRouteInTheFake", format!("The fake does not know {} {}.", route.request.method, route.id))
}

fn read(state: &State, id: &str, missing: &str) -> Reply {
    let object = state.get(id);
    let object =
        object.ok_or_else(|| Response::error(404, missing, format!("'{id}' could not be found.")))?;
    Ok(Response::of(200, object))
}

fn delete(state: &mut State, id: &str) -> Reply {
    Ok(state.remove(id).map_or_else(|| Response::empty(204), |object| Response::of(200, &object)))
}

/// 201 for an object that is about to be made, 200 for one that is about to change.
fn put_status(state: &State, id: &str) -> u16 {
    if state.get(id).is_some() { 200 } else { 201 }
}

/// One page of a list, with a link to the next under the name `link`.
fn page<'a>(state: &State, request: &Request, link: &str, all: impl IntoIterator<Item = &'a Value>) -> Value {
    let skip = request.query("$skiptoken").and_then(|token| token.parse().ok()).unwrap_or(0);
    let mut rest = all.into_iter().skip(skip);
    let mut page = json!({ "value": rest.by_ref().take(state.settings.page_size).collect::<Vec<_>>() });
    if rest.next().is_some() {
        page[link] = request.url_with("$skiptoken", &(skip + state.settings.page_size).to_string()).into();
    }
    page
}

fn list<'a>(state: &State, route: &Route, all: impl IntoIterator<Item = &'a Value>) -> Reply {
    Ok(Response::of(200, &page(state, route.request, "nextLink", all)))
}

/// The objects that pass `$filter`. With no term about scope, those above, at and below the route's.
fn filtered<'a>(
    state: &'a State,
    route: &Route,
    all: impl IntoIterator<Item = &'a Value>,
) -> Result<Vec<&'a Value>, Response> {
    let filter = route.request.query("$filter").unwrap_or_default().to_lowercase();
    let at = |object: &'a Value| scope_of(text(&object["id"]));
    let above = |object| state.contains(at(object), route.scope);
    let mut found: Vec<_> =
        all.into_iter().filter(|object| above(object) || state.contains(route.scope, at(object))).collect();
    for term in filter.split(" and ").map(str::trim).filter(|term| !term.is_empty()) {
        match (term, term.split_once(" eq ")) {
            ("atscope()", _) => found.retain(|object| above(object)),
            ("atexactscope()", _) => found.retain(|object| at(object).eq_ignore_ascii_case(route.scope)),
            (
                _,
                Some((
                    name @ ("principalid" | "policyassignmentid" | "policydefinitionid" | "policytype"),
                    value,
                )),
            ) => {
                let property = |object: &'a Value| text(crate::state::member(&object["properties"], name));
                found.retain(|object| property(object).eq_ignore_ascii_case(value.trim_matches('\'')));
            }
            _ => {
                return refuse(
                    "InvalidFilterInQueryString",
                    format!("The fake does not know the filter '{term}'."),
                );
            }
        }
    }
    Ok(found)
}

/// Adds `systemData`, keeping when the object was made.
fn stamp(state: &State, id: &str, object: &mut Value) {
    let created = state.get(id).and_then(|old| old["systemData"]["createdAt"].as_str());
    object["systemData"] = json!({
        "createdBy": CLIENT_ID, "createdByType": "Application", "createdAt": created.map_or_else(now, String::from),
        "lastModifiedBy": CLIENT_ID, "lastModifiedByType": "Application", "lastModifiedAt": now(),
    });
}

fn guests(state: &mut State, route: &Route) -> Reply {
    tenant::require_registered(state, route.scope, "Microsoft.GuestConfiguration")?;
    match (route.request.method.as_str(), &route.tail[1..]) {
        // This list has no link to a further page.
        ("GET", []) => {
            Ok(Response::of(200, &json!({ "value": state.under(GUESTS, route.scope).collect::<Vec<_>>() })))
        }
        ("GET", [_]) => read(state, route.id, "GuestConfigurationAssignmentNotFound"),
        ("PUT", [_]) => {
            read(state, route.scope, "ParentResourceNotFound")?;
            let (status, mut body) = (put_status(state, route.id), route.request.json());
            let package = body["properties"]["guestConfiguration"].take();
            Ok(Response::of(status, &service::put_guest(state, route.id, &body["location"], package)))
        }
        ("DELETE", [_]) => {
            read(state, route.id, "GuestConfigurationAssignmentNotFound")?;
            state.remove(route.id);
            Ok(Response::empty(200))
        }
        _ => no_route(route),
    }
}
