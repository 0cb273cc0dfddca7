//! `check`, `build` and `engine pin`.

use std::fs;

use dscc_testkit::project::Project;

use crate::{DSCC, project, snapshot};

const ONE_FILE: &str = r#"File motd { path = "/etc/motd", content = "hi\n" }"#;

fn hello() -> Project {
    let source = fs::read_to_string(dscc_testkit::example("hello/main.dsc")).unwrap();
    Project::new(DSCC).source("main.dsc", &source)
}

fn listing(project: &Project) -> String {
    project.sh("cd dist; ls -A | xargs sha256sum")
}

#[test]
fn a_build_writes_the_package_its_policy_and_a_manifest() {
    let project = hello();
    snapshot("check", &project.run(&["check"]));
    assert!(!project.path("dist").exists());
    snapshot("build", &project.run(&["build"]));
    assert_eq!(
        project.sh("LC_ALL=C ls -A dist"),
        "Hello.zip\neveryone.assignment.json\neveryone.definition.json\nmanifest.json\n"
    );
    let hash = project.sh("python3 -m zipfile -t dist/Hello.zip >&2; sha256sum dist/Hello.zip | cut -c-64");
    assert!(project.read("dist/everyone.definition.json").contains(&hash.trim().to_uppercase()));
    assert_eq!(project.run(&["build", "--format", "json"]).json()["packages"][0]["path"], "dist/Hello.zip");
}

#[test]
fn the_same_source_gives_the_same_bytes_however_and_wherever_it_is_built() {
    let plain = hello();
    plain.run(&["build"]).exits(0);
    let windows = plain.read("main.dsc").replace('\n', "\r\n");
    let utf16 = "\u{feff}".encode_utf16().chain(windows.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for saved in [format!("\u{feff}{windows}").into_bytes(), utf16] {
        let other = Project::new(DSCC);
        other.write("deep/er/main.dsc", saved);
        other.sh("touch -d 2001-02-03 deep/er/main.dsc; umask 077; TZ=Asia/Kolkata USER=x $DSCC build deep/er -o dist");
        assert_eq!(listing(&other), listing(&plain));
    }
}

#[test]
fn a_failed_build_writes_nothing_and_leaves_the_last_one_whole() {
    let broken = project("File motd { path = \"/etc/motd\", mode = 644, contnet = \"x\" }");
    snapshot("build_errors", &broken.run(&["build"]));
    assert!(!broken.path("dist").exists());
    assert_eq!(
        broken.run(&["check", "--format", "json"]).exits(1).json()["diagnostics"].as_array().unwrap().len(),
        2
    );

    let project = hello();
    project.run(&["build"]).exits(0);
    let before = listing(&project);
    project.run(&["build", "--param", "subscription=no such"]).exits(1);
    project.write("main.dsc", "");
    project.run(&["build"]).exits(1).says("no `configuration`");
    assert_eq!(listing(&project), before);
}

#[test]
fn a_build_removes_its_own_stale_outputs_and_nothing_else() {
    let built = hello();
    built.run(&["build"]).exits(0);
    built.sh("touch dist/notes.txt dist/Other.zip precious; sed -i 's|\"files\": .|&\"../precious\",|' dist/manifest.json");
    let built = built.configuration("", ONE_FILE);
    built.run(&["build"]).exits(0);
    assert_eq!(
        built.sh("LC_ALL=C ls -A dist precious | xargs"),
        "precious dist: Case.zip Other.zip manifest.json notes.txt\n"
    );
}

#[test]
fn another_programs_manifest_is_not_replaced() {
    let project = project(ONE_FILE).source("dist/manifest.json", r#"{"files": ["index.html"]}"#);
    project.run(&["build"]).exits(1).says("was not written by dscc");
}

#[test]
fn bad_input_names_its_cause() {
    let project =
        Project::new(DSCC).configuration("param port: int", r#"File f { path = "/x", content = "${port}" }"#);
    project.run(&["build"]).exits(1).says("`port`");
    project.run(&["build", "--param", "port=1", "--param", "prot=2"]).exits(1).says("`prot`");
    project.run(&["build", "--param", "port=many"]).exits(1).says("many");
    project.run(&["build", "--param", "port"]).exits(2).says("NAME=VALUE");
    project.run(&["build", "--params", "gone.json"]).exits(1).says("gone.json");
    project.run(&["build", "elsewhere"]).exits(1).says("elsewhere does not exist");
    project.run(&["build", "--param", "port=1", "--engine", "/bin/sh"]).exits(1).says("linked dynamically");
    project.run(&["build", "--param", "port=1"]).exits(0);
    project.sh("head -c 5000 dist/Case.zip > cut.zip");
    snapshot("corrupt_zip", &project.run(&["test", "cut.zip"]));
}

#[test]
fn the_engine_is_the_one_asked_for_else_the_pinned_one_else_the_built_in_one() {
    let project = project(ONE_FILE);
    let hash = |arguments: &[&str]| {
        project.run(&[&["build"], arguments].concat()).exits(0);
        project.sh("sha256sum dist/Case.zip")
    };
    let built_in = hash(&[]);
    project.run(&["engine", "pin"]).exits(0);
    assert_eq!(hash(&[]), built_in, "pinning changes no package");

    project.sh("gunzip < dscc.engine.gz > same; cat same <(echo more) > other");
    project.run(&["engine", "pin", "--engine", "other"]).exits(0);
    assert_ne!(hash(&[]), built_in);
    assert_eq!(hash(&["--engine", "same"]), built_in);

    project.sh("truncate -s 9999 dscc.engine.gz");
    project.run(&["build"]).exits(1).says("dscc.engine.gz").says("damaged");
}

#[test]
fn a_package_only_audits_when_nothing_in_it_can_be_set() {
    for (resources, expected) in
        [(ONE_FILE, "\"AuditAndSet\""), ("Check c { assert = fact.arch != \"\" }", "\"Audit\"")]
    {
        let project = project(resources);
        assert!(
            project
                .sh("$DSCC build; python3 -m zipfile -e dist/Case.zip x; cat x/Case.metaconfig.json")
                .contains(expected)
        );
    }
}
