//! `dscc remediate`.

use dscc_fake_azure::http::Response;
use dscc_fake_azure::{Fault, SCOPE, When};
use serde_json::json;

use crate::world::{DeployOutcome, OTHER_SUBSCRIPTION, World, text, workspace};

const REMEDIATE: [&str; 2] = ["remediate", "--yes"];

/// Deployed to `web1` and so on, which Azure has then all put back to auditing.
fn audited(machines: usize) -> Option<World> {
    let world = World::empty()?;
    (1..=machines).for_each(|n| drop(world.azure.add_machine(workspace(&format!("web{n}")))));
    world.deploy();
    put_back_to_audit(&world);
    Some(world)
}

fn put_back_to_audit(world: &World) {
    for machine in world.azure.list("virtualMachines").iter().filter(|it| it["tags"] != json!({})) {
        world.azure.resync(text(&machine["id"]), |package| package["assignmentType"] = "Audit".into());
    }
    world.azure.clear_exchanges();
}

fn hand_to_terraform(world: &World) {
    for kind in ["policyDefinitions", "policyAssignments"] {
        world.azure.edit(text(&world.only(kind)["id"]), |it| {
            it["properties"]["metadata"]["dscc"]["owner"] = "terraform".into()
        });
    }
}

#[test]
fn it_starts_what_is_needed_waits_and_then_has_nothing_to_do() {
    let Some(world) = audited(2) else { return };
    world.run(&["remediate"]).exits(1).says("--yes");
    world.assert_no_writes();
    world.azure.configure(|settings| settings.operation_polls = 2);
    world.snapshot(
        "remediate",
        &world.run(&["remediate", "--yes", "--parallel", "3", "--max-failures", "25%"]),
    );
    assert_eq!(world.guests(), ["web1 ApplyAndAutoCorrect", "web2 ApplyAndAutoCorrect"]);
    let task = world.only("remediations")["properties"].take();
    assert_eq!(
        (&task["parallelDeployments"], &task["failureThreshold"]["percentage"]),
        (&json!(3), &json!(0.25))
    );

    world.azure.clear_exchanges();
    world.run(&REMEDIATE).exits(0).says("No changes.");
    world.assert_no_writes();
}

#[test]
fn each_failed_machine_is_named_with_its_error_and_too_many_halt_the_rollout() {
    let Some(world) = audited(5) else { return };
    world.azure.configure(|settings| settings.page_size = 1);
    world.azure.fail_deployments(&workspace("web1").id(), Some("It is being moved."));
    world.azure.fail_deployments(&workspace("web2").id(), Some("A policy denies it.\u{1b}[2J"));
    world.snapshot(
        "remediate_halted",
        &world.run(&["remediate", "--yes", "--parallel", "1", "--max-failures", "20"]),
    );
    assert!(world.guests().iter().all(|guest| guest.ends_with("Audit")));

    let report =
        world.run(&["remediate", "--yes", "--max-failures", "50", "--format", "json"]).exits(1).json();
    let task = &report["tasks"][0];
    assert_eq!((&task["halted"], &task["succeeded"], &task["failed"]), (&json!(false), &json!(3), &json!(2)));
    assert_eq!(task["failures"][0]["error"], "Conflict: It is being moved.");
}

#[test]
fn failures_in_one_subscription_halt_the_task_in_another() {
    let Some(mut world) = World::new() else { return };
    world.span_two_subscriptions();
    let far1 = world.azure.add_machine(workspace("far1").subscription(OTHER_SUBSCRIPTION));
    world.deploy();
    put_back_to_audit(&world);
    world.azure.fail_deployments(&far1, Some("It is being moved."));
    world.azure.configure(|settings| settings.operation_polls = 1000);
    world.run(&REMEDIATE).exits(1).says("halted");
    assert!(
        world
            .azure
            .list("remediations")
            .iter()
            .all(|task| task["properties"]["provisioningState"] == "Canceled")
    );
    assert_stays_halted(&world);
}

