//! A project on disk beside a fake Azure.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use dscc_fake_azure::{FakeAzure, Fault, Machine, ROOT_GROUP, SCOPE, STORAGE_ACCOUNT, SUBSCRIPTION, When};
use dscc_testkit::project::{Outcome, Project};
use serde_json::Value as Json;

const DSCC: &str = env!("CARGO_BIN_EXE_dscc");
pub const OTHER_SUBSCRIPTION: &str = "00000000-0000-4000-8000-000000000002";
pub const CONTAINER: &str = "packages";

/// `$SCOPE`, `$ACCOUNT` and `$DIR` are filled in when it is written.
pub const SOURCE: &str = r#"
configuration Workspace {
  platform = "linux"
  version  = "1.0.0"

  policy param banner: string = "Authorised use only."

  File motd { path = "$DIR/motd", content = "first: ${banner}" }
}

azure {
  project         = "research"
  scope           = "$SCOPE"
  location        = "uksouth"
  storage_account = "$ACCOUNT"
  container       = "packages"
  // azure
}

assignment workspaces {
  configuration = Workspace
  scope         = "$SCOPE/resourceGroups/research"
  mode          = "auto_correct"
  tags          = { role = "workspace" }
  parameters    = { banner = "Research use only." }
  // assignment
}
"#;

/// A second assignment, to append to [`SOURCE`].
pub const AUDIT: &str = r#"
assignment everything {
  configuration = Workspace
  scope         = "$SCOPE"
}
"#;

pub fn workspace(name: &str) -> Machine {
    Machine::linux(name).tag("role", "workspace")
}

pub fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_else(|| panic!("{json} is not a string"))
}

pub struct World {
    pub azure: FakeAzure,
    pub project: Project,
    source: String,
}

impl World {
    /// [`SOURCE`], with the selected machine `web1` and the untagged `db1`.
    pub fn new() -> Option<Self> {
        let world = Self::empty()?;
        world.azure.add_machine(workspace("web1"));
        world.azure.add_machine(Machine::linux("db1"));
        Some(world)
    }

    /// [`SOURCE`], with no machines.
    pub fn empty() -> Option<Self> {
        let mut world =
            Self { azure: FakeAzure::start()?, project: Project::new(DSCC), source: String::new() };
        world.write(SOURCE);
        Some(world)
    }

    /// [`Self::new`], after a first deploy whose requests are forgotten.
    pub fn deployed() -> Option<Self> {
        let world = Self::new()?;
        world.deploy();
        world.azure.clear_exchanges();
        Some(world)
    }

    pub fn dir(&self) -> &Path {
        self.project.folder()
    }

    pub fn write(&mut self, source: &str) {
        self.source = source.to_owned();
        let filled = source.replace("$SCOPE", SCOPE).replace("$ACCOUNT", STORAGE_ACCOUNT);
        std::fs::write(self.dir().join("main.dsc"), filled.replace("$DIR", self.dir().to_str().unwrap()))
            .unwrap();
    }

    #[track_caller]
    pub fn edit(&mut self, from: &str, to: &str) {
        assert!(self.source.contains(from), "the source has no {from:?}");
        self.write(&self.source.replace(from, to));
    }

    /// Adds a property to the `azure` block or the `assignment`.
    #[track_caller]
    pub fn set(&mut self, block: &str, property: &str) {
        self.edit(&format!("// {block}"), &format!("{property}\n  // {block}"));
    }

    pub fn append(&mut self, source: &str) {
        self.write(&format!("{}{source}", self.source));
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.azure.command(DSCC);
        command.args(arguments).current_dir(self.dir()).stdin(Stdio::null()).env("NO_COLOR", "1");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        self.project.outcome(&mut self.command(arguments))
    }

