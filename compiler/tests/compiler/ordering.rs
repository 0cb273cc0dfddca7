//! References, order, duplicates and conflicts.

use dscc_model::{Resource, TriggerKind};

use crate::support::linux;

fn triggers(resource: Resource) -> Vec<String> {
    resource.triggers.into_iter().map(|trigger| trigger.source).collect()
}

#[test]
fn source_order_yields_only_to_references() {
    let body = r#"Service s { name = "s", running = true, restart_on = [conf] }
        File package { path = "/p" }
        File conf { path = "/c" }
        File last { path = "/l" }"#;
    assert_eq!(linux("", body).ids(), ["package", "conf", "s", "last"]);
    assert_eq!(linux("", body).resource("s").triggers[0].kind, TriggerKind::Restart);
}

#[test]
fn audit_rules_are_locked_last_unless_a_reference_says_otherwise() {
    let ids = |more: &str| {
        let body = format!(
            r#"AuditRules lock {{ name = "99-lock", rules = ["-e 2"] }}
               AuditRules watch {{ name = "50-watch", rules = ["-w /etc/hosts"], {more} }}"#
        );
        linux("", &body).ids().join(" ")
    };
    assert_eq!(ids(""), "watch lock");
    assert_eq!(ids("depends_on = [lock]"), "lock watch");
}

#[test]
fn a_component_stands_for_its_children_at_both_ends() {
    let pair = "component Pair { n: string\nFile a { path = \"/${n}a\" }\nFile b { path = \"/${n}b\" } }";
    let project = linux(pair, "Pair p { n = \"p\", depends_on = [q] }\nPair q { n = \"q\" }");
    assert_eq!(project.ids(), ["q.a", "q.b", "p.a", "p.b"]);
    assert_eq!(project.resource("p.b").depends_on, ["q.a", "q.b"]);
}

#[test]
fn references_can_be_computed_and_named() {
    let waits_for = |references: &str| {
        let body = format!(
            "for n in [1, 2, 3] {{ File f[n] {{ path = \"/${{n}}\" }} }}\nlet _odd = [for n in [1, 2, 3] if n != 2: f[n]]\n\
             File last {{ path = \"/last\", depends_on = {references} }}"
        );
        linux("", &body).resource("last").depends_on.join(" ")
    };
    assert_eq!(waits_for("[f]"), "f[1] f[2] f[3]");
    assert_eq!(waits_for("f[2]"), "f[2]");
    assert_eq!(waits_for("_odd + [f[1]]"), "f[1] f[3]");
    assert_eq!(waits_for("1 > 2 ? [f] : null"), "");
}

#[test]
fn each_cycle_is_shown() {
    let body = r#"File a { path = "/a", depends_on = [b] }
        File b { path = "/b", depends_on = [c] }
        Command c { run = ["true"], run_on = [a] }
        File behind { path = "/d", depends_on = [a] }
        File e { path = "/e", depends_on = [e] }"#;
    linux("", body).reports("E0704 E0704", "a → b → c → a");
}

#[test]
fn identical_duplicates_merge_and_references_follow() {
    let part = r#"component Part { File conf { path = "/c", mode = "644" }
        Service s { name = "s", running = true, restart_on = [conf] } }"#;
    let project = linux(part, "Part a {}\nPart b {}\nFile last { path = \"/l\", depends_on = [b] }");
    assert_eq!(project.ids(), ["a.conf", "a.s", "last"]);
    assert_eq!(project.resource("last").depends_on, ["a.conf", "a.s"]);
}

#[test]
fn a_duplicate_that_must_run_later_stays_and_loses_no_restart() {
    let body = r#"File early { path = "/c", content = "x" }
        File between { path = "/b", depends_on = [early] }
        File late { path = "/c", content = "x", depends_on = [between] }
        Service s { name = "s", running = true, restart_on = [late] }"#;
    assert_eq!(linux("", body).ids(), ["early", "between", "late", "s"]);
    assert_eq!(triggers(linux("", body).resource("s")), ["early", "late"]);
}

#[test]
fn resources_may_share_an_object_while_they_agree() {
    let agreeing = "File a { path = \"/f\", mode = \"0644\" }\nFile b { path = \"//f\", owner = \"root\", mode = \"644\" }";
    assert_eq!(linux("", agreeing).ids(), ["a", "b"]);
    linux("", &agreeing.replace("\"644", "\"600")).reports("E0705", "the mode of /f");
}

#[test]
fn late_branches_conflict_only_when_both_are_sure_to_apply() {
    let file = |name: &str| format!("File {name} {{ path = \"/f\", content = \"{name}\" }}");
    let exclusive = format!("if fact.arch == \"x\" {{ {} }} else {{ {} }}", file("a"), file("b"));
    assert_eq!(linux("", &exclusive).ids(), ["a", "b"]);
    linux("", &format!("if fact.arch == \"x\" {{ {} }}\n{}", file("a"), file("b")))
        .reports("E0705", "content");
}

#[test]
fn wrong_references() {
    for (reference, codes, phrase) in [
        ("confg", "E0301", "did you mean `conf`"),
        ("\"[File]conf\"", "E0401", "without quotes"),
        ("conf[\"x\"]", "E0703", "takes no key"),
        ("conf.path", "E0304", "not a component"),
        ("fact.arch == \"x\" ? conf : null", "E0502", "which instances"),
    ] {
        linux(
            "",
            &format!(
                "File conf {{ path = \"/c\" }}\nCommand c {{ run = [\"true\"], run_on = [{reference}] }}"
            ),
        )
        .reports(codes, phrase);
    }
}

#[test]
fn a_trigger_can_name_what_powershell_runs() {
    let types = "resource Shell {\nkey name: string\ntest pwsh '$true'\nset pwsh 'exit'\n}";
    let naming = |property| {
        let command = format!(r#"Command c {{ run = ["true"], creates = "/c", {property} = [p] }}"#);
        linux(types, &format!("Shell p {{ name = \"x\" }}\n{command}"))
    };
    assert_eq!(naming("run_on").resource("c").triggers[0].source, "p");
    assert_eq!(naming("depends_on").ids(), ["p", "c"]);
}
