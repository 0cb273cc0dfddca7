//! The emitted rule, our own evaluation of it and Microsoft's rule must agree about every machine.

use std::collections::BTreeSet;
use std::fs;

use dscc_emitters::{Binding, Machine, Verdict};
use dscc_model::Platform;
use dscc_testkit::{reference, seeded, snapshots};
use proptest::prelude::*;
use serde_json::{Value as Json, json};

use crate::evaluator::{Rule, assigned_values};
use crate::fixture::{Fixture, GROUP, IDENTITY, MANAGEMENT_GROUP, SUBSCRIPTION};
use crate::machines::{table, tagged_and_untagged, ubuntu, with};

const TODAY: &str = "2030-06-15";

fn judge(binding: &Binding, machine: &Json) -> Verdict {
    Machine::from_json(machine).map_or(Verdict::OutOfScope, |machine| binding.selector.judge(&machine, TODAY))
}

#[test]
fn our_rules_and_microsofts_select_the_same_machines() {
    let (Some(folder), Some(aliases)) =
        (reference("microsoft-output/policy"), reference("policy-aliases.json"))
    else {
        return;
    };
    let aliases = fs::read_to_string(aliases).unwrap();
    let machines = tagged_and_untagged();
    let mut differences = BTreeSet::new();
    let mut compared = 0;
    for file in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let theirs: Json =
            serde_json::from_str(&dscc_model::text::decode(&fs::read(&file).unwrap()).unwrap()).unwrap();
        let (name, rule) =
            (file.file_name().unwrap().to_str().unwrap(), theirs["properties"]["policyRule"].to_string());
        let shared = name.contains("useridentity");
        for arc in [false, true].into_iter().filter(|arc| !(*arc && shared)) {
            let ours = Fixture::for_platform(if name.starts_with("Linux") {
                Platform::Linux
            } else {
                Platform::Windows
            })
            .azure(json!({ "identity": if shared { IDENTITY } else { "system" } }))
            .binding(json!({
                "mode": if name.contains("Apply") { "auto_correct" } else { "audit" },
                "arc": arc,
                "scale_sets": rule.contains("virtualMachineScaleSets"),
                "tags": rule.contains("tags['env']").then(|| json!({ "env": "prod" })),
            }));
            let ours = Rule::new(&ours.definition.body, assigned_values(&ours), &aliases);
            let theirs =
                Rule::new(&theirs, json!({ "IncludeArcMachines": arc.to_string(), "line": "x" }), &aliases);
            assert!(machines.iter().any(|machine| theirs.selects(machine)), "{name}");
            for machine in machines.iter().filter(|machine| ours.selects(machine) != theirs.selects(machine))
            {
                assert!(!ours.selects(machine), "only we select {machine}");
                let name = machine["name"].as_str().unwrap();
                assert!(!name.starts_with("aks") || !rule.contains("aks-managed"), "{name}");
                differences.insert(name.to_owned());
            }
            compared += 1;
        }
    }
    assert!(compared >= 14);
    // docs/policy.md gives the reason for each.
    let expected = ["Linux-vsphere", "Windows-vsphere", "aks-node", CIS_STIG, SQL_ON_LINUX];
    assert_eq!(differences, expected.map(String::from).into());
}

const SQL_ON_LINUX: &str = "MicrosoftSQLServer_sql2022-ubuntupro2004_sqldev";
const CIS_STIG: &str = "center-for-internet-security-inc_cis-win-2019-stig_cis-win-2019-stig";

#[test]
fn no_machine_is_selected_for_a_system_that_its_disk_does_not_hold() {
    for (platform, other) in [(Platform::Linux, "Windows"), (Platform::Windows, "Linux")] {
        let rule = Rule::of(&Fixture::for_platform(platform).binding(json!({})));
        for machine in table() {
            if machine["properties"]["storageProfile"]["osDisk"]["osType"] == other {
                assert!(!rule.selects(&machine), "{platform:?} selects {}", machine["name"]);
            } else if machine["name"] == CIS_STIG {
                assert!(rule.selects(&machine));
            }
        }
    }
}

#[test]
fn dscc_machines_says_what_the_rule_does() {
    let machines = tagged_and_untagged();
    let blocks = [
        json!({}),
        json!({ "arc": true, "scale_sets": true, "mode": "apply_once" }),
        json!({ "tags": { "Env": "PROD" }, "locations": ["UK South", "ukwest"] }),
        json!({ "exclude_tags": { "env": "prod" }, "arc": true }),
    ];
    for platform in [Platform::Linux, Platform::Windows] {
        for block in &blocks {
            let binding = Fixture::for_platform(platform).binding(block.clone());
            let rule = Rule::of(&binding);
            for machine in &machines {
                assert_eq!(
                    judge(&binding, machine) == Verdict::Selected,
                    rule.selects(machine),
                    "{block} on {machine}"
                );
            }
        }
    }
}

#[test]
fn each_machine_of_the_table_gets_a_reason() {
    let binding = Fixture::new().binding(json!({}));
    let line =
        |machine: &Json| format!("{}: {:?}\n", machine["name"].as_str().unwrap(), judge(&binding, machine));
    snapshots("policy")
        .bind(|| insta::assert_snapshot!("verdicts", table().iter().map(line).collect::<String>()));
}

#[test]
fn new_offers_and_machines_without_an_os_profile_are_selected() {
    let rule = Rule::of(&Fixture::new().binding(json!({})));
    for part in
        ["0001-com-ubuntu-server-focal", "ubuntu-24_04-lts", "Linux-specialized", "Linux-attached-disk"]
    {
        let machine =
            table().into_iter().find(|machine| machine["name"].as_str().unwrap().contains(part)).unwrap();
        assert!(rule.selects(&machine), "{part}");
    }
}

