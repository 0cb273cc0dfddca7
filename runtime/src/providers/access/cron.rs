//! `Cron`.

use dscc_model::builtins::access::cron;

use crate::machine::{FileKind, Metadata};
use crate::providers::file::{judge_content, look, put, test_absent};
use crate::writer::{Attributes, Replacement};
use crate::{Desired, Error, Findings, Machine, Provider, Result, Writer};

pub(super) struct Cron;

impl Provider for Cron {
    fn test(&self, machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let path = path(desired)?;
        let Some(content) = cron::content(desired) else { return test_absent(machine, &path, findings) };
        match look(machine, &path, true)?.filter(|(_, found)| found.kind == FileKind::File) {
            None => {
                findings.plain("state", false, format!("there is no file {path}, expected the job"));
                findings.content_change(&path, || (Vec::new(), content.into()));
            }
            Some((place, found)) => {
                judge_content(&path, (&place, &found), content.as_bytes(), desired.is_secret, findings)?;
                if !is_trusted(&found) {
                    let phrase =
                        format!("cron ignores {path} unless it is root's, and only root can write to it");
                    findings.plain("mode", false, phrase);
                }
            }
        }
        if let Some(why) = missing_user(machine, desired)? {
            findings.plain("user", false, why);
        }
        if ["cron", "crond"].iter().all(|daemon| machine.find_program(daemon).is_none()) {
            findings.unfixable("daemon", "no cron daemon is installed, so the job would never run");
        }
        Ok(())
    }

    fn set(&self, writer: &Writer, desired: &Desired) -> Result<()> {
        let path = path(desired)?;
        let Some(content) = cron::content(desired) else { return writer.remove(&path) };
        if let Some(why) = missing_user(writer, desired)? {
            return Err(Error::new(why));
        }
        let is_kept = writer.lstat(&path)?.is_some_and(|found| is_trusted(&found)) && !desired.is_secret;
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

fn path(desired: &Desired) -> Result<String> {
    cron::path(desired).ok_or_else(|| Error::new("`name` has no value"))
}

fn is_trusted(found: &Metadata) -> bool {
    found.uid == 0 && found.mode & 0o022 == 0
}

fn missing_user(machine: &Machine, desired: &Desired) -> Result<Option<String>> {
    let user = desired.required("user")?;
    Ok(machine.user(user)?.is_none().then(|| format!("there is no user `{user}` to run the job")))
}
