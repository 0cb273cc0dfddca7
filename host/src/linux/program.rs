//! How a [`Program`] runs on Linux.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::io::{ErrorKind, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use crate::survivor::Keeper;
use crate::{Error, Output, Program, Result, Store, survivor};

/// Between asking a program to stop and killing it.
pub const GRACE: Duration = Duration::from_secs(2);
pub(crate) const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/snap/bin";

/// Where programs are looked for: the caller's `PATH`, then the system's folders, which the agent may lack.
pub fn search_path() -> OsString {
    let own = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&own).chain(std::env::split_paths(SYSTEM_PATH));
    std::env::join_paths(folders.filter(|folder| folder.is_absolute())).unwrap_or_else(|_| SYSTEM_PATH.into())
}

/// It starts in `/`, in the C locale, and in a process group of its own.
pub(crate) fn command(name: &str) -> Command {
    let mut command = Command::new(name);
    command.current_dir("/").env("LC_ALL", "C").process_group(0);
    command
}

impl Program {
    /// A program that a user named, with its arguments. It keeps the caller's locale.
    pub fn from_words<S: AsRef<str>>(words: &[S]) -> Self {
        let mut words = words.iter().map(AsRef::as_ref);
        let program = Self::new(words.next().unwrap_or_default()).args(words);
        match std::env::var_os("LC_ALL") {
            Some(locale) => program.env("LC_ALL", locale),
            None => program.without_env("LC_ALL"),
        }
    }

    /// Has `read` take all that the program makes of `input`, however much that is. The program is stopped as soon as
    /// `read` fails. It has no timeout, so it must wait for nothing but its input.
    pub fn filter(mut self, input: File, read: &mut dyn FnMut(&mut dyn Read) -> Result<()>) -> Result<()> {
        let (mut stdout, to_stdout) = io::pipe().map_err(|cause| self.start_error(cause))?;
        let spawned = self.command.stdin(input).stdout(to_stdout).stderr(Stdio::piped()).spawn();
        self.command.stdout(Stdio::null());
        let mut child = spawned.map_err(|cause| self.start_error(cause))?;
        let outcome = read(&mut stdout);
        if outcome.is_err() {
            let _ = child.kill();
        }
        drop(stdout);
        let ended = child.wait_with_output().map_err(|cause| Error::io("wait for", &self.name, cause))?;
        if ended.status.success() || (outcome.is_err() && ended.status.code().is_none()) {
            return outcome;
        }
        Err(Error::new(format!("{} failed", self.name)).quoting(&String::from_utf8_lossy(&ended.stderr)))
    }

