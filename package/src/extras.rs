//! An instance's one JSON property: all that MOF cannot carry.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::wire::{Expr, LateWaiver, Scope, Trigger, Value, Waiver};

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Extras {
    /// When this would be too long for a MOF, it is all in the content file with this hash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_to: Option<String>,
    /// The resource's class, when the instance is of another that stands in for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub controls: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub values: BTreeMap<String, Stored>,
    /// In a plain package, those of `values` that PowerShell needs in another form, such as a MOF datetime.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub converted: BTreeMap<String, Stored>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub late: BTreeMap<String, Expr>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<Scope>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item_name: Option<Expr>,
    /// Only when `DependsOn` says something else: that also lists the triggers' sources, and nothing twice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depends_on: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub triggers: Vec<Trigger>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiver: Option<Waiver>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub late_waivers: Vec<LateWaiver>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<Expr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit_only: Option<String>,
}

/// A value in which large or binary content is the hash of a file. Otherwise its JSON is that of [`Value`].
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stored {
    TextFile(String),
    BinaryFile(String),
    Map(BTreeMap<String, Stored>),
    #[serde(untagged)]
    List(Vec<Stored>),
    #[serde(untagged)]
    Scalar(Value),
}
