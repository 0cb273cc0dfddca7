//! `Mount`.

pub mod fstab;
pub mod options;
#[cfg(linux_providers)]
pub(crate) mod provider;

use std::collections::HashMap;
use std::time::Duration;

use dscc_model::edits::Lines;
use dscc_model::mount_table::split_options;
use dscc_model::system_folders;

use self::options::{MountOption, OptionSet};
use crate::common::check_words;
use crate::prelude::schema::*;

resource_type! {
    /// A mounted filesystem and its options, now and after a boot.
    pub struct Mount<'a> {
        /// The mount point. It is made if it is missing.
        path: &'a str = key(Type::Path),
        state: State = common::state(),
        /// What is mounted: a device, `UUID=…`, a share or a folder.
        source: Option<&'a str> = optional(Type::String),
        /// The type of filesystem, or `none` for a bind mount.
        fstype: Option<&'a str> = optional(Type::String),
        /// Options that the mount must have, with one in each item. Its other options are left alone.
        options: Option<Vec<&'a str>> = optional(Type::set(Type::String)),
        /// Options that the mount must not have. A name without `=` forbids that option with any value.
        forbidden_options: Option<Vec<&'a str>> = optional(Type::set(Type::String)),
        /// Whether the resource passes or fails when you give no `source` and nothing is mounted at the path.
        if_missing: IfMissing = common::if_missing(),
        /// Whether dscc may remount the filesystem to change its options.
        remount: bool = optional(Type::Bool).with_default(false),
        /// Whether the mount must also be in `/etc/fstab`.
        persist: bool = optional(Type::Bool).with_default(true),
        timeout: Duration = common::timeout("2m"),
    }
}

pub(crate) fn schema() -> Builtin {
    Builtin {
        check,
        claims,
        is_sweeping: |_| true,
        path_texts: &[Mount::source],
        ..Mount::declaration(&[Platform::Linux])
    }
}

/// For each of these instances, the others that must be set first: a filesystem is mounted after the one that holds
/// its mount point or its source, and unmounted before it.
pub fn prerequisites(mounts: &[&Properties]) -> Vec<Vec<usize>> {
    let paths = mounts.iter().enumerate().filter_map(|(at, mount)| Some((mount.text(Mount::path)?, at)));
    let by_path: HashMap<_, _> =
        paths.filter(|(_, at)| mounts[*at].has(Mount::source) || mounts[*at].is_absent()).collect();
    let mut first = vec![Vec::new(); mounts.len()];
    for (inner, mount) in mounts.iter().enumerate() {
        for path in [Mount::path, Mount::source].into_iter().filter_map(|name| mount.text(name)) {
            let folders = path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]);
            for &outer in folders.filter_map(|folder| by_path.get(folder)).filter(|outer| **outer != inner) {
                if mount.is_absent() {
                    first[outer].push(inner);
                } else if mount.text(Mount::path) != mounts[outer].text(Mount::path) {
                    first[inner].push(outer);
                }
            }
        }
    }
    first
}

