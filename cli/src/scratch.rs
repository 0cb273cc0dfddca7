//! Temporary folders for the programs that dscc starts.

use std::io;

use tempfile::TempDir;

/// A temporary folder that only this user can enter.
pub fn private_folder() -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("dscc-").rand_bytes(16).tempdir()
}
