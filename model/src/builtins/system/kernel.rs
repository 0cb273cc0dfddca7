//! `Sysctl` and `KernelModule`.

use super::{check_words, entries, is_word, uses_file};
use crate::builtins::{Builtin, common};
use crate::claims::{Object, Want};
use crate::{Problem, Property, Type, text};

pub const SYSCTL_FILE: &str = "/etc/sysctl.d/zz-dscc.conf";
/// modprobe obeys the first `install` command, and the last value of a parameter.
pub const BLOCKS_FILE: &str = "/etc/modprobe.d/00-dscc.conf";
pub const PARAMETERS_FILE: &str = "/etc/modprobe.d/zz-dscc.conf";
pub const BOOT_FILE: &str = "/etc/modules-load.d/dscc.conf";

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

/// The kernel takes `-` and `_` in a module's name for the same.
pub fn module_name(name: &str) -> String {
    name.replace('-', "_")
}

pub(super) fn sysctl() -> Builtin {
    Builtin {
        details: "Both the live value and the value after a boot must pass. The boot value is worked out as \
            systemd-sysctl does it, with the order of the `sysctl.d` folders, masked files and patterns, and the \
            reason names the file and line that win. A key that no file sets is drifted; if `accept` passes its \
            live value, that is the one to be saved.\n\n\
            The kernel gets the value first, so one that it refuses is never saved. It is saved in \
            `/etc/sysctl.d/zz-dscc.conf`, or in a file under `/etc` that sorts even later and sets the key. For a \
            key that cannot be lowered on a running kernel, the report says that a reboot is needed.\n\n\
            Tested against the kernel's network keys and the real systemd-sysctl.",
        example: r#"Sysctl no_forwarding { key = "net.ipv4.ip_forward", value = 0 }
Sysctl pointers { key = "kernel.kptr_restrict", value = 1, accept = int(actual) >= 1 }"#,
        properties: vec![
            Property::key("key", Type::String, "The key, with dots or slashes."),
            Property::required("value", common::scalar(), "Its value."),
            common::accept(),
            common::if_missing("the running kernel has no such key"),
        ],
        check: |properties, problems| {
            check_words(properties, "key", "a sysctl key", "-_./:@+", problems);
            common::check_single_line(properties, &["value"], problems);
            let is_odd = |path: String| {
                !path.contains('/') || path.split('/').any(|part| matches!(part, "" | "." | ".."))
            };
            if properties.text("key").map(sysctl_path).is_some_and(is_odd) {
                problems.push(Problem::at("key", "a key is names joined by dots, such as `vm.swappiness`"));
            }
        },
        claims: |properties| {
            let claim = properties.text("key").zip(properties.value("value")).map(|(key, value)| {
                let want = Want::value_or_accepted(sysctl_value(&value.to_text()).into(), properties);
                Object::new("sysctl", sysctl_path(key).replace('/', ".")).claim("value", "value", want)
            });
            claim.into_iter().chain([uses_file(SYSCTL_FILE, "key")]).collect()
        },
        ..Builtin::new("Sysctl", "A kernel setting, now and after a boot.")
    }
}

pub(super) fn module() -> Builtin {
    Builtin {
        details: "A loaded module is in the kernel now, is listed for loading at boot, and is not blocked. A blocked \
            one is not in the kernel, is on the deny list, and has an `install` command that only fails. Settings \
            go to `00-dscc.conf` and `zz-dscc.conf` in `/etc/modprobe.d`, and to `/etc/modules-load.d/dscc.conf`; \
            other files are never edited, and one that overrides these is named in the reason.\n\n\
            A module that is in use is never forced out, and a loaded one is not reloaded for its parameters: the \
            report says that a reboot is needed. A module that is built into the kernel cannot be blocked.\n\n\
            Tested with the real modprobe on Debian 12's kernel, across a reboot.",
        example: r#"KernelModule no_usb_storage { name = "usb-storage", state = "blocked" }
KernelModule bonding { name = "bonding", parameters = { max_bonds = 2 } }"#,
        properties: vec![
            Property::key("name", Type::String, "The module."),
            Property::optional(
                "state",
                Type::one_of(&["loaded", "blocked"]),
                "Whether it must be in the kernel, or kept out.",
            )
            .with_default("loaded"),
            Property::optional("parameters", Type::map(common::scalar()), "Parameters to load it with."),
        ],
        check: |properties, problems| {
            check_words(properties, "name", "a module's name", "-_", problems);
            if properties.text("state") == Some("blocked") && properties.value("parameters").is_some() {
                problems.push(Problem::at("parameters", "a blocked module takes no parameters"));
            }
            for (name, value) in entries(properties, "parameters") {
                let is_plain = |c: char| c.is_ascii_graphic() && !"\"'\\#".contains(c);
                if !is_word(name, "-_") || !value.to_text().chars().all(is_plain) {
                    let message = format!("the parameter {name:?} or its value holds a space or a quote");
                    problems.push(Problem::at("parameters", message));
                }
            }
        },
        claims: |properties| {
            let Some(name) = properties.text("name") else { return Vec::new() };
            let module = Object::new("kernel module", module_name(name));
            let parameters = entries(properties, "parameters").map(|(name, value)| {
                let aspect = format!("parameter `{}`", module_name(name));
                module.claim("parameters", aspect, Want::Is(value.to_text().into()))
            });
            let files = [BLOCKS_FILE, PARAMETERS_FILE, BOOT_FILE].map(|path| uses_file(path, "name"));
            parameters.chain(module.exact(properties, "state")).chain(files).collect()
        },
        ..Builtin::new("KernelModule", "A kernel module that must be loaded, or must not be loadable.")
    }
}
