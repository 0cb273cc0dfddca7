//! The package manager that a machine has, and what it has installed.

pub mod database;
pub mod holds;
pub mod marks;

use dscc_model::versions::Scheme;
use dscc_model::{Source, Value};

use self::database::{Database, State};
use crate::{Error, Machine, Result, facts};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Manager {
    Apt,
    Dnf,
    Tdnf,
    Zypper,
    Snap,
}

impl Manager {
    /// The one of that name, or else the distribution's own.
    pub fn chosen(machine: &Machine, name: Option<&str>) -> Result<Self> {
        Ok(match name {
            Some("apt") => Self::Apt,
            Some("dnf") => Self::Dnf,
            Some("tdnf") => Self::Tdnf,
            Some("zypper") => Self::Zypper,
            Some(_) => Self::Snap,
            None => Self::native(machine)?,
        })
    }

    pub fn native(machine: &Machine) -> Result<Self> {
        let find = || {
            let os = facts::read(machine, Source::Os, "")?;
            let candidates: &[Self] = match os.as_map().and_then(|os| os.get("family")?.as_str()) {
                Some("debian") => return Ok(Self::Apt),
                Some("redhat") => return Ok(Self::Dnf),
                Some("suse") => return Ok(Self::Zypper),
                Some("azurelinux") => &[Self::Tdnf, Self::Dnf],
                _ => &[Self::Apt, Self::Dnf, Self::Tdnf, Self::Zypper],
            };
            let installed =
                candidates.iter().find(|manager| machine.find_program(manager.program()).is_some());
            installed.copied().ok_or_else(|| Error::new("this machine has none of apt, dnf, tdnf and zypper"))
        };
        machine.cached("", find).map(|manager| *manager)
    }

    pub fn program(self) -> &'static str {
        match self {
            Self::Apt => "apt-get",
            Self::Dnf => "dnf",
            Self::Tdnf => "tdnf",
            Self::Zypper => "zypper",
            Self::Snap => "snap",
        }
    }

    pub fn scheme(self) -> Scheme {
        if self == Self::Apt { Scheme::Debian } else { Scheme::Rpm }
    }
}

/// Whether `dnf` is the rewritten one, which has other words and files for some things.
pub fn is_dnf5(machine: &Machine) -> Result<bool> {
    let Some(path) = machine.find_program("dnf") else { return Ok(false) };
    Ok(machine.real_path(&path)?.ends_with("dnf5"))
}

/// For a manager that would otherwise write to the machine while it answers a question.
pub fn temporary_folder() -> Result<tempfile::TempDir> {
    tempfile::tempdir().map_err(|cause| Error::io("make", "a temporary folder", cause))
}

pub fn fact(machine: &Machine) -> Result<Value> {
    let manager = Manager::native(machine)?;
    let database = Database::read(machine, manager)?;
    let records =
        database.0.iter().flat_map(|(name, records)| records.iter().map(move |record| (name, record)));
    let mut installed: Vec<_> = records.filter(|(_, record)| record.state == State::Installed).collect();
    // Of several versions, the newest goes in last.
    installed.sort_by(|a, b| a.0.cmp(b.0).then_with(|| manager.scheme().compare(&a.1.version, &b.1.version)));
    Ok(Value::map(installed.into_iter().map(|(name, record)| {
        let name = if record.is_foreign { format!("{name}:{}", record.architecture) } else { name.clone() };
        (name, record.version.as_str().into())
    })))
}
