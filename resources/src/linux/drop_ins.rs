//! Folders of drop-in files, and the lines that dscc keeps in one of them.

use std::collections::BTreeMap;
use std::fmt;

use dscc_host::{Error, Machine, Result, Writer};
use dscc_model::text;

/// Where something is set.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Origin {
    pub path: String,
    /// From 0.
    pub index: usize,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path, self.index + 1)
    }
}

/// The `.conf` files of the folders called `name` that outlast a boot, in the order of their names. One under
/// `/etc` hides a vendor's file of the same name.
pub(crate) fn drop_ins(machine: &Machine, name: &str) -> Result<Vec<String>> {
    let mut paths = BTreeMap::new();
    for parent in ["/lib", "/usr/lib", "/usr/local/lib", "/etc"] {
        for file in machine.list(&format!("{parent}/{name}"))?.unwrap_or_default() {
            if file.ends_with(".conf") && !file.starts_with('.') {
                paths.insert(file.clone(), format!("{parent}/{name}/{file}"));
            }
        }
    }
    Ok(paths.into_values().collect())
}

/// The lines of these files, trimmed, that are neither empty nor comments.
pub(crate) fn directives(machine: &Machine, paths: &[String]) -> Result<Vec<(Origin, String)>> {
    let mut found = Vec::new();
    for path in paths {
        found.extend(directives_in(path, &machine.read_text(path)?.unwrap_or_default()));
    }
    Ok(found)
}

pub(crate) fn directives_in(path: &str, text: &str) -> Vec<(Origin, String)> {
    let lines = text.lines().map(str::trim).enumerate();
    let kept = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with(['#', ';']));
    kept.map(|(index, line)| (Origin { path: path.into(), index }, line.into())).collect()
}

/// Those of all the [`drop_ins`] of the folders called `name`.
pub(crate) fn directives_under(machine: &Machine, name: &str) -> Result<Vec<(Origin, String)>> {
    directives(machine, &drop_ins(machine, name)?)
}

/// Puts `new` in place of the lines that `is_replaced` picks, or at the end. It writes only if that changes
/// the file, and keeps every other byte.
pub(crate) fn replace_lines(
    writer: &Writer,
    path: &str,
    is_replaced: impl Fn(&str) -> bool,
    new: &[String],
) -> Result<()> {
    let lines = writer.lines(path)?.unwrap_or_default();
    let old = lines.iter().filter(|(_, line)| is_replaced(line));
    let mut edits: Vec<_> = old.map(|(index, _)| (index..index + 1, Vec::new())).collect();
    match edits.first_mut() {
        Some((_, replacement)) => replacement.extend(new),
        None => edits.push((lines.len()..lines.len(), new.iter().collect())),
    }
    let edited = lines.splice(&edits);
    if edited == lines.bytes() {
        return Ok(());
    }
    for (range, new) in &edits {
        let refusal = |index: usize, why| Err(Error::new(format!("{path} line {} {why}", index + 1)));
        let new = text::join(new, " ");
        if let Some(why) = range.clone().find_map(|index| text::loss_in_rewriting(&lines.line(index), &new)) {
            return refusal(range.start, why);
        }
        let goes_on = |index: &usize| {
            let line = lines.line(*index);
            line.ends_with('\\') && !line.trim_start().starts_with('#')
        };
        if let Some(index) = (range.start.saturating_sub(1)..range.end).find(goes_on) {
            return refusal(index, "ends in a backslash, which may join it to the next; make them one line");
        }
    }
    writer.write(path, &edited)
}
