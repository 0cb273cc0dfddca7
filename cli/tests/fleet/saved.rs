//! `dscc status --reports`, on what `test`, `apply` and `pull` really write.
#![cfg(target_os = "linux")]

use dscc_testkit::project::Project;
use serde_json::{Value as Json, json};

use crate::scene::Status;

const SOURCE: &str = r#"configuration Web {
  platform = "linux"
  version  = "1.9.0"

  /// The notice is in place.
  File motd { path = "$DIR/motd", content = "hello", controls = ["AC-8", "CM-6"] }
  File legacy { path = "$DIR/legacy", state = "absent", controls = ["CM-7"] }
  waive legacy { reason = "=Moves in June: see <plan>", until = "2999-06-30" }
  if fact.file("$DIR/never").exists {
    File extra { path = "$DIR/extra", content = "", controls = ["CM-6", "SC-7"] }
  }
}"#;

struct Site {
    project: Project,
    drifted: Json,
    passing: Json,
}

impl Site {
    fn new() -> Self {
        let project = Project::new(env!("CARGO_BIN_EXE_dscc")).source("main.dsc", SOURCE);
        let drifted = project.report("test").exits(3).json();
        project.write("motd", "hello");
        Self { passing: project.report("test").exits(0).json(), drifted, project }
    }

    /// Saves `report` as that of `host`, with these fields changed.
    fn save(&self, host: &str, report: &Json, changes: Json) {
        let mut report = report.clone();
        report["host"] = host.into();
        report.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        self.project.write(&format!("reports/{host}.json"), report.to_string());
    }

    #[track_caller]
    fn status(&self, options: &[&str], exit: i32) -> Status {
        let arguments = [&["status", "--reports", "reports", "--format", "json"], options].concat();
        Status(self.project.run(&arguments).exits(exit).json())
    }

    fn ago(&self, seconds: i64) -> i64 {
        self.passing["time"].as_i64().unwrap() - seconds
    }
}

#[test]
fn a_newcomer_sees_the_dashboard_in_two_commands() {
    let Site { project, passing, drifted } = Site::new();
    project.sh("mkdir reports; $DSCC test --format json > reports/mine.json");
    for _ in 0..2 {
        let outputs = ["status", "--reports", "reports", "-o", "status.html", "-o", "reports/status.json"];
        project.run(&outputs).exits(0).says("1 machine: 1 compliant");
    }
    project.run(&["status", "--reports", "reports/mine.json"]).exits(0).says("1 machine: 1 compliant");
    let host = project.sh("uname -n");
    assert!(project.read("status.html").contains(host.trim()));
    assert_eq!((&passing["host"], &passing["version"]), (&json!(host.trim()), &json!("1.9.0")));
    assert_eq!(passing["hash"], drifted["hash"]);
    project.sh("sed -i s/hello/other/ main.dsc");
    assert_ne!(project.report("test").json()["hash"], passing["hash"]);
}

#[test]
fn only_a_fresh_whole_and_current_report_passes() {
    let site = Site::new();
    let partial = site.project.run(&["test", "--only", "motd", "--format", "json"]).json();
    let mut novel = site.passing.clone();
    novel["resources"][0]["status"] = "postponed".into();
    site.save("good", &site.passing, json!({ "version": "1.10.0" }));
    site.save("old", &site.passing, json!({}));
    site.save("drifted", &site.drifted, json!({ "version": "1.10.0", "compliant": true }));
    site.save("stale", &site.passing, json!({ "version": "2.0.0", "time": site.ago(4 * 3600) }));
    site.save("ahead", &site.passing, json!({ "time": site.ago(-3600) }));
    site.save("partial", &partial, json!({}));
    site.save("novel", &novel, json!({ "version": "1.10.0" }));
    site.save("hollow", &site.passing, json!({ "resources": [] }));
    site.save("denies", &site.passing, json!({ "compliant": false }));
    site.save("newer", &site.passing, json!({ "format": 2 }));
    site.save("cut-off", &site.passing, json!({ "version": "1.10.0", "source_problem": "no answer" }));
    site.save("twin", &site.passing, json!({ "machine": "a" }));
    site.save("twin2", &site.passing, json!({ "machine": "b", "host": "TWIN" }));
    site.project.write("reports/empty.json", "");
    site.project.write("reports/torn/Web.json", &site.passing.to_string()[..200]);
    site.project.write("reports/noisy.json", format!("warning: x\n{}", site.passing));
    site.project.write("machines.txt", "\u{feff}# Ours\r\nGOOD\r\nsilent\r\n");

    let status = site.status(&["--expect", "machines.txt"], 1);
    status
        .has("good", "compliant", "")
        .has("old", "old_package", "1.9.0, not 1.10.0")
        .has("drifted", "drifted", "")
        .has("stale", "stale", "4 hours")
        .has("ahead", "unknown", "future")
        .has("partial", "unknown", "partial")
        .has("novel", "unknown", "")
        .has("hollow", "unknown", "names no rule")
        .has("denies", "unknown", "not compliant")
        .has("newer", "unknown", "format 2")
        .has("cut-off", "old_package", "no answer")
        .has("twin", "unknown", "2 machines report under this name")
        .has("empty", "unknown", "empty")
        .has("torn", "unknown", "cut short")
        .has("noisy", "unknown", "stdout")
        .has("silent", "unknown", "no report");
    let controls = status.0["controls"].as_array().unwrap();
    let notice = &controls.iter().find(|it| it["id"] == "AC-8").unwrap()["counts"];
    assert_eq!([&notice["passed"], &notice["failed"], &notice["unknown"]], [1, 1, 14]);
}

