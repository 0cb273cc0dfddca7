//! Who may read the packages.

use dscc_fake_azure::SCOPE;
use serde_json::json;

use crate::world::{DeployOutcome, World, workspace};

#[test]
fn enroll_grants_new_machines_and_changes_nothing_else() {
    let Some(mut world) = World::new() else { return };
    world.run(&["enroll", "--yes"]).exits(1).says("dscc deploy");
    world.deploy();
    world.azure.add_machine(workspace("web2"));
    world.edit("first:", "second:");
    world.azure.clear_exchanges();
    world.snapshot("enroll", &world.run(&["enroll", "--yes"]));
    assert_eq!(world.readers(), ["web1", "web2"]);
    assert_eq!(world.azure.writes().len(), 1);

    // What is deployed still selects these machines, whatever the source now says.
    world.edit(r#"role = "workspace""#, r#"role = "other""#);
    assert_eq!(world.run(&["enroll", "--yes", "--format", "json"]).exits(0).plan().summary(), [""; 0]);
}

#[test]
fn a_rebuilt_machine_gets_new_access_and_its_old_identity_loses_it() {
    let Some(world) = World::deployed() else { return };
    world.azure.add_machine(workspace("web1"));
    let mut done = world.converge().summary();
    done.sort();
    assert_eq!(done, ["create access", "delete access"]);
    assert_eq!(world.readers(), ["web1"]);
}

#[test]
fn a_shared_identity_is_granted_once_and_replaces_the_machines_grants() {
    let Some(mut world) = World::deployed() else { return };
    let identity = world.azure.add_identity("ops", "reader");
    world.set("azure", &format!(r#"identity = "{identity}""#));
    assert!(world.converge().reasons("assignment").contains("the identity changes"));
    assert_eq!(world.readers(), ["reader"]);
    let guest = world.only("guestConfigurationAssignments");
    assert_eq!(guest["properties"]["guestConfiguration"]["contentManagedIdentity"], json!(identity));
}

#[test]
fn moving_to_another_container_leaves_no_access_to_the_old_one() {
    let Some(mut world) = World::deployed() else { return };
    world.edit(r#""packages""#, r#""elsewhere""#);
    world.converge();
    assert_eq!(world.readers(), ["web1"]);
    assert!(!world.azure.snapshot()["roleassignments"].to_string().contains("/packages"));

    world.azure.forbid("*", "/packages");
    world.edit("first:", "second:");
    world.converge();
    assert!(!world.azure.snapshot().to_string().contains("/packages"));
}

#[test]
fn only_trusted_machines_are_granted_and_the_rest_lose_access() {
    let Some(mut world) = World::new() else { return };
    world.azure.add_machine(workspace("web10"));
    world.deploy();
    world.set("azure", r#"trust = { names = ["WEB1.example.org"] }"#);
    let done = world.run(&["enroll", "--yes", "--format", "json"]).exits(0).plan();
    assert_eq!(done.summary(), ["delete access"]);
    assert_eq!(done.0["refused"][0]["name"], "web10");
    assert_eq!(world.readers(), ["web1"]);
    world.assert_settled();
}

#[test]
fn a_failed_look_up_of_trust_grants_and_revokes_nothing_and_fails_the_command() {
    let Some(mut world) = World::deployed() else { return };
    let cmdb = world.azure.serve(|_| Some(dscc_fake_azure::http::Response::empty(403)));
    world.set("azure", &format!(r#"trust = {{ servicenow = {{ url = "{}" }} }}"#, cmdb.url()));
    world.azure.add_machine(workspace("web2"));
    world.edit("Research use only.", "Staff only.");
    let done = world.run(&["deploy", "--yes", "--format", "json"]).exits(1).plan();
    assert!(done.0["trust_failure"].is_string());
    assert_eq!(done.summary(), ["update assignment", "create remediation"]);
    assert_eq!(world.readers(), ["web1"]);

    world.edit(r#""packages""#, r#""elsewhere""#);
    world.assert_refused(&["moving to another container"]);
}

#[test]
fn what_resource_graph_leaves_out_loses_nothing() {
    let Some(mut world) = World::new() else { return };
    let web2 = world.azure.add_machine(workspace("web2"));
    world.deploy();
    for omitted in [SCOPE, &web2] {
        world.azure.omit_from_graph(&[omitted]);
        assert_eq!(world.deploy().summary(), [""; 0]);
    }
    // Nor is a machine said not to exist.
    world.set("assignment", &format!(r#"exempt = [{{ scope = "{web2}", reason = "Frozen" }}]"#));
    world.deploy();
    assert_eq!(world.readers(), ["web1"]);
}

#[test]
fn a_machine_is_asked_itself_before_it_loses_access_or_its_assignment() {
    let Some(world) = World::new() else { return };
    let web2 = world.azure.add_machine(workspace("web2"));
    world.deploy();

    // Resource Graph still shows a moment when the tag was missing.
    let tagged = world.azure.get(&web2).unwrap();
    world.azure.edit(&web2, |machine| machine["tags"] = json!({}));
    let reply = dscc_fake_azure::Fault::Reply(dscc_fake_azure::http::Response::of(200, &tagged));
    world.azure.inject(dscc_fake_azure::When::Matching { method: "GET", path: "/web2", times: 1 }, reply);
    world.assert_settled();

    world.azure.forbid("GET", "/web2");
    world.azure.omit_from_graph(&[&web2]);
    let done = world.deploy();
    assert_eq!(done.summary(), [""; 0]);
    assert!(done.obstacles().contains("not certain that the machine is gone"));

    world.azure.clear_faults();
    world.azure.remove(&web2);
    assert_eq!(world.converge().summary(), ["delete access"]);
}
