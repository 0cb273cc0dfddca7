//! Throwaway virtual machines, for tests that need a real kernel or a reboot.
//!
//! A machine runs Debian 12 with Debian's kernel, and has no network device. It resumes from the saved memory of a
//! booted system, and its changes go to a temporary file. The emulator ends with the test, even when that is killed.
//! `scripts/tools/kernel/` makes the machines, and holds the guest's side of the conversation.

use std::fs::{self, OpenOptions};
use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use tempfile::TempDir;

use crate::project::{Outcome, Project};
use crate::{cannot_run, tools_dir};

/// The `dscc` under test, in the guest.
pub const DSCC: &str = "/usr/local/bin/dscc";
/// Only a guest that hangs takes this long.
const PATIENCE: Duration = Duration::from_secs(900);
/// The guest reads the parcel disk in whole blocks, since it must bypass its cache.
const PARCEL_BLOCK: usize = 256 * 1024;

/// A fresh machine with sshd, cron and auditd running, and `dscc` on its `PATH`.
pub struct Vm {
    emulator: Child,
    runner: UnixStream,
    scratch: TempDir,
}

impl Vm {
    /// A machine in which SELinux is installed, but does not run. `None` has already been reported.
    pub fn start(dscc: &str) -> Option<Self> {
        Self::resume("debian", dscc)
    }

    /// A machine whose files are labelled, with SELinux in permissive mode. `None` has already been reported.
    pub fn with_selinux(dscc: &str) -> Option<Self> {
        Self::resume("selinux", dscc)
    }

    /// A server with this release of Debian that nobody has hardened, with OpenSCAP and a source of packages.
    /// Only `scripts/check-cis` makes one. `None` has already been reported.
    pub fn server(release: u8, dscc: &str) -> Option<Self> {
        let vm = Self::resume(&format!("server-{release}"), dscc)?;
        // Hardening or scanning a whole machine is one long script.
        vm.runner.set_read_timeout(Some(PATIENCE * 4)).expect("a time limit");
        Some(vm)
    }

    fn resume(name: &str, dscc: &str) -> Option<Self> {
        let machine = tools_dir().join("kernel").join(name);
        if !machine.is_dir() {
            cannot_run(&format!("there is no virtual machine `{name}`; run scripts/test-kernel as root"));
            return None;
        }
        let scratch = TempDir::new().expect("a temporary folder");
        let (runner, guest) = UnixStream::pair().expect("a pair of sockets");
        runner.set_read_timeout(Some(PATIENCE)).expect("a time limit");
        let emulator = Command::new(machine.join("emulate"))
            .arg(scratch.path())
            .args(["-snapshot", "-incoming", "exec:cat \"$MEMORY\""])
            .env("MEMORY", machine.join("memory"))
            .stdin(OwnedFd::from(guest.try_clone().expect("a second handle")))
            .stdout(OwnedFd::from(guest))
            .spawn()
            .expect("the emulator starts");
        let vm = Self { emulator, runner, scratch };
        vm.use_steady_clock();
        // The guest's clock stopped when its memory was saved.
        let now = SystemTime::UNIX_EPOCH.elapsed().expect("a clock").as_secs();
        vm.sh(&format!("date --set=@{now}"));
        vm.write(DSCC, fs::read(dscc).expect("dscc is built"));
        vm.sh(&format!("chmod 755 {DSCC}"));
        Some(vm)
    }

    /// A guest that boots on a busy host misjudges its processor's speed, and its clock then runs many times too fast.
    fn use_steady_clock(&self) {
        self.sh("echo hpet >/sys/devices/system/clocksource/clocksource0/current_clocksource");
    }

    /// Runs a bash script as root, in `/root`, with `-euo pipefail`.
    #[track_caller]
    pub fn run(&self, script: &str) -> Outcome {
        self.send(script);
        let answer = self.receive(script);
        let [exit, stdout, stderr] = answer.split(',').collect::<Vec<_>>()[..] else {
            panic!("the guest answered `{answer}` to: {script}\n{}", self.console());
        };
        let text =
            |encoded| String::from_utf8_lossy(&BASE64_STANDARD.decode(encoded).expect("base64")).into_owned();
        Outcome { exit: exit.parse().expect("a status"), stdout: text(stdout), stderr: text(stderr) }
    }

    /// Runs a script that must succeed, and gives what it printed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let outcome = self.run(script);
        assert!(outcome.exit == 0, "in the virtual machine: {script}\n{outcome}");
        outcome.stdout
    }

    /// Writes a file, and makes the folders above it.
    #[track_caller]
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let content = content.as_ref();
        let parcel = OpenOptions::new().write(true).open(self.scratch.path().join("parcel"));
        parcel.and_then(|mut parcel| parcel.write_all(content)).expect("the parcel disk is writable");
        let (size, blocks) = (content.len(), content.len().div_ceil(PARCEL_BLOCK));
        self.sh(&format!(
            r#"path='{}'; [ -d "${{path%/*}}/" ] || mkdir -p "${{path%/*}}"
               dd status=none if=/dev/vdb iflag=direct bs={PARCEL_BLOCK} count={blocks} of="$path"
               truncate --size={size} "$path""#,
            path.replace('\'', r"'\''")
        ));
    }

    /// `dscc test` of a configuration with this body, as JSON.
    #[track_caller]
    pub fn audit(&self, resources: &str) -> Outcome {
        self.report("test", resources)
    }

    /// `dscc apply` of a configuration with this body, as JSON.
    #[track_caller]
    pub fn apply(&self, resources: &str) -> Outcome {
        self.report("apply", resources)
    }

    /// Shuts down and boots again, through the guest's own GRUB and initramfs.
    #[track_caller]
    pub fn reboot(&self) {
        // The runner may still answer before it ends.
        self.send("systemctl reboot");
        while !self.receive("a reboot").ends_with("ready") {}
        self.use_steady_clock();
    }

    /// The id of the emulator's process.
    pub fn process_id(&self) -> u32 {
        self.emulator.id()
    }

    #[track_caller]
    fn report(&self, verb: &str, resources: &str) -> Outcome {
        self.write("/root/case/main.dsc", Project::new(DSCC).configuration("", resources).read("main.dsc"));
        self.run(&format!("dscc {verb} case --format json"))
    }

    #[track_caller]
    fn send(&self, script: &str) {
        assert!(!script.contains('\0'), "a script cannot hold a NUL");
        if let Err(cause) = (&self.runner).write_all(format!("{script}\0").as_bytes()) {
            panic!("the emulator has ended ({cause}) before: {script}\n{}", self.console());
        }
    }

    #[track_caller]
    fn receive(&self, what: &str) -> String {
        // The guest says one line and then waits, so the reader takes nothing that a later one would miss.
        let mut line = String::new();
        let read = BufReader::new(&self.runner).read_line(&mut line);
        assert!(line.ends_with('\n'), "the guest did not answer ({read:?}): {what}\n{}", self.console());
        line.trim_end().to_owned()
    }

    fn console(&self) -> String {
        let printed = fs::read(self.scratch.path().join("console")).unwrap_or_default();
        format!("--- its console\n{}", String::from_utf8_lossy(&printed))
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        let _ = self.emulator.kill();
        let _ = self.emulator.wait();
    }
}
