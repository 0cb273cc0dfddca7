//! What the Windows providers share.

pub(crate) mod relapses;

use std::ops::Range;

use dscc_host::machine::Metadata;
use dscc_host::writer::Attributes;
use dscc_host::{Error, Machine, Result, Writer};
use dscc_model::Findings;

use crate::providers::instance::Instance;

/// Whether every user can read the file at `path`. What cannot be told counts as private. The folders above it do not
/// count, since Windows lets every user pass through any.
pub fn is_public(machine: &Machine, path: &str) -> bool {
    let Ok(Some((place, found))) = machine.existing(path) else { return false };
    place.access(&found).is_ok_and(|access| access.is_public())
}

/// No program is known here that would pass over a file which is right.
pub(crate) fn judge_is_obeyed(
    _: &Machine,
    _: &Instance,
    _: (&str, Range<usize>),
    _: &mut Findings,
) -> Result<()> {
    Ok(())
}

pub(crate) fn have_it_read(_: &Writer, _: &str) -> Result<()> {
    Ok(())
}

/// Linux's owner, group and mode, for the providers that both platforms share. A build refuses them here.
#[derive(Clone, Copy)]
pub(crate) struct Ownership<'a> {
    pub owner: Option<&'a str>,
    pub group: Option<&'a str>,
    pub mode: Option<u32>,
}

impl Ownership<'_> {
    pub fn mode_of(_: &Metadata) -> Option<u32> {
        None
    }

    pub fn resolve(self, _: &Machine) -> Result<Attributes> {
        match (self.owner, self.group, self.mode) {
            (None, None, None) => Ok(Attributes::default()),
            _ => Err(Error::new("an owner, a group and a mode are only for Linux")),
        }
    }

    pub fn judge(self, machine: &Machine, _: &str, _: &Metadata, _: &mut Findings) -> Result<()> {
        self.resolve(machine).map(drop)
    }
}
