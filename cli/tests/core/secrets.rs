//! A marker in a secret must turn up nowhere but where it was put.

use dscc_testkit::host::{Host, Mode, Order};
use dscc_testkit::project::Project;

use crate::DSCC;

const MARKER: &str = "marker-7f3a9c";

/// Every way of using a secret, working and failing. `spy` writes down each process's arguments meanwhile.
fn leaky() -> Project {
    let project = Project::new(DSCC).configuration(
        r#"resource Loud {
            key name: string
            password: string
            get sh 'echo "password=was $DSC_PASSWORD"; echo "$DSC_PASSWORD" >&2'
            set sh 'cat /proc/$$/cmdline /proc/$PPID/cmdline >> $DIR/arguments; echo "$DSC_PASSWORD" >&2; exit 1'
        }
        resource Chatty {
            key name: string
            password: string
            test sh 'echo "$DSC_PASSWORD"; exit $DSC_NAME'
        }"#,
        r#"let raw = secret.file("$DIR/vault/key")
           let password = trim(raw)
           File whole { path = "$DIR/vault/whole", content = "password=${upper(password)}\n" }
           Line line { path = "$DIR/vault/shared", line = "password=${password}", match = '^password=' }
           Line neighbour { path = "$DIR/vault/shared", line = "other=1" }
           Line source { path = "$DIR/vault/key", match = '^never$', state = "absent" }
           Block block { path = "$DIR/vault/block", name = "b", content = base64(password) }
           File invalid { path = "$DIR/vault/invalid", content = raw, validate = ["sh", "-c", "cat $0 >&2; false", "%s"] }
           Line two_lines { path = "$DIR/vault/never", line = raw }
           File not_a_number { path = "$DIR/vault/number", content = "${int(password)}" }
           File no_such_key { path = "$DIR/vault/lookup", content = { a = "b" }[password] }
           Command command { run = ["sh", "-c", "cat; echo $P >&2; false"], stdin = raw, env = { P = password }, creates = "$DIR/no" }
           Command hangs { run = ["sh", "-c", "echo $P >&2; sleep 99"], env = { P = password }, creates = "$DIR/no", timeout = "1s" }
           Command snoop { run = ["true"], test = ["sh", "-c", "cat $DIR/vault/key; false"] }
           Loud loud { name = "x", password = password }
           Chatty passes { name = "0", password = upper(password) }
           Chatty drifts { name = "1", password = upper(password) }
           Chatty breaks { name = "2", password = upper(password) }"#,
    );
    project.sh(&format!(
        "mkdir vault; echo {MARKER} > vault/key; echo password=old-{MARKER} | tee vault/whole vault/shared"
    ));
    project
}

#[track_caller]
fn assert_no_marker(project: &Project, printed: &str) {
    let stored = project.sh("python3 -m zipfile -e dist/Case.zip unpacked; find . -type f ! -path './vault/*' ! -name dscc-runtime -exec cat {} +");
    let encoded = project.sh(&format!("printf {MARKER} | base64"));
    for (place, text) in [("output", printed), ("files", &stored)] {
        let leak =
            text.lines().find(|line| line.to_lowercase().contains(MARKER) || line.contains(encoded.trim()));
        assert_eq!(leak, None, "the secret is in the {place}");
    }
    assert!(project.read("vault/shared").starts_with(&format!("password={MARKER}\n")), "it was used");
}

#[test]
fn no_local_run_shows_or_stores_a_secret() {
    let project = leaky();
    let mut printed = project.run(&["build"]).exits(0).to_string();
    for (verb, format) in
        [("test", "text"), ("test", "json"), ("apply", "json"), ("apply", "text"), ("test", "junit")]
    {
        printed += &project.run(&[verb, "--diff", "--verbose", "--format", format]).exits(1).to_string();
    }
    assert_no_marker(&project, &printed);
    assert_eq!(project.sh("stat -c %a vault/block"), "600\n", "a new file with a secret is private");
}

#[test]
fn no_run_of_the_agent_reports_or_stores_a_secret() {
    let project = leaky();
    project.run(&["build"]).exits(0);
    let Some(host) = Host::new(project.path("dist/Case.zip")) else { return };
    let run = host.env("DSCC_STATE_DIR", project.path("state")).run(Mode::Apply, Order::Passes);
    run.assert_clean();
    assert_no_marker(&project, &format!("{run:#?}"));
}
