//! Tests and sets a `Command`.

use dscc_host::job::Job;

use super::{Command, Desired};
use crate::prelude::provider::*;
use crate::providers::programs::judge_exit;

impl<'a> Provider<'a> for Command<'a> {
    fn test(machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        if let Some(path) = desired.creates {
            let exists = machine.exists(path)?;
            findings
                .state(path, exists, exists.then_some("there"), "the command to make it")
                .about("creates");
            let marks = Job::new(desired.instance.surroundings.store(), path).unfinished_marks()?;
            if exists && !marks.is_empty() {
                let marks = text::join(marks.iter().map(|mark| mark.display()), " and ");
                findings
                    .state(
                        path,
                        false,
                        "left by a run that failed or was cut short",
                        "the command to succeed",
                    )
                    .about("creates")
                    .remarking(format!("if the job was finished by hand, delete {marks}"));
            }
        }
        if let Some(words) = desired.test.clone() {
            judge_exit(
                &machine.ask(program(machine, desired, &words)?)?,
                &format!("`{}`", words.join(" ")),
                findings,
            )?;
        }
        if desired.instance.triggered.is_none() && !desired.instance.resource.triggers.is_empty() {
            findings.note("pending", true, "no change is waiting for it to run");
        }
        Ok(())
    }

    fn set(writer: &Writer, desired: &Desired) -> Result<()> {
        let run = |witness: &[String]| {
            let words: Vec<_> =
                witness.iter().map(String::as_str).chain(desired.run.iter().copied()).collect();
            let name = format!("`{}`", desired.run.first().unwrap_or(&""));
            let program =
                program(writer, desired, &words)?.called(name).stdin(desired.stdin.unwrap_or_default());
            writer.run(program).and_then(Output::checked).map(drop)
        };
        let Some(path) = desired.creates else { return run(&[]) };
        let job = Job::new(writer.store(), path);
        job.mark_unfinished()?;
        let ran = match desired.user {
            // The witness would run as that user, who cannot change dscc's records.
            Some(_) => run(&[]),
            None => run(&job.witness(desired.env.into_iter().flatten().map(|(name, _)| &**name))),
        };
        if ran.is_ok() || !writer.exists(path)? {
            job.unmark()?;
        }
        ran
    }

    fn identity(_: &dscc_model::Properties) -> &'static [&'static str] {
        &[Command::run]
    }
}

#[cfg_attr(not(linux_providers), allow(unused_variables, reason = "only Linux has `user`"))]
fn program(machine: &Machine, desired: &Desired, words: &[&str]) -> Result<Program> {
    let program = Program::from_words(words).timeout(desired.timeout);
    let program = match (desired.user, desired.cwd) {
        #[cfg(linux_providers)]
        (Some(user), folder) => program.as_user(machine, user, folder)?,
        (_, Some(folder)) => program.cwd(folder),
        (_, None) => program,
    };
    let variables = desired.env.into_iter().flatten();
    Ok(variables.fold(program, |program, (name, value)| program.env(name, value.to_text())))
}
