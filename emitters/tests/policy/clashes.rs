//! Two assignments that would fight over one machine.

use dscc_model::Type;
use serde_json::{Value as Json, json};

use crate::fixture::{Fixture, GROUP, MANAGEMENT_GROUP};

fn enforcing(mut block: Json) -> Json {
    block["mode"] = "auto_correct".into();
    block
}

/// The first assignment has the current package, and the second one with another message of the day.
fn rings(first: Json, second: Json) -> Fixture {
    Fixture::new().assign("canary", first).hold(
        "stable",
        Fixture::new().motd("old").package().bytes(),
        second,
    )
}

fn clashes(fixture: Fixture) -> Vec<String> {
    fixture.desired().clashes(&|_, _| false).iter().map(ToString::to_string).collect()
}

#[test]
fn a_ring_that_forgets_to_leave_out_the_canary_is_refused() {
    let canary = || enforcing(json!({ "tags": { "ring": "canary" } }));
    let found = clashes(rings(canary(), enforcing(json!({ "scope": GROUP }))));
    assert_eq!(found.len(), 1);
    assert!(found[0].contains("canary and stable") && found[0].contains("content of /etc/motd"), "{found:?}");

    assert_eq!(clashes(rings(canary(), enforcing(json!({ "exclude_tags": { "Ring": "Canary" } })))), [""; 0]);
    assert_eq!(clashes(rings(canary(), json!({ "mode": "audit" }))), [""; 0]);
}

#[test]
fn one_package_clashes_with_itself_only_through_its_parameters() {
    let twice = |second: &str| {
        let block = |banner: &str| enforcing(json!({ "parameters": { "banner": banner } }));
        clashes(
            Fixture::new()
                .parameter("banner", Type::String, None)
                .assign("a", block("x"))
                .assign("b", block(second)),
        )
    };
    assert_eq!(twice("x"), [""; 0]);
    assert!(twice("y")[0].contains("/etc/banner"));
}

#[test]
fn the_hierarchy_decides_under_a_management_group() {
    let fixture = rings(enforcing(json!({ "scope": MANAGEMENT_GROUP })), enforcing(json!({})));
    let desired = fixture.azure(json!({ "scope": MANAGEMENT_GROUP })).desired();
    assert_eq!(desired.clashes(&|_, _| true).len(), 1);
    assert_eq!(desired.clashes(&|_, _| false).len(), 0);
}
