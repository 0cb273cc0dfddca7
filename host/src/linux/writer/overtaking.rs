//! Noticing that another program has written to a file between our reading it and our replacing it.

use std::fs::File;
use std::io::{Seek, SeekFrom};

use rustix::fs;
use rustix::fs::{Mode, OFlags};

use super::Writer;
use crate::machine::Metadata;
use crate::machine::place::Place;
use crate::{Error, Result};

const ATTEMPTS: u32 = 5;

impl Writer<'_> {
    /// Runs a Set, and runs it again from a fresh reading if another program's write has overtaken it.
    pub fn attempt(&self, mut set: impl FnMut() -> Result<()>) -> Result<()> {
        for _ in 1..ATTEMPTS {
            let outcome = set();
            if !self.was_overtaken.take() {
                return outcome;
            }
            self.forget_everything();
        }
        set()
    }

    /// Refuses to go on unless `target` is still what the new content was made from.
    pub(super) fn check_unchanged(&self, target: &Place, basis: Option<Metadata>) -> Result<()> {
        if target.metadata()? == basis {
            return Ok(());
        }
        self.was_overtaken.set(true);
        Err(Error::new(format!("another program keeps changing {}, so it is left as it is", target.path())))
    }

    /// A program that opened the old file just before the rename has appended to that one. Its text moves over.
    pub(super) fn carry_over_appended(&self, target: &Place, mut old: &File, found: &Metadata) -> Result<()> {
        if Metadata::of(old, &target.path())?.size <= found.size {
            return Ok(());
        }
        let mut append = || {
            let flags =
                OFlags::WRONLY | OFlags::APPEND | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
            let mut new = File::from(fs::openat(&target.folder.fd, target.os_name(), flags, Mode::empty())?);
            old.seek(SeekFrom::Start(found.size))?;
            std::io::copy(&mut old, &mut new)
        };
        append().map(drop).map_err(|cause| target.error("keep another program's addition to", cause))
    }
}