#[test]
fn a_tag_that_looks_like_an_expression_is_compared_as_text() {
    let tricky = "[parameters('IncludeArcMachines')]";
    let rule = Rule::of(&Fixture::new().binding(json!({ "tags": { "[cost centre]": tricky } })));
    assert!(rule.selects(&with(ubuntu(), "tags", json!({ "[cost centre]": tricky }))));
    assert!(!rule.selects(&with(ubuntu(), "tags", json!({ "[cost centre]": "false" }))));

    let quoted = Fixture::new().binding(json!({ "exclude_tags": { "it's": "x" } }));
    assert_eq!(
        quoted.definition.body["properties"]["policyRule"]["if"]["allOf"][1]["field"],
        "tags['it''s']"
    );
}

#[test]
fn tags_locations_exclusions_and_exemptions_are_explained() {
    let id = ubuntu()["id"].clone();
    let verdict =
        |block: Json| judge(&Fixture::new().binding(block), &with(ubuntu(), "tags", json!({ "role": "db" })));
    let left_out = |reason: &str| Verdict::NotSelected { reason: reason.into() };
    assert_eq!(verdict(json!({ "tags": { "role": "web" } })), left_out(r#"its tag role is "db", not "web""#));
    assert_eq!(verdict(json!({ "tags": { "env": "prod" } })), left_out(r#"it has no tag env = "prod""#));
    assert_eq!(
        verdict(json!({ "exclude_tags": { "role": "db" } })),
        left_out(r#"`exclude_tags` lists its tag role = "db""#)
    );
    assert_eq!(verdict(json!({ "locations": ["ukwest"] })), left_out("it is in uksouth, not in ukwest"));
    assert_eq!(verdict(json!({ "exclude": [GROUP] })), left_out("`exclude` lists the resource group web"));
    assert_eq!(verdict(json!({ "scope": format!("{GROUP}2") })), Verdict::OutOfScope);

    let exempt =
        |until: &str| verdict(json!({ "exempt": [{ "scope": id, "reason": "frozen", "until": until }] }));
    assert_eq!(exempt(TODAY), Verdict::Exempt { reason: "frozen".into(), until: Some(TODAY.into()) });
    assert_eq!(exempt("2030-06-14"), Verdict::Selected);
}

#[test]
fn a_management_group_needs_the_hierarchy() {
    let binding = Fixture::new()
        .azure(json!({ "scope": MANAGEMENT_GROUP }))
        .binding(json!({ "scope": MANAGEMENT_GROUP }));
    let verdict = |groups: Option<&str>| {
        let management_groups = groups.map(|group| vec![group.to_owned()]);
        binding
            .selector
            .judge(&Machine { management_groups, ..Machine::from_json(&ubuntu()).unwrap() }, TODAY)
    };
    assert!(matches!(verdict(None), Verdict::Unknown { .. }));
    assert_eq!(verdict(Some("ESTATE")), Verdict::Selected);
    assert_eq!(verdict(Some("sandbox")), Verdict::OutOfScope);
}

#[test]
fn the_flattened_output_of_az_describes_the_same_machine() {
    for machine in table() {
        let mut flat = machine.clone();
        let properties = flat.as_object_mut().unwrap().remove("properties").unwrap();
        flat["osProfile"] = Json::Null;
        flat["tags"] = machine["tags"].clone();
        flat.as_object_mut().unwrap().extend(properties.as_object().unwrap().clone());
        assert_eq!(Machine::from_json(&flat), Machine::from_json(&machine));
    }
}

fn some_tags() -> impl Strategy<Value = Json> {
    let pick = |name: &'static str| {
        prop::option::of(prop::sample::select(&["x", "y"][..]).prop_map(move |value| (name, value)))
    };
    (pick("a"), pick("b")).prop_map(|(a, b)| a.into_iter().chain(b).collect())
}

fn some_block() -> impl Strategy<Value = Json> {
    let locations = prop::sample::select(vec![
        json!(null),
        json!(["uksouth"]),
        json!(["ukwest"]),
        json!(["uksouth", "ukwest"]),
    ]);
    let place =
        prop::sample::select(vec![(SUBSCRIPTION, None), (SUBSCRIPTION, Some([GROUP])), (GROUP, None)]);
    (some_tags(), some_tags(), locations, place).prop_map(|(tags, mut excluded, locations, (scope, exclude))| {
        excluded.as_object_mut().unwrap().retain(|name, value| tags[name] != *value);
        json!({ "tags": tags, "exclude_tags": excluded, "locations": locations, "scope": scope, "exclude": exclude })
    })
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn two_assignments_can_overlap_exactly_when_some_machine_is_in_both(first in some_block(), second in some_block()) {
        let desired = Fixture::new().assign("first", first).assign("second", second).desired();
        let [first, second] = &desired.bindings[..] else { unreachable!() };
        let mut in_both = false;
        for group in ["web", "other"] {
            let id = format!("{SUBSCRIPTION}/resourceGroups/{group}/providers/Microsoft.Compute/virtualMachines/m");
            for (a, b) in ["x", "y", "z"].into_iter().flat_map(|a| ["x", "y", "z"].map(|b| (a, b))) {
                for location in ["uksouth", "ukwest"] {
                    let machine = with(with(ubuntu(), "id", json!(id)), "location", json!(location));
                    let machine = with(machine, "tags", json!({ "A": a, "b": b }));
                    in_both |= [first, second].iter().all(|binding| judge(binding, &machine) == Verdict::Selected);
                }
            }
        }
        prop_assert_eq!(first.selector.can_overlap(&second.selector, &|_, _| false), in_both);
    }
}
