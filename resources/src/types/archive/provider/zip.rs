//! Reads zip. Its members are packed as gzip's are, so they are handed to one `gzip`, which also checks their sums.
//! That keeps a decompressor out of the engine, and needs no `unzip`, which few servers have.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, SeekFrom, Write};

use dscc_host::{Error, Program, Result};

use super::member::{
    Budget, Kind, LONGEST_NAME, MOST_MEMBERS, Member, Visitor, damaged, read_some, too_many, unreadable,
    with_next,
};

const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3];
const LARGEST_STORED_BLOCK: u64 = 0xffff;
/// In a field of four bytes, it says that the value is in the zip64 extension.
const ELSEWHERE: u64 = 0xffff_ffff;

struct Entry {
    member: Member,
    is_deflated: bool,
    checksum: u32,
    size: u64,
    packed_size: u64,
    offset: u64,
}

/// `spare` is an empty file to work in.
pub fn read(archive: &File, length: u64, mut spare: File, budget: &mut Budget, visit: Visitor) -> Result<()> {
    let mut entries = directory(archive, length)?;
    let mut packed = 0_u64;
    for entry in &entries {
        budget.spend(entry.size)?;
        packed = packed.saturating_add(entry.packed_size);
    }
    // Members that overlap are one way to make a bomb.
    if packed > length {
        return Err(damaged());
    }
    let mut output = BufWriter::new(&spare);
    entries.iter().try_for_each(|entry| entry.write_as_gzip(archive, &mut output))?;
    output.flush().map_err(unwritable)?;
    drop(output);
    spare.rewind().map_err(unreadable)?;
    if entries.is_empty() {
        return Ok(());
    }
    Program::new("gzip").arg("-dc").filter(spare, &mut |input| {
        for Entry { member, size, .. } in entries.drain(..) {
            let mut member = Some(member);
            with_next(input, size, &mut |content| {
                let Some(mut member) = member.take() else { return Ok(()) };
                if let Kind::Link(target) = &mut member.kind {
                    *target = read_some(content, LONGEST_NAME as u64 + 1)?;
                }
                visit(member, content)
            })?;
        }
        if read_some(input, 1)?.is_empty() { Ok(()) } else { Err(damaged()) }
    })
}

fn unwritable(cause: std::io::Error) -> Error {
    Error::io("write", "a working copy", cause)
}

/// The little-endian number at `at`.
fn field(bytes: &[u8], at: usize, length: usize) -> Result<u64> {
    let bytes = bytes.get(at..at + length).ok_or_else(damaged)?;
    Ok(bytes.iter().rev().fold(0, |sum, byte| sum << 8 | u64::from(*byte)))
}

fn read_at(mut archive: &File, offset: u64, most: u64) -> Result<Vec<u8>> {
    archive.seek(SeekFrom::Start(offset)).map_err(|_| damaged())?;
    read_some(&mut archive, most)
}

fn directory(mut archive: &File, length: u64) -> Result<Vec<Entry>> {
    // The end record, its comment, and the pointer to zip64's record that may come before it.
    const LONGEST_END: u64 = 22 + 0xffff + 20;
    let tail = read_at(archive, length.saturating_sub(LONGEST_END), LONGEST_END)?;
    let end = tail.windows(22).rposition(|it| it.starts_with(b"PK\x05\x06")).ok_or_else(damaged)?;
    let (mut count, mut start) = (field(&tail, end + 10, 2)?, field(&tail, end + 16, 4)?);
    if end >= 20 && tail[end - 20..].starts_with(b"PK\x06\x07") {
        let record = read_at(archive, field(&tail, end - 12, 8)?, 56)?;
        (count, start) = (field(&record, 32, 8)?, field(&record, 48, 8)?);
    }
    if count > MOST_MEMBERS as u64 {
        return Err(too_many());
    }
    archive.seek(SeekFrom::Start(start)).map_err(|_| damaged())?;
    let (mut input, mut entries) = (BufReader::new(archive), Vec::new());
    // Some programs let the count wrap round, so the list is read to its end.
    loop {
        let header = read_some(&mut input, 46)?;
        if !header.starts_with(b"PK\x01\x02") {
            return if (entries.len() as u64) < count { Err(damaged()) } else { Ok(entries) };
        }
        if entries.len() == MOST_MEMBERS {
            return Err(too_many());
        }
        entries.push(Entry::read(&header, &mut input)?);
    }
}

