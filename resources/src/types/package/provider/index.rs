//! dscc's own copy of the package index, in the state folder.
//!
//! An audit must not judge by an old index, and must not change the machine's. So it refreshes this one.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use dscc_host::Store;
use dscc_host::packages::Manager;
use dscc_host::packages::marks::QuietDnf;

use super::Desired;
use crate::linux::package_runner::{Refresh, is_locked_out};
use crate::linux::programs::retry;
use crate::prelude::provider::*;

/// Other packages hook into an update, and would act on the machine's behalf.
const NO_APT_HOOKS: &str = "#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Update::Post-Invoke-Stats;
";

/// Without this file, apt reads all its lists for each question.
const PARSED_LISTS: &str = "srcpkgcache.bin";

pub(super) struct Index<'a> {
    pub machine: &'a Machine,
    pub manager: Manager,
    folder: PathBuf,
    timeout: Duration,
    lock_timeout: Duration,
    /// Audits do not take the machine's lock, so two could meet here.
    _lock: File,
}

impl<'a> Index<'a> {
    /// It is an error unless every source has answered within `max_index_age`.
    pub fn open(machine: &'a Machine, manager: Manager, desired: &Desired) -> Result<Self> {
        if matches!(manager, Manager::Tdnf | Manager::Snap) {
            return Err(Error::new(format!(
                "`latest` does not work with {}; give `min_version`, or use `manager = \"dnf\"`",
                manager.program()
            )));
        }
        let store = desired.instance.surroundings.store();
        let folder = store.make_folder(&format!("index/{}", manager.program()))?;
        let lock = File::open(&folder).and_then(|lock| lock.lock().map(|()| lock));
        let _lock = lock.map_err(|cause| Error::io("lock", folder.display(), cause))?;
        let index = Self {
            machine,
            manager,
            folder,
            timeout: desired.timeout,
            lock_timeout: desired.lock_timeout,
            _lock,
        };

        let now = Refresh::now(machine, manager)?;
        if !store.load::<Refresh>(&record(manager)).unwrap_or_default().serves(&now, desired.max_index_age) {
            // A source that is down is tried once in a pass, not once for each resource.
            machine.cached(&record(manager), || {
                Self::expire(store, manager)?;
                machine.forget_reads();
                index.refresh().map_err(|error| {
                    error.context("the package index is not current, and cannot be refreshed")
                })?;
                store.save(&record(manager), &now)
            })?;
        }
        Ok(index)
    }

    /// Has the next reader refresh it.
    pub fn expire(store: &Store, manager: Manager) -> Result<()> {
        store.save(&record(manager), &Refresh::default())
    }

    fn refresh(&self) -> Result<()> {
        match self.manager {
            Manager::Apt => self.refresh_for_apt(),
            Manager::Zypper => self.run(&["refresh"])?.checked().map(drop),
            _ => self.run(&["--assumeyes", "makecache", "--refresh"])?.checked().map(drop),
        }
    }

    /// apt downloads as a user of its own, who cannot enter the state folder. So the lists are refreshed outside it.
    fn refresh_for_apt(&self) -> Result<()> {
        let failed = |cause| Error::io("make", "a temporary folder", cause);
        let scratch = dscc_host::packages::temporary_folder()?;
        fs::set_permissions(scratch.path(), fs::Permissions::from_mode(0o755)).map_err(failed)?;
        let (kept, lists, settings) =
            (self.folder.join("lists"), scratch.path().join("lists"), scratch.path().join("conf"));
        fs::write(&settings, NO_APT_HOOKS).map_err(failed)?;
        let copy = |from: &Path, to: &Path| {
            self.machine.ask(Program::new("cp").arg("-aT").args([from, to]))?.checked()
        };
        // apt would miss a list that changes within a second and keeps its size.
        let _ = fs::remove_file(self.folder.join(PARSED_LISTS));
        if kept.exists() {
            copy(&kept, &lists)?;
            fs::remove_dir_all(&kept).map_err(|cause| Error::io("remove", kept.display(), cause))?;
        }
        fs::create_dir_all(lists.join("partial")).map_err(failed)?;
        let update = Program::new("apt-get")
            .arg("--config-file")
            .arg(settings)
            .args(apt_options(&lists, Path::new("")));
        let update = update.args(["-oAPT::Update::Error-Mode=any", "-oAcquire::Languages=none", "update"]);
        let output = self.machine.ask(update.timeout(self.timeout))?;
        if let Err(error) = copy(&lists, &kept) {
            // apt would take half a list for a whole one.
            let _ = fs::remove_dir_all(&kept);
            return Err(error);
        }
        // An older apt only warns of a source that it could not reach.
        if output.stderr.contains("Failed to fetch") {
            return Err(Error::new("a source did not answer").quoting(&output.stderr));
        }
        output.checked().map(drop)
    }

    /// Asks apt-cache, dnf or zypper, without the network. They are slow to start, so instances share the answers.
    pub fn ask(&self, words: &[&str]) -> Result<Output> {
        let question = format!("{} {words:?}", self.folder.display());
        self.machine.cached(&question, || self.ask_anew(words)).map(|output| Output::clone(&output))
    }

    fn ask_anew(&self, words: &[&str]) -> Result<Output> {
        match self.manager {
            Manager::Apt => {
                let options = apt_options(&self.folder.join("lists"), &self.folder.join(PARSED_LISTS));
                let query = Program::new("apt-cache").args(options);
                self.machine.ask(query.arg("-oAPT::Cmd::Pattern-Only=true").args(words).timeout(self.timeout))
            }
            Manager::Zypper => self.run(&[&["--no-refresh"], words].concat()),
            _ => self.run(&[&["--cacheonly"], words].concat()),
        }
    }

    fn run(&self, words: &[&str]) -> Result<Output> {
        let attempt = || {
            let run = |program: Program| self.machine.ask(program.args(words).timeout(self.timeout));
            if self.manager == Manager::Zypper {
                let zypper =
                    Program::new("zypper").args(["--non-interactive", "--cache-dir"]).arg(&self.folder);
                return run(zypper.env("ZYPP_LOGFILE", "/dev/null"));
            }
            let dnf = QuietDnf::new()?;
            let caches = ["cachedir", "system_cachedir"]
                .map(|name| format!("--setopt={name}={}", self.folder.display()));
            run(dnf
                .program()
                .args(caches)
                .args(["--setopt=skip_if_unavailable=False", "--setopt=*.skip_if_unavailable=False"]))
        };
        retry(self.lock_timeout, attempt, is_locked_out)
    }
}

fn record(manager: Manager) -> String {
    format!("index/{}.json", manager.program())
}

fn apt_options(lists: &Path, parsed: &Path) -> [String; 3] {
    let lists = format!("-oDir::State::Lists={}", lists.display());
    [lists, "-oDir::Cache::pkgcache=".into(), format!("-oDir::Cache::srcpkgcache={}", parsed.display())]
}
