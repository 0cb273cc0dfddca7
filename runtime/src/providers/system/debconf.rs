//! `Debconf`.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use super::{retry, stanzas};
use crate::{Desired, Error, Findings, Machine, Output, Program, Provider, Result, Writer};

const LOCK_TIMEOUT: Duration = Duration::from_secs(300);
const PUBLIC_ANSWERS: &str = "/var/cache/debconf/config.dat";
const PRIVATE_ANSWERS: &str = "/var/cache/debconf/passwords.dat";

pub(super) struct Debconf;

struct Answers(HashMap<String, String>);

impl Provider for Debconf {
    fn test(&self, machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let (question, kind) = (desired.required("question")?, desired.required("type")?);
        if desired.is_secret && kind != "password" {
            return Err(Error::new(format!(
                "every user can read {PUBLIC_ANSWERS}, so a secret answer needs `type = \"password\"`"
            )));
        }
        let path = if kind == "password" { PRIVATE_ANSWERS } else { PUBLIC_ANSWERS };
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
            Some(actual) if kind == "password" => {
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
        let (package, question, kind) = (package?, question?, kind?);
        if kind == "password" {
            make_private(writer, package, question)?;
        }
        select(writer, &format!("{package} {question} {kind} {}", answer(desired, &wanted(desired))))
    }
}

/// Debconf leaves a question in the database that it is in, even for a password. One that was asked as something
/// else must be dropped and registered anew, or the password would land where everybody can read it.
fn make_private(writer: &Writer, package: &str, question: &str) -> Result<()> {
    let Some(owners) = public_owners(writer, question)? else { return Ok(()) };
    let blank = |owner: &str| select(writer, &format!("{owner} {question} password "));
    let unregister = |owner: &str| {
        Program::new("debconf-communicate").arg(owner).stdin(format!("UNREGISTER {question}\n"))
    };
    // Debconf keeps a copy of its last database, so the old answer goes first.
    blank(package)?;
    let owners: BTreeSet<_> = owners.split(", ").chain([package]).filter(|it| !it.is_empty()).collect();
    owners.iter().try_for_each(|owner| run(writer, || unregister(owner)))?;
    owners.into_iter().try_for_each(blank)?;
    if public_owners(writer, question)?.is_some() {
        return Err(Error::new(format!(
            "debconf keeps {question} in {PUBLIC_ANSWERS}, which every user can read"
        )));
    }
    Ok(())
}

/// The packages that ask the question, if it is in the public database.
fn public_owners(machine: &Machine, question: &str) -> Result<Option<String>> {
    let text = machine.read_text(PUBLIC_ANSWERS)?.unwrap_or_default();
    let found = stanzas::read(&text, ["Name", "Owners"]).find(|[name, _]| *name == question);
    Ok(found.map(|[_, owners]| owners.into()))
}

fn select(writer: &Writer, line: &str) -> Result<()> {
    run(writer, || Program::new("debconf-set-selections").stdin(format!("{line}\n")))
}

fn run(writer: &Writer, program: impl Fn() -> Program) -> Result<()> {
    let is_locked =
        |output: &Output| !output.is_success() && output.stderr.contains("is locked by another process");
    retry(LOCK_TIMEOUT, || writer.run(program().env("DEBIAN_FRONTEND", "noninteractive")), is_locked)?
        .checked()
        .map(drop)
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
