//! Temporary files that hold a secret, and so must not outlive a dscc that is killed.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

/// A small process that removes a path if this one dies while the `Sweeper` lives.
pub struct Sweeper(Option<Child>);

impl Sweeper {
    /// On a machine with no shell, nothing is swept until the next run.
    pub fn watch(path: &Path) -> Self {
        // The read fails only if the pipe closes without a line, which is what the death of dscc does to it.
        const SCRIPT: &str = r#"trap '' HUP INT TERM; read -r _ || rm -rf -- "$0""#;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", SCRIPT]).arg(path).env_clear().env("PATH", crate::program::search_path());
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Self(command.process_group(0).spawn().ok())
    }
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        let Some(child) = &mut self.0 else { return };
        if let Some(mut input) = child.stdin.take() {
            let _ = input.write_all(b"\n");
        }
        let _ = child.wait();
    }
}
