//! Seeding, reading and editing the tenant as someone in the portal would. None of it is recorded.

use serde_json::{Value, json};

use crate::state::{GUESTS, State, name_of, text};
use crate::{FakeAzure, Machine, SCOPE, Settings, arm, service};

impl FakeAzure {
    pub fn configure(&self, change: impl FnOnce(&mut Settings)) {
        change(&mut self.cloud.state().settings);
    }

    /// Returns the group's id.
    pub fn add_management_group(&self, name: &str, parent: &str) -> String {
        self.cloud.state().add_management_group(name, Some(parent))
    }

    /// Adds a subscription, or moves it to another management group. Returns its id.
    pub fn add_subscription(&self, guid: &str, group: &str) -> String {
        self.cloud.state().add_subscription(guid, group)
    }

    pub fn set_registered(&self, subscription: &str, namespace: &str, registered: bool) {
        let id = format!("/subscriptions/{subscription}/providers/{namespace}").to_lowercase();
        self.cloud.state().registrations.insert(id, if registered { "Registered" } else { "NotRegistered" });
    }

    /// Returns the machine's id.
    pub fn add_machine(&self, machine: Machine) -> String {
        machine.add_to(&mut self.cloud.state())
    }

    /// Makes a user-assigned identity in the first subscription, and returns its id.
    pub fn add_identity(&self, group: &str, name: &str) -> String {
        let kind = "Microsoft.ManagedIdentity/userAssignedIdentities";
        let id = format!("{SCOPE}/resourceGroups/{group}/providers/{kind}/{name}");
        arm::put_identity(&mut self.cloud.state(), &id, json!({ "location": "uksouth" }));
        id
    }

    pub fn get(&self, id: &str) -> Option<Value> {
        self.cloud.state().get(id).cloned()
    }

    /// Every object whose type ends in `kind`, such as `policyAssignments`, in the order of their ids.
    pub fn list(&self, kind: &str) -> Vec<Value> {
        self.cloud.state().all(&kind.to_lowercase()).values().cloned().collect()
    }

    /// Stores an object as it is, with no checks or defaults.
    pub fn put(&self, id: &str, object: Value) {
        self.cloud.state().put(id, object);
    }

    pub fn edit(&self, id: &str, change: impl FnOnce(&mut Value)) {
        change(self.cloud.state().get_mut(id).unwrap_or_else(|| panic!("there is no {id}")));
    }

    pub fn remove(&self, id: &str) {
        assert!(self.cloud.state().remove(id).is_some(), "there is no {id}");
    }

    /// Evaluates every policy assignment, as Azure does by itself some minutes after a change: selected
    /// machines get a policy state, and a guest assignment that audits if they have none.
    pub fn evaluate(&self) {
        service::evaluate(&mut self.cloud.state(), "");
    }

    /// Evaluates, then runs every `deployIfNotExists` rule on the machines that do not satisfy it.
    pub fn remediate(&self) {
        service::remediate_all(&mut self.cloud.state());
    }

    /// The definitions, assignments, exemptions, roles and guest assignments, without the times and GUIDs
    /// that differ between two runs which did the same thing.
    pub fn snapshot(&self) -> Value {
        let state = self.cloud.state();
        let mut snapshot = json!({});
        for kind in ["policydefinitions", "policyassignments", "policyexemptions", "roleassignments", GUESTS]
        {
            let mut objects: Vec<_> = state.all(kind).values().cloned().collect();
            for object in &mut objects {
                if kind == "roleassignments" {
                    *object = object["properties"].take();
                }
                steady(&state, object);
            }
            objects.sort_by_cached_key(|object| (text(&object["id"]).to_lowercase(), object.to_string()));
            snapshot[kind] = objects.into();
        }
        snapshot
    }
}

fn steady(state: &State, value: &mut Value) {
    let Some(object) = value.as_object_mut() else { return };
    for key in
        ["systemData", "createdOn", "updatedOn", "updatedBy", "lastComplianceStatusChecked", "latestReportId"]
    {
        object.remove(key);
    }
    if let Some(principal) = object.get_mut("principalId") {
        let owner = state.principals.get(text(principal));
        *principal = format!("principal of {}", owner.map_or("nothing", |id| name_of(id))).into();
    }
    object.values_mut().for_each(|inner| steady(state, inner));
}
