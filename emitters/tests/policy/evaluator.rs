//! Microsoft's policy evaluator, regorus.

use std::collections::BTreeMap;

use dscc_emitters::Binding;
use regorus::languages::azure_policy::aliases::{AliasRegistry, normalizer};
use regorus::languages::azure_policy::{compiler, parser};
use regorus::rvm::{Program, RegoVM};
use regorus::{Rc, Source, Value};
use serde_json::{Value as Json, json};

pub const GUEST_ASSIGNMENTS: &str = "Microsoft.GuestConfiguration/guestConfigurationAssignments";

pub struct Rule {
    program: Rc<Program>,
    aliases: Rc<AliasRegistry>,
    parameters: Json,
}

impl Rule {
    /// `parameters` maps names to plain values.
    pub fn new(definition: &Json, parameters: Json, alias_table: &str) -> Self {
        let mut aliases = AliasRegistry::new();
        aliases.load_from_json(alias_table).unwrap();
        let aliases = Rc::new(aliases);
        // regorus has no `uniqueString`, which only names the guest assignment and its deployment.
        let mut definition = definition.clone();
        let details = definition["properties"]["policyRule"]["then"]["details"].as_object_mut().unwrap();
        details.retain(|key, _| key != "name" && key != "deployment");
        let source = Source::from_contents("definition".into(), format!("{definition:#}")).unwrap();
        let parsed = parser::parse_policy_definition(&source).unwrap();
        let program = compiler::compile_policy_definition_with_aliases(&parsed, aliases.clone()).unwrap();
        Self { program, aliases, parameters }
    }

    /// A definition of ours, with its assignment's values.
    pub fn of(binding: &Binding) -> Self {
        Self::new(&binding.definition.body, assigned_values(binding), &our_aliases())
    }

    /// A machine with no guest assignment is non-compliant exactly when the rule selects it.
    pub fn selects(&self, machine: &Json) -> bool {
        self.fires(machine, Value::Null)
    }

    /// Whether a selected machine with a guest assignment of these properties is compliant.
    pub fn accepts(&self, machine: &Json, guest: Json) -> bool {
        assert!(self.selects(machine));
        !self.fires(machine, self.normal(&json!({ "type": GUEST_ASSIGNMENTS, "properties": guest })))
    }

    fn fires(&self, machine: &Json, guest: Value) -> bool {
        let mut input = value(&json!({ "parameters": self.parameters }));
        input.as_object_mut().unwrap().insert("resource".into(), self.normal(machine));
        let mut vm = RegoVM::new();
        vm.load_program(self.program.clone());
        vm.set_input(input);
        vm.set_host_await_responses(BTreeMap::from([(
            Value::from("azure.policy.existence_check"),
            vec![guest],
        )]));
        vm.execute_entry_point_by_name("main").unwrap() != Value::Undefined
    }

    fn normal(&self, resource: &Json) -> Value {
        normalizer::normalize(&value(resource), Some(&self.aliases), None)
    }
}

fn value(json: &Json) -> Value {
    Value::from_json_str(&json.to_string()).unwrap()
}

pub fn assigned_values(binding: &Binding) -> Json {
    let values = binding.assignment.body["properties"]["parameters"].as_object().unwrap();
    values.iter().map(|(name, it)| (name.clone(), it["value"].clone())).collect()
}

/// Just the aliases that our rules use. The comparison with Microsoft's rules takes Azure's own listing.
pub fn our_aliases() -> String {
    let alias = |name: String, path: String| json!({ "name": name, "defaultPath": format!("properties.{path}"), "paths": [] });
    let compute = |kind: &str, profile: &str| {
        let image = [("Publisher", "publisher"), ("Offer", "offer"), ("Sku", "sku")].map(|(name, field)| {
            alias(
                format!("Microsoft.Compute/image{name}"),
                format!("{profile}storageProfile.imageReference.{field}"),
            )
        });
        let profiles = ["osProfile.linuxConfiguration", "osProfile.windowsConfiguration"]
            .map(|path| alias(format!("Microsoft.Compute/{kind}/{path}"), format!("{profile}{path}")));
        let disk = format!("{profile}storageProfile.osDisk.osType");
        let aliases =
            [&image[..], &profiles, &[alias(format!("Microsoft.Compute/{kind}/{disk}"), disk)]].concat();
        json!({ "resourceType": kind, "aliases": aliases })
    };
    let guest = [
        "complianceStatus",
        "parameterHash",
        "guestConfiguration.contentHash",
        "guestConfiguration.assignmentType",
    ]
    .map(|path| {
        alias(
            format!("{GUEST_ASSIGNMENTS}/{}", path.replace("guestConfiguration.content", "content")),
            path.into(),
        )
    });
    let arc = [alias("Microsoft.HybridCompute/imageOffer".into(), "osName".into())];
    let machines =
        [compute("virtualMachines", ""), compute("virtualMachineScaleSets", "virtualMachineProfile.")];
    json!([
        { "namespace": "Microsoft.Compute", "resourceTypes": machines },
        { "namespace": "Microsoft.HybridCompute", "resourceTypes": [{ "resourceType": "machines", "aliases": arc }] },
        {
            "namespace": "Microsoft.GuestConfiguration",
            "resourceTypes": [{ "resourceType": "guestConfigurationAssignments", "aliases": guest }],
        },
    ])
    .to_string()
}
