//! `PackageRepository`.

#[cfg(linux_providers)]
pub(crate) mod provider;

use std::time::Duration;

use crate::common::{check_words, uses_file};
use crate::prelude::schema::*;

/// The properties that only apt has a use for.
pub const APT_ONLY: [&str; 3] =
    [PackageRepository::suites, PackageRepository::components, PackageRepository::architectures];
pub const APT_FOLDER: &str = "/etc/apt/sources.list.d";
pub const DNF_FOLDER: &str = "/etc/yum.repos.d";
pub const ZYPPER_FOLDER: &str = "/etc/zypp/repos.d";

const TRUST: [&str; 4] = [
    PackageRepository::key,
    PackageRepository::key_url,
    PackageRepository::key_path,
    PackageRepository::unsigned,
];

resource_type! {
    /// A signed source of apt or rpm packages.
    pub struct PackageRepository<'a> {
        /// The name of the repository and of its files.
        name: &'a str = key(Type::String),
        state: State = common::state(),
        /// The repository's address.
        url: Option<&'a str> = optional(Type::String),
        /// For apt: the distributions, or a path that ends in `/` for a flat repository.
        suites: Option<Vec<&'a str>> = optional(Type::list(Type::String)),
        /// For apt: the components, such as `main`.
        components: Option<Vec<&'a str>> = optional(Type::list(Type::String)),
        /// For apt: the only architectures to fetch.
        architectures: Option<Vec<&'a str>> = optional(Type::list(Type::String)),
        /// The public key that signs the repository. For rpm it must be ASCII-armoured.
        key: Option<&'a [u8]> = optional(Type::Bytes),
        /// Where to download that key from.
        key_url: Option<&'a str> = optional(Type::String),
        sha256: Option<&'a str> = common::sha256(),
        /// A file on the machine that already holds that key.
        key_path: Option<&'a str> = optional(Type::Path),
        /// Set it to true to trust a repository that has no key.
        unsigned: Option<bool> = optional(Type::Bool),
        /// Whether the package manager uses it.
        enabled: bool = optional(Type::Bool).with_default(true),
        /// The package manager. By default it is the distribution's own.
        manager: Option<&'a str> = optional(Type::one_of(&["apt", "dnf", "tdnf", "zypper"])),
        timeout: Duration = common::timeout("5m"),
    }
}

pub(crate) fn schema() -> Builtin {
    Builtin {
        check,
        claims: |properties| {
            let Some(name) = properties.text(PackageRepository::name) else { return Vec::new() };
            let repository = Object::new("repository", name);
            let exact = [
                PackageRepository::state,
                PackageRepository::url,
                PackageRepository::enabled,
                PackageRepository::sha256,
            ]
            .into_iter()
            .chain(APT_ONLY)
            .chain(TRUST);
            // Whichever of these the machine uses, nothing else can decide its content.
            let files = [(APT_FOLDER, "sources"), (DNF_FOLDER, "repo"), (ZYPPER_FOLDER, "repo")];
            let files = files.map(|(folder, ending)| {
                Object::path(format!("{folder}/{name}.{ending}")).claim(
                    PackageRepository::name,
                    CONTENT,
                    Want::meets(|_| false),
                )
            });
            let keys = [true, false].into_iter().flat_map(|is_apt| key_paths(name, is_apt));
            let files = files.into_iter().chain(keys.map(|path| uses_file(path, PackageRepository::name)));
            exact.filter_map(|property| repository.exact(properties, property)).chain(files).collect()
        },
        ..PackageRepository::declaration(&[Platform::Linux])
    }
}

/// Where a repository's key is kept if it is armoured, and if it is binary.
pub fn key_paths(name: &str, is_apt: bool) -> [String; 2] {
    let folder = if is_apt { "/etc/apt/keyrings" } else { "/etc/pki/rpm-gpg" };
    ["asc", "gpg"].map(|ending| format!("{folder}/dscc-{name}.{ending}"))
}

fn check(properties: &Properties, problems: &mut Vec<Problem>) {
    check_words(properties, PackageRepository::name, "a repository's name", "-._", problems);
    check_words(properties, PackageRepository::components, "a component", "-._/+", problems);
    check_words(properties, PackageRepository::architectures, "an architecture", "-", problems);
    common::check_required_when_present(properties, PackageRepository::url, problems);
    common::check_unset_when_absent(
        properties,
        &[&[PackageRepository::url][..], &APT_ONLY, &TRUST].concat(),
        problems,
    );
    common::check_download(properties, PackageRepository::key_url, problems);
    for name in [PackageRepository::url, PackageRepository::suites, PackageRepository::key_path] {
        let mut texts = properties.texts(name).unwrap_or_default().into_iter().chain(properties.text(name));
        if texts.any(|text| text.is_empty() || text.contains(|c: char| c.is_whitespace() || c.is_control())) {
            problems.push(Problem::at(name, format!("`{name}` cannot be empty or hold white space")));
        }
    }
    if properties.text(PackageRepository::url).is_some_and(|url| !url.contains(":/")) {
        problems.push(Problem::at(PackageRepository::url, "`url` needs a scheme, such as https://"));
    }

    let is_signed = properties.flag(PackageRepository::unsigned) == Some(false);
    let trust = if is_signed { &TRUST[..3] } else { &TRUST };
    common::check_exclusive(properties, trust, problems);
    if properties.text(PackageRepository::state) == Some("present")
        && !trust.iter().any(|name| properties.has(name))
    {
        let problem = Problem::whole("the repository's key is missing");
        problems.push(problem.with_help("set `key`, `key_url` or `key_path`, or else `unsigned = true`"));
    }

    if let Some(suites) = properties.texts(PackageRepository::suites)
        && !properties.is_late(PackageRepository::components)
    {
        let has_components =
            properties.texts(PackageRepository::components).is_some_and(|all| !all.is_empty());
        if suites.is_empty() || suites.iter().any(|suite| suite.ends_with('/') == has_components) {
            let message = "give suites with `components`, or a path that ends in `/` without them";
            problems.push(Problem::at(PackageRepository::suites, message));
        }
    }
    common::check_needs(properties, PackageRepository::components, PackageRepository::suites, problems);
    if properties.text(PackageRepository::manager).is_some_and(|manager| manager != "apt") {
        let given = APT_ONLY.iter().filter(|name| properties.value(name).is_some());
        problems.extend(given.map(|name| Problem::at(name, format!("`{name}` is only for apt"))));
    }
}
