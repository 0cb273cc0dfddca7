//! `dscc machines`.

use dscc_fake_azure::Machine;
use dscc_testkit::project::Outcome;
use serde_json::{Value as Json, json};

use crate::world::{DeployOutcome, World, workspace};

#[test]
fn each_machine_says_why_it_is_not_selected_and_what_it_lacks() {
    let Some(mut world) = World::new() else { return };
    let exempt = world.azure.add_machine(workspace("frozen"));
    world.set(
        "assignment",
        &format!(r#"exempt = [{{ scope = "{exempt}", reason = "Audit freeze", until = "2999-01-31" }}]"#),
    );
    world.set("assignment", "scale_sets = true");
    world.deploy();
    for machine in [
        workspace("bare").without_identity().without_extension(),
        workspace("arm").edit(|it| it["properties"]["hardwareProfile"]["vmSize"] = "Standard_D2ps_v5".into()),
        workspace("sizeless").specialized().edit(|it| it["properties"]["hardwareProfile"] = Json::Null),
        workspace("elsewhere").group("other"),
        Machine::windows("win").tag("role", "workspace"),
        Machine::arc("onprem").tag("role", "workspace"),
        Machine::scale_set("pool").tag("role", "workspace"),
    ] {
        world.azure.add_machine(machine);
    }
    world.azure.clear_exchanges();
    world.snapshot("machines", &world.run(&["machines"]));
    world.assert_no_writes();
}

#[test]
fn access_that_cannot_be_read_is_unknown() {
    let Some(world) = World::deployed() else { return };
    world.azure.forbid("GET", "roleAssignments");
    let report = world.run(&["machines", "--format", "json"]).exits(0).json();
    let web1 = &report["machines"][1];
    assert_eq!(
        (&web1["name"], &web1["lacks"], &web1["unknown"]),
        (&json!("web1"), &json!([]), &json!(["access"]))
    );
}

#[test]
fn saved_az_output_needs_no_network_however_it_was_saved() {
    let Some(world) = World::empty() else { return };
    let saved = json!([{
        "id": workspace("web1").id(), "name": "web1", "location": "uksouth", "tags": { "role": "workspace" },
        "identity": null, "resources": null, "osProfile": null, "hardwareProfile": { "vmSize": "Standard_B2s" },
        "storageProfile": { "imageReference": null, "osDisk": { "osType": "Linux" } },
    }]);
    let plain = format!("{saved:#}");
    let utf16 = format!("\u{feff}{}", plain.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let run = |bytes: Vec<u8>| -> Outcome {
        std::fs::write(world.dir().join("vms.json"), bytes).unwrap();
        world.run(&["machines", "--from", "vms.json", "--format", "json"])
    };
    for bytes in [plain.clone().into_bytes(), format!("\u{feff}{plain}").into_bytes(), utf16] {
        let report = run(bytes).exits(0).json();
        let web1 = &report["machines"][0];
        assert_eq!(web1["selected"], true);
        assert_eq!(
            (&web1["lacks"], &web1["unknown"]),
            (&json!(["identity"]), &json!(["extension", "access"]))
        );
    }
    run(b"Name  ResourceGroup".to_vec()).exits(1).says_all(&["vms.json", "--output json"]);
    run(br#"[{"name": "web1"}]"#.to_vec()).exits(1).says_all(&["item 1", "--query"]);
    assert!(world.azure.exchanges().is_empty());
}
