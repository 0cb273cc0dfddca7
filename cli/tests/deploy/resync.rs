//! Azure can change a machine's guest assignment long after a task has succeeded.

use dscc_fake_azure::Report;
use serde_json::{Value as Json, json};

use crate::world::{World, workspace};

#[test]
fn a_machine_put_back_to_audit_or_to_an_old_package_or_value_gets_a_task() {
    let Some(world) = World::deployed() else { return };
    let (web1, deployed) = (workspace("web1").id(), world.package_of("web1"));
    for (pointer, value, reason) in [
        ("/assignmentType", "Audit", "1 machine in another mode, such as web1"),
        ("/contentHash", &"0".repeat(64), "on another package"),
        ("/configurationParameter/0/value", "Anything goes.", "with other parameters"),
    ] {
        world.azure.resync(&web1, |package| *package.pointer_mut(pointer).unwrap() = value.into());
        // It complies with what it has, so only the rule's other conditions can bring a task to it.
        world.azure.run_agents(|_| Some(Report::compliant()));
        let done = world.converge();
        assert_eq!(done.summary(), ["create remediation"]);
        assert!(done.reasons("remediation").contains(reason), "{}", done.reasons("remediation"));
        assert_eq!(world.package_of("web1"), deployed);
    }
}

#[test]
fn a_machine_that_azure_has_passed_over_gets_a_task() {
    let Some(world) = World::deployed() else { return };
    world.azure.add_machine(workspace("web2"));
    assert!(world.converge().reasons("remediation").contains("without the assignment, such as web2"));
    assert_eq!(world.guests(), ["web1 ApplyAndAutoCorrect", "web2 ApplyAndAutoCorrect"]);
}

#[test]
fn a_null_mode_is_no_reason_for_a_task() {
    let Some(world) = World::deployed() else { return };
    world.azure.resync(&workspace("web1").id(), |package| package["assignmentType"] = Json::Null);
    world.assert_settled();
}

#[test]
fn a_healthy_fleet_is_planned_without_reading_each_machine() {
    let Some(world) = World::deployed() else { return };
    world.assert_settled();
    assert!(world.azure.exchanges().iter().all(|it| !it.path.contains("/virtualMachines/")));
}

#[test]
fn repairing_one_machine_does_not_set_again_another_that_was_set_once() {
    let Some(mut world) = World::new() else { return };
    let web2 = world.azure.add_machine(workspace("web2"));
    world.edit("auto_correct", "apply_once");
    world.deploy();
    world.azure.resync(&web2, |package| package["assignmentType"] = json!("Audit"));
    for guest in world.azure.list("guestConfigurationAssignments") {
        world.azure.edit(guest["id"].as_str().unwrap(), |it| {
            it["properties"]["complianceStatus"] = "NonCompliant".into()
        });
    }
    world.converge();
    assert_eq!(world.guests(), ["web1 ApplyAndMonitor", "web2 ApplyAndMonitor"]);
    assert_eq!(world.only("remediations")["properties"]["deploymentStatus"]["totalDeployments"], 1);
}

#[test]
fn an_old_package_is_found_whatever_resource_graph_leaves_out() {
    let Some(world) = World::deployed() else { return };
    for omitted in [
        &["/guestConfiguration/contentHash"][..],
        &["/guestConfiguration", "/assignmentHash", "/parameterHash"],
    ] {
        world.azure.configure(|settings| settings.graph_omits = omitted.to_vec());
        world.assert_settled();
        world.azure.resync(&workspace("web1").id(), |package| package["contentHash"] = "0".repeat(64).into());
        assert!(world.converge().reasons("remediation").contains("on another package"), "{omitted:?}");
    }
}

#[test]
fn a_guest_assignment_under_an_unforeseen_name_is_known_by_its_policy_assignment() {
    let Some(world) = World::deployed() else { return };
    let mut guest = world.only("guestConfigurationAssignments");
    let id = guest["id"].as_str().unwrap().to_owned();
    guest["properties"]["policyAssignmentId"] = world.only("policyAssignments")["id"].take();
    world.azure.remove(&id);
    world.azure.put(&format!("{id}x"), guest);
    world.assert_settled();

    world.azure.edit(&workspace("web1").id(), |machine| machine["tags"] = json!({}));
    world.converge();
    assert_eq!(world.guests(), [""; 0]);
}

#[test]
fn selecting_more_machines_does_not_set_again_one_that_was_set_once() {
    let Some(mut world) = World::new() else { return };
    world.edit("auto_correct", "apply_once");
    world.deploy();
    let guest = world.only("guestConfigurationAssignments");
    world.azure.edit(guest["id"].as_str().unwrap(), |it| {
        it["properties"]["complianceStatus"] = "NonCompliant".into()
    });
    world.edit(r#"tags          = { role = "workspace" }"#, "");
    world.converge();
    assert_eq!(world.guests(), ["db1 ApplyAndMonitor", "web1 ApplyAndMonitor"]);
    assert_eq!(world.only("remediations")["properties"]["deploymentStatus"]["totalDeployments"], 1);
}

#[test]
fn a_machine_that_somebody_has_exempted_in_azure_is_no_reason_for_a_task() {
    let Some(world) = World::deployed() else { return };
    let web2 = world.azure.add_machine(workspace("web2"));
    let id = format!("{web2}/providers/Microsoft.Authorization/policyExemptions/theirs");
    let assignment = world.only("policyAssignments")["id"].as_str().unwrap().to_uppercase();
    world.azure.put(&id, json!({ "properties": { "policyAssignmentId": assignment } }));
    assert_eq!(world.converge().summary(), ["create access"]);

    world.azure.edit(&id, |it| it["properties"]["expiresOn"] = "2020-01-01T00:00:00Z".into());
    assert_eq!(world.converge().summary(), ["create remediation"]);
}

#[test]
fn a_machine_stops_when_it_is_exempted_although_resource_graph_does_not_show_its_guest_assignment() {
    let Some(mut world) = World::deployed() else { return };
    let web1 = workspace("web1").id();
    world.azure.omit_from_graph(&[&web1]);
    world.set("assignment", &format!(r#"exempt = [{{ scope = "{web1}", reason = "Frozen" }}]"#));
    world.converge();
    assert_eq!(world.guests(), [""; 0]);
}
