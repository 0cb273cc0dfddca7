//! What makes a machine compliant, and everything that does not.

use std::time::Duration;

use dscc_fake_azure::http::Response;
use dscc_fake_azure::{Fault, Machine, Report, SCOPE, When};
use dscc_model::Status;
use serde_json::{Value as Json, json};

use crate::scene::{DAY, drift, machine_of};
use crate::world::{AUDIT, DeployOutcome, World, text, workspace};

#[test]
fn each_state_is_told_apart_through_paging_and_throttling() {
    let Some(world) = World::in_every_state() else { return };
    world.azure.configure(|settings| (settings.page_size, settings.graph_page_size) = (2, 2));
    for path in ["ResourceGraph", "policyStates"] {
        world.azure.inject(When::Matching { method: "POST", path, times: 2 }, Fault::Throttle(0));
    }
    let status = world.status(1);
    status
        .has("compliant", "compliant", "")
        .has("drifted", "drifted", "")
        .has("wrong-mode", "wrong_mode", "audit, not auto_correct")
        .has("old-package", "old_package", "0DD0DD")
        .has("pending", "pending", "not reported yet")
        .has("stale", "stale", "3 days")
        .has("unknown", "unknown", "specialized image")
        .has("exempt", "exempt", "Being rebuilt");
    for (state, count) in status.0["totals"].as_object().unwrap() {
        let is_in_scene = state != "waiting" && state != "needs_reboot";
        assert_eq!(*count, u64::from(is_in_scene), "{state}");
    }
    assert_eq!(status.of("stale")["policy_state"], "Compliant", "Azure's own answer is not enough");
    world.assert_no_writes();
    world.azure.assert_matches_openapi();
}

#[test]
fn the_exit_status_tells_a_pass_from_drift_and_from_ignorance() {
    let Some(world) = World::assigned([workspace("web1")]) else { return };
    assert_eq!(world.status(3).0["compliant"], false);
    world.azure.run_agents(|_| Some(Report::compliant()));
    assert_eq!(world.status(0).0["compliant"], true);
    world.azure.run_agents(|_| Some(drift("differs")));
    world.status(3);
    world.azure.run_agents(|_| {
        Some(Report::compliant().says("motd", Status::Unknown, "File:File:unknown", "unreadable"))
    });
    assert_eq!(world.status(1).has("web1", "unknown", "").of("web1")["rules"][0]["phrase"], "unreadable");
}

#[test]
fn an_assignment_that_selects_no_machine_is_not_a_pass() {
    let Some(mut world) = World::assigned([Machine::linux("db1")]) else { return };
    assert!(world.status(1).notes().contains("selects no machine"));
    world.run(&["status", "--format", "junit"]).exits(1).says_all(&["<error", "selects no machine"]);
    world.run(&["status", "--format", "csv"]).exits(1).says(",workspaces,unknown,");

    world.append(AUDIT);
    world.deploy();
    world.azure.evaluate();
    world.azure.run_agents(|_| Some(Report::compliant()));
    world.status(1).has("db1", "compliant", "");
    world.run(&["status", "--assignment", "everything"]).exits(0);
    world.run(&["status", "--assignment", "everythin"]).exits(1).says("`everything`");
}

#[test]
fn a_silent_machine_gets_its_likely_cause() {
    let Some(mut world) = World::empty() else { return };
    world.set("assignment", "arc = true, scale_sets = true");
    let tagged = |machine: Machine| machine.tag("role", "workspace");
    for machine in [
        workspace("bare").without_extension(),
        workspace("nameless").without_identity(),
        workspace("off").power("deallocated"),
        workspace("arm").edit(|it| it["properties"]["hardwareProfile"]["vmSize"] = "Standard_D2ps_v5".into()),
        tagged(Machine::arc("edge")).edit(|it| it["properties"]["status"] = "Disconnected".into()),
        tagged(Machine::scale_set("uniform")),
        tagged(Machine::scale_set("flexible"))
            .edit(|it| it["properties"]["orchestrationMode"] = "Flexible".into()),
    ] {
        world.azure.add_machine(machine);
    }
    world.deploy();
    world.azure.add_machine(workspace("late"));
    world.azure.remediate();
    world
        .azure
        .run_agents(|guest| (machine_of(guest) == "late").then(|| Report::invalid_package("403 Forbidden")));
    let status = world.status(1);
    status
        .has("bare", "unknown", "extension")
        .has("nameless", "unknown", "identity")
        .has("off", "unknown", "stopped")
        .has("arm", "unknown", "dscc pull")
        .has("edge", "unknown", "disconnected")
        .has("uniform", "unknown", "Uniform")
        .has("late", "unknown", "dscc enroll")
        .has("late", "unknown", "403 Forbidden");
    assert_eq!(
        status.0["machines"].as_array().unwrap().len(),
        7,
        "a Flexible set reports through its members"
    );
}

