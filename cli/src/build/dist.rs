//! Writing a build's files: all of them or none, and never touching a file that is not ours.

use std::collections::BTreeSet;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use dscc_emitters::{MANIFEST, files_in_manifest};
use dscc_package::Package;

use crate::project::Built;

pub fn zip_name(package: &Package) -> String {
    format!("{}.zip", package.name())
}

/// Writes the outputs, removes those that only the last build had, and gives the names.
pub fn write(folder: &Path, built: &Built) -> Result<BTreeSet<String>> {
    let previous = previous_outputs(folder)?;
    let (zips, documents) = (built.packages.iter().map(zip_name).collect::<Vec<_>>(), built.desired.files());
    let zips = zips.iter().zip(&built.packages).map(|(name, package)| (&**name, package.bytes()));
    let mut files: Vec<_> = zips.chain(documents.iter().map(|(name, bytes)| (&**name, &**bytes))).collect();
    // Whoever finds the new manifest finds all that it lists.
    files.sort_by_key(|(name, _)| *name == MANIFEST);
    let names: BTreeSet<_> = files.iter().map(|(name, _)| (*name).to_owned()).collect();

    let real = |path: &Path| path.canonicalize().ok();
    for held in &built.project.released {
        let is_output = names
            .union(&previous)
            .any(|name| real(&folder.join(name)).is_some_and(|it| Some(it) == real(held.path.as_ref())));
        ensure!(
            !is_output,
            "an assignment uses the package {}, which this build would replace; copy it out of {} first",
            held.path,
            folder.display()
        );
    }
    replace_files(folder, &files)?;
    // Where letter case does not count, a stale name may be the very file that was just written.
    let listed: BTreeSet<_> = fs::read_dir(folder)?.flatten().map(|entry| entry.file_name()).collect();
    for stale in previous.difference(&names).filter(|name| listed.contains(std::ffi::OsStr::new(name))) {
        let is_renamed =
            |name: &String| name.eq_ignore_ascii_case(stale) && !listed.contains(std::ffi::OsStr::new(name));
        if !names.iter().any(is_renamed) {
            fs::remove_file(folder.join(stale))
                .with_context(|| format!("cannot remove the stale {stale}"))?;
        }
    }
    Ok(names)
}

fn previous_outputs(folder: &Path) -> Result<BTreeSet<String>> {
    let path = folder.join(MANIFEST);
    let bytes = match fs::read(&path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(BTreeSet::new()),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let Some(files) = files_in_manifest(&bytes) else {
        bail!(
            "{} was not written by dscc, so it is not replaced; remove it, or build elsewhere with -o",
            path.display()
        );
    };
    Ok(files)
}

/// Writes every file aside before any takes its place, so a full disk changes nothing. One that is already
/// right keeps its time, for tools that watch it.
pub fn replace_files(folder: &Path, files: &[(&str, &[u8])]) -> Result<()> {
    let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let mut staged = Vec::new();
    for (name, bytes) in files {
        let path = folder.join(name);
        ensure!(!path.is_dir(), "cannot write {}: it is a folder", path.display());
        let is_same_size = path.metadata().is_ok_and(|found| found.len() == bytes.len() as u64);
        if is_same_size && fs::read(&path).is_ok_and(|found| found == *bytes) {
            continue;
        }
        let stage = || {
            let mut file = tempfile::Builder::new()
                .prefix(".dscc-")
                .make_in(folder, |path| fs::File::create_new(path))?;
            file.as_file_mut().write_all(bytes).map(|()| file.into_temp_path())
        };
        staged.push((stage().with_context(|| format!("cannot write {}", path.display()))?, path));
    }
    for (file, path) in staged {
        file.persist(&path)
            .map_err(|error| error.error)
            .with_context(|| format!("cannot replace {}", path.display()))?;
    }
    Ok(())
}