fn check(properties: &Properties, problems: &mut Vec<Problem>) {
    check_words(properties, Mount::fstype, "a type of filesystem", "-_.", problems);
    common::check_needs(properties, Mount::source, Mount::fstype, problems);
    common::check_needs(properties, Mount::fstype, Mount::source, problems);
    common::check_single_line(properties, &[Mount::source], problems);
    common::check_unset_when_absent(
        properties,
        &[Mount::source, Mount::options, Mount::forbidden_options],
        problems,
    );
    common::check_not_blank(properties, &[Mount::source], problems);
    if properties.text(Mount::source).is_some_and(|source| source.starts_with(['-', '#'])) {
        problems.push(Problem::at(Mount::source, "`source` cannot start with `-` or `#`"));
    }
    if let Some(path) = properties.text(Mount::path)
        && properties.is_absent()
        && system_folders::is_vital(path)
    {
        problems.push(Problem::at(
            Mount::path,
            format!("the system needs {path}, so its mount cannot be absent"),
        ));
    }
    let texts = |name| properties.texts(name).unwrap_or_default();
    for name in [Mount::options, Mount::forbidden_options] {
        let is_one = |text: &&str| {
            split_options(text).eq([*text])
                && text.matches('"').count().is_multiple_of(2)
                && !text.contains(|c: char| c.is_whitespace() || c.is_control())
        };
        for text in texts(name).into_iter().filter(|text| !is_one(text)) {
            let problem = Problem::at(name, format!("{text:?} is not one mount option"));
            problems.push(problem.with_help("give each option as its own item, with no comma or space"));
        }
    }
    let wanted: Vec<_> = texts(Mount::options).into_iter().map(MountOption::parse).collect();
    if properties.flag(Mount::persist) == Some(false) && !properties.has(Mount::source) {
        for name in [Mount::options, Mount::forbidden_options] {
            for text in texts(name).into_iter().filter(|text| !MountOption::parse(text).is_shown_by_kernel())
            {
                let message =
                    format!("`{text}` can be judged only in fstab, which `persist = false` leaves out");
                problems.push(Problem::at(name, message));
            }
        }
    }
    for (at, option) in wanted.iter().enumerate() {
        if let Some(rival) = wanted[..at].iter().find(|other| other.contradicts(option)) {
            let message = format!("`{}` and `{}` contradict each other", rival.text, option.text);
            problems.push(Problem::at(Mount::options, message));
        }
        if texts(Mount::forbidden_options).into_iter().any(|text| MountOption::parse(text).covers(option)) {
            let message = format!("`{}` is both required and forbidden", option.text);
            problems.push(Problem::at(Mount::forbidden_options, message));
        }
    }
}

fn claims(properties: &Properties) -> Vec<Claim<'_>> {
    let Some(path) = properties.text(Mount::path) else { return Vec::new() };
    let mount = Object::new("mount", path);
    let is_optional = !properties.is_absent()
        && !properties.has(Mount::source)
        && properties.text(Mount::if_missing) != Some("fail");
    let exact = [Mount::source, Mount::fstype].into_iter().chain((!is_optional).then_some(Mount::state));
    let mut claims: Vec<_> = exact.filter_map(|name| mount.exact(properties, name)).collect();
    let options = |name| properties.texts(name).unwrap_or_default().into_iter().map(MountOption::parse);
    for option in options(Mount::options).filter(|option| !option.is_repeatable()) {
        let aspect = format!("option `{}`", option.name);
        let text = option.text;
        let agrees = move |other: &Value| !option.contradicts(&MountOption::parse(&other.to_text()));
        claims.push(mount.claim(Mount::options, aspect, Want::Prefers(text.into(), Box::new(agrees))));
    }
    for option in options(Mount::forbidden_options) {
        let aspect = format!("option `{}`", option.name);
        let differs = move |other: &Value| !option.covers(&MountOption::parse(&other.to_text()));
        claims.push(mount.claim(Mount::forbidden_options, aspect, Want::meets(differs)));
    }
    if properties.flag(Mount::persist) == Some(true) && !properties.is_late(Mount::state) {
        let is_settled = move |content: &Value| {
            let lines = Lines::new(content.as_bytes().unwrap_or_default().to_vec());
            lines.is_ok_and(|lines| is_settled_by(properties, &fstab::entries(&lines, [path; 2])))
        };
        claims.push(Object::path(fstab::PATH).claim(Mount::path, CONTENT, Want::meets(is_settled)));
    }
    claims
}

/// Whether these entries of fstab could pass. Only the machine can tell whether two sources are the same.
fn is_settled_by(properties: &Properties, entries: &[(usize, fstab::SavedMount)]) -> bool {
    let passes = |entry: &fstab::SavedMount| {
        let given = OptionSet::from_fstab(&entry.options, &entry.fstype);
        [(Mount::options, true), (Mount::forbidden_options, false)].into_iter().all(|(name, is_wanted)| {
            let texts = properties.texts(name).unwrap_or_default();
            texts.into_iter().all(|text| given.has(&MountOption::parse(text)) == is_wanted)
        })
    };
    match entries {
        [] => properties.value(Mount::source).is_none(),
        _ => !properties.is_absent() && entries.iter().all(|(_, entry)| passes(entry)),
    }
}