impl Entry {
    fn read(header: &[u8], input: &mut dyn Read) -> Result<Self> {
        let mut name = read_some(input, field(header, 28, 2)?)?;
        let extras = read_some(input, field(header, 30, 2)?)?;
        read_some(input, field(header, 32, 2)?)?;
        let method = field(header, 10, 2)?;
        if field(header, 8, 2)? & 1 != 0 {
            return Err(Error::new("it is encrypted"));
        }
        if method != 0 && method != 8 {
            return Err(Error::new(format!(
                "it is packed with zip's method {method}, and only deflate is read"
            )));
        }
        let mut wide = [field(header, 24, 4)?, field(header, 20, 4)?, field(header, 42, 4)?];
        let mut at = 0;
        while at + 4 <= extras.len() {
            if field(&extras, at, 2)? == 1 {
                for (index, value) in wide.iter_mut().filter(|value| **value == ELSEWHERE).enumerate() {
                    *value = field(&extras, at + 4 + 8 * index, 8)?;
                }
            }
            at += 4 + field(&extras, at + 2, 2)? as usize;
        }
        // Made on Unix or on macOS.
        let is_unix = matches!(field(header, 5, 1)?, 3 | 19);
        if !is_unix {
            name.iter_mut().filter(|byte| **byte == b'\\').for_each(|byte| *byte = b'/');
        }
        let mode = if is_unix { field(header, 40, 2)? as u32 } else { 0 };
        let (kind, usual_mode) = match mode & 0o170_000 {
            _ if name.ends_with(b"/") => (Kind::Folder, 0o755),
            0o040_000 => (Kind::Folder, 0o755),
            0o120_000 => (Kind::Link(Vec::new()), 0),
            0o060_000 | 0o020_000 | 0o140_000 => (Kind::Refused("a device or another special file"), 0),
            // `zip` marks what it read from a pipe as one.
            _ => (Kind::File, 0o644),
        };
        let member =
            Member { name, kind, mode: if mode & 0o777 == 0 { usual_mode } else { mode }, modified: None };
        let [size, packed_size, offset] = wide;
        let is_deflated = method == 8 && packed_size > 0;
        Ok(Self { member, is_deflated, checksum: field(header, 16, 4)? as u32, size, packed_size, offset })
    }

    fn write_as_gzip(&self, mut archive: &File, output: &mut dyn Write) -> Result<()> {
        let local = read_at(archive, self.offset, 30)?;
        if !local.starts_with(b"PK\x03\x04") {
            return Err(damaged());
        }
        read_some(&mut archive, field(&local, 26, 2)? + field(&local, 28, 2)?)?;
        let mut write = |bytes: &[u8]| output.write_all(bytes).map_err(unwritable);
        write(&GZIP_HEADER)?;
        let mut left = self.packed_size;
        loop {
            let block = read_some(&mut archive, left.min(LARGEST_STORED_BLOCK))?;
            if block.is_empty() && left > 0 {
                return Err(damaged());
            }
            left -= block.len() as u64;
            if !self.is_deflated {
                // Deflate's header for a block that is not packed.
                let [low, high] = (block.len() as u16).to_le_bytes();
                write(&[u8::from(left == 0), low, high, !low, !high])?;
            }
            write(&block)?;
            if left == 0 {
                break;
            }
        }
        write(&self.checksum.to_le_bytes())?;
        write(&(self.size as u32).to_le_bytes())
    }
}
