//! What Azure accepts at most. Lengths are in characters.

/// The name of a definition, an exemption, or an assignment below a management group.
pub const NAME: usize = 64;
pub const MANAGEMENT_GROUP_ASSIGNMENT_NAME: usize = 24;
pub const DISPLAY_NAME: usize = 128;
pub const DESCRIPTION: usize = 512;
/// Each property of a `metadata` object.
pub const METADATA: usize = 1_024;
pub const CONTAINER_NAME: usize = 63;
/// Chosen so that a project's default container, `dscc-<project>-<hash>`, always fits.
pub const PROJECT_NAME: usize = 48;

/// In one definition, the standard ones included.
pub const PARAMETERS: usize = 20;
pub const DEFINITIONS_PER_SCOPE: usize = 500;
pub const ASSIGNMENTS_PER_SCOPE: usize = 200;
pub const EXEMPTIONS_PER_SCOPE: usize = 1_000;
pub const EXCLUDED_SCOPES: usize = 400;
pub const REQUEST_BYTES: usize = 1_048_576;
/// What one function in a policy rule may return.
pub const FUNCTION_RESULT: usize = 131_072;

pub const TAGS: usize = 50;
pub const TAG_NAME: usize = 512;
pub const TAG_VALUE: usize = 256;

/// Machines that one remediation task reaches.
pub const REMEDIATED_MACHINES: u32 = 50_000;
