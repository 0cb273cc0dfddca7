//! Fleets to look at.

use std::time::Duration;

use dscc_fake_azure::{Machine, Report};
use dscc_testkit::project::Outcome;
use serde_json::Value as Json;

use crate::world::{World, text, workspace};

pub const DAY: Duration = Duration::from_secs(86_400);

/// The name of the machine that a guest assignment is on.
pub fn machine_of(guest: &Json) -> &str {
    text(&guest["properties"]["targetResourceId"]).rsplit('/').next().unwrap()
}

pub fn drift(phrase: &str) -> Report {
    Report::compliant().says("motd", dscc_model::Status::Drifted, "File:File:content", phrase)
}

/// A package with only rules of this type needs no engine, and so has a row for each rule.
pub const PLAIN_TYPE: &str =
    "resource Note {\n  key name: string\n  test pwsh '$true'\n  set pwsh '$null'\n}\n";

impl World {
    /// Puts these rules in place of `motd`, and takes the parameter away.
    pub fn set_rules(&mut self, rules: &str) {
        self.edit(r#"policy param banner: string = "Authorised use only.""#, "");
        self.edit(r#"parameters    = { banner = "Research use only." }"#, "");
        self.edit(r#"File motd { path = "$DIR/motd", content = "first: ${banner}" }"#, rules);
    }

    /// Adds the machines, deploys, and gives each the package in its mode.
    pub fn assign(&self, machines: impl IntoIterator<Item = Machine>) {
        machines.into_iter().for_each(|machine| drop(self.azure.add_machine(machine)));
        self.deploy();
        self.azure.remediate();
    }

    /// Like [`Self::assigned`], with a plain package whose one rule is `motd`.
    pub fn assigned_plain(machines: impl IntoIterator<Item = Machine>) -> Option<Self> {
        let mut world = Self::empty()?;
        world.set_rules(r#"Note motd { name = "motd" }"#);
        world.append(PLAIN_TYPE);
        world.assign(machines);
        Some(world)
    }

    /// These machines, each with the deployed package in its mode, and none with a report.
    pub fn assigned(machines: impl IntoIterator<Item = Machine>) -> Option<Self> {
        let world = Self::empty()?;
        world.assign(machines);
        Some(world)
    }

    /// One machine in each state, named after it, and one that is not selected.
    pub fn in_every_state() -> Option<Self> {
        let mut world = Self::empty()?;
        for name in ["compliant", "drifted", "wrong-mode", "old-package", "pending", "stale", "exempt"] {
            world.azure.add_machine(workspace(name));
        }
        world.azure.add_machine(Machine::linux("unselected"));
        let exempt = workspace("exempt").id();
        world.set("assignment", &format!(r#"exempt = [{{ scope = "{exempt}", reason = "Being rebuilt" }}]"#));
        world.deploy();
        world.azure.remediate();
        world.azure.run_agents(|guest| match machine_of(guest) {
            "drifted" => Some(drift("/etc/motd has other content")),
            "stale" => Some(Report::compliant().aged(3 * DAY)),
            "pending" => None,
            _ => Some(Report::compliant()),
        });
        world.azure.evaluate();
        world.edit_guest("wrong-mode", |it| it["guestConfiguration"]["assignmentType"] = "Audit".into());
        world.give_another_package("old-package");
        world.azure.add_machine(workspace("unknown").specialized());
        world.run(&["enroll", "--yes"]).exits(0);
        world.azure.clear_exchanges();
        Some(world)
    }

    /// Gives a machine a name that no id could hold.
    pub fn rename(&self, machine: &str, name: &str) {
        self.azure.edit(&workspace(machine).id(), |it| it["name"] = name.into());
    }

    /// Edits the properties of a machine's guest assignment.
    pub fn edit_guest(&self, machine: &str, change: impl FnOnce(&mut Json)) {
        let guests = self.azure.list("guestConfigurationAssignments");
        let guest = guests.iter().find(|guest| machine_of(guest) == machine).unwrap();
        self.azure.edit(text(&guest["id"]), |guest| change(&mut guest["properties"]));
    }

    /// The package of the only definition.
    pub fn deployed_package(&self) -> dscc_package::Package {
        let definition = self.only("policyDefinitions");
        let uri = text(&definition["properties"]["metadata"]["guestConfiguration"]["contentUri"]);
        dscc_package::Package::open(self.azure.download(uri).unwrap()).unwrap()
    }

    pub fn give_another_package(&self, machine: &str) {
        let hash = "0DD".repeat(21) + "0";
        self.edit_guest(machine, |it| {
            it["assignmentHash"] = format!("{hash}.{hash}").into();
            it["guestConfiguration"]["contentHash"] = hash.into();
        });
    }

    #[track_caller]
    pub fn status(&self, exit: i32) -> Status {
        Status(self.run(&["status", "--format", "json"]).exits(exit).json())
    }

    /// Snapshots `output` without its hashes and times.
    #[track_caller]
    pub fn assert_output(&self, name: &str, output: &Outcome) {
        let mut settings = dscc_testkit::snapshots("fleet");
        settings.add_filter(dscc_fake_azure::SUBSCRIPTION, "[SUBSCRIPTION]");
        settings.add_filter(r"\b[0-9A-F]{64}\b|\b[0-9A-F]{8}…", "[HASH]");
        settings.add_filter(r"\d{4}-\d\d-\d\dT[\d:]+Z", "[TIME]");
        settings.bind(|| insta::assert_snapshot!(name, output));
    }
}

pub struct Status(pub Json);

impl Status {
    /// A machine's standing with its first assignment.
    #[track_caller]
    pub fn of(&self, name: &str) -> &Json {
        let found = self.0["machines"].as_array().unwrap().iter().find(|machine| machine["name"] == name);
        &found.unwrap_or_else(|| panic!("no {name} in {:#}", self.0))["assignments"][0]
    }

    #[track_caller]
    pub fn has(&self, name: &str, state: &str, cause: &str) -> &Self {
        let standing = self.of(name);
        let found = standing["cause"].as_str().unwrap_or_default();
        assert!(standing["state"] == state && found.contains(cause), "{name}: {standing:#}");
        self
    }

    pub fn notes(&self) -> String {
        self.0["assignments"][0]["notes"].to_string()
    }
}
