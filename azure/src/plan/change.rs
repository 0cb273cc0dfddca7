//! What a plan shows, and the requests that lie behind each line of it.

use std::fmt;

use dscc_emitters::{Blob, Grant};
use dscc_model::azure::{Mode, Scope};
use serde::Serialize;
use serde_json::Value as Json;

use crate::{Difference, Tenancy};

/// What must change for Azure to match the source.
#[derive(Debug, Serialize)]
pub struct Plan {
    #[serde(flatten)]
    pub tenancy: Tenancy,
    pub changes: Vec<Change>,
    pub assignments: Vec<Reach>,
    /// Selected machines that the project's `trust` does not admit.
    pub refused: Vec<Refused>,
    /// Why trust could not be judged. Then nobody gains or loses access, and the command must fail.
    pub trust_failure: Option<String>,
    /// The ids of other people's assignments at the project's scopes. They are left alone.
    pub unowned: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub action: Action,
    pub kind: Kind,
    /// What a person calls it: the block's name, a machine's, a blob's.
    pub name: String,
    pub id: String,
    pub reasons: Vec<String>,
    /// On a definition that points to another package.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub package_change: Option<PackageChange>,
    pub differences: Vec<Difference>,
    #[serde(skip)]
    pub(super) steps: Vec<(Stage, Operation)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Create,
    Update,
    Replace,
    Delete,
}

/// In the order in which a plan lists them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Container,
    Package,
    Definition,
    Assignment,
    Exemption,
    Role,
    Access,
    GuestAssignment,
    Remediation,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Container => "container",
            Self::Package => "package",
            Self::Definition => "definition",
            Self::Assignment => "assignment",
            Self::Exemption => "exemption",
            Self::Role => "role",
            Self::Access => "package access",
            Self::GuestAssignment => "guest assignment",
            Self::Remediation => "remediation",
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PackageChange {
    Configuration,
    Engine,
    ConfigurationAndEngine,
}

/// How many machines one assignment reaches.
#[derive(Debug, Serialize)]
pub struct Reach {
    pub name: String,
    pub mode: Mode,
    pub selected: usize,
    pub may_change: usize,
    pub exempt: usize,
    /// Those that Azure says too little about to tell whether they are selected.
    pub unknown: usize,
    /// Selected machines that lack something besides access, which a deploy grants.
    pub not_ready: usize,
}

#[derive(Debug, Serialize)]
pub struct Refused {
    pub id: Scope,
    pub name: String,
    pub reason: String,
}

/// Every request of one stage ends before any of the next begins.
///
/// The order is what makes a stopped run safe. Nothing points to what does not exist yet, and what is to go
/// is deleted before the definition through which the next run would find it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    CreateContainer,
    Upload,
    /// Before anything that they would roll out changes, so a task that exists began after the last change.
    StopTasks,
    /// An old assignment loses its roles while its exemptions still protect their machines.
    Disarm,
    Unassign,
    /// What must be gone before its name is used again.
    Clear,
    /// An assignment that is already there gets its new exemptions before its new package.
    Shield,
    Define,
    Assign,
    Exempt,
    /// Only now can a new assignment change a machine.
    Authorize,
    Withdraw,
    Remediate,
    Undefine,
    DeletePackages,
    DeleteContainer,
}

#[derive(Debug)]
pub(super) enum Operation {
    CreateContainer {
        container: Scope,
    },
    Upload {
        container: Scope,
        blob: Blob,
    },
    Put {
        id: String,
        api: &'static str,
        body: Json,
    },
    Delete {
        id: String,
        api: &'static str,
    },
    /// Without a principal, it goes to the identity of the assignment `purpose`, which an earlier stage makes.
    Grant {
        grant: Grant,
        principal: Option<String>,
        purpose: String,
    },
    RemoveTask {
        id: String,
        active: bool,
    },
    DeletePackage {
        container: Scope,
        name: String,
    },
    DeleteContainer {
        container: Scope,
    },
}

impl Plan {
    pub(super) fn new(tenancy: Tenancy) -> Self {
        Self {
            tenancy,
            changes: Vec::new(),
            assignments: Vec::new(),
            refused: Vec::new(),
            trust_failure: None,
            unowned: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub(super) fn add(
        &mut self,
        action: Action,
        kind: Kind,
        name: impl Into<String>,
        id: &str,
    ) -> &mut Change {
        self.changes.push(Change {
            action,
            kind,
            name: name.into(),
            id: id.to_owned(),
            reasons: Vec::new(),
            package_change: None,
            differences: Vec::new(),
            steps: Vec::new(),
        });
        self.changes.last_mut().expect("one was just added")
    }

    pub(super) fn sorted(mut self) -> Self {
        self.changes.sort_by(|a, b| (a.kind, &a.name, &a.id).cmp(&(b.kind, &b.name, &b.id)));
        self
    }

    pub fn count(&self, action: Action) -> usize {
        self.changes.iter().filter(|change| change.action == action).count()
    }
}

impl Change {
    pub(super) fn because(&mut self, reason: impl Into<String>) -> &mut Self {
        self.reasons.push(reason.into());
        self
    }

    pub(super) fn step(&mut self, stage: Stage, operation: Operation) -> &mut Self {
        self.steps.push((stage, operation));
        self
    }

    pub(super) fn put(&mut self, stage: Stage, api: &'static str, body: Json) -> &mut Self {
        self.step(stage, Operation::Put { id: self.id.clone(), api, body })
    }

    pub(super) fn delete(&mut self, stage: Stage, api: &'static str, id: &str) -> &mut Self {
        self.step(stage, Operation::Delete { id: id.to_owned(), api })
    }
}
