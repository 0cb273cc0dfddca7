//! Policy, roles and tasks, each by an identity that may do nothing else.

use crate::world::{DeployOutcome, World, workspace};

/// Runs the three stages of one saved plan, each refused the others' writes.
fn deploy_in_stages(world: &World) {
    world.run(&["plan", "--out", "plan.json"]).exits(3);
    let policy =
        ["policyDefinitions", "policyAssignments", "policyExemptions", "guestConfigurationAssignments"];
    for (command, forbidden) in [
        (&["deploy", "--plan", "plan.json", "--stage", "policy"][..], vec!["roleAssignments"]),
        (&["deploy", "--plan", "plan.json", "--stage", "roles"], [&policy[..], &["remediations"]].concat()),
        (&["remediate", "--yes"], [&policy[..], &["roleAssignments"]].concat()),
    ] {
        for path in forbidden {
            ["PUT", "DELETE"].into_iter().for_each(|method| world.azure.forbid(method, path));
        }
        world.run(command).exits(0);
        world.azure.clear_faults();
    }
}

#[test]
fn the_stages_together_do_what_one_deploy_does() {
    let (Some(mut staged), Some(mut whole)) = (World::new(), World::new()) else { return };
    for world in [&mut staged, &mut whole] {
        world.azure.add_machine(workspace("web2").tag("ring", "1"));
        world.edit("$DIR", "/etc");
        world.set("azure", "prerequisites = true");
    }
    for (from, to) in [
        ("first:", "first;"),
        ("first;", "second:"),
        (r#"role = "workspace""#, r#"ring = "1""#),
        ("auto_correct", "apply_once"),
        (r#""packages""#, r#""elsewhere""#),
        ("assignment workspaces", "assignment desks"),
    ] {
        staged.edit(from, to);
        whole.edit(from, to);
        deploy_in_stages(&staged);
        whole.deploy();
        assert_eq!(staged.azure.snapshot(), whole.azure.snapshot(), "{to}");
        staged.assert_settled();
    }
}

#[test]
fn a_stage_that_comes_too_early_says_which_must_run_first() {
    let Some(world) = World::new() else { return };
    world.run(&["plan", "--stage", "roles"]).exits(3);
    world
        .run(&["deploy", "--yes", "--stage", "roles"])
        .exits(1)
        .says("`dscc deploy --stage policy` must run first");
    world.assert_no_writes();

    world.snapshot("policy_stage", &world.run(&["deploy", "--yes", "--stage", "policy"]));
    world.run(&["plan", "--stage", "policy"]).exits(0);
    world.run(&["remediate", "--yes"]).exits(1).says("`dscc deploy --stage roles` must run first");

    let roles =
        world.run(&["plan", "--stage", "roles", "--out", "roles.json", "--format", "json"]).exits(3).plan();
    assert_eq!(roles.summary(), ["create role", "create access"]);
    world
        .run(&["deploy", "--plan", "roles.json", "--stage", "policy"])
        .exits(1)
        .says("only the stage `roles`");
    world.run(&["deploy", "--plan", "roles.json"]).exits(0);
    assert_eq!(world.plan().summary(), ["create remediation"]);
}
