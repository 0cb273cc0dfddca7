//! The names that the writer, the reader and the generated classes agree on.
//!
//! Every class and property has a prefix, because MOF and PowerShell reserve many plain words.

/// The version of what a package stores. dscc writes this one, and reads every earlier one too.
pub const FORMAT: u32 = 2;

/// What a parameter's property holds until Azure binds it.
pub const UNBOUND: &str = "<dscc: not bound>";

pub const MODULE_NAME: &str = "DsccResources";

/// Files of the generated module.
pub const INDEX_FILE: &str = "dscc.json";
/// The MOF that the engine reads. A second `*.mof` would confuse the agent.
pub const ENGINE_DOCUMENT: &str = "configuration.txt";
pub const CONTENT_FOLDER: &str = "files";

/// A built-in's class is this and its name.
pub const PREFIX: &str = "Dscc";
/// Starts the names that users chose: properties, parameters, and the classes of types that are not built in.
pub const USER_PREFIX: &str = "Dscc_";

/// In format 1, each parameter was an instance of this class.
pub const PARAMETER_CLASS: &str = "DsccParameter";
pub const PARAMETERS_KEY: &str = "policy-parameters";
pub const VERIFY_CLASS: &str = "DsccVerify";
/// The last instance's key is this and the package's digest.
pub const VERIFY_PREFIX: &str = "all-resources-";

pub const KEY: &str = "DsccKey";
/// Left out when it equals the key.
pub const ID: &str = "DsccId";
pub const TITLE: &str = "DsccTitle";
/// In the engine's document, the key of the row that shows the resource.
pub const ROW: &str = "DsccRow";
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
