//! `dscc status --reports`: the fleet's status from the reports that machines have saved, with no Azure.

mod files;
mod judge;
mod report;
mod wire;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use dscc_azure::fleet::status::{
    AssignmentStatus, Catalog, Counts, MachineStatus, Moment, Origin, Rule, State, Status,
};
use dscc_compiler::Loader;
use dscc_model::azure::Mode;
use dscc_model::text::{count, join};
use dscc_model::versions::compare_as_written;

use crate::disk::Disk;
use crate::local;
use judge::{Case, Clock, Current};
use report::{Reader, Report};

/// Stands for the configuration where that is not known. No configuration can have this name.
const UNIDENTIFIED: &str = "(unidentified)";
/// Stands for the rules of a configuration that no report lists in full.
const UNLISTED: &str = "(unlisted)";
/// Stands for the version of a configuration where no report gives it.
pub const UNKNOWN_VERSION: &str = "?";

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// Instead of asking Azure, read the JSON reports that `test`, `apply` or `pull` saved in this folder or file
    #[arg(
        id = "reports",
        long,
        value_name = "FOLDER",
        conflicts_with_all = ["path", "texts", "files", "engine", "refresh", "wait"]
    )]
    pub folder: Option<PathBuf>,

    /// A file that lists the machines which should have a report in --reports, one on each line
    #[arg(long, value_name = "FILE", requires = "reports")]
    expect: Option<PathBuf>,

    /// The package that the machines in --reports should have run. By default the highest version in their reports
    /// counts as current. You can repeat this option
    #[arg(long = "package", value_name = "ZIP", requires = "reports")]
    packages: Vec<PathBuf>,
}

/// What to show of the folder.
pub struct Inquiry<'a> {
    pub folder: &'a Path,
    pub configurations: &'a [String],
    pub machine: Option<&'a str>,
    pub max_age: Duration,
}

#[derive(Default)]
struct Machine {
    name: String,
    /// By configuration.
    cases: BTreeMap<String, Case>,
}

impl Machine {
    /// A pull that has never had a package cannot name its configuration, so no later report replaces its file.
    /// That is out of date once its source has given a package, or once the machine no longer tries that source.
    fn forget_mended_pulls(&mut self, clock: Clock) {
        let Some(mut nameless) = self.cases.remove(UNIDENTIFIED) else { return };
        nameless.reports.retain(|failure| {
            let mut later =
                self.cases.values().flat_map(|case| &case.reports).filter(|it| it.time >= failure.time);
            !later.any(|report| report.source == failure.source || !clock.is_fresh(failure))
        });
        if !nameless.reports.is_empty() {
            self.cases.insert(UNIDENTIFIED.into(), nameless);
        }
    }
}

/// By name in lower case.
#[derive(Default)]
struct Fleet(BTreeMap<String, Machine>);

impl Fleet {
    fn machine(&mut self, name: &str) -> &mut Machine {
        self.0
            .entry(name.to_lowercase())
            .or_insert_with(|| Machine { name: name.into(), ..Machine::default() })
    }

    fn case(&mut self, host: &str, configuration: &str) -> &mut Case {
        let configuration = if configuration.is_empty() { UNIDENTIFIED } else { configuration };
        self.machine(host).cases.entry(configuration.into()).or_default()
    }

    fn configurations(&self) -> BTreeSet<String> {
        self.0.values().flat_map(|machine| machine.cases.keys()).cloned().collect()
    }

    /// The last report of each machine that has one of this configuration.
    fn newest(&self, configuration: &str) -> Vec<&Report> {
        let cases = self.0.values().filter_map(|machine| machine.cases.get(configuration));
        cases.filter_map(|case| Some(&case.reports[case.newest()?])).collect()
    }
}

