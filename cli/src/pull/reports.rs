//! The report that each pull leaves on the machine.

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use dscc_model::Report;
use dscc_package::Package;
use dscc_runtime::Store;

use crate::build;

const FORMAT: u32 = 1;

pub struct Reports<'a> {
    /// Without one, a report goes in the store under its configuration's name.
    pub file: Option<&'a Path>,
    pub store: &'a Store,
    /// Without its credentials.
    pub source: &'a str,
    pub applies: bool,
}

#[derive(serde::Serialize)]
struct Saved<'a> {
    format: u32,
    /// Seconds since 1970.
    time: u64,
    source: &'a str,
    version: Option<&'a str>,
    hash: Option<&'a str>,
    applied: bool,
    /// Why the source's package did not run.
    source_problem: Option<String>,
    #[serde(flatten)]
    report: &'a Report,
}

impl Reports<'_> {
    /// Says that nothing ran. `last` is what this source gave before.
    pub fn save_failure(&self, last: Option<&Package>, error: &anyhow::Error) -> Result<()> {
        if last.is_none() && self.file.is_none() {
            return Ok(());
        }
        let configuration = last.map(Package::name).unwrap_or_default().into();
        let report = Report { compliant: false, configuration, resources: Vec::new() };
        self.save(&report, None, Some(format!("{error:#}")))
    }

    pub fn save(&self, report: &Report, ran: Option<&Package>, source_problem: Option<String>) -> Result<()> {
        let json = serde_json::to_vec_pretty(&Saved {
            format: FORMAT,
            time: SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs(),
            source: self.source,
            version: ran.map(Package::version),
            hash: ran.map(Package::hash),
            applied: self.applies && ran.is_some(),
            source_problem,
            report,
        })?;
        let Some(file) = self.file else {
            return Ok(self.store.write(&format!("reports/{}.json", report.configuration), &json)?);
        };
        let name = file.file_name().and_then(|name| name.to_str()).context("--report needs a file's name")?;
        build::replace_files(file.parent().unwrap_or(file), &[(name, &json)])
    }
}
