//! `Debconf`.

use std::collections::HashMap;
use std::time::Duration;

use super::{retry, stanzas};
use crate::{Desired, Error, Findings, Machine, Output, Program, Provider, Result, Writer};

const LOCK_TIMEOUT: Duration = Duration::from_secs(300);

pub(super) struct Debconf;

struct Answers(HashMap<String, String>);

impl Provider for Debconf {
    fn test(&self, machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let (question, kind) = (desired.required("question")?, desired.required("type")?);
        let path = if kind == "password" {
            "/var/cache/debconf/passwords.dat"
        } else {
            "/var/cache/debconf/config.dat"
        };
        let answers = machine.cached(path, || {
            let text = match machine.read_text(path)? {
                None if machine.find_program("debconf-set-selections").is_none() => {
                    return Err(Error::new("debconf is not installed"));
                }
                text => text.unwrap_or_default(),
            };
            let answers =
                stanzas::read(&text, ["Name", "Value"]).map(|[name, value]| (name.into(), value.into()));
            Ok(Answers(answers.collect()))
        })?;
        let wanted = answer(desired, &wanted(desired));
        match answers.0.get(question).map(|actual| answer(desired, actual)) {
            None => findings.plain("value", false, format!("{question} has no answer, expected one")),
            Some(actual) if kind == "password" || desired.is_secret => {
                let verdict = if actual == wanted { "is" } else { "is not" };
                findings.plain(
                    "value",
                    actual == wanted,
                    format!("{question}: the answer {verdict} as expected (not shown)"),
                );
            }
            Some(actual) => findings.compare(question, "value", format!("{actual:?}"), format!("{wanted:?}")),
        }
        Ok(())
    }

    fn set(&self, writer: &Writer, desired: &Desired) -> Result<()> {
        let [package, question, kind] = ["package", "question", "type"].map(|name| desired.required(name));
        let line = format!("{} {} {} {}\n", package?, question?, kind?, answer(desired, &wanted(desired)));
        let attempt = || writer.run(Program::new("debconf-set-selections").stdin(&*line));
        let is_locked =
            |output: &Output| !output.is_success() && output.stderr.contains("is locked by another process");
        retry(LOCK_TIMEOUT, attempt, is_locked)?.checked().map(drop)
    }
}

fn wanted(desired: &Desired) -> String {
    desired.value("value").map(dscc_model::Value::to_text).unwrap_or_default()
}

/// The choices of a multiselect go in one order, with the separator that debconf expects.
fn answer(desired: &Desired, text: &str) -> String {
    if desired.text("type") != Some("multiselect") {
        return text.into();
    }
    let mut choices: Vec<_> = text.split(',').map(str::trim).collect();
    choices.sort_unstable();
    choices.join(", ")
}
