//! Machines that run a package which release 0.1 built. The phrases here are as that release words them.

use dscc_fake_azure::{Report, Trim};
use dscc_model::Status::Drifted;

use crate::findings::{assert_incomplete, findings, standing};
use crate::world::{World, workspace};

fn on_format_1() -> Option<World> {
    let mut world = World::empty()?;
    let frozen = dscc_testkit::workspace().join("testing/fixtures/format-1/packages/Linux.zip");
    world.project.write("Linux.zip", std::fs::read(frozen).unwrap());
    world.set_rules(r#"File unused { path = "/etc/unused" }"#);
    world.edit("configuration = Workspace", r#"configuration = file("Linux.zip")"#);
    world.assign([workspace("web1")]);
    Some(world)
}

#[test]
fn its_rows_are_read_and_a_report_that_lacks_some_is_unknown() {
    let Some(world) = on_format_1() else { return };
    standing(&world, Report::compliant(), 0);
    let drift = Report::compliant().says("logo", Drifted, "File:File:content", "it is missing");
    assert_eq!(findings(&standing(&world, drift.clone(), 3)), [["logo", "drifted", "it is missing"]]);
    for report in [drift.clone().thrown(), drift.clone().trimmed(Trim::LastRows, 500)] {
        let standing = standing(&world, report, 1);
        assert_incomplete(&standing);
        assert_eq!(findings(&standing), [["logo", "drifted", "it is missing"]]);
    }
    assert_incomplete(&standing(&world, Report::compliant().trimmed(Trim::FirstRows, 500), 1));
}

#[test]
fn its_second_test_names_rules_in_a_reason_or_in_a_thrown_text() {
    let Some(world) = on_format_1() else { return };
    let last = &world.deployed_package().verify_id().unwrap();
    let phrases = [
        "motd (drifted): /srv/shop/motd: other (drifted): is no rule.",
        "counter is unknown: The test failed: no luck",
        "reload (failed): it exited with 1.",
    ];
    let expected = [
        ["motd", "drifted", "/srv/shop/motd: other (drifted): is no rule."],
        ["counter", "unknown", "The test failed: no luck"],
        ["reload", "failed", "it exited with 1."],
    ];
    // After a Set, the agent calls every rule's own row compliant.
    let rows = phrases
        .iter()
        .fold(Report::compliant(), |it, phrase| it.row(last, false, "Verify:Verify:drifted", phrase));
    assert_eq!(findings(&standing(&world, rows.clone(), 3)), expected);
    assert_incomplete(&standing(&world, rows.row(last, false, "Verify:Verify:more", "And 7 more."), 1));

    for id in [last, "AnyOtherId"] {
        let thrown =
            Report::new().row(id, false, "DSC:SET", &format!("The Set failed: {}", phrases.join(" ")));
        assert_eq!(findings(&standing(&world, thrown, 1)), expected);
    }
}
