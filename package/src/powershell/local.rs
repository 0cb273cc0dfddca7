//! What a local run puts into a folder for PowerShell.

use std::borrow::Cow;

use dscc_model::Configuration;

use super::{RUNNER_FILES, shipped};
use crate::ZipError;
use crate::archive::Archive;
use crate::encode::{in_module, users_code};

/// The script, among [`local_files`], that answers requests. It documents its protocol.
pub const LOCAL_RUNNER: &str = "Local.ps1";

/// A path that is safe to join to a folder, and the file's content.
pub type LocalFile<'a> = (String, Cow<'a, [u8]>);

/// The scripts and modules, laid out as in a package.
pub fn local_files(configuration: &Configuration) -> Result<Vec<LocalFile<'_>>, ZipError> {
    let runner = shipped(RUNNER_FILES).into_iter().map(|(name, text)| (in_module(&name), text));
    let own = runner.chain(shipped([(LOCAL_RUNNER, include_str!("Local.ps1"))]));
    let mut files: Vec<LocalFile> = own.map(|(path, text)| (path, text.into_bytes().into())).collect();
    files.extend(users_code(configuration).into_iter().map(|(path, bytes)| (path, bytes.into())));
    Archive::check(files.iter().map(|(path, bytes)| (path.as_str(), bytes.len() as u64)))?;
    Ok(files)
}
