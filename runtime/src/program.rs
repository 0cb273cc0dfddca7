//! Runs programs: argument vectors, a timeout, a cap on output, and nothing left behind.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use crate::{Error, Result};

const MOST_OUTPUT: usize = 16 << 20;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
/// Between asking a program to stop and killing it.
const GRACE: Duration = Duration::from_secs(2);
const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/snap/bin";

/// Where programs are looked for: the caller's `PATH`, then the system's folders, which the agent may lack.
pub(crate) fn search_path() -> OsString {
    let own = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&own).chain(std::env::split_paths(SYSTEM_PATH));
    std::env::join_paths(folders.filter(|folder| folder.is_absolute())).unwrap_or_else(|_| SYSTEM_PATH.into())
}

/// A program to run. It starts in `/`, in the C locale, with no input and two minutes to finish.
pub struct Program {
    name: String,
    command: Command,
    stdin: Vec<u8>,
    timeout: Duration,
}

#[derive(Debug, Clone)]
pub struct Output {
    name: String,
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn is_success(&self) -> bool {
        self.code == 0
    }

    /// The output, if the program exited 0.
    pub fn checked(self) -> Result<Self> {
        if self.is_success() { Ok(self) } else { Err(self.failure()) }
    }

    pub fn failure(&self) -> Error {
        let said = if self.stderr.trim().is_empty() { &self.stdout } else { &self.stderr };
        Error::new(format!("{} exited with {}", self.name, self.code)).quoting(said)
    }
}

impl Program {
    pub fn new(name: &str) -> Self {
        let mut command = Command::new(name);
        command.current_dir("/").env("PATH", search_path()).env("LC_ALL", "C").process_group(0);
        for name in crate::secrets::OWN_VARIABLES {
            command.env_remove(name);
        }
        Self { name: format!("`{name}`"), command, stdin: Vec::new(), timeout: DEFAULT_TIMEOUT }
    }

    /// A program that a user named, with its arguments. It keeps the caller's locale.
    pub fn from_words<S: AsRef<str>>(words: &[S]) -> Self {
        let mut words = words.iter().map(AsRef::as_ref);
        let program = Self::new(words.next().unwrap_or_default()).args(words);
        match std::env::var_os("LC_ALL") {
            Some(locale) => program.env("LC_ALL", locale),
            None => program.without_env("LC_ALL"),
        }
    }

    /// What messages call it, instead of its name.
    pub fn called(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args<S: AsRef<OsStr>>(mut self, arguments: impl IntoIterator<Item = S>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn cwd(mut self, folder: &str) -> Self {
        self.command.current_dir(folder);
        self
    }

    pub fn stdin(self, input: impl Into<Vec<u8>>) -> Self {
        Self { stdin: input.into(), ..self }
    }

    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Any exit code is a result. Not starting, a signal, the timeout and a flood are errors.
    pub(crate) fn run(mut self) -> Result<Output> {
        let stdin = if self.stdin.is_empty() { Stdio::null() } else { Stdio::piped() };
        let spawned = self.command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.map_err(|cause| match self.command.get_current_dir() {
            Some(folder) if !folder.is_dir() => {
                Error::io("start", format_args!("{} in {}", self.name, folder.display()), cause)
            }
            _ => Error::io("start", &self.name, cause),
        })?;
        let mut pipes = Pipes::of(&mut child, &self.stdin);
        let watched = self.watch(&child, &mut pipes);

        // The leader is not reaped yet, so its id still names only its own group.
        let group = Pid::from_child(&child);
        if watched.is_err() && kill_process_group(group, Signal::TERM).is_ok() {
            let asked = Instant::now();
            while !has_exited(&child) && asked.elapsed() < GRACE {
                std::thread::sleep(Duration::from_millis(5));
            }
        }
        let _ = kill_process_group(group, Signal::KILL);
        let [stdout, stderr] = pipes.received.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        if let Err(error) = watched {
            // One that is stuck in the kernel cannot be waited for.
            std::thread::spawn(move || child.wait());
            return Err(error.quoting(&stderr));
        }
        let status = child.wait().map_err(|cause| Error::io("wait for", &self.name, cause))?;
        let signal = status.signal().unwrap_or_default();
        let killed = || Error::new(format!("{} was killed by signal {signal}", self.name)).quoting(&stderr);
        Ok(Output { code: status.code().ok_or_else(killed)?, name: self.name, stdout, stderr })
    }

    /// Ends when the program does, not when its pipes close: a daemon that it started may keep them open.
    fn watch(&self, child: &Child, pipes: &mut Pipes) -> Result<()> {
        let started = Instant::now();
        let mut pause = Duration::from_micros(50);
        loop {
            let has_exited = has_exited(child);
            pipes.pump();
            if pipes.received.iter().any(|bytes| bytes.len() > MOST_OUTPUT) {
                let most = MOST_OUTPUT >> 20;
                return Err(Error::new(format!(
                    "{} was stopped for printing more than {most} MiB",
                    self.name
                )));
            }
            if has_exited {
                return Ok(());
            }
            if started.elapsed() > self.timeout {
                return Err(Error::new(format!(
                    "{} was stopped at its timeout of {:?}",
                    self.name, self.timeout
                )));
            }
            const LONGEST_PAUSE: Duration = Duration::from_millis(20);
            if pipes.outputs.iter().any(Option::is_some) {
                pipes.wait(LONGEST_PAUSE);
            } else {
                pipes.wait(pause);
                pause = LONGEST_PAUSE.min(pause * 2);
            }
        }
    }
}

fn has_exited(child: &Child) -> bool {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    !matches!(waitid(WaitId::Pid(Pid::from_child(child)), options), Ok(None))
}

/// Our ends of a program's pipes, none of which blocks. Each is dropped when it is done with.
struct Pipes<'a> {
    input: Option<File>,
    unsent: &'a [u8],
    outputs: [Option<File>; 2],
    received: [Vec<u8>; 2],
}

impl<'a> Pipes<'a> {
    fn of(child: &mut Child, unsent: &'a [u8]) -> Self {
        let adopt = |pipe: OwnedFd| {
            let _ = rustix::io::ioctl_fionbio(&pipe, true);
            File::from(pipe)
        };
        let outputs = [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)];
        let input = child.stdin.take().map(OwnedFd::from).map(adopt);
        Self { input, unsent, outputs: outputs.map(|pipe| pipe.map(adopt)), received: Default::default() }
    }

    fn pump(&mut self) {
        if let Some(input) = &mut self.input {
            match input.write(self.unsent) {
                Ok(sent) => self.unsent = &self.unsent[sent..],
                Err(cause) if cause.kind() == ErrorKind::WouldBlock => {}
                Err(_) => self.unsent = &[],
            }
            self.input.take_if(|_| self.unsent.is_empty());
        }
        for (output, received) in self.outputs.iter_mut().zip(&mut self.received) {
            let room = (MOST_OUTPUT + 1).saturating_sub(received.len()) as u64;
            output.take_if(|pipe| {
                !pipe
                    .take(room)
                    .read_to_end(received)
                    .is_err_and(|cause| cause.kind() == ErrorKind::WouldBlock)
            });
        }
    }

    fn wait(&self, longest: Duration) {
        let outputs = self.outputs.iter().flatten().map(|pipe| PollFd::new(pipe, PollFlags::IN));
        let mut pipes: Vec<_> =
            outputs.chain(self.input.iter().map(|pipe| PollFd::new(pipe, PollFlags::OUT))).collect();
        let _ = poll(&mut pipes, Timespec::try_from(longest).ok().as_ref());
    }
}
