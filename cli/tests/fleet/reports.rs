//! Each form of the report.

use std::process::Command;

use dscc_model::Status;
use dscc_testkit::tool;
use serde_json::{Value as Json, json};

use crate::scene::drift;
use crate::world::{DeployOutcome, World, workspace};

#[test]
fn each_format_shows_every_state() {
    let Some(world) = World::in_every_state() else { return };
    for format in ["text", "json", "csv", "junit"] {
        world.assert_output(&format!("status_{format}"), &world.run(&["status", "--format", format]));
    }
}

#[test]
fn one_machine_is_shown_with_the_rules_that_it_passes_too() {
    let Some(mut world) = World::empty() else { return };
    let rules = r#"for name in ["udf"] { File block[name] { path = "/etc/${name}", content = "" } }"#;
    world.edit("  File motd", &format!("  {rules}\n  File motd"));
    ["web1", "web10"].into_iter().for_each(|name| drop(world.azure.add_machine(workspace(name))));
    world.deploy();
    world.azure.remediate();
    world.azure.run_agents(|_| {
        let report =
            drift("has other content").says("motd", Status::Drifted, "File:File:mode", "has mode 0666");
        Some(report.says("block[udf]", Status::Compliant, "File:File:content", "is as it should be"))
    });
    world.assert_output("status_machine", &world.run(&["status", "--machine", "WEB1"]));
    let by_id =
        world.run(&["status", "--machine", &workspace("web10").id(), "--format", "json"]).exits(3).json();
    assert_eq!((&by_id["machines"][0]["name"], &by_id["totals"]["drifted"]), (&json!("web10"), &json!(1)));
    world.assert_output("status_no_such_machine", &world.run(&["status", "--machine", "web"]));
}

#[test]
fn one_read_writes_several_files() {
    let Some(world) = World::in_every_state() else { return };
    world.run(&["status", "-o", "a.json", "-o", "out/b.HTML", "-o", "c.xml"]).exits(1).says("8 machines");
    world.run(&["status", "--format", "csv", "-o", "d.out"]).exits(1).says("8 machines");
    for (file, start) in
        [("a.json", "{"), ("out/b.HTML", "<!doctype"), ("c.xml", "<?xml"), ("d.out", "machine,")]
    {
        assert!(std::fs::read_to_string(world.dir().join(file)).unwrap().starts_with(start), "{file}");
    }
    world.azure.clear_exchanges();
    world.run(&["status", "-o", "main.dsc"]).exits(1).says_all(&["main.dsc", "--format"]);
    assert!(world.azure.exchanges().is_empty(), "a bad name is found before the fleet is read");
}

#[test]
fn what_a_machine_says_stays_text() {
    const PHRASE: &str = "=HYPERLINK(\"x\",\"y\"), <b>&amp;]]>\n\u{1b}[2Jsecond line\u{ffff}";
    const READ: &str = "import csv, json, xml.etree.ElementTree as tree
rows = list(csv.DictReader(open('s.csv', newline='', encoding='utf-8')))
case = tree.parse('s.xml').find('.//testcase')
print(json.dumps([len(rows), rows[0]['machine'], rows[0]['reason'], case.get('name'), case.find('failure').text]))";
    let Some(python) = tool("python3") else { return };
    let Some(world) = World::assigned_plain([workspace("@SUM(A1)")]) else { return };
    world.azure.run_agents(|_| Some(drift(PHRASE)));
    let output =
        world.run(&["status", "-o", "s.csv", "-o", "s.xml"]).exits(3).says(r"\n\u{1b}[2Jsecond line");
    assert!(!output.stdout.contains('\u{1b}'));
    let read = world
        .project
        .outcome(Command::new(python).args(["-c", READ]).current_dir(world.dir()))
        .exits(0)
        .json();
    let in_xml = "motd: =HYPERLINK(\"x\",\"y\"), <b>&amp;]]>\nsecond line\u{fffd}";
    let expected: Json = json!([1, "'@SUM(A1)", format!("'{PHRASE}"), "research/@SUM(A1)", in_xml]);
    assert_eq!(read, expected);
}
