//! One run at a time changes a project.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use dscc_fake_azure::{Exchange, Fault, When};

use crate::world::{CONTAINER, DeployOutcome, World};

const DEPLOY: [&str; 2] = ["deploy", "--yes"];

#[test]
fn a_second_deploy_waits_says_for_whom_and_then_plans_again() {
    let Some(mut world) = World::deployed() else { return };
    world.edit("Research use only.", "From the first.");
    let first = world.start_until(&DEPLOY, "PUT", "policyAssignments");

    // Its parameter is what Azure holds now, so a plan made now would leave the first's in place.
    world.edit("From the first.", "Research use only.");
    world.edit("first:", "second:");
    for command in ["deploy", "destroy"] {
        let refused = world.run(&[command, "--yes", "--lock-timeout", "0s"]).exits(1);
        refused.says_all(&["another run is changing the project: `dscc deploy` by", "since 20"]);
    }
    let mut second = world.command(&DEPLOY).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(second.stderr.take().unwrap()).lines();
    assert!(said.next().unwrap().unwrap().starts_with("Waiting for `dscc deploy`"));

    world.azure.clear_faults();
    assert!(first.wait_with_output().unwrap().status.success());
    assert!(second.wait().unwrap().success());
    world.assert_settled();
    assert!(world.package_of("web1").to_string().contains("Research use only."));
    assert!(world.azure.blobs(CONTAINER).iter().all(|name| name.ends_with(".zip")));
}

#[test]
fn the_lease_of_a_killed_run_has_an_end() {
    let Some(world) = World::new() else { return };
    let mut killed = world.start_until(&DEPLOY, "PUT", "policyDefinitions");
    killed.kill().unwrap();
    killed.wait().unwrap();
    world.azure.clear_faults();
    let terms = world
        .azure
        .writes()
        .into_iter()
        .filter_map(|it| Some(it.request.header("x-ms-lease-duration")?.to_owned()));
    assert_eq!(terms.collect::<Vec<_>>(), ["60"]);

    world.run(&["deploy", "--yes", "--lock-timeout", "0s"]).exits(1).says("ends within a minute");
    world.azure.end_leases(CONTAINER);
    world.converge();
    assert_eq!(world.azure.blobs(CONTAINER).len(), 1);
}

#[test]
fn a_slow_run_renews_its_lease_and_stops_when_it_cannot() {
    let Some(world) = World::new() else { return };
    let mut deploy = world.start_until(&DEPLOY, "PUT", "policyDefinitions");
    let is_renewal =
        |it: &Exchange| it.request.header("x-ms-lease-action") == Some("renew") && it.status == 200;
    while !world.azure.writes().iter().any(is_renewal) {
        assert!(deploy.try_wait().unwrap().is_none(), "it ended without renewing");
        std::thread::sleep(std::time::Duration::from_millis(200));
    }
    world.azure.end_leases(CONTAINER);
    let output = deploy.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("could not be kept"));
    assert!(world.azure.list("policyAssignments").is_empty());
}

#[test]
fn a_project_whose_storage_account_is_gone_can_be_destroyed() {
    let Some(world) = World::deployed() else { return };
    world
        .azure
        .inject(When::Matching { method: "PUT", path: "-lease-", times: usize::MAX }, Fault::Disconnect);
    world.run(&["destroy", "--yes"]).exits(1).says("cannot reach");
    world.azure.remove(dscc_fake_azure::STORAGE_ACCOUNT);
    world.run(&["destroy", "--yes"]).exits(0);
    assert!(world.azure.list("policyDefinitions").is_empty());
}

#[test]
fn a_run_whose_container_goes_while_it_waits_still_takes_a_lease() {
    let Some(mut world) = World::deployed() else { return };
    world.edit("Research use only.", "Staff only.");
    let deploy = world.start_until(&DEPLOY, "PUT", "-lease-");
    world.run(&["destroy", "--yes", "--delete-packages"]).exits(0);
    world.azure.clear_exchanges();
    world.azure.clear_faults();
    assert!(deploy.wait_with_output().unwrap().status.success());
    let writes = world.azure.writes();
    let acquired = writes.iter().position(|it| it.request.header("x-ms-lease-action") == Some("acquire"));
    let defined = writes.iter().position(|it| it.path.contains("policyDefinitions"));
    assert!(acquired.is_some() && acquired < defined);
    world.assert_settled();
}
