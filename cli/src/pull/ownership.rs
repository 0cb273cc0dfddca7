//! Whether only root can change what the timer will run.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, bail};

/// Follows every link on the way, since whoever can replace one chooses what it leads to.
pub fn require_roots(path: &Path) -> Result<()> {
    // This also ends any circle of links.
    path.canonicalize().with_context(|| format!("cannot find {}", path.display()))?;
    for part in std::path::absolute(path)?.ancestors() {
        let found =
            fs::symlink_metadata(part).with_context(|| format!("cannot look at {}", part.display()))?;
        if found.uid() != 0 {
            bail!("{} does not belong to root", part.display());
        }
        if found.is_symlink() {
            require_roots(&part.parent().unwrap_or(part).join(fs::read_link(part)?))?;
        } else if found.mode() & 0o022 != 0 {
            // A sticky folder such as /tmp is no exception: once it is emptied, anyone can take the name.
            bail!("others than root can write to {}", part.display());
        }
    }
    Ok(())
}