    /// `store` is given for a program that changes the machine.
    pub(crate) fn run_recorded_in(mut self, store: Option<&Store>) -> Result<Output> {
        let mut pipes = self.connect().map_err(|cause| Error::io("start", &self.name, cause))?;
        let mut keeper = None;
        if let (Some(store), [Some(stdout), Some(stderr)]) = (store, &pipes.outputs) {
            // On a machine without a shell, the program still runs.
            keeper = Keeper::start([stdout, stderr]).ok();
            survivor::announce(store, &mut self.command, self.timeout);
        }
        let spawned = self.command.spawn();
        // Our copies of its ends would keep the pipes from ever closing.
        self.command.stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = spawned.map_err(|cause| self.start_error(cause))?;
        if let Some(store) = store {
            survivor::record(store, child.id(), self.timeout);
        }
        let watched = self.watch(&child, &mut pipes);

        // The leader is not reaped yet, so its id still names only its own group.
        let group = Pid::from_child(&child);
        if watched.is_err() && kill_process_group(group, Signal::TERM).is_ok() {
            let asked = Instant::now();
            while !has_exited(&child) && asked.elapsed() < GRACE {
                std::thread::sleep(Duration::from_millis(5));
            }
        }
        // What a successful change has started, such as a daemon under nohup, is part of that change.
        if store.is_none() || watched.is_err() || !has_succeeded(&child) {
            let _ = kill_process_group(group, Signal::KILL);
        } else if pipes.outputs.iter().any(Option::is_some) {
            // It takes the daemon's output once dscc has ended.
            std::mem::forget(keeper);
        }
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

    fn connect(&mut self) -> io::Result<Pipes> {
        let ((stdout, to_stdout), (stderr, to_stderr)) = (io::pipe()?, io::pipe()?);
        self.command.stdin(input(&self.stdin)?).stdout(to_stdout).stderr(to_stderr);
        let outputs = [stdout, stderr].map(|pipe| Some(File::from(OwnedFd::from(pipe))));
        Ok(Pipes { outputs, received: Default::default() })
    }

    /// Ends when the program does, not when its pipes close: a daemon that it started may keep them open.
    fn watch(&self, child: &Child, pipes: &mut Pipes) -> Result<()> {
        let started = Instant::now();
        let mut pause = Duration::from_micros(50);
        loop {
            let has_exited = has_exited(child);
            pipes.receive(Duration::ZERO);
            self.check_output(&pipes.received)?;
            if has_exited {
                return Ok(());
            }
            self.check_time(started)?;
            const LONGEST_PAUSE: Duration = Duration::from_millis(20);
            if pipes.outputs.iter().any(Option::is_some) {
                pipes.receive(LONGEST_PAUSE);
            } else {
                std::thread::sleep(pause);
                pause = LONGEST_PAUSE.min(pause * 2);
            }
        }
    }
}

fn has_exited(child: &Child) -> bool {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    !matches!(waitid(WaitId::Pid(Pid::from_child(child)), options), Ok(None))
}

fn has_succeeded(child: &Child) -> bool {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    matches!(waitid(WaitId::Pid(Pid::from_child(child)), options), Ok(Some(end)) if end.exit_status() == Some(0))
}

/// All of a program's input, ready before it starts, so that a kill of dscc cannot leave it with half.
fn input(bytes: &[u8]) -> io::Result<Stdio> {
    if bytes.is_empty() {
        return Ok(Stdio::null());
    }
    // SELinux lets a confined program read a pipe that it inherits, so a pipe is used whenever it is large enough.
    let (reader, mut writer) = io::pipe()?;
    let _ = rustix::pipe::fcntl_setpipe_size(&writer, bytes.len());
    rustix::io::ioctl_fionbio(&writer, true)?;
    if writer.write_all(bytes).is_ok() {
        return Ok(reader.into());
    }
    let mut file = File::from(memfd_create("input", MemfdFlags::CLOEXEC)?);
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file.into())
}

/// Our ends of a program's output and errors. Each is dropped at its end.
struct Pipes {
    /// They stay blocking, since the keeper shares that setting. So each read comes after a poll.
    outputs: [Option<File>; 2],
    received: [Vec<u8>; 2],
}

impl Pipes {
    /// Waits up to `longest` for output, and takes what has come.
    fn receive(&mut self, longest: Duration) {
        const LARGEST_PIPE: usize = 1 << 20;
        is_readable(self.outputs.iter().flatten(), longest);
        let mut buffer = [0; 16 << 10];
        for (output, received) in self.outputs.iter_mut().zip(&mut self.received) {
            // No more than a pipe can hold, so that steady output does not put the timeout off.
            let enough = received.len() + LARGEST_PIPE;
            while let Some(pipe) = output
                && received.len() < enough
                && is_readable([&*pipe].into_iter(), Duration::ZERO)
            {
                match pipe.read(&mut buffer) {
                    Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                    Ok(0) | Err(_) => *output = None,
                    Ok(read) => received.extend_from_slice(&buffer[..read]),
                }
            }
        }
    }
}

fn is_readable<'a>(pipes: impl Iterator<Item = &'a File>, longest: Duration) -> bool {
    let mut pipes: Vec<_> = pipes.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
    poll(&mut pipes, Timespec::try_from(longest).ok().as_ref()).is_ok_and(|ready| ready > 0)
}
