//! What Azure Policy and the guest configuration service do behind the API.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::expression::Context;
use crate::state::{MACHINE_KINDS, State, items, member, members, name_of, now, scope_of, segment, text};
use crate::{machine, rule};

pub const PREREQUISITES: &str =
    "/providers/Microsoft.Authorization/policySetDefinitions/12794019-7a00-42cf-95c2-882eed337cc8";
pub const PREREQUISITE_MEMBERS: [(&str, &str); 4] = [
    ("Prerequisite_AddSystemIdentityWhenNone", "3cf2ab00-13f1-4d0c-8971-2ac904541a7e"),
    ("Prerequisite_AddSystemIdentityWhenUser", "497dff13-db2a-4c0f-8603-28fa3b331ab6"),
    ("Prerequisite_DeployExtensionWindows", "385f5831-96d4-41db-9a3c-cd3af78aaae6"),
    ("Prerequisite_DeployExtensionLinux", "331e8ea8-378a-410f-a2e5-ae22f38bb0da"),
];
const CONTRIBUTOR: &str = "b24988ac-6180-42a0-ab88-20f7382dd24c";
const GUEST_TYPE: &str = "Microsoft.GuestConfiguration/guestConfigurationAssignments";

/// An assignment of a guest configuration definition, with its parameters filled in.
struct Bound {
    id: String,
    assignment: Value,
    definition: Value,
    parameters: Value,
}

impl Bound {
    fn new(state: &State, assignment: &Value) -> Option<Self> {
        let definition = state.get(text(&assignment["properties"]["policyDefinitionId"]))?;
        definition["properties"]["metadata"].get("guestConfiguration")?;
        let given = &assignment["properties"]["parameters"];
        let parameters = members(&definition["properties"]["parameters"]).map(|(name, declared)| {
            (name.clone(), member(given, name).get("value").unwrap_or(&declared["defaultValue"]).clone())
        });
        Some(Self {
            id: text(&assignment["id"]).to_lowercase(),
            assignment: assignment.clone(),
            definition: definition["properties"].clone(),
            parameters: parameters.collect(),
        })
    }

    fn all(state: &State) -> Vec<Self> {
        state.all("policyassignments").values().filter_map(|one| Self::new(state, one)).collect()
    }

    fn context<'a>(&'a self, machine: &'a Value) -> Context<'a> {
        Context { parameters: &self.parameters, assignment_id: text(&self.assignment["id"]), machine }
    }

    fn details(&self) -> &Value {
        &self.definition["policyRule"]["then"]["details"]
    }

    /// Gives one machine its policy state, and an auditing guest assignment if it has none.
    fn evaluate(&self, state: &mut State, machine: &Value) -> Result<(), String> {
        let (id, context) = (text(&machine["id"]), self.context(machine));
        if !rule::holds(&self.definition["policyRule"]["if"], machine, context)? {
            return Ok(());
        }
        let compliance = if is_exempt(state, &self.id, id) {
            "Exempt"
        } else {
            let guest = guest_id(id, text(&context.resolve(&self.details()["name"])?));
            if state.get(&guest).is_none() || state.settings.refresh_guests {
                let mut package = self.package_from_metadata();
                if let Some(old) = state.get(&guest) {
                    package["assignmentType"] =
                        old["properties"]["guestConfiguration"]["assignmentType"].clone();
                }
                self.write_guest(state, &guest, machine, package);
            }
            let guest = state.get(&guest).expect("it was just written");
            let exists = rule::holds(&self.details()["existenceCondition"], guest, context)?;
            if exists { "Compliant" } else { "NonCompliant" }
        };
        let record = json!({
            "timestamp": now(), "resourceId": id.to_lowercase(), "policyAssignmentId": self.id,
            "policyDefinitionId": text(&self.assignment["properties"]["policyDefinitionId"]).to_lowercase(),
            "policyAssignmentName": name_of(&self.id), "policyAssignmentScope": scope_of(&self.id),
            "policyDefinitionAction": text(&self.definition["policyRule"]["then"]["effect"]).to_lowercase(),
            "subscriptionId": segment(id, "subscriptions"), "resourceGroup": segment(id, "resourceGroups"),
            "resourceType": machine["type"], "resourceLocation": machine["location"],
            "isCompliant": compliance == "Compliant", "complianceState": compliance,
        });
        state.policy_states.insert((self.id.clone(), id.to_lowercase()), record);
        Ok(())
    }

    fn package_from_metadata(&self) -> Value {
        let metadata = &self.definition["metadata"]["guestConfiguration"];
        let copied =
            ["name", "version", "contentType", "contentUri", "contentHash", "contentManagedIdentity"];
        let mut package: Value =
            copied.iter().filter_map(|key| Some((*key, metadata.get(key)?.clone()))).collect();
        package["assignmentType"] = "Audit".into();
        package["configurationParameter"] = members(&metadata["configurationParameter"])
            .map(
                |(parameter, target)| json!({ "name": target, "value": member(&self.parameters, parameter) }),
            )
            .collect();
        package
    }

