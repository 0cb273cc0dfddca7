//! The Windows baseline. Windows is not at hand, so its bodies run against stand-ins for Windows' commands.

use std::fs;

use dscc_model::Platform;
use dscc_testkit::{example, tool};

use crate::{built, project};

#[test]
fn it_builds_without_an_engine_and_binds_its_parameter_directly() {
    let package = built(&project(), &example("windows-baseline").to_string_lossy());
    assert_eq!(
        (package.platform(), package.engine_hash(), package.can_set()),
        (Platform::Windows, None, true)
    );
    assert!(
        package.parameter_targets()[0].target.contains("notice_text"),
        "{:?}",
        package.parameter_targets()
    );
}

#[test]
fn its_bodies_converge() {
    let Some(pwsh) = tool("pwsh") else { return };
    let source = |name| fs::read_to_string(example("windows-baseline").join(name)).unwrap();
    let project = project()
        .source("main.dsc", &source("main.dsc").replace("platform = \"windows\"", "platform = \"linux\""))
        .source(
            "windows.dsc",
            &source("windows.dsc").replace("pwsh '''\n", "pwsh '''\n    . $DIR/machine/stand_ins.ps1\n"),
        );
    project.write("machine/stand_ins.ps1", include_str!("stand_ins.ps1"));
    let run = |verb, notice| {
        let mut command = project.command(&[verb, "--format", "json", "--param", notice]);
        project.outcome(command.env("DSCC_PWSH", &pwsh).env("STAND_INS", project.path("machine")))
    };
    let count = |outcome: dscc_testkit::project::Outcome, status: &str| {
        outcome.json()["resources"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|resource| resource["status"] == status)
            .count()
    };
    assert_eq!(count(run("apply", "notice=Keep out").exits(0), "corrected"), 25);
    let changed = run("test", "notice=keep out")
        .exits(3)
        .says("is the String 'Keep out'; expected the String 'keep out'");
    assert_eq!(count(changed, "compliant"), 24);
}
