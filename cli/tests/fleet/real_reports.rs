//! What the deployed package really reports under PowerShell, as `status` reads it.

use dscc_fake_azure::Report;
use dscc_testkit::host::{Host, Mode, Order};
use serde_json::Value as Json;

use crate::findings::{assert_incomplete, findings, standing};
use crate::scene::PLAIN_TYPE;
use crate::world::{World, text, workspace};

/// The agent of the only machine, with its parameters not yet bound.
fn agent(world: &World) -> Option<Host> {
    world.project.write("deployed.zip", world.deployed_package().bytes());
    Host::new(world.project.path("deployed.zip"))
}

#[track_caller]
fn after_run(world: &World, host: &Host, mode: Mode, exit: i32) -> Json {
    let mut report = Report::new();
    for row in host.run(mode, Order::Passes).report() {
        for reason in &row.reasons {
            report = report.row(&row.resource_id, row.compliant, &reason.code, &reason.phrase);
        }
    }
    standing(world, report, exit)
}

fn ids(standing: &Json) -> Vec<&str> {
    findings(standing).into_iter().map(|[id, ..]| id).collect()
}

#[test]
fn an_audit_an_apply_and_an_unbound_parameter_are_understood() {
    let Some(mut world) = World::empty() else { return };
    let check =
        r#"Check site["a b"] { assert = fact.file("$DIR/absent").exists, message = "it is missing" }"#;
    world.edit("  File motd", &format!("  for n in [1] {{ {check} }}\n  File motd"));
    world.assign([workspace("web1")]);
    let Some(host) = agent(&world) else { return };
    let unbound = after_run(&world, &host, Mode::Audit, 3);
    assert_eq!(ids(&unbound), ["site[a b]", "motd", "policy parameters"]);
    assert!(
        findings(&unbound)[1][1] == "unknown" && findings(&unbound)[2][2].contains("banner"),
        "{unbound:#}"
    );

    let guest = world.only("guestConfigurationAssignments");
    let parameter = &guest["properties"]["guestConfiguration"]["configurationParameter"][0];
    let host = host.bind(text(&parameter["name"]), text(&parameter["value"]));
    assert_eq!(ids(&after_run(&world, &host, Mode::Audit, 3)), ["site[a b]", "motd"]);
    assert_eq!(ids(&after_run(&world, &host, Mode::Apply, 3)), ["site[a b]"]);
    let detail = world.run(&["status", "--machine", "web1"]).says("site[a b]: the check does not hold");
    assert_eq!(detail.stdout.matches("site[a b]").count(), 1, "{detail}");
    world.project.write("absent", "");
    after_run(&world, &host, Mode::Apply, 0);
}

#[test]
fn a_thousand_failing_resources_are_named_with_rows_and_without() {
    let Some(mut world) = World::empty() else { return };
    world.set_rules(
        r#"for n in range(0, 1000) { Check rule[n] { assert = fact.file("$DIR/absent${n}").exists } }
           File motd { path = "$DIR/motd", content = "" }"#,
    );
    world.assign([workspace("web1")]);
    let Some(host) = agent(&world) else { return };
    let checks: Vec<_> = (0..1000).map(|n| format!("rule[{n}]")).collect();
    assert_eq!(ids(&after_run(&world, &host, Mode::Audit, 3)), [&checks[..], &["motd".into()]].concat());
    assert_eq!(ids(&after_run(&world, &host, Mode::Apply, 3)), checks);
    let thrown = after_run(&world, &host.failing_whole_runs(), Mode::Apply, 3);
    assert_eq!(ids(&thrown), checks);
    assert!(findings(&thrown)[0][2].contains("the check does not hold"), "{:?}", findings(&thrown)[0]);
}

