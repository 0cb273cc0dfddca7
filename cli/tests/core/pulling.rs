//! `dscc pull`.

use dscc_testkit::project::{Outcome, Project};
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
        "rm -rf x; python3 -m zipfile -e {from} x; cd x; echo >> {entry}; python3 -m zipfile -c ../{to} *"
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
            project.sh(&format!("rm -f status; cp 1.10.0.zip www/Base.zip; {pull}"));
            for refusal in [401, 403, 404] {
                project.sh(&format!("echo {refusal} > status; {pull} || echo $? > exit"));
                assert_eq!(project.sh("cat exit out; rm exit"), "1\n1.10.0", "a refusal is no outage");
            }
            project.write("status", "503");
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
        for other in ["package=other", "versionid=2&se=2030&sig=renewed"] {
            assert!(!without_source(other).contains("running the last good package"));
        }
        let pull = "$DSCC pull https://files.example/Base.zip --key ops.public";
        project.sh(&format!("rm status; if {pull}; then exit 1; fi # Its certificate is not trusted."));
        project.sh(&format!("{environment}; https_proxy=http://127.0.0.1:9 {pull} # Nothing listens there."));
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
            r#"{environment}; /usr/local/bin/dscc pull https://files.example/Base.zip --key ops.public --apply --install --every 1s --param 'note= "%n" $HOME\'"#
        );
        project.sh(&format!(
            "install $DSCC /usr/local/bin; cp 1.9.0.zip www/Base.zip; {install}; systemd-analyze verify dscc-pull-Base.timer"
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

/// Pulls `release` from the one address `current.zip`.
fn publish(project: &Project, release: &str, options: &[&str]) -> Outcome {
    project.sh(&format!("cp {release} current.zip; rm -f out"));
    project.run(&[&["pull", "current.zip", "--apply"], options].concat())
}

/// Signs a `Base` of this version and body as `name`.
fn release(project: &Project, name: &str, (platform, version): (&str, &str), body: &str) {
    let probe = "resource Probe {\n key name: string\n test pwsh '$true'\n}";
    let source = format!(
        "{probe}\nconfiguration Base {{\nplatform = \"{platform}\"\nversion = \"{version}\"\n{body}\n}}"
    );
    project.write("other/main.dsc", source.replace("$DIR", &project.folder().to_string_lossy()));
    let sign = if platform == "linux" { "--sign ops.secret" } else { "" };
    project.sh(&format!("$DSCC build other {sign} -o built; mv built/Base.zip {name}"));
}

const KEY: [&str; 2] = ["--key", "ops.public"];

#[test]
fn a_release_that_cannot_run_is_not_kept_and_bars_no_other() {
    let Some(_) = dscc_testkit::tool("gpg") else { return };
    let project = releases();
    publish(&project, "1.9.0.zip", &KEY).exits(0);
    for body in [
        r#"policy param needed: string
           File out { path = "$DIR/out", content = needed }"#,
        r#"File out { path = "$DIR/out", content = secret.file("$DIR/missing") }"#,
    ] {
        release(&project, "bad.zip", ("linux", "3.0.0"), body);
        publish(&project, "bad.zip", &KEY).exits(1).says("Base 3.0.0 cannot run here");
        assert_eq!(project.read("out"), "1.9.0");
    }
    let mixed = "Probe probe { name = 'a' }\nFile half { path = \"$DIR/half\" }";
    release(&project, "current.zip", ("linux", "3.0.0"), mixed);
    let said = project.sh("! DSCC_PWSH=/missing $DSCC pull current.zip --apply --key ops.public 2>&1");
    assert!(said.contains("Base 3.0.0 cannot run here") && !project.path("half").exists(), "{said}");
    release(&project, "windows.zip", ("windows", "4.0.0"), r#"Probe probe { name = "a" }"#);
    publish(&project, "windows.zip", &["--sha256", &project.sh("sha256sum windows.zip")[..64]]).exits(1);

    project.sh("rm -f current.zip out; ! $DSCC pull current.zip --apply --key ops.public");
    assert_eq!(project.read("out"), "1.9.0");
    publish(&project, "1.10.0.zip", &KEY).exits(0);
}

#[test]
fn neither_a_pinned_hash_nor_an_equal_version_opens_the_way_back() {
    let Some(_) = dscc_testkit::tool("gpg") else { return };
    let project = releases();
    release(&project, "twin.zip", ("linux", "1.10.0"), r#"File out { path = "$DIR/out", content = "twin" }"#);
    publish(&project, "1.10.0.zip", &KEY).exits(0);
    for (older, refusal) in [("1.9.0.zip", "is older than 1.10.0"), ("twin.zip", "raise its `version`")] {
        publish(&project, older, &KEY).exits(1).says(refusal);
        assert_eq!(project.read("out"), "1.10.0");
        publish(&project, older, &["--sha256", &project.sh(&format!("sha256sum {older}"))[..64]]).exits(0);
        publish(&project, older, &KEY).exits(1).says(refusal);
        publish(&project, "1.10.0.zip", &KEY).exits(0);
    }

    make_key(&project, "next", "ed25519");
    project.sh("$DSCC build --sign next.secret --param release=1.10.0");
    publish(&project, "dist/Base.zip", &["--key", "next.public"]).exits(0);
    publish(&project, "twin.zip", &["--key", "ops.public", "--allow-older"]).exits(0);
    publish(&project, "twin.zip", &KEY).exits(0);
}

#[test]
fn a_new_address_that_fails_leaves_no_pass_in_the_report() {
    let Some(_) = dscc_testkit::tool("gpg") else { return };
    let project = releases();
    project.sh("sed 's/Base/Other/' main.dsc > other.dsc; $DSCC build other.dsc --sign ops.secret --param release=1.9.0");
    let passes =
        |name: &str| project.read(&format!("state/reports/{name}.json")).contains(r#""compliant": true"#);
    for (address, concerns_both) in
        [("moved/1.9.0.zip", false), ("http://files.example/Base.zip", false), ("renamed.zip", true)]
    {
        project.sh("for zip in 1.9.0.zip dist/Other.zip; do $DSCC pull $zip --key ops.public --apply; done");
        project.run(&["pull", address, "--key", "ops.public"]).exits(1);
        assert_eq!([passes("Base"), passes("Other")], [false, !concerns_both], "{address}");
    }
}

#[test]
fn no_timer_is_installed_that_another_user_could_take_over() {
    inside(|| {
        let project = releases();
        project.sh("mkdir /opt/a /opt/b /opt/c; chown nobody /opt/a; chmod g+w /opt/b; echo 'note = a' > values
            for to in /opt/a /opt/b /opt/c /tmp /usr/local/bin; do install $DSCC $to; done; chown nobody /opt/c/dscc
            cp values /etc; ln -s /etc/values /opt/a/link; ln -s /opt/a/link /etc/link");
        for (dscc, options, cause) in [
            ("/opt/a", "", "/opt/a does not belong to root"),
            ("/opt/b", "", "can write to /opt/b"),
            ("/opt/c", "", "/opt/c/dscc does not belong to root"),
            ("/tmp", "", "can write to /tmp"),
            ("/usr/local/bin", "--params values", "can write to /tmp"),
            ("/usr/local/bin", "--params /etc/link", "/opt/a does not belong to root"),
        ] {
            let said = project
                .sh(&format!("! {dscc}/dscc pull 1.9.0.zip --key ops.public --install {options} 2>&1"));
            assert!(said.contains(cause), "{said}");
        }
        project.sh("[ ! -e /etc/dscc ]");
    });
}

#[test]
fn a_missing_file_is_an_outage_only_where_its_share_may_not_be_mounted() {
    let project = crate::project(r#"File out { path = "$DIR/out", content = "x" }"#);
    project.sh("$DSCC build -o share");
    let hash = project.sh("sha256sum share/Case.zip");
    let pull = || project.run(&["pull", "share/Case.zip", "--apply", "--sha256", &hash[..64]]);
    pull().exits(0);
    for (change, exit) in [("mv share/Case.zip share/Other.zip", 1), ("rm share/*", 0), ("rm -r share", 0)] {
        project.sh(change);
        pull().exits(exit).says("running the last good package");
    }
}