#[track_caller]
fn assert_stays_halted(world: &World) {
    let tasks = world.azure.list("remediations");
    world.run(&["deploy", "--yes"]).exits(0).says_all(&["its rollout was halted", "`dscc remediate`"]);
    assert_eq!(world.azure.list("remediations"), tasks);
}

/// A rollout that failed on `web1` and was halted before `web2`. Another task would now succeed.
fn halted() -> Option<World> {
    let world = audited(2)?;
    world.azure.fail_deployments(&workspace("web1").id(), Some("It is being moved."));
    world.run(&["remediate", "--yes", "--parallel", "1"]).exits(1).says("halted");
    world.azure.fail_deployments(&workspace("web1").id(), None);
    Some(world)
}

#[test]
fn a_halted_rollout_outlasts_deploys_until_it_is_remediated() {
    let Some(mut world) = halted() else { return };
    assert_stays_halted(&world);
    world.set("assignment", r#"exclude_tags = { ring = "canary" }"#);
    assert_stays_halted(&world);
    assert_stays_halted(&world);
    assert_eq!(world.guests(), ["web1 Audit", "web2 Audit"]);

    world.run(&REMEDIATE).exits(0);
    assert_eq!(world.guests(), ["web1 ApplyAndAutoCorrect", "web2 ApplyAndAutoCorrect"]);
    assert_eq!(world.deploy().obstacles(), "[]");
}

#[test]
fn a_halted_rollout_gives_way_to_another_package_or_other_parameters() {
    for (old, new) in [("first:", "second:"), ("Research use", "Staff use")] {
        let Some(mut world) = halted() else { return };
        world.edit(old, new);
        // The halted task's record outlives this deploy, and must not hold back the next.
        world.azure.forbid("DELETE", "remediations");
        world.run(&["deploy", "--yes"]).exits(1);
        world.azure.clear_faults();
        world.converge();
        assert_eq!(world.guests(), ["web1 ApplyAndAutoCorrect", "web2 ApplyAndAutoCorrect"]);
    }
}

#[test]
fn it_can_leave_its_tasks_running_and_follow_them_later() {
    let Some(world) = audited(1) else { return };
    world.azure.configure(|settings| settings.operation_polls = 3);
    world.run(&["remediate", "--yes", "--no-wait"]).exits(0);
    world.azure.clear_exchanges();
    world.run(&["remediate", "--timeout", "0s"]).exits(1).says("the tasks go on in Azure");
    world.run(&["remediate"]).exits(0).says("workspaces: Succeeded");
    world.assert_no_writes();
}

#[test]
fn it_keeps_to_the_assignments_named_and_rolls_out_nothing_that_is_not_deployed() {
    let Some(mut world) = audited(1) else { return };
    world.append(r#"assignment idle { configuration = Workspace, scope = "$SCOPE/resourceGroups/idle" }"#);
    world.run(&["remediate", "--yes", "--assignment", "idle"]).exits(0).says("No changes.");
    world
        .run(&["remediate", "--yes", "--assignment", "workspace"])
        .exits(1)
        .says("did you mean `workspaces`");
    for wrong in [["--parallel", "31"], ["--max-failures", "101"], ["--max-failures", "0.5"]] {
        world.run(&[&REMEDIATE[..], &wrong].concat()).exits(2);
    }
    world.edit("first:", "second:");
    world.run(&REMEDIATE).exits(1).says("`dscc deploy --stage policy` must run first");
    world.assert_no_writes();
}

#[test]
fn somebody_elses_running_task_is_named_and_left_alone() {
    let Some(world) = audited(1) else { return };
    let id =
        format!("{SCOPE}/resourceGroups/research/providers/Microsoft.PolicyInsights/remediations/theirs");
    let assignment = text(&world.only("policyAssignments")["id"]).to_lowercase();
    let theirs =
        json!({ "properties": { "policyAssignmentId": assignment, "provisioningState": "Accepted" } });

    // It starts while dscc is at work, which Azure reports just as it does an assignment that is too new.
    let ours = world.start_until(&REMEDIATE, "PUT", "remediations");
    world.azure.put(&id, theirs);
    world.azure.clear_faults();
    let output = ours.wait_with_output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("theirs is already remediating"));

    assert!(world.deploy().obstacles().contains("somebody else's task is running"));
    assert_eq!(world.only("remediations")["name"], "theirs");
}

#[test]
fn it_serves_what_terraform_deployed_without_the_storage_account() {
    let Some(mut world) = audited(1) else { return };
    hand_to_terraform(&world);
    world.run(&REMEDIATE).exits(0);
    assert_eq!(world.guests(), ["web1 ApplyAndAutoCorrect"]);
    assert!(world.azure.exchanges().iter().all(|it| it.service != dscc_fake_azure::Service::Blob));
    world.edit("first:", "second:");
    world.run(&REMEDIATE).exits(1).says_all(&["Terraform", "`workspaces`"]);
}

#[test]
fn a_task_that_began_before_terraforms_last_change_is_started_again() {
    let Some(world) = audited(1) else { return };
    hand_to_terraform(&world);
    world.azure.configure(|settings| settings.operation_polls = 1000);
    let start = ["remediate", "--yes", "--no-wait", "--format", "json"];
    world.run(&start).exits(0);
    assert_eq!(world.run(&start).exits(0).plan().summary(), [""; 0]);

    world.azure.edit(text(&world.only("remediations")["id"]), |it| {
        it["properties"]["createdOn"] = "2020-01-01T00:00:00Z".into()
    });
    let mut done = world.run(&start).exits(0).plan().summary();
    done.sort();
    assert_eq!(done, ["create remediation", "delete remediation"]);
    assert_eq!(world.run(&start).exits(0).plan().summary(), [""; 0]);
}

#[test]
fn a_task_that_shows_late_is_waited_for_and_one_that_vanishes_is_no_success() {
    let Some(world) = audited(1) else { return };
    let reads = |times| When::Matching { method: "GET", path: "remediations/dscc-", times };
    world.azure.inject(reads(2), Fault::Status(404));
    world.run(&REMEDIATE).exits(0).says("workspaces: Succeeded");

    put_back_to_audit(&world);
    world.azure.inject(reads(usize::MAX), Fault::Status(404));
    world.run(&["remediate", "--yes", "--timeout", "0s"]).exits(1).says("workspaces: Missing");
}

#[test]
fn an_interrupt_while_it_only_follows_says_how_the_tasks_stand() {
    let Some(world) = audited(1) else { return };
    world.azure.configure(|settings| settings.operation_polls = 1000);
    world.run(&["remediate", "--yes", "--no-wait"]).exits(0);
    let following = world.start_until(&REMEDIATE, "GET", "remediations/dscc-");
    world.project.sh(&format!("kill -INT {}", following.id()));
    world.azure.clear_faults();
    let output = following.wait_with_output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("the tasks go on in Azure"));
}

#[test]
fn later_pages_of_failures_are_read_by_get_where_post_is_refused() {
    let Some(world) = audited(1) else { return };
    world.azure.fail_deployments(&workspace("web1").id(), Some("It is being moved."));
    let failure =
        json!({ "remediatedResourceId": "web1", "status": "Failed", "error": { "message": "Page two." } });
    for (method, path, status, reply) in [
        ("POST", "/listDeployments", 200, json!({ "value": [], "nextLink": "/second" })),
        ("POST", "/second", 405, json!({})),
        ("GET", "/second", 200, json!({ "value": [failure] })),
    ] {
        world
            .azure
            .inject(When::Matching { method, path, times: 1 }, Fault::Reply(Response::of(status, &reply)));
    }
    world.run(&REMEDIATE).exits(1).says("web1: Page two.");
}
