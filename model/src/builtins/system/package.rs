//! `Package` and `Debconf`.

use super::{check_words, versions};
use crate::builtins::{Builtin, common};
use crate::claims::{Claim, Object, Want};
use crate::{Problem, Properties, Property, Type};

pub(super) fn package() -> Builtin {
    let flag = |name, doc| Property::optional(name, Type::Bool, doc);
    let duration = |name, doc, default| Property::optional(name, Type::Duration, doc).with_default(default);
    Builtin {
        details: "The package database is read once for a run. A package that is only unpacked or half configured \
            is neither present nor absent, and a name that another package merely provides is not present.\n\n\
            All the missing packages of an instance are installed in one transaction, keeping changed \
            configuration files. A lock that another program holds is waited for and never broken. Nothing is \
            removed implicitly: a change that would take other packages away fails and names them, unless \
            `allow_removals` is set, and configuration files stay unless `purge` is set. A hold that the \
            instance does not manage is respected. Holding with dnf needs its versionlock plugin, and tdnf \
            cannot hold.\n\n\
            Tested against the real apt, dpkg, dnf, zypper and rpm. tdnf, snap and dnf's versionlock were tested \
            only against stand-ins that follow their documentation.",
        example: r#"Package tools { names = ["git", "rsync"] }
Package telnet { names = ["telnetd"], state = "absent" }
Package openssl { names = ["openssl"], min_version = "3.0.11" }
Package editor { names = ["codium"], manager = "snap", classic = true }"#,
        properties: vec![
            Property::key("names", Type::set(Type::String), "The packages. For apt, `name:arch` works too."),
            common::state(),
            Property::optional(
                "version",
                Type::String,
                "The version that each must have. The epoch and the release may be left out, and a final `*` \
                 stands for any ending.",
            ),
            Property::optional("min_version", Type::String, "Older versions than this are upgraded."),
            flag("hold", "Whether upgrades must leave the packages alone."),
            Property::optional(
                "source",
                Type::String,
                "The URL of a .deb or .rpm file, which is downloaded only when it has to be installed.",
            ),
            common::sha256(),
            Property::optional(
                "manager",
                Type::one_of(&["apt", "dnf", "tdnf", "zypper", "snap"]),
                "The package manager; otherwise the distribution's own.",
            ),
            flag("classic", "Whether a snap is installed without confinement."),
            Property::optional("channel", Type::String, "The channel that a snap tracks."),
            flag("recommends", "Whether recommended packages come too; otherwise as the manager is set up."),
            flag("purge", "Whether an absent package's configuration files, or a snap's data, must go too."),
            flag(
                "allow_removals",
                "Whether packages that conflict with these, or need them, may be removed.",
            ),
            duration("max_index_age", "An older package index is refreshed before installing.", "1h"),
            duration("lock_timeout", "How long to wait for another program to release the manager.", "5m"),
            common::timeout("30m"),
        ],
        check: check_package,
        claims: package_claims,
        ..Builtin::new("Package", "Software packages that must be installed, or must not be.")
    }
}

fn check_package(properties: &Properties, problems: &mut Vec<Problem>) {
    check_words(properties, "names", "a package's name", "+-._:", problems);
    check_words(properties, "min_version", "a version", "+-._:~^", problems);
    check_words(properties, "version", "a version", "+-._:~^*", problems);
    check_words(properties, "channel", "a channel", "-._/", problems);
    common::check_exclusive(properties, &["version", "min_version"], problems);
    common::check_download(properties, "source", problems);
    let installing = ["version", "min_version", "hold", "source", "classic", "channel", "recommends"];
    common::check_unset_when_absent(properties, &installing, problems);

    let names = properties.texts("names");
    // apt-get reads `install name-` as an order to remove it.
    // A name that ends in `:` or `.` has lost its architecture.
    if let Some(name) = names.iter().flatten().find(|name| name.ends_with(['-', ':', '.'])) {
        let end = &name[name.len() - 1..];
        problems.push(Problem::at("names", format!("{name:?} is not a package's name: it ends in `{end}`")));
    }
    if properties.value("source").is_some() && names.is_some_and(|names| names.len() != 1) {
        problems.push(Problem::at("names", "with `source`, name exactly the one package in that file"));
    }
    if properties.text("version").is_some_and(|version| version.trim_end_matches('*').contains('*')) {
        problems.push(Problem::at("version", "`*` can only end a version"));
    }
    if properties.flag("purge") == Some(true) && properties.text("state") == Some("present") {
        problems.push(Problem::at("purge", "`purge` needs `state = \"absent\"`"));
    }
    if properties.is_late("manager") {
        return;
    }
    let (unusable, why): (&[&str], _) = match properties.text("manager") {
        Some("snap") => (&["version", "min_version", "source", "recommends"], "does not apply to a snap"),
        _ => (&["classic", "channel"], "needs `manager = \"snap\"`"),
    };
    for name in unusable.iter().filter(|name| properties.value(name).is_some()) {
        problems.push(Problem::at(name, format!("`{name}` {why}")));
    }
}

