//! No archive gives more bytes than its budget.

use std::fs::File;
use std::io::{Read, Write};

use rustix::fs::{MemfdFlags, memfd_create};

use super::member::{Budget, Member, Visitor, read_some};
use super::tar::BLOCK;
use crate::prelude::provider::Result;

pub fn tar(input: &[u8]) {
    // A changed header seldom gets past its checksum.
    let mut input = input.to_vec();
    for header in input.chunks_exact_mut(BLOCK as usize).filter(|block| block[257..].starts_with(b"ustar")) {
        header[148..156].fill(b' ');
        let sum: u32 = header.iter().copied().map(u32::from).sum();
        header[148..154].copy_from_slice(format!("{sum:06o}").as_bytes());
    }
    within_budget(|budget, visit| super::tar::read(&mut &input[..], budget, visit));
}

pub fn zip(input: &[u8]) {
    let [mut archive, spare] =
        [(); 2].map(|()| File::from(memfd_create("zip", MemfdFlags::CLOEXEC).unwrap()));
    archive.write_all(input).unwrap();
    within_budget(|budget, visit| super::zip::read(&archive, input.len() as u64, spare, budget, visit));
}

fn within_budget(read: impl FnOnce(&mut Budget, Visitor) -> Result<()>) {
    let mut total = 0;
    let _ = read(&mut Budget::new(0, Some(1)), &mut |_: Member, content: &mut dyn Read| {
        total += read_some(content, u64::MAX)?.len();
        Ok(())
    });
    assert!(total <= 1 << 20);
}
