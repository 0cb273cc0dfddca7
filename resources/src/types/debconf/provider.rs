//! Tests and sets a `Debconf`.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use dscc_host::{Error, Machine, Output, Program, Result, Writer, stanzas};
use dscc_model::{Findings, Term};

use super::Debconf;
use crate::linux::programs::retry;
use crate::linux::provider::{self, Provider};

const LOCK_TIMEOUT: Duration = Duration::from_secs(300);
const PUBLIC_ANSWERS: &str = "/var/cache/debconf/config.dat";
const PRIVATE_ANSWERS: &str = "/var/cache/debconf/passwords.dat";

struct Answers(HashMap<String, String>);

type Desired<'a> = provider::Desired<'a, Debconf<'a>>;

impl<'a> Provider<'a> for Debconf<'a> {
    fn test(machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let (question, kind) = (desired.question, desired.r#type);
        if desired.instance.is_secret && kind != "password" {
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
        let wanted = answer(desired, &desired.value.to_text());
        let actual = answers.0.get(question).map(|actual| answer(desired, actual));
        let passes = actual.as_ref() == Some(&wanted);
        let finding =
            findings.judge(question, "value", passes, actual.map(Term::Quoted), Term::Quoted(wanted));
        if kind == "password" {
            finding.conceal();
        }
        Ok(())
    }

    fn set(writer: &Writer, desired: &Desired) -> Result<()> {
        let (package, question, kind) = (desired.package, desired.question, desired.r#type);
        if kind == "password" {
            make_private(writer, package, question)?;
        }
        select(writer, &format!("{package} {question} {kind} {}", answer(desired, &desired.value.to_text())))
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

/// The choices of a multiselect go in one order, with the separator that debconf expects.
fn answer(desired: &Desired, text: &str) -> String {
    if desired.r#type != "multiselect" {
        return text.into();
    }
    let mut choices: Vec<_> = text.split(',').map(str::trim).collect();
    choices.sort_unstable();
    choices.join(", ")
}
