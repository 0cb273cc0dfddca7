//! Engines that a project has pinned.

use std::fs;

use dscc_testkit::project::Project;
use dscc_testkit::workspace;

use crate::{DSCC, copy};

/// The project that pins a frozen engine of format 2, and the package that it gave.
fn frozen() -> Project {
    let project = Project::new(DSCC);
    let fixtures = workspace().join("testing/fixtures/format-2");
    project.sh(&format!("cp -r --no-preserve=mode '{0}'/source/. '{0}/Frozen.zip' .", fixtures.display()));
    project
}

#[test]
fn an_engine_of_format_2_gives_the_same_bytes_as_ever() {
    let project = frozen();
    project.run(&["build"]).exits(0);
    let [now, then] = ["dist/Frozen.zip", "Frozen.zip"].map(|zip| fs::read(project.path(zip)).unwrap());
    let unzip = "python3 -m zipfile -e Frozen.zip then; python3 -m zipfile -e dist/Frozen.zip now";
    assert!(now == then, "{}", project.sh(&format!("{unzip}; diff -r then now || true")));
}

#[test]
fn its_package_opens_whole() {
    let project = frozen();
    project.run(&["build"]).exits(0);
    let open = |zip| dscc_package::Package::open(fs::read(project.path(zip)).unwrap()).unwrap();
    let (now, then) = (open("dist/Frozen.zip"), open("Frozen.zip"));
    assert_eq!((then.configuration(), then.rows().len()), (now.configuration(), 6));
    project.run(&["import", "Frozen.zip", "-o", "imported"]).exits(0);
    assert!(project.sh("tr -d ' ' <imported/main.dsc").contains("\nrows=6\n"));
}

#[test]
fn what_the_engine_does_not_know_is_an_error_at_its_line() {
    let project = frozen();
    project.sh(r#"gzip -dc dscc.engine.gz | sed 's/"upper",//' >older; $DSCC engine pin --engine older"#);
    let outcome = project.run(&["check"]).exits(1).says("does not know the function `upper`");
    outcome.says("File token {").says("dscc engine pin");
    project.run(&["engine", "pin"]).exits(0);
    project.run(&["check"]).exits(0);
}

#[test]
fn an_engine_of_format_1_is_refused_with_steps_that_work() {
    let project = copy();
    project.sh("python3 -m zipfile -e packages/Linux.zip old
        gzip -c old/Modules/DsccResources/dscc-runtime >source/dscc.engine.gz; cp -r source held");
    let refusal = project.run(&["build", "source"]).exits(1).says("dscc.engine.gz").says("format 1");
    refusal.says("`dscc engine pin`").says("configuration = file(");

    let source = project.read("source/main.dsc");
    let azure = &source[source.find("let subscription").unwrap()..source.find("assignment web").unwrap()];
    let held = r#"assignment held { configuration = file("../packages/Linux.zip"), scope = subscription }"#;
    project.write("held/main.dsc", format!("{azure}{held}\n"));
    project.run(&["build", "held"]).exits(0);

    project.run(&["engine", "pin", "source"]).exits(0);
    project.run(&["build", "source"]).exits(0);
}
