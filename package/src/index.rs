//! The versioned JSON file of the generated module: what belongs to no instance of ours.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::extras::Extras;
use crate::layout::{FORMAT, INDEX_FILE};
use crate::{ReadError, wire};

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Index {
    pub format: u32,
    pub name: String,
    pub version: String,
    pub platform: wire::Platform,
    pub description: Option<String>,
    pub parameters: Vec<IndexedParameter>,
    /// Tells a whole document from one that has lost an instance.
    pub resource_count: usize,
    /// By class.
    pub script_types: BTreeMap<String, wire::ScriptType>,
    pub imported_types: Vec<wire::ImportedType>,
    /// Names and versions.
    pub modules: Vec<(String, String)>,
    /// By key. An imported class has no property that could hold them.
    pub imported_extras: BTreeMap<String, Extras>,
    /// Only in an engine package of format 2 or later, whose resources are not in the root MOF.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub engine: Option<EnginePart>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct IndexedParameter {
    pub declaration: wire::Parameter,
    /// `ResourceID;Property`.
    pub target: String,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct EnginePart {
    pub digest: String,
    /// The configuration's own `rows`.
    pub rows: Option<usize>,
    /// The engine cannot read the metaconfig, and needs this to spread a fleet over a window.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub frequency_minutes: Option<u32>,
    /// Whether it has `removed = "revert"`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reverts: bool,
    /// The window for which an undoing waits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub window: Option<wire::Expr>,
    /// What the engine takes for a property that the document leaves out, by class and then by property.
    pub defaults: BTreeMap<String, BTreeMap<String, wire::Value>>,
    /// The key in the root MOF and the position of each resource that only the agent can run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub agent_only: Vec<(String, usize)>,
}

impl Index {
    pub fn read(bytes: &[u8]) -> Result<Index, ReadError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let invalid = |error: serde_json::Error| ReadError::invalid(INDEX_FILE, error);
        match serde_json::from_slice::<Versioned>(bytes).map_err(invalid)?.format {
            1..=FORMAT => serde_json::from_slice(bytes).map_err(invalid),
            found => Err(ReadError::Format { found }),
        }
    }
}
