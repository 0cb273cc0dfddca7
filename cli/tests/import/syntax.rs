//! PowerShell's verdict on `pwsh` bodies, at build time.

use std::path::Path;

use dscc_testkit::project::{Outcome, Project};
use dscc_testkit::tool;

use crate::project;

fn with_bodies(bodies: &str) -> Project {
    let project = project();
    let configuration =
        "configuration C {\nplatform = \"windows\"\nversion = \"1.0.0\"\nR r { name = \"a\" }\n}\n";
    project.write("main.dsc", format!("resource R {{\nkey name: string\n{bodies}\n}}\n{configuration}"));
    project
}

fn build(project: &Project, pwsh: &Path) -> Outcome {
    project.outcome(project.command(&["build"]).env("DSCC_PWSH", pwsh))
}

#[test]
fn each_broken_body_is_reported_at_its_line() {
    let Some(pwsh) = tool("pwsh") else { return };
    let project = with_bodies(
        "test pwsh '''\n  # 😀😀😀😀\n\n  1 +* 2\n  $true\n  '''\nget pwsh 'if ('\nset pwsh file(\"set.ps1\")",
    );
    project.write("set.ps1", "\u{feff}'fine'\r\nif ($true) {\r\n  'open'\r\n");
    for line_end in ["\n", "\r\n"] {
        project.write("main.dsc", project.read("main.dsc").replace('\n', line_end));
        build(&project, &pwsh)
            .exits(1)
            .says("main.dsc:6:3")
            .says("main.dsc:9:11")
            .says("set.ps1:2:1")
            .says("Missing closing '}'");
    }
    assert!(!project.path("dist").exists());
}

#[test]
fn no_body_runs_and_what_only_the_machines_have_is_no_error() {
    let Some(pwsh) = tool("pwsh") else { return };
    let project = with_bodies(
        "test pwsh file(\"test.ps1\")\nset pwsh file(\"set.ps1\")\nget pwsh 'Configuration X { Import-DscResource -ModuleName Else }'",
    );
    let touch = format!("New-Item '{}'", project.path("ran").display());
    project.write("Local.psm1", &touch);
    project.write(
        "test.ps1",
        format!("using module '{}'\n{touch}\n$null ?? $true", project.path("Local.psm1").display()),
    );
    project.write(
        "set.ps1",
        "#Requires -Modules Elsewhere\nusing module Elsewhere\nusing assembly Else.Where\nclass A : Base { [Else.Where] $B }",
    );
    assert!(!build(&project, &pwsh).exits(0).stderr.contains("not checked"));
    assert!(!project.path("ran").exists());
}

#[test]
fn powershell_is_asked_once_and_only_if_there_is_something_to_ask() {
    let project = with_bodies("test pwsh 'if ('\nset pwsh 'if ('\nget pwsh '1'");
    assert!(!build(&project, &project.path("absent")).exits(0).stderr.contains("warning"));

    project.sh("printf '#!/bin/sh\\necho >> \"$0.calls\"\\n' > mute; chmod +x mute");
    build(&project, &project.path("mute")).exits(0).says("was not checked");
    let project = project.configuration("", "File f { path = \"/f\" }");
    build(&project, &project.path("mute")).exits(0);
    assert_eq!(project.read("mute.calls"), "\n");
}
