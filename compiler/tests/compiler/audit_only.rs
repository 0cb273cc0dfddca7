//! The common property `audit_only`.

use crate::support::linux;

#[test]
fn a_rule_that_only_audits_does_not_swallow_its_twin() {
    let project = linux("", r#"File a { path = "/f", audit_only = "Why" }, File b { path = "/f" }"#);
    assert_eq!(project.resource("a").audit_only.as_deref(), Some("Why"));
    assert!(!project.resource("a").can_set() && project.resource("b").can_set());
}

#[test]
fn it_is_known_at_build_time_and_its_reason_is_one_line() {
    let with = |value: &str| linux("", &format!("File f {{ path = \"/f\", audit_only = {value} }}"));
    with("fact.hostname == \"a\"").reports("E0502", "`audit_only`");
    with("\"\"").reports("E0402", "one line");
    with("\"a\\nb\"").reports("E0402", "one line");
}

#[test]
fn it_is_refused_where_the_engine_does_not_do_the_setting() {
    let declared = "resource Note { key name: string\ntest pwsh '$true'\nset pwsh 'exit' }";
    linux(declared, r#"Note n { name = "a", audit_only = true }"#).reports("E0707", "cannot hold back `n`");
}
