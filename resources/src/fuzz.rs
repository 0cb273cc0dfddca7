//! Fuzz targets for the parsers that providers keep to themselves. `testing/fuzz` runs them, and has the others.
//!
//! Each is in a `fuzz.rs` beside its parser. None changes the machine.

use std::rc::Rc;
use std::time::Instant;

use dscc_host::Store;
use dscc_model::{Kind, Late, NothingLate, Platform, Properties, Resource, Source, Value};

use crate::providers::instance::{Instance, Surroundings};
use crate::providers::managed::Managed;
use crate::types::*;

pub type Target = fn(&[u8]);

pub const TARGETS: [(&str, Target); 14] = [
    ("tar", archive::provider::fuzz::tar),
    ("unzip", archive::provider::fuzz::zip),
    ("keys", authorized_key::provider::fuzz::keys),
    ("iptables", firewall::provider::backends::fuzz::iptables),
    ("nft", firewall::provider::backends::fuzz::nft),
    ("firewalls", firewall::provider::backends::fuzz::saved_files),
    ("grub", kernel_argument::provider::fuzz::grub),
    ("modprobe", kernel_module::provider::fuzz::modprobe),
    ("openpgp", package_repository::provider::fuzz::openpgp),
    ("json", |input| setting::tree::fuzz::edits("json", input)),
    ("toml", |input| setting::tree::fuzz::edits("toml", input)),
    ("yaml", |input| setting::tree::fuzz::edits("yaml", input)),
    ("sshd", sshd_config::provider::fuzz::sshd),
    ("sysctl", sysctl::provider::fuzz::sysctl),
];

/// Gives `work` an instance that is the only one in its run.
pub(crate) fn with_instance(type_name: &str, values: &[(&str, Value)], work: impl FnOnce(&Instance)) {
    let mut properties = Properties::default();
    for (name, value) in values {
        properties.insert(*name, value.clone());
    }
    let kind = Kind::Builtin(crate::on(Platform::Linux, type_name).unwrap());
    let (resource, alone) = (Resource::new("case", kind, properties), Alone(Store::at("")));
    work(&Instance::all(&resource, &alone).remove(0).unwrap());
}

struct Alone(Store);

impl Late for Alone {
    fn parameter(&self, name: &str) -> Result<Value, String> {
        NothingLate.parameter(name)
    }

    fn read(&self, source: Source, argument: Option<&str>) -> Result<Value, String> {
        NothingLate.read(source, argument)
    }
}

impl Surroundings for Alone {
    fn resources(&self) -> &[Resource] {
        &[]
    }

    fn managed(&self) -> Rc<Managed> {
        Rc::default()
    }

    fn holds_secret(&self, _: &str) -> bool {
        false
    }

    fn store(&self) -> &Store {
        &self.0
    }

    fn waiting_since(&self) -> Option<Instant> {
        None
    }

    fn will_finish(&self, _: &str) -> bool {
        false
    }
}

#[test]
fn each_target_keeps_its_promises_on_its_seeds() {
    for (name, target) in TARGETS {
        let seeds =
            dscc_testkit::files_under(&dscc_testkit::workspace().join("testing/fuzz/seeds").join(name));
        assert!(!seeds.is_empty(), "{name} has no seed");
        seeds.values().for_each(|seed| target(seed));
    }
}