fn package_claims(properties: &Properties) -> Vec<Claim<'_>> {
    if properties.is_late("manager") {
        return Vec::new();
    }
    let kind = if properties.text("manager") == Some("snap") { "snap" } else { "package" };
    let mut claims = Vec::new();
    for name in properties.texts("names").unwrap_or_default() {
        let package = Object::new(kind, name);
        let exact = ["state", "hold", "classic", "channel"];
        claims.extend(exact.into_iter().filter_map(|property| package.exact(properties, property)));
        if let Some(wanted) = properties.text("version") {
            let fits = move |other: &crate::Value| versions::fits(&other.to_text(), wanted);
            claims.push(package.claim("version", "version", Want::Prefers(wanted.into(), Box::new(fits))));
        }
        if let Some(least) = properties.text("min_version") {
            // Which distribution's order applies is not known yet, so either may pass it.
            let is_enough = move |other: &crate::Value| {
                let other = other.to_text();
                let schemes = [versions::Scheme::Debian, versions::Scheme::Rpm];
                other.ends_with('*') || schemes.iter().any(|scheme| scheme.is_at_least(&other, least))
            };
            claims.push(package.claim("min_version", "version", Want::meets(is_enough)));
        }
    }
    claims
}

pub(super) fn debconf() -> Builtin {
    Builtin {
        details: "Put it before the `Package` that asks the question. The answer is marked as seen, so nothing asks \
            again. An installed package acts on a new answer only when it is reconfigured, which is left to a \
            `Command` with `run_on`. A `password` never appears in a report, and a `multiselect` is compared \
            without regard to order.\n\n\
            Tested against the real debconf.",
        example: r#"Debconf mail_type {
  package  = "postfix"
  question = "postfix/main_mailer_type"
  type     = "select"
  value    = "Local only"
}"#,
        properties: vec![
            Property::key("question", Type::String, "The question's name, as `debconf-show` lists it."),
            Property::required("package", Type::String, "The package that asks it."),
            Property::optional(
                "type",
                Type::one_of(&["string", "boolean", "select", "multiselect", "password"]),
                "The kind of question.",
            )
            .with_default("string"),
            Property::required(
                "value",
                Type::union([Type::String, Type::INT, Type::Bool]),
                "The answer. Separate the choices of a `multiselect` with commas. Only a `password` is kept private.",
            )
            .taking_secret(),
        ],
        check: |properties, problems| {
            check_words(properties, "package", "a package's name", "+-._:", problems);
            check_words(properties, "question", "a question's name", "+-._/:", problems);
            common::check_single_line(properties, &["value"], problems);
            let Some(value) = properties.value("value").map(crate::Value::to_text) else { return };
            if value.ends_with('\\') || value.contains("\\n") || value.trim() != value {
                let message =
                    "debconf cannot keep an answer with `\\n`, a final `\\`, or a space at either end";
                problems.push(Problem::at("value", message));
            }
            if properties.text("type") == Some("boolean") && !matches!(&*value, "true" | "false") {
                problems.push(Problem::at("value", "the answer to a boolean question is true or false"));
            }
        },
        claims: |properties| {
            let claim =
                properties.text("question").zip(properties.value("value")).map(|(question, value)| {
                    Object::new("question", question).claim(
                        "value",
                        "answer",
                        Want::Is(value.to_text().into()),
                    )
                });
            claim.into_iter().collect()
        },
        ..Builtin::new("Debconf", "The answer to a question that a Debian package asks.")
    }
}
