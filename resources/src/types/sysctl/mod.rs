//! `Sysctl`.

#[cfg(linux_providers)]
pub(crate) mod provider;

use dscc_model::claims::{Object, Want};
use dscc_model::{Builtin, Expr, Platform, Problem, Type, Value, text};

use crate::common;
use crate::common::{check_words, uses_file};
use crate::declare::{Declared, IfMissing, key, required, resource_type};

resource_type! {
    /// A kernel setting, now and after a boot.
    pub struct Sysctl<'a> {
        /// The key, with dots or slashes.
        key: &'a str = key(Type::String),
        /// Its value.
        value: &'a Value = required(common::scalar()),
        accept: Option<&'a Expr> = common::accept(),
        /// The verdict when the running kernel has no such key.
        if_missing: IfMissing = common::if_missing(),
    }
}

pub(crate) fn schema() -> Builtin {
    Builtin {
        check: |properties, problems| {
            check_words(properties, Sysctl::key, "a sysctl key", "-_./:@+", problems);
            common::check_single_line(properties, &[Sysctl::value], problems);
            let is_odd = |path: String| {
                !path.contains('/') || path.split('/').any(|part| matches!(part, "" | "." | ".."))
            };
            if properties.text(Sysctl::key).map(sysctl_path).is_some_and(is_odd) {
                problems
                    .push(Problem::at(Sysctl::key, "a key is names joined by dots, such as `vm.swappiness`"));
            }
        },
        claims: |properties| {
            let claim =
                properties.text(Sysctl::key).zip(properties.value(Sysctl::value)).map(|(key, value)| {
                    let want = Want::value_or_accepted(sysctl_value(&value.to_text()).into(), properties);
                    Object::new("sysctl", sysctl_path(key).replace('/', ".")).claim(
                        Sysctl::value,
                        "value",
                        want,
                    )
                });
            claim.into_iter().chain([uses_file(SYSCTL_FILE, Sysctl::key)]).collect()
        },
        ..Sysctl::declaration(&[Platform::Linux])
    }
}

pub const SYSCTL_FILE: &str = "/etc/sysctl.d/zz-dscc.conf";

/// The key's path under `/proc/sys`. If its first separator is a dot, dots and slashes change places.
pub fn sysctl_path(key: &str) -> String {
    if key.chars().find(|c| matches!(c, '.' | '/')) == Some('/') {
        return key.trim_start_matches('/').into();
    }
    let swap = |c| match c {
        '.' => '/',
        '/' => '.',
        other => other,
    };
    key.chars().map(swap).collect()
}

/// The value as the kernel prints it, but with single spaces.
pub fn sysctl_value(value: &str) -> String {
    let decimal = |word: &str| {
        let number = word.strip_prefix("0x").and_then(|hex| u64::from_str_radix(hex, 16).ok());
        number.map_or_else(|| word.to_owned(), |number| number.to_string())
    };
    text::join(value.split_whitespace().map(decimal), " ")
}
