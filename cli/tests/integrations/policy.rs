//! From source to policy, and from the policy to the engine.

use dscc_testkit::host::{Host, Mode, Order};
use dscc_testkit::project::Project;

use crate::checkout::DSCC;

fn project(resources: &str, assignment: &str) -> Project {
    let blocks = format!(
        r#"azure {{
  project = "case", scope = "/subscriptions/s", location = "uksouth"
  storage_account = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Storage/storageAccounts/packages"
}}
assignment all {{
  configuration = Case, scope = "/subscriptions/s"
  {assignment}
}}"#
    );
    Project::new(DSCC).configuration(&blocks, resources)
}

#[test]
fn values_that_look_like_expressions_reach_the_machine_as_they_were_written() {
    let resources = r#"
        policy param text: string
        policy param names: list<string> = ["[a]", "it's"]
        File out { path = "$DIR/out", content = join([text] + names, "|") }"#;
    let project = project(resources, r#"mode = "apply_once", parameters = { text = "[concat('a', 'b')]" }"#);
    project.run(&["build"]).exits(0);
    let Some(host) = Host::new(project.path("dist/Case.zip")) else { return };
    let host =
        host.assign(&project.path("dist/all.definition.json"), &project.path("dist/all.assignment.json"));
    host.run(Mode::Apply, Order::Passes).assert_clean();
    assert_eq!(project.read("out"), "[concat('a', 'b')]|[a]|it's");
}

#[test]
fn azures_limits_are_errors_at_the_source_line() {
    let parameter =
        |n| format!("policy param p{n}: string = \"\"\nFile f{n} {{ path = \"/f{n}\", content = p{n} }}\n");
    let many = project(&(1..=20).map(parameter).collect::<String>(), "");
    many.run(&["build"]).exits(1).says("room for 19").says("| policy param p20: string");
    assert!(!many.path("dist").exists());

    let reason = "x".repeat(513);
    let exempt = format!(r#"exempt = [{{ scope = "/subscriptions/s", reason = "{reason}" }}]"#);
    project(&parameter(1), &exempt).run(&["check"]).exits(1).says("512 characters").says("main.dsc:7:3");

    let audits = r#"Check up { assert = fact.hostname != "", message = "it has a name" }"#;
    project(audits, r#"mode = "auto_correct""#).run(&["check"]).exits(1).says("main.dsc:7:");
}
