//! The names of the properties that mean the same in every type that has them, for the code that they share.

pub use dscc_model::conventions::{ACCEPT, STATE};

pub const EXCLUDES: &str = "excludes";
pub const FORMAT: &str = "format";
pub const GROUP: &str = "group";
pub const IF_MISSING: &str = "if_missing";
pub const INCLUDES: &str = "includes";
pub const INSERT_AFTER: &str = "insert_after";
pub const INSERT_BEFORE: &str = "insert_before";
pub const MATCH: &str = "match";
pub const MODE: &str = "mode";
pub const NAME: &str = "name";
pub const OWNER: &str = "owner";
pub const PATH: &str = "path";
pub const SHA256: &str = "sha256";
pub const UNLESS: &str = "unless";
pub const VALIDATE: &str = "validate";
pub const VALUE: &str = "value";
