//! Running a package manager, with patience for its lock.

use std::time::Duration;

use dscc_host::packages::Manager;
use dscc_host::{Error, Machine, Output, Program, Result, Writer};
use dscc_model::text;
use serde::{Deserialize, Serialize};

use super::programs::retry;
use crate::types::package_repository::{APT_FOLDER, DNF_FOLDER, ZYPPER_FOLDER};

/// A manager at work for one instance.
pub struct Runner<'a> {
    pub writer: &'a Writer<'a>,
    pub manager: Manager,
    pub timeout: Duration,
    pub lock_timeout: Duration,
}

/// When an index was last refreshed, and from which sources.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Refresh {
    unix_seconds: u64,
    sources: String,
}

impl Refresh {
    pub fn now(machine: &Machine, manager: Manager) -> Result<Self> {
        let mut bytes = machine.read("/etc/apt/sources.list")?.unwrap_or_default();
        let folder = sources_folder(manager);
        for name in machine.list(folder)?.unwrap_or_default() {
            // What cannot be read here is for the manager to complain about.
            bytes.extend(machine.read(&format!("{folder}/{name}")).ok().flatten().unwrap_or_default());
        }
        Ok(Self { unix_seconds: dscc_host::unix_seconds(), sources: text::sha256(&bytes) })
    }

    /// Whether this earlier refresh can stand for one `now`.
    pub fn serves(&self, now: &Self, max_age: Duration) -> bool {
        self.sources == now.sources
            && now.unix_seconds.checked_sub(self.unix_seconds).is_some_and(|age| age < max_age.as_secs())
    }
}

impl<'a> Runner<'a> {
    /// Runs the manager itself.
    pub fn manage<S: AsRef<str>>(&self, arguments: &[S]) -> Result<Output> {
        let arguments =
            quiet_options(self.manager).iter().copied().chain(arguments.iter().map(AsRef::as_ref));
        self.run(self.manager.program(), &arguments.collect::<Vec<_>>())
    }

    /// Runs a program that takes the manager's lock, and must succeed.
    pub fn run(&self, name: &str, arguments: &[&str]) -> Result<Output> {
        // zypper succeeds with these, and adds that updates, a reboot or a restart are due.
        const ZYPPER_ADVICE: std::ops::RangeInclusive<i32> = 100..=103;
        let attempt = || {
            let program = Program::new(name).args(arguments).timeout(self.timeout);
            self.writer
                .run(program.env("DEBIAN_FRONTEND", "noninteractive").env("APT_LISTCHANGES_FRONTEND", "none"))
        };
        match retry(self.lock_timeout, attempt, is_locked_out)? {
            output if is_locked_out(&output) => Err(output
                .failure()
                .context(format!("the package lock was still held after {:?}", self.lock_timeout))),
            output if name == "zypper" && ZYPPER_ADVICE.contains(&output.code) => Ok(output),
            // apt gives the cause on stdout, and only a summary on stderr.
            output => match output.stdout.split_once("unmet dependencies:") {
                Some((_, unmet)) if !output.is_success() => {
                    Err(Error::new("some dependencies cannot be met").quoting(unmet))
                }
                _ => output.checked(),
            },
        }
    }

    /// Refreshes the index, unless that was done within `max_age` and the sources are still the same.
    pub fn refresh_index(&self, max_age: Duration) -> Result<()> {
        let record = format!("index-{}.json", self.manager.program());
        let now = Refresh::now(self.writer, self.manager)?;
        if self.writer.store().load::<Refresh>(&record)?.serves(&now, max_age) {
            return Ok(());
        }
        self.manage(match self.manager {
            Manager::Apt => &["update", "-oAPT::Update::Error-Mode=any"][..],
            Manager::Dnf | Manager::Tdnf => &["makecache", "--refresh"],
            Manager::Zypper => &["refresh"],
            Manager::Snap => return Ok(()),
        })?;
        self.writer.store().save(&record, &now)
    }
}

pub fn is_locked_out(output: &Output) -> bool {
    const SIGNS: [&str; 9] = [
        "Could not get lock",
        "lock was locked by another process",
        "lock is locked by another process",
        "already locked by",
        "transaction lock",
        "System management is locked",
        "change in progress",
        "changes in progress",
        "too early for operation",
    ];
    !output.is_success()
        && SIGNS.iter().any(|sign| output.stderr.contains(sign) || output.stdout.contains(sign))
}

/// What makes it ask no questions, and leave a lock to us to wait for.
fn quiet_options(manager: Manager) -> &'static [&'static str] {
    match manager {
        Manager::Apt => &[
            "--yes",
            "--quiet",
            "-oDpkg::Use-Pty=0",
            "-oDpkg::Options::=--force-confdef",
            "-oDpkg::Options::=--force-confold",
            "-oDPkg::Lock::Timeout=0",
            "-oAPT::Cmd::Pattern-Only=true",
            "-oAPT::Get::AutomaticRemove=false",
        ],
        Manager::Dnf => {
            &["--assumeyes", "--setopt=exit_on_lock=True", "--setopt=clean_requirements_on_remove=False"]
        }
        Manager::Tdnf => &["--assumeyes"],
        Manager::Zypper => &["--non-interactive"],
        Manager::Snap => &[],
    }
}

/// The folder of its repositories' files.
pub fn sources_folder(manager: Manager) -> &'static str {
    match manager {
        Manager::Apt => APT_FOLDER,
        Manager::Zypper => ZYPPER_FOLDER,
        _ => DNF_FOLDER,
    }
}
