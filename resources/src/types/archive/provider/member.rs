//! What the readers of tar and zip have in common.

use std::io::Read;

use dscc_host::{Error, Result};

/// With the folders that their names imply.
pub const MOST_MEMBERS: usize = 200_000;
pub const LONGEST_NAME: usize = 4095;

/// One entry of an archive. Nothing in it has been checked.
pub struct Member {
    pub name: Vec<u8>,
    pub kind: Kind,
    pub mode: u32,
    /// Seconds since 1970.
    pub modified: Option<u64>,
}

pub enum Kind {
    File,
    Folder,
    Link(Vec<u8>),
    HardLink(Vec<u8>),
    /// It completes "… is".
    Refused(&'static str),
}

/// Takes each member, with a file's content.
pub type Visitor<'a> = &'a mut dyn FnMut(Member, &mut dyn Read) -> Result<()>;

/// How many bytes an archive may unpack to. Sizes are counted as they are declared, before anything is read.
pub struct Budget {
    most: u64,
    spent: u64,
}

impl Budget {
    pub fn new(archive_size: u64, max_mib: Option<i64>) -> Self {
        let most = max_mib.map_or(archive_size.saturating_mul(100).max(256 << 20), |mib| (mib as u64) << 20);
        Self { most, spent: 0 }
    }

    pub fn spend(&mut self, bytes: u64) -> Result<()> {
        self.spent = self.spent.saturating_add(bytes);
        if self.spent <= self.most {
            return Ok(());
        }
        let most = self.most >> 20;
        Err(Error::new(format!("it unpacks to more than {most} MiB; if that is right, raise `max_mib`")))
    }
}

pub fn damaged() -> Error {
    Error::new("it is damaged or cut short")
}

pub fn too_many() -> Error {
    Error::new(format!("it has more than {MOST_MEMBERS} files and folders"))
}

pub fn unreadable(cause: std::io::Error) -> Error {
    Error::io("read", "it", cause)
}

/// Up to `most` bytes.
pub fn read_some(input: &mut dyn Read, most: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(most).read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(bytes)
}

/// Gives `read` the next `size` bytes, and passes over those that it leaves.
pub fn with_next(
    input: &mut dyn Read,
    size: u64,
    read: &mut dyn FnMut(&mut dyn Read) -> Result<()>,
) -> Result<()> {
    let mut part = input.take(size);
    read(&mut part)?;
    while part.limit() > 0 {
        if read_some(&mut part, 64 << 10)?.is_empty() {
            return Err(damaged());
        }
    }
    Ok(())
}
