//! `Package`.

#[cfg(linux_providers)]
pub(crate) mod provider;
mod windows;

use std::time::Duration;

use dscc_model::versions;

use crate::common::{check_words, is_plain_name};
use crate::prelude::schema::*;

/// What claims call a group and a module.
const GROUP: &str = "package group";
const MODULE: &str = "dnf module";

resource_type! {
    /// Software packages that must be installed, or must not be.
    pub struct Package<'a> {
        /// The names of the packages. apt also takes `name:arch`, and dnf takes `@group`. On Windows, each is a
        /// product's name or its product code.
        names: Vec<&'a str> = key(Type::set(Type::String)),
        state: State = common::state(),
        /// The version that each must have. The epoch and the release may be left out, and a final `*` stands for
        /// any ending.
        version: Option<&'a str> = optional(Type::String),
        /// The oldest version that passes. An older one is upgraded.
        min_version: Option<&'a str> = optional(Type::String),
        /// Whether each must be the newest version that the manager would choose.
        latest: Option<bool> = optional(Type::Bool),
        /// The stream to use for each of these dnf modules. `"disabled"` disables a module, and `"default"` leaves its
        /// stream unchosen.
        streams: Option<&'a Map> = optional(Type::map(Type::String)),
        /// Whether upgrades must leave the packages alone.
        hold: Option<bool> = optional(Type::Bool),
        /// The URL of a .deb, .rpm or .msi file, which is downloaded only when it has to be installed.
        source: Option<&'a str> = optional(Type::String),
        sha256: Option<&'a str> = common::sha256(),
        /// The public properties that the MSI file is installed with, such as `INSTALLDIR`.
        properties: Option<&'a Map> = optional(Type::map(Type::String)),
        /// The package manager. By default it is the distribution's own.
        manager: Option<&'a str> = optional(Type::one_of(&["apt", "dnf", "tdnf", "zypper", "snap"])),
        /// Whether a snap is installed without confinement.
        classic: Option<bool> = optional(Type::Bool),
        /// The channel that a snap tracks.
        channel: Option<&'a str> = optional(Type::String),
        /// Whether recommended packages are installed too. By default the package manager's own settings decide.
        recommends: Option<bool> = optional(Type::Bool),
        /// Whether an absent package's configuration files, or a snap's data, must go too.
        purge: Option<bool> = optional(Type::Bool),
        /// Whether packages that conflict with these, or need them, may be removed.
        allow_removals: Option<bool> = optional(Type::Bool),
        /// How old the package index may be. An older one is refreshed before installing, and before judging `latest`,
        /// a group or a stream.
        max_index_age: Duration = optional(Type::Duration).with_default("1h"),
        /// How long to wait for another program to finish with the package manager.
        lock_timeout: Duration = optional(Type::Duration).with_default("5m"),
        timeout: Duration = common::timeout("30m"),
    }
}

pub(crate) fn schema() -> Builtin {
    Builtin {
        check: check_package,
        claims: package_claims,
        linux_only: &[
            Package::latest,
            Package::streams,
            Package::hold,
            Package::manager,
            Package::classic,
            Package::channel,
            Package::recommends,
            Package::purge,
            Package::allow_removals,
            Package::max_index_age,
        ],
        windows_only: &[Package::properties],
        on_windows: windows::schema,
        ..Package::declaration(&[Platform::Linux, Platform::Windows])
    }
}

/// The rules of both platforms.
fn check_version_and_source(properties: &Properties, problems: &mut Vec<Problem>) {
    common::check_exclusive(properties, &[Package::version, Package::min_version], problems);
    common::check_download(properties, Package::source, problems);
    let installing = [
        Package::version,
        Package::min_version,
        Package::hold,
        Package::source,
        Package::classic,
        Package::channel,
        Package::recommends,
    ];
    common::check_unset_when_absent(properties, &installing, problems);
    let names = properties.texts(Package::names);
    if properties.value(Package::source).is_some() && names.is_some_and(|names| names.len() != 1) {
        problems
            .push(Problem::at(Package::names, "with `source`, name exactly the one package in that file"));
    }
}

fn check_names(properties: &Properties, problems: &mut Vec<Problem>) {
    const PUNCTUATION: &str = "+-._:";
    for name in common::items(properties, Package::names) {
        let Some(group) = name.strip_prefix('@') else {
            if !is_plain_name(name, PUNCTUATION) {
                let help = format!("start with a letter or digit, and use only those and `{PUNCTUATION}`");
                problems.push(
                    Problem::at(Package::names, format!("{name:?} is not a package's name")).with_help(help),
                );
            }
            continue;
        };
        if !is_plain_name(group, "+-._ /&(),") {
            let help = "give its id or its name; for a module, write `streams = { nodejs = \"20\" }`";
            problems.push(Problem::at(Package::names, format!("{name:?} is not a group")).with_help(help));
        }
        let for_packages = [
            Package::version,
            Package::min_version,
            Package::latest,
            Package::hold,
            Package::source,
            Package::purge,
        ];
        for property in for_packages.into_iter().filter(|it| properties.value(it).is_some()) {
            problems.push(Problem::at(property, format!("`{property}` does not apply to the group {name}")));
        }
        if properties.text(Package::manager).is_some_and(|manager| manager != "dnf") {
            problems.push(Problem::at(Package::names, format!("{name} is a group, which needs dnf")));
        }
    }
}

