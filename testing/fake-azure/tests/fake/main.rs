//! The fake is only worth testing against if it behaves as Azure is documented to.

use std::time::Duration;

use dscc_fake_azure::http::{Request, Response};
use dscc_fake_azure::{FakeAzure, Fault, Machine, Report, SCOPE, SUBSCRIPTION, When};
use serde_json::{Value, json};

const GUEST_CONTRIBUTOR: &str =
    "/providers/Microsoft.Authorization/roleDefinitions/088ab73d-1256-47ae-bea9-9de8e7131f31";

fn policy(kind: &str, name: &str) -> String {
    format!("{SCOPE}/providers/Microsoft.Authorization/{kind}/{name}")
}

fn put(azure: &FakeAzure, id: &str, version: &str, body: Value) -> Response {
    azure.request("PUT", &format!("{id}?api-version={version}"), Some(&body))
}

fn code(response: &Response) -> Value {
    response.json()["error"]["code"].take()
}

fn graph(azure: &FakeAzure, query: &str, token: &Value) -> Value {
    let mut body = json!({ "subscriptions": [SUBSCRIPTION], "query": query, "options": { "$top": 1000 } });
    if token.is_string() {
        body["options"]["$skipToken"] = token.clone();
    }
    azure
        .request("POST", "/providers/Microsoft.ResourceGraph/resources?api-version=2022-10-01", Some(&body))
        .json()
}

fn audit_definition(parameters: &[&str]) -> Value {
    let uses: Vec<_> = parameters
        .iter()
        .map(|name| json!({ "value": format!("[parameters('{name}')]"), "equals": "" }))
        .collect();
    let declared: Value = parameters.iter().map(|name| (*name, json!({ "type": "string" }))).collect();
    json!({ "properties": {
        "parameters": declared, "policyRule": { "if": { "allOf": uses }, "then": { "effect": "audit" } },
    } })
}

#[test]
fn a_policy_from_microsofts_generator_reaches_machines_and_the_traffic_matches_the_specifications() {
    let Some(file) = dscc_testkit::reference("microsoft-output/policy/Linux-ApplyAndAutoCorrect-params.json")
    else {
        return;
    };
    let Some(azure) = FakeAzure::without_storage() else { return };
    let source = std::fs::read_to_string(file).unwrap();
    let properties =
        serde_json::from_str::<Value>(source.trim_start_matches('\u{feff}')).unwrap()["properties"].take();
    let linux = azure.add_machine(Machine::linux("web1"));
    let exempt = azure.add_machine(Machine::linux("web2"));
    azure.add_machine(Machine::windows("win1"));
    azure.configure(|settings| (settings.principal_delay, settings.operation_polls) = (1, 1));

    let (definition, assignment) = (policy("policyDefinitions", "d"), policy("policyAssignments", "a"));
    let stored = put(&azure, &definition, "2023-04-01", json!({ "properties": properties }));
    assert_eq!(stored.status, 201, "{}", stored.json());
    let body = json!({
        "location": "uksouth", "identity": { "type": "SystemAssigned" },
        "properties": { "policyDefinitionId": definition, "parameters": { "line": { "value": "a" } } },
    });
    let principal = put(&azure, &assignment, "2023-04-01", body).json()["identity"]["principalId"].take();
    let role = policy("roleAssignments", "11111111-1111-4111-8111-111111111111");
    let grant = json!({ "properties": { "principalId": principal, "roleDefinitionId": GUEST_CONTRIBUTOR } });
    assert_eq!(code(&put(&azure, &role, "2022-04-01", grant.clone())), "PrincipalNotFound");
    assert_eq!(put(&azure, &role, "2022-04-01", grant.clone()).status, 201);
    assert_eq!(put(&azure, &role.replace("1111-4", "2222-4"), "2022-04-01", grant).status, 409);
    let exemption = format!("{exempt}/providers/Microsoft.Authorization/policyExemptions/e");
    let waiver = json!({ "properties": { "policyAssignmentId": assignment, "exemptionCategory": "Waiver" } });
    assert_eq!(put(&azure, &exemption, "2022-07-01-preview", waiver).status, 201);

    azure.evaluate();
    let mode = || {
        azure.list("guestConfigurationAssignments")[0]["properties"]["guestConfiguration"]["assignmentType"]
            .take()
    };
    assert_eq!(mode(), "Audit");
    let task = format!("{SCOPE}/providers/Microsoft.PolicyInsights/remediations/r?api-version=2021-10-01");
    azure.request("PUT", &task, Some(&json!({ "properties": { "policyAssignmentId": assignment } })));
    let poll = || azure.request("GET", &task, None).json()["properties"]["provisioningState"].take();
    assert_eq!([poll(), poll()], ["Accepted", "Succeeded"]);
    assert_eq!(mode(), "ApplyAndAutoCorrect");

    azure.run_agents(|_| Some(Report::compliant()));
    let states = format!("{SCOPE}/providers/Microsoft.PolicyInsights/policyStates/latest");
    let started = azure.request("POST", &format!("{states}/triggerEvaluation?api-version=2019-10-01"), None);
    let poll = || azure.request("GET", started.header("location").unwrap(), None).status;
    assert_eq!([poll(), poll()], [202, 200]);
    let found = azure.request("POST", &format!("{states}/queryResults?api-version=2019-10-01"), None).json();
    assert_eq!(
        [&found["value"][0]["complianceState"], &found["value"][1]["complianceState"]],
        ["Compliant", "Exempt"]
    );
    let rows = graph(
        &azure,
        "guestconfigurationresources | project target = properties.targetResourceId",
        &Value::Null,
    );
    assert_eq!(rows["data"], json!([{ "target": linux }]));
    let guests = format!("{linux}/providers/Microsoft.GuestConfiguration/guestConfigurationAssignments");
    assert_eq!(azure.request("GET", &format!("{guests}?api-version=2024-04-05"), None).status, 200);

    let delete = |id: &str| azure.request("DELETE", &format!("{id}?api-version=2023-04-01"), None).status;
    assert_eq!(
        [delete(&definition), delete(&assignment), delete(&definition), delete(&definition)],
        [400, 200, 200, 204]
    );
    assert!(azure.list("guestConfigurationAssignments").is_empty());
    assert_eq!(azure.list("roleAssignments").len(), 1, "a role outlives its identity");

    // One bad request shows that the validator looks.
    let mut bad = audit_definition(&[]);
    bad["properties"]["colour"] = "red".into();
    put(&azure, &policy("policyDefinitions", "bad"), "2023-04-01", bad);
    let Some(problems) = azure.openapi_problems() else { return };
    assert!(
        !problems.is_empty() && problems.iter().all(|problem| problem.contains("colour")),
        "{problems:#?}"
    );
}

