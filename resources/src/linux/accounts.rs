//! What `User` and `Group` share.

use dscc_host::{Error, Program, Result, Writer};
use dscc_model::Findings;

use crate::declare::State;

/// Runs one of the account tools on a name.
pub(crate) fn run<S: AsRef<std::ffi::OsStr>>(
    writer: &Writer,
    tool: &str,
    options: impl IntoIterator<Item = S>,
    name: &str,
) -> Result<()> {
    writer.run(Program::new(tool).args(options).args(["--", name]))?.checked().map(drop)
}

pub(crate) fn not_local(sort: &str, name: &str) -> Error {
    Error::new(format!(
        "the {sort} {name} comes from a directory service, and only local accounts are managed"
    ))
}

pub(crate) fn judge_existence(account: &str, exists: bool, wanted: State, findings: &mut Findings) {
    let expected = if wanted.is_absent() { "absent" } else { "present" };
    findings.compare(account, "state", if exists { "present" } else { "absent" }, expected);
}
