//! From nothing to deployed, and back.

use dscc_fake_azure::{Machine, ROOT_GROUP, SCOPE, SUBSCRIPTION};
use dscc_testkit::host::{Host, Mode, Order};
use serde_json::Value as Json;

use crate::world::{AUDIT, CONTAINER, DeployOutcome, OTHER_SUBSCRIPTION as OTHER, World, text, workspace};

const KINDS: [&str; 6] = [
    "policyDefinitions",
    "policyAssignments",
    "policyExemptions",
    "roleAssignments",
    "remediations",
    "guestConfigurationAssignments",
];

fn assert_nothing_is_left(world: &World) {
    for kind in KINDS {
        assert_eq!(world.azure.list(kind), [] as [Json; 0], "{kind}");
    }
}

#[test]
fn a_first_deploy_reaches_the_selected_machines_and_a_second_does_nothing() {
    let Some(world) = World::new() else { return };
    world.snapshot("first_plan", &world.run(&["plan"]));
    world.assert_no_writes();

    world.snapshot("first_deploy", &world.run(&["deploy", "--yes"]));
    assert_eq!(world.guests(), ["web1 ApplyAndAutoCorrect"]);
    assert_eq!(world.readers(), ["web1"]);
    assert_eq!(world.only("remediations")["properties"]["resourceCount"], 50_000);
    let message = world.only("policyAssignments")["properties"]["nonComplianceMessages"][0]["message"].take();
    for words in ["configuration Workspace", "project research", "workspaces", "`dscc status --machine NAME`"]
    {
        assert!(text(&message).contains(words), "{message}");
    }

    world.azure.clear_exchanges();
    world.snapshot("second_deploy", &world.run(&["deploy", "--yes"]));
    world.assert_no_writes();
}

#[test]
fn without_a_terminal_or_yes_nothing_changes() {
    let Some(world) = World::new() else { return };
    world.run(&["deploy"]).exits(1).says("--yes");
    world.assert_no_writes();

    world.deploy();
    world.azure.add_machine(workspace("web2"));
    world.azure.clear_exchanges();
    for command in ["enroll", "destroy"] {
        assert_eq!(world.run(&[command, "--format", "json"]).exits(1).says("--yes").json()["applied"], false);
    }
    world.assert_no_writes();
}

