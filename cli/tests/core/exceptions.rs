//! Waivers that the machine decides, rules that do not apply, and maintenance windows.

use dscc_testkit::host::{Host, Mode, Order};
use dscc_testkit::project::Project;

use crate::project;

/// A window of two hours that starts at a time such as `-10 minutes`, as GNU date reads the zone's clock.
fn window(project: &Project, start: &str, zone: &str) -> String {
    let tz = if zone == "local" { ":/etc/localtime" } else { zone };
    let at = |format, shift| project.sh(&format!("LC_ALL=C TZ={tz} date -d '{start} {shift}' '+{format}'"));
    format!("{}-{} {zone}", at("%a %H:%M", "").trim(), at("%H:%M", "+2 hours").trim())
}

fn with_param(project: &Project, verb: &str, param: &str) -> dscc_testkit::project::Outcome {
    project.run(&[verb, "--format", "json", "--param", param])
}

#[test]
fn a_parameter_lists_the_machines_on_which_a_rule_is_waived() {
    let project = project(
        r#"policy param legacy: list<string> = []
        File motd { path = "$DIR/motd", content = "new" }
        waive motd { when = fact.hostname in legacy, reason = "Moves in June", until = "2999-06-30" }
        if fact.hostname in legacy { File old { path = "$DIR/motd", content = "old" } }"#,
    );
    let listed = format!("legacy=[{:?}]", project.sh("uname -n").trim());
    with_param(&project, "apply", &listed)
        .exits(0)
        .has("motd=waived old=corrected")
        .says("waived until 2999-06-30: Moves in June");
    assert_eq!(project.read("motd"), "old");
    with_param(&project, "apply", "legacy=[web1]").exits(1).says("a shell removes double quotes");
    with_param(&project, "apply", "legacy=[]").exits(0).has("motd=corrected old=not_applicable");
    project.run(&["test"]).says("not applicable File old").says("1 compliant, 1 not applicable");
    project.run(&["test", "--format", "junit"]).exits(0).says("<skipped");
}

#[test]
fn a_waiver_that_cannot_be_worked_out_neither_waives_nor_sets() {
    let project = project(
        r#"File f { path = "$DIR/f" }
        waive f { when = int(fact.file("$DIR/number").content ?? "") > 1, reason = "r" }"#,
    );
    project.write("number", "none");
    project.report("apply").exits(1).has("f=unknown").says("cannot work out whether it is waived");
    assert!(!project.path("f").exists());
}

#[test]
fn the_other_items_of_a_loop_go_ahead_also_after_an_import() {
    let project = project(
        r#"policy param names: list<string> = ["a", "b", "c"]
        policy param spared: list<string> = ["b"]
        for name in names { File f[name] { path = "$DIR/${name}", window = "00:00-24:00" } }
        for name in spared { waive f[name] { reason = "Kept by hand" } }
        waive f["c"] { reason = "Over", until = "2020-01-01" }"#,
    );
    project.sh("$DSCC build; $DSCC import dist/Case.zip --output imported");
    project
        .run(&["apply", "imported"])
        .exits(0)
        .says(" [b] waived: Kept by hand")
        .says("[c] its waiver ended on");
    assert_eq!(["a", "b", "c"].map(|name| project.path(name).exists()), [true, false, true]);
    project.run(&["test"]).exits(0).says("compliant  File f").says("[b] waived: Kept by hand");
    assert!(project.read("imported/main.dsc").contains("00:00-24:00"));
}

const RESTARTS: &str = r#"policy param hours: string
    File conf { path = "$DIR/conf", content = "new" }
    Command restart { run = ["sh", "-c", "echo >>$DIR/restarts"], run_on = [conf], window = hours }"#;

#[test]
fn a_restart_waits_for_its_window_in_any_zone() {
    for zone in ["UTC", "local", "Pacific/Kiritimati", "America/St_Johns"] {
        let project = project(RESTARTS);
        let (closed, open) = (window(&project, "+3 hours", zone), window(&project, "-30 minutes", zone));
        let apply = |window: &str| with_param(&project, "apply", &format!("hours={window}"));
        apply(&closed).exits(3).has("conf=corrected restart=waiting").says(&closed[4..9]);
        with_param(&project, "test", &format!("hours={closed}")).exits(3).says("a correction waits until");
        assert!(!project.path("restarts").exists());
        apply(&open).exits(0).has("conf=compliant restart=corrected");
        apply(&closed).exits(0).has("conf=compliant restart=compliant");
        assert_eq!(project.read("restarts"), "\n");
    }
}

#[test]
fn an_administrator_can_ignore_a_window() {
    let project = project(RESTARTS);
    let closed = format!("hours={}", window(&project, "+3 hours", "UTC"));
    project.run(&["apply", "--param", &closed]).exits(3).says("1 corrected, 1 waiting");
    project.run(&["apply", "--param", &closed, "--ignore-windows"]).exits(0).says("1 corrected");
}

#[test]
fn under_the_agent_a_wait_is_reported_and_is_no_pass() {
    let closed = window(&project(""), "+3 hours", "UTC");
    let project = project(&format!(
        r#"window = "{closed}"
        File f {{ path = "$DIR/f" }}
        if fact.hostname == "" {{ File g {{ path = "$DIR/g" }} }}"#
    ));
    project.sh("$DSCC build");
    let Some(host) = Host::new(project.path("dist/Case.zip")) else { return };
    let run = host.run(Mode::Apply, Order::ByInstance);
    assert!(!run.compliant() && !project.path("f").exists(), "{run:#?}");
    for said in ["f (waiting): it waits until", "g (not_applicable): it does not apply", " 2 yx]"] {
        assert!(run.phrases().contains(said), "{}", run.phrases());
    }
}

#[test]
fn a_rule_that_only_audits_is_never_set_and_says_why() {
    let project = Project::new(crate::DSCC).configuration(
        r#"component Pair { File inner { path = "$DIR/inner", audit_only = false } }"#,
        r#"File risky { path = "$DIR/risky", content = "new", audit_only = "It needs a person" }
           File later { path = "$DIR/later", depends_on = [risky] }
           File watched { path = "$DIR/watched", audit_only = true, depends_on = [risky] }
           File free { path = "$DIR/free", audit_only = false }
           Pair pair { audit_only = true }"#,
    );
    project.write("risky", "old");
    project
        .report("apply")
        .has("risky=drifted later=skipped watched=drifted free=corrected pair.inner=drifted")
        .says("it is only audited: It needs a person");
    assert_eq!(project.read("risky"), "old");
    project.sh("[ ! -e inner ] && [ ! -e watched ] && [ ! -e later ]");
    project.write("risky", "new");
    project
        .report("apply")
        .exits(3)
        .has("risky=compliant later=corrected watched=drifted free=compliant pair.inner=drifted");
}
