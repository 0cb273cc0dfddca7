//! The types for accounts, logins and settings.

use super::Builtin;

pub(super) fn all() -> Vec<Builtin> {
    Vec::new()
}
