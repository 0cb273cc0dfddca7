//! Existing PowerShell DSC modules and their resources.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::Property;

/// A module that a package bundles as it is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Module {
    pub name: String,
    pub version: String,
    /// By path inside the module, with `/` between folders.
    pub files: BTreeMap<String, Arc<[u8]>>,
}

/// One resource type of a module.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ResourceType {
    /// What users write, such as `Registry`.
    pub friendly_name: String,
    /// What the MOF says, such as `MSFT_RegistryResource`.
    pub class_name: String,
    pub module_name: String,
    pub module_version: String,
    /// Those that can be set. An embedded instance is a record.
    pub properties: Vec<Property>,
}
