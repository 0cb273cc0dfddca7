//! Values that only an assignment or the machine knows, and secrets.

use dscc_model::{Evaluator, Expr, Late, LateScope, Source, Value};
use serde_json::json;

use crate::support::{Machine, linux};

fn machine() -> Machine {
    Machine(json!({
        "fact.hostname": "web1",
        "fact.uid_min": 1000,
        "fact.users": [{ "name": "root", "uid": 0, "home": "/root" }, { "name": "ann", "uid": 1000, "home": "/home/ann" }],
        "fact.groups": [{ "name": "adm" }],
        "fact.packages": { "git": "2", "vim": "9" },
    }))
}

fn finished(expr: &str) -> String {
    let resource =
        linux("", &format!("File out {{ path = \"/out\", content = json({expr}) }}")).resource("out");
    assert!(resource.properties.is_late("content"), "{expr}");
    Evaluator::new(&machine()).evaluate(resource.properties.expr("content").unwrap()).unwrap().to_text()
}

#[test]
fn the_machine_finishes_what_is_left() {
    for (expr, expected) in [
        ("[for u in fact.users if u.uid >= fact.uid_min: u.name]", r#"["ann"]"#),
        (r#"[for i, u in fact.users: "${i}${u.name}"]"#, r#"["0root","1ann"]"#),
        (r#"[for name, version in fact.packages: name + version]"#, r#"["git2","vim9"]"#),
        (r#"[for name in ["git", "nano"] if name in fact.packages: name]"#, r#"["git"]"#),
        (r#"["a"] + (fact.hostname == "web1" ? ["b"] : [])"#, r#"["a","b"]"#),
        (r#"{ "${fact.hostname}" = 1 }"#, r#"{"web1":1}"#),
        // The inner `u` must not capture the outer one, which is inside `name`.
        (
            "[for u in fact.users: [for name in [u.name]: [for u in fact.groups: name + u.name]]]",
            r#"[[["rootadm"]],[["annadm"]]]"#,
        ),
    ] {
        assert_eq!(finished(expr), expected, "{expr}");
    }
}

#[test]
fn what_is_known_is_folded() {
    let body = r#"policy param banner: string
        for site in [{ name = "a", text = banner }] + [{ name = "b", text = "${1 + 1}" }] {
          File f[site.name] { path = "/${site.name}", content = site.text }
        }
        if fact.arch == "x" && 1 > 2 { File never { path = "/never" } }"#;
    let project = linux("", body);
    assert_eq!(project.ids(), ["f[a]", "f[b]"]);
    assert_eq!(project.resource("f[a]").properties.expr("content"), Some(&Expr::Parameter("banner".into())));
    assert_eq!(project.value("f[b]", "content"), "2".into());
}

#[test]
fn a_late_for_is_one_instance_with_a_name_for_each_item() {
    let home = "component Home { at: path\nDirectory top { path = at }\nDirectory ssh { path = \"${at}/.ssh\", depends_on = [top] } }";
    let body = r#"for u in fact.users { if u.uid >= 1000 {
        Home home[u.name] { at = u.home }
        for name in ["a", "b"] { File dot["${u.name}/${name}"] { path = "${u.home}/.${name}", depends_on = [home[u.name].top] } }
    } }"#;
    let project = linux(home, body);
    assert_eq!(project.ids(), ["home.top", "home.ssh", "dot[a]", "dot[b]"]);
    assert_eq!(project.resource("dot[b]").depends_on, ["home.top"]);
    let ssh = project.resource("home.ssh");
    assert!(matches!(ssh.scopes[..], [LateScope::For { .. }, LateScope::If(_)]), "{:?}", ssh.scopes);
    let [item] = &ssh.finish(&mut Evaluator::new(&machine()))[..] else { panic!("only ann is a person") };
    assert_eq!(item.name.as_deref(), Some("ann"));
    assert_eq!(item.properties.text("path"), Some("/home/ann/.ssh"));
}

#[test]
fn exactly_one_late_branch_applies() {
    let body = r#"if fact.hostname == "db" { File a { path = "/a" } }
        else if fact.hostname == "web1" { File b { path = "/b" } }
        else if fact.uid_min > 0 { File c { path = "/c" } }
        else { File d { path = "/d" } }
        File e { path = "/e" }"#;
    let holds = |scope: &LateScope| matches!(scope, LateScope::If(it) if Evaluator::new(&machine()).holds(it).unwrap());
    let resources = linux("", body).configuration().resources.into_iter();
    assert_eq!(
        resources.filter(|it| it.scopes.iter().all(holds)).map(|it| it.id).collect::<Vec<_>>(),
        ["b", "e"]
    );
}

#[test]
fn accept_stays_a_condition_on_actual() {
    let resource =
        linux("let most = 4", r#"Sysctl s { key = "a.b", value = most, accept = int(actual) <= most }"#)
            .resource("s");
    let accepts = |actual: &str| {
        Evaluator::new(&machine()).accepts(resource.properties.expr("accept").unwrap(), actual.into())
    };
    assert_eq!((accepts("3"), accepts("5")), (Ok(true), Ok(false)));
}

#[test]
fn a_late_null_takes_a_components_default() {
    let part = "component Part { text: string = \"none\"\nFile f { path = \"/f\", content = text } }";
    let resource = linux(part, "Part p { text = get(fact.packages, \"nano\") }").resource("p.f");
    assert_eq!(
        Evaluator::new(&machine()).evaluate(resource.properties.expr("content").unwrap()),
        Ok("none".into())
    );
}

#[test]
fn some_values_are_needed_at_build_time() {
    for (body, phrase) in [
        ("File f[fact.hostname] { path = \"/f\" }", "a key outside a late `for`"),
        ("policy param p: string = fact.arch\nFile f { path = \"/f\", content = p }", "default"),
        (
            "policy param p: string\nFile f { path = \"/f\", content = template(p) }",
            "when the policy is assigned",
        ),
        (
            "File f[1] { path = \"/f\" }\nFile g { path = \"/g\", depends_on = [f[fact.arch]] }",
            "the key in a reference",
        ),
    ] {
        linux("", body).reports("E0502", phrase);
    }
}

#[test]
fn a_secret_goes_only_where_it_is_kept() {
    let token = "let token = trim(secret.file(\"/k\"))\nlet both = { open = \"x\", closed = token }";
    let allowed = "File f { path = \"/${both.open}\", content = template(\"t\", both) }";
    let resource = linux(token, allowed).file("t", "password=${closed}\n").resource("f");
    assert!(resource.properties.expr("content").unwrap().is_secret());
    for body in [
        "File f { path = \"/${token}\" }",
        "File f { path = \"/f\", owner = len(token) > 3 ? \"a\" : \"b\" }",
        "Check c { assert = true, message = json(both) }",
        "if token == \"\" { File f { path = \"/f\" } }",
        "for line in lines(token) { File f[1] { path = \"/f\" } }",
        "for u in fact.users { File f[u.name + token] { path = u.home } }",
        "File f { path = \"/f\", content = fact.file(token).content }",
        "Command c { run = [for line in lines(token): line], creates = \"/c\" }",
        "Sysctl s { key = \"a.b\", value = 1, accept = actual == token }",
    ] {
        linux(token, body).reports("E0503", "this is a secret");
    }
}

#[test]
fn a_policy_parameter_must_reach_a_resource() {
    let body = |line| format!("policy param p: bool = true\nFile f {{ path = \"/f\" }}\n{line}");
    linux("", &body("if false { Check c { assert = p } }")).reports("E0604", "reaches no resource");
    assert_eq!(
        linux("", &body("if p { File g { path = \"/g\" } }")).configuration().parameters[0].default,
        Some(true.into())
    );
    linux("", &body("policy param P: bool\nCheck c { assert = p && P }")).reports("E0302", "letter case");
}

/// A machine whose every file is there, but cannot be read.
struct Unreadable;

impl Late for Unreadable {
    fn parameter(&self, _: &str) -> Result<Value, String> {
        Err("the test gives none".into())
    }

    fn read(&self, source: Source, _: Option<&str>) -> Result<Value, String> {
        Ok(match source {
            Source::Glob => Value::list(["/a", "/b"]),
            _ => Value::map([("exists", true.into()), ("content", Value::Unreadable("it is binary".into()))]),
        })
    }
}

#[test]
fn what_cannot_be_read_fails_when_it_is_used_and_not_before() {
    let lets = "let files = [for p in fact.glob(\"/*\"): fact.file(p)]\nlet one = fact.file(\"/a\")";
    let gaps = |assertion: &str| {
        let check = linux(lets, &format!("Check c {{ assert = {assertion} }}")).resource("c");
        let items = check.finish(&mut Evaluator::new(&Unreadable));
        items.iter().flat_map(|item| &item.gaps).map(|gap| gap.cause.to_string()).collect::<String>()
    };
    for passing in ["one.exists", "all([for f in files: f.exists])", "len(flatten([files, files])) == 4"] {
        assert_eq!(gaps(passing), "", "{passing}");
    }
    for failing in [
        "one.content == null",
        "all([for f in files: !(\"x\" in (f.content ?? \"\"))])",
        "(files[1].content ?? \"\") == \"\"",
        "(true ? one : one).content == null",
        "get(one, \"content\") == null",
        "one == files[0]",
        "one in files",
        "json(files) == \"\"",
        "len(unique(files)) == 1",
    ] {
        assert!(gaps(failing).contains("it is binary"), "{failing}");
    }
}

#[test]
fn a_default_that_breaks_an_item_of_a_late_loop_fails_the_build() {
    let body = "policy param names: list<string> = [\"a\", \"../b\"]
        for name in names { File f[name] { path = \"/srv/${name}\" } }";
    linux("", body).reports("E0603", "would fail with the defaults");
}
