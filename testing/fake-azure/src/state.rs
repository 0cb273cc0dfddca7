//! Everything that the tenant holds. Ids compare without regard to case, as Azure's do.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;
use std::time::Duration;

use serde_json::{Value, json};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use crate::{ROOT_GROUP, Report, STORAGE_ACCOUNT, SUBSCRIPTION, TENANT};

pub const GROUPS: &str = "/providers/Microsoft.Management/managementGroups";
pub const GUESTS: &str = "guestconfigurationassignments";
pub const MACHINE_KINDS: [&str; 3] = ["virtualmachines", "virtualmachinescalesets", "machines"];

/// How the fake behaves.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Added to every request.
    pub latency: Duration,
    /// Items on a page of a list or of policy states.
    pub page_size: usize,
    /// The most rows on a page of Resource Graph, whatever `$top` asks for.
    pub graph_page_size: usize,
    /// The size past which Resource Graph refuses to send a page.
    pub graph_page_bytes: usize,
    /// What Resource Graph leaves out of a guest assignment's `properties`, as JSON pointers.
    pub graph_omits: Vec<&'static str>,
    /// How many times a role is refused to a principal made from now on.
    pub principal_delay: usize,
    /// How many times an assignment is refused to a definition made from now on.
    pub definition_delay: usize,
    /// How many times an exemption or a remediation is refused to an assignment made from now on.
    pub assignment_delay: usize,
    /// Whether the service applies each assignment with `EnableAutoRemediation` after every write. It does so as
    /// itself, so the assignment needs no role.
    pub applies_at_once: bool,
    /// How many polls find an evaluation, a remediation or a registration still running.
    pub operation_polls: usize,
    /// Whether an evaluation brings existing guest assignments up to date. Azure does not say.
    pub refresh_guests: bool,
    /// For benchmarks: answers a read that it has seen from memory, and records nothing.
    pub replay_reads: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            latency: Duration::ZERO,
            page_size: 1000,
            graph_page_size: 1000,
            graph_page_bytes: 16 << 20,
            graph_omits: vec!["/guestConfiguration/contentHash", "/guestConfiguration/contentUri"],
            principal_delay: 0,
            definition_delay: 0,
            assignment_delay: 0,
            applies_at_once: false,
            operation_polls: 0,
            refresh_guests: false,
            replay_reads: false,
        }
    }
}

type Objects = BTreeMap<String, Value>;

/// Every key is in lower case.
#[derive(Default)]
pub struct State {
    pub settings: Settings,
    /// By the last part of their type, then by id.
    objects: HashMap<String, Objects>,
    /// The management group above each subscription and group.
    pub parents: BTreeMap<String, String>,
    /// By provider id; one that is not here is registered.
    pub registrations: HashMap<String, &'static str>,
    /// The resource that has each principal.
    pub principals: HashMap<String, String>,
    /// How many more times a new principal, a new definition or a running operation is not ready.
    delays: HashMap<String, usize>,
    /// The policy assignment that made each guest assignment.
    pub guest_owners: HashMap<String, String>,
    pub reports: HashMap<String, Report>,
    /// By policy assignment, then machine.
    pub policy_states: BTreeMap<(String, String), Value>,
    /// By remediation.
    pub deployments: HashMap<String, Vec<Value>>,
    /// The subscriptions whose offer does not allow `Microsoft.PolicyInsights`.
    pub restricted: BTreeSet<String>,
    /// The kinds of object whose specified API version this cloud does not have.
    pub unsupported_kinds: BTreeSet<String>,
    /// Resource Graph leaves out whatever has an id that starts with one of these.
    pub unindexed: Vec<String>,
    /// Why deployments fail, by machine.
    pub deployment_errors: HashMap<String, String>,
    /// Every machine that has been given a guest assignment which changes it.
    pub enforced: BTreeSet<String>,
    serial: u64,
}

impl State {
    pub fn new() -> Self {
        let mut state = Self::default();
        state.add_management_group(ROOT_GROUP, None);
        state.add_subscription(SUBSCRIPTION, ROOT_GROUP);
        let account = json!({
            "location": "uksouth", "kind": "StorageV2", "properties": { "allowBlobPublicAccess": false },
        });
        state.put(STORAGE_ACCOUNT, account);
        state
    }

    pub fn add_management_group(&mut self, name: &str, parent: Option<&str>) -> String {
        let id = format!("{GROUPS}/{name}");
        let mut details = json!({});
        if let Some(parent) = parent {
            self.parents.insert(id.to_lowercase(), format!("{GROUPS}/{parent}").to_lowercase());
            details["parent"] = json!({ "id": format!("{GROUPS}/{parent}"), "name": parent });
        }
        self.put(
            &id,
            json!({ "properties": { "tenantId": TENANT, "displayName": name, "details": details } }),
        );
        id
    }

    pub fn add_subscription(&mut self, guid: &str, group: &str) -> String {
        let id = format!("/subscriptions/{guid}");
        self.parents.insert(id.to_lowercase(), format!("{GROUPS}/{group}").to_lowercase());
        self.put(&id, json!({ "subscriptionId": guid, "tenantId": TENANT, "state": "Enabled" }));
        id
    }

    pub fn all(&self, kind: &str) -> &Objects {
        static NONE: LazyLock<Objects> = LazyLock::new(Objects::new);
        self.objects.get(kind).unwrap_or(&NONE)
    }

    pub fn kinds(&self) -> impl Iterator<Item = &str> {
        self.objects.keys().map(String::as_str)
    }

