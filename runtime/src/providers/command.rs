//! `Command` and `Check`.

use dscc_model::Value;

use crate::{Desired, Error, Findings, Machine, Output, Program, Provider, Result, Writer};

pub(super) struct Command;

impl Provider for Command {
    fn test(&self, machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        if let Some(path) = desired.text("creates") {
            let exists = machine.exists(path)?;
            let state = if exists { "exists, as expected" } else { "does not exist yet" };
            findings.plain("creates", exists, format!("{path} {state}"));
        }
        if let Some(words) = desired.texts("test") {
            judge_exit(&machine.ask(program(desired, &words))?, &format!("`{}`", words.join(" ")), findings)?;
        }
        if desired.triggered.is_none() && !desired.resource.triggers.is_empty() {
            findings.plain("pending", true, "no change is waiting for it to run");
        }
        Ok(())
    }

    fn set(&self, writer: &Writer, desired: &Desired) -> Result<()> {
        let program = program(desired, &desired.texts("run").unwrap_or_default());
        writer.run(program.stdin(desired.bytes("stdin").unwrap_or_default()))?.checked().map(drop)
    }
}

fn program(desired: &Desired, words: &[&str]) -> Program {
    let program = Program::from_words(words).cwd(desired.text("cwd").unwrap_or("/"));
    let program = desired.duration("timeout").into_iter().fold(program, Program::timeout);
    let variables = desired.value("env").and_then(Value::as_map).into_iter().flatten();
    variables.fold(program, |program, (name, value)| program.env(name, value.to_text()))
}

/// A test exits 0 for compliant and 1 for drifted, and what it prints is the reason.
pub(super) fn judge_exit(output: &Output, name: &str, findings: &mut Findings) -> Result<()> {
    let phrase = match output.stdout.trim() {
        // A program that breaks often exits 1 too, and only its errors show that.
        "" if output.code == 1 => output.failure().to_string(),
        "" => format!("{name} exited with {}", output.code),
        said => said.into(),
    };
    match output.code {
        0 | 1 => findings.said("test", output.is_success(), phrase),
        _ => return Err(output.failure()),
    }
    Ok(())
}

pub(super) struct Check;

impl Provider for Check {
    fn test(&self, _: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let holds = desired.flag("assert").ok_or_else(|| Error::new("`assert` has no value"))?;
        let verdict = if holds { "the check holds" } else { "the check does not hold" };
        let phrase =
            desired.text("message").map_or_else(|| verdict.into(), |message| format!("{verdict}: {message}"));
        findings.plain("assert", holds, phrase);
        Ok(())
    }

    fn set(&self, _: &Writer, _: &Desired) -> Result<()> {
        Err(Error::new("a Check only audits"))
    }
}
