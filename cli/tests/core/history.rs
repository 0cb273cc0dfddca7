//! `dscc history`, the system's log, and the delivery of reports to a blob container.

use dscc_testkit::root::{inside, inside_booted};
use serde_json::{Value as Json, json};

use crate::{project, server};

const RULES: &str = r#"File motd { path = "$DIR/motd", content = "hello", controls = ["AC-8", "CM-6"] }
    File key { path = "$DIR/key", content = secret.file("$DIR/token"), mode = "0600" }
    Command leak { run = ["sh", "-c", "cat $DIR/token >&2; exit 1"], creates = "$DIR/never" }"#;

fn effects(history: &Json) -> Vec<String> {
    let changes = history["changes"].as_array().unwrap().iter();
    changes.map(|it| format!("{} {}", it["effect"].as_str().unwrap(), it["id"].as_str().unwrap())).collect()
}

#[test]
fn each_set_is_listed_once_and_without_secrets() {
    let project = project(RULES);
    project.write("token", "hunter2-hunter2");
    project.run(&["test"]).exits(3);
    project.run(&["history"]).exits(0).says("No change is recorded");
    project.run(&["apply"]).exits(1);
    project.run(&["apply"]).exits(1);
    let history = project.run(&["history", "--format", "json", "--since", "1h"]).exits(0).json();
    assert_eq!(effects(&history), ["corrected motd", "corrected key", "failed leak", "failed leak"]);
    assert_eq!(history["changes"][0]["controls"], json!(["AC-8", "CM-6"]));
    project.run(&["history"]).says("corrected  File motd").says("$DIR/motd");
    project.run(&["history", "--configuration", "Other"]).says("none matches. The record has changes by ");
    project.sh("! grep -r hunter2 state/history");
}

#[test]
fn a_run_that_is_killed_has_told_of_what_it_changed() {
    let project = project(
        r#"File motd { path = "$DIR/motd", content = "hello" }
           Command die { run = ["sh", "-c", "kill -9 $(cat $DIR/pid)"], creates = "$DIR/never" }"#,
    );
    project.sh("sh -c 'echo $$ > pid; exec $DSCC apply' || true");
    assert_eq!(effects(&project.run(&["history", "--format", "json"]).json()), ["corrected motd"]);
}

#[test]
fn a_history_that_cannot_be_written_stops_no_repair() {
    let project = project(r#"File motd { path = "$DIR/motd", content = "hello" }"#);
    project.sh("mkdir -m 700 state; touch state/history");
    project.report("apply").exits(0).has("motd=corrected").says("the history of this run is incomplete");
}

#[test]
fn journald_gets_each_change_with_its_fields() {
    inside_booted(|| {
        let project = project(RULES);
        project.write("token", "hunter2-hunter2");
        project
            .sh("systemctl start systemd-journald; DSCC_SYSTEM_LOG= $DSCC apply || true; journalctl --sync");
        let logged = project.sh("journalctl --identifier dscc --output json");
        let entries: Vec<Json> = logged.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let [motd, _, leak] = &entries[..] else { panic!("{logged}") };
        assert!(motd["MESSAGE"].as_str().unwrap().starts_with("corrected File motd ("), "{motd}");
        assert_eq!(json!([motd["DSCC_CONTROL"], motd["PRIORITY"]]), json!([["AC-8", "CM-6"], "5"]));
        assert_eq!([&leak["DSCC_RULE"], &leak["DSCC_EFFECT"], &leak["PRIORITY"]], ["leak", "failed", "4"]);
        assert!(!logged.contains("hunter2"), "{logged}");
    });
}

#[test]
fn without_journald_changes_go_to_syslog() {
    inside(|| {
        let project = project(r#"File motd { path = "$DIR/motd", content = "hello" }"#);
        let socket = std::os::unix::net::UnixDatagram::bind("/dev/log").unwrap();
        project.sh("DSCC_SYSTEM_LOG= $DSCC apply");
        let mut buffer = [0; 4096];
        socket.set_nonblocking(true).unwrap();
        let length = socket.recv(&mut buffer).unwrap();
        let message = String::from_utf8_lossy(&buffer[..length]);
        assert!(message.starts_with("<29>dscc[") && message.contains("]: corrected File motd"), "{message}");
    });
}

#[test]
fn a_pull_delivers_to_a_container_with_a_signature_or_its_identity() {
    inside(|| {
        let project = project(r#"File motd { path = "$DIR/motd", content = "hello" }"#);
        let environment = server::start(&project);
        project.sh("$DSCC build; mv dist/*.zip a.zip");
        let pull = |destination: &str| {
            let pull = "$DSCC pull a.zip --apply --sha256 $(sha256sum a.zip | head -c 64)";
            project.sh(&format!("{environment}; {pull} --deliver '{destination}' 2>&1 || echo exit $?"))
        };
        for destination in
            ["https://files.example/reports?sig=hunter2", "https://st.blob.core.windows.net/reports/"]
        {
            project.sh("rm -rf www/reports status");
            assert!(!pull(destination).contains("exit"));
            project.run(&["status", "--reports", "www/reports"]).exits(0).says("1 compliant");
            project.write("status", "403");
            let said = pull(destination);
            assert!(said.contains("403") && said.contains("exit 1") && !said.contains("hunter2"), "{said}");
        }
        assert!(pull("https://files.example/reports").contains("sends a token"));
    });
}
