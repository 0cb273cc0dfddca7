//! Naming each rule that fails, however little of its report the agent keeps.

use dscc_fake_azure::{Report, Trim};
use dscc_model::Status::Drifted;
use serde_json::Value as Json;

use crate::scene::PLAIN_TYPE;
use crate::world::{World, text, workspace};

const WHY: &str =
    "/etc/site/settings.conf has the mode 0666 and the owner nobody, but should have 0640 and root";

/// The machine `web1`, with a package of `count` rules: `rule[a 0]`, `rule[a 1]` and so on.
fn with_rules(rule: &str, count: usize) -> Option<World> {
    let mut world = World::empty()?;
    world.set_rules(&format!("for n in range(0, {count}) {{ {rule} }}"));
    if rule.starts_with("Note") {
        world.append(PLAIN_TYPE);
    }
    world.assign([workspace("web1")]);
    Some(world)
}

fn plain(count: usize) -> Option<World> {
    with_rules(r#"Note rule["a ${n}"] { name = "${n}" }"#, count)
}

fn id(number: usize) -> String {
    format!("rule[a {number}]")
}

pub fn failing(numbers: impl IntoIterator<Item = usize>) -> Report {
    numbers
        .into_iter()
        .fold(Report::compliant(), |report, n| report.says(&id(n), Drifted, "File:File:mode", WHY))
}

/// What `status` makes of this report from `web1`.
#[track_caller]
pub fn standing(world: &World, report: Report, exit: i32) -> Json {
    world.azure.run_agents(|_| Some(report.clone()));
    world.status(exit).of("web1").clone()
}

/// The id, status and phrase of each finding.
pub fn findings(standing: &Json) -> Vec<[&str; 3]> {
    let rules = standing["rules"].as_array().unwrap().iter();
    rules.map(|rule| ["id", "status", "phrase"].map(|field| text(&rule[field]))).collect()
}

#[track_caller]
pub fn assert_incomplete(standing: &Json) {
    let is_incomplete = standing["cause"].as_str().is_some_and(|cause| cause.contains("incomplete"));
    assert!(standing["state"] == "unknown" && is_incomplete, "{standing:#}");
}

/// For a package of at least 60 rules that has a row for each.
#[track_caller]
fn assert_reads_a_row_for_each_rule(world: &World) {
    standing(world, Report::compliant(), 0);
    let expected = [7, 50].map(|n| [id(n), "drifted".into(), WHY.into()]);
    assert_eq!(findings(&standing(world, failing([7, 50]), 3)), expected);

    let thrown = standing(world, failing([7, 50]).thrown(), 1);
    assert_incomplete(&thrown);
    assert_eq!(findings(&thrown), expected);

    for trim in [Trim::LastRows, Trim::FirstRows] {
        assert_incomplete(&standing(world, Report::compliant().trimmed(trim, 3000), 1));
        let cut = standing(world, failing([7, 50]).trimmed(trim, 3000), 1);
        assert_incomplete(&cut);
        assert!(findings(&cut).contains(&[&id(7), "drifted", WHY]), "{cut:#}");
    }
    for trim in [Trim::Phrases, Trim::Reasons] {
        let cut = standing(world, failing([7, 50]).trimmed(trim, 3000), 3);
        assert_eq!(findings(&cut).iter().map(|[id, ..]| *id).collect::<Vec<_>>(), [id(7), id(50)]);
    }
    assert_incomplete(&standing(world, Report::new(), 1));
}

#[test]
fn a_plain_package_is_read_row_by_row() {
    let Some(world) = plain(60) else { return };
    assert_reads_a_row_for_each_rule(&world);
}
