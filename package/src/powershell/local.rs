//! What a local run puts into a folder for PowerShell.

use std::borrow::Cow;

use dscc_model::Configuration;

use super::{runner_files, shipped};
use crate::ZipError;
use crate::archive::Archive;

/// The script, among [`local_files`], that answers requests. It documents its protocol.
pub const LOCAL_RUNNER: &str = "Local.ps1";

/// Paths, all safe to join to a folder, with their content. They are laid out as in a package.
pub fn local_files(configuration: &Configuration) -> Result<Vec<(String, Cow<'_, [u8]>)>, ZipError> {
    let own = runner_files(configuration)
        .into_iter()
        .chain([(LOCAL_RUNNER.into(), shipped(include_str!("Local.ps1")))]);
    let own = own.map(|(path, text)| (path, text.into_bytes().into()));
    let files: Vec<(String, Cow<[u8]>)> =
        own.chain(super::bundled_files(configuration).map(|(path, bytes)| (path, bytes.into()))).collect();
    Archive::check(files.iter().map(|(path, bytes)| (path.as_str(), bytes.len() as u64)))?;
    Ok(files)
}
