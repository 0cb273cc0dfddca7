//! What `Service` is on Windows.

#[cfg(windows_providers)]
pub(crate) mod provider;

use super::Service;
use crate::prelude::schema::*;

pub(super) fn schema(base: Builtin) -> Builtin {
    Builtin {
        at_least_one_of: &["running", "enabled", "start", "restart_on", "reload_on"],
        check,
        claims,
        ..base
    }
}

fn check(properties: &Properties, problems: &mut Vec<Problem>) {
    let is_name = |name: &str| {
        (1..=256).contains(&name.encode_utf16().count())
            && name.trim() == name
            && !name.contains(|c: char| c.is_control() || "/\\*".contains(c))
    };
    let rule = r"a service's name has 1 to 256 characters, and no `/`, `\` or `*`";
    common::check_each(properties, &[Service::name], is_name, rule, problems);
    common::check_exclusive(properties, &[Service::enabled, Service::start], problems);
    if let (Some(true), Some((property, true))) = (properties.flag(Service::running), is_disabled(properties))
    {
        let problem = Problem::at(property, "a disabled service cannot be running");
        problems.push(problem.with_help("use `start = \"manual\"` for one that does not start at boot"));
    }
}

/// With the property that says so.
fn is_disabled(properties: &Properties) -> Option<(&'static str, bool)> {
    match properties.flag(Service::enabled) {
        Some(is_enabled) => Some((Service::enabled, !is_enabled)),
        None => Some((Service::start, properties.text(Service::start)? == "disabled")),
    }
}

fn claims(properties: &Properties) -> Vec<Claim<'_>> {
    let Some(name) = properties.text(Service::name) else { return Vec::new() };
    let service = Object::ignoring_case("service", name);
    let start = |property, want| service.claim(property, Service::start, want);
    let mut claims = Vec::from_iter(service.exact(properties, Service::start));
    match properties.flag(Service::enabled) {
        Some(true) => {
            let is_delayed = Box::new(|start: &Value| start.as_str() == Some("delayed"));
            claims.push(start(Service::enabled, Want::Prefers("automatic".into(), is_delayed)));
        }
        Some(false) => claims.push(start(Service::enabled, Want::Is("disabled".into()))),
        None => {}
    }
    if let Some(is_running) = properties.flag(Service::running) {
        claims.push(service.claim(Service::running, "activity", Want::Is(is_running.into())));
        if is_running {
            claims.push(start(Service::running, Want::meets(|start| start.as_str() != Some("disabled"))));
        }
    }
    claims
}
