//! A run that fails, or is killed, at each of its requests in turn.

use std::process::Stdio;
use std::time::Duration;

use dscc_fake_azure::{Fault, Machine, When};
use serde_json::{Value as Json, json};

use crate::world::{CONTAINER, World, text};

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
    world.azure.add_machine(Machine::windows("b"));
    world.write(BEFORE);
    Some(world)
}

/// Deployed, with a source that has since moved one assignment, narrowed one, dropped one and changed the package.
fn outdated() -> Option<World> {
    let mut world = fresh()?;
    world.azure.add_machine(Machine::windows("c").group("lab").tag("on", "1").tag("ring", "1"));
    world.azure.add_machine(Machine::windows("d").group("lab").tag("on", "1"));
    world.append(KEPT);
    world.deploy();
    world.edit("first", "second");
    world.edit("auto_correct", "apply_once");
    world.edit(r#"{ on = "1" }"#, r#"{ ring = "1" }"#);
    world.edit("assignment dropped", "// assignment dropped");
    Some(world)
}

fn state(world: &World) -> Json {
    let tasks: Vec<Json> = world.azure.list("remediations").iter().map(|task| task["id"].clone()).collect();
    json!([world.azure.snapshot(), tasks, world.azure.blobs(CONTAINER)])
}

fn stop_at(world: &World, command: &[&str], request: usize, stop: Stop) {
    world.azure.clear_exchanges();
    match stop {
        Stop::Fail => {
            world.azure.inject(When::Nth(request), Fault::Status(403));
            world.run(command).exits(1);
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
    for definition in world.azure.list("policyDefinitions") {
        let uri = text(&definition["properties"]["metadata"]["guestConfiguration"]["contentUri"]);
        assert!(world.azure.download(uri).is_some(), "{stop:?} at {request}: {uri} is missing");
    }
}

fn recovers(make: fn() -> Option<World>, command: &[&str], stop: Stop) {
    let Some(undisturbed) = make() else { return };
    undisturbed.azure.clear_exchanges();
    undisturbed.run(command).exits(0);
    let (expected, requests) = (state(&undisturbed), undisturbed.azure.exchanges());
    let reads = requests.iter().position(|it| it.is_write()).unwrap();

    let mut world = make().unwrap();
    for request in 1..=requests.len() {
        stop_at(&world, command, request, stop);
        // While it is only reading, nothing changes, and the same world serves again.
        if request <= reads {
            world.assert_no_writes();
            continue;
        }
        world.run(command).exits(0);
        assert_eq!(state(&world), expected, "{stop:?} at request {request}");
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
    let deployed = || fresh().inspect(|world| drop(world.deploy()));
    recovers(
        deployed,
        &["destroy", "--yes", "--project", "research", "--scope", dscc_fake_azure::SCOPE],
        Stop::Kill,
    );
}