    /// The objects of one kind whose ids continue `id`.
    pub fn under<'a>(&'a self, kind: &str, id: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
        let prefix = format!("{}/", id.to_lowercase());
        let from = self.all(kind).range(prefix.clone()..);
        from.take_while(move |(key, _)| key.starts_with(&prefix)).map(|(_, object)| object)
    }

    pub fn get(&self, id: &str) -> Option<&Value> {
        self.all(&kind_of(id)).get(&id.to_lowercase())
    }

    pub fn get_mut(&mut self, id: &str) -> Option<&mut Value> {
        self.objects.get_mut(&kind_of(id))?.get_mut(&id.to_lowercase())
    }

    /// Stores an object, with the `id`, `name` and `type` that its id implies.
    pub fn put(&mut self, id: &str, mut object: Value) -> Value {
        object["id"] = id.into();
        object["name"] = name_of(id).into();
        object["type"] = type_of(id).into();
        let own = if kind_of(id) == "userassignedidentities" { "properties" } else { "identity" };
        if let Some(principal) = object[own]["principalId"].as_str() {
            self.principals.insert(principal.to_lowercase(), id.to_lowercase());
        }
        self.objects.entry(kind_of(id)).or_default().insert(id.to_lowercase(), object.clone());
        object
    }

    /// Removes an object, with what Azure removes along with it.
    pub fn remove(&mut self, id: &str) -> Option<Value> {
        let (key, kind) = (id.to_lowercase(), kind_of(id));
        let object = self.objects.get_mut(&kind)?.remove(&key)?;
        self.reports.remove(&key);
        self.guest_owners.remove(&key);
        if kind == "policyassignments" || MACHINE_KINDS.contains(&kind.as_str()) {
            let children = self.under(GUESTS, id).chain(self.under("extensions", id));
            let mut doomed: Vec<String> = children.map(|child| text(&child["id"]).into()).collect();
            doomed.extend(
                self.guest_owners.iter().filter(|(_, owner)| **owner == key).map(|(id, _)| id.clone()),
            );
            for id in doomed {
                self.remove(&id);
            }
            self.policy_states.retain(|(assignment, machine), _| *assignment != key && *machine != key);
            self.principals.retain(|_, owner| *owner != key);
        }
        Some(object)
    }

    /// The management groups above a scope, nearest first.
    pub fn ancestors(&self, scope: &str) -> Vec<&str> {
        let top = top_of(scope).to_lowercase();
        std::iter::successors(self.parents.get(&top), |group| self.parents.get(*group))
            .map(String::as_str)
            .collect()
    }

    /// Whether `inner` is `outer` or lies below it.
    pub fn contains(&self, outer: &str, inner: &str) -> bool {
        let (outer, inner) = (outer.to_lowercase(), inner.to_lowercase());
        inner.strip_prefix(&outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            || (is_group(&outer) && self.ancestors(&inner).contains(&outer.as_str()))
    }

    /// A GUID that this fake has not given out before.
    pub fn guid(&mut self) -> String {
        self.serial += 1;
        format!("fa4e0000-0000-4000-8000-{:012x}", self.serial)
    }

    pub fn new_principal(&mut self) -> String {
        let principal = self.guid();
        self.delay(&principal, self.settings.principal_delay);
        principal
    }

    pub fn delay(&mut self, key: &str, times: usize) {
        if times > 0 {
            self.delays.insert(key.to_lowercase(), times);
        }
    }

    /// Uses up one of the delays of `key`, and says whether there was one.
    pub fn is_delayed(&mut self, key: &str) -> bool {
        self.delays.get_mut(&key.to_lowercase()).filter(|left| **left > 0).map(|left| *left -= 1).is_some()
    }
}

/// The string in a value; empty for any other type.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of an array; none for any other type.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The members of an object; none for any other type.
pub fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// A member found without regard to case; null if there is none.
pub fn member<'a>(value: &'a Value, name: &str) -> &'a Value {
    members(value).find(|(key, _)| key.eq_ignore_ascii_case(name)).map_or(&Value::Null, |(_, value)| value)
}

pub fn name_of(id: &str) -> &str {
    id.rsplit('/').next().unwrap_or_default()
}

pub fn kind_of(id: &str) -> String {
    id.rsplit('/').nth(1).unwrap_or_default().to_lowercase()
}

fn split_at_provider(id: &str) -> (&str, &str) {
    let marker = "/providers/";
    id.to_ascii_lowercase().rfind(marker).map_or((id, ""), |at| (&id[..at], &id[at + marker.len()..]))
}

/// What an extension resource, such as a policy assignment, is attached to.
pub fn scope_of(id: &str) -> &str {
    split_at_provider(id).0
}

fn type_of(id: &str) -> String {
    match split_at_provider(id).1.split_once('/') {
        Some((namespace, rest)) => {
            format!("{namespace}/{}", rest.split('/').step_by(2).collect::<Vec<_>>().join("/"))
        }
        None if kind_of(id) == "resourcegroups" => "Microsoft.Resources/subscriptions/resourceGroups".into(),
        None => "Microsoft.Resources/subscriptions".into(),
    }
}

pub fn is_group(scope: &str) -> bool {
    scope.to_lowercase().starts_with(&GROUPS.to_lowercase())
}

/// The subscription or management group that an id starts with.
pub fn top_of(id: &str) -> &str {
    let segments = if is_group(id) { 4 } else { 2 };
    id.match_indices('/').nth(segments).map_or(id, |(at, _)| &id[..at])
}

/// The segment that follows `label` in an id.
pub fn segment<'a>(id: &'a str, label: &str) -> &'a str {
    id.split('/').skip_while(|part| !part.eq_ignore_ascii_case(label)).nth(1).unwrap_or_default()
}

pub fn timestamp(time: OffsetDateTime) -> String {
    time.format(&Rfc3339).expect("the year has four digits")
}

pub fn now() -> String {
    timestamp(OffsetDateTime::now_utc())
}
