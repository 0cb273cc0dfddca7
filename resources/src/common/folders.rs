//! Whether one path lies in another. Only the text counts, so links must have been resolved.

/// Whether `path` is `folder` or is in it.
pub fn is_within(path: &str, folder: &str) -> bool {
    path == folder || is_below(path, folder)
}

pub fn is_below(path: &str, folder: &str) -> bool {
    path != folder
        && path.strip_prefix(folder.trim_end_matches('/')).is_some_and(|rest| rest.starts_with('/'))
}
