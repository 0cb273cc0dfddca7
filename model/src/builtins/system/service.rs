//! `Service`.

use std::borrow::Cow;

use super::check_words;
use crate::builtins::{Builtin, common};
use crate::claims::{Claim, Object, Want};
use crate::{Problem, Properties, Property, TriggerKind, Type};

/// The unit's full name: `cron` is `cron.service`.
pub fn unit_name(name: &str) -> Cow<'_, str> {
    const KINDS: [&str; 10] =
        ["service", "socket", "timer", "path", "mount", "automount", "swap", "target", "slice", "device"];
    match name.rsplit_once('.') {
        Some((_, kind)) if KINDS.contains(&kind) => name.into(),
        _ => format!("{name}.service").into(),
    }
}

pub(super) fn service() -> Builtin {
    let flag = |name, doc| Property::optional(name, Type::Bool, doc);
    Builtin {
        details: "All the units of a configuration are read with one question to systemd. An alias stands for the \
            unit that it names, except that `masked` masks or unmasks only the name itself, as `systemctl` does. \
            A static or indirect unit has no switch, so it satisfies `enabled` either way; mask it to \
            keep it from starting. One that is enabled or masked only until the next boot does not count as \
            such. A missing unit satisfies `running = false` and `enabled = false`. A masked unit is unmasked \
            only by `masked = false`. Turning sshd off is refused while it is the administrators' way in.\n\n\
            systemd rereads changed unit files before anything is started. A restart or reload stays due, and the \
            service drifted, until it has happened, even across runs. A stopped service is not started by one, \
            and a service that cannot reload is restarted. Where systemd is not running, as in an image being \
            built, `enabled` and `masked` still work and `running` is unknown.\n\n\
            Tested against a booted systemd.",
        example: r#"File journal {
  path    = "/etc/systemd/journald.conf.d/size.conf"
  content = "[Journal]\nSystemMaxUse=1G\n"
}

Service journald { name = "systemd-journald", running = true, restart_on = [journal] }
Service no_rpc { name = "rpcbind.socket", running = false, masked = true, if_missing = "pass" }"#,
        properties: vec![
            Property::key("name", Type::String, "The unit. Without a suffix it is a `.service`."),
            flag("running", "Whether it is active now."),
            flag("enabled", "Whether it starts at boot."),
            flag("masked", "Whether nothing can start it."),
            common::if_missing("there is no such unit, and it should be running, enabled or masked"),
            common::timeout("5m"),
        ],
        triggers: &[TriggerKind::Reload, TriggerKind::Restart],
        at_least_one_of: &["running", "enabled", "masked", "restart_on", "reload_on"],
        check: |properties, problems| {
            check_words(properties, "name", "a unit's name", "-_.@:\\", problems);
            if properties.text("name").is_some_and(|name| unit_name(name).contains("@.")) {
                let problem = Problem::at("name", "this is a template, not a unit");
                problems.push(problem.with_help("name an instance after the `@`"));
            }
            for name in wanted_on(properties).filter(|_| properties.flag("masked") == Some(true)) {
                problems.push(Problem::at(name, format!("a masked unit cannot be {name}")));
            }
        },
        claims,
        ..Builtin::new("Service", "A systemd unit: whether it runs, starts at boot or is masked.")
    }
}

fn wanted_on(properties: &Properties) -> impl Iterator<Item = &'static str> {
    ["running", "enabled"].into_iter().filter(|name| properties.flag(name) == Some(true))
}

fn claims(properties: &Properties) -> Vec<Claim<'_>> {
    let Some(name) = properties.text("name") else { return Vec::new() };
    let unit = Object::new("unit", unit_name(name));
    let aspects = [("running", "activity"), ("enabled", "start at boot"), ("masked", "mask")];
    let exact = aspects.into_iter().filter_map(|(property, aspect)| {
        Some(unit.claim(property, aspect, Want::Is(properties.value(property)?.clone())))
    });
    let unmasked = wanted_on(properties).map(|name| unit.claim(name, "mask", Want::Is(false.into())));
    exact.chain(unmasked).collect()
}
