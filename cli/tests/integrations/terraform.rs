//! The modules and their examples, under real OpenTofu.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use dscc_fake_azure::{FakeAzure, Machine, ROOT_GROUP, STORAGE_ACCOUNT, SUBSCRIPTION};
use dscc_testkit::{tool, tools_dir};
use serde_json::{Value as Json, json};

use crate::checkout::{Checkout, assert_nothing_is_deployed, assignments, fail, said, succeed};
use crate::world::{World, text, workspace};

/// An initialised root module in a checkout of its own.
struct Root<'a> {
    azure: &'a FakeAzure,
    tofu: PathBuf,
    checkout: Checkout,
    folder: &'static str,
}

impl<'a> Root<'a> {
    fn new(azure: &'a FakeAzure, folder: &'static str, variables: &Json) -> Option<Self> {
        let root = Self { azure, tofu: tool("tofu")?, checkout: Checkout::new(), folder };
        let mirror = tools_dir().join("opentofu/plugins");
        let settings =
            format!("provider_installation {{\n  filesystem_mirror {{\n    path = {mirror:?}\n  }}\n}}\n");
        fs::write(root.checkout.path("tofurc"), settings).unwrap();
        if !has_blobs_by_container_id(&mirror) {
            root.adapt_to_old_azurerm();
        }
        root.set(variables);
        succeed(&mut root.tofu("init"));
        Some(root)
    }

    /// conda-forge's azurerm may be older than the module takes. All but one argument can still be checked with it.
    fn adapt_to_old_azurerm(&self) {
        for folder in ["terraform/azurerm", "terraform/examples/azurerm"] {
            self.checkout.edit(&format!("{folder}/main.tf"), ">= 4.77, < 6.0", ">= 4.9");
        }
        let by_name = "storage_account_name = basename(local.built.storage_account)\n\
                       storage_container_name = azurerm_storage_container.packages.name";
        let module = "terraform/azurerm/main.tf";
        self.checkout.edit(module, "storage_container_id = azurerm_storage_container.packages.id", by_name);
        self.checkout.edit(module, "[storage_container_id]", "[storage_container_name]");
    }

    fn file(&self, name: &str) -> PathBuf {
        self.checkout.path(self.folder).join(name)
    }

    fn set(&self, variables: &Json) {
        fs::write(self.file("terraform.tfvars.json"), variables.to_string()).unwrap();
    }

    fn tofu(&self, arguments: &str) -> Command {
        let mut command = self.checkout.command(self.azure, &self.tofu, self.folder);
        command.args(arguments.split(' ')).arg("-no-color");
        command
            .env("TF_CLI_CONFIG_FILE", self.checkout.path("tofurc"))
            .env("TF_INPUT", "0")
            .env("CHECKPOINT_DISABLE", "1");
        command
    }

    fn apply(&self) {
        succeed(&mut self.tofu("apply -auto-approve"));
    }

    /// `None` when it is empty.
    #[track_caller]
    fn plan(&self) -> Option<String> {
        let output = self.tofu("plan -detailed-exitcode").output().unwrap();
        assert!(matches!(output.status.code(), Some(0 | 2)), "{}", said(&output));
        (!output.status.success()).then(|| said(&output))
    }
}

fn has_blobs_by_container_id(mirror: &Path) -> bool {
    let versions = fs::read_dir(mirror.join("registry.terraform.io/hashicorp/azurerm")).unwrap();
    versions.map(|entry| entry.unwrap().file_name().into_string().unwrap()).any(|version| {
        version.split('.').map(|part| part.parse().unwrap()).collect::<Vec<u32>>() >= vec![4, 77]
    })
}

fn fleet_variables() -> Json {
    json!({ "subscription": SUBSCRIPTION, "storage_account": STORAGE_ACCOUNT })
}

fn content_hashes(azure: &FakeAzure) -> Vec<Json> {
    let hash =
        |definition: &Json| definition["properties"]["metadata"]["guestConfiguration"]["contentHash"].clone();
    azure.list("policyDefinitions").iter().map(hash).collect()
}