    fn write_guest(&self, state: &mut State, id: &str, machine: &Value, package: Value) {
        put_guest(state, id, &machine["location"], package);
        state.guest_owners.insert(id.to_lowercase(), self.id.clone());
    }

    /// Runs the rule's deployment on one machine.
    fn deploy(&self, state: &mut State, machine: &Value) -> Result<(), String> {
        let deployment = &self.details()["deployment"]["properties"];
        let given = self.context(machine).resolve(&deployment["parameters"])?;
        let parameters =
            members(&given).map(|(name, given)| (name.clone(), given["value"].clone())).collect();
        let context = Context { parameters: &parameters, ..self.context(machine) };
        for resource in items(&deployment["template"]["resources"]) {
            let resource = context.resolve(resource)?;
            if resource["condition"] != false {
                if !text(&resource["type"])
                    .to_lowercase()
                    .starts_with(&(text(&machine["type"]).to_lowercase() + "/"))
                {
                    return Err(format!("{} is deployed to a {}", resource["type"], machine["type"]));
                }
                let id = guest_id(text(&machine["id"]), name_of(text(&resource["name"])));
                self.write_guest(state, &id, machine, resource["properties"]["guestConfiguration"].clone());
            }
        }
        Ok(())
    }
}

fn guest_id(machine: &str, name: &str) -> String {
    format!("{machine}/providers/{GUEST_TYPE}/{name}")
}

/// Writes a guest assignment. One that changes is pending, but keeps its last report until the agent runs.
pub fn put_guest(state: &mut State, id: &str, location: &Value, package: Value) -> Value {
    let mut properties = state.get(id).map_or_else(
        || json!({ "lastComplianceStatusChecked": null, "latestReportId": null }),
        |old| old["properties"].clone(),
    );
    if properties["guestConfiguration"] != package {
        let pairs: Vec<_> = items(&package["configurationParameter"])
            .iter()
            .map(|pair| format!("{}={}", text(&pair["name"]), text(&pair["value"])))
            .collect();
        let pairs = pairs.join(",");
        properties["assignmentHash"] =
            format!("{}.{:X}", text(&package["contentHash"]), Sha256::digest(&pairs)).into();
        properties["parameterHash"] = STANDARD.encode(pairs).into();
        properties["complianceStatus"] = "Pending".into();
        properties["provisioningState"] = "Succeeded".into();
        properties["targetResourceId"] = scope_of(id).into();
        if text(&package["assignmentType"]).starts_with("Apply") {
            state.enforced.insert(scope_of(id).to_lowercase());
        }
        properties["guestConfiguration"] = package;
    }
    state.put(id, json!({ "location": location, "properties": properties }))
}

fn is_exempt(state: &State, assignment: &str, machine: &str) -> bool {
    state.all("policyexemptions").values().any(|exemption| {
        let properties = &exemption["properties"];
        text(&properties["policyAssignmentId"]).eq_ignore_ascii_case(assignment)
            && state.contains(scope_of(text(&exemption["id"])), machine)
            && properties["expiresOn"].as_str().is_none_or(|end| end > now().as_str())
    })
}

/// The machines below `scope` that an assignment reaches.
fn reached(state: &State, assignment: &Value, scope: &str) -> Vec<Value> {
    let excluded = items(&assignment["properties"]["notScopes"]);
    let selectors = items(&assignment["properties"]["resourceSelectors"]);
    let selects = |selector: &Value, machine: &Value| {
        let value = text(&machine[if selector["kind"] == "resourceLocation" { "location" } else { "type" }]);
        let listed = |key| items(&selector[key]).iter().any(|item| text(item).eq_ignore_ascii_case(value));
        if selector["in"].is_array() { listed("in") } else { !listed("notIn") }
    };
    let reaches = |machine: &&Value| {
        let id = text(&machine["id"]);
        state.contains(scope, id)
            && state.contains(scope_of(text(&assignment["id"])), id)
            && !excluded.iter().any(|scope| state.contains(text(scope), id))
            && (selectors.is_empty()
                || selectors
                    .iter()
                    .any(|set| items(&set["selectors"]).iter().all(|one| selects(one, machine))))
    };
    MACHINE_KINDS.iter().flat_map(|kind| state.all(kind).values()).filter(reaches).cloned().collect()
}

/// Evaluates every assignment on the machines below `scope`. A rule that it cannot run fails the test.
pub fn evaluate(state: &mut State, scope: &str) {
    let bound = Bound::all(state);
    let mut states = std::mem::take(&mut state.policy_states);
    states.retain(|(_, machine), _| !state.contains(scope, machine));
    state.policy_states = states;
    for bound in bound {
        for machine in reached(state, &bound.assignment, scope) {
            bound
                .evaluate(state, &machine)
                .unwrap_or_else(|why| panic!("cannot evaluate {}: {why}", bound.id));
        }
    }
}

