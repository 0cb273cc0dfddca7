//! Locks, restricted subscriptions, stopped machines and failures hold back only what depends on them.

use dscc_fake_azure::http::Response;
use dscc_fake_azure::{Fault, Machine, Report, SCOPE, STORAGE_ACCOUNT, When};
use serde_json::json;

use crate::world::{AUDIT, DeployOutcome, OTHER_SUBSCRIPTION, World, workspace};

#[test]
fn a_lock_on_the_storage_account_holds_back_only_the_revocation() {
    let Some(mut world) = World::new() else { return };
    let web2 = world.azure.add_machine(workspace("web2"));
    world.deploy();
    let lock = world.azure.lock(STORAGE_ACCOUNT);
    world.azure.remove(&web2);
    world.edit("Research use only.", "Staff only.");
    world.snapshot("locked", &world.run(&["deploy", "--yes"]));
    assert!(world.package_of("web1").to_string().contains("Staff only."));
    world.run(&["plan"]).exits(0).says_all(&["Cannot be done now", &lock]);

    world.azure.remove(&lock);
    assert_eq!(world.converge().summary(), ["delete access"]);
}

#[test]
fn a_lock_that_dscc_may_not_see_fails_the_command_after_all_else_is_done() {
    let Some(mut world) = World::new() else { return };
    let web2 = world.azure.add_machine(workspace("web2"));
    world.deploy();
    world.azure.lock(STORAGE_ACCOUNT);
    world.azure.forbid("GET", "/locks");
    world.azure.remove(&web2);
    world.edit("Research use only.", "Staff only.");
    let outcome = world.run(&["deploy", "--yes", "--format", "json"]).exits(1);
    let report =
        outcome.says_all(&["ScopeLocked", "delete package access web2 (failed)", "Made 2 of 3"]).json();
    assert_eq!((&report["applied"], &report["unfinished"][0]["state"]), (&json!(false), &json!("failed")));
    assert!(world.package_of("web1").to_string().contains("Staff only."));
}

#[test]
fn rollouts_go_on_under_a_lock_that_keeps_every_old_task() {
    let Some(mut world) = World::deployed() else { return };
    world.azure.lock(SCOPE);
    for (from, to) in [("Research use only.", "Staff only."), ("Staff only.", "Research use only.")] {
        world.edit(from, to);
        world.converge();
        assert!(world.package_of("web1").to_string().contains(to));
    }
}

#[test]
fn a_lock_that_keeps_a_machine_enforced_is_a_failure_until_it_is_lifted() {
    let Some(mut world) = World::new() else { return };
    let web2 = world.azure.add_machine(workspace("web2"));
    world.deploy();
    world.azure.lock(&web2);
    world.azure.edit(&web2, |machine| machine["tags"] = json!({}));
    world.edit("Research use only.", "Staff only.");
    world.run(&["deploy", "--yes"]).exits(1).says("delete guest assignment workspaces: web2 (failed)");
    assert!(world.package_of("web1").to_string().contains("Staff only."));
    assert_eq!(world.plan().summary(), ["delete guest_assignment"]);
}

#[test]
fn a_restricted_or_unregistered_subscription_is_left_out_and_named() {
    for is_restricted in [true, false] {
        let Some(mut world) = World::new() else { return };
        world.span_two_subscriptions();
        world.azure.add_machine(workspace("far1").subscription(OTHER_SUBSCRIPTION));
        if is_restricted {
            world.azure.restrict(OTHER_SUBSCRIPTION);
        } else {
            world.azure.set_registered(OTHER_SUBSCRIPTION, "Microsoft.PolicyInsights", false);
        }
        let obstacles = world.converge().obstacles();
        let why = if is_restricted { "offer does not allow" } else { "az provider register" };
        assert!(obstacles.contains(OTHER_SUBSCRIPTION) && obstacles.contains(why), "{obstacles}");
        assert_eq!(world.guests(), ["web1 ApplyAndAutoCorrect"]);
        world.run(&["destroy", "--yes"]).exits(0);
    }
}