#[test]
fn a_pass_by_another_package_or_from_before_the_deploy_does_not_count() {
    let Some(mut world) = World::assigned([workspace("web1")]) else { return };
    let verified = |id| Report::new().row(id, true, "Verify:Verify:all", "");
    world.azure.run_agents(|_| Some(verified("[DsccVerify]all-resources-000000000000")));
    world.status(3).has("web1", "old_package", "last ran another");

    world.azure.run_agents(|_| Some(Report::compliant().aged(Duration::from_secs(600))));
    world.status(3).has("web1", "pending", "since the last deploy");
    world.run(&["status", "--max-age", "5m"]).exits(1).says_all(&["Stale", "10 minutes"]);

    world.azure.run_agents(|_| Some(Report::compliant()));
    world.edit("Research use only.", "Staff only.");
    world.status(3).has("web1", "old_package", "parameter values");
    world.edit("first:", "second:");
    assert!(world.status(3).has("web1", "old_package", "not deployed").notes().contains("dscc plan"));
    world.edit("auto_correct", "apply_once");
    world.status(3).has("web1", "wrong_mode", "auto_correct, not apply_once");
}

#[test]
fn a_project_that_was_never_deployed_is_unknown() {
    let Some(world) = World::new() else { return };
    assert!(world.status(1).has("web1", "unknown", "not deployed").notes().contains("dscc deploy"));
}

#[test]
fn what_is_done_in_the_portal_shows() {
    let names = ["excused", "frozen", "retagged"];
    let Some(world) = World::assigned(names.map(workspace)) else { return };
    let [excused, frozen, retagged] = names.map(|name| workspace(name).id());
    let properties = json!({ "policyAssignmentId": world.only("policyAssignments")["id"] });
    let exemption = format!("{excused}/providers/Microsoft.Authorization/policyExemptions/by-hand");
    world.azure.put(&exemption, json!({ "properties": properties }));
    world.azure.edit(&frozen, |it| it["tags"]["CustomGuestConfigurationSetPolicy"] = "disable".into());
    world.azure.edit(&retagged, |it| it["tags"] = json!({}));
    world.azure.run_agents(|_| Some(Report::compliant()));
    world.azure.evaluate();
    let status = world.status(3);
    status.has("excused", "exempt", "not in the source").has("frozen", "wrong_mode", "stops every change");
    assert!(status.notes().contains("still assigned to 1 machine"), "{}", status.notes());

    world.azure.edit(&exemption, |it| it["properties"]["expiresOn"] = "2020-01-01T00:00:00Z".into());
    assert_eq!(world.status(3).has("excused", "compliant", "").of("excused")["policy_state"], "Exempt");
}

