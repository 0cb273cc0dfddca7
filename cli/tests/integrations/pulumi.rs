//! The Pulumi program, under the SDK's mocks.

use dscc_fake_azure::{FakeAzure, STORAGE_ACCOUNT, SUBSCRIPTION};
use dscc_testkit::{cannot_run, tools_dir, workspace};
use serde_json::{Value as Json, json};

use crate::checkout::{Checkout, assert_nothing_is_deployed, assignments, succeed};

#[test]
fn the_component_deploys_when_something_really_changes_and_cleans_up() {
    let python = tools_dir().join("pulumi/bin/python");
    if !python.exists() {
        return cannot_run("the Pulumi SDK is not installed; run scripts/install-tools");
    }
    let Some(azure) = FakeAzure::start() else { return };
    let (first, second) = (Checkout::new(), Checkout::new());
    let pulumi = |checkout: &Checkout, action: &str| -> Json {
        let config = json!({ "subscription": SUBSCRIPTION, "storageAccount": STORAGE_ACCOUNT });
        let mut command = checkout.command(&azure, &python, "pulumi");
        command.arg(workspace().join("cli/tests/integrations/pulumi_mocks.py"));
        serde_json::from_str(&succeed(
            command.arg(action).arg(first.path("state.json")).arg(config.to_string()),
        ))
        .unwrap()
    };

    let created = pulumi(&first, "up");
    assert_eq!(created["steps"], json!(["create machines-deploy"]));
    let web = azure.get(created["assignment_ids"]["web"].as_str().unwrap()).unwrap();
    let definition = azure.get(web["properties"]["policyDefinitionId"].as_str().unwrap()).unwrap();
    assert!(definition.to_string().contains(r#"["uksouth","ukwest"]"#), "the list keeps its type");
    let deployed = assignments(&azure);

    second.edit("examples/fleet/main.dsc", "// Two configurations", "// Still two configurations");
    assert_eq!(pulumi(&second, "up")["steps"], json!([]));

    second.edit("examples/fleet/files/robots.txt", "checkout", "basket");
    assert_eq!(pulumi(&second, "up")["steps"], json!(["update machines-deploy"]));
    assert_ne!(azure.get(definition["id"].as_str().unwrap()), Some(definition));
    assert_eq!(assignments(&azure), deployed);

    std::fs::remove_dir_all(second.path("examples")).unwrap();
    assert_eq!(pulumi(&second, "destroy")["steps"], json!(["delete machines-cleanup"]));
    assert_nothing_is_deployed(&azure);
}
