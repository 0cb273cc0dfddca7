//! Files (content and mode) and a tenth as many lines, written out one by one for both dscc and CFEngine.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use dscc_bench::{Cost, measure};
use dscc_testkit::project::Project;
use dscc_testkit::{host::QUIET_POWERSHELL, tool, tools_dir};

const FILE_COUNTS: [usize; 3] = [10, 1000, 10_000];

struct Costs {
    build: Cost,
    test_zip: Cost,
    test_source: Cost,
    apply: Cost,
    apply_unsynced: Cost,
    peer_audit: Cost,
    peer_repair: Cost,
}

pub fn run(dscc: &str) {
    let mut pwsh = Command::new(tool("pwsh").expect("PowerShell"));
    let start_up = measure(pwsh.args(["-NoProfile", "-Command", "exit"]).envs(QUIET_POWERSHELL), || ());
    let all = FILE_COUNTS.map(|files| costs(dscc, files));
    println!(
        "| | 10 files, 1 line | 1,000 files, 100 lines | 10,000 files, 1,000 lines |\n|---|--:|--:|--:|"
    );
    let row = |name: &str, cell: &dyn Fn(&Costs) -> String| {
        println!("| {name} | {} |", all.each_ref().map(cell).join(" | "))
    };
    let ratio = |theirs: Cost, ours: Cost| format!("**{:.1}**", theirs.milliseconds / ours.milliseconds);
    row("`dscc build`", &|it| it.build.to_string());
    row("PowerShell's start-up", &|_| start_up.to_string());
    row("times as fast", &|it| ratio(start_up, it.build));
    row("`dscc test`, source", &|it| it.test_source.to_string());
    row("`dscc test`, zip", &|it| it.test_zip.to_string());
    row("`cf-agent -K`, compliant", &|it| it.peer_audit.to_string());
    row("times as fast", &|it| ratio(it.peer_audit, it.test_zip));
    row("`dscc apply`, all drifted", &|it| it.apply.to_string());
    row("`cf-agent -K`, all drifted", &|it| it.peer_repair.to_string());
    row("times as fast", &|it| ratio(it.peer_repair, it.apply));
    row("`dscc apply`, with syncing turned off", &|it| it.apply_unsynced.to_string());
    row("times as fast, at equal durability", &|it| ratio(it.peer_repair, it.apply_unsynced));
}

fn costs(dscc: &str, files: usize) -> Costs {
    let project = workload(dscc, files);
    let drift = || {
        for n in 0..files {
            let path = project.path(&format!("files/{n}.conf"));
            fs::write(&path, "drifted\n").expect("a file");
            fs::set_permissions(path, fs::Permissions::from_mode(0o600)).expect("a mode");
        }
        project.write("files/lines.conf", "");
        // Neither tool should pay for writing back what the benchmark dirtied.
        project.sh("sync --file-system .");
    };
    project.write("files/lines.conf", "");
    let build = crate::build(&project, &[]);
    let apply = measure(&mut project.command(&["apply", "dist/Case.zip"]), drift);
    // CFEngine syncs none of the files that it repairs.
    let mut unsynced = project.command(&["apply", "dist/Case.zip"]);
    let apply_unsynced = measure(unsynced.env("LD_PRELOAD", "libeatmydata.so"), drift);
    let peer_repair = measure(&mut cf_agent(&project), drift);
    // This passes only if CFEngine really made the same repairs.
    let test_zip = measure(&mut project.command(&["test", "dist/Case.zip"]), || ());
    let test_source = measure(&mut project.command(&["test"]), || ());
    Costs {
        build,
        test_zip,
        test_source,
        apply,
        apply_unsynced,
        peer_audit: measure(&mut cf_agent(&project), || ()),
        peer_repair,
    }
}

fn workload(dscc: &str, files: usize) -> Project {
    let (mut resources, mut promises, mut lines) = (String::new(), String::new(), String::new());
    for n in 0..files {
        let content = format!("setting_{n} = {}", n * 7919);
        resources += &format!(
            "File f{n} {{ path = \"$DIR/files/{n}.conf\", content = \"{content}\", mode = \"0644\" }}\n"
        );
        promises += &format!(
            "\"$DIR/files/{n}.conf\" create => \"true\", content => \"{content}\", perms => readable;\n"
        );
    }
    for n in 0..files / 10 {
        resources += &format!("Line l{n} {{ path = \"$DIR/files/lines.conf\", line = \"option_{n} on\" }}\n");
        lines += &format!("\"option_{n} on\";\n");
    }
    let policy = format!(
        "body common control {{ bundlesequence => {{ \"main\" }}; }}
         body perms readable {{ mode => \"0644\"; rxdirs => \"false\"; }}
         bundle agent main {{ files:\n{promises}\"$DIR/files/lines.conf\" edit_line => options; }}
         bundle edit_line options {{ insert_lines:\n{lines} }}\n"
    );
    let project =
        Project::new(dscc).configuration("", &resources).source("cfengine/inputs/promises.cf", &policy);
    let agent = tool("cf-agent").expect("CFEngine").canonicalize().expect("its real path");
    symlink(agent.with_file_name(""), project.path("cfengine/bin")).expect("a link");
    project
}

/// The policy is where CFEngine expects it, so it is validated once and not on each run.
fn cf_agent(project: &Project) -> Command {
    let mut command = Command::new(project.path("cfengine/bin/cf-agent"));
    command.arg("-K").env("CFENGINE_TEST_OVERRIDE_WORKDIR", project.path("cfengine"));
    command.env("LD_LIBRARY_PATH", tools_dir().join("cfengine/usr/lib"));
    command
}
