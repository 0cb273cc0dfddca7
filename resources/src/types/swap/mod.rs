//! `Swap`.

#[cfg(linux_providers)]
pub(crate) mod provider;

use dscc_model::scalars;

use crate::common::{MEMBERS, uses_file};
use crate::prelude::schema::*;
use crate::types::mount::fstab;

resource_type! {
    /// A swap file or device, now and after a boot.
    pub struct Swap<'a> {
        /// The file, or a device under `/dev`. With `state = "absent"`, `"all"` means no swap at all.
        path: &'a str = key(Type::String),
        state: State = common::state(),
        /// The size of the file, in MiB. Without it, the file must be there already.
        size_mb: Option<i64> = optional(Type::Int(1, 1 << 24)),
        /// The kernel fills the swap with the highest priority first.
        priority: Option<i64> = optional(Type::Int(0, 32767)),
        /// Whether a swap file that must be absent is only turned off, and not deleted.
        keep_file: bool = optional(Type::Bool).with_default(false),
        /// Whether fstab is judged and written too.
        persist: bool = optional(Type::Bool).with_default(true),
    }
}

const ALL: &str = "all";

pub(crate) fn schema() -> Builtin {
    Builtin { check, claims, path_texts: &[Swap::path], ..Swap::declaration(&[Platform::Linux]) }
}

fn is_device(path: &str) -> bool {
    path.starts_with("/dev/")
}

fn check(properties: &Properties, problems: &mut Vec<Problem>) {
    common::check_single_line(properties, &[Swap::path], problems);
    common::check_unset_when_absent(properties, &[Swap::size_mb, Swap::priority], problems);
    let is_present = properties.text(Swap::state) == Some("present");
    if is_present && properties.flag(Swap::keep_file) == Some(true) {
        problems.push(Problem::at(Swap::keep_file, "`keep_file` means nothing unless `state` is \"absent\""));
    }
    match properties.text(Swap::path) {
        Some(ALL) if is_present => {
            problems.push(Problem::at(Swap::path, "\"all\" needs `state = \"absent\"`"))
        }
        Some(ALL) | None => {}
        Some(path) if !scalars::path(path).is_ok_and(|normal| normal == path) => {
            let problem = Problem::at(Swap::path, format!("{path:?} is not a plain, absolute path"));
            problems.push(problem.with_help("write it as /swapfile or /dev/disk/by-uuid/…"));
        }
        Some(path) if is_device(path) && properties.value(Swap::size_mb).is_some() => {
            problems.push(Problem::at(Swap::size_mb, "a device is used whole, so it has no `size_mb`"));
        }
        Some(_) => {}
    }
}

/// What an instance wants of the machine's set of swap areas.
fn membership(properties: &Properties) -> Option<Claim<'_>> {
    let want = match (properties.text(Swap::path)?, properties.text(Swap::state)?) {
        (ALL, _) => common::none_but(Vec::new()),
        (path, "absent") => Want::lacks(path),
        (path, _) => Want::Includes(path.into()),
    };
    Some(Object::new("swap", "space").claim(Swap::path, MEMBERS, want))
}

fn claims(properties: &Properties) -> Vec<Claim<'_>> {
    let mut claims: Vec<_> = membership(properties).into_iter().collect();
    if properties.flag(Swap::persist) == Some(true) {
        claims.push(uses_file(fstab::PATH, Swap::path));
    }
    if let Some(path) = properties.text(Swap::path).filter(|path| *path != ALL) {
        let area = Object::new("swap", path);
        claims.extend(
            [Swap::size_mb, Swap::priority].into_iter().filter_map(|name| area.exact(properties, name)),
        );
        if !is_device(path) && properties.text(Swap::state) == Some("present") {
            claims.push(Object::path(path).claim(Swap::path, KIND, Want::Is("file".into())));
        }
    }
    claims
}
