//! A module's `.psd1`.

use std::fmt;

use super::syntax::{self, Data};
use super::{Files, ModuleError, source_text, strip_ending};

/// `Name/1.2.0/Name.psd1` is the deepest that a manifest is looked for.
const MAX_FOLDERS: usize = 2;

pub(super) struct Manifest {
    /// Empty, or ending in `/`.
    pub folder: String,
    pub name: String,
    pub version: String,
    /// The root module and the nested ones, where PowerShell looks for classes.
    pub scripts: Vec<String>,
    /// Names, or patterns with a `*`.
    pub exports: Vec<String>,
    pub requires: Vec<Requirement>,
}

/// An entry of `RequiredModules`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Requirement {
    pub name: String,
    pub at_least: Option<String>,
    /// May end in `*`.
    pub at_most: Option<String>,
}

impl Requirement {
    pub fn accepts(&self, version: &str) -> bool {
        self.at_least.as_ref().is_none_or(|least| numbers(least) <= numbers(version))
            && self.at_most.as_ref().is_none_or(|most| numbers(version) <= numbers(most))
    }

    fn read(data: &Data) -> Option<Requirement> {
        let field = |name| data.get(name).and_then(Data::text).map(str::to_owned);
        let name = data.text().map(str::to_owned).or_else(|| field("ModuleName"))?;
        let exactly = field("RequiredVersion");
        let at_least = exactly.clone().or_else(|| field("ModuleVersion"));
        Some(Requirement { name, at_least, at_most: exactly.or_else(|| field("MaximumVersion")) })
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.name;
        match (&self.at_least, &self.at_most) {
            (None, None) => f.write_str(name),
            (Some(least), None) => write!(f, "{name} {least} or later"),
            (None, Some(most)) => write!(f, "{name} {most} or earlier"),
            (Some(least), Some(most)) if least == most => write!(f, "{name} {least}"),
            (Some(least), Some(most)) => write!(f, "{name} {least} to {most}"),
        }
    }
}

fn numbers(version: &str) -> [u64; 4] {
    let mut parts =
        version.split('.').map(|part| if part == "*" { u64::MAX } else { part.parse().unwrap_or(0) });
    std::array::from_fn(|_| parts.next().unwrap_or(0))
}

/// The one manifest that lies nearest to the top.
pub(super) fn find(files: &Files) -> Result<Manifest, ModuleError> {
    for depth in 0..=MAX_FOLDERS {
        let mut found = Vec::new();
        let mut unreadable = None;
        for (path, bytes) in files.iter().filter(|(path, _)| could_be_manifest(path, depth)) {
            match read(path, bytes) {
                Ok(manifest) => found.extend(manifest.map(|manifest| (path.clone(), manifest))),
                Err(error) => unreadable = Some(error),
            }
        }
        if found.len() > 1 {
            return Err(ModuleError::SeveralManifests {
                paths: found.into_iter().map(|(path, _)| path).collect(),
            });
        }
        if let Some(result) = found.pop().map(|(_, manifest)| Ok(manifest)).or(unreadable.map(Err)) {
            return result;
        }
    }
    Err(ModuleError::NoManifest)
}

/// Below the top, only in a folder named for the module or for a version.
fn could_be_manifest(path: &str, depth: usize) -> bool {
    let Some(stem) = strip_ending(path, ".psd1") else { return false };
    let mut parts = stem.rsplit('/');
    let name = parts.next().unwrap_or_default();
    stem.matches('/').count() == depth
        && parts.all(|folder| folder.eq_ignore_ascii_case(name) || is_version(folder))
}

fn is_version(text: &str) -> bool {
    (2..=4).contains(&text.split('.').count()) && text.split('.').all(|part| part.parse::<u32>().is_ok())
}

/// `None` for a data file that is no manifest.
fn read(path: &str, bytes: &[u8]) -> Result<Option<Manifest>, ModuleError> {
    let data = syntax::manifest(&source_text(path, bytes)?);
    let data = data.map_err(|place| ModuleError::PowerShell { file: path.into(), place })?;
    let Some(version) = data.get("ModuleVersion") else { return Ok(None) };
    let version = version.text().map(str::trim).filter(|version| is_version(version));
    let version = version
        .ok_or_else(|| ModuleError::invalid(path, "`ModuleVersion` is not a version such as '1.2.0'"))?;

    let items = |key| data.get(key).map_or(&[][..], Data::items);
    let texts = |key| items(key).iter().filter_map(Data::text).map(str::to_owned);
    let requires: Option<Vec<_>> = items("RequiredModules").iter().map(Requirement::read).collect();
    let computed = || ModuleError::invalid(path, "`RequiredModules` is computed; it must be names or tables");
    let (folder, file) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    Ok(Some(Manifest {
        folder: folder.into(),
        name: file[..file.len() - ".psd1".len()].into(),
        version: version.into(),
        scripts: ["RootModule", "ModuleToProcess", "NestedModules"].into_iter().flat_map(texts).collect(),
        exports: texts("DscResourcesToExport").collect(),
        requires: requires.ok_or_else(computed)?,
    }))
}
