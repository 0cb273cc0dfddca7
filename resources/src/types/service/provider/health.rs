//! Whether a service that systemd calls active is really there, and why one is not.

use std::time::{Duration, Instant};

use dscc_host::systemd::Unit;
use dscc_host::{Error, Machine, Program, Result, systemd};

/// systemd calls most services active as soon as their program is started, before it has read its settings.
const WATCH_AFTER_START: Duration = Duration::from_secs(2);
/// One that has died before must stay up for this long.
const WATCH_AFTER_CRASH: Duration = Duration::from_secs(5);

/// Whether this start of the unit lasts for `time` more.
fn stays_up(machine: &Machine, unit: &Unit, time: Duration) -> Result<bool> {
    let started = Instant::now();
    while started.elapsed() < time {
        std::thread::sleep(Duration::from_millis(250));
        let now = unit.reread(machine)?;
        if now.is_running() != Some(true) || now.invocation != unit.invocation {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Fails, with the cause, unless a unit that was just started or reloaded stays up.
pub(super) fn watch_start(machine: &Machine, id: &str, must_run: bool) -> Result<()> {
    let unit = Unit::read(machine, id)?;
    let has_daemon = id.ends_with(".service") && unit.service_type != "oneshot";
    if unit.is_running() == Some(true) && (!has_daemon || stays_up(machine, &unit, WATCH_AFTER_START)?) {
        machine.forget_reads();
        return Ok(());
    }
    machine.forget_reads();
    let unit = Unit::read(machine, id)?;
    if unit.active_state == "inactive" {
        // Such as one that a socket starts, and that ends when it has nothing to do.
        if !must_run {
            return Ok(());
        }
        if let Some(conditions) = failed_conditions(machine, id) {
            return Err(Error::new(format!("systemd did not start {id}")).quoting(&conditions));
        }
    }
    Err(with_cause(machine, id, Error::new(format!("{id} ended just after it started"))))
}

pub(super) fn with_cause(machine: &Machine, id: &str, error: Error) -> Error {
    // The last lines may still be on their way to the journal.
    let _ = machine.ask(Program::new("journalctl").arg("--sync").timeout(Duration::from_secs(10)));
    match journal(machine, id) {
        Some(lines) => {
            // systemctl's advice to read the journal would crowd out what that says.
            let said =
                error.quoted.as_deref().unwrap_or_default().lines().next().unwrap_or_default().to_owned();
            error.quoting(&format!("{said}\n{lines}"))
        }
        None => error,
    }
}

/// The end of what the unit has logged since the boot.
pub(super) fn journal(machine: &Machine, id: &str) -> Option<String> {
    let options = ["--boot", "--lines=8", "--output=cat", "--quiet", "--no-pager", "--unit", id];
    let lines = machine.ask(Program::new("journalctl").args(options)).ok()?.stdout;
    Some(lines.trim().to_owned()).filter(|lines| !lines.is_empty())
}

/// systemd forgets why it passed over a unit, so its conditions are tried again.
pub(super) fn failed_conditions(machine: &Machine, id: &str) -> Option<String> {
    let directives = systemd::directives(machine, id).ok()?;
    let conditions = directives.iter().filter(|directive| directive.key.starts_with("Condition"));
    let conditions: Vec<_> = conditions.map(|it| format!("{}={}", it.key, it.value)).collect();
    if conditions.is_empty() {
        return None;
    }
    let tried = machine.ask(Program::new("systemd-analyze").arg("condition").args(conditions)).ok()?;
    let lines = tried.stderr.lines().chain(tried.stdout.lines());
    let failed: Vec<_> = lines.filter(|line| line.contains('=') && line.ends_with("failed.")).collect();
    (!tried.is_success() && !failed.is_empty())
        .then(|| format!("its condition {}", failed.join(" ").replace("test.service: ", "")))
}

/// What is wrong with an active unit that starting it again may mend.
pub(super) fn ailment(machine: &Machine, unit: &Unit) -> Result<Option<&'static str>> {
    if unit.is_running() != Some(true) {
        return Ok(None);
    }
    if unit.has_restarted {
        let uptime = machine.read_text("/proc/uptime")?.unwrap_or_default();
        let uptime = uptime.split('.').next().and_then(|seconds| seconds.parse().ok()).unwrap_or_default();
        let age = Duration::from_secs(uptime).saturating_sub(unit.changed_at);
        if !stays_up(machine, unit, WATCH_AFTER_CRASH.saturating_sub(age))? {
            return Ok(Some("dying and being started again"));
        }
    }
    let is_gone = match &*unit.service_type {
        _ if unit.sub_state != "exited" => false,
        "oneshot" => false,
        _ if unit.source_path.contains("/init.d/") => !script_says_running(machine, unit)?,
        // systemd's own rc-local.service has this type whether or not the script leaves a daemon.
        "forking" => unit.id != "rc-local.service",
        _ => unit.was_killed,
    };
    Ok(is_gone.then_some("active, but its daemon is gone"))
}

/// systemd keeps a SysV script active with no process left, since some never have one.
fn script_says_running(machine: &Machine, unit: &Unit) -> Result<bool> {
    let script = &unit.source_path;
    let status = Program::new(script).arg("status");
    let status =
        machine.ask(status.env("SYSTEMCTL_SKIP_REDIRECT", "1").env("_SYSTEMCTL_SKIP_REDIRECT", "1"))?;
    let is_usage = [&status.stdout, &status.stderr].iter().any(|said| said.to_lowercase().contains("usage:"));
    if is_usage || status.code > 3 || !machine.read_text(script)?.unwrap_or_default().contains("status") {
        return Err(Error::new(format!("{} has no process, and {script} gives no `status`", unit.id)));
    }
    Ok(status.is_success())
}

/// The failed members of a unit that only stands for others, as postgresql.service does for its clusters.
pub(super) fn failed_parts(machine: &Machine, unit: &Unit) -> Result<Vec<Unit>> {
    let mut failed = Vec::new();
    if unit.sub_state == "exited" {
        for name in &unit.parts {
            failed.push(Unit::read(machine, name)?);
        }
    }
    failed.retain(|part| part.active_state == "failed");
    Ok(failed)
}
