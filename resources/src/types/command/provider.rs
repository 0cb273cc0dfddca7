//! Tests and sets a `Command`.

use dscc_host::{Machine, Program, Result, Writer};
use dscc_model::Findings;

use super::Command;
use crate::linux::programs::judge_exit;
use crate::linux::provider::{self, Provider};

type Desired<'a> = provider::Desired<'a, Command<'a>>;

impl<'a> Provider<'a> for Command<'a> {
    fn test(machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        if let Some(path) = desired.creates {
            let exists = machine.exists(path)?;
            findings
                .state(path, exists, exists.then_some("there"), "the command to make it")
                .about("creates");
        }
        if let Some(words) = desired.test.clone() {
            judge_exit(&machine.ask(program(desired, &words))?, &format!("`{}`", words.join(" ")), findings)?;
        }
        if desired.instance.triggered.is_none() && !desired.instance.resource.triggers.is_empty() {
            findings.note("pending", true, "no change is waiting for it to run");
        }
        Ok(())
    }

    fn set(writer: &Writer, desired: &Desired) -> Result<()> {
        let program = program(desired, &desired.run);
        writer.run(program.stdin(desired.stdin.unwrap_or_default()))?.checked().map(drop)
    }
}

fn program(desired: &Desired, words: &[&str]) -> Program {
    let program = Program::from_words(words).cwd(desired.cwd.unwrap_or("/")).timeout(desired.timeout);
    let variables = desired.env.into_iter().flatten();
    variables.fold(program, |program, (name, value)| program.env(name, value.to_text()))
}
