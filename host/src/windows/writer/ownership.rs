//! What a file has besides its content, and must have again when it is put back.

use serde::{Deserialize, Serialize};
use windows_sys::Win32::Storage::FileSystem::READ_CONTROL;
use windows_sys::Win32::System::SystemServices::ACCESS_SYSTEM_SECURITY;

use super::Replacement;
use crate::Result;
use crate::machine::Metadata;
use crate::machine::place::Place;
use crate::security::{self, Descriptor};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ownership {
    /// Its owner, its access control list and its audit entries.
    sddl: String,
    /// Such as read-only and hidden.
    flags: u32,
}

impl Ownership {
    pub(crate) fn at(place: &Place, found: &Metadata) -> Result<Self> {
        let sddl = security_of(place, found)?.to_sddl().map_err(|cause| place.error("inspect", cause))?;
        Ok(Self { sddl, flags: found.flags })
    }

    /// A file that is replaced keeps its owner and its permissions.
    pub(crate) fn is_kept(found: Option<&Metadata>, written: &Metadata) -> bool {
        found.is_some_and(|found| found.kind == written.kind)
    }

    /// How to put back the file that had it.
    pub fn replacement(&self) -> Replacement<'_> {
        Replacement { if_new: Some(self), ..Replacement::default() }
    }

    pub(super) fn for_new_file(&self, place: &Place) -> Result<(Descriptor, u32)> {
        enable_privileges();
        Ok((Descriptor::from_sddl(&self.sddl).map_err(|cause| place.error("write", cause))?, self.flags))
    }
}

/// Changes with any write to a file, and tells nothing of its content.
pub fn stamp(found: &Metadata) -> String {
    format!("{} {}", found.index, found.modified)
}

pub(super) fn security_of(place: &Place, found: &Metadata) -> Result<Descriptor> {
    let descriptor = if enable_privileges() {
        Descriptor::with_auditing(&place.open_with(READ_CONTROL | ACCESS_SYSTEM_SECURITY, found)?)
    } else {
        Descriptor::of(&place.open_with(READ_CONTROL, found)?)
    };
    descriptor.map_err(|cause| place.error("inspect", cause))
}

/// Giving a new file another owner takes the first, and audit entries the second. Administrators have both. Tells
/// whether the second is on.
fn enable_privileges() -> bool {
    let _ = security::enable_privilege("SeRestorePrivilege");
    security::enable_privilege("SeSecurityPrivilege").is_ok()
}
