//! A project that release 0.1 deployed. `objects.json` is what that release left in the fake.

use dscc_fake_azure::{Machine, SCOPE};
use serde_json::Value as Json;

use crate::world::{CONTAINER, World, text};

fn deployed_by_0_1() -> Option<World> {
    let frozen = dscc_testkit::workspace().join("testing/fixtures/format-1/azure");
    let read = |name| std::fs::read(frozen.join(name)).unwrap();
    let mut world = World::empty()?;
    for name in ["a", "b"] {
        world.azure.add_machine(Machine::windows(name));
    }
    world.write(&String::from_utf8(read("main.dsc")).unwrap());
    world.project.write("Notes.zip", read("Notes.zip"));
    for object in serde_json::from_slice::<Vec<Json>>(&read("objects.json")).unwrap() {
        world.azure.put(text(&object["id"]), object.clone());
        if let Some(uri) = object["properties"]["metadata"]["guestConfiguration"]["contentUri"].as_str() {
            world.azure.put_blob(CONTAINER, uri.rsplit('/').next().unwrap(), &read("Notes.zip"));
        }
    }
    Some(world)
}

#[test]
fn it_is_updated_in_place_and_keeps_its_identities() {
    let Some(world) = deployed_by_0_1() else { return };
    let lasting = || {
        let identities = world
            .azure
            .list("policyAssignments")
            .into_iter()
            .map(|it| [it["id"].clone(), it["identity"].clone()]);
        (
            identities.collect::<Vec<_>>(),
            ["roleAssignments", "policyExemptions", "remediations"].map(|it| world.azure.list(it)),
        )
    };
    let before = lasting();
    let done = world.converge();
    // Both blocks' rules for selecting machines change, so each has a stand-in meanwhile.
    for change in done.0["changes"].as_array().unwrap() {
        assert!(change["action"] == "update" || text(&change["name"]).ends_with("(stand-in)"), "{change}");
    }
    assert!(done.change("definition").to_string().contains("assignmentType"));
    assert_eq!(lasting(), before);
}

#[test]
fn its_marks_lead_to_all_of_it() {
    let Some(world) = deployed_by_0_1() else { return };
    world.run(&["destroy", "--yes", "--project", "research", "--scope", SCOPE]).exits(0);
    for kind in
        ["policyDefinitions", "policyAssignments", "policyExemptions", "roleAssignments", "remediations"]
    {
        assert_eq!(world.azure.list(kind), [] as [Json; 0], "{kind}");
    }
}
