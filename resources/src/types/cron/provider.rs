//! Tests and sets a `Cron`.

use dscc_host::machine::{FileKind, Metadata};
use dscc_host::writer::{Attributes, Replacement};
use dscc_host::{Error, Machine, Result, Writer};
use dscc_model::{Findings, Term};

use super::Cron;
use crate::linux::files::{judge_content, look, put, test_absent};
use crate::linux::provider::{self, Provider};
use crate::types::cron;

type Desired<'a> = provider::Desired<'a, Cron<'a>>;

impl<'a> Provider<'a> for Cron<'a> {
    fn test(machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let path = cron::path(desired.name);
        let Some(content) = cron::content(&desired.instance.properties) else {
            return test_absent(machine, &path, findings);
        };
        match look(machine, &path, true)?.filter(|(_, found)| found.kind == FileKind::File) {
            None => {
                findings.state(&path, false, Term::Absent, "the job's file");
                findings.content_change(&path, || (Vec::new(), content.into()));
            }
            Some((place, found)) => {
                judge_content(
                    &path,
                    (&place, &found),
                    content.as_bytes(),
                    desired.instance.is_secret,
                    findings,
                )?;
                if !is_trusted(&found) {
                    findings
                        .state(
                            &path,
                            false,
                            "writable by another user",
                            "only root to own it and write to it",
                        )
                        .about("mode")
                        .remarking("cron ignores it");
                }
            }
        }
        if machine.user(desired.user)?.is_none() {
            findings
                .state(format!("user {}", desired.user), false, Term::Absent, "an account to run the job")
                .about("user");
        }
        if ["cron", "crond"].iter().all(|daemon| machine.find_program(daemon).is_none()) {
            findings
                .state("the cron daemon", false, "not installed", "installed")
                .coded("daemon")
                .unfixable()
                .remarking("the job would never run");
        }
        Ok(())
    }

    fn set(writer: &Writer, desired: &Desired) -> Result<()> {
        let path = cron::path(desired.name);
        let Some(content) = cron::content(&desired.instance.properties) else { return writer.remove(&path) };
        if writer.user(desired.user)?.is_none() {
            return Err(Error::new(format!("there is no user `{}` to run the job", desired.user)));
        }
        let is_kept =
            writer.lstat(&path)?.is_some_and(|found| is_trusted(&found)) && !desired.instance.is_secret;
        let private = Attributes { uid: Some(0), gid: Some(0), mode: Some(0o600) };
        let attributes = if is_kept { Attributes::default() } else { private };
        put(
            writer,
            &path,
            content.as_bytes(),
            &Replacement { attributes, replaces_link: true, ..Default::default() },
        )
    }
}

fn is_trusted(found: &Metadata) -> bool {
    found.uid == 0 && found.mode & 0o022 == 0
}