#[test]
fn the_newest_report_of_a_machine_counts_however_it_was_saved() {
    let site = Site::new();
    site.save("earlier", &site.drifted, json!({ "host": "web1", "time": site.ago(60) }));
    site.save("web1", &site.passing, json!({}));
    let text = format!("\u{feff}{}\r\n", site.project.read("reports/web1.json"));
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        site.project.write("reports/web1.json", bytes);
        site.status(&[], 0).has("web1", "compliant", "");
    }
    site.project
        .run(&["status", "--reports", "reports", "--machine", "WEB1"])
        .exits(0)
        .says("not applicable");
    site.project.write("machines.txt", "web1, Web, Baseline");
    assert_eq!(site.status(&["--expect", "machines.txt"], 1).0["assignments"][0]["name"], "Baseline");
}

#[test]
fn no_control_passes_on_a_machine_whose_rules_are_not_known() {
    let site = Site::new();
    site.save("good", &site.passing, json!({}));
    site.save("half", &site.passing, json!({}));
    site.save("db", &site.passing, json!({ "configuration": "Db" }));
    let failed_pull = json!({ "configuration": "", "resources": [], "source_problem": "no answer" });
    site.save("cut-off", &site.passing, failed_pull);
    let others =
        json!({ "configuration": "Mail", "partial": true, "resources": [site.passing["resources"][1]] });
    site.save("partial", &site.passing, others);
    site.project.write("reports/torn.json", "{");
    site.project.write("machines.txt", "silent\nhalf Web Backup\n");

    let status = site.status(&["--expect", "machines.txt"], 1);
    let notice = status.0["controls"].as_array().unwrap().iter().find(|it| it["id"] == "AC-8").unwrap();
    assert_eq!([&notice["counts"]["passed"], &notice["counts"]["unknown"]], [2, 5]);
    let junit = ["status", "--reports", "reports", "--by", "control", "--format", "junit"];
    site.project.run(&junit).exits(1).says(r#"<error message="2 unknown""#);
    site.status(&["--assignment", "Db"], 1).has("torn", "unknown", "cut short");
    let text = site.project.run(&["status", "--reports", "reports", "--expect", "machines.txt"]);
    text.says("  Backup: 1 unknown").says("  silent (unidentified): no report");
}

#[test]
fn a_linked_folder_is_read_once_and_a_broken_link_is_an_error() {
    let site = Site::new();
    site.save("web1", &site.passing, json!({}));
    site.save("web2", &site.drifted, json!({}));
    site.project
        .sh("mkdir far; mv reports/web2.json far; ln -s ../far reports/far; ln -s ../reports far/back");
    site.status(&[], 3).has("web2", "drifted", "");
    site.project.sh("mv far unmounted");
    site.project.run(&["status", "--reports", "reports"]).exits(1).says("cannot follow the link");
}

#[test]
fn no_text_spoils_a_junit_report() {
    let Site { project, .. } = Site::new();
    project.write("main.dsc", project.read("main.dsc").replace("AC-8", r"é <&]]> \u{ffff}"));
    project
        .sh("mkdir reports; $DSCC test --format json > reports/a.json; $DSCC test --format junit > test.xml
         $DSCC status --reports reports --by control -o controls.xml");
    let read = "import sys, xml.dom.minidom as it; print(it.parse(sys.argv[1]).toxml())";
    for file in ["test.xml", "controls.xml"] {
        let xml = project.sh(&format!("PYTHONUTF8=1 python3 -c '{read}' {file}"));
        assert!(xml.contains("é &lt;&amp;]]&gt; \u{fffd}"), "{xml}");
    }
}

#[test]
fn what_would_show_nothing_is_refused() {
    let site = Site::new();
    let status =
        |options: &[&str]| site.project.run(&[&["status", "--reports", "reports"], options].concat());
    status(&[]).exits(1).says("cannot list");
    site.project.sh("mkdir reports");
    status(&[]).exits(1).says("there is no report");
    site.save("web1", &site.passing, json!({}));
    status(&["--machine", "web"]).exits(1).says("is from `web`");
    status(&["--assignment", "Db"]).exits(1).says("there are Web");
    for option in [&["--wait"][..], &["--param", "a=b"], &["main.dsc"]] {
        status(option).exits(2);
    }
}

#[test]
fn each_format_gives_passes_failures_and_waivers_by_control() {
    let site = Site::new();
    site.save("web1", &site.passing, json!({}));
    site.save("web2", &site.drifted, json!({}));
    site.save("web3", &site.passing, json!({ "time": site.ago(86_400) }));
    let mut settings = dscc_testkit::snapshots("fleet");
    settings.add_filter(r"\d{4}-\d\d-\d\dT[\d:]+Z", "[TIME]");
    for format in ["text", "csv", "junit"] {
        let output =
            site.project.run(&["status", "--reports", "reports", "--by", "control", "--format", format]);
        settings.bind(|| insta::assert_snapshot!(format!("controls_{format}"), output.to_string()));
    }
    let waiver = &site.status(&[], 1).0["waivers"][0];
    assert_eq!([&waiver["reason"], &waiver["until"]], ["=Moves in June: see <plan>", "2999-06-30"]);
}

#[test]
fn the_view_by_control_tells_of_two_builds_of_one_version() {
    let site = Site::new();
    site.save("web1", &site.passing, json!({}));
    site.save("web2", &site.passing, json!({ "hash": "0".repeat(64) }));
    for format in ["text", "csv", "junit"] {
        let arguments = ["status", "--reports", "reports", "--by", "control", "--format", format];
        site.project.run(&arguments).says("Web: machines ran 2 builds of version");
    }
}

#[test]
fn a_later_audit_still_shows_what_was_corrected_and_what_comes_back() {
    let site = Site::new();
    let correct = || {
        site.project.sh("mkdir -p reports; rm motd; $DSCC apply; $DSCC test --format json > reports/a.json");
        site.project.run(&["status", "--reports", "reports"]).exits(0)
    };
    correct().says("Drift that was corrected").says("corrected 1 time on 1 machine");
    correct();
    correct().says("Rules that keep coming back").says("corrected 3 times");
    for format in ["csv", "junit"] {
        site.project.run(&["status", "--reports", "reports", "--format", format]).says("keeps coming back");
    }
    site.project.sh("sed -i s/hello/other/ main.dsc");
    correct().says("corrected 1 time on 1 machine");
}

#[test]
fn a_pull_delivers_to_a_share_and_a_named_package_is_the_current_one() {
    let site = Site::new();
    let project = &site.project;
    project.sh("$DSCC build; cp dist/Web.zip next.zip");
    let hash = project.sh("sha256sum next.zip")[..64].to_uppercase();
    let pull = |source| project.run(&["pull", source, "--sha256", &hash, "--deliver", "reports"]);
    let host = project.sh("uname -n");
    pull("current.zip").exits(1).says("no such folder");
    project.sh("mkdir reports");
    pull("current.zip").exits(1);
    site.status(&[], 1).has(host.trim(), "unknown", "its pull ran nothing");

    project.sh("mv next.zip current.zip");
    pull("current.zip").exits(0);
    let delivered = project.read(&format!("reports/{}.Web.json", host.trim()));
    assert!(delivered == project.read("state/reports/Web.json") && delivered.contains(&hash));
    site.status(&["--package", "current.zip"], 0);
    project.sh("sed -i s/hello/other/ main.dsc; $DSCC build");
    site.status(&["--package", "dist/Web.zip"], 3).has(host.trim(), "old_package", "it ran package");

    project.sh("rm -r reports");
    pull("current.zip").exits(1).says("cannot deliver").says("Web is compliant");
    assert!(project.read("state/reports/Web.json").contains(r#""compliant": true"#));
}