#[test]
fn a_stopped_machine_is_named_and_gets_its_prerequisites_once_it_runs() {
    let Some(mut world) = World::new() else { return };
    let asleep = world.azure.add_machine(workspace("asleep").without_extension().power("deallocated"));
    world.set("azure", "prerequisites = true");
    world.deploy();
    world.run(&["plan"]).exits(0).says("remediate asleep: the machine is stopped");

    world.azure.edit(&asleep, |machine| {
        machine["properties"]["extended"]["instanceView"]["powerState"]["code"] = "PowerState/running".into()
    });
    let done = world.converge();
    assert_eq!(done.summary(), ["create remediation"]);
    assert!(done.reasons("remediation").contains("VM is not running"));
    assert!(world.azure.get(&format!("{asleep}/extensions/AzurePolicyforLinux")).is_some());
}

#[test]
fn an_assignment_that_cannot_be_written_does_not_hold_back_another() {
    let Some(mut world) = World::new() else { return };
    world.append(AUDIT);
    world.azure.forbid("PUT", "policyAssignments/research-everything");
    world.run(&["deploy", "--yes"]).exits(1).says("create assignment everything (failed)");
    assert_eq!(world.guests(), ["web1 ApplyAndAutoCorrect"]);
}

#[test]
fn a_stopped_machine_is_named_even_when_azure_does_not_list_a_tasks_failures() {
    let Some(mut world) = World::new() else { return };
    world.azure.add_machine(workspace("asleep").without_extension().power("deallocated"));
    world.set("azure", "prerequisites = true");
    world.deploy();
    world.azure.forbid("POST", "listDeployments");
    world.run(&["plan"]).exits(0).says("remediate asleep: the machine is stopped");
}

#[test]
fn a_machine_whose_guest_assignments_cannot_be_read_holds_back_no_other() {
    let Some(world) = World::deployed() else { return };
    for name in ["web2", "web3"] {
        world.azure.add_machine(workspace(name));
    }
    world.azure.forbid("GET", "/web2/providers/Microsoft.GuestConfiguration");
    let done = world.deploy();
    assert!(done.obstacles().contains("check guest assignment workspaces: web2"), "{}", done.obstacles());
    assert!(done.reasons("remediation").contains("such as web3"));
}

#[test]
fn status_goes_on_past_a_restricted_subscription() {
    let Some(mut world) = World::new() else { return };
    world.span_two_subscriptions();
    world.append(&AUDIT.replace("$SCOPE", &format!("/subscriptions/{OTHER_SUBSCRIPTION}")));
    world.azure.add_machine(Machine::linux("far1").subscription(OTHER_SUBSCRIPTION));
    world.azure.restrict(OTHER_SUBSCRIPTION);
    world.deploy();
    world.azure.run_agents(|_| Some(Report::compliant()));
    let status =
        world.run(&["status", "--refresh", "--format", "json"]).exits(1).says("DisallowedProvider").json();
    let machines = status["machines"].as_array().unwrap();
    assert!(machines.iter().any(|it| it["name"] == "web1" && it["state"] == "compliant"), "{status:#}");
}

#[test]
fn an_audit_goes_on_past_a_subscription_that_refuses_even_to_show_its_providers() {
    let Some(mut world) = World::new() else { return };
    world.span_two_subscriptions();
    world.edit("auto_correct", "audit");
    world.azure.add_machine(workspace("far1").subscription(OTHER_SUBSCRIPTION));
    let refusal = Response::of(400, &json!({ "error": { "code": "DisallowedProvider", "message": "No." } }));
    let path = "000000000002/providers/Microsoft.PolicyInsights";
    world.azure.inject(When::Matching { method: "GET", path, times: usize::MAX }, Fault::Reply(refusal));
    assert!(world.converge().obstacles().contains(OTHER_SUBSCRIPTION));
}
