//! The `assignment` block.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Scope;
use crate::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    /// The instance id: `workspaces`, or `stable[prod]`.
    pub name: String,
    pub description: Option<String>,
    pub package: PackageRef,
    pub scope: Scope,
    pub mode: Mode,
    /// A machine needs all of these.
    pub tags: BTreeMap<String, String>,
    /// Any one of these leaves a machine out.
    pub exclude_tags: BTreeMap<String, String>,
    /// Sorted, as Azure spells them. Empty means everywhere.
    pub locations: Vec<String>,
    /// Sorted.
    pub exclude: Vec<Scope>,
    pub arc: bool,
    pub scale_sets: bool,
    pub parameters: BTreeMap<String, Value>,
    pub exemptions: Vec<Exemption>,
    /// `None` takes the project's.
    pub remediation_limit: Option<u32>,
}

/// An index into the project's `configurations` or `released`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PackageRef {
    Configuration(usize),
    Released(usize),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Audit,
    ApplyOnce,
    AutoCorrect,
}

impl Mode {
    pub const ALL: [Self; 3] = [Self::Audit, Self::ApplyOnce, Self::AutoCorrect];

    /// As the source spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Audit => "audit",
            Self::ApplyOnce => "apply_once",
            Self::AutoCorrect => "auto_correct",
        }
    }

    /// As a guest assignment spells it.
    pub fn assignment_type(self) -> &'static str {
        match self {
            Self::Audit => "Audit",
            Self::ApplyOnce => "ApplyAndMonitor",
            Self::AutoCorrect => "ApplyAndAutoCorrect",
        }
    }

    /// Whether machines are changed.
    pub fn enforces(self) -> bool {
        self != Self::Audit
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exemption {
    pub scope: Scope,
    pub reason: String,
    /// The last day on which it holds, in UTC: `2027-06-30`.
    pub until: Option<String>,
}
