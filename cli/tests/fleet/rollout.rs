//! `--refresh` and `--wait`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use dscc_fake_azure::{Report, SCOPE};

use crate::scene::{drift, machine_of};
use crate::world::{AUDIT, World, workspace};

#[test]
fn refresh_has_a_new_machine_evaluated_first() {
    let Some(world) = World::deployed() else { return };
    world.azure.add_machine(workspace("web2"));
    world.run(&["enroll", "--yes"]).exits(0);
    world.status(1).has("web2", "unknown", "--refresh");
    world.azure.configure(|settings| settings.operation_polls = 1);
    world.azure.clear_exchanges();
    world.run(&["status", "--refresh"]).exits(3).says("web2 (workspaces): its mode is audit");
    let states = "providers/Microsoft.PolicyInsights/policyStates/latest";
    let paths: Vec<_> = world.azure.writes().into_iter().map(|write| write.path).collect();
    assert_eq!(paths, [format!("{SCOPE}/resourceGroups/research/{states}/triggerEvaluation")]);
}

#[test]
fn wait_follows_a_rollout_to_its_end() {
    let Some(world) = World::assigned(["web1", "web2"].map(workspace)) else { return };
    let mut command = world.command(&["status", "--wait", "--interval", "50ms", "--timeout", "5m"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut await_whole_poll = || {
        world.azure.clear_exchanges();
        while world.azure.exchanges().iter().filter(|it| it.path.ends_with("queryResults")).count() < 3 {
            assert!(child.try_wait().unwrap().is_none(), "it stopped waiting");
            std::thread::sleep(Duration::from_millis(20));
        }
    };
    await_whole_poll();
    world.azure.run_agents(|_| Some(drift("not corrected yet")));
    await_whole_poll();
    world.azure.run_agents(|_| Some(Report::compliant()));
    let output = child.wait_with_output().unwrap();
    let (stdout, stderr) =
        (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
    assert!(output.status.success() && stdout.contains("2 compliant"), "{stdout}{stderr}");
    assert_eq!(stderr.matches("2 pending").count(), 1, "a log gets a line for each change: {stderr}");
    assert!(stderr.contains("2 drifted"), "{stderr}");
}

#[test]
fn a_terminal_gets_a_progress_bar() {
    let Some(script) = dscc_testkit::tool("script") else { return };
    let Some(world) = World::assigned(["web1", "web2"].map(workspace)) else { return };
    world.azure.run_agents(|guest| (machine_of(guest) == "web1").then(Report::compliant));
    let line = r#"stty cols 100; "$DSCC" status --wait --interval 200ms --timeout 2m"#;
    let mut command = world.azure.command(script);
    command.args(["--quiet", "--return", "--command", line, "/dev/null"]).current_dir(world.dir());
    command
        .env("DSCC", env!("CARGO_BIN_EXE_dscc"))
        .env("TERM", "xterm")
        .env_remove("NO_COLOR")
        .stdin(Stdio::piped());
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut screen = BufReader::new(child.stdout.take().unwrap())
        .split(b'\r')
        .map(|line| String::from_utf8(line.unwrap()).unwrap());
    let bar = screen.find(|line| line.contains('░')).expect("a bar is drawn");
    assert!(
        bar.contains(&format!("{}{}", "█".repeat(15), "░".repeat(15)))
            && bar.contains("1 compliant, 1 pending"),
        "{bar}"
    );
    world.azure.run_agents(|_| Some(Report::compliant()));
    assert!(screen.collect::<String>().contains("research is compliant"));
    assert!(child.wait().unwrap().success());
}

#[test]
fn wait_gives_up_with_the_last_status_and_a_failure() {
    let Some(world) = World::assigned([workspace("web1")]) else { return };
    let output =
        world.run(&["status", "--wait", "--interval", "50ms", "--timeout", "200ms", "--format", "json"]);
    assert_eq!(output.exits(3).says("gave up").json()["totals"]["pending"], 1);
}

#[test]
fn wait_ends_at_once_when_waiting_cannot_help() {
    let Some(mut world) = World::new() else { return };
    world.append(AUDIT);
    let wait = ["status", "--wait", "--timeout", "1m", "--assignment", "everything"];
    assert!(!world.run(&wait).exits(1).says("not deployed").stderr.contains("gave up"));
    world.deploy();
    world.azure.evaluate();
    world.azure.run_agents(|_| Some(drift("an audit's answer")));
    assert!(!world.run(&wait).exits(3).stderr.contains("gave up"));
}

#[test]
fn a_wait_for_a_window_or_a_reboot_is_a_state_of_its_own() {
    use dscc_model::Status::{Drifted, NeedsReboot, NotApplicable, Waiting};
    let Some(mut world) = World::empty() else { return };
    world.set_rules(r#"File a { path = "/a" }, File b { path = "/b" }"#);
    world.assign(["web1", "web2"].map(workspace));
    let report = |on_web1| {
        world.azure.run_agents(|guest| {
            let status = if machine_of(guest) == "web1" { on_web1 } else { NotApplicable };
            Some(Report::compliant().says("a", status, "File:File:why", "until Saturday"))
        });
    };
    let wait = || world.run(&["status", "--wait", "--interval", "50ms", "--timeout", "5m"]);
    report(Waiting);
    world.run(&["status"]).exits(3).says("1 compliant, 1 waiting").says("a: until Saturday");
    wait().exits(0).says("on 1 machine, the change is waiting for a maintenance window");
    report(NeedsReboot);
    wait().exits(3).says("1 compliant, 1 needs reboot");
    report(Drifted);
    world.run(&["status"]).exits(3).says("1 of 1  a (");
    world.run(&["status", "--machine", "web2"]).exits(0).says("not applicable  a: until Saturday");
}