#[test]
fn dscc_deploys_when_something_really_changes_and_cleans_up() {
    let Some(azure) = FakeAzure::start() else { return };
    azure.add_machine(Machine::linux("web1").tag("role", "web"));
    let folder = "terraform/examples/local-exec";
    let Some(first) = Root::new(&azure, folder, &fleet_variables()) else { return };
    first.apply();
    let (deployed, hashes) = (assignments(&azure), content_hashes(&azure));
    assert_eq!(deployed.len(), 3);
    assert_eq!(first.plan(), None);

    let root = Root::new(&azure, folder, &fleet_variables()).unwrap();
    fs::copy(first.file("terraform.tfstate"), root.file("terraform.tfstate")).unwrap();
    drop(first);
    root.checkout.edit("examples/fleet/main.dsc", "// Two configurations", "// Still\n// two configurations");
    assert_eq!(root.plan(), None);

    root.checkout.edit("examples/fleet/files/robots.txt", "checkout", "basket");
    let plan = root.plan().unwrap();
    assert!(
        plan.contains("terraform_data.deploy must be replaced")
            && plan.contains("1 to add, 0 to change, 1 to destroy"),
        "{plan}"
    );
    root.apply();
    assert_ne!(content_hashes(&azure), hashes);
    assert_eq!(assignments(&azure), deployed);

    // This makes the storage account unknown again, and with it all that dscc answers.
    succeed(&mut root.tofu("apply -auto-approve -replace=terraform_data.storage_account"));
    assert_eq!(assignments(&azure), deployed);

    root.checkout.edit("examples/fleet/main.dsc", "\"fleet\"", "\"renamed\"");
    fail(&mut root.tofu("plan"), "would leave the old deployment behind");
    succeed(&mut root.tofu("apply -auto-approve -replace=module.machines.terraform_data.cleanup"));
    let renamed = assignments(&azure);
    assert!(renamed.len() == 3 && renamed.iter().all(|(id, _)| id.contains("renamed")), "{renamed:?}");

    succeed(&mut root.tofu("destroy -auto-approve"));
    assert_nothing_is_deployed(&azure);
}

