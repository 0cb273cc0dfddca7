//! `PackageRepository`.

use super::{check_words, uses_file};
use crate::builtins::{Builtin, common};
use crate::claims::{CONTENT, Object, Want};
use crate::{Problem, Properties, Property, Type};

/// The properties that only apt has a use for.
pub const APT_ONLY: [&str; 3] = ["suites", "components", "architectures"];
pub const APT_FOLDER: &str = "/etc/apt/sources.list.d";
pub const DNF_FOLDER: &str = "/etc/yum.repos.d";
pub const ZYPPER_FOLDER: &str = "/etc/zypp/repos.d";

const TRUST: [&str; 4] = ["key", "key_url", "key_path", "unsigned"];

/// Where a repository's key is kept if it is armoured, and if it is binary.
pub fn key_paths(name: &str, is_apt: bool) -> [String; 2] {
    let folder = if is_apt { "/etc/apt/keyrings" } else { "/etc/pki/rpm-gpg" };
    ["asc", "gpg"].map(|ending| format!("{folder}/dscc-{name}.{ending}"))
}

pub(super) fn repository() -> Builtin {
    let words = |name, doc| Property::optional(name, Type::list(Type::String), doc);
    Builtin {
        details: "The source is a file of its own, beside the existing ones: `/etc/apt/sources.list.d/NAME.sources`, \
            `/etc/yum.repos.d/NAME.repo` or `/etc/zypp/repos.d/NAME.repo`. Its key is kept in \
            `/etc/apt/keyrings` or `/etc/pki/rpm-gpg`; apt trusts it for this source alone. An existing file of that name is \
            replaced or removed only if it holds no other source.\n\n\
            After a change, the source's index is fetched. If that fails, or the new source clashes with another, \
            the old files are put back, since one broken source stops every later upgrade.\n\n\
            Tested against the real apt, dnf and zypper, on local repositories. tdnf reads dnf's files, and was not \
            run.",
        example: r#"PackageRepository internal {
  name       = "internal"
  url        = "https://packages.example.com/debian"
  suites     = [fact.os.codename]
  components = ["main"]
  key_path   = "/usr/share/keyrings/example.gpg"
}"#,
        properties: vec![
            Property::key("name", Type::String, "Names the source and its files."),
            common::state(),
            Property::optional("url", Type::String, "Where the repository is."),
            words("suites", "For apt: the distributions, or a path that ends in `/` for a flat repository."),
            words("components", "For apt: the components, such as `main`."),
            words("architectures", "For apt: the only architectures to fetch."),
            Property::optional(
                "key",
                Type::Bytes,
                "The public key that signs it. For rpm it must be armoured.",
            ),
            Property::optional("key_url", Type::String, "Where to download that key from."),
            common::sha256(),
            Property::optional("key_path", Type::Path, "A file on the machine that already holds that key."),
            Property::optional(
                "unsigned",
                Type::Bool,
                "Set it to true to trust a repository that has no key.",
            ),
            Property::optional("enabled", Type::Bool, "Whether the package manager uses it.")
                .with_default(true),
            Property::optional(
                "manager",
                Type::one_of(&["apt", "dnf", "tdnf", "zypper"]),
                "The package manager; otherwise the distribution's own.",
            ),
            common::timeout("5m"),
        ],
        check,
        claims: |properties| {
            let Some(name) = properties.text("name") else { return Vec::new() };
            let repository = Object::new("repository", name);
            let exact = ["state", "url", "enabled", "sha256"].into_iter().chain(APT_ONLY).chain(TRUST);
            // Whichever of these the machine uses, nothing else can decide its content.
            let files = [(APT_FOLDER, "sources"), (DNF_FOLDER, "repo"), (ZYPPER_FOLDER, "repo")];
            let files = files.map(|(folder, ending)| {
                Object::path(format!("{folder}/{name}.{ending}")).claim(
                    "name",
                    CONTENT,
                    Want::meets(|_| false),
                )
            });
            let keys = [true, false].into_iter().flat_map(|is_apt| key_paths(name, is_apt));
            let files = files.into_iter().chain(keys.map(|path| uses_file(path, "name")));
            exact.filter_map(|property| repository.exact(properties, property)).chain(files).collect()
        },
        ..Builtin::new("PackageRepository", "A signed source of apt or rpm packages.")
    }
}

fn check(properties: &Properties, problems: &mut Vec<Problem>) {
    check_words(properties, "name", "a repository's name", "-._", problems);
    check_words(properties, "components", "a component", "-._/+", problems);
    check_words(properties, "architectures", "an architecture", "-", problems);
    common::check_required_when_present(properties, "url", problems);
    common::check_unset_when_absent(properties, &[&["url"][..], &APT_ONLY, &TRUST].concat(), problems);
    common::check_download(properties, "key_url", problems);
    for name in ["url", "suites", "key_path"] {
        let mut texts = properties.texts(name).unwrap_or_default().into_iter().chain(properties.text(name));
        if texts.any(|text| text.is_empty() || text.contains(|c: char| c.is_whitespace() || c.is_control())) {
            problems.push(Problem::at(name, format!("`{name}` cannot be empty or hold white space")));
        }
    }
    if properties.text("url").is_some_and(|url| !url.contains(":/")) {
        problems.push(Problem::at("url", "`url` needs a scheme, such as https://"));
    }

    let is_signed = properties.flag("unsigned") == Some(false);
    let trust = if is_signed { &TRUST[..3] } else { &TRUST };
    common::check_exclusive(properties, trust, problems);
    if properties.text("state") == Some("present") && !trust.iter().any(|name| properties.has(name)) {
        let problem = Problem::whole("the repository's key is missing");
        problems.push(problem.with_help("set `key`, `key_url` or `key_path`, or else `unsigned = true`"));
    }

    if let Some(suites) = properties.texts("suites").filter(|_| !properties.is_late("components")) {
        let has_components = properties.texts("components").is_some_and(|all| !all.is_empty());
        if suites.is_empty() || suites.iter().any(|suite| suite.ends_with('/') == has_components) {
            let message = "give suites with `components`, or a path that ends in `/` without them";
            problems.push(Problem::at("suites", message));
        }
    }
    common::check_needs(properties, "components", "suites", problems);
    if properties.text("manager").is_some_and(|manager| manager != "apt") {
        let given = APT_ONLY.iter().filter(|name| properties.value(name).is_some());
        problems.extend(given.map(|name| Problem::at(name, format!("`{name}` is only for apt"))));
    }
}
