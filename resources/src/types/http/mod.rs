//! `Http`.

#[cfg(linux_providers)]
pub(crate) mod provider;

use std::time::Duration;

use crate::prelude::schema::*;

const STATUS: Type = Type::Int(100, 599);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(60);
const LONGEST_RETRYING: Duration = Duration::from_secs(600);

resource_type! {
    /// A web service that must answer.
    pub struct Http<'a> {
        /// What to ask for, with a GET.
        url: &'a str = required(Type::String),
        /// The status that it must answer with, or a list of those that pass.
        status: &'a Value = optional(Type::union([STATUS, Type::list(STATUS)])).with_default(Value::Int(200)),
        /// Text that the body must hold.
        contains: Option<&'a str> = optional(Type::String),
        /// A pattern that must match somewhere in the body.
        r#match: Option<&'a str> = optional(Type::Regex),
        /// Headers to send, by name.
        headers: Option<&'a Map> = optional(Type::map(Type::String)).taking_secret(),
        /// The host to ask in place of the URL's, such as `127.0.0.1` or `[::1]:8443`.
        connect_to: Option<&'a str> = optional(Type::String),
        /// A PEM file of the authorities to trust, in place of the machine's.
        ca_file: Option<&'a str> = optional(Type::Path),
        /// How long one try may take, up to a minute.
        timeout: Duration = optional(Type::Duration).with_default("5s"),
        /// How long an apply goes on trying, up to ten minutes. An audit tries once.
        retry_for: Duration = optional(Type::Duration).with_default("1m"),
    }
}

pub(crate) fn schema() -> Builtin {
    Builtin { can_set: false, is_probe: true, check, claims, ..Http::declaration(&[Platform::Linux]) }
}

fn check(properties: &Properties, problems: &mut Vec<Problem>) {
    let mut refuse = |name: &str, rule: &str| problems.push(Problem::at(name, format!("`{name}` {rule}")));
    if properties.text(Http::url).is_some_and(|url| host(url).is_empty() || url.contains(char::is_whitespace))
    {
        refuse(Http::url, "must be http:// or https:// and a host, with no white space");
    }
    if properties.value(Http::status).is_some_and(|status| statuses(status).is_empty()) {
        refuse(Http::status, "needs at least one status");
    }
    if properties.duration(Http::timeout).is_some_and(|it| it.is_zero() || it > LONGEST_TIMEOUT) {
        refuse(Http::timeout, "must be from a second to a minute");
    }
    if properties.duration(Http::retry_for).is_some_and(|it| it > LONGEST_RETRYING) {
        refuse(Http::retry_for, "may be ten minutes at most");
    }
    for (name, value) in common::entries(properties, Http::headers) {
        if !common::is_plain_name(name, "-_.")
            || value.as_str().is_some_and(|it| it.contains(['\r', '\n', '\0']))
        {
            refuse(Http::headers, "needs names such as `X-Token`, and values of one line");
        }
    }
    let is_address =
        |it: &str| !it.is_empty() && it.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:[]".contains(c));
    if properties
        .text(Http::connect_to)
        .is_some_and(|it| !is_address(it) || (it.matches(':').count() > 1 && !it.starts_with('[')))
    {
        refuse(Http::connect_to, "must be a host and perhaps a port, such as `127.0.0.1` or `[::1]:8443`");
    }
    if properties.has(Http::ca_file) && properties.text(Http::url).is_some_and(|url| url.starts_with("http:"))
    {
        refuse(Http::ca_file, "means nothing without https");
    }
    common::check_not_blank(properties, &[Http::contains, Http::r#match], problems);
}

/// With headers, or at another address, one URL can rightly have several answers.
fn claims(properties: &Properties) -> Vec<Claim<'_>> {
    let (Some(url), Some(status)) = (properties.text(Http::url), properties.value(Http::status)) else {
        return Vec::new();
    };
    // A conflict names its object, and these parts of a URL may hold a password.
    if properties.has(Http::headers) || properties.has(Http::connect_to) || url.contains(['@', '?']) {
        return Vec::new();
    }
    let want = match statuses(status) {
        [only] => Want::Is(only.clone()),
        several => Want::meets(|status| several.contains(status)),
    };
    vec![Object::new("the answer of", url).claim(Http::status, Http::status, want)]
}

fn statuses(status: &Value) -> &[Value] {
    status.as_list().unwrap_or(std::slice::from_ref(status))
}

/// With its port. It is empty for what is no web address.
fn host(url: &str) -> &str {
    let rest = url.strip_prefix("http://").or_else(|| url.strip_prefix("https://")).unwrap_or_default();
    rest.split(['/', '?', '#']).next().and_then(|it| it.rsplit('@').next()).unwrap_or_default()
}
