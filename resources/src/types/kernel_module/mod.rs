//! `KernelModule`.

#[cfg(linux_providers)]
pub(crate) mod provider;

use crate::common::{check_words, entries, is_plain_name, uses_file};
use crate::prelude::schema::*;

/// modprobe obeys the first `install` command, and the last value of a parameter.
pub const BLOCKS_FILE: &str = "/etc/modprobe.d/00-dscc.conf";
pub const PARAMETERS_FILE: &str = "/etc/modprobe.d/zz-dscc.conf";
pub const BOOT_FILE: &str = "/etc/modules-load.d/dscc.conf";
pub const BOOT_NOTE_DROP_IN: &str = "/etc/systemd/system/systemd-modules-load.service.d/dscc.conf";
pub const DRACUT_FILE: &str = "/etc/dracut.conf.d/dscc.conf";

resource_type! {
    /// A kernel module that must be loaded, or must not be loadable.
    pub struct KernelModule<'a> {
        /// The module.
        name: &'a str = key(Type::String),
        /// Whether the module must be loaded or must be impossible to load. `"absent"` only removes the settings that
        /// dscc has saved for it.
        state: &'a str = optional(Type::one_of(&["loaded", "blocked", "absent"])).with_default("loaded"),
        /// Parameters to load it with.
        parameters: Option<&'a Map> = optional(Type::map(common::scalar())),
    }
}

pub(crate) fn schema() -> Builtin {
    Builtin {
        check: |properties, problems| {
            check_words(properties, KernelModule::name, "a module's name", "-_", problems);
            if properties.text(KernelModule::state) == Some("blocked")
                && properties.value(KernelModule::parameters).is_some()
            {
                problems.push(Problem::at(KernelModule::parameters, "a blocked module takes no parameters"));
            }
            common::check_unset_when_absent(properties, &[KernelModule::parameters], problems);
            for (name, value) in entries(properties, KernelModule::parameters) {
                let is_plain = |c: char| c.is_ascii_graphic() && !"\"'\\#".contains(c);
                if !is_plain_name(name, "-_") || !value.to_text().chars().all(is_plain) {
                    let message = format!("the parameter {name:?} or its value holds a space or a quote");
                    problems.push(Problem::at(KernelModule::parameters, message));
                }
            }
        },
        claims: |properties| {
            let Some(name) = properties.text(KernelModule::name) else { return Vec::new() };
            let module = Object::new("kernel module", module_name(name));
            let parameters = entries(properties, KernelModule::parameters).map(|(name, value)| {
                let aspect = format!("parameter `{}`", module_name(name));
                module.claim(KernelModule::parameters, aspect, Want::Is(value.to_text().into()))
            });
            let files = [BLOCKS_FILE, PARAMETERS_FILE, BOOT_FILE, BOOT_NOTE_DROP_IN, DRACUT_FILE]
                .map(|path| uses_file(path, KernelModule::name));
            parameters.chain(module.exact(properties, KernelModule::state)).chain(files).collect()
        },
        ..KernelModule::declaration(&[Platform::Linux])
    }
}

/// The kernel takes `-` and `_` in a module's name for the same.
pub fn module_name(name: &str) -> String {
    name.replace('-', "_")
}
