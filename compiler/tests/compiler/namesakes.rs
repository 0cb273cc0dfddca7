//! A name that the user declares wins over a built-in one, so that additions break no source.

use dscc_model::{Kind, Value};

use crate::support::{json_of, linux};

#[test]
fn a_declared_resource_type_or_component_wins() {
    let own =
        linux("resource Link { key name: string\ntest sh 'true' }", "Link a { name = \"x\" }").resource("a");
    assert!(matches!(own.kind, Kind::Script(_)));
    let component = "component Service { File unit { path = \"/unit\" } }";
    assert_eq!(linux(component, "Service web {}").ids(), ["web.unit"]);
}

#[test]
fn a_declared_value_type_wins() {
    assert_eq!(json_of("type mode = \"fast\" | \"slow\"\nlet m: mode = \"fast\"", "m"), "\"fast\"");
    assert_eq!(json_of("type set = int\nlet n: set = 3", "n"), "3");
}

#[test]
fn a_value_and_a_function_can_share_a_name() {
    assert_eq!(json_of("let len = [1, 2]", "len(len)"), "2");
}

#[test]
fn a_declared_member_of_fact_wins_and_the_other_facts_remain() {
    assert_eq!(json_of("let all = fact.arch\nlet fact = { arch = \"ours\" }", "all"), "\"ours\"");
    let other = linux("let fact = { arch = \"ours\" }", "File f { path = \"/f\", content = fact.hostname }");
    assert!(other.resource("f").properties.is_late("content"));
}

#[test]
fn a_declared_property_wins_over_a_common_one() {
    let declared = "resource Job { depends_on: string\nrestart_on: int\ntest sh 'true' }";
    let job = linux(declared, "Job j { depends_on = \"network\", restart_on = 9 }").resource("j");
    assert_eq!(job.properties.value("depends_on"), Some(&"network".into()));
    assert_eq!(job.properties.value("restart_on"), Some(&Value::Int(9)));
    assert_eq!(job.references().count(), 0);
}
