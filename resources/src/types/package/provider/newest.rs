//! Whether installed packages are the newest that the manager would choose.

use std::collections::BTreeMap;

use dscc_host::packages::Manager;
use dscc_host::packages::database::{Database, Record, State};
use dscc_host::packages::holds::Hold;

use super::index::Index;
use super::{Desired, packages};
use crate::prelude::provider::*;

/// Why an installed package does not pass `latest`.
pub(super) enum Lag {
    /// This version is newer.
    Behind(String),
    /// No source has the package, so nothing says what the newest is.
    NotOffered,
}

/// By the names that the instance gives. It is empty without `latest`.
pub(super) fn lags<'a>(
    machine: &Machine,
    manager: Manager,
    desired: &Desired<'a>,
) -> Result<BTreeMap<&'a str, Lag>> {
    let mut lags = BTreeMap::new();
    if desired.latest != Some(true) {
        return Ok(lags);
    }
    let (database, index) = (Database::read(machine, manager)?, Index::open(machine, manager, desired)?);
    let mut installed = Vec::new();
    for name in packages(desired) {
        let records = database.find(name).into_iter().filter(|record| record.state == State::Installed);
        let newest = records.max_by(|a, b| manager.scheme().compare(&a.version, &b.version));
        installed.extend(newest.map(|record| (name, record)));
    }
    // A hold must not hide that a package is behind. A lock that lets some upgrades through is a pin.
    let is_held =
        |record: &Record| record.hold == Hold::Firm || (record.hold == Hold::Loose && desired.hold.is_some());
    let (held, free): (Vec<_>, Vec<_>) =
        installed.into_iter().partition(|(_, record)| is_held(record) && manager != Manager::Apt);
    for (some, ignores_locks) in
        [(held, true), (free, false)].into_iter().filter(|(some, _)| !some.is_empty())
    {
        let offers = match manager {
            Manager::Apt => offers_of_apt(&index, &some)?,
            Manager::Zypper => offers_of_zypper(&index, &some, ignores_locks)?,
            _ => offers_of_dnf(&index, &some, ignores_locks)?,
        };
        for ((name, record), offer) in some.into_iter().zip(offers) {
            match offer {
                None => drop(lags.insert(name, Lag::NotOffered)),
                Some(offer) if manager.scheme().compare(&offer, &record.version).is_gt() => {
                    lags.insert(name, Lag::Behind(offer));
                }
                Some(_) => {}
            }
        }
    }
    Ok(lags)
}

/// For each package in turn, the version that an upgrade would leave. `None` if no source has the package.
type Offers = Vec<Option<String>>;

/// The candidate follows apt's pins.
fn offers_of_apt(index: &Index, installed: &[(&str, &Record)]) -> Result<Offers> {
    let names = installed.iter().map(|(name, _)| *name);
    let policy = index.ask(&["policy"].into_iter().chain(names).collect::<Vec<_>>())?.checked()?.stdout;
    let offer = |(_, record): &(&str, &Record)| {
        let architecture =
            if record.is_foreign { format!(":{}", record.architecture) } else { String::new() };
        let heading = format!("{}{architecture}:", record.name);
        let block = policy.lines().skip_while(|line| *line != heading).skip(1);
        let block: Vec<_> = block.take_while(|line| line.starts_with(' ')).map(str::trim).collect();
        block.iter().find(|line| line.ends_with(" Packages"))?;
        let candidate = block.iter().find_map(|line| line.strip_prefix("Candidate: "))?;
        Some(if candidate == "(none)" { record.version.clone() } else { candidate.into() })
    };
    Ok(installed.iter().map(offer).collect())
}

/// `check-update` follows priorities, exclusions and module streams.
fn offers_of_dnf(index: &Index, installed: &[(&str, &Record)], ignores_locks: bool) -> Result<Offers> {
    const HAS_UPDATES: i32 = 100;
    const NO_LOCKS: &str = "--disableplugin=versionlock";
    // No package is named, so that one answer serves all instances.
    let query = ["--quiet", NO_LOCKS, "--disableexcludes=all", "repoquery", "--queryformat", "%{name}\n"];
    let offered = index.ask(&query)?.checked()?.stdout;
    let check: &[&str] =
        if ignores_locks { &["--quiet", NO_LOCKS, "check-update"] } else { &["--quiet", "check-update"] };
    let updates = match index.ask(check)? {
        output if output.code == HAS_UPDATES => output.stdout,
        output => output.checked()?.stdout,
    };
    // A long name puts the rest of its row on the next line.
    let words: Vec<_> = updates.split_whitespace().take_while(|word| *word != "Obsoleting").collect();
    let offer = |(_, record): &(&str, &Record)| {
        offered.lines().find(|name| *name == record.name)?;
        let is_it = |word: &str| word.rsplit_once('.').is_some_and(|(name, _)| name == record.name);
        let row = words.windows(2).find(|pair| is_it(pair[0]) && pair[1].contains('-'));
        Some(row.map_or(&*record.version, |pair| pair[1]).into())
    };
    Ok(installed.iter().map(offer).collect())
}

/// `list-updates` follows priorities and vendors, but with `--all` it does not.
fn offers_of_zypper(index: &Index, installed: &[(&str, &Record)], ignores_locks: bool) -> Result<Offers> {
    fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
        table.lines().map(|row| row.split('|').map(str::trim).collect())
    }
    let names = installed.iter().map(|(_, record)| &*record.name);
    let search: Vec<_> =
        ["search", "--details", "--match-exact", "--type=package"].into_iter().chain(names).collect();
    let offered = index.ask(&search)?.checked()?.stdout;
    let updates = index
        .ask(if ignores_locks { &["list-updates", "--all"] } else { &["list-updates"] })?
        .checked()?
        .stdout;
    let offer = |(_, record): &(&str, &Record)| {
        rows(&offered).find(|row| matches!(row[..], [_, name, .., source] if name == record.name && source != "(System Packages)"))?;
        let newer = rows(&updates).find_map(|row| match row[..] {
            [_, _, name, _, version, _] if name == record.name => Some(version),
            _ => None,
        });
        Some(newer.unwrap_or(&record.version).into())
    };
    Ok(installed.iter().map(offer).collect())
}