#[test]
fn a_value_from_terraform_reaches_a_policy_parameter_in_each_environment() {
    let Some(azure) = FakeAzure::start() else { return };
    for group in ["dev", "prod"] {
        azure.add_management_group(group, ROOT_GROUP);
    }
    azure.add_subscription(SUBSCRIPTION, "prod");
    azure.add_machine(Machine::linux("canary1").tag("ring", "canary"));
    let variables = |prod: &str| json!({ "root_group": ROOT_GROUP, "storage_account": STORAGE_ACCOUNT, "workspace_ids": { "dev": "d", "prod": prod } });
    let workspaces = || -> Vec<Json> {
        let all = azure.list("policyAssignments");
        all.iter().map(|it| it["properties"]["parameters"]["workspace"]["value"].clone()).collect()
    };
    let Some(root) = Root::new(&azure, "examples/management-group", &variables("p")) else { return };
    root.apply();
    assert_eq!(workspaces(), ["d", "d", "p", "p"]);
    let (deployed, hashes) = (assignments(&azure), content_hashes(&azure));
    assert_ne!(hashes[0], hashes[2], "each environment has its own overrides");
    assert_eq!(root.plan(), None);

    root.set(&variables("it's \"new\" $HOME"));
    let plan = root.plan().unwrap();
    assert!(plan.contains(r#"["prod"].terraform_data.deploy"#) && plan.contains("1 to add"), "{plan}");
    root.apply();
    assert_eq!(workspaces()[3], "it's \"new\" $HOME");
    assert_eq!((assignments(&azure), content_hashes(&azure)), (deployed, hashes));

    root.checkout.edit("examples/management-group/main.tf", "workspace_id    =", "workspace_di    =");
    fail(&mut root.tofu("plan"), "did you mean `workspace_id`");

    root.checkout.edit("examples/management-group/main.tf", "workspace_di", "workspace_id");
    succeed(&mut root.tofu("destroy -auto-approve"));
    assert_nothing_is_deployed(&azure);
}

#[test]
fn the_azurerm_example_suits_the_real_provider() {
    let Some(azure) = FakeAzure::without_storage() else { return };
    let mut variables = fleet_variables();
    variables["machine_group"] = "00000000-0000-4000-8000-000000000009".into();
    let Some(example) = Root::new(&azure, "terraform/examples/azurerm", &variables) else { return };
    succeed(&mut example.tofu("validate"));

    let module = Root::new(&azure, "terraform/azurerm", &json!({})).unwrap();
    let report = succeed(&mut module.tofu("test"));
    assert!(report.contains("2 passed, 0 failed"), "{report}");
    assert!(azure.exchanges().is_empty());
}

/// Makes in the fake what azurerm would, from the arguments that the module gives it.
fn apply_as_azurerm(azure: &FakeAzure, built: &Json) {
    let objects = |kind: &str| -> serde_json::Map<_, _> { serde_json::from_str(text(&built[kind])).unwrap() };
    let nested = |json: &Json| serde_json::from_str::<Json>(text(json)).unwrap();
    let put = |scope: &Json, kind: &str, name: &str, body: Json| {
        let version = if kind == "roleAssignments" { "2022-04-01" } else { "2023-04-01" };
        let id =
            format!("{}/providers/Microsoft.Authorization/{kind}/{name}?api-version={version}", text(scope));
        let reply = azure.request("PUT", &id, Some(&body));
        assert!(reply.status < 300, "{id}: {}", reply.json());
        reply.json()
    };
    for it in objects("definitions").values() {
        let properties = json!({
            "mode": it["mode"], "displayName": it["display_name"], "description": it["description"],
            "metadata": nested(&it["metadata"]), "parameters": nested(&it["parameters"]),
            "policyRule": nested(&it["policy_rule"]),
        });
        put(&built["scope"], "policyDefinitions", text(&it["name"]), json!({ "properties": properties }));
    }
    for (number, it) in objects("assignments").values().enumerate() {
        let mut body = json!({ "properties": {
            "policyDefinitionId": it["definition_id"], "displayName": it["display_name"],
            "description": it["description"], "metadata": nested(&it["metadata"]), "notScopes": it["not_scopes"],
            "parameters": nested(&it["parameters"]),
            "nonComplianceMessages": [{ "message": it["non_compliance_message"] }],
        }});
        if it["location"].is_string() {
            (body["location"], body["identity"]) =
                (it["location"].clone(), json!({ "type": "SystemAssigned" }));
        }
        let made = put(&it["scope"], "policyAssignments", text(&it["name"]), body);
        if let Some(principal) = made["identity"]["principalId"].as_str() {
            let role =
                "/providers/Microsoft.Authorization/roleDefinitions/088ab73d-1256-47ae-bea9-9de8e7131f31";
            let grant = json!({ "roleDefinitionId": role, "principalId": principal, "principalType": "ServicePrincipal" });
            let name = format!("7e77a000-0000-4000-8000-{number:012}");
            put(&it["scope"], "roleAssignments", &name, json!({ "properties": grant }));
        }
    }
}

#[test]
fn azurerms_tasks_reach_machines_under_a_management_group_and_are_not_kept_in_the_state() {
    let Some(mut world) = World::empty() else { return };
    let (group, other) =
        (world.azure.add_management_group("labs", ROOT_GROUP), "11111111-1111-4111-8111-111111111111");
    world.azure.add_management_group("wet", "labs");
    world.azure.add_subscription(other, "wet");
    world.azure.add_subscription(SUBSCRIPTION, "labs");
    world.azure.add_machine(workspace("near"));
    world.azure.add_machine(workspace("far").subscription(other));
    world.edit("\"$SCOPE/resourceGroups/research\"", &format!("\"{group}\""));
    world.edit("\"$SCOPE\"", &format!("\"{group}\""));
    world.project.write("request", json!({ "path": world.dir(), "owner": "terraform" }).to_string());
    let request = fs::File::open(world.project.path("request")).unwrap();
    apply_as_azurerm(
        &world.azure,
        &world.project.outcome(world.command(&["external"]).stdin(request)).exits(0).json(),
    );
    world.azure.clear_exchanges();

    let Some(module) = Root::new(&world.azure, "terraform/azurerm", &json!({})) else { return };
    let tests = module.file("tests/module.tftest.hcl");
    let mocks = fs::read_to_string(&tests).unwrap().split("\nrun ").next().unwrap().to_owned();
    let apply =
        |name| format!("\nrun \"{name}\" {{\n  variables {{\n    path = {:?}\n  }}\n}}\n", world.dir());
    fs::write(&tests, mocks + &apply("first") + &apply("again")).unwrap();
    let report = succeed(&mut module.tofu("test -verbose"));
    assert!(!report.contains("_policy_remediation"), "Azure forgets a task, so the state must hold none");
    assert_eq!(world.guests(), ["near ApplyAndAutoCorrect", "far ApplyAndAutoCorrect"]);
    let writes: Vec<_> = world.azure.writes().into_iter().map(|write| write.path).collect();
    assert!(writes.len() == 2 && writes.iter().all(|path| path.contains("/remediations/")), "{writes:#?}");
}
