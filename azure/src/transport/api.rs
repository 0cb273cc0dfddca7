//! The version of each Azure API that dscc speaks.

pub const POLICY: &str = "2023-04-01";
/// Exemptions have no stable version.
pub const EXEMPTIONS: &str = "2022-07-01-preview";
pub const ROLES: &str = "2022-04-01";
pub const REMEDIATIONS: &str = "2021-10-01";
pub const POLICY_STATES: &str = "2019-10-01";
pub const GUEST_ASSIGNMENTS: &str = "2024-04-05";
pub const GRAPH: &str = "2022-10-01";
pub const IDENTITIES: &str = "2023-01-31";
pub const RESOURCES: &str = "2021-04-01";
pub const MANAGEMENT_GROUPS: &str = "2020-05-01";
pub const LOCKS: &str = "2016-09-01";
pub const VIRTUAL_MACHINES: &str = "2023-03-01";
pub const ARC_MACHINES: &str = "2022-12-27";
pub const STORAGE_ACCOUNTS: &str = "2023-01-01";