fn check_latest_and_streams(properties: &Properties, problems: &mut Vec<Problem>) {
    let manager = properties.text(Package::manager);
    if properties.flag(Package::latest) == Some(true) {
        for other in [Package::version, Package::min_version, Package::source] {
            common::check_exclusive(properties, &[other, Package::latest], problems);
        }
        common::check_unset_when_absent(properties, &[Package::latest], problems);
        if let Some(manager @ ("snap" | "tdnf")) = manager {
            problems.push(Problem::at(Package::latest, format!("`latest` does not work with {manager}")));
        }
    }
    for (module, stream) in common::entries(properties, Package::streams) {
        if !is_plain_name(module, "+-._") || !is_plain_name(&stream.to_text(), "+-._") {
            problems.push(Problem::at(
                Package::streams,
                format!("{module:?} = {stream} is not a module with a stream"),
            ));
        }
    }
    if properties.value(Package::streams).is_some() && manager.is_some_and(|manager| manager != "dnf") {
        problems.push(Problem::at(Package::streams, "`streams` needs dnf"));
    }
}

fn check_package(properties: &Properties, problems: &mut Vec<Problem>) {
    check_names(properties, problems);
    check_latest_and_streams(properties, problems);
    check_words(properties, Package::min_version, "a version", "+-._:~^", problems);
    check_words(properties, Package::version, "a version", "+-._:~^*", problems);
    check_words(properties, Package::channel, "a channel", "-._/", problems);
    check_version_and_source(properties, problems);

    let names = properties.texts(Package::names);
    // apt-get reads `install name-` as an order to remove it.
    // A name that ends in `:` or `.` has lost its architecture.
    if let Some(name) = names.iter().flatten().find(|name| name.ends_with(['-', ':', '.'])) {
        let end = &name[name.len() - 1..];
        problems.push(Problem::at(
            Package::names,
            format!("{name:?} is not a package's name: it ends in `{end}`"),
        ));
    }
    if properties.text(Package::version).is_some_and(|version| version.trim_end_matches('*').contains('*')) {
        problems.push(Problem::at(Package::version, "`*` can only end a version"));
    }
    if properties.flag(Package::purge) == Some(true) && properties.text(Package::state) == Some("present") {
        problems.push(Problem::at(Package::purge, "`purge` needs `state = \"absent\"`"));
    }
    if properties.is_late(Package::manager) {
        return;
    }
    let (unusable, why): (&[&str], _) = match properties.text(Package::manager) {
        Some("snap") => (
            &[Package::version, Package::min_version, Package::source, Package::recommends],
            "does not apply to a snap",
        ),
        _ => (&[Package::classic, Package::channel], "needs `manager = \"snap\"`"),
    };
    for name in unusable.iter().filter(|name| properties.value(name).is_some()) {
        problems.push(Problem::at(name, format!("`{name}` {why}")));
    }
}

fn package_claims(properties: &Properties) -> Vec<Claim<'_>> {
    if properties.is_late(Package::manager) {
        return Vec::new();
    }
    let kind = if properties.text(Package::manager) == Some("snap") { "snap" } else { "package" };
    let mut claims = Vec::new();
    for (module, stream) in common::entries(properties, Package::streams) {
        claims.push(Object::new(MODULE, module).claim(Package::streams, "stream", Want::Is(stream.clone())));
    }
    for name in properties.texts(Package::names).unwrap_or_default() {
        let package = if name.starts_with('@') {
            Object::new(GROUP, name.to_lowercase())
        } else {
            Object::new(kind, name)
        };
        if properties.flag(Package::latest) == Some(true) {
            // Any given version falls behind one day, and the two would then undo each other.
            claims.push(package.claim(Package::latest, "version", Want::meets(|_| false)));
        }
        let exact = [Package::state, Package::hold, Package::classic, Package::channel];
        claims.extend(exact.into_iter().filter_map(|property| package.exact(properties, property)));
        if let Some(wanted) = properties.text(Package::version) {
            let fits = move |other: &Value| versions::fits(&other.to_text(), wanted);
            claims.push(package.claim(
                Package::version,
                "version",
                Want::Prefers(wanted.into(), Box::new(fits)),
            ));
        }
        if let Some(least) = properties.text(Package::min_version) {
            // Which distribution's order applies is not known yet, so either may pass it.
            let is_enough = move |other: &Value| {
                let other = other.to_text();
                let schemes = [versions::Scheme::Debian, versions::Scheme::Rpm];
                other.ends_with('*') || schemes.iter().any(|scheme| scheme.is_at_least(&other, least))
            };
            claims.push(package.claim(Package::min_version, "version", Want::meets(is_enough)));
        }
    }
    claims
}
