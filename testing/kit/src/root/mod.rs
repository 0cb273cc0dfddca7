//! Throwaway roots for tests that change a system.
//!
//! A root is a Debian system with its own mounts, processes, network (loopback only), host name and IPC. Its
//! changes live in memory. It cannot change this machine's files, kernel settings, modules, audit rules or
//! clock, and everything started in it ends with it, even when the test is killed.

use std::env;
use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use tempfile::TempDir;

use crate::{cannot_run, tools_dir, workspace};

/// The capabilities whose effects no namespace contains.
const DROPPED: &str = "-sys_module,-audit_control,-audit_read,-sys_time,-sys_boot,-sys_rawio,-mac_admin,-mac_override,-syslog,-mknod";
const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const PASSED_ON: [&str; 4] = ["CI", "RUST_BACKTRACE", "PROPTEST_CASES", "PROPTEST_RNG_SEED"];

/// A release of Debian. Where a test names none, a root has Debian 12.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Debian {
    V12,
    V13,
    /// With the programs that own the files which `Setting` knows.
    V12WithServers,
    /// With nftables, ufw and firewalld, all of them off.
    V12WithFirewalls,
    /// For [`crate::wine::Wine`].
    V13WithWine,
}

impl Debian {
    /// A root in which nothing runs yet. `None` has already been reported.
    pub fn start(self) -> Option<Root> {
        Root::launch(self, "idle")
    }

    /// A root that systemd has finished booting, with sshd and cron running. `None` has already been reported.
    pub fn boot(self) -> Option<Root> {
        let root = Root::launch(self, "boot")?;
        root.sh("for _ in $(seq 2400); do
                   case $(systemctl is-system-running --wait) in running | degraded) exit; esac
                   sleep 0.05
                 done
                 exit 1");
        Some(root)
    }

    /// Runs `body` in a fresh root, by running the current test again there. It must be all that the test does.
    pub fn inside(self, body: impl FnOnce()) {
        run_inside(|| self.start(), body);
    }

    /// Like [`Debian::inside`], with systemd booted.
    pub fn inside_booted(self, body: impl FnOnce()) {
        run_inside(|| self.boot(), body);
    }

    /// The name of its recipe, and of its folder among the tools.
    fn recipe(self) -> &'static str {
        match self {
            Self::V12 => "debian-root",
            Self::V13 => "debian-13-root",
            Self::V12WithServers => "settings-root",
            Self::V12WithFirewalls => "firewall-root",
            Self::V13WithWine => "wine-root",
        }
    }
}

/// A fresh Debian system. The checkout, the build folder and the tools are in it, read-only, at their usual
/// paths, so the built `dscc` and `pwsh` run there.
pub struct Root {
    keeper: Child,
    first_process: u32,
    _scratch: TempDir,
}

impl Root {
    /// [`Debian::start`] for Debian 12.
    pub fn start() -> Option<Self> {
        Debian::V12.start()
    }

    /// [`Debian::boot`] for Debian 12.
    pub fn boot() -> Option<Self> {
        Debian::V12.boot()
    }

    fn launch(release: Debian, mode: &str) -> Option<Self> {
        let recipe = release.recipe();
        let base = tools_dir().join(recipe);
        if !base.is_dir() {
            cannot_run(&format!("there is no Debian root; run scripts/install-tools {recipe} as root"));
            return None;
        }
        let scratch = TempDir::new().expect("a temporary folder");
        let mut keeper = Command::new("bash")
            .arg(workspace().join("testing/kit/src/root/start.sh"))
            .args([&base, scratch.path(), Path::new(mode)])
            .args(shared_folders())
            .env("DROPPED", DROPPED)
            .env("PATH", SYSTEM_PATH)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("bash starts");
        let mut line = String::new();
        let _ = BufReader::new(keeper.stdout.take().expect("piped")).read_line(&mut line);
        let Ok(first_process) = line.trim().parse() else {
            let _ = keeper.wait();
            cannot_run("a throwaway root did not start; it needs root, namespaces and overlayfs");
            return None;
        };
        Some(Self { keeper, first_process, _scratch: scratch })
    }

