//! Finding each machine's guest assignment, and what it was told to run, in the little that Azure may say.

use std::time::Duration;

use dscc_fake_azure::{Fault, Report, When};
use serde_json::Value as Json;

use crate::scene::{drift, machine_of};
use crate::world::{World, text, workspace};

fn direct_reads(world: &World) -> usize {
    let exchanges = world.azure.exchanges();
    exchanges.iter().filter(|it| it.path.to_lowercase().contains("/guestconfigurationassignments/")).count()
}

#[test]
fn a_mode_that_azure_has_not_filled_in_is_not_a_wrong_one() {
    let Some(world) = World::assigned(["web1", "web2"].map(workspace)) else { return };
    world.azure.run_agents(|_| Some(Report::compliant()));
    world.edit_guest("web1", |it| it["guestConfiguration"]["assignmentType"] = Json::Null);
    world.edit_guest("web2", |it| it["guestConfiguration"]["assignmentType"] = "".into());
    let status = world.status(0);
    status.has("web1", "compliant", "which mode").has("web2", "compliant", "which mode");
    assert!(status.notes().contains("2 machines"), "{}", status.notes());

    world.azure.run_agents(|_| Some(drift("differs")));
    assert_eq!(world.status(3).has("web1", "drifted", "which mode").of("web1")["rules"][0]["id"], "motd");
    world.run(&["status", "--format", "junit"]).says(r#"message="motd; Azure"#);
    world.edit_guest("web1", |it| it["guestConfiguration"]["assignmentType"] = "Audit".into());
    world.status(3).has("web1", "wrong_mode", "dscc remediate");
}

#[test]
fn a_guest_assignment_is_found_by_its_policy_assignment_or_else_by_its_name() {
    let Some(world) = World::assigned(["web1", "web2"].map(workspace)) else { return };
    world.azure.run_agents(|_| Some(Report::compliant()));
    let guests = world.azure.list("guestConfigurationAssignments");
    let renamed = text(&guests.iter().find(|guest| machine_of(guest) == "web1").unwrap()["id"]);
    world.azure.edit(renamed, |it| it["name"] = "NamedSomeOtherWay".into());
    world.azure.clear_exchanges();
    world.status(0);
    assert_eq!(direct_reads(&world), 0, "a fleet is read in pages, not machine by machine");

    world.azure.configure(|settings| settings.graph_omits.push("/policyAssignmentId"));
    world.status(1).has("web1", "unknown", "no report").has("web2", "compliant", "");
}

#[test]
fn what_resource_graph_leaves_out_is_read_from_the_guest_assignment_itself() {
    let Some(mut world) = World::assigned(["web1", "web2"].map(workspace)) else { return };
    world.azure.run_agents(|_| Some(Report::compliant()));
    let hash = ["/guestConfiguration/contentHash", "/assignmentHash"];
    let parameters = ["/guestConfiguration/configurationParameter", "/parameterHash"];
    for (omitted, reads) in [(&hash[..], 2), (&parameters, 2), (&parameters[..1], 0), (&hash[..1], 0)] {
        world.azure.configure(|settings| settings.graph_omits = omitted.to_vec());
        world.azure.clear_exchanges();
        world.status(0);
        assert_eq!(direct_reads(&world), reads, "{omitted:?}");
    }

    world.azure.configure(|settings| settings.graph_omits = [hash, parameters].concat());
    let read = When::Matching { method: "GET", path: "web1/providers/Microsoft.GuestConf", times: 1 };
    world.azure.inject(read, Fault::Status(404));
    world.status(1).has("web1", "unknown", "no report").has("web2", "compliant", "");
    world.edit("Research use only.", "Staff only.");
    world.status(3).has("web1", "old_package", "parameter values");
    world.edit("first:", "second:");
    world.status(3).has("web1", "old_package", "it has package");
}

#[test]
fn one_missed_report_at_azures_slowest_pace_is_not_stale() {
    let Some(world) = World::assigned([workspace("web1")]) else { return };
    for kind in ["policyDefinitions", "policyAssignments"] {
        world.azure.edit(text(&world.only(kind)["id"]), |it| {
            it["systemData"]["lastModifiedAt"] = "2020-01-01T00:00:00Z".into();
            it["properties"]["metadata"]["createdOn"] = "2020-01-01T00:00:00Z".into();
        });
    }
    let silent_for = |minutes: u64| {
        world.azure.run_agents(|_| Some(Report::compliant().aged(Duration::from_secs(minutes * 60))))
    };
    silent_for(2 * 72 + 10);
    world.status(0);
    silent_for(4 * 72);
    world.status(1).has("web1", "stale", "4 hours");
}

#[test]
fn a_guest_assignment_that_cannot_be_read_leaves_only_its_machine_unknown() {
    let Some(world) = World::assigned(["web1", "web2"].map(workspace)) else { return };
    world.azure.run_agents(|_| Some(Report::compliant()));
    world.azure.configure(|settings| settings.graph_omits = vec!["/guestConfiguration", "/assignmentHash"]);
    world.azure.forbid("GET", "/web2/providers/Microsoft.GuestConfiguration");
    let status = world.status(1);
    status.has("web1", "compliant", "");
    status.has("web2", "unknown", "does not say which package");
}
