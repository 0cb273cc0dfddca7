//! Nothing without the project's mark is changed.

use std::process::Stdio;
use std::time::Duration;

use dscc_fake_azure::{Fault, ROOT_GROUP, SCOPE, STORAGE_ACCOUNT, When};
use serde_json::{Value as Json, json};

use crate::world::{CONTAINER, DeployOutcome, World, text};

const GROUP: &str = "/resourceGroups/research/providers/Microsoft.Authorization";

#[test]
fn other_peoples_objects_are_listed_as_unowned_and_survive_destroy() {
    let Some(world) = World::deployed() else { return };
    let id = format!("{SCOPE}{GROUP}/policyAssignments/theirs");
    world.azure.put(&id, json!({ "properties": { "policyDefinitionId": "/providers/x/y/z" } }));
    // Duplicating in the portal copies the mark too.
    let definition = world.only("policyDefinitions");
    world
        .azure
        .put(&format!("{}-copy", text(&definition["id"])), json!({ "properties": definition["properties"] }));
    let mut guest = world.only("guestConfigurationAssignments");
    let other_guest =
        text(&guest["id"]).replace("web1", "db1").replace(text(&guest["name"]), "Workspace$pidtheirs");
    world.azure.put(&other_guest, json!({ "properties": guest["properties"].take() }));
    world.azure.put_blob(CONTAINER, "theirs.zip", b"theirs");

    let plan = world.run(&["plan", "--format", "json"]).exits(0).json();
    assert_eq!(plan["unowned"], json!([id]));
    assert!(plan["notes"].to_string().contains(&other_guest));
    world.run(&["destroy", "--yes", "--delete-packages"]).exits(0).says("is kept");
    assert_eq!(world.only("policyAssignments")["name"], "theirs");
    assert!(text(&world.only("policyDefinitions")["id"]).ends_with("-copy"));
    assert_eq!(world.guests().len(), 1);
    assert_eq!(world.azure.blobs(CONTAINER).len(), 2, "theirs, and the one that the copy points to");
    world.azure.remove(text(&world.only("policyDefinitions")["id"]));
    world.run(&["destroy", "--yes", "--delete-packages"]).exits(0);
    assert_eq!(world.azure.blobs(CONTAINER), ["theirs.zip"]);
}

#[test]
fn two_projects_at_one_scope_leave_each_other_alone() {
    let Some(mut world) = World::deployed() else { return };
    let first = world.azure.snapshot();
    world.edit(r#""research""#, r#""teaching""#);
    world.edit(r#""packages""#, r#""teaching""#);
    assert!(world.converge().summary().iter().all(|change| change.starts_with("create")));
    world.run(&["destroy", "--yes"]).exits(0);
    assert_eq!(world.azure.snapshot(), first);
}

#[test]
fn a_package_that_another_project_uses_outlives_the_project_that_uploaded_it() {
    let Some(mut world) = World::deployed() else { return };
    let first = std::fs::read_to_string(world.dir().join("main.dsc")).unwrap();
    let package = world.azure.blobs(CONTAINER);
    // In another subscription, where the first project does not look.
    let other = world.azure.add_subscription("00000000-0000-4000-8000-000000000002", ROOT_GROUP);
    world.edit(r#""research""#, r#""teaching""#);
    world.edit("$SCOPE/resourceGroups/research", &other);
    world.edit("$SCOPE", &other);
    assert!(world.converge().reasons("package").contains("another project uploaded"));

    let purge = |project: &str| world.run(&["destroy", "--yes", "--delete-packages", project]).exits(0);
    world.project.write("first/main.dsc", first);
    purge("first").says("somebody else uses it");
    world.assert_settled();
    purge(".");
    assert_eq!(world.azure.blobs(CONTAINER), package);
    purge("first");
    assert_eq!(world.azure.blobs(CONTAINER), [""; 0]);
}

#[test]
fn a_blob_that_arrives_after_the_plan_keeps_its_container() {
    let Some(world) = World::deployed() else { return };
    world.azure.inject(When::Matching { method: "DELETE", path: "policyDefinitions", times: 1 }, Fault::Hang);
    let mut command = world.command(&["destroy", "--yes", "--delete-packages"]);
    let mut destroy = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    assert!(world.azure.wait_for_hang(Duration::from_secs(120)));
    world.azure.put_blob(CONTAINER, "theirs.zip", b"theirs");
    world.azure.clear_faults();
    assert!(destroy.wait().unwrap().success());
    assert_eq!(world.azure.blobs(CONTAINER), ["theirs.zip"]);
}

#[test]
fn a_name_clash_is_an_error() {
    let Some(world) = World::deployed() else { return };
    for (kind, word) in [("policyAssignments", "the assignment"), ("policyDefinitions", "the definition")] {
        let object = world.only(kind);
        world.azure.edit(text(&object["id"]), |it| it["properties"]["metadata"] = json!({}));
        world.assert_refused(&[word, text(&object["name"]), "it has no mark"]);
    }
}

#[test]
fn what_terraform_or_a_newer_dscc_made_is_not_taken_over() {
    let Some(world) = World::deployed() else { return };
    let id = world.only("policyDefinitions")["id"].clone();
    let mark = |key: &str, value: Json| {
        world.azure.edit(text(&id), |it| it["properties"]["metadata"]["dscc"][key] = value)
    };
    mark("owner", "terraform".into());
    world.assert_refused(&["Terraform"]);
    mark("format", 99.into());
    world.assert_refused(&["newer dscc"]);
}

#[test]
fn a_definition_that_somebody_else_assigned_is_not_deleted_half_way() {
    let Some(world) = World::deployed() else { return };
    let properties = json!({ "policyDefinitionId": world.only("policyDefinitions")["id"] });
    world.azure.put(&format!("{SCOPE}{GROUP}/policyAssignments/theirs"), json!({ "properties": properties }));
    world.run(&["destroy", "--yes"]).exits(1).says_all(&["somebody else's assignment", "theirs"]);
    world.assert_no_writes();
}

#[test]
fn access_that_somebody_else_granted_is_accepted_and_never_revoked() {
    let Some(mut world) = World::new() else { return };
    let web1 = world.azure.get(&crate::world::workspace("web1").id()).unwrap();
    let body = json!({ "properties": {
        "principalId": web1["identity"]["principalId"],
        "roleDefinitionId": "/providers/Microsoft.Authorization/roleDefinitions/2a2b9908-6ea1-4ae2-8e65-a410df84e7d1",
    }});
    let name = "11111111-1111-4111-8111-111111111111";
    let target = format!(
        "{STORAGE_ACCOUNT}/providers/Microsoft.Authorization/roleAssignments/{name}?api-version=2022-04-01"
    );
    assert_eq!(world.azure.request("PUT", &target, Some(&body)).status, 201);

    assert!(!world.converge().summary().contains(&"create access".to_owned()));
    world.set("azure", r#"trust = { names = ["db1"] }"#);
    world.run(&["plan"]).exits(0).says("can still read the packages");
    world.run(&["destroy", "--yes"]).exits(0);
    assert_eq!(world.only("roleAssignments")["name"], name);
}