    /// Starts a command, and returns once its next request of this kind hangs.
    #[track_caller]
    pub fn start_until(&self, arguments: &[&str], method: &'static str, path: &'static str) -> Child {
        self.azure.inject(When::Matching { method, path, times: 1 }, Fault::Hang);
        let child = self.command(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        assert!(self.azure.wait_for_hang(Duration::from_secs(120)), "there was no {method} of {path}");
        child
    }

    /// Moves the project and its assignment up to a management group with two subscriptions.
    pub fn span_two_subscriptions(&mut self) {
        let corp = self.azure.add_management_group("corp", ROOT_GROUP);
        self.azure.add_subscription(SUBSCRIPTION, "corp");
        self.azure.add_subscription(OTHER_SUBSCRIPTION, "corp");
        self.edit("$SCOPE/resourceGroups/research", &corp);
        self.edit(r#""$SCOPE""#, &format!(r#""{corp}""#));
    }

    /// The `guestConfiguration` of a machine's guest assignment.
    pub fn package_of(&self, machine: &str) -> Json {
        let guests = self.azure.list("guestConfigurationAssignments");
        let guest = guests.iter().find(|guest| text(&guest["id"]).contains(&format!("/{machine}/")));
        guest.unwrap()["properties"]["guestConfiguration"].clone()
    }

    /// Deploys, and returns what was done.
    #[track_caller]
    pub fn deploy(&self) -> Plan {
        self.run(&["deploy", "--yes", "--format", "json"]).exits(0).plan()
    }

    /// Plans, and expects changes.
    #[track_caller]
    pub fn plan(&self) -> Plan {
        self.run(&["plan", "--format", "json"]).exits(3).plan()
    }

    #[track_caller]
    pub fn assert_settled(&self) {
        self.run(&["plan"]).exits(0);
    }

    /// Deploys, checks that nothing is left to do, and returns what was done.
    #[track_caller]
    pub fn converge(&self) -> Plan {
        let done = self.deploy();
        self.assert_settled();
        done
    }

    /// Checks that a deploy fails with each of `words`, before any write.
    #[track_caller]
    pub fn assert_refused(&self, words: &[&str]) {
        self.azure.clear_exchanges();
        self.run(&["deploy", "--yes"]).exits(1).says_all(words);
        self.assert_no_writes();
    }

    /// The paths of the writes so far, apart from those of the lease.
    pub fn changes_sent(&self) -> Vec<String> {
        let paths = self.azure.writes().into_iter().map(|write| write.path);
        paths.filter(|path| !path.contains("dscc1-lease-")).collect()
    }

    #[track_caller]
    pub fn assert_no_writes(&self) {
        let writes: Vec<_> = self.azure.writes().into_iter().map(|write| write.path).collect();
        assert!(writes.is_empty(), "{writes:#?}");
    }

    #[track_caller]
    pub fn only(&self, kind: &str) -> Json {
        let mut all = self.azure.list(kind);
        assert_eq!(all.len(), 1, "{kind}: {all:#?}");
        all.remove(0)
    }

    /// The names of the machines and identities that may read the container.
    pub fn readers(&self) -> Vec<String> {
        let snapshot = self.azure.snapshot();
        let roles = snapshot["roleassignments"].as_array().unwrap().iter();
        let on_container = roles.filter(|role| text(&role["scope"]).contains("/containers/"));
        let mut names: Vec<_> =
            on_container.map(|role| text(&role["principalId"]).replace("principal of ", "")).collect();
        names.sort();
        names
    }

    /// Each guest assignment's machine and type.
    pub fn guests(&self) -> Vec<String> {
        let describe = |guest: &Json| {
            let machine = text(&guest["id"]).split('/').nth(8).unwrap();
            let kind = guest["properties"]["guestConfiguration"]["assignmentType"].as_str();
            format!("{machine} {}", kind.unwrap_or("Audit"))
        };
        self.azure.list("guestConfigurationAssignments").iter().map(describe).collect()
    }

    /// Snapshots `output` without the hashes, which change with the engine and the temporary folder.
    #[track_caller]
    pub fn snapshot(&self, name: &str, output: &Outcome) {
        let mut settings = dscc_testkit::snapshots("deploy");
        settings.add_filter(SCOPE, "/subscriptions/[SUBSCRIPTION]");
        settings.add_filter(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "[GUID]");
        settings.add_filter(r"[0-9a-fA-F]{16,}", "[HASH]");
        // A set is listed in the order of its text, so the hash decides which of these comes first.
        settings.add_filter(r#"(.*/contentHash"\}\n)(.*\.assignmentType"\}\n)"#, "$2$1");
        settings.bind(|| insta::assert_snapshot!(name, output));
    }
}

pub trait DeployOutcome {
    fn says_all(self, words: &[&str]) -> Self;
    fn plan(&self) -> Plan;
}

impl DeployOutcome for Outcome {
    #[track_caller]
    fn says_all(self, words: &[&str]) -> Self {
        words.iter().copied().fold(self, Self::says)
    }

    #[track_caller]
    fn plan(&self) -> Plan {
        Plan(self.json())
    }
}

pub struct Plan(pub Json);

impl Plan {
    fn changes(&self) -> &[Json] {
        self.0["changes"].as_array().unwrap()
    }

    /// Each change as `action kind`.
    pub fn summary(&self) -> Vec<String> {
        self.changes().iter().map(|it| format!("{} {}", text(&it["action"]), text(&it["kind"]))).collect()
    }

    #[track_caller]
    pub fn change(&self, kind: &str) -> &Json {
        self.changes()
            .iter()
            .find(|it| it["kind"] == kind)
            .unwrap_or_else(|| panic!("no {kind} in {:#}", self.0))
    }

    #[track_caller]
    pub fn paths(&self, kind: &str) -> Vec<&str> {
        self.change(kind)["differences"].as_array().unwrap().iter().map(|it| text(&it["path"])).collect()
    }

    pub fn obstacles(&self) -> String {
        self.0["obstacles"].to_string()
    }

    #[track_caller]
    pub fn reasons(&self, kind: &str) -> String {
        self.change(kind)["reasons"].to_string()
    }
}
