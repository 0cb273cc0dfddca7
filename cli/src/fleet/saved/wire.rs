//! A report of `test`, `apply` or `pull`, as it was saved. Release 0.1 gave no `host`, and only `pull` gave a time.

use dscc_model::{Status, text};
use serde::Deserialize;

const FORMAT: u32 = 1;

#[derive(Deserialize)]
pub struct Report {
    pub host: Option<String>,
    pub machine: Option<String>,
    pub time: Option<u64>,
    pub version: Option<String>,
    pub hash: Option<String>,
    #[serde(default)]
    pub applied: bool,
    pub source: Option<String>,
    pub source_problem: Option<String>,
    pub compliant: bool,
    pub configuration: String,
    #[serde(default)]
    pub partial: bool,
    #[serde(default)]
    pub left_out: Vec<String>,
    pub resources: Vec<Resource>,
    format: Option<u32>,
}

#[derive(Deserialize)]
pub struct Resource {
    pub id: String,
    pub title: Option<String>,
    #[serde(default)]
    pub controls: Vec<String>,
    status: String,
    pub reasons: Vec<Reason>,
    pub corrections: Option<Corrections>,
}

#[derive(Deserialize)]
pub struct Reason {
    pub code: String,
    pub phrase: String,
}

#[derive(Deserialize)]
pub struct Corrections {
    pub count: u32,
    pub last: u64,
}

/// The error says what is wrong with the file.
pub fn parse(bytes: &[u8]) -> Result<Report, String> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let text = text::decode(bytes).map_err(|cause| cause.to_string())?;
    if text.trim().is_empty() {
        return Err("it is empty, as when the command that wrote it failed".into());
    }
    let report = serde_json::from_str::<Report>(&text);
    let format = match &report {
        Ok(report) => report.format,
        Err(_) => serde_json::from_str(&text).ok().map(|Versioned { format }| format),
    };
    match (format, report) {
        (Some(newer), _) if newer != FORMAT => {
            Err(format!("it has format {newer}, which needs a newer dscc"))
        }
        (_, Ok(report)) => Ok(report),
        (_, Err(cause)) if cause.is_eof() => Err("it is cut short".into()),
        (_, Err(_)) if !text.trim_start().starts_with('{') => {
            Err("it does not start as JSON; save only what `dscc test --format json` prints on stdout".into())
        }
        (_, Err(cause)) => Err(format!("it is damaged, or is not one of dscc's reports ({cause})")),
    }
}

/// Whether the file is what `dscc status` itself writes, which may well be kept beside the reports.
pub fn is_status(bytes: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Shape {
        #[serde(rename = "totals")]
        _totals: serde::de::IgnoredAny,
        #[serde(rename = "machines")]
        _machines: serde::de::IgnoredAny,
    }
    serde_json::from_str::<Shape>(&text::decode_lossy(bytes)).is_ok()
}

impl Resource {
    /// One that only a later dscc knows is unknown.
    pub fn status(&self) -> Status {
        // Release 0.1 called such a rule compliant, in these words.
        let does_not_apply =
            matches!(&self.reasons[..], [only] if only.phrase == "it does not apply to this machine");
        match Status::ALL.into_iter().find(|status| status.word() == self.status) {
            Some(Status::Compliant) if does_not_apply => Status::NotApplicable,
            known => known.unwrap_or(Status::Unknown),
        }
    }
}
