//! What Azure would refuse half-way is refused before the first write.

use dscc_fake_azure::http::{Request, Response};
use dscc_fake_azure::{Fault, ROOT_GROUP, SCOPE, SUBSCRIPTION, When};
use serde_json::json;

use crate::world::{CONTAINER, World};

#[test]
fn a_definition_must_be_above_its_assignment() {
    let Some(mut world) = World::new() else { return };
    let corp = world.azure.add_management_group("corp", ROOT_GROUP);
    world.edit(r#""$SCOPE""#, &format!(r#""{corp}""#));
    world.snapshot("definition_not_above", &world.run(&["plan"]));
    world.assert_refused(&["workspaces", "not within"]);
    world.azure.add_subscription(SUBSCRIPTION, "corp");
    world.converge();
}

#[test]
fn a_value_for_an_undeclared_parameter_fails_before_any_request() {
    let Some(mut world) = World::new() else { return };
    world.edit("{ banner = ", "{ configurationUrl = ");
    world.assert_refused(&["configurationUrl", "main.dsc"]);
    assert!(world.azure.exchanges().is_empty());
}

#[test]
fn a_provider_must_be_registered() {
    let Some(world) = World::new() else { return };
    world.azure.set_registered(SUBSCRIPTION, "Microsoft.GuestConfiguration", false);
    world.assert_refused(&["az provider register --namespace Microsoft.GuestConfiguration", SUBSCRIPTION]);
}

#[test]
fn what_the_source_names_must_exist() {
    let Some(mut world) = World::new() else { return };
    let gone = Fault::Reply(Response::error(404, "ResourceGroupNotFound", "no such group"));
    world
        .azure
        .inject(When::Matching { method: "GET", path: "/resourceGroups/research", times: usize::MAX }, gone);
    let machine = "$SCOPE/resourceGroups/research/providers/Microsoft.Compute/virtualMachines/ghost";
    world.set("assignment", &format!(r#"exempt = [{{ scope = "{machine}", reason = "Typo" }}]"#));
    let identity =
        "$SCOPE/resourceGroups/ops/providers/Microsoft.ManagedIdentity/userAssignedIdentities/nobody";
    world.set("azure", &format!(r#"identity = "{identity}""#));
    world.assert_refused(&[
        "research, which does not exist",
        "ghost, which does not exist",
        "nobody does not exist",
    ]);
}

#[test]
fn enforcing_assignments_that_conflict_across_a_hierarchy_are_refused() {
    let Some(mut world) = World::new() else { return };
    let labs = world.azure.add_management_group("labs", ROOT_GROUP);
    world.edit(r#""$SCOPE""#, &format!(r#""/providers/Microsoft.Management/managementGroups/{ROOT_GROUP}""#));
    world.append(&format!(
        r#"configuration Rival {{
          platform = "linux", version = "1.0.0"
          File other {{ path = "$DIR/motd", content = "rival" }}
        }}
        assignment rival {{ configuration = Rival, scope = "{labs}", mode = "apply_once" }}"#
    ));
    world.plan();
    world.azure.add_subscription(SUBSCRIPTION, "labs");
    world.assert_refused(&["workspaces", "rival", "motd"]);
}

#[test]
fn an_altered_blob_is_reported_and_never_overwritten() {
    let Some(world) = World::deployed() else { return };
    let name = world.azure.blobs(CONTAINER).remove(0);
    let mut altered = world.azure.blob(CONTAINER, &name).unwrap();
    *altered.last_mut().unwrap() ^= 1;
    for bytes in [&altered[..], &altered[..10], b""] {
        world.azure.put_blob(CONTAINER, &name, bytes);
        world.assert_refused(&[&name, "never overwrites"]);
    }
}

#[test]
fn a_blob_that_appears_after_the_plan_is_verified_before_anything_points_to_it() {
    let Some(world) = World::new() else { return };
    let name = crate::world::text(&world.plan().change("package")["name"]).to_owned();
    world.azure.put_blob(CONTAINER, &name, b"not the package");
    world.azure.inject(When::Matching { method: "GET", path: ".zip", times: 2 }, Fault::Status(404));
    world.run(&["deploy", "--yes"]).exits(1).says("never overwrites");
    assert_eq!(world.azure.blob(CONTAINER, &name).unwrap(), b"not the package");
    assert!(world.azure.list("policyDefinitions").is_empty());
}

#[test]
fn a_public_container_is_refused() {
    let Some(world) = World::new() else { return };
    let create = Request::new("PUT", &format!("/{CONTAINER}?restype=container"));
    assert_eq!(world.azure.storage(create.with_header("x-ms-blob-public-access", "blob")).status, 201);
    world.assert_refused(&["anonymous access"]);
}

#[test]
fn a_full_scope_is_refused() {
    let Some(world) = World::new() else { return };
    for n in 0..200 {
        let id = format!(
            "{SCOPE}/resourceGroups/research/providers/Microsoft.Authorization/policyAssignments/a{n}"
        );
        world.azure.put(&id, json!({ "properties": {} }));
    }
    world.assert_refused(&["201 policy assignments"]);
}

#[test]
fn a_project_without_an_azure_block_has_nothing_to_deploy() {
    let Some(mut world) = World::new() else { return };
    world.write(crate::world::SOURCE.split("azure {").next().unwrap());
    for command in ["plan", "deploy", "destroy", "enroll", "machines"] {
        world.run(&[command]).exits(1).says("no `azure` block");
    }
    assert!(world.azure.exchanges().is_empty());
}

#[test]
fn an_api_version_that_the_cloud_lacks_does_not_mean_that_nothing_is_there() {
    for kind in ["policyAssignments", "policyExemptions", "roleAssignments", "remediations"] {
        let Some(world) = World::deployed() else { return };
        world.azure.drop_api_version(kind);
        world.assert_refused(&["InvalidResourceType"]);
        world.run(&["destroy", "--yes"]).exits(1).says("InvalidResourceType");
        world.assert_no_writes();
    }
}
