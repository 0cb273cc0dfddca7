//! The requests behind a plan, their order, and what each depends on.

use dscc_emitters::{Blob, Grant};
use dscc_model::azure::Scope;
use serde_json::Value as Json;

use crate::hierarchy::{folded, root_of};

/// Every request of one phase ends before any of the next begins.
///
/// The order is what makes a stopped run safe. Nothing points to what does not exist yet, the new is in place
/// before the old goes, and an exemption is in place before anything could change its machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    CreateContainer,
    Upload,
    /// Before any machine is told of a package, so that its first download works.
    GrantAccess,
    /// Before anything that they would roll out changes.
    StopTasks,
    /// An exemption that has the right name, but another assignment.
    DetachExemption,
    /// An assignment that is already there gets its new exemptions and exclusions before its definition changes.
    Protect,
    /// Exempt machines stop running the package before there is a new one.
    ReleaseExempt,
    DefineStandIn,
    AssignStandIn,
    /// An assignment whose name, or whose definition's name, is about to be used again.
    VacateAssignment,
    /// A definition or an exemption whose name is about to be used again.
    VacateName,
    Define,
    /// A new assignment that has exemptions is written paused, since they can only be made after it.
    Assign,
    Exempt,
    Unpause,
    GrantRoles,
    Unassign,
    /// What machines or old assignments no longer need.
    Withdraw,
    StartTasks,
    /// Last of the policy objects, since the next run finds the others through it.
    Undefine,
    DeletePackages,
    DeleteContainer,
}

/// Something that several steps bring about together. When one of them fails, the steps that need it are left
/// out, and all others go on. Ids are folded.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Goal {
    /// The container exists.
    Container,
    /// The package with this hash is in the container.
    Uploaded(String),
    /// Every machine that should can read the container.
    Readable,
    /// This assignment, its definition and its exemptions are as the source has them.
    Assigned(String),
    /// This assignment's identity has its roles.
    Authorized(String),
    /// No task is still running for an earlier version of this assignment, in this subscription.
    TasksStopped(String, Scope),
    /// This old assignment is gone.
    Unassigned(String),
    /// This old definition is gone, or nothing is left of this old assignment or in this old container.
    Cleared(String),
}

impl Goal {
    pub fn assigned(id: &str) -> Self {
        Self::Assigned(folded(id))
    }

    pub fn authorized(id: &str) -> Self {
        Self::Authorized(folded(id))
    }

    pub fn tasks_stopped(id: &str, scope: &Scope) -> Self {
        Self::TasksStopped(folded(id), root_of(scope))
    }

    pub fn unassigned(id: &str) -> Self {
        Self::Unassigned(folded(id))
    }

    pub fn cleared(id: &str) -> Self {
        Self::Cleared(folded(id))
    }
}

#[derive(Debug, Clone)]
pub(super) struct Step {
    pub phase: Phase,
    pub operation: Operation,
    pub needs: Vec<Goal>,
    pub serves: Vec<Goal>,
    /// Whether it comes after the other assignments are in place, since they take over some of its machines.
    pub is_late: bool,
}

impl Step {
    /// Its place in the run. The late steps keep their order among themselves.
    pub fn turn(&self) -> (Phase, Option<Phase>) {
        if self.is_late { (Phase::Unpause, Some(self.phase)) } else { (self.phase, None) }
    }

    pub fn needs(&mut self, goals: impl IntoIterator<Item = Goal>) -> &mut Self {
        self.needs.extend(goals);
        self
    }

    pub fn serves(&mut self, goal: Goal) -> &mut Self {
        self.serves.push(goal);
        self
    }

    /// Makes it one of a series, which ends at the first failure.
    pub fn part_of(&mut self, goal: Goal) -> &mut Self {
        self.needs([goal.clone()]).serves(goal)
    }
}

#[derive(Debug, Clone)]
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
    /// Without a principal, it goes to the identity of the assignment `purpose`, which an earlier phase makes.
    Grant {
        grant: Grant,
        principal: Option<String>,
        purpose: String,
    },
    StartTask {
        id: String,
        body: Json,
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
