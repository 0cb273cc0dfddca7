use serde_json::{Value as Json, json};

use super::*;
use crate::{Problem, Properties, Value};

const ACCOUNT: &str =
    "/subscriptions/s/resourceGroups/ops/providers/Microsoft.Storage/storageAccounts/acmeops";
const IDENTITY: &str =
    "/subscriptions/s/resourceGroups/ops/providers/Microsoft.ManagedIdentity/userAssignedIdentities/i";

fn properties(base: Json, changes: Json) -> Properties {
    let entries = [base, changes].into_iter().flat_map(|json| json.as_object().cloned().unwrap());
    entries.map(|(name, json)| (name, Value::from_json(&json))).collect()
}

fn azure(changes: Json) -> Result<Azure, Vec<Problem>> {
    let base = json!({ "project": "web", "scope": "/subscriptions/s", "location": "UK South", "storage_account": ACCOUNT });
    Azure::check(&properties(base, changes))
}

fn assignment(azure: &Azure, changes: Json) -> Result<Assignment, Vec<Problem>> {
    let properties = properties(json!({ "scope": "/subscriptions/s/resourceGroups/web" }), changes);
    Assignment::check("web", None, PackageRef::Configuration(0), Default::default(), &properties, Some(azure))
}

/// Each case sets one property, which must be the one blamed, in words that include the given ones.
fn assert_refused<T: std::fmt::Debug>(
    check: impl Fn(Json) -> Result<T, Vec<Problem>>,
    cases: &[(&str, Json, &str)],
) {
    for (property, value, words) in cases {
        let problems = check(json!({ *property: value })).unwrap_err();
        assert_eq!(problems.len(), 1, "{problems:?}");
        assert_eq!(problems[0].property.as_deref(), Some(*property));
        assert!(problems[0].message.contains(words), "{problems:?}");
    }
}

#[test]
fn the_defaults_change_nothing_and_cost_nothing() {
    let azure = azure(json!({})).unwrap();
    assert_eq!(
        (&azure.identity, azure.prerequisites, &*azure.location),
        (&Identity::System, false, "uksouth")
    );
    assert_eq!(azure.blob_endpoint(), "https://acmeops.blob.core.windows.net");
    assert_eq!(azure.container_id().as_str(), format!("{ACCOUNT}/blobServices/default/containers/dscc-web"));
    let assignment = assignment(&azure, json!({})).unwrap();
    assert_eq!((assignment.mode, assignment.arc, assignment.scale_sets), (Mode::Audit, false, false));
}

#[test]
fn projects_with_like_names_get_valid_containers_of_their_own() {
    let longest = "X".repeat(limits::PROJECT_NAME);
    let names = ["a-b", "a_b", "A-b", "a--b", "a-b-", &longest];
    let containers = names.map(|name| azure(json!({ "project": name })).unwrap().container);
    assert_eq!(containers.iter().collect::<std::collections::BTreeSet<_>>().len(), names.len());
    containers
        .iter()
        .for_each(|container| assert!(azure(json!({ "container": container })).is_ok(), "{container}"));
}

#[test]
fn a_bad_azure_property_is_named() {
    let servicenow = |fields: Json| json!({ "servicenow": fields });
    assert_refused(
        azure,
        &[
            ("project", json!("a/b"), "valid name for a project"),
            ("project", json!("x".repeat(49)), "48 characters"),
            ("scope", json!("/subscriptions/s/resourceGroups/g"), "is a resource group"),
            ("scope", json!("/subscriptions/"), "not an Azure id"),
            ("location", json!("uk/south"), "region"),
            ("storage_account", json!("acmeops"), "Microsoft.Storage/storageAccounts/NAME"),
            ("storage_account", json!(format!("{ACCOUNT}.example.com")), "3 to 24"),
            ("container", json!("Packages"), "lower-case"),
            ("identity", json!("System"), "expected \"system\""),
            ("identity", json!(ACCOUNT), "userAssignedIdentities"),
            ("trust", json!({}), "either"),
            ("trust", json!({ "names": [" "] }), "is empty"),
            ("trust", json!({ "names": ["web*"] }), "whole name"),
            ("trust", servicenow(json!({ "url": "http://cmdb" })), "https://"),
            ("trust", servicenow(json!({ "url": "https://user:password@cmdb" })), "address alone"),
            (
                "trust",
                servicenow(json!({ "url": "https://cmdb", "table": "a/../b" })),
                "valid name for a table",
            ),
            ("trust", servicenow(json!({ "url": "https://cmdb", "query": "a=JavaScript:x" })), "would run"),
        ],
    );
    assert_eq!(azure(json!({ "project": "", "location": "", "scope": null })).unwrap_err().len(), 3);
}

#[test]
fn a_bad_assignment_property_is_named() {
    let azure = azure(json!({})).unwrap();
    let machine =
        |n| format!("/subscriptions/s/resourceGroups/web/providers/Microsoft.Compute/virtualMachines/m{n}");
    let exempt = |reason: &str, until: &str| json!({ "scope": machine(0), "reason": reason, "until": until });
    assert_refused(
        |changes| assignment(&azure, changes),
        &[
            ("scope", json!("/subscriptions/other"), "only at or below"),
            ("scope", json!("/providers/Microsoft.Management/managementGroups/g"), "only at or below"),
            ("scope", json!(machine(0)), "is a resource"),
            ("tags", json!({ "a/b": "x" }), "no machine can have"),
            ("tags", json!({ "role": "x", "Role": "y" }), "twice"),
            ("exclude_tags", json!({ "role": "x".repeat(257) }), "256 characters"),
            ("locations", json!([]), "selects no machine"),
            ("exclude", json!(["/subscriptions/s/resourceGroups/web2"]), "not in the assignment's scope"),
            ("exclude", json!(["/subscriptions/s/resourceGroups/WEB"]), "own scope"),
            ("exclude", (0..401).map(machine).collect(), "400 excluded scopes"),
            ("exempt", json!([exempt(" ", "2030-01-01")]), "needs a reason"),
            ("exempt", json!([exempt(&"x".repeat(513), "2030-01-01")]), "512 characters"),
            ("exempt", json!([exempt("why", "2030-02-30")]), "a real day"),
            ("exempt", json!([exempt("why", "2030-01-01"), exempt("again", "2031-01-01")]), "twice"),
        ],
    );
    assert!(assignment(&azure, json!({ "tags": { "a": "b" }, "exclude_tags": { "A": "B" } })).is_err());
}

#[test]
fn a_shared_identity_goes_with_neither_trust_nor_arc() {
    let names = json!({ "names": ["\u{feff}web1\r", ""] });
    assert_eq!(azure(json!({ "trust": names })).unwrap().trust, Some(Trust::Names(vec!["web1".into()])));
    assert!(azure(json!({ "trust": names, "identity": IDENTITY })).is_err());
    let shared = azure(json!({ "identity": IDENTITY })).unwrap();
    assert_refused(|changes| assignment(&shared, changes), &[("arc", json!(true), "user-assigned")]);
}
