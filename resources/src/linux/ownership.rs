//! The owner, group and mode that a resource asks for.

use dscc_host::machine::Metadata;
use dscc_host::writer::Attributes;
use dscc_host::{Error, Machine, Result};
use dscc_model::{Findings, scalars};

/// `None` is not managed.
#[derive(Clone, Copy)]
pub struct Ownership<'a> {
    pub owner: Option<&'a str>,
    pub group: Option<&'a str>,
    pub mode: Option<u32>,
}

impl Ownership<'_> {
    pub fn mode_of(found: &Metadata) -> Option<u32> {
        Some(found.mode)
    }

    /// With ids in place of names. An account that does not exist is an error.
    pub fn resolve(self, machine: &Machine) -> Result<Attributes> {
        let missing = |sort: &str, name: &str| Error::new(format!("there is no {sort} `{name}`"));
        let uid = self.owner.map(|name| machine.uid(name)?.ok_or_else(|| missing("user", name)));
        let gid = self.group.map(|name| machine.gid(name)?.ok_or_else(|| missing("group", name)));
        Ok(Attributes { uid: uid.transpose()?, gid: gid.transpose()?, mode: self.mode })
    }

    pub fn judge(
        self,
        machine: &Machine,
        path: &str,
        found: &Metadata,
        findings: &mut Findings,
    ) -> Result<()> {
        // An id can have several names, so one that passes is shown as the source spells it.
        if let Some(owner) = self.owner {
            let passes = machine.uid(owner)? == Some(found.uid);
            let actual = if passes { owner.into() } else { machine.user_name(found.uid) };
            findings.judge(path, "owner", passes, actual, owner.to_owned());
        }
        if let Some(group) = self.group {
            let passes = machine.gid(group)? == Some(found.gid);
            let actual = if passes { group.into() } else { machine.group_name(found.gid) };
            findings.judge(path, "group", passes, actual, group.to_owned());
        }
        if let Some(mode) = self.mode {
            findings.compare(path, "mode", scalars::mode_text(found.mode), scalars::mode_text(mode));
        }
        Ok(())
    }
}