pub fn status(args: &Args, inquiry: &Inquiry) -> Result<Status> {
    let clock = Clock { now: dscc_host::unix_seconds(), max_age: inquiry.max_age };
    let mut currents = pinned(&args.packages)?;
    let (mut fleet, damaged) = read(inquiry)?;
    fleet.0.values_mut().for_each(|machine| machine.forget_mended_pulls(clock));
    let expected = args.expect.as_deref().map(files::read_expected).transpose()?.unwrap_or_default();
    for machine in &expected {
        for configuration in &machine.configurations {
            fleet.case(&machine.host, configuration);
        }
    }
    let mut known = fleet.configurations();
    known.extend(currents.keys().cloned());
    known.remove(UNIDENTIFIED);
    let only = if known.len() == 1 { known.first() } else { None };
    for (file, damage) in damaged {
        let configuration = known.iter().find(|name| files::names(&file, name)).or(only);
        let configuration = configuration.map_or(UNIDENTIFIED, String::as_str);
        let host = files::implied_host(&file, configuration);
        fleet.case(&host, configuration).damage = Some(format!("cannot use {file}: {damage}"));
    }
    for machine in &expected {
        if fleet.machine(&machine.host).cases.is_empty() {
            fleet.case(&machine.host, only.map_or(UNIDENTIFIED, String::as_str));
        }
    }
    ensure!(
        !fleet.0.is_empty(),
        "there is no report in {0}; save one with `dscc test --format json > {0}/NAME.json`",
        inquiry.folder.display()
    );

    for name in fleet.configurations() {
        currents.entry(name).or_insert_with_key(|name| highest(name, &fleet.newest(name), clock));
    }
    if let Some(name) = inquiry.configurations.iter().find(|name| !currents.contains_key(*name)) {
        bail!("no report is of a configuration `{name}`; there are {}", join(currents.keys(), ", "));
    }
    if !inquiry.configurations.is_empty() {
        // What is unidentified may be of any of them.
        currents.retain(|name, _| name == UNIDENTIFIED || inquiry.configurations.contains(name));
    }
    add_unlisted_rules(&mut currents, &fleet);
    conclude(fleet, &currents, inquiry, clock)
}

fn pinned(packages: &[PathBuf]) -> Result<BTreeMap<String, Current>> {
    let mut currents = BTreeMap::new();
    for path in packages {
        let package = local::open(path)?;
        let current = Current {
            name: package.name().into(),
            version: package.version().into(),
            hash: package.hash().to_uppercase().into(),
            is_pinned: true,
            lists_every_rule: true,
            catalog: Catalog::of(package.configuration()).into(),
        };
        let earlier = currents.insert(package.name().to_owned(), current);
        ensure!(earlier.is_none(), "--package is given twice for {}", package.name());
    }
    Ok(currents)
}

/// Also gives each file that is no report, with what is wrong with it.
fn read(inquiry: &Inquiry) -> Result<(Fleet, Vec<(String, String)>)> {
    let (mut fleet, mut damaged, mut reader) = (Fleet::default(), Vec::new(), Reader::default());
    for path in files::find(inquiry.folder)? {
        let top = if path == inquiry.folder { path.parent().unwrap_or(&path) } else { inquiry.folder };
        let parts = path.strip_prefix(top).unwrap_or(&path).iter();
        let file = join(parts.map(|part| part.to_string_lossy()), "/");
        // A pipe would keep the reader waiting.
        let bytes = Disk.read(&path);
        match bytes.map(|bytes| (wire::parse(&bytes), bytes)) {
            Ok((Ok(saved), _)) => {
                let report =
                    reader.read(file, saved, |host| inquiry.machine.is_some() && inquiry.covers(host));
                fleet.case(&report.host, &report.catalog.package).reports.push(report);
            }
            Ok((Err(_), bytes)) if wire::is_status(&bytes) => {}
            Ok((Err(damage), _)) => damaged.push((file, damage)),
            Err(cause) => damaged.push((file, cause.to_string())),
        }
    }
    Ok((fleet, damaged))
}

/// The highest version among the fresh reports. After a rollback, a stale one may have a higher.
fn highest(name: &str, reports: &[&Report], clock: Clock) -> Current {
    let version = |report: &Report| report.version.clone().unwrap_or_default();
    let standing = |report: &Report| (report.version.is_some(), clock.is_fresh(report));
    let best = reports.iter().max_by(|a, b| {
        let by_version = compare_as_written(&version(a), &version(b)).unwrap_or(std::cmp::Ordering::Equal);
        let by_content = (a.gap.is_none(), a.time).cmp(&(b.gap.is_none(), b.time));
        standing(a).cmp(&standing(b)).then(by_version).then(by_content)
    });
    let catalog = match best {
        Some(report) => report.catalog.clone(),
        None => Arc::new(Catalog { package: name.into(), rules: Vec::new() }),
    };
    Current {
        name: name.into(),
        version: best.and_then(|report| report.version.clone()).unwrap_or_default(),
        hash: best.and_then(|report| report.hash.clone()).unwrap_or_default(),
        is_pinned: false,
        lists_every_rule: best.is_some_and(|report| report.gap.is_none()),
        catalog,
    }
}

