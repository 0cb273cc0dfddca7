//! The versioned JSON file of the generated module: what belongs to no instance of ours.

use std::collections::BTreeMap;
use std::sync::Arc;

use dscc_model::{FORMAT, Parameter, Platform, ScriptType, dsc};
use serde::{Deserialize, Serialize};

use crate::ReadError;
use crate::extras::Extras;
use crate::layout::INDEX_FILE;

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Index {
    pub format: u32,
    pub name: String,
    pub version: String,
    pub platform: Platform,
    pub description: Option<String>,
    pub parameters: Vec<IndexedParameter>,
    /// Tells a whole document from one that has lost an instance.
    pub resource_count: usize,
    /// By class.
    pub script_types: BTreeMap<String, Arc<ScriptType>>,
    pub imported_types: Vec<Arc<dsc::ResourceType>>,
    /// Names and versions.
    pub modules: Vec<(String, String)>,
    /// By key. An imported class has no property that could hold them.
    pub imported_extras: BTreeMap<String, Extras>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct IndexedParameter {
    pub declaration: Parameter,
    /// `ResourceID;Property`.
    pub target: String,
}

impl Index {
    pub fn read(bytes: &[u8]) -> Result<Index, ReadError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let invalid = |error: serde_json::Error| ReadError::invalid(INDEX_FILE, error);
        match serde_json::from_slice::<Versioned>(bytes).map_err(invalid)?.format {
            FORMAT => serde_json::from_slice(bytes).map_err(invalid),
            found => Err(ReadError::Format { found }),
        }
    }
}
