//! What a reason may quote from a file.

use std::path::Path;

use dscc_host::Machine;
use dscc_model::credentials;

/// Whether a reason may quote `value`, which was found under `name` in the file at `path`. Many more people can
/// read a reason than a private file, so only what cannot be a secret leaves such a file.
pub fn may_quote(machine: &Machine, path: &str, name: &str, value: &str) -> bool {
    if credentials::is_credential(name, value) {
        return false;
    }
    credentials::is_harmless(value) || (!name.eq_ignore_ascii_case("key") && is_public(machine, path))
}

/// Whether every user can read the file at `path`. What cannot be told counts as private.
pub fn is_public(machine: &Machine, path: &str) -> bool {
    let allows = |path: &str, bit| machine.stat(path).ok().flatten().is_some_and(|it| it.mode & bit != 0);
    let Ok(path) = machine.real_path(path) else { return false };
    let mut folders = Path::new(&path).ancestors().skip(1).filter_map(Path::to_str);
    allows(&path, OTHERS_READ) && folders.all(|folder| allows(folder, OTHERS_ENTER))
}

const OTHERS_READ: u32 = 0o004;
const OTHERS_ENTER: u32 = 0o001;
