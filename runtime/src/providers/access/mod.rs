//! The providers for accounts, logins and settings.

use crate::{Provider, Result, Writer};

pub(super) fn provider(_name: &str) -> Option<&'static dyn Provider> {
    None
}

/// Called before any resource replaces the file at `path` with a candidate (its path and bytes), or removes it.
pub(crate) fn guard(_writer: &Writer, _path: &str, _candidate: Option<(&str, &[u8])>) -> Result<()> {
    Ok(())
}
