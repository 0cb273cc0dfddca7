//! The set-up under `editors/`, in the real programs.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::Command;

use dscc_testkit::project::Project;
use dscc_testkit::{tool, tools_dir, workspace};

use crate::{configuration, program, project};

/// Runs a program with no network, and with `project` as its home.
fn offline(project: &Project, tool: &Path) -> Command {
    let mut command = program(project, "unshare");
    command.args(["--map-root-user", "--net"]).arg(tool).env("HOME", project.folder());
    for name in ["XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"] {
        command.env_remove(name);
    }
    command
}

#[test]
fn neovim_diagnoses_completes_fixes_and_formats() {
    let Some(nvim) = tool("nvim") else { return };
    let project = project(&[]);
    let script = "resource R {\n  key name: string\n  test sh '''\n    exit 0\n    '''\n}\n";
    project.write("main.dsc", configuration("File a {path=\"/é😀\", onwer=\"root\"}") + script);
    let mut nvim = offline(&project, &nvim);
    nvim.args(["--headless", "--clean", "--cmd"]);
    nvim.arg(format!("lua vim.opt.runtimepath:append({:?})", workspace().join("editors/neovim")));
    let steps = workspace().join("cli/tests/authoring/neovim.lua");
    project.outcome(nvim.arg("-c").arg(format!("lua dofile({steps:?})"))).exits(0);
    assert_eq!(
        project.read("main.dsc"),
        configuration("File a { path = \"/é😀\", owner = \"root\" }") + script
    );
}

#[test]
fn helix_finds_the_server() {
    let Some(hx) = tool("hx") else { return };
    let project = project(&[]);
    project.write(".config/helix/languages.toml", include_str!("../../../editors/helix/languages.toml"));
    let health = project.outcome(offline(&project, &hx).args(["--health", "dscc"])).exits(0).stdout;
    assert!(health.lines().any(|line| line.contains('✓') && line.contains("/dscc")), "{health}");
}

#[test]
fn the_vs_code_extension_highlights_and_packages() {
    let (Some(_), Some(npm)) = (tool("vsce"), tool("npm")) else { return };
    let project = project(&[]);
    let mut copy = program(&project, "tar");
    copy.args(["--exclude=node_modules", "-cf", "source.tar", "-C"])
        .arg(workspace().join("editors/vscode"))
        .arg(".");
    project.outcome(&mut copy).exits(0);
    project.outcome(program(&project, "tar").args(["-xf", "source.tar"])).exits(0);
    std::os::unix::fs::symlink(tools_dir().join("vscode/node_modules"), project.path("node_modules"))
        .unwrap();

    project.outcome(offline(&project, &npm).arg("test")).exits(0);
    project.outcome(offline(&project, &npm).args(["run", "package"])).exits(0);
    let listing = project
        .outcome(program(&project, "python3").args(["-m", "zipfile", "-l", "dscc.vsix"]))
        .exits(0)
        .stdout;
    for needed in
        ["extension.vsixmanifest", "out/extension.js", "dscc.tmLanguage.json", "language-configuration.json"]
    {
        assert!(listing.contains(needed), "{listing}");
    }
}
