//! What makes a report evidence: where and when it was made, and from what.

use std::hash::{Hash, Hasher};

use dscc_host::history::Tally;
use dscc_host::{Store, unix_seconds};
use dscc_model::{Configuration, Kind, text};
use dscc_package::Package;

use super::Action;

pub struct Stamp {
    pub host: String,
    /// Tells apart machines that have one name.
    pub machine: Option<String>,
    /// Seconds since 1970.
    pub time: u64,
    /// Both are `None` when nothing ran.
    pub version: Option<String>,
    pub hash: Option<String>,
    pub applied: bool,
    pub tally: Tally,
}

/// What was run.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Package(&'a Package),
    Source(&'a Configuration),
}

impl Stamp {
    pub fn of_nothing() -> Self {
        Self {
            host: dscc_host::host_name(),
            machine: machine(),
            time: unix_seconds(),
            version: None,
            hash: None,
            applied: false,
            tally: Tally::default(),
        }
    }

    pub fn of(subject: Subject, action: Action) -> Self {
        let (configuration, hash, can_set) = match subject {
            Subject::Package(package) => (package.configuration(), package.hash().into(), package.can_set()),
            Subject::Source(source) => (source, source_hash(source), !source.metaconfig.audit_only),
        };
        let tally = Store::from_environment().map(|store| Tally::load(&store, &configuration.name));
        Self {
            version: Some(configuration.version.clone()),
            hash: Some(hash),
            applied: action == Action::Apply && can_set,
            tally: tally.unwrap_or_default(),
            ..Self::of_nothing()
        }
    }
}

/// systemd asks that the id itself never leave the machine.
fn machine() -> Option<String> {
    let id = std::fs::read_to_string("/etc/machine-id").ok().filter(|id| !id.trim().is_empty())?;
    Some(text::sha256(format!("dscc {}", id.trim()).as_bytes())[..16].into())
}

/// A run from source builds no package, since that would take longer than many audits.
fn source_hash(configuration: &Configuration) -> String {
    let mut bytes = Collector::default();
    (&configuration.name, &configuration.version, &configuration.window).hash(&mut bytes);
    format!("{:?}", configuration.removed).hash(&mut bytes);
    configuration.parameters.iter().for_each(|it| (&it.name, &it.default).hash(&mut bytes));
    for resource in &configuration.resources {
        (&resource.id, resource.kind.name(), &resource.controls, &resource.scopes).hash(&mut bytes);
        resource.properties.iter().for_each(|property| property.hash(&mut bytes));
        resource.references().for_each(|id| id.hash(&mut bytes));
        (&resource.window, resource.waiver.as_ref().map(ToString::to_string)).hash(&mut bytes);
        resource.audit_only.iter().for_each(|why| why.hash(&mut bytes));
        resource.late_waivers.iter().for_each(|it| (it.waiver.to_string(), &it.when).hash(&mut bytes));
        if let Kind::Script(script) = &resource.kind {
            format!("{script:?}").hash(&mut bytes);
        }
    }
    text::sha256(&bytes.0).to_uppercase()
}

/// Gathers what the model's types feed to a hasher, for a stronger hash than theirs.
#[derive(Default)]
struct Collector(Vec<u8>);

impl Hasher for Collector {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.len() as u64
    }
}
