//! The lines that the generated classes and the engine exchange.

use base64::prelude::{BASE64_STANDARD, Engine};
use dscc_model::{Reason, ResourceReport, Status, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verb {
    Test,
    Set,
    Get,
}

/// `VERB⇥KEY`, and for a parameter `⇥VALUE` in base64.
pub struct Request<'a> {
    pub verb: Verb,
    pub key: &'a str,
    pub value: Option<String>,
}

impl<'a> Request<'a> {
    pub fn parse(line: &'a str) -> Result<Self, String> {
        let malformed = || "the engine got a request that it cannot read".to_owned();
        let mut fields = line.split('\t');
        let verb = match fields.next() {
            Some("test") => Verb::Test,
            Some("set") => Verb::Set,
            Some("get") => Verb::Get,
            _ => return Err(malformed()),
        };
        let key = fields.next().ok_or_else(malformed)?;
        let decode = |value| String::from_utf8(BASE64_STANDARD.decode(value).ok()?).ok();
        Ok(Self {
            verb,
            key,
            value: fields.next().map(|value| decode(value).ok_or_else(malformed)).transpose()?,
        })
    }
}

/// `true` or `false`, then `⇥CODE⇥PHRASE` for each reason. To a Set, `false` makes the class throw.
#[derive(Clone)]
pub struct Reply {
    pub passes: bool,
    pub reasons: Vec<Reason>,
}

impl Reply {
    pub fn unknown(cause: &str) -> Self {
        Self { passes: false, reasons: vec![Reason::new("Engine", "unknown", format!("unknown: {cause}"))] }
    }

    pub fn line(&self) -> String {
        let mut line = self.passes.to_string();
        for field in self.reasons.iter().flat_map(|reason| [&reason.code, &reason.phrase]) {
            line.push('\t');
            line.extend(field.chars().map(|c| if c.is_control() { ' ' } else { c }));
        }
        line + "\n"
    }
}

/// The portal shows only an id and phrases, so the title goes before the first.
impl From<ResourceReport> for Reply {
    fn from(mut report: ResourceReport) -> Self {
        // Each reason costs PowerShell an object, and nearly all are for passes, whose evidence fits in one.
        let is_short = report.reasons.iter().map(|reason| reason.phrase.len()).sum::<usize>() < 500;
        if report.status == Status::Compliant && report.reasons.len() > 1 && is_short {
            let evidence = text::join(report.reasons.iter().map(|reason| &reason.phrase), "; ");
            report.reasons = vec![Reason::new(&report.kind, report.status.word(), evidence)];
        }
        if let (Some(title), Some(first)) = (&report.title, report.reasons.first_mut()) {
            let title = title.lines().next().unwrap_or_default().trim_end_matches('.');
            first.phrase = format!("{title}. {}", first.phrase);
        }
        Self { passes: report.status.passes(), reasons: report.reasons }
    }
}
