//! Which packages a manager keeps only for as long as another needs them.

use std::collections::HashSet;
use std::path::Path;

use super::Manager;
use super::database::Record;
use crate::{Error, Machine, Program, Result};

/// The lines that a manager has printed, one for each package.
struct Listed(HashSet<String>);

/// Whether `autoremove` takes an installed package once nothing needs it. zypper and snap have no such command.
pub fn is_automatic(machine: &Machine, manager: Manager, record: &Record) -> Result<bool> {
    let Record { name, version, architecture, .. } = record;
    let lists = |read: fn(&Machine) -> Result<Listed>, line: String| {
        machine.cached(manager.program(), || read(machine)).map(|listed| listed.0.contains(&line))
    };
    match manager {
        Manager::Apt => Ok(record.is_automatic_for_apt),
        Manager::Dnf if machine.find_program("dnf").is_some() => {
            lists(dnf_dependencies, format!("{name}.{architecture}"))
        }
        Manager::Tdnf if tdnf_has_history(machine)? => {
            let version = version.rsplit(':').next().unwrap_or_default();
            Ok(!lists(tdnf_user_installed, format!("{name}-{version}.{architecture}"))?)
        }
        _ => Ok(false),
    }
}

/// Even a query writes to dnf's logs, cache and history. A user who cannot write to the history is told that
/// every reason is unknown. So dnf gets a folder of its own, with a copy.
pub struct QuietDnf {
    scratch: tempfile::TempDir,
    /// The settings that name that folder.
    settings: Vec<&'static str>,
}

impl QuietDnf {
    pub fn new() -> Result<Self> {
        let (scratch, mut settings) = (super::temporary_folder()?, vec!["logdir"]);
        for file in ["history.sqlite", "history.sqlite-wal"] {
            let path = Path::new("/var/lib/dnf").join(file);
            if path.exists() {
                std::fs::copy(&path, scratch.path().join(file))
                    .map_err(|cause| Error::io("copy", path.display(), cause))?;
                settings.push("persistdir");
            }
        }
        Ok(Self { scratch, settings })
    }

    /// The caller says where the cache is.
    pub fn program(&self) -> Program {
        Program::new("dnf").args(self.settings.iter().map(|setting| self.option(setting)))
    }

    fn option(&self, setting: &str) -> String {
        format!("--setopt={setting}={}", self.scratch.path().display())
    }
}

fn dnf_dependencies(machine: &Machine) -> Result<Listed> {
    let dnf = QuietDnf::new()?;
    let query = dnf
        .program()
        .arg(dnf.option("cachedir"))
        .args(["--noplugins", "--disablerepo=*", "repoquery", "--installed"])
        .args(["--queryformat", "%{name}.%{arch} %{reason}\n"]);
    let output = machine.ask(query)?.checked()?;
    if output.stderr.contains("History database") || output.stdout.contains("%{reason}") {
        return Err(Error::new("dnf cannot tell why its packages were installed").quoting(&output.stderr));
    }
    let is_dependency = |reason: &str| reason.ends_with("dependency") || reason == "clean";
    let reasons = output.stdout.lines().filter_map(|line| line.split_once(' '));
    let dependencies = reasons.filter(|(_, reason)| is_dependency(&reason.to_lowercase()));
    Ok(Listed(dependencies.map(|(package, _)| package.into()).collect()))
}

/// Without one, tdnf has marked nothing, and fails when it is asked.
fn tdnf_has_history(machine: &Machine) -> Result<bool> {
    for folder in ["/var/lib/tdnf", "/usr/lib/sysimage/tdnf"] {
        if machine.stat(&format!("{folder}/history.db"))?.is_some_and(|found| found.size > 0) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn tdnf_user_installed(machine: &Machine) -> Result<Listed> {
    let query = Program::new("tdnf").args(["--disablerepo=*", "repoquery", "--userinstalled"]);
    Ok(Listed(machine.ask(query)?.checked()?.stdout.lines().map(String::from).collect()))
}
