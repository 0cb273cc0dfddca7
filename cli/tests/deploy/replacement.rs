//! The new is made before the old goes.

use serde_json::json;

use crate::world::{DeployOutcome, World, text, workspace};

#[test]
fn a_new_assignment_cannot_act_before_its_exemptions_exist() {
    let Some(mut world) = World::new() else { return };
    let web2 = world.azure.add_machine(workspace("web2"));
    world.azure.configure(|settings| settings.applies_at_once = true);
    world.set("assignment", &format!(r#"exempt = [{{ scope = "{web2}", reason = "Frozen" }}]"#));
    world.converge();
    assert_eq!(world.azure.take_enforced(), ["web1"]);
    assert_eq!(world.only("policyAssignments")["properties"]["enforcementMode"], "Default");
}

#[test]
fn nor_can_one_whose_whole_scope_is_exempt() {
    let Some(mut world) = World::new() else { return };
    world.azure.configure(|settings| settings.applies_at_once = true);
    world.set("assignment", r#"exempt = [{ scope = "$SCOPE/resourceGroups/research", reason = "Frozen" }]"#);
    world.deploy();
    assert_eq!(world.azure.take_enforced(), [""; 0]);
}

#[test]
fn the_old_assignment_stays_when_the_new_one_or_its_role_cannot_be_made() {
    for refused in ["policyAssignments", "research/providers/Microsoft.Authorization/roleAssignments"] {
        let Some(mut world) = World::deployed() else { return };
        let old = world.only("policyAssignments");
        world.edit("uksouth", "ukwest");
        world.azure.forbid("PUT", refused);
        world.run(&["deploy", "--yes"]).exits(1);
        assert_eq!(world.azure.get(text(&old["id"])), Some(old));
        assert_eq!(world.guests(), ["web1 ApplyAndAutoCorrect"]);

        world.azure.clear_faults();
        world.converge();
        assert_eq!(world.only("policyAssignments")["location"], "ukwest");
        assert_eq!(world.azure.list("roleAssignments").len(), 2);
    }
}

#[test]
fn a_renamed_block_is_a_replacement_unless_it_says_what_it_was_deployed_as() {
    let Some(mut world) = World::deployed() else { return };
    let before = (world.only("policyAssignments")["identity"].take(), world.azure.list("roleAssignments"));
    world.edit("assignment workspaces", "assignment desks");
    world
        .run(&["deploy", "--yes", "--no-replace"])
        .exits(1)
        .says_all(&["--no-replace", r#"deployed_as = "workspaces""#]);
    world.assert_no_writes();

    world.set("assignment", r#"deployed_as = "workspaces""#);
    let done = world.run(&["deploy", "--yes", "--no-replace", "--format", "json"]).exits(0).plan();
    assert_eq!(done.summary(), ["update definition", "update assignment"]);
    assert_eq!(
        (world.only("policyAssignments")["identity"].take(), world.azure.list("roleAssignments")),
        before
    );

    world.edit(r#"deployed_as = "workspaces""#, "");
    assert_eq!(world.converge().change("assignment")["action"], json!("replace"));
    world.only("policyDefinitions");
    assert_eq!(world.guests(), ["web1 ApplyAndAutoCorrect"]);
}

#[test]
fn two_blocks_cannot_be_deployed_as_one() {
    let Some(mut world) = World::new() else { return };
    world.append(
        r#"assignment other { configuration = Workspace, scope = "$SCOPE", deployed_as = "workspaces" }"#,
    );
    world.assert_refused(&["would both be deployed as workspaces", "main.dsc"]);
}

#[test]
fn a_block_lets_go_of_machines_only_once_another_has_taken_them() {
    const CANARY: &str = r#"
assignment canary {
  configuration = Workspace
  scope         = "$SCOPE/resourceGroups/research"
  mode          = "auto_correct"
  tags          = { ring = "canary" }
}
"#;
    let Some(mut world) = World::new() else { return };
    let web2 = world.azure.add_machine(workspace("web2").tag("ring", "canary"));
    world.deploy();
    world.set("assignment", r#"exclude_tags = { ring = "canary" }"#);
    world.append(CANARY);
    for path in ["policyDefinitions/research-canary", "policyAssignments/research-canary"] {
        world.azure.forbid("PUT", path);
        world.run(&["deploy", "--yes"]).exits(1);
        assert!(world.azure.is_assigned(&web2), "{path}");
        world.azure.clear_faults();
    }
    world.converge();
    assert_eq!(world.guests(), ["web1 ApplyAndAutoCorrect", "web2 ApplyAndAutoCorrect"]);
}
