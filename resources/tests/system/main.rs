//! The declarations of the package, service and kernel types, and the spellings that they share.

mod audit_rules;
mod declarations;
mod mount_options;
