//! What changes in place, what is replaced, and updates that Azure would otherwise refuse.

use dscc_emitters::Binding;
use dscc_model::Type;
use serde_json::{Value as Json, json};

use crate::evaluator::{Rule, assigned_values, our_aliases};
use crate::fixture::{Fixture, GROUP, IDENTITY, assert_parameters_are_used};
use crate::machines::ubuntu;

fn with(names: &[&str]) -> Binding {
    let declare = |fixture: Fixture, name: &&str| fixture.parameter(name, Type::String, None);
    let values: Json = names.iter().map(|name| (*name, "22")).collect();
    names.iter().fold(Fixture::new(), declare).binding(json!({ "parameters": values }))
}

#[test]
fn a_value_a_selection_or_a_package_changes_in_place() {
    let build = |motd: &str, port: i64, location: &str| {
        let block =
            json!({ "mode": "auto_correct", "parameters": { "port": port }, "locations": [location] });
        Fixture::new().motd(motd).parameter("port", Type::INT, None).binding(block)
    };
    let before = build("a", 22, "uksouth");
    for after in [build("b", 22, "uksouth"), build("a", 2222, "uksouth"), build("a", 22, "ukwest")] {
        assert_ne!(
            [&after.definition.body, &after.assignment.body],
            [&before.definition.body, &before.assignment.body]
        );
        assert_eq!(
            [&after.definition.id, &after.assignment.id],
            [&before.definition.id, &before.assignment.id]
        );
        assert_eq!(after.assignment.grants[0].id("principal"), before.assignment.grants[0].id("principal"));
        assert_eq!(after.mark.replacement_reasons(&before.mark), [""; 0]);
    }
    let rebuilt = build("b", 22, "uksouth").mark;
    assert!(rebuilt.configuration != before.mark.configuration && rebuilt.engine == before.mark.engine);
}

#[test]
fn what_cannot_change_in_place_replaces_the_assignment_and_says_why() {
    let before = Fixture::new().binding(json!({ "mode": "auto_correct" }));
    for (azure, block, words) in [
        (json!({}), json!({ "mode": "audit" }), "mode changes from auto_correct to audit"),
        (json!({}), json!({ "mode": "auto_correct", "scope": GROUP }), "scope changes"),
        (
            json!({ "location": "ukwest" }),
            json!({ "mode": "auto_correct" }),
            "location changes from uksouth to ukwest",
        ),
        (json!({ "identity": IDENTITY }), json!({ "mode": "auto_correct" }), "identity changes from system"),
        (json!({ "container": "other" }), json!({ "mode": "auto_correct" }), "container changes"),
    ] {
        let after = Fixture::new().azure(azure).binding(block);
        assert_eq!(after.definition.id, before.definition.id);
        let reasons = after.mark.replacement_reasons(&before.mark);
        assert!(reasons.len() == 1 && reasons[0].contains(words), "{reasons:?}");
    }
    let audit =
        |location: &str| Fixture::new().azure(json!({ "location": location })).binding(json!({})).assignment;
    assert_eq!(audit("uksouth"), audit("ukwest"));
}

#[test]
fn an_unchanged_definition_stays_as_it_is() {
    let definition = with(&["port"]).definition;
    assert_eq!(definition.over(&definition.body).unwrap().body, definition.body);

    let bare = Fixture::new().azure(json!({ "identity": IDENTITY })).binding(json!({})).definition;
    let mut live = bare.body.clone();
    assert_eq!(live["properties"].as_object_mut().unwrap().remove("parameters"), Some(json!({})));
    assert_eq!(bare.over(&live).unwrap().body, bare.body);
}

#[test]
fn dropped_and_renamed_parameters_are_retired_without_effect() {
    let (before, after) = (with(&["port", "user", "shell"]), with(&["ssh_port"]));
    let update = after.definition.over(&before.definition.body).unwrap();
    assert_eq!(update.retired, ["port", "shell", "user"]);
    assert_eq!(after.definition.over(&update.body).unwrap(), update);
    assert_parameters_are_used(&update.body);

    // Neither the old assignment nor the new one gives every parameter a value.
    let declared = update.body["properties"]["parameters"].as_object().unwrap();
    assert!(declared.values().all(|parameter| parameter["defaultValue"].is_string()), "{declared:?}");
    let hash = {
        use base64::prelude::{BASE64_STANDARD, Engine};
        BASE64_STANDARD.encode(format!("{}=22", after.parameters[0].0))
    };
    let rule = Rule::new(&update.body, assigned_values(&after), &our_aliases());
    assert!(rule.accepts(&ubuntu(), json!({ "complianceStatus": "Compliant", "parameterHash": hash })));
}

#[test]
fn retired_parameters_count_towards_the_limit() {
    let names: Vec<String> = (0..20).map(|index| format!("p{index}")).collect();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let live = with(&names[..19]).definition.body;
    assert!(with(&names[1..19]).definition.over(&live).is_ok());
    assert_eq!(with(&names[1..]).definition.over(&live).unwrap_err().retired, ["p0"]);
}

#[test]
fn a_value_that_the_old_assignment_holds_stays_allowed() {
    let build =
        |ty: Type| Fixture::new().parameter("level", ty, Some("b".into())).binding(json!({})).definition;
    let allowed = |live: Type| {
        let update = build(Type::one_of(&["b", "c"])).over(&build(live).body).unwrap();
        update.body["properties"]["parameters"]["level"]["allowedValues"].clone()
    };
    assert_eq!(allowed(Type::one_of(&["a", "b"])), json!(["b", "c", "a"]));
    assert_eq!(allowed(Type::String), Json::Null);
}

#[test]
fn each_new_package_gets_a_higher_policy_version() {
    let mut live = Fixture::new().motd("a").binding(json!({})).definition.body;
    let mut deploy = |fixture: Fixture| {
        live = fixture.binding(json!({})).definition.over(&live).unwrap().body;
        live["properties"]["metadata"]["version"].as_str().unwrap().to_owned()
    };
    assert_eq!(deploy(Fixture::new().motd("a")), "1.0.0");
    assert_eq!(deploy(Fixture::new().motd("b")), "1.0.1");
    assert_eq!(deploy(Fixture::new().motd("b")), "1.0.1");
    assert_eq!(deploy(Fixture::new().motd("c").version("1.10.0")), "1.10.0");
    assert_eq!(deploy(Fixture::new().motd("a")), "1.10.1");
}
