//! One libFuzzer program for every parser; `DSCC_FUZZ_TARGET` says which. Run it with `scripts/fuzz`.
//!
//! - Any input may be refused. A panic, a hang or a broken promise is a finding.
//! - A finding is kept as an ordinary test in the crate that had the fault.

#![no_main]

mod editors;
mod import;
mod packages;
mod records;
mod sources;
mod tables;
mod windows;

use std::sync::LazyLock;

use dscc_resources::fuzz::Target;

const TARGETS: [(&str, Target); 17] = [
    ("syntax", sources::syntax),
    ("project", sources::project),
    ("parameters", sources::parameters),
    ("data", sources::data),
    ("mof", packages::mof),
    ("zip", packages::zip),
    ("package", packages::package),
    ("module", packages::module),
    ("editors", editors::alone),
    ("joined", editors::joined),
    ("tables", tables::all),
    ("windows", windows::window),
    ("zones", windows::zone),
    ("hunks", records::hunks),
    ("undo", records::undo),
    ("reports", records::report),
    ("policy", import::group_policy::any_file),
];

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let name = std::env::var("DSCC_FUZZ_TARGET").unwrap_or_default();
    let mut all = TARGETS.into_iter().chain(dscc_resources::fuzz::TARGETS);
    all.find(|(known, _)| *known == name).unwrap_or_else(|| panic!("{name:?} is no target")).1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));

/// Several files in one input: each starts with a form feed and its path on a line.
fn files(input: &[u8]) -> impl Iterator<Item = (&str, &[u8])> {
    input.split(|byte| *byte == b'\x0c').filter_map(|file| {
        let (path, content) = file.split_at(file.iter().position(|byte| *byte == b'\n')?);
        Some((str::from_utf8(path).ok()?, &content[1..]))
    })
}