#[test]
fn reports_are_read_in_each_form_that_azure_is_known_to_use() {
    let names = ["text", "boolean", "zoneless", "future", "garbled", "silent", "hashless", "stuck", "torn"];
    let Some(world) = World::assigned_plain(names.map(workspace)) else { return };
    let now = world.status(3).0["time"].take();
    let last = json!({ "resourceId": world.deployed_package().verify_id(), "complianceStatus": "Compliant" });
    let report = |name, checked: &str, status: &str, row: &Json| {
        world.edit_guest(name, |it| {
            it["complianceStatus"] = status.into();
            it["lastComplianceStatusChecked"] = checked.into();
            it["latestAssignmentReport"] = json!({ "resources": [row, last] });
        });
    };
    let now = text(&now);
    let passing = &json!({ "properties": { "ResourceId": "motd" }, "complianceStatus": "true" });
    report(
        "text",
        now,
        "Compliant",
        &json!({ "resourceId": "MOTD", "complianceStatus": "false", "reasons": null }),
    );
    report("boolean", now, "Compliant", &json!({ "complianceStatus": true, "properties": "text" }));
    report("zoneless", now.trim_end_matches('Z'), "Compliant", passing);
    report("future", "2999-01-01T00:00:00Z", "Compliant", passing);
    report("garbled", "yesterday", "Compliant", passing);
    report("silent", now, "NonCompliant", passing);
    report("hashless", now, "Compliant", passing);
    report("stuck", "2020-01-01T00:00:00Z", "Pending", passing);
    report("torn", now, "Compliant", passing);
    world.edit_guest("torn", |it| it["latestAssignmentReport"]["complianceStatus"] = "NonCompliant".into());
    world.edit_guest("hashless", |it| {
        (it["guestConfiguration"]["contentHash"], it["assignmentHash"]) = (Json::Null, Json::Null)
    });
    let status = world.status(1);
    status
        .has("text", "drifted", "")
        .has("boolean", "compliant", "")
        .has("zoneless", "compliant", "")
        .has("future", "unknown", "clock")
        .has("garbled", "unknown", "yesterday")
        .has("silent", "drifted", "names no rule")
        .has("torn", "drifted", "names no rule")
        .has("hashless", "unknown", "which package")
        .has("stuck", "stale", "EnablePrivateNetworkGC");
    assert_eq!(status.of("text")["rules"][0]["id"], "motd");
}

#[test]
fn the_example_replies_of_microsofts_specifications_are_understood() {
    let Some(specifications) = dscc_testkit::reference("openapi/specification") else { return };
    let example = |path: &str| -> Json {
        let bytes = std::fs::read(specifications.join(path)).unwrap();
        serde_json::from_slice::<Json>(&bytes).unwrap()["responses"]["200"]["body"].take()
    };
    let guests =
        "guestconfiguration/resource-manager/Microsoft.GuestConfiguration/stable/2024-04-05/examples";
    let states = "policyinsights/resource-manager/Microsoft.PolicyInsights/stable/2019-10-01/examples";
    let Some(world) = World::assigned_plain(["theirs", "ours"].map(workspace)) else { return };

    let mut theirs = example(&format!("{guests}/getGuestConfigurationAssignment.json"))["properties"].take();
    theirs["targetResourceId"] = workspace("theirs").id().into();
    theirs["parameterHash"] = "eA==".into();
    world.edit_guest("theirs", |it| *it = theirs);
    let mut details = example(&format!("{guests}/getGuestConfigurationAssignmentReportById.json"));
    let mut details = details["properties"]["details"].take();
    world.edit_guest("ours", |it| {
        (it["complianceStatus"], it["latestAssignmentReport"]) = ("Compliant".into(), details.clone())
    });

    let mut page = example(&format!("{states}/PolicyStates_QuerySubscriptionScopeNextLink.json"));
    let record = &mut page["value"][0];
    record["policyAssignmentId"] = world.only("policyAssignments")["id"].take();
    record["timestamp"] = "2019-10-09T17:48:05".into();
    record["resourceId"] = workspace("ours").id().into();
    page["value"][1]["resourceId"] = workspace("theirs").id().into();
    let queries = When::Matching { method: "POST", path: "queryResults", times: usize::MAX };
    world.azure.inject(queries, Fault::Reply(Response::of(200, &page)));

    let mut status = world.status(1);
    status.has("theirs", "old_package", "").has("ours", "stale", "days");
    assert_eq!(
        [&status.of("ours")["policy_state"], &status.of("theirs")["policy_state"]],
        [&json!("NonCompliant"), &Json::Null]
    );

    details["endTime"] = status.0["time"].take();
    world.edit_guest("ours", |it| it["latestAssignmentReport"] = details);
    world
        .run(&["status", "--machine", "ours"])
        .exits(1)
        .says_all(&["incomplete", "[SecureWebServer]s1: Operation successful."]);
}

