//! Reads tar, in its old, ustar, GNU and pax forms.

use std::io::Read;

use dscc_host::{Error, Result};

use super::member::{Budget, Kind, Member, Visitor, damaged, read_some, with_next};

pub const BLOCK: u64 = 512;
const LARGEST_EXTENSION: u64 = 1 << 20;

/// What the headers before a member's own say about it.
#[derive(Default)]
struct Extension {
    name: Option<Vec<u8>>,
    target: Option<Vec<u8>>,
    size: Option<u64>,
    is_sparse: bool,
}

pub fn is_header(block: &[u8]) -> bool {
    // The checksum counts its own field as blanks.
    let sum = |bytes: &[u8]| bytes.iter().map(|byte| u64::from(*byte)).sum::<u64>();
    block.len() == BLOCK as usize
        && number(&block[148..156]) == Some(sum(block) - sum(&block[148..156]) + 8 * 32)
}

pub fn read(input: &mut dyn Read, budget: &mut Budget, visit: Visitor) -> Result<()> {
    let (mut extension, mut is_first) = (Extension::default(), true);
    loop {
        let header = read_some(input, BLOCK)?;
        if header.iter().all(|byte| *byte == 0) {
            break;
        }
        if !is_header(&header) {
            return Err(if is_first {
                Error::new("it is neither a tar nor a zip archive")
            } else {
                damaged()
            });
        }
        is_first = false;
        let mut size = number(&header[124..136]).ok_or_else(damaged)?;
        match header[156] {
            flag @ (b'L' | b'K' | b'x' | b'g' | b'V') => {
                budget.spend(size.saturating_add(BLOCK))?;
                let data = read_some(input, size.min(LARGEST_EXTENSION))?;
                if data.len() as u64 != size {
                    return Err(damaged());
                }
                match flag {
                    b'L' => extension.name = Some(until_nul(&data).into()),
                    b'K' => extension.target = Some(until_nul(&data).into()),
                    b'x' => extension.read_pax(&data).ok_or_else(damaged)?,
                    _ => {}
                }
            }
            flag => {
                let extension = std::mem::take(&mut extension);
                // These have no content, whatever size they give.
                size = if matches!(flag, b'1' | b'5') { 0 } else { extension.size.unwrap_or(size) };
                budget.spend(size.saturating_add(BLOCK))?;
                let mut member = Some(member(&header, extension)?);
                with_next(input, size, &mut |content| member.take().map_or(Ok(()), |it| visit(it, content)))?;
            }
        }
        with_next(input, size.next_multiple_of(BLOCK) - size, &mut |_| Ok(()))?;
    }
    // A decompressor checks its sum only at the very end.
    loop {
        match read_some(input, 64 << 10)?.len() {
            0 => return Ok(()),
            length => budget.spend(length as u64)?,
        }
    }
}

fn member(header: &[u8], extension: Extension) -> Result<Member> {
    let name = extension.name.unwrap_or_else(|| match (&header[257..263], until_nul(&header[345..500])) {
        (b"ustar\0", prefix @ [_, ..]) => [prefix, b"/", until_nul(&header[..100])].concat(),
        _ => until_nul(&header[..100]).into(),
    });
    let target = extension.target.unwrap_or_else(|| until_nul(&header[157..257]).into());
    let kind = match if extension.is_sparse { b'S' } else { header[156] } {
        0 | b'0' | b'7' if !name.ends_with(b"/") => Kind::File,
        0 | b'0' | b'5' | b'7' => Kind::Folder,
        b'1' => Kind::HardLink(target),
        b'2' => Kind::Link(target),
        b'S' => Kind::Refused("a sparse file; make the archive without `--sparse`"),
        _ => Kind::Refused("a device, a pipe or another special file"),
    };
    let mode = number(&header[100..108]).ok_or_else(damaged)? as u32;
    Ok(Member { name, kind, mode, modified: number(&header[136..148]) })
}

impl Extension {
    /// Each record is "LENGTH key=value\n", where the length counts all of it.
    fn read_pax(&mut self, mut data: &[u8]) -> Option<()> {
        let decimal = |digits: &[u8]| str::from_utf8(digits).ok()?.parse::<u64>().ok();
        while !data.is_empty() {
            let blank = data.iter().position(|byte| *byte == b' ')?;
            let (record, rest) = data.split_at_checked(usize::try_from(decimal(&data[..blank])?).ok()?)?;
            let record = record.get(blank + 1..)?.strip_suffix(b"\n")?;
            let (key, value) = record.split_at(record.iter().position(|byte| *byte == b'=')? + 1);
            match key {
                b"path=" => self.name = Some(value.into()),
                b"linkpath=" => self.target = Some(value.into()),
                b"size=" => self.size = Some(decimal(value)?),
                _ => self.is_sparse |= key.starts_with(b"GNU.sparse."),
            }
            data = rest;
        }
        Some(())
    }
}

fn until_nul(field: &[u8]) -> &[u8] {
    field.split(|byte| *byte == 0).next().unwrap_or_default()
}

/// Octal digits, or after a first byte of 0x80, big-endian bytes.
fn number(field: &[u8]) -> Option<u64> {
    if let [0x80, bytes @ ..] = field {
        return bytes.iter().try_fold(0_u64, |sum, byte| Some(sum.checked_mul(256)? + u64::from(*byte)));
    }
    match str::from_utf8(until_nul(field)).ok()?.trim() {
        "" => Some(0),
        digits => u64::from_str_radix(digits, 8).ok(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(dscc_testkit::seeded(512))]

        #[test]
        fn no_header_gets_more_read_than_the_budget(
            flag in proptest::sample::select(&b"0125LKxgS"[..]),
            size in prop_oneof![0..2000_u64, any::<u64>()],
            data in "([0-9]{1,2} (path|size)?=?[0-9a]{0,4}\n?){0,3}",
        ) {
            let mut header = [0; BLOCK as usize];
            (header[0], header[124], header[156]) = (b'a', 0x80, flag);
            header[128..136].copy_from_slice(&size.to_be_bytes());
            let sum = header.iter().map(|byte| u32::from(*byte)).sum::<u32>() + 8 * 32;
            header[148..154].copy_from_slice(format!("{sum:06o}").as_bytes());
            let mut endless = header.chain(data.as_bytes()).chain(std::io::repeat(0)).take(u64::MAX);
            let outcome = read(&mut endless, &mut Budget::new(0, Some(1)), &mut |_, _| Ok(()));
            prop_assert!(outcome.is_err() && u64::MAX - endless.limit() < 2 << 20);
        }
    }
}
