//! What a local run puts into a folder for PowerShell.

use std::borrow::Cow;

use dscc_model::Configuration;

use super::{runner_files, shipped};
use crate::ZipError;
use crate::archive::Archive;

/// The script, among [`local_files`], that answers requests. It documents its protocol.
pub const LOCAL_RUNNER: &str = "Local.ps1";

/// A path that is safe to join to a folder, and the file's content.
pub type LocalFile<'a> = (String, Cow<'a, [u8]>);

/// The scripts and modules, laid out as in a package.
pub fn local_files(configuration: &Configuration) -> Result<Vec<LocalFile<'_>>, ZipError> {
    let own = runner_files(configuration)
        .into_iter()
        .chain([(LOCAL_RUNNER.into(), shipped(include_str!("Local.ps1")))]);
    let own = own.map(|(path, text)| (path, text.into_bytes().into()));
    let files: Vec<LocalFile> =
        own.chain(super::bundled_files(configuration).map(|(path, bytes)| (path, bytes.into()))).collect();
    Archive::check(files.iter().map(|(path, bytes)| (path.as_str(), bytes.len() as u64)))?;
    Ok(files)
}
