//! The PowerShell process, and the scripts and modules that it is given.

use std::ffi::OsString;
use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use dscc_model::Configuration;
use dscc_package::powershell::{LOCAL_RUNNER, local_files};
use tempfile::TempDir;

use crate::scratch::private_folder;

/// Names the program to run instead of `pwsh` from `PATH`.
const PROGRAM_VARIABLE: &str = "DSCC_PWSH";
/// Far above any reply, so that a child's flood of output takes no memory.
const LONGEST_LINE: u64 = 1 << 20;

pub struct Process {
    child: Child,
    replies: Receiver<String>,
    _folder: TempDir,
}

impl Process {
    pub fn start(configuration: &Configuration) -> Result<Process, String> {
        let folder = lay_out(configuration).map_err(|cause| format!("cannot unpack the modules: {cause}"))?;
        let (child, replies) = spawn(folder.path(), LOCAL_RUNNER).map_err(|cause| {
            let program = program().to_string_lossy().into_owned();
            format!(
                "cannot start `{program}` ({cause}); install PowerShell 7, or name it in {PROGRAM_VARIABLE}"
            )
        })?;
        Ok(Process { child, replies, _folder: folder })
    }

    /// Makes the next run wait for this process, should dscc be killed before it has ended.
    #[cfg(target_os = "linux")]
    pub fn record_as_running(&self, limit: Duration) {
        if let Ok(store) = dscc_host::Store::from_environment() {
            dscc_host::survivor::record(&store, self.child.id(), limit);
        }
    }

    /// After an error the process is of no more use.
    pub fn call(&mut self, verb: &str, request: &str, limit: Duration) -> Result<String, String> {
        let input = self.child.stdin.as_mut().expect("stdin is piped");
        // A failed write shows below, as a process that has ended.
        let _ = input.write_all([verb, "\t", request, "\n"].concat().as_bytes());
        self.replies.recv_timeout(limit).map_err(|error| match error {
            RecvTimeoutError::Timeout => format!("PowerShell gave no answer in {} seconds", limit.as_secs()),
            RecvTimeoutError::Disconnected => {
                "PowerShell ended without an answer; it must be 7.2 or later".into()
            }
        })
    }
}

impl Drop for Process {
    /// Closing its input lets it tidy up; its output closes when it has.
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let _ = self.replies.recv_timeout(Duration::from_secs(2));
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn program() -> OsString {
    std::env::var_os(PROGRAM_VARIABLE).unwrap_or_else(|| "pwsh".into())
}

/// Starts a script of a [`private_folder`] with a marker as its argument. Gives the lines that it marks.
pub fn spawn(folder: &Path, script: &str) -> io::Result<(Child, Receiver<String>)> {
    // The folder's name is random, so nothing else will print it by chance.
    let marker = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut command = Command::new(program());
    // A signal from the terminal is then for dscc alone, and a Set is left to finish.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut child = command
        .args(["-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File"])
        .arg(folder.join(script))
        .arg(&marker)
        .envs([("POWERSHELL_TELEMETRY_OPTOUT", "1"), ("POWERSHELL_UPDATECHECK", "Off")])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let replies = listen(child.stdout.take().expect("stdout is piped"), marker + "\t");
    Ok((child, replies))
}

fn lay_out(configuration: &Configuration) -> io::Result<TempDir> {
    let folder = private_folder()?;
    for (path, content) in local_files(configuration).map_err(io::Error::other)? {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder.path()))?;
        fs::write(path, content)?;
    }
    Ok(folder)
}

/// The lines that start with the marker, without it.
fn listen(output: ChildStdout, marker: String) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut output = BufReader::new(output);
        let mut line = Vec::new();
        while output.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
            if let Some(reply) = line.strip_prefix(marker.as_bytes()) {
                let _ = sender.send(String::from_utf8_lossy(reply).trim_end().to_owned());
            }
            line.clear();
        }
    });
    receiver
}
