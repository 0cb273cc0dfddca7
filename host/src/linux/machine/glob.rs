//! Shell-style patterns over paths. A folder that cannot be read is an error, never "no match".

use glob::{MatchOptions, Pattern};

use super::Machine;
use crate::{Error, Result};

impl Machine {
    /// The paths that match, sorted. As in a shell, `*`, `?` and `[…]` stay within one name and skip a leading dot.
    pub fn glob(&self, pattern: &str) -> Result<Vec<String>> {
        let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
        let wrong = |why: &str| Error::new(format!("{pattern} is not a valid pattern: {why}"));
        if pattern.contains("**") {
            return Err(wrong("`**` is not supported; write a `*` for each level"));
        }
        let mut paths = vec![String::new()];
        for part in pattern.split('/').filter(|part| !part.is_empty()) {
            let wildcard = part.contains(['*', '?', '[']).then(|| Pattern::new(part));
            let wildcard = wildcard.transpose().map_err(|cause| wrong(cause.msg))?;
            let mut deeper = Vec::new();
            for folder in &paths {
                if let Some(wildcard) = &wildcard {
                    let names = self.list(&format!("{folder}/"))?.into_iter().flatten();
                    let names = names.filter(|name| wildcard.matches_with(name, options));
                    deeper.extend(names.map(|name| format!("{folder}/{name}")));
                } else {
                    let path = format!("{folder}/{part}");
                    deeper.extend(self.lstat(&path)?.map(|_| path));
                }
            }
            paths = deeper;
        }
        Ok(paths.into_iter().map(|path| if path.is_empty() { "/".into() } else { path }).collect())
    }
}
