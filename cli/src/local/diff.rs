//! Showing how a file's content changes.

use std::time::Duration;

use dscc_model::ContentChange;

pub fn unified(ContentChange { path, before, after }: &ContentChange) -> String {
    let (Ok(old), Ok(new)) = (str::from_utf8(before), str::from_utf8(after)) else {
        return format!("{path} is not text: {} bytes become {}\n", before.len(), after.len());
    };
    let diff = similar::TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(old, new);
    diff.unified_diff().header(&format!("{path} (found)"), &format!("{path} (wanted)")).to_string()
}