/// A configuration whose rules are not all known may have any control, so no control passes on its machines.
fn add_unlisted_rules(currents: &mut BTreeMap<String, Current>, fleet: &Fleet) {
    if currents.values().all(|current| current.lists_every_rule) {
        return;
    }
    let reported = currents.keys().flat_map(|name| fleet.newest(name)).map(|report| &report.catalog);
    let catalogs = currents.values().map(|current| &current.catalog).chain(reported);
    let mut seen = HashSet::new();
    let rules = catalogs.filter(|catalog| seen.insert(Arc::as_ptr(catalog))).flat_map(|it| &it.rules);
    let controls: BTreeSet<_> = rules.flat_map(|rule| rule.controls.iter().cloned()).collect();
    if controls.is_empty() {
        return;
    }
    let unlisted = Rule {
        id: UNLISTED.into(),
        title: Some("No report lists all the rules of this configuration".into()),
        controls: controls.into_iter().collect(),
    };
    for current in currents.values_mut().filter(|current| !current.lists_every_rule) {
        let rules = current.catalog.rules.iter().chain([&unlisted]).cloned().collect();
        current.catalog = Arc::new(Catalog { package: current.catalog.package.clone(), rules });
    }
}

fn describe(current: &Current, reports: &[&Report], clock: Clock) -> AssignmentStatus {
    let of_version =
        reports.iter().filter(|it| clock.is_fresh(it) && it.version.as_ref() == Some(&current.version));
    let hashes = of_version.map(|report| &report.hash).collect::<HashSet<_>>().len();
    let mut notes = Vec::new();
    if hashes > 1 && !current.is_pinned {
        let (builds, version) = (count(hashes, "build"), &current.version);
        notes.push(format!("machines ran {builds} of version {version}; --package says which is current"));
    }
    AssignmentStatus {
        name: current.name.to_string(),
        id: current.name.to_string(),
        mode: if reports.iter().any(|report| report.applied) { Mode::AutoCorrect } else { Mode::Audit },
        package: current.name.to_string(),
        version: if current.version.is_empty() {
            UNKNOWN_VERSION.into()
        } else {
            current.version.to_string()
        },
        hash: current.hash.to_string(),
        deployed: true,
        state: State::Unknown,
        counts: Counts::default(),
        left_running: 0,
        notes,
        portal: None,
    }
}

fn conclude(
    fleet: Fleet,
    currents: &BTreeMap<String, Current>,
    inquiry: &Inquiry,
    clock: Clock,
) -> Result<Status> {
    let mut assignments: BTreeMap<_, _> = currents
        .iter()
        .map(|(name, current)| (name, describe(current, &fleet.newest(name), clock)))
        .collect();
    let mut machines = Vec::new();
    for Machine { name, cases } in fleet.0.into_values().filter(|machine| inquiry.covers(&machine.name)) {
        let newest = cases.values().filter_map(|case| Some(&*case.reports[case.newest()?].file));
        let mut machine = MachineStatus::new(join(newest, ", "), name);
        for (configuration, case) in cases {
            let Some(assignment) = assignments.get_mut(&configuration) else { continue };
            let standing = case.judge(&currents[&configuration], clock);
            assignment.counts.add(standing.state);
            machine.add(standing);
        }
        if !machine.assignments.is_empty() {
            machines.push(machine);
        }
    }
    if let Some(name) = inquiry.machine {
        ensure!(!machines.is_empty(), "no report in {} is from `{name}`", inquiry.folder.display());
        assignments.retain(|_, assignment| assignment.counts.total() > 0);
    }
    for assignment in assignments.values_mut() {
        assignment.state = assignment.counts.worst();
        if assignment.counts.total() == 0 {
            assignment.notes.push("no machine has reported it".into());
        }
    }
    let folder = inquiry.folder.canonicalize()?;
    let project = folder.file_name().unwrap_or(folder.as_os_str()).to_string_lossy().into_owned();
    Ok(Status::new(
        project,
        Origin::Reports,
        Moment(clock.now),
        assignments.into_values().collect(),
        machines,
    ))
}

impl Inquiry<'_> {
    fn covers(&self, host: &str) -> bool {
        self.machine.is_none_or(|name| name.eq_ignore_ascii_case(host))
    }
}