    /// A command that runs in the root, as root, in `/`, with a clean environment that `env` can add to.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("nsenter");
        command
            .arg(format!("--target={}", self.first_process))
            .args(["--mount", "--pid", "--net", "--uts", "--ipc", "--cgroup", "setpriv"])
            .arg(format!("--bounding-set={DROPPED}"))
            .arg(program)
            .env_clear()
            .env("PATH", format!("{SYSTEM_PATH}:{}", tools_dir().join("bin").display()))
            .env("DSCC_TOOLS", tools_dir())
            .envs([("HOME", "/root"), ("LANG", "C.UTF-8")])
            .envs([("POWERSHELL_TELEMETRY_OPTOUT", "1"), ("POWERSHELL_UPDATECHECK", "Off")])
            .envs(PASSED_ON.iter().filter_map(|name| Some((name, env::var_os(name)?))))
            .stdin(Stdio::null());
        command
    }

    /// Runs a bash script that must succeed, and gives what it printed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        run_script(self.command("bash"), script)
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        printed(path, self.command("cat").arg(path).output().expect("nsenter starts"))
    }

    /// Writes a file, and makes the folders above it.
    #[track_caller]
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let mut command = self.command("sh");
        command.args(["-ec", r#"mkdir -p "$(dirname "$0")"; cat >"$0""#, path]);
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("nsenter starts");
        let _ = child.stdin.take().expect("piped").write_all(content.as_ref());
        printed(path, child.wait_with_output().expect("it ends"));
    }

    fn rerun_current_test(&self) {
        let thread = std::thread::current();
        let name = thread.name().expect("a test's thread has its name");
        let mut command = self.command(env::current_exe().expect("the test program has a path"));
        command.args([name, "--exact", "--include-ignored"]).stderr(Stdio::inherit());
        let report = printed(name, command.output().expect("nsenter starts"));
        assert!(report.contains("1 passed"), "`{name}` did not run in the root:\n{report}");
    }
}

impl Drop for Root {
    fn drop(&mut self) {
        // Waiting closes the keeper's input, which is its signal.
        let _ = self.keeper.wait();
    }
}

/// [`Debian::inside`] for Debian 12.
pub fn inside(body: impl FnOnce()) {
    Debian::V12.inside(body);
}

/// [`Debian::inside_booted`] for Debian 12.
pub fn inside_booted(body: impl FnOnce()) {
    Debian::V12.inside_booted(body);
}

/// Within [`inside`], runs a bash script that must succeed, and gives what it printed.
#[track_caller]
pub fn sh(script: &str) -> String {
    assert!(is_inside(), "this would run on the real machine; call it within `root::inside`");
    run_script(Command::new("bash"), script)
}

/// Within [`inside`], mounts a new tmpfs on `/tmp`. A checkout or tools that are under `/tmp` stay in view.
#[track_caller]
pub fn mount_new_tmp(options: &str) {
    sh(&format!("mount -t tmpfs -o {options} tmpfs /mnt"));
    for folder in shared_folders() {
        let Ok(below) = folder.strip_prefix("/tmp") else { continue };
        let mut bind = Command::new("mount");
        bind.args(["--mkdir", "--bind"]).arg(&folder).arg(Path::new("/mnt").join(below));
        printed("mount", bind.output().expect("mount starts"));
    }
    sh("mount --move /mnt /tmp");
}

fn is_inside() -> bool {
    Path::new("/.throwaway-root").exists()
}

fn run_inside(start: impl FnOnce() -> Option<Root>, body: impl FnOnce()) {
    if is_inside() {
        body();
    } else if let Some(root) = start() {
        root.rerun_current_test();
    }
}

#[track_caller]
fn run_script(mut bash: Command, script: &str) -> String {
    printed(script, bash.args(["-euo", "pipefail", "-c", script]).output().expect("bash starts"))
}

#[track_caller]
fn printed(what: &str, output: Output) -> String {
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "in the root, {} from: {what}\n{stdout}\n{stderr}", output.status);
    stdout.into_owned()
}

fn shared_folders() -> Vec<PathBuf> {
    let program = env::current_exe().expect("the test program has a path");
    let build = program.ancestors().nth(2).expect("tests are built in PROFILE/deps");
    let mut folders = vec![workspace().to_owned(), tools_dir(), build.to_owned()];
    folders.sort();
    folders.dedup_by(|inner, outer| inner.starts_with(outer));
    folders
}
