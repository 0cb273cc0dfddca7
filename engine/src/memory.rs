//! What one call must leave on disk for the next, which may come from another process.

use std::collections::BTreeMap;
use std::path::Path;

use dscc_model::{ResourceReport, text};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    /// The text that Azure bound to each parameter.
    pub parameters: BTreeMap<String, String>,
    pub setbacks: BTreeMap<String, ResourceReport>,
}

impl Memory {
    /// Two assignments of one package differ in their parameters, and in the folder that each is unpacked in.
    pub fn record_name(module: &Path) -> String {
        let folder = module.canonicalize().unwrap_or_else(|_| module.into());
        format!("agent/{}.json", &text::sha256(folder.as_os_str().as_encoded_bytes())[..16])
    }
}
