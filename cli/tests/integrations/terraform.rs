//! The modules and their examples, under real OpenTofu.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use dscc_fake_azure::{FakeAzure, Machine, ROOT_GROUP, STORAGE_ACCOUNT, SUBSCRIPTION};
use dscc_testkit::{tool, tools_dir};
use serde_json::{Value as Json, json};

use crate::checkout::{Checkout, assert_nothing_is_deployed, assignments, fail, said, succeed};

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
        root.set(variables);
        succeed(&mut root.tofu("init"));
        Some(root)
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