pub fn remediate_all(state: &mut State) {
    deploy_where(state, |_| true);
}

/// Whether `DoNotEnforce` holds this back is not known, so it does not.
pub fn apply_automatically(state: &mut State) {
    deploy_where(state, |bound| member(&bound.parameters, "EnableAutoRemediation") == "true");
}

fn deploy_where(state: &mut State, wanted: impl Fn(&Bound) -> bool) {
    evaluate(state, "");
    for bound in Bound::all(state).iter().filter(|it| it.details()["deployment"].is_object() && wanted(it)) {
        for machine in not_compliant(state, &bound.assignment, "") {
            bound.deploy(state, &machine).unwrap_or_else(|why| panic!("cannot deploy {}: {why}", bound.id));
        }
    }
}

/// Whether the rule of some assignment selects a machine that is not exempt from it.
pub fn is_assigned(state: &State, machine: &str) -> bool {
    Bound::all(state).iter().filter(|bound| !is_exempt(state, &bound.id, machine)).any(|bound| {
        let selects = |it: &Value| rule::holds(&bound.definition["policyRule"]["if"], it, bound.context(it));
        reached(state, &bound.assignment, machine).iter().any(|it| selects(it) == Ok(true))
    })
}

/// The machines that the last evaluation found wanting.
fn not_compliant(state: &State, assignment: &Value, scope: &str) -> Vec<Value> {
    let mut machines = reached(state, assignment, scope);
    machines.retain(|machine| {
        let key = (text(&assignment["id"]).to_lowercase(), text(&machine["id"]).to_lowercase());
        state.policy_states.get(&key).is_some_and(|record| record["complianceState"] == "NonCompliant")
    });
    machines
}

fn lacks_prerequisite(state: &State, vm: &Value, reference: &str) -> bool {
    let identity = text(&vm["identity"]["type"]);
    let os = machine::os_of(vm);
    vm["type"] == "Microsoft.Compute/virtualMachines"
        && match reference {
            "prerequisite_addsystemidentitywhennone" => matches!(identity, "" | "None"),
            "prerequisite_addsystemidentitywhenuser" => identity == "UserAssigned",
            _ => {
                reference.ends_with(&os.to_lowercase())
                    && state.get(&format!("{}/extensions/AzurePolicyfor{os}", text(&vm["id"]))).is_none()
            }
        }
}

/// Runs a remediation task with these properties, and returns each machine's id and outcome.
pub fn remediate(
    state: &mut State,
    assignment: &Value,
    scope: &str,
    task: &Value,
) -> Vec<(String, Result<(), String>)> {
    let bound = Bound::new(state, assignment);
    let reference = text(&task["policyDefinitionReferenceId"]);
    let (mut machines, roles) = match &bound {
        Some(bound) => {
            (not_compliant(state, assignment, scope), bound.details()["roleDefinitionIds"].clone())
        }
        None => (reached(state, assignment, scope), json!([CONTRIBUTOR])),
    };
    machines.retain(|machine| bound.is_some() || lacks_prerequisite(state, machine, reference));
    machines.truncate(task["resourceCount"].as_u64().unwrap_or(500) as usize);
    let grants: Vec<_> = state
        .all("roleassignments")
        .values()
        .map(|role| role["properties"].clone())
        .filter(|grant| grant["principalId"] == assignment["identity"]["principalId"])
        .collect();
    let mut run = |machine: &Value| {
        let id = text(&machine["id"]);
        let allowed = items(&roles).iter().all(|role| {
            grants.iter().any(|grant| {
                name_of(text(&grant["roleDefinitionId"])) == name_of(text(role))
                    && state.contains(text(&grant["scope"]), id)
            })
        });
        let outcome = match &bound {
            _ if !allowed => Err("The assignment's identity lacks a role that the deployment needs.".into()),
            _ if state.deployment_errors.contains_key(&id.to_lowercase()) => {
                Err(state.deployment_errors[&id.to_lowercase()].clone())
            }
            Some(bound) => bound.deploy(state, machine),
            None if !machine::is_running(machine) => {
                Err("Cannot modify extensions in the VM when the VM is not running.".into())
            }
            None => {
                let add = if reference.contains("identity") {
                    machine::add_system_identity
                } else {
                    machine::add_extension
                };
                add(state, id);
                Ok(())
            }
        };
        (id.to_owned(), outcome)
    };
    let allowed_failures =
        task["failureThreshold"]["percentage"].as_f64().unwrap_or(1.0) * machines.len() as f64;
    let mut outcomes: Vec<(String, Result<(), String>)> = Vec::new();
    for batch in machines.chunks(task["parallelDeployments"].as_u64().unwrap_or(10) as usize) {
        outcomes.extend(batch.iter().map(&mut run));
        if outcomes.iter().filter(|(_, outcome)| outcome.is_err()).count() as f64 > allowed_failures {
            break;
        }
    }
    outcomes
}
