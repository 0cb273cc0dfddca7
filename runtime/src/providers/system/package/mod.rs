//! `Package`.

pub(super) mod manager;

mod changes;
mod database;

use dscc_model::builtins::system::versions;
use dscc_model::{Value, text};

use self::database::{Database, Record, State};
use self::manager::{Manager, Runner};
use crate::findings::comparison;
use crate::{Desired, Error, Findings, Machine, Provider, Result, Writer};

pub(super) struct Package;

impl Provider for Package {
    fn test(&self, machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let manager = Manager::of(machine, desired)?;
        let database = Database::read(machine, manager)?;
        let mut passed = Vec::new();
        for name in desired.texts("names").unwrap_or_default() {
            let records = database.find(name);
            let foreign = database.0.get(name).into_iter().flatten().filter(|record| record.is_foreign);
            for record in foreign.filter(|record| desired.is_absent() && record.state != State::Configured) {
                let other = format!("{name}:{}", record.architecture);
                findings.unfixable("state", format!("{other} is installed; add that name to remove it"));
            }
            if let Some(fault) = fault(desired, manager, &records) {
                findings.drift("state", format!("{name} {fault}"));
                continue;
            }
            let Some(record) = records.last().filter(|_| !desired.is_absent()) else {
                passed.push(name.to_owned());
                continue;
            };
            passed.push(format!("{name} {}", record.version));
            if let Some(held) = desired.flag("hold") {
                findings.compare(name, "hold", record.is_held, held);
            }
            if let Some(classic) = desired.flag("classic").filter(|classic| *classic != record.is_classic) {
                let phrase = comparison(name, "classic", false, record.is_classic, classic);
                findings.unfixable("classic", format!("{phrase}; that is for its publisher to decide"));
            }
        }
        let state = if desired.is_absent() { "not installed" } else { "installed" };
        let list = if passed.is_empty() { "none".into() } else { text::join(passed, ", ") };
        findings.pass("state", format!("{state}, as expected: {list}"));
        Ok(())
    }

    fn set(&self, writer: &Writer, desired: &Desired) -> Result<()> {
        let runner = Runner::new(writer, desired)?;
        let (manager, names) = (runner.manager, desired.texts("names").unwrap_or_default());
        let select = |picks: &dyn Fn(&[&Record]) -> bool| -> Result<Vec<&str>> {
            let database = Database::read(writer, manager)?;
            Ok(names.iter().copied().filter(|name| picks(&database.find(name))).collect())
        };
        let is_wrong = |records: &[&Record]| fault(desired, manager, records).is_some();
        let (wrong, missing) = (select(&is_wrong)?, select(&|records| records.is_empty())?);
        let in_the_way = select(&|records| is_wrong(records) && records.iter().any(|record| record.is_held))?;
        if !in_the_way.is_empty() && !desired.has("hold") {
            let advice = if desired.is_absent() {
                "release the hold first"
            } else {
                "set `hold` to let dscc manage that"
            };
            return Err(Error::new(format!(
                "{} is held, so it was not changed; {advice}",
                in_the_way.join(", ")
            )));
        }
        runner.hold(&in_the_way, false)?;
        let changed = match manager {
            _ if wrong.is_empty() => Ok(()),
            _ if desired.is_absent() => runner.remove(desired, &wrong),
            Manager::Snap => {
                wrong.iter().try_for_each(|name| runner.install_snap(desired, name, !missing.contains(name)))
            }
            _ => runner.install(desired, &wrong),
        };
        // Also after a failure, which must not leave a package without its hold.
        let held = desired.flag("hold").map_or(Ok(()), |hold| {
            runner.hold(&select(&|records| records.iter().any(|record| record.is_held != hold))?, hold)
        });
        changed.and(held)?;
        match select(&|records| records.is_empty() && !desired.is_absent())?.first() {
            Some(name) => Err(Error::new(format!(
                "{name} is only a name that another package provides; name that package"
            ))),
            None => Ok(()),
        }
    }
}

/// What installing or removing would mend. It completes "NAME …".
fn fault(desired: &Desired, manager: Manager, records: &[&Record]) -> Option<String> {
    let expected =
        if desired.is_absent() { "expected it to be absent" } else { "expected it to be installed" };
    let installed: Vec<_> = records.iter().filter(|record| record.state == State::Installed).collect();
    let versions = text::join(installed.iter().map(|record| &record.version), " and ");
    if let Some(State::Broken(state)) =
        records.iter().map(|it| &it.state).find(|it| matches!(it, State::Broken(_)))
    {
        return Some(format!("is {state}, {expected}"));
    }
    if desired.is_absent() {
        let has_leftovers = !records.is_empty() && desired.flag("purge") == Some(true);
        return match installed.is_empty() {
            true => has_leftovers
                .then(|| "is removed but its configuration remains, expected it to be purged".into()),
            false => Some(format!("is installed at {versions}, {expected}")),
        };
    }
    let Some(any) = installed.first() else { return Some(format!("is not installed, {expected}")) };
    let none_is = |passes: &dyn Fn(&str) -> bool| !installed.iter().any(|record| passes(&record.version));
    if let Some(wanted) = desired.text("version").filter(|wanted| none_is(&|it| versions::fits(it, wanted))) {
        return Some(format!("is at {versions}, expected {wanted}"));
    }
    if let Some(least) =
        desired.text("min_version").filter(|least| none_is(&|it| manager.scheme().is_at_least(it, least)))
    {
        return Some(format!("is at {versions}, expected at least {least}"));
    }
    let channel =
        desired.text("channel").filter(|wanted| full_channel(wanted) != full_channel(&any.channel))?;
    Some(format!("tracks {}, expected {channel}", any.channel))
}

/// `track/risk`. `snap list` does not show the name of a branch.
fn full_channel(channel: &str) -> [&str; 2] {
    let mut parts = channel.split('/');
    match parts.next().unwrap_or_default() {
        risk @ ("stable" | "candidate" | "beta" | "edge") => ["latest", risk],
        track => [track, parts.next().unwrap_or("stable")],
    }
}

pub(super) fn fact(machine: &Machine) -> Result<Value> {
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
