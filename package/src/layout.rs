//! The names that the writer, the reader and the generated classes agree on.
//!
//! Every class and property has a prefix, because MOF and PowerShell reserve many plain words.

/// What a parameter's instance holds until Azure binds it.
pub const UNBOUND: &str = "<dscc: not bound>";

/// Files of the generated module.
pub const INDEX_FILE: &str = "dscc.json";
/// The agent may move the root MOF. A second `*.mof` would confuse it.
pub const DOCUMENT_COPY: &str = "configuration.txt";
pub const CONTENT_FOLDER: &str = "files";

/// A built-in's class is this and its name.
pub const PREFIX: &str = "Dscc";
/// Starts the names that users chose: properties, and the classes of their own types.
pub const USER_PREFIX: &str = "Dscc_";

pub const PARAMETER_CLASS: &str = "DsccParameter";
pub const VERIFY_CLASS: &str = "DsccVerify";
/// Stands in for a waived resource that runs without the engine.
pub const WAIVED_CLASS: &str = "DsccWaived";

pub const KEY: &str = "DsccKey";
/// Left out when it equals the key.
pub const ID: &str = "DsccId";
pub const TITLE: &str = "DsccTitle";
pub const JSON: &str = "DsccJson";

/// What every DSC instance may have besides its class's own properties.
pub const STANDARD_PROPERTIES: [&str; 6] =
    ["ResourceID", "ModuleName", "ModuleVersion", "ConfigurationName", "DependsOn", "SourceInfo"];

pub fn is_standard(property: &str) -> bool {
    STANDARD_PROPERTIES.iter().any(|standard| standard.eq_ignore_ascii_case(property))
}

/// Splits `[Type]name`. Microsoft's own baselines have ids without a type.
pub fn split_resource_id(resource_id: &str) -> (Option<&str>, &str) {
    match resource_id.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((kind, name)) => (Some(kind), name),
        None => (None, resource_id),
    }
}
