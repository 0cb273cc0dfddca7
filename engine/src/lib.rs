//! The program inside a Linux package: the run loop, driven one call at a time by Azure's agent.
//!
//! - Every request gets one reply line with at least one reason, whatever goes wrong.
//! - Calls may come in any order, and each from a new process: what must outlive one is on disk.

mod calls;
mod memory;
mod protocol;

use std::io::{self, BufRead, Write};
use std::path::Path;

use calls::Calls;
use protocol::{Reply, Request};

/// Answers requests for the package whose generated module is in `module`.
pub fn serve(module: &Path, input: impl BufRead, mut output: impl Write) -> io::Result<()> {
    let contents =
        dscc_package::read_unpacked(module).map_err(|cause| format!("cannot read the package: {cause}"));
    let mut calls =
        contents.as_ref().map_err(String::clone).and_then(|contents| Calls::new(contents, module));
    for line in input.lines() {
        let line = line?;
        let reply = calls
            .as_mut()
            .map_err(|cause| cause.clone())
            .and_then(|calls| calls.answer(&Request::parse(&line)?));
        output.write_all(reply.unwrap_or_else(|cause| Reply::unknown(&cause)).line().as_bytes())?;
        output.flush()?;
    }
    Ok(())
}
