//! The providers for packages, services and the kernel.

pub(crate) mod systemd;

mod audit;
mod debconf;
mod files;
mod module;
mod mount;
mod package;
mod privileged;
mod repository;
mod selinux;
mod service;
mod stanzas;
mod sysctl;

use std::time::Duration;

use dscc_model::{Source, Value};

use crate::{Desired, Error, Machine, Provider, Result};

pub(super) fn provider(name: &str) -> Option<&'static dyn Provider> {
    Some(match name {
        "Package" => &package::Package,
        "PackageRepository" => &repository::Repository,
        "Debconf" => &debconf::Debconf,
        "Service" => &service::Service,
        "Sysctl" => &sysctl::Sysctl,
        "Mount" => &mount::Mount,
        "KernelModule" => &module::KernelModule,
        "AuditRules" => &audit::AuditRules,
        "SELinux" => &selinux::SELinux,
        _ => return None,
    })
}

pub(crate) fn fact(machine: &Machine, source: Source) -> Result<Value> {
    match source {
        Source::Mounts => mount::live::fact(machine),
        Source::Packages => package::fact(machine),
        Source::PrivilegedPrograms => privileged::fact(machine),
        _ => Err(Error::new(format!("this engine cannot read {}", source.name()))),
    }
}

/// A duration property that has a default.
fn duration(desired: &Desired, name: &str) -> Result<Duration> {
    desired.duration(name).ok_or_else(|| Error::new(format!("`{name}` has no value")))
}

fn passes_when_missing(desired: &Desired) -> bool {
    desired.text("if_missing") == Some("pass")
}

/// Repeats `attempt`, with growing pauses, while it asks for that and `patience` lasts. Gives its last result.
fn retry<T>(
    patience: Duration,
    mut attempt: impl FnMut() -> Result<T>,
    is_worth_repeating: impl Fn(&T) -> bool,
) -> Result<T> {
    let started = std::time::Instant::now();
    let mut pause = Duration::from_millis(250);
    loop {
        let result = attempt()?;
        let left = patience.saturating_sub(started.elapsed());
        if left.is_zero() || !is_worth_repeating(&result) {
            return Ok(result);
        }
        std::thread::sleep(pause.min(left));
        pause = Duration::from_secs(5).min(pause * 2);
    }
}