#[test]
fn on_a_terminal_only_yes_goes_on() {
    let Some(world) = World::new() else { return };
    let Some(script) = dscc_testkit::tool("script") else { return };
    let answer = |text: &str| {
        world.project.write("answer", text);
        let mut terminal = world.azure.command(&script);
        terminal.args(["--quiet", "--return", "--command", r#""$DSCC" deploy"#, "/dev/null"]);
        terminal.env("DSCC", env!("CARGO_BIN_EXE_dscc")).env("TERM", "xterm").current_dir(world.dir());
        world.project.outcome(terminal.stdin(std::fs::File::open(world.project.path("answer")).unwrap()))
    };
    answer("y\n").exits(1).says("nothing was changed");
    world.assert_no_writes();
    answer("yes\n").exits(0).says_all(&["Type yes", "0/7", "Made 7 changes"]);
}

#[test]
fn the_deployed_package_matches_its_hash_and_runs_with_the_assignments_parameters() {
    let Some(world) = World::deployed() else { return };
    let definition = world.only("policyDefinitions");
    let package = &definition["properties"]["metadata"]["guestConfiguration"];
    assert!(!text(&package["contentUri"]).contains('?'), "no SAS");
    let zip = world.dir().join("downloaded.zip");
    std::fs::write(&zip, world.azure.download(text(&package["contentUri"])).unwrap()).unwrap();
    let sum = std::process::Command::new("sha256sum").arg(&zip).output().unwrap().stdout;
    assert_eq!(String::from_utf8_lossy(&sum[..64]).to_uppercase(), text(&package["contentHash"]));

    // One name serves the package, its MOF and the guest assignment.
    let guest = world.only("guestConfigurationAssignments");
    assert_eq!(package["name"], "Workspace");
    assert!(text(&guest["name"]).starts_with("Workspace$pid"));

    // The parameters are those that the deployed rule gave the machine.
    let Some(mut host) = Host::new(&zip) else { return };
    for parameter in guest["properties"]["guestConfiguration"]["configurationParameter"].as_array().unwrap() {
        host = host.bind(text(&parameter["name"]), text(&parameter["value"]));
    }
    let run = host.run(Mode::Apply, Order::ByInstance);
    run.assert_clean();
    assert!(run.compliant());
    assert_eq!(std::fs::read_to_string(world.dir().join("motd")).unwrap(), "first: Research use only.");
}

#[test]
fn deploy_then_plan_is_empty_for_every_example() {
    let mut deployed = 0;
    for entry in std::fs::read_dir(dscc_testkit::workspace().join("examples")).unwrap() {
        let example = entry.unwrap().path();
        let source = std::fs::read_to_string(example.join("main.dsc")).unwrap_or_default();
        if !source.lines().any(|line| line.starts_with("azure {")) {
            continue;
        }
        let Some(world) = World::new() else { return };
        let parameters = example.join("example.params.json");
        let mut project = vec![example.to_str().unwrap()];
        if parameters.exists() {
            project.extend(["--params", parameters.to_str().unwrap()]);
        }
        let run = |command: &[&str]| world.run(&[command, &project].concat());
        run(&["build", "-o", "dist"]).exits(0);
        seed_what_is_named(&world);
        run(&["deploy", "--yes"]).exits(0);
        assert!(!world.azure.list("policyAssignments").is_empty(), "{}", example.display());
        run(&["plan"]).exits(0);
        deployed += 1;
    }
    assert!(deployed > 0);
}

/// Makes the groups, subscriptions, identities and machines that a build's JSON files name.
fn seed_what_is_named(world: &World) {
    let files = std::fs::read_dir(world.dir().join("dist")).unwrap().map(|entry| entry.unwrap().path());
    let all: String = files.filter_map(|path| std::fs::read_to_string(path).ok()).collect();
    let ids: Vec<Vec<&str>> =
        all.split('"').filter(|it| it.starts_with('/')).map(|id| id.split('/').collect()).collect();
    let mut groups = vec![ROOT_GROUP];
    // The definitions' group comes first, and so stands above the others.
    for id in ids.iter().filter(|id| id.contains(&"policyDefinitions")).chain(&ids) {
        if let ["", "providers", _, "managementGroups", group, ..] = id[..]
            && !groups.contains(&group)
        {
            world.azure.add_management_group(group, groups.get(1).unwrap_or(&ROOT_GROUP));
            groups.push(group);
        }
    }
    for id in &ids {
        let ["", "subscriptions", subscription, ref rest @ ..] = id[..] else { continue };
        world.azure.add_subscription(subscription, groups.last().unwrap());
        match *rest {
            [_, group, _, _, "virtualMachines", name, ..] => {
                world.azure.add_machine(Machine::linux(name).subscription(subscription).group(group));
            }
            [_, group, _, _, "userAssignedIdentities", name] => {
                let identity = world.azure.get(&world.azure.add_identity(group, name)).unwrap();
                world.azure.put(&id.join("/"), identity);
            }
            _ => {}
        }
    }
}

#[test]
fn every_kind_of_request_and_reply_follows_the_openapi_specifications() {
    let Some(mut world) = World::new() else { return };
    let web2 = world.azure.add_machine(workspace("web2"));
    let identity = world.azure.add_identity("ops", "reader");
    world.azure.configure(|settings| {
        (settings.page_size, settings.graph_page_size, settings.operation_polls) = (2, 2, 3)
    });
    world.set("azure", "prerequisites = true");
    world.deploy();
    world.azure.remediate();
    world.set(
        "assignment",
        &format!(r#"exempt = [{{ scope = "{web2}", reason = "Rebuilding", until = "2999-01-01" }}]"#),
    );
    world.edit("first:", "second:");
    assert!(world.deploy().summary().contains(&"delete guest_assignment".to_owned()));
    world.set("azure", &format!(r#"identity = "{identity}""#));
    world.converge();
    world.azure.fail_deployments(&workspace("web1").id(), Some("It is being moved."));
    world.azure.resync(&workspace("web1").id(), |package| package["assignmentType"] = "Audit".into());
    world.run(&["remediate", "--yes"]);
    world.run(&["remediate", "--yes"]).exits(1).says("It is being moved.");
    world.run(&["destroy", "--yes"]).exits(0);
    assert!(world.azure.writes().iter().any(|write| write.path.ends_with("/cancel")));
    world.azure.assert_matches_openapi();
}

#[test]
fn a_management_group_is_remediated_in_each_subscription_with_machines() {
    let Some(mut world) = World::new() else { return };
    let corp = world.azure.add_management_group("corp", ROOT_GROUP);
    let labs = world.azure.add_management_group("labs", "corp");
    world.azure.add_subscription(SUBSCRIPTION, "labs");
    world.azure.add_subscription(OTHER, "labs");
    world.azure.add_subscription("00000000-0000-4000-8000-000000000003", "labs");
    world.azure.add_machine(workspace("far1").subscription(OTHER));
    let exempt = world.azure.add_machine(workspace("far2").subscription(OTHER));
    world.edit("$SCOPE/resourceGroups/research", &labs);
    world.edit(r#""$SCOPE""#, &format!(r#""{corp}""#));
    world.set("assignment", &format!(r#"exempt = [{{ scope = "{exempt}", reason = "Rebuilding" }}]"#));

    let done = world.converge();
    assert_eq!(
        (&done.0["assignments"][0]["selected"], &done.0["assignments"][0]["exempt"]),
        (&2.into(), &1.into())
    );
    assert_eq!(world.azure.list("remediations").len(), 2);
    assert_eq!(world.guests(), ["far1 ApplyAndAutoCorrect", "web1 ApplyAndAutoCorrect"]);

    world.run(&["destroy", "--yes", "--project", "research", "--scope", &corp]).exits(0);
    assert_nothing_is_left(&world);
}

#[test]
fn prerequisites_equip_a_bare_machine_which_can_then_be_enrolled() {
    let Some(mut world) = World::empty() else { return };
    world.azure.add_machine(workspace("bare").without_identity().without_extension());
    world.set("azure", "prerequisites = true");
    let done = world.deploy();
    assert!(done.0["notes"].to_string().contains("dscc enroll"));
    assert!(done.0["notes"].to_string().contains("selected or not: up to 1."));
    assert_eq!(world.azure.list("remediations").len(), 5);

    world.run(&["enroll", "--yes"]).exits(0);
    let machines = world.run(&["machines", "--format", "json"]).exits(0).json();
    assert_eq!(machines["machines"][0]["lacks"], Json::Array(vec![]));
    world.assert_settled();

    world.edit("prerequisites = true", "");
    world.converge();
    assert_eq!(
        (world.azure.list("policyAssignments").len(), world.azure.list("roleAssignments").len()),
        (1, 2)
    );
}

#[test]
fn destroy_removes_everything_but_the_blobs_unless_asked() {
    let Some(mut world) = World::new() else { return };
    world.set("assignment", r#"exempt = [{ scope = "$SCOPE/resourceGroups/research/providers/Microsoft.Compute/virtualMachines/db1", reason = "Frozen" }]"#);
    world.deploy();
    world.snapshot("destroy", &world.run(&["destroy", "--yes"]));
    assert_nothing_is_left(&world);
    assert_eq!(world.azure.blobs(CONTAINER).len(), 1);

    assert_eq!(world.run(&["destroy", "--yes", "--format", "json"]).exits(0).plan().summary(), [""; 0]);
    let purged = world.run(&["destroy", "--yes", "--delete-packages", "--format", "json"]).exits(0).plan();
    assert_eq!(purged.summary(), ["delete container", "delete package"]);
    assert_eq!(world.azure.blobs(CONTAINER), [""; 0]);
}

#[test]
fn destroy_needs_no_source() {
    let Some(mut world) = World::new() else { return };
    world.append(AUDIT);
    world.set("azure", "prerequisites = true");
    world.deploy();
    std::fs::remove_file(world.dir().join("main.dsc")).unwrap();
    world.run(&["destroy", "--yes", "--project", "research", "--scope", SCOPE, "--delete-packages"]).exits(0);
    assert_nothing_is_left(&world);
    assert_eq!(world.azure.blobs(CONTAINER), [""; 0]);
}

#[test]
fn a_ring_stays_on_its_released_package_and_can_be_rolled_back() {
    let Some(mut world) = World::deployed() else { return };
    world.run(&["build"]).exits(0);
    let released = std::fs::read(world.dir().join("dist/Workspace.zip")).unwrap();
    std::fs::write(world.dir().join("old.zip"), &released).unwrap();
    let on_machine = |world: &World, name: &str| {
        let guests = world.azure.list("guestConfigurationAssignments");
        let guest = guests.iter().find(|guest| text(&guest["id"]).contains(name)).unwrap();
        world.azure.download(text(&guest["properties"]["guestConfiguration"]["contentUri"])).unwrap()
    };

    world.edit("configuration = Workspace", r#"configuration = file("old.zip")"#);
    world.assert_settled();

    world.azure.add_machine(Machine::linux("bird1").tag("role", "canary"));
    world.append(
        r#"assignment canary {
          configuration = Workspace, scope = "$SCOPE", mode = "auto_correct", tags = { role = "canary" }
        }"#,
    );
    world.edit("first:", "second:");
    world.converge();
    assert!(on_machine(&world, "web1") == released && on_machine(&world, "bird1") != released);

    world.edit("configuration = Workspace", r#"configuration = file("old.zip")"#);
    assert!(!world.converge().summary().contains(&"create package".to_owned()));
    assert!(on_machine(&world, "bird1") == released);
}
