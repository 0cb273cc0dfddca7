//! The shape of what is emitted.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use dscc_emitters::{Binding, Grant, MANIFEST, Mark, MarkError, Owner, Role};
use dscc_model::azure::{Scope, limits};
use dscc_model::{Type, Value};
use dscc_testkit::{reference, seeded, snapshots};
use proptest::prelude::*;
use serde_json::{Value as Json, json};

use crate::evaluator::Rule;
use crate::fixture::{Fixture, GROUP, IDENTITY, MANAGEMENT_GROUP, SUBSCRIPTION, assert_parameters_are_used};
use crate::machines::ubuntu;

fn with_parameters() -> Fixture {
    Fixture::new().parameter("banner", Type::String, Some("Authorised use only.".into())).parameter(
        "level",
        Type::one_of(&["low", "high"]),
        None,
    )
}

fn details(binding: &Binding) -> &Json {
    &binding.definition.body["properties"]["policyRule"]["then"]["details"]
}

#[test]
fn the_files_of_a_project() {
    let desired = with_parameters()
        .azure(json!({ "prerequisites": true }))
        .assign("watch", json!({ "parameters": { "level": "low" } }))
        .assign("fix[prod]", json!({
            "scope": GROUP,
            "mode": "auto_correct",
            "tags": { "role": "web" },
            "exclude_tags": { "ring": "canary" },
            "locations": ["uksouth"],
            "exclude": [format!("{GROUP}/providers/Microsoft.Compute/virtualMachines/old")],
            "arc": true,
            "scale_sets": true,
            "parameters": { "level": "high" },
            "exempt": [{ "scope": ubuntu()["id"], "reason": "Frozen for the audit", "until": "2030-06-30" }],
            "remediation_limit": 25,
        }))
        .desired();
    // These follow the package format, which has snapshots of its own.
    let mut settings = snapshots("policy");
    settings.add_filter("[0-9A-Fa-f]{64}", "HASH");
    settings.add_filter(r#""(configuration|engine)": "[0-9a-f]{16}""#, r#""$1": "DIGEST""#);
    settings.add_filter(r#""size": \d+"#, r#""size": 0"#);
    let files = desired.files();
    for (name, bytes) in &files {
        settings
            .bind(|| insta::assert_snapshot!(name.replace(['[', ']'], "_"), String::from_utf8_lossy(bytes)));
    }
    let manifest: Json = serde_json::from_slice(&files[MANIFEST]).unwrap();
    let names: BTreeSet<&str> = files.keys().map(String::as_str).chain(["Web.zip"]).collect();
    assert_eq!(manifest["files"], json!(names));
}

/// Every key in a definition, but for the rule's `if` and what is named after a parameter.
fn shape(json: &Json, path: &str, found: &mut BTreeSet<String>) {
    found.insert(path.to_owned());
    match json {
        _ if ["/if", "/existenceCondition", "/metadata/dscc", "/metadata/dsccAccess"]
            .iter()
            .any(|end| path.ends_with(end)) => {}
        Json::Object(fields) => {
            fields.iter().for_each(|(key, value)| shape(value, &format!("{path}/{key}"), found))
        }
        Json::Array(items) => items.iter().for_each(|item| shape(item, path, found)),
        _ => {}
    }
}

#[test]
fn a_definition_has_microsofts_shape_and_only_the_documented_additions() {
    let Some(folder) = reference("microsoft-output/policy") else { return };
    let marks = ["/metadata/dscc", "/metadata/dsccAccess"];
    for (file, mode, additions) in [
        ("Linux-Audit-all.json", "audit", &[][..]),
        ("Linux-ApplyAndAutoCorrect-all.json", "auto_correct", &["/policyRule/then/details/evaluationDelay"]),
    ] {
        let bytes = std::fs::read(folder.join(file)).unwrap();
        let theirs: Json = serde_json::from_str(&dscc_model::text::decode(&bytes).unwrap()).unwrap();
        let ours = Fixture::new()
            .parameter("mode", Type::one_of(&["0644", "0600"]), Some("0644".into()))
            .parameter("line", Type::String, None)
            .binding(json!({ "mode": mode, "scale_sets": true, "parameters": { "line": "x" } }));
        let [ours, theirs] = [&ours.definition.body, &theirs].map(|definition| {
            let mut found = BTreeSet::new();
            shape(&definition["properties"], "", &mut found);
            found
        });
        assert_eq!(theirs.difference(&ours).collect::<Vec<_>>(), [""; 0], "{file}");
        assert_eq!(ours.difference(&theirs).collect::<Vec<_>>(), [&marks, additions].concat(), "{file}");
    }
}

fn guest_assignment(binding: &Binding) -> Json {
    let pairs: Vec<String> =
        binding.parameters.iter().map(|(target, value)| format!("{target}={value}")).collect();
    json!({
        "complianceStatus": "Compliant",
        "parameterHash": BASE64_STANDARD.encode(pairs.join(",")),
        "guestConfiguration": { "contentHash": binding.package_hash, "assignmentType": binding.mode.assignment_type() },
    })
}

#[test]
fn compliance_needs_the_current_parameters_and_when_applying_the_current_package_and_mode() {
    for (mode, accepts_old_package) in [("audit", true), ("apply_once", false), ("auto_correct", false)] {
        let binding = with_parameters().binding(json!({ "mode": mode, "parameters": { "level": "low" } }));
        assert_parameters_are_used(&binding.definition.body);
        let rule = Rule::of(&binding);
        let accepts = |pointer: &str, value: &str| {
            let mut guest = guest_assignment(&binding);
            *guest.pointer_mut(pointer).unwrap() = value.into();
            rule.accepts(&ubuntu(), guest)
        };
        assert!(accepts("/complianceStatus", "Compliant"));
        assert!(!accepts("/complianceStatus", "Pending"));
        assert!(!accepts("/parameterHash", "b2xk"));
        assert_eq!(accepts("/guestConfiguration/contentHash", "0LD"), accepts_old_package, "{mode}");
        assert_eq!(accepts("/guestConfiguration/assignmentType", "Audit"), mode == "audit", "{mode}");
    }
}

#[test]
fn azure_lists_every_alias_that_an_existence_condition_uses() {
    let Some(listing) = reference("policy-aliases.json") else { return };
    let listing = std::fs::read_to_string(listing).unwrap();
    let binding =
        with_parameters().binding(json!({ "mode": "apply_once", "parameters": { "level": "low" } }));
    let conditions = details(&binding)["existenceCondition"]["allOf"].as_array().unwrap();
    let fields: Vec<String> = conditions.iter().filter_map(|it| Some(it.get("field")?.to_string())).collect();
    assert_eq!(fields.len(), 4);
    for field in fields {
        assert!(listing.contains(&field), "{field}");
    }
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn any_text_is_a_parameters_value(text in r#"\[?[a-z',=\\"\n()é😀 \[\]]{0,12}\]?"#) {
        let block = json!({ "mode": "auto_correct", "parameters": { "banner": text, "level": "low" } });
        let binding = with_parameters().binding(block);
        prop_assert_eq!(&binding.assignment.body["properties"]["parameters"]["banner"]["value"], &json!(text));
        prop_assert!(Rule::of(&binding).accepts(&ubuntu(), guest_assignment(&binding)));
    }
}

#[test]
fn values_that_look_like_expressions_stay_text() {
    let tricky = "[subscription().id]";
    let binding = Fixture::new()
        .parameter("text", Type::one_of(&[tricky, "plain"]), Some(tricky.into()))
        .parameter("names", Type::list(Type::String), Some(Value::list(["a", "b"])))
        .binding(json!({ "mode": "apply_once" }));
    let declared = &binding.definition.body["properties"]["parameters"];
    assert_eq!(declared["text"]["defaultValue"], "[[subscription().id]");
    assert_eq!(declared["text"]["allowedValues"], Json::Null);
    assert_eq!(declared["names"]["defaultValue"], r#" ["a","b"]"#);
    assert_eq!(Type::list(Type::String).parse(&binding.parameters[0].1), Ok(Value::list(["a", "b"])));

    let deployment = &details(&binding)["deployment"]["properties"];
    assert_eq!(deployment["parameters"]["text"]["value"], "[base64(parameters('text'))]");
    let passed =
        &deployment["template"]["resources"][0]["properties"]["guestConfiguration"]["configurationParameter"];
    assert_eq!(passed[1]["value"], "[base64ToString(parameters('text'))]");
    assert_eq!(passed[0]["value"], "[parameters('names')]");
}

#[test]
fn the_metadata_the_hash_and_the_deployment_have_the_parameters_in_one_order() {
    let declare = |fixture: Fixture, name| fixture.parameter(name, Type::String, Some("x".into()));
    let binding = ["zone", "Banner", "area"]
        .into_iter()
        .fold(Fixture::new(), declare)
        .binding(json!({ "mode": "apply_once" }));
    let metadata = &binding.definition.body["properties"]["metadata"];
    for part in [metadata, &details(&binding)["existenceCondition"], &details(&binding)["deployment"]] {
        let text = part.to_string();
        assert!(
            binding.parameters.iter().map(|(target, _)| text.find(target).unwrap()).is_sorted(),
            "{text}"
        );
    }
}

#[test]
fn a_parameter_may_share_its_name_with_one_of_the_deployment() {
    let binding = Fixture::new()
        .parameter("Location", Type::String, Some("lab".into()))
        .binding(json!({ "mode": "apply_once" }));
    let deployment = &details(&binding)["deployment"]["properties"];
    assert_eq!(deployment["parameters"]["location"]["value"], "[field('location')]");
    assert_eq!(deployment["parameters"]["Location-value"]["value"], "[parameters('Location')]");
    let guest = &deployment["template"]["resources"][0]["properties"]["guestConfiguration"];
    assert_eq!(guest["configurationParameter"][0]["value"], "[parameters('Location-value')]");
    assert_eq!(guest["assignmentType"], "ApplyAndMonitor");
}

#[test]
fn only_an_assignment_that_changes_machines_gets_an_identity_a_role_and_a_task() {
    let audit = Fixture::new().binding(json!({})).assignment;
    assert!(audit.body["identity"].is_null() && audit.grants.is_empty() && audit.remediations.is_empty());

    let apply = Fixture::new().binding(json!({ "scope": GROUP, "mode": "apply_once" })).assignment;
    assert_eq!(
        apply.grants,
        [Grant { scope: Scope::parse(GROUP).unwrap(), role: Role::GUEST_CONFIGURATION_CONTRIBUTOR }]
    );
    let task = |scope: &str| {
        apply.remediations[0].request(&Scope::parse(scope).unwrap(), "1").body["properties"].clone()
    };
    assert_eq!(task(GROUP)["resourceCount"], 50_000);
    assert_eq!(task(GROUP)["resourceDiscoveryMode"], "ReEvaluateCompliance");
    assert_eq!(task(MANAGEMENT_GROUP)["resourceDiscoveryMode"], Json::Null);
}

#[test]
fn a_shared_identity_in_another_cloud() {
    let binding = Fixture::new()
        .azure(json!({ "identity": IDENTITY, "cloud": "china" }))
        .binding(json!({ "mode": "apply_once" }));
    let guest = &binding.definition.body["properties"]["metadata"]["guestConfiguration"];
    assert_eq!(guest["contentManagedIdentity"], IDENTITY);
    assert!(
        guest["contentUri"]
            .as_str()
            .unwrap()
            .starts_with("https://acmeops.blob.core.chinacloudapi.cn/dscc-shop/Web-")
    );
    assert!(!binding.definition.body.to_string().contains("HybridCompute"));
    assert_parameters_are_used(&binding.definition.body);
}

#[test]
fn names_and_metadata_fit_azures_limits_and_stay_apart() {
    let group = format!("{SUBSCRIPTION}/resourceGroups/{}", "g".repeat(90));
    let top = format!("{MANAGEMENT_GROUP}{}", "m".repeat(84));
    let mut fixture = Fixture::new().azure(json!({
        "project": "p".repeat(limits::PROJECT_NAME),
        "scope": top,
        "storage_account": format!("{group}/providers/Microsoft.Storage/storageAccounts/{}", "s".repeat(24)),
        "identity": format!("{group}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/{}", "i".repeat(128)),
        "prerequisites": true,
    }));
    for (index, key) in
        ["a/../b", "a b", "a-b", "日本", "中国", &"k".repeat(120), &"k".repeat(121)].into_iter().enumerate()
    {
        let scope = if index % 2 == 0 { &group } else { &top };
        fixture = fixture.assign(&format!("ring[{key}]"), json!({ "scope": scope, "mode": "auto_correct" }));
    }
    let desired = fixture.desired();
    let mut names = BTreeSet::new();
    for Binding { definition, assignment, .. } in &desired.bindings {
        let room = if assignment.scope.as_str() == top { 24 } else { 64 };
        for (name, body, room) in
            [(&definition.name, &definition.body, 64), (&assignment.name, &assignment.body, room)]
        {
            assert!(
                name.len() <= room && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'),
                "{name}"
            );
            assert!(names.insert(name));
            assert!(body["properties"]["displayName"].as_str().unwrap().chars().count() <= 128);
            for key in ["dscc", "dsccAccess"] {
                assert!(body["properties"]["metadata"][key].to_string().len() <= limits::METADATA, "{body}");
            }
        }
    }
    assert_eq!(desired.files().len(), 2 * desired.bindings.len() + 1);
    assert!(desired.files().keys().all(|name| !name.contains(['/', ' ']) && name.is_ascii()));
}

#[test]
fn the_prerequisites_go_no_wider_than_the_assignments() {
    let other = format!("{SUBSCRIPTION}/resourceGroups/other");
    let fixture = Fixture::new()
        .assign("a", json!({ "exclude": [GROUP, other] }))
        .assign("b", json!({ "exclude": [other] }))
        .assign("c", json!({ "scope": GROUP }));
    assert!(fixture.desired().prerequisites.is_empty());
    let desired = fixture.azure(json!({ "prerequisites": true })).desired();
    let [wide, narrow] = &desired.prerequisites[..] else { panic!("{:?}", desired.prerequisites) };
    assert_eq!(wide.body["properties"]["notScopes"], json!([other]));
    assert_eq!(
        (narrow.scope.as_str(), narrow.grants[0].role, narrow.remediations.len()),
        (GROUP, Role::CONTRIBUTOR, 4)
    );
    assert_eq!(desired.bindings[2].mark.prerequisites_id.as_ref(), Some(&narrow.id));
}

#[test]
fn a_released_package_is_assigned_byte_for_byte() {
    let old = Fixture::new().motd("old").package();
    let desired = Fixture::new().assign("canary", json!({})).hold("stable", old.bytes(), json!({})).desired();
    assert_eq!(desired.blobs.len(), 2);
    assert_eq!((&*desired.blobs[1].bytes, &*desired.bindings[1].package_hash), (old.bytes(), old.hash()));
    assert_ne!(desired.blobs[0].name, desired.blobs[1].name);
}

#[test]
fn a_mark_says_whose_an_object_is() {
    let fixture = Fixture::new().assign("web", json!({ "mode": "apply_once" }));
    let binding = &fixture.desired().bindings[0];
    let scope = Scope::parse(SUBSCRIPTION).unwrap();
    let mark = Mark::read(&binding.definition.body).unwrap().unwrap();
    assert_eq!((&mark, mark.definition_id().as_ref()), (&binding.mark, Some(&binding.definition.id)));
    assert!(mark.belongs_to(Owner::Dscc, "shop", &scope) && !mark.belongs_to(Owner::Dscc, "shop2", &scope));
    assert!(!mark.belongs_to(Owner::Dscc, "shop", &Scope::parse(MANAGEMENT_GROUP).unwrap()));
    assert!(!fixture.emit(Owner::Terraform).unwrap().bindings[0].mark.belongs_to(
        Owner::Dscc,
        "shop",
        &scope
    ));
    assert_eq!(Mark::read(&json!({ "properties": {} })).unwrap(), None);
    let newer = json!({ "properties": { "metadata": { "dscc": { "format": 2 } } } });
    assert!(matches!(Mark::read(&newer), Err(MarkError::Newer { .. })));

    assert!(binding.owns_guest_assignment(&binding.guest_assignment_name().to_uppercase()));
    assert!(!binding.owns_guest_assignment(&Fixture::new().binding(json!({})).guest_assignment_name()));

    let grant = &binding.assignment.grants[0];
    let body = grant.body("principal", "shop", &scope, "purpose");
    assert_eq!(
        (Grant::purpose(&body, "shop", &scope), Grant::purpose(&body, "sho", &scope)),
        (Some("purpose"), None)
    );
    assert_ne!(grant.id("principal"), grant.id("another"));
}
