//! The dashboard in real Chromium. `dashboard.cjs` holds the checks.

use dscc_fake_azure::{Machine, Report, SCOPE, STORAGE_ACCOUNT};
use dscc_model::Status;
use dscc_testkit::{tool, tools_dir};

use crate::findings::{engine, failing};
use crate::scene::{DAY, drift, machine_of};
use crate::world::{World, workspace};

/// Writes the dashboard, and runs one of the script's scenarios on it.
fn browse(world: &World, scenario: &str) {
    let (Some(node), Some(chromium), Some(_)) = (tool("node"), tool("chromium"), tool("playwright-core"))
    else {
        return;
    };
    world.run(&["status", "-o", "status.html"]).says("not compliant");
    let mut command = world.azure.command(node);
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fleet/dashboard.cjs")).arg(chromium);
    command.arg(world.dir().join("status.html")).arg(scenario);
    world.project.outcome(command.env("NODE_PATH", tools_dir().join("browser/node_modules"))).exits(0);
}

#[test]
fn markup_in_a_name_or_a_reason_stays_text() {
    let Some(world) = World::assigned_plain([workspace("web1")]) else { return };
    world.rename("web1", "<img src=x onerror=alert(1)>");
    let report = drift("</script><script>alert(2)</script><!--").row("\"><i>rule", false, "", "&lt;");
    world.azure.run_agents(|_| Some(report.clone()));
    browse(&world, "markup");
}

#[test]
fn ten_thousand_machines_are_drawn_a_page_at_a_time() {
    let Some(mut world) = World::empty() else { return };
    let identity = world.azure.add_identity("ops", "readers");
    world.set("azure", &format!(r#"identity = "{identity}""#));
    world.edit("auto_correct", "audit");
    world.deploy();
    for number in 0..10_000 {
        world.azure.add_machine(workspace(&format!("vm{number:05}")).without_extension());
    }
    world.azure.evaluate();
    world.azure.run_agents(|guest| {
        let name = machine_of(guest);
        Some(if name.ends_with('7') { drift(&format!("{name} differs")) } else { Report::compliant() })
    });
    browse(&world, "large");
}

#[test]
fn a_thousand_failing_rules_can_each_be_found() {
    let Some(world) = engine(1000) else { return };
    world.azure.run_agents(|_| Some(failing(0..1000).thrown()));
    browse(&world, "manyRules");
}

const RULES: [(&str, &str, &str, usize); 6] = [
    (
        "sshd_passwords",
        "SSH accepts keys only",
        "PasswordAuthentication is yes, from 50-cloud-init.conf:1",
        17,
    ),
    ("auditd", "The audit daemon runs", "auditd.service is inactive, but should be running", 29),
    ("apt_proxy", "Packages come through the proxy", "/etc/apt/apt.conf.d/90proxy is missing", 41),
    ("tmp_noexec", "Nothing runs from /tmp", "/tmp is mounted without noexec", 68),
    ("motd", "The login banner", "/etc/motd has other content", 87),
    ("shadow_mode", "Password hashes are private", "/etc/shadow has mode 0644, not 0640", 119),
];
const RINGS: [(&str, &str, usize); 5] = [
    ("canary", "auto_correct", 12),
    ("genomics", "auto_correct", 148),
    ("imaging", "auto_correct", 96),
    ("gpu", "apply_once", 40),
    ("legacy", "audit", 24),
];

fn showcase_source() -> String {
    let rules = RULES.map(|(id, title, ..)| {
        format!("/// {title}\nFile {id} {{ path = \"/etc/{id}\", content = \"\" }}\n")
    });
    let rings = RINGS.map(|(name, mode, _)| {
        let scope = format!("{SCOPE}/resourceGroups/{name}");
        let exempt = format!(r#"[{{ scope = "{}", reason = "Being rebuilt" }}]"#, ring_machine(name, 9).id());
        format!("assignment {name} {{ configuration = Workspace, scope = \"{scope}\", mode = \"{mode}\", exempt = {exempt} }}\n")
    });
    format!(
        "configuration Workspace {{\nplatform = \"linux\"\nversion = \"1.4.0\"\n{}}}\n{}\
         azure {{ project = \"research-prod\", scope = \"{SCOPE}\", location = \"uksouth\", storage_account = \"{STORAGE_ACCOUNT}\" }}\n",
        rules.concat(),
        rings.concat(),
    )
}

fn ring_machine(ring: &str, number: usize) -> Machine {
    Machine::linux(&format!("{ring}-{number:03}")).group(ring)
}

/// Set `DSCC_SCREENSHOT` to a file's absolute path to keep a picture of this one.
#[test]
fn search_filters_and_reasons_work_offline() {
    let Some(mut world) = World::empty() else { return };
    world.write(&showcase_source());
    for (ring, _, size) in RINGS {
        for number in 1..=size {
            let machine = ring_machine(ring, number);
            world.azure.add_machine(if number % 47 == 0 { machine.without_extension() } else { machine });
        }
    }
    world.deploy();
    world.azure.remediate();
    world.azure.run_agents(|guest| {
        let (ring, number) = machine_of(guest).split_once('-').unwrap();
        let number: usize = number.parse().unwrap();
        let fails = |every| number.is_multiple_of(if ring == "legacy" { every / 4 } else { every });
        let report = RULES.iter().fold(Report::compliant(), |report, (id, _, phrase, every)| {
            report.says(
                id,
                if fails(*every) { Status::Drifted } else { Status::Compliant },
                "File:File:content",
                phrase,
            )
        });
        let is_silent = number.is_multiple_of(47) || (ring == "imaging" && number > 90);
        (!is_silent).then(|| report.aged(DAY * u32::from(number.is_multiple_of(37))))
    });
    for number in 31..=33 {
        world.edit_guest(&format!("gpu-{number:03}"), |it| {
            it["guestConfiguration"]["assignmentType"] = "Audit".into()
        });
    }
    for number in 80..=84 {
        world.give_another_package(&format!("imaging-{number:03}"));
    }
    browse(&world, "showcase");
}
