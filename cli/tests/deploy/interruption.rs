//! A run that fails, or is killed, at each of its requests in turn, and one that is interrupted.
//!
//! Meanwhile the service applies each assignment as soon as it can. A machine tagged `covered` must have an
//! assignment at every moment, and one tagged `spared` must never be changed.

use std::process::Stdio;
use std::time::Duration;

use dscc_fake_azure::{Exchange, Fault, Machine, ROOT_GROUP, SUBSCRIPTION, When};
use serde_json::{Value as Json, json};

use crate::world::{CONTAINER, OTHER_SUBSCRIPTION, World, text};

/// A Windows package has no engine, which keeps these hundreds of runs quick.
const BEFORE: &str = r#"
resource Note {
  key name: string
  get pwsh '@{}'
  test pwsh '$true'
  set pwsh '$null'
}
configuration Notes { platform = "windows", version = "1.0.0", Note one { name = "first" } }
azure {
  project = "research", scope = "$SCOPE", location = "uksouth", storage_account = "$ACCOUNT", container = "packages"
}
assignment moved {
  configuration = Notes, scope = "$SCOPE/resourceGroups/research", mode = "auto_correct"
  exempt = [{ scope = "$SCOPE/resourceGroups/research/providers/Microsoft.Compute/virtualMachines/b", reason = "Frozen" }]
}
"#;
const KEPT: &str = r#"
assignment kept { configuration = Notes, scope = "$SCOPE/resourceGroups/lab", mode = "apply_once", tags = { on = "1" } }
assignment dropped { configuration = Notes, scope = "$SCOPE/resourceGroups/old" }
"#;
const DEPLOY: [&str; 2] = ["deploy", "--yes"];

#[derive(Clone, Copy, Debug)]
enum Stop {
    /// The request is refused.
    Fail,
    /// The request is carried out, and dscc is killed before it hears so.
    Kill,
}

fn fresh() -> Option<World> {
    let mut world = World::empty()?;
    world.azure.add_machine(Machine::windows("a"));
    world.azure.add_machine(Machine::windows("b").tag("spared", ""));
    world.azure.configure(|settings| settings.applies_at_once = true);
    world.write(BEFORE);
    Some(world)
}

fn deployed(mut world: World, covered: &[&str], change: impl FnOnce(&mut World)) -> World {
    world.deploy();
    for machine in
        world.azure.list("virtualMachines").iter().filter(|it| covered.contains(&text(&it["name"])))
    {
        world.azure.edit(text(&machine["id"]), |it| it["tags"]["covered"] = "".into());
    }
    change(&mut world);
    world
}

