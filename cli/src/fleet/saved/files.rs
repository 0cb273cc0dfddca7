//! Finding the reports in a folder, and the machines that should have sent one.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use dscc_compiler::Loader;
use dscc_model::text;

use crate::disk::Disk;

/// Every `.json` file in the folder and below it, in order. Hidden ones are unfinished copies, or a file server's own.
pub fn find(folder: &Path) -> Result<Vec<PathBuf>> {
    if folder.is_file() {
        return Ok(vec![folder.into()]);
    }
    let (mut found, mut folders) = (Vec::new(), vec![folder.to_owned()]);
    let mut visited = HashSet::new();
    while let Some(folder) = folders.pop() {
        let context = || format!("cannot list the reports in {}", folder.display());
        // Links may lead in a circle.
        if !visited.insert(folder.canonicalize().with_context(context)?) {
            continue;
        }
        for entry in fs::read_dir(&folder).with_context(context)? {
            let entry = entry.with_context(context)?;
            let (name, path) = (entry.file_name(), entry.path());
            if name.as_encoded_bytes().starts_with(b".") || name == "lost+found" {
                continue;
            }
            let kind = entry.file_type().with_context(context)?;
            if kind.is_dir() || (kind.is_symlink() && path.is_dir()) {
                folders.push(path);
            } else if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
                found.push(path);
            } else if kind.is_symlink() {
                // It may stand for a whole site's reports, on a share that is not mounted.
                fs::metadata(&path).with_context(|| format!("cannot follow the link {}", path.display()))?;
            }
        }
    }
    found.sort_unstable();
    Ok(found)
}

/// The machine that a file's place implies, given its configuration: `web1` for `web1.json`, `web1.Web.json`,
/// `web1/Web.json`, `web1/reports/Web.json` and `Web/web1.json`.
pub fn implied_host(file: &str, configuration: &str) -> String {
    let whole = without_extension(file);
    let suffix = |rest| str::strip_suffix(rest, ['.', '-', '_']);
    let without_suffix = whole.strip_suffix(configuration).and_then(suffix).unwrap_or(whole);
    let mut parts = without_suffix.rsplit('/').filter(|part| ![configuration, "reports", ""].contains(part));
    parts.next().unwrap_or(whole).into()
}

fn without_extension(file: &str) -> &str {
    file.rsplit_once('.').map_or(file, |(stem, _)| stem)
}

/// Whether a file's place names this configuration.
pub fn names(file: &str, configuration: &str) -> bool {
    let whole = without_extension(file);
    whole.split('/').any(|part| part == configuration)
        || whole.strip_suffix(configuration).is_some_and(|rest| rest.ends_with(['.', '-', '_']))
}

/// A machine that should report.
pub struct Expected {
    pub host: String,
    /// Without any, a report of any configuration is enough.
    pub configurations: Vec<String>,
}

pub fn read_expected(path: &Path) -> Result<Vec<Expected>> {
    let read = || {
        let mut all = Vec::new();
        for line in text::decode(&Disk.read_argument(path)?)?.split(['\n', '\r']) {
            let words =
                line.split('#').next().unwrap_or_default().split([' ', '\t', '\u{a0}', ',', ';', '"']);
            let mut words = words.filter(|word| !word.is_empty()).map(str::to_owned);
            if let Some(host) = words.next() {
                all.push(Expected { host, configurations: words.collect() });
            }
        }
        ensure!(!all.is_empty(), "it names no machine");
        Ok(all)
    };
    read().with_context(|| format!("cannot use {} as the list of machines", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_layouts_name_the_machine() {
        for file in [
            "a.b.json",
            "a.b.Web.JSON",
            "a.b-Web.json",
            "a.b/Web.json",
            "x/a.b/reports/Web.json",
            "Web/a.b.json",
        ] {
            assert_eq!(implied_host(file, "Web"), "a.b", "{file}");
        }
        assert_eq!(implied_host("Web.json", "Web"), "Web");
    }
}
