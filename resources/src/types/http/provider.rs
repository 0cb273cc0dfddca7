//! Tests an `Http`.

use std::time::Duration;

use dscc_host::http::{Request, without_credentials};
use dscc_model::{Value, scalars};

use super::{Desired, Http, host, statuses};
use crate::prelude::provider::*;
use crate::providers::programs::retry;

impl<'a> Provider<'a> for Http<'a> {
    fn test(_: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let since = desired.instance.surroundings.waiting_since();
        let patience =
            since.map_or(Duration::ZERO, |since| desired.retry_for.saturating_sub(since.elapsed()));
        findings.all.extend(retry(patience, || ask(desired), Findings::has_drift)?.all);
        Ok(())
    }

    fn set(_: &Writer, _: &Desired) -> Result<()> {
        Err(Error::new("an Http only audits"))
    }
}

/// The body is never quoted, since reports are widely readable.
fn ask(desired: &Desired) -> Result<Findings> {
    let (url, mut findings) = (&*without_credentials(desired.url), Findings::default());
    let (status, body) = match request(desired).probe(desired.contains.or(desired.r#match).is_some())? {
        Ok(answer) => answer,
        Err(why) => {
            findings.state(url, false, "not answering", "an answer").about(Http::url).remarking(why);
            return Ok(findings);
        }
    };
    let wanted = statuses(desired.status);
    let passes = wanted.contains(&Value::Int(status.into()));
    findings.judge(url, Http::status, passes, status.to_string(), text::join(wanted, " or "));
    let mut judge_body = |property, what: &str, sought, is_found| {
        let label = format!("{what} `{}`", text::shorten(sought, 200));
        let actual = if is_found { "in the body" } else { "missing" };
        findings.judge(url, property, is_found, actual, "in the body").labelled(label);
    };
    if let Some(sought) = desired.contains {
        judge_body(Http::contains, "the text", sought, body.contains(sought));
    }
    if let Some(pattern) = desired.r#match {
        judge_body(
            Http::r#match,
            "a match of",
            pattern,
            scalars::regex(pattern).map_err(Error::new)?.is_match(&body),
        );
    }
    Ok(findings)
}

fn request(desired: &Desired) -> Request {
    let mut request = Request::get(desired.url, desired.timeout);
    for (name, value) in desired.headers.into_iter().flatten() {
        request = request.header(name, value.as_str().unwrap_or_default());
    }
    if let Some(path) = desired.ca_file {
        request = request.trusting(path);
    }
    let host = host(desired.url).to_ascii_lowercase();
    let is_loopback =
        ["localhost:", "127.", "[::1]"].iter().any(|start| format!("{host}:").starts_with(start));
    match desired.connect_to {
        Some(address) => request.connecting_to(address),
        // A proxy would answer for its own machine.
        None if is_loopback => request.without_proxy(),
        None => request,
    }
}
