//! `Service`.

#[cfg(linux_providers)]
pub(crate) mod provider;
mod windows;

use std::borrow::Cow;
use std::time::Duration;

use dscc_model::TriggerKind;

#[cfg(windows_providers)]
pub(crate) use self::windows::provider::undo::schedule as schedule_restarts;
use crate::common::check_words;
use crate::prelude::schema::*;

resource_type! {
    /// A systemd unit or a Windows service: whether it runs, starts at boot or is masked.
    pub struct Service<'a> {
        /// The name of the unit, in which you can leave out `.service`. On Windows, it is the name that `sc query`
        /// takes.
        name: &'a str = key(Type::String),
        /// Whether it is active now.
        running: Option<bool> = optional(Type::Bool),
        /// Whether it starts at boot. On Windows, `false` disables it.
        enabled: Option<bool> = optional(Type::Bool),
        /// Whether the unit is masked, so that nothing can start it.
        masked: Option<bool> = optional(Type::Bool),
        /// The service's start type, for when `enabled` is not exact enough.
        start: Option<&'a str> = optional(Type::one_of(&["automatic", "delayed", "manual", "disabled"])),
        /// Whether the resource passes or fails when a service that should be running, enabled or masked does not
        /// exist.
        if_missing: IfMissing = common::if_missing(),
        timeout: Duration = common::timeout("5m"),
    }
}

pub(crate) fn schema() -> Builtin {
    Builtin {
        triggers: &[TriggerKind::Reload, TriggerKind::Restart],
        at_least_one_of: &["running", "enabled", "masked", "restart_on", "reload_on"],
        check: |properties, problems| {
            check_words(properties, Service::name, "a unit's name", "-_.@:\\", problems);
            if properties.text(Service::name).is_some_and(|name| unit_name(name).contains("@.")) {
                let problem = Problem::at(Service::name, "this is a template, not a unit");
                problems.push(problem.with_help("name an instance after the `@`"));
            }
            if properties.flag(Service::masked) == Some(true) {
                for name in wanted_on(properties) {
                    problems.push(Problem::at(name, format!("a masked unit cannot be {name}")));
                }
            }
        },
        claims,
        linux_only: &[Service::masked],
        windows_only: &[Service::start],
        on_windows: windows::schema,
        ..Service::declaration(&[Platform::Linux, Platform::Windows])
    }
}

/// The unit's full name: `cron` is `cron.service`.
pub fn unit_name(name: &str) -> Cow<'_, str> {
    const KINDS: [&str; 10] =
        ["service", "socket", "timer", "path", "mount", "automount", "swap", "target", "slice", "device"];
    match name.rsplit_once('.') {
        Some((_, kind)) if KINDS.contains(&kind) => name.into(),
        _ => format!("{name}.service").into(),
    }
}

fn wanted_on(properties: &Properties) -> impl Iterator<Item = &'static str> {
    [Service::running, Service::enabled].into_iter().filter(|name| properties.flag(name) == Some(true))
}

fn claims(properties: &Properties) -> Vec<Claim<'_>> {
    let Some(name) = properties.text(Service::name) else { return Vec::new() };
    let unit = Object::new("unit", unit_name(name));
    let aspects =
        [(Service::running, "activity"), (Service::enabled, "start at boot"), (Service::masked, "mask")];
    let exact = aspects.into_iter().filter_map(|(property, aspect)| {
        Some(unit.claim(property, aspect, Want::Is(properties.value(property)?.clone())))
    });
    let unmasked = wanted_on(properties).map(|name| unit.claim(name, "mask", Want::Is(false.into())));
    exact.chain(unmasked).collect()
}