/// The source has since changed the package and one assignment's mode, and dropped another. A third selects
/// other machines, among them one that is now excluded and one that is now exempt.
fn outdated() -> Option<World> {
    let mut world = fresh()?;
    let lab = |name| Machine::windows(name).group("lab");
    world.azure.add_machine(lab("c").tag("on", "1").tag("ring", "1"));
    world.azure.add_machine(lab("d").tag("on", "1"));
    let [e, f] = ["e", "f"].map(|name| world.azure.add_machine(lab(name).tag("ring", "1").tag("spared", "")));
    world.append(KEPT);
    Some(deployed(world, &["a", "c"], |world| {
        world.edit("first", "second");
        world.edit("auto_correct", "apply_once");
        let rest = format!(r#"exclude = ["{e}"], exempt = [{{ scope = "{f}", reason = "Frozen" }}]"#);
        world.edit(r#"{ on = "1" }"#, &format!(r#"{{ ring = "1" }}, {rest}"#));
        world.edit("assignment dropped", "// assignment dropped");
    }))
}

/// The assignment has since moved to another subscription and container, and dropped the tag that kept it from
/// its old neighbours.
fn moved() -> Option<World> {
    let mut world = World::empty()?;
    let corp = world.azure.add_management_group("corp", ROOT_GROUP);
    world.azure.add_subscription(SUBSCRIPTION, "corp");
    let other = world.azure.add_subscription(OTHER_SUBSCRIPTION, "corp");
    world.azure.add_machine(Machine::windows("a").subscription(OTHER_SUBSCRIPTION).tag("on", "1"));
    world.azure.add_machine(Machine::windows("b").subscription(OTHER_SUBSCRIPTION).tag("spared", ""));
    world.azure.add_machine(Machine::windows("c"));
    world.azure.configure(|settings| settings.applies_at_once = true);
    world.write(&BEFORE.split("assignment").next().unwrap().replace("$SCOPE", &corp));
    let before = format!(r#"scope = "{other}", tags = {{ on = "1" }}"#);
    world
        .append(&format!(r#"assignment moved {{ configuration = Notes, mode = "auto_correct", {before} }}"#));
    Some(deployed(world, &[], |world| {
        world.edit(&before, r#"scope = "$SCOPE""#);
        world.edit(r#""packages""#, r#""elsewhere""#);
    }))
}

/// So many parameters have since been renamed that the definition must be deleted and made again.
fn redefined() -> Option<World> {
    let declare = |prefix: &str| -> String {
        let one =
            |n| format!("policy param {prefix}{n}: string = \"{n}\", Note n{n} {{ name = {prefix}{n} }}, ");
        (0..12).map(one).collect()
    };
    let mut world = fresh()?;
    world.edit("Note one", &format!("{}Note one", declare("old")));
    Some(deployed(world, &["a"], |world| world.edit(&declare("old"), &declare("new"))))
}

/// Two machines in two rings, both `covered`, of which the blocks in `before` have since become those in `after`.
/// Each block is its name and its other properties.
fn rings(before: &[(&str, &str)], after: &[(&str, &str)]) -> Option<World> {
    let source = |blocks: &[(&str, &str)]| {
        let block = |(name, rest): &(&str, &str)| {
            format!("assignment {name} {{ configuration = Notes, scope = \"$SCOPE\", {rest} }}\n")
        };
        BEFORE.split("assignment").next().unwrap().to_owned() + &blocks.iter().map(block).collect::<String>()
    };
    let mut world = World::empty()?;
    world.azure.add_machine(Machine::windows("a").tag("ring", "1"));
    world.azure.add_machine(Machine::windows("b").tag("ring", "2"));
    world.azure.configure(|settings| settings.applies_at_once = true);
    world.write(&source(before));
    Some(deployed(world, &["a", "b"], |world| world.write(&source(after))))
}

const RING_1: &str = r#"mode = "auto_correct", tags = { ring = "1" }"#;
const RING_2: &str = r#"mode = "auto_correct", tags = { ring = "2" }"#;

fn state(world: &World) -> Json {
    let mut snapshot = world.azure.snapshot();
    // It depends on what there was to clear away when the definition was written.
    for definition in snapshot["policydefinitions"].as_array_mut().unwrap() {
        definition["properties"]["metadata"].as_object_mut().unwrap().remove("dsccLeftovers");
    }
    let tasks = world.azure.list("remediations");
    let mut tasks: Vec<String> =
        tasks.iter().map(|task| task["properties"]["policyAssignmentId"].to_string()).collect();
    tasks.sort();
    let mut blobs = world.azure.blobs(CONTAINER);
    blobs.retain(|name| !name.contains("-lease-"));
    json!([snapshot, tasks, blobs])
}

#[track_caller]
fn assert_no_harm(world: &World, moment: &str) {
    let enforced = world.azure.take_enforced();
    for machine in world.azure.list("virtualMachines") {
        let (name, has_tag) = (text(&machine["name"]), |tag: &str| machine["tags"].get(tag).is_some());
        assert!(!has_tag("spared") || !enforced.iter().any(|it| it == name), "{moment}: {name} was changed");
        assert!(
            !has_tag("covered") || world.azure.is_assigned(text(&machine["id"])),
            "{moment}: {name} has no assignment"
        );
    }
    for definition in world.azure.list("policyDefinitions") {
        let uri = text(&definition["properties"]["metadata"]["guestConfiguration"]["contentUri"]);
        assert!(world.azure.download(uri).is_some(), "{moment}: {uri} is missing");
    }
}

fn stop_at(world: &World, command: &[&str], request: usize, stop: Stop) {
    world.azure.clear_exchanges();
    match stop {
        Stop::Fail => {
            world.azure.inject(When::Nth(request), Fault::Status(403));
            let outcome = world.run(command);
            let is_release = |it: &Exchange| it.method == "DELETE" && it.path.contains("-lease-");
            // A plan can do without some reads, and a lease ends by itself.
            if world.azure.writes().iter().any(|it| it.injected && !is_release(it)) {
                outcome.exits(1);
            }
        }
        Stop::Kill => {
            world.azure.inject(When::Nth(request), Fault::HangAfter);
            let mut child =
                world.command(command).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            let hung = world.azure.wait_for_hang(Duration::from_secs(120));
            child.kill().unwrap();
            child.wait().unwrap();
            assert!(hung, "request {request} never came");
        }
    }
    world.azure.clear_faults();
    [CONTAINER, "elsewhere"].into_iter().for_each(|container| world.azure.end_leases(container));
}

fn finish(world: &World, command: &[&str], moment: &str) -> Json {
    world.run(command).exits(0);
    assert_no_harm(world, moment);
    state(world)
}

fn recovers(make: fn() -> Option<World>, command: &[&str], stop: Stop) {
    let Some(undisturbed) = make() else { return };
    undisturbed.azure.clear_exchanges();
    undisturbed.run(command).exits(0);
    let requests = undisturbed.azure.exchanges().len();
    assert_no_harm(&undisturbed, "undisturbed");
    let expected = state(&undisturbed);
    undisturbed.run(command).exits(0).says("No changes.");

    let mut world = make().unwrap();
    for request in 1..=requests {
        let moment = format!("{stop:?} at request {request}");
        stop_at(&world, command, request, stop);
        // While it is only reading, nothing changes, and the same world serves again.
        if world.changes_sent().is_empty() {
            continue;
        }
        assert_no_harm(&world, &moment);
        assert_eq!(finish(&world, command, &moment), expected, "{moment}");
        world = make().unwrap();
    }
}

#[test]
fn a_failed_first_deploy_is_finished_by_the_next() {
    recovers(fresh, &DEPLOY, Stop::Fail);
}

#[test]
fn a_killed_first_deploy_is_finished_by_the_next() {
    recovers(fresh, &DEPLOY, Stop::Kill);
}

#[test]
fn a_failed_upgrade_is_finished_by_the_next() {
    recovers(outdated, &DEPLOY, Stop::Fail);
}

#[test]
fn a_killed_upgrade_is_finished_by_the_next() {
    recovers(outdated, &DEPLOY, Stop::Kill);
}

#[test]
fn a_killed_destroy_is_finished_by_the_next() {
    recovers(
        || Some(deployed(fresh()?, &[], |_| {})),
        &["destroy", "--yes", "--project", "research", "--scope", dscc_fake_azure::SCOPE],
        Stop::Kill,
    );
}

#[test]
fn a_failed_move_spares_the_old_neighbours_and_leaves_nothing_behind() {
    recovers(moved, &DEPLOY, Stop::Fail);
}

#[test]
fn machines_keep_an_assignment_while_their_definition_is_made_anew() {
    recovers(redefined, &DEPLOY, Stop::Fail);
}

#[test]
fn machines_keep_an_assignment_when_the_block_that_hands_them_over_is_replaced() {
    recovers(
        || rings(&[("one", r#"mode = "apply_once""#)], &[("one", RING_1), ("two", RING_2)]),
        &DEPLOY,
        Stop::Fail,
    );
}

#[test]
fn machines_keep_an_assignment_when_two_blocks_hand_them_to_each_other() {
    recovers(
        || rings(&[("one", RING_1), ("two", RING_2)], &[("one", RING_2), ("two", RING_1)]),
        &DEPLOY,
        Stop::Fail,
    );
}

#[test]
fn machines_keep_an_assignment_when_handed_over_unseen_by_resource_graph() {
    let unseen = || {
        let world = rings(&[("one", r#"mode = "auto_correct""#)], &[("one", RING_1), ("two", RING_2)])?;
        let guests = world.azure.list("guestConfigurationAssignments");
        world.azure.omit_from_graph(&guests.iter().map(|it| text(&it["id"])).collect::<Vec<_>>());
        Some(world)
    };
    recovers(unseen, &DEPLOY, Stop::Fail);
}

#[test]
fn an_interrupted_deploy_says_what_is_done_and_what_is_left() {
    for signal in ["-INT", "-TERM"] {
        let Some(world) = World::new() else { return };
        let deploy = world.start_until(&DEPLOY, "PUT", "policyAssignments");
        world.project.sh(&format!("kill {signal} {}", deploy.id()));
        let output = deploy.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        let said = String::from_utf8_lossy(&output.stderr);
        let (done, left) = said.split_once("Not done:").unwrap_or_else(|| panic!("{said}"));
        assert!(done.contains("interrupted") && done.contains("create definition workspaces"), "{said}");
        for words in ["create assignment workspaces (begun)", "create remediation workspaces", "Made 4 of 7"]
        {
            assert!(left.contains(words), "{said}");
        }
        world.azure.clear_faults();
        world.run(&["deploy", "--yes", "--lock-timeout", "0s"]).exits(0);
        world.assert_settled();
    }
}
