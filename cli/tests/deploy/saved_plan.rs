//! `plan --out` and `deploy --plan`.

use serde_json::{Value as Json, json};

use crate::world::{DeployOutcome, World, text, workspace};

const SAVE: [&str; 3] = ["plan", "--out", "plan.json"];
const CARRY_OUT: [&str; 3] = ["deploy", "--plan", "plan.json"];

#[track_caller]
fn assert_refused(world: &World, words: &[&str]) {
    world.azure.clear_exchanges();
    world.run(&CARRY_OUT).exits(1).says_all(words);
    world.assert_no_writes();
}

#[test]
fn a_saved_plan_is_carried_out_without_asking_and_only_once() {
    let Some(world) = World::new() else { return };
    let planned = world.run(&["plan", "--out", "plan.json", "--format", "json"]).exits(3).plan();
    world.assert_no_writes();
    let done = world.run(&["deploy", "--plan", "plan.json", "--format", "json"]).exits(0).plan();
    assert_eq!(done.0["changes"], planned.0["changes"]);
    assert_refused(&world, &["Azure has changed", "in the plan: create definition workspaces"]);

    world.run(&SAVE).exits(0);
    world.run(&CARRY_OUT).exits(0).says("No changes.");
}

#[test]
fn it_is_refused_when_the_source_has_moved() {
    let Some(mut world) = World::deployed() else { return };
    world.edit("Research use only.", "Staff only.");
    world.run(&SAVE).exits(3);
    for (from, to, words) in [
        ("Staff only.", "Anything goes.", "the source, its parameters or dscc itself has changed"),
        ("first:", "second:", "the source, its parameters or dscc itself has changed"),
        (r#""research""#, r#""teaching""#, "a plan of the project `research`"),
    ] {
        world.edit(from, to);
        assert_refused(&world, &[words]);
        world.edit(to, from);
    }
    world.append("// A comment builds nothing.\n");
    world.run(&CARRY_OUT).exits(0);
}

#[test]
fn it_is_refused_when_azure_has_moved() {
    let Some(mut world) = World::deployed() else { return };
    world.edit("Research use only.", "Staff only.");
    world.run(&SAVE).exits(3);
    let web2 = world.azure.add_machine(workspace("web2"));
    assert_refused(&world, &["needed now: create package access web2"]);
    world.azure.remove(&web2);

    // The same request would be sent, but over something that the reviewer did not see.
    let assignment = world.only("policyAssignments");
    world.azure.edit(text(&assignment["id"]), |it| {
        it["properties"]["parameters"]["banner"]["value"] = "A hot fix.".into()
    });
    assert_refused(&world, &["needed now: update assignment workspaces (parameters.banner.value)"]);
}

#[test]
fn it_is_refused_when_azure_moves_while_the_lease_is_being_taken() {
    let Some(mut world) = World::deployed() else { return };
    world.edit("Research use only.", "Staff only.");
    world.run(&SAVE).exits(3);
    let deploy = world.start_until(&CARRY_OUT, "PUT", "-lease-");
    world.azure.add_machine(workspace("web2"));
    world.azure.clear_faults();
    assert_eq!(deploy.wait_with_output().unwrap().status.code(), Some(1));
    assert_eq!(world.changes_sent(), [""; 0]);
}

#[test]
fn a_task_that_ends_during_the_review_does_not_spoil_the_plan() {
    let Some(mut world) = World::new() else { return };
    world.azure.configure(|settings| settings.operation_polls = 1000);
    world.deploy();
    world.edit("Research use only.", "Staff only.");
    world.run(&SAVE).exits(3);
    world.azure.edit(text(&world.only("remediations")["id"]), |it| {
        it["properties"]["provisioningState"] = "Succeeded".into()
    });
    world.run(&CARRY_OUT).exits(0);
}

#[test]
fn a_file_that_is_edited_damaged_or_newer_is_refused_and_one_saved_as_utf16_is_not() {
    let Some(mut world) = World::deployed() else { return };
    world.edit("Research use only.", "Staff only.");
    world.run(&SAVE).exits(3);
    let saved = world.project.read("plan.json");
    let mut newer: Json = serde_json::from_str(&saved).unwrap();
    newer["format"] = json!(2);
    for (content, words) in [
        (saved.replace("Staff only.", "Harmless."), "Azure has changed"),
        (saved[..saved.len() / 2].to_owned(), "not a plan that `dscc plan --out` saved"),
        (world.plan().0.to_string(), "not a plan that `dscc plan --out` saved"),
        (newer.to_string(), "a newer dscc"),
    ] {
        world.project.write("plan.json", content);
        assert_refused(&world, &[words]);
    }
    let utf16 = format!("\u{feff}{}", saved.replace('\n', "\r\n"));
    world.project.write("plan.json", utf16.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    world.run(&CARRY_OUT).exits(0);
}

#[test]
fn a_plan_of_format_1_is_still_read() {
    let Some(world) = World::new() else { return };
    let frozen = dscc_testkit::workspace().join("testing/fixtures/format-1/azure/plan.json");
    world.project.write("plan.json", std::fs::read(frozen).unwrap());
    assert_refused(&world, &["the source, its parameters or dscc itself has changed"]);
}
