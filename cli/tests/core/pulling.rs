//! `dscc pull`.

use dscc_testkit::project::Project;
use dscc_testkit::root::{inside, inside_booted};

use crate::signing::make_key;
use crate::{DSCC, server};

/// A project with a key `ops`, and signed packages `1.9.0.zip` and `1.10.0.zip` that write their version to `out`.
fn releases() -> Project {
    let project = Project::new(DSCC).source(
        "main.dsc",
        r#"param release: string
        configuration Base {
          platform = "linux"
          version = release
          policy param note: string = ""
          File out { path = "$DIR/out", content = release + note }
        }"#,
    );
    make_key(&project, "ops", "ed25519");
    project.sh("for v in 1.9.0 1.10.0; do $DSCC build --sign ops.secret --param release=$v; mv dist/Base.zip $v.zip; done");
    project
}

/// Copies a package with one entry rewritten, or added.
fn tamper(project: &Project, from: &str, to: &str, entry: &str) {
    project.sh(&format!(
        "rm -rf x; python3 -m zipfile -e {from} x; cd x; touch {entry}; sed -i 's|/out|/evil|' {entry}; python3 -m zipfile -c ../{to} *"
    ));
}

#[test]
fn nothing_unverified_runs() {
    let Some(_) = dscc_testkit::tool("gpg") else { return };
    let project = releases();
    let pull = |source, trust: &[&str]| project.run(&[&["pull", source, "--apply"], trust].concat());
    pull("1.9.0.zip", &[]).exits(2).says("--sha256");
    pull("1.9.0.zip", &["--sha256", "9D4E"]).exits(2).says("64 hexadecimal digits");
    pull("1.9.0.zip", &["--sha256", &"0".repeat(64)]).exits(1).says("not the pinned");
    pull("http://files.example/a.zip", &["--key", "ops.public"]).exits(1).says("not http://");
    pull("https://files.example/a.zip", &["--key", "ops.public", "--identity"])
        .exits(1)
        .says("sends a token");
    make_key(&project, "other", "ed25519");
    pull("1.9.0.zip", &["--key", "other.public"]).exits(1).says("not one by the trusted key");
    project.sh("$DSCC build --param release=2.0.0");
    pull("dist/Base.zip", &["--key", "ops.public"]).exits(1).says("not signed");
    for entry in ["Base.mof", "Modules/extra.ps1"] {
        tamper(&project, "1.9.0.zip", "bad.zip", entry);
        pull("bad.zip", &["--key", "ops.public"])
            .exits(1)
            .says(&format!("{entry} was changed, added or removed"));
    }
    assert!(!project.path("out").exists() && !project.path("evil").exists());

    pull("dist/Base.zip", &["--sha256", &project.sh("sha256sum dist/Base.zip")[..64].to_uppercase()])
        .exits(0);
    assert_eq!(project.read("out"), "2.0.0");
}

#[test]
fn it_audits_unless_asked_and_never_goes_back_unless_told() {
    let Some(_) = dscc_testkit::tool("gpg") else { return };
    let project = releases();
    project.sh("gpg --no-autostart --homedir ops.home --export > ops.binary; sed -i 's/$/\r/' ops.public");
    project.run(&["pull", "1.10.0.zip", "--key", "ops.binary", "--report", "report.json"]).exits(3);
    assert!(!project.path("out").exists() && project.read("report.json").contains(r#""status": "drifted""#));
    let older = ["pull", "1.9.0.zip", "--key", "ops.public", "--apply"];
    project.run(&older).exits(1).says("1.9.0 is older than 1.10.0");
    project.run(&[&older[..], &["--allow-older"]].concat()).exits(0);
    assert_eq!(project.read("out"), "1.9.0");
}

#[test]
fn a_pull_that_runs_nothing_does_not_leave_the_last_pass_in_its_report() {
    let Some(_) = dscc_testkit::tool("gpg") else { return };
    let project = releases();
    project.run(&["pull", "1.9.0.zip", "--key", "ops.public", "--apply"]).exits(0);
    assert!(project.read("state/reports/Base.json").contains(r#""compliant": true"#));
    project.run(&["pull", "1.9.0.zip", "--sha256", &"0".repeat(64)]).exits(1);
    let report = project.read("state/reports/Base.json");
    assert!(report.contains(r#""compliant": false"#) && report.contains("not the pinned"), "{report}");
}

#[test]
fn https_and_blob_sources_fall_back_on_the_last_good_package() {
    inside(|| {
        let project = releases();
        let environment = server::start(&project);
        for source in [
            "'https://files.example/Base.zip?sig=hunter2'",
            "--identity https://st.blob.core.windows.net/Base.zip",
        ] {
            let pull = format!("{environment}; rm -f out; $DSCC pull {source} --key ops.public --apply 2>&1");
            project.sh(&format!("cp 1.10.0.zip www/Base.zip; {pull}; rm www/Base.zip"));
            let said = project.sh(&pull) + &project.read("state/reports/Base.json");
            assert!(said.contains("running the last good package") && !said.contains("hunter2"), "{said}");
            assert_eq!(project.read("out"), "1.10.0");
        }
        let without_source = |query: &str| {
            project.sh(&format!(
                "{environment}; $DSCC pull 'https://files.example/Base.zip?{query}' --key ops.public 2>&1 || true"
            ))
        };
        assert!(without_source("se=2030&sig=renewed").contains("running the last good package"));
        assert!(!without_source("package=other").contains("running the last good package"));
    });
}

#[test]
fn the_installed_timer_corrects_drift_and_refuses_an_altered_package() {
    inside_booted(|| {
        let project = releases();
        let environment = server::start(&project);
        let until = |condition: &str| {
            project.sh(&format!("for _ in $(seq 900); do if {condition}; then exit; fi; sleep 0.1; done; journalctl -u 'dscc-*' | tail -40; exit 1"));
        };
        let install = format!(
            r#"{environment}; $DSCC pull https://files.example/Base.zip --key ops.public --apply --install --every 1s --param 'note= "%n" $HOME\'"#
        );
        project.sh(&format!(
            "cp 1.9.0.zip www/Base.zip; {install}; systemd-analyze verify dscc-pull-Base.timer"
        ));
        assert!(!project.sh(&install).contains("corrected"), "installing twice changes nothing");
        assert_eq!(project.sh("systemctl show -P RandomizedDelayUSec dscc-pull-Base.timer"), "200ms\n");
        until("grep -q 1.9.0 out");
        assert_eq!(project.read("out"), r#"1.9.0 "%n" $HOME\"#);

        tamper(&project, "1.10.0.zip", "bad.zip", "Base.mof");
        project.sh("mv bad.zip www/Base.zip");
        until("grep -q 'after signing' state/reports/Base.json");
        project.sh("echo drift > out");
        until("grep -q 1.9.0 out");
        assert!(!project.path("evil").exists());

        project.sh("mv 1.10.0.zip www/Base.zip");
        until("grep -q 1.10.0 out");

        project.sh(&install.replace("note= ", "note=again"));
        until("grep -q again out");
    });
}
