//! Running a [`Program`] as another user.

use std::ffi::{CString, c_long};
use std::io;
use std::os::fd::{BorrowedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;

use libc::{setgid, setgroups, setuid};
use rustix::fs::{self, FileType, Gid, Mode, OFlags, Uid};
use rustix::io::{Errno, FdFlags, fcntl_setfd};
use rustix::ioctl::{NoArg, ioctl};
use rustix::process::{chdir, geteuid};

use crate::machine::User;
use crate::program::SYSTEM_PATH;
use crate::{Error, Machine, Program, Result};

impl Program {
    /// Has it run as `name`, with that user's groups and none of dscc's variables. Call this before `env`.
    ///
    /// It starts in `folder`, or else in the user's home, or else in `/`.
    pub fn as_user(mut self, machine: &Machine, name: &str, folder: Option<&str>) -> Result<Self> {
        let cannot = |why: &str| Error::new(format!("cannot run a program as {name}: {why}"));
        let user = machine.user(name)?.ok_or_else(|| cannot("there is no such user"))?;
        let groups = match geteuid().as_raw() {
            0 => Some(machine.group_ids(&user)?),
            own if own == user.uid => None,
            _ => return Err(cannot("only root can; use sudo")),
        };
        let start = CString::new(folder.unwrap_or(&user.home)).map_err(|_| cannot("a path holds a NUL"))?;
        let switch = Switch {
            uid: user.uid,
            gid: user.gid,
            groups,
            start,
            needs_start: folder.is_some(),
            inherited: open_descriptors()?,
        };
        #[allow(unsafe_code, reason = "the standard library cannot set supplementary groups")]
        // SAFETY: `make` only makes system calls. It neither allocates nor takes a lock.
        unsafe {
            self.command.pre_exec(move || switch.make());
        }
        self.start_afresh(&user);
        self.user = Some(match folder {
            Some(folder) => format!("{} in {folder}", user.name),
            None => user.name,
        });
        Ok(self)
    }

    /// Root's variables may hold credentials, and the user can read those of its own processes.
    fn start_afresh(&mut self, user: &User) {
        let is_harmless =
            |name: &[u8]| matches!(name, b"LANG" | b"LANGUAGE" | b"TZ") || name.starts_with(b"LC_");
        let shell = if user.shell.is_empty() { "/bin/sh" } else { &user.shell };
        self.command.env_clear().envs(std::env::vars_os().filter(|(name, _)| is_harmless(name.as_bytes())));
        self.command.envs([("HOME", &user.home), ("USER", &user.name), ("LOGNAME", &user.name)]);
        self.command.envs([("SHELL", shell), ("PATH", SYSTEM_PATH)]);
        let session = format!("/run/user/{}", user.uid);
        if std::path::Path::new(&session).is_dir() {
            self.command.env("XDG_RUNTIME_DIR", session);
        }
    }
}

/// Those beyond the standard three. Whatever started dscc may have left some open.
fn open_descriptors() -> Result<Vec<RawFd>> {
    const FOLDER: &str = "/proc/self/fd";
    let entries = std::fs::read_dir(FOLDER).map_err(|cause| Error::io("list", FOLDER, cause))?;
    let numbers = entries.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    Ok(numbers.filter(|number| *number > 2).collect())
}

/// What the new process does before it becomes the program. No helper such as `runuser` comes in between, since
/// that would run as root with variables, such as `LD_LIBRARY_PATH`, that are meant for the user.
struct Switch {
    uid: u32,
    gid: u32,
    /// `None` when dscc is that user already.
    groups: Option<Vec<u32>>,
    start: CString,
    needs_start: bool,
    inherited: Vec<RawFd>,
}

#[allow(unsafe_code, reason = "it runs between fork and exec")]
impl Switch {
    fn make(&self) -> io::Result<()> {
        if let Some(groups) = &self.groups {
            self.hand_over_descriptors();
            Self::leave_terminal()?;
            Self::leave_keyring()?;
            // SAFETY: the pointer and the count are those of one vector.
            let has_switched = unsafe {
                setgroups(groups.len(), groups.as_ptr()) == 0
                    && setgid(self.gid) == 0
                    && setuid(self.uid) == 0
            };
            if !has_switched {
                return Err(io::Error::last_os_error());
            }
            // A session reaches its user's own keys through this link.
            let _ = keyctl(libc::KEYCTL_LINK, libc::KEY_SPEC_USER_KEYRING, libc::KEY_SPEC_SESSION_KEYRING);
        }
        // As the user, so that it gets nowhere that it could not go by itself.
        match chdir(&*self.start) {
            Err(cause) if self.needs_start => Err(cause.into()),
            _ => Ok(()),
        }
    }

    fn hand_over_descriptors(&self) {
        // SAFETY: this process has one thread, and a call on a number that is closed by now only fails.
        let borrow = |number| unsafe { BorrowedFd::borrow_raw(number) };
        for number in &self.inherited {
            let _ = fcntl_setfd(borrow(*number), FdFlags::CLOEXEC);
        }
        // Only a pipe's owner can open it again, as `>/dev/stderr` does.
        for standard in [0, 1, 2].map(borrow) {
            if fs::fstat(standard).is_ok_and(|it| FileType::from_raw_mode(it.st_mode) == FileType::Fifo) {
                let _ = fs::fchown(standard, Some(Uid::from_raw(self.uid)), Some(Gid::from_raw(self.gid)));
            }
        }
    }

    /// Whoever inherits a session's keyring can read its keys, such as root's Kerberos tickets.
    fn leave_keyring() -> io::Result<()> {
        match keyctl(libc::KEYCTL_JOIN_SESSION_KEYRING, 0, 0) {
            // The kernel has no keyrings, or a container keeps the program from them too.
            Err(cause) if matches!(Errno::from_io_error(&cause), Some(Errno::NOSYS | Errno::PERM)) => Ok(()),
            outcome => outcome,
        }
    }

    /// The user must not reach the terminal of the administrator who runs dscc.
    fn leave_terminal() -> io::Result<()> {
        const TIOCNOTTY: rustix::ioctl::Opcode = 0x5422;
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let Ok(terminal) = fs::open(c"/dev/tty", flags, Mode::empty()) else { return Ok(()) };
        // SAFETY: this request takes no argument.
        Ok(unsafe { ioctl(terminal, NoArg::<TIOCNOTTY>::new()) }?)
    }
}

#[allow(unsafe_code, reason = "the C library has no function for this call")]
fn keyctl(operation: u32, first: i32, second: i32) -> io::Result<()> {
    let [operation, first, second] = [operation as c_long, first.into(), second.into()];
    // SAFETY: the operations used here take only numbers, or a null pointer.
    match unsafe { libc::syscall(libc::SYS_keyctl, operation, first, second) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}