#[test]
fn a_plain_packages_failed_repair_is_named_with_rows_and_without() {
    let Some(mut world) = World::empty() else { return };
    world.set_rules(r#"Note motd { name = "motd" }"#);
    world.append(&PLAIN_TYPE.replace("$true", "$false"));
    world.assign([workspace("web1")]);
    let Some(host) = agent(&world) else { return };
    let mut with_rows =
        ids(&after_run(&world, &host, Mode::Apply, 3)).into_iter().map(String::from).collect::<Vec<_>>();
    with_rows.dedup();
    assert_eq!(with_rows, ["motd"]);
    let thrown = after_run(&world, &host.failing_whole_runs(), Mode::Apply, 1);
    assert_incomplete(&thrown);
    assert_eq!(ids(&thrown), ["motd"]);
}

#[test]
fn what_the_agent_has_corrected_is_in_the_history_and_in_later_reports() {
    let Some(mut world) = World::empty() else { return };
    world.set_rules(r#"File motd { path = "$DIR/motd", content = "" }"#);
    world.assign([workspace("web1")]);
    let Some(host) = agent(&world) else { return };
    let host = host.env("DSCC_STATE_DIR", world.project.path("state"));
    for _ in 0..3 {
        world.project.write("motd", "drift");
        host.run(Mode::Apply, Order::Passes).assert_clean();
    }
    let corrected = &after_run(&world, &host, Mode::Audit, 0)["corrected"][0];
    assert!(
        corrected["id"] == "motd" && corrected["count"] == 3 && corrected["recurring"] == true,
        "{corrected}"
    );
    assert_eq!(world.project.run(&["history"]).stdout.matches("by the agent").count(), 3);
}

#[test]
fn a_loop_with_a_waived_item_is_no_pass_of_its_control() {
    let Some(mut world) = World::empty() else { return };
    world.set_rules(
        r#"for path in fact.glob("$DIR/*.conf") {
             File conf[path] { path = path, content = "", controls = ["CM-6"] }
           }
           waive conf["$DIR/a.conf"] { reason = "Moves in June", until = "2999-06-30" }
           waive conf["$DIR/c.conf"] { reason = "Not here" }"#,
    );
    ["a.conf", "b.conf"].into_iter().for_each(|name| world.project.write(name, ""));
    world.assign([workspace("web1")]);
    let Some(host) = agent(&world) else { return };
    let waived = serde_json::json!([{ "id": "conf", "reason": "Moves in June", "until": "2999-06-30" }]);
    assert_eq!(after_run(&world, &host, Mode::Audit, 0)["waived"], waived);
    assert_eq!(world.status(0).0["controls"][0]["outcome"], "waived");

    world
        .project
        .write("deployed.json", world.project.run(&["test", "deployed.zip", "--format", "json"]).stdout);
    let saved =
        world.project.run(&["status", "--reports", "deployed.json", "--format", "json"]).exits(0).json();
    assert_eq!(saved["machines"][0]["assignments"][0]["waived"], waived);
}

#[test]
fn what_has_left_the_source_is_listed_until_the_agent_has_undone_it() {
    let Some(mut world) = World::empty() else { return };
    world.set_rules("removed = \"revert\"\nFile motd { path = \"$DIR/motd\", content = \"\" }");
    world.assign([workspace("web1")]);
    let Some(host) = agent(&world) else { return };
    let host = host.env("DSCC_STATE_DIR", world.project.path("state"));
    let (name, rule) = (world.deployed_package().name().to_owned(), world.project.path("rule"));
    let head = "platform = \"linux\"\nversion = \"0.1.0\"";
    let file = format!("File rule {{ path = {rule:?}, content = \"x\" }}");
    world.project.write("old/main.dsc", format!("configuration {name} {{\n{head}\n{file}\n}}"));
    world.project.run(&["apply", "old"]).exits(0);
    world.project.sh("touch motd; rm state/undo/*.wants");

    let waiting = after_run(&world, &host, Mode::Audit, 3);
    let [[id, status, phrase]] = findings(&waiting)[..] else { panic!("{waiting:#}") };
    assert!([id, status] == ["(removed)", "drifted"] && phrase.contains("/rule (File rule)"), "{waiting:#}");
    world.run(&["status", "--machine", "web1"]).exits(3).says("it is to be undone");
    assert!(ids(&after_run(&world, &host, Mode::Apply, 0)).is_empty());
    assert!(!world.project.path("rule").exists());
}