#[test]
fn a_definition_is_changed_on_the_way_in_and_never_loses_a_parameter() {
    let Some(azure) = FakeAzure::without_storage() else { return };
    let id = policy("policyDefinitions", "d");
    let stored = put(&azure, &id, "2023-04-01", audit_definition(&["port"])).json();
    assert_eq!(stored["properties"]["parameters"]["port"]["type"], "String");
    assert!(stored["properties"]["metadata"]["createdOn"].is_string());
    assert_eq!(
        code(&put(&azure, &id, "2023-04-01", audit_definition(&["sshPort"]))),
        "InvalidPolicyParameterUpdate"
    );
    let mut unused = audit_definition(&["port"]);
    unused["properties"]["parameters"]["spare"] = json!({ "type": "string" });
    assert_eq!(code(&put(&azure, &id, "2023-04-01", unused)), "UnusedPolicyParameters");
}

#[test]
fn a_definition_must_be_above_its_assignment() {
    let Some(azure) = FakeAzure::without_storage() else { return };
    let group = azure.add_management_group("other", "root");
    let definition = format!("{group}/providers/Microsoft.Authorization/policyDefinitions/d");
    put(&azure, &definition, "2023-04-01", audit_definition(&[]));
    let assign = || {
        let body = json!({ "properties": { "policyDefinitionId": definition } });
        put(&azure, &policy("policyAssignments", "a"), "2023-04-01", body)
    };
    assert_eq!(code(&assign()), "InvalidCreatePolicyAssignmentRequest");
    azure.add_subscription(SUBSCRIPTION, "other");
    assert_eq!(assign().status, 201);
}

#[test]
fn resource_graph_pages_only_an_ordered_query_with_ids() {
    let Some(azure) = FakeAzure::without_storage() else { return };
    for name in ["a", "b", "c"] {
        azure.add_machine(Machine::linux(name).tag("it's", name));
    }
    azure.configure(|settings| settings.graph_page_size = 2);
    let machines = "Resources | where type in~ ('Microsoft.Compute/virtualMachines') and not(name == 'x')";
    let query = format!(r"{machines} | project id, tag = toupper(tags['it\'s']) | order by id asc");
    let first = graph(&azure, &query, &Value::Null);
    let second = graph(&azure, &query, &first["$skipToken"]);
    assert_eq!((&first["totalRecords"], &second["data"][0]["tag"]), (&json!(3), &json!("C")));
    assert!(second["$skipToken"].is_null());
    assert_eq!(graph(&azure, &format!("{machines} | project name"), &Value::Null)["resultTruncated"], "true");
    let refusal = graph(&azure, "Resources | summarize count()", &Value::Null);
    assert_eq!(refusal["error"]["details"][0]["code"], "InvalidQuery");
}

#[test]
fn faults_meet_the_requests_that_they_name() {
    let Some(azure) = FakeAzure::without_storage() else { return };
    let get = || azure.request("GET", &format!("{SCOPE}?api-version=2022-12-01"), None).status;
    azure.inject(When::Nth(2), Fault::Throttle(1));
    azure.inject(When::From(4), Fault::Status(500));
    assert_eq!([get(), get(), get(), get(), get()], [200, 429, 200, 500, 500]);
    assert!(!azure.wait_for_hang(Duration::ZERO));
    azure.clear_faults();
    azure.forbid("GET", "subscriptions");
    assert_eq!(get(), 403);
}

#[test]
fn each_fake_has_its_own_account_in_azurite() {
    let (Some(one), Some(other)) = (FakeAzure::start(), FakeAzure::start()) else { return };
    one.put_blob("packages", "a.zip", b"bytes");
    assert_eq!(one.download("https://acmeops.blob.core.windows.net/packages/a.zip").unwrap(), b"bytes");
    assert_eq!((one.blobs("packages"), other.blobs("packages")), (vec!["a.zip".to_owned()], vec![]));
    let again = Request::new("PUT", "/packages/a.zip").with_header("x-ms-blob-type", "BlockBlob");
    assert_eq!(one.storage(again.with_header("if-none-match", "*")).status, 409);
}

#[test]
fn programs_started_after_it_see_loopback_only() {
    let Some(azure) = FakeAzure::without_storage() else { return };
    let output = azure.command("ip").args(["-oneline", "link", "show", "up"]).output().unwrap();
    let links = String::from_utf8(output.stdout).unwrap();
    assert!(links.starts_with("1: lo:") && links.lines().count() == 1, "{links}");
}
