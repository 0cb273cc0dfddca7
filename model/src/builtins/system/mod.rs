//! The types for packages, services and the kernel.

use super::Builtin;

pub(super) fn all() -> Vec<Builtin> {
    Vec::new()
}