#[test]
fn a_management_group_is_followed_into_each_subscription() {
    let Some(mut world) = World::empty() else { return };
    let (group, other) =
        (world.azure.add_management_group("labs", "root"), "11111111-1111-4111-8111-111111111111");
    world.azure.add_management_group("wet", "labs");
    world.azure.add_subscription(other, "wet");
    world.azure.add_subscription(dscc_fake_azure::SUBSCRIPTION, "labs");
    world.azure.add_machine(workspace("web1"));
    world.azure.add_machine(workspace("far").subscription(other));
    world.edit("\"$SCOPE/resourceGroups/research\"", &format!("\"{group}\""));
    world.edit("\"$SCOPE\"", &format!("\"{group}\""));
    world.deploy();
    world.azure.remediate();
    world
        .azure
        .run_agents(|guest| Some(Report::compliant().aged(DAY * u32::from(machine_of(guest) == "far"))));
    world.azure.clear_exchanges();
    world.run(&["status", "--refresh"]).exits(1).says("1 compliant, 1 stale");
    let mut evaluated: Vec<_> =
        world.azure.writes().into_iter().map(|it| it.path[..SCOPE.len()].to_owned()).collect();
    evaluated.sort();
    assert_eq!(evaluated, [SCOPE.to_owned(), format!("/subscriptions/{other}")]);
}

#[test]
fn a_read_that_fails_is_an_error_and_no_report() {
    let Some(world) = World::assigned([workspace("web1")]) else { return };
    world.azure.run_agents(|_| Some(Report::compliant()));
    world.azure.forbid("GET", "roleAssignments");
    world.status(0);
    world.azure.forbid("POST", "ResourceGraph");
    let output = world.run(&["status", "-o", "status.json"]).exits(1).says("Reader");
    assert!(output.stdout.is_empty() && !world.dir().join("status.json").exists());
}

#[test]
fn reports_too_large_for_one_page_are_read_in_smaller_ones() {
    let Some(world) = World::assigned((0..9).map(|n| workspace(&format!("web{n}")))) else { return };
    world.azure.run_agents(|_| Some(drift(&"long ".repeat(4000))));
    world.azure.configure(|settings| settings.graph_page_bytes = 100_000);
    assert_eq!(world.status(3).0["totals"]["drifted"], 9);

    world.azure.configure(|settings| settings.graph_page_bytes = 15_000);
    world.run(&["status"]).exits(1).says("ResponsePayloadTooLarge: The page is too large");
}

#[test]
fn a_rebuilt_machine_does_not_inherit_the_pass_of_its_namesake() {
    let Some(world) = World::assigned([workspace("web1")]) else { return };
    world.azure.run_agents(|_| Some(Report::compliant()));
    let made = |time: &str| {
        world.azure.edit(&workspace("web1").id(), |it| it["properties"]["timeCreated"] = time.into())
    };
    made("2020-01-01T00:00:00.1234567+00:00");
    world.status(0);
    made("2999-01-01T00:00:00.1234567+00:00");
    world.status(3).has("web1", "pending", "earlier machine");
}

#[test]
fn the_view_by_control_shows_an_assignment_that_selects_no_machine() {
    let Some(mut world) = World::assigned([Machine::linux("db1")]) else { return };
    world.set_rules(r#"File f { path = "$DIR/f", content = "x", controls = ["CM-6"] }"#);
    let by_control = |format| world.run(&["status", "--by", "control", "--format", format]).exits(1);
    by_control("junit").says_all(&["<error", "selects no machine"]);
    let csv = by_control("csv").stdout;
    let row = csv::Reader::from_reader(csv.as_bytes()).into_records().next().unwrap().unwrap();
    assert!(row[0].is_empty() && row[3].contains("selects no machine") && &row[4] == "unknown", "{csv}");
}
