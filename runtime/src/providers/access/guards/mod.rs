//! What every change to the files that decide logins must pass, whichever resource makes it.

mod logins;
mod pam;
mod sudoers;

pub(super) use self::logins::{Accounts, pattern_list_matches};
pub(super) use self::pam::PamBehaviour;
use super::sshd::config::Config;
use super::sshd::{program, reload};
use super::view::View;
use crate::{Error, Result, Writer};

/// Its presence says that administrators get in by some way that dscc cannot see.
const OVERRIDE: &str = "/etc/dscc/allow-lockout";

/// Called before any resource replaces the file at `path` with a candidate (its path and bytes), or removes it.
pub(crate) fn guard(writer: &Writer, path: &str, candidate: Option<(&str, &[u8])>) -> Result<()> {
    let holds_keys = path.contains("/authorized_keys") || path.contains("/.ssh/");
    if !writer.is_root() || !(holds_keys || path.starts_with("/etc/")) {
        return Ok(());
    }
    let content = candidate.map(|(_, bytes)| bytes);
    let after = View::after(writer, path, content);
    let check = || {
        let is_sshd = check_sshd(writer, path, after)?;
        let is_pam = pam::check(writer, path, after)?;
        let is_sudoers = sudoers::check(writer, path, candidate.map(|(candidate, _)| candidate))?;
        if is_sshd
            || is_pam
            || is_sudoers
            || holds_keys
            || path.starts_with("/etc/ssh/")
            || logins::FILES.contains(&path)
        {
            refuse_lockout(writer, after, |_| {})?;
        }
        Ok(is_sshd)
    };
    let is_sshd = check().map_err(|error: Error| error.context(format!("{path} is left as it is")))?;
    if is_sshd { reload::schedule(writer, path, content) } else { Ok(()) }
}

/// Refuses a change to users or groups, which `change` acts out, that would shut all administrators out.
pub(super) fn keep_an_administrator(writer: &Writer, change: impl FnOnce(&mut Accounts)) -> Result<()> {
    refuse_lockout(writer, View::current(writer), change)
}

/// Refuses a mount on `folder` that would hide what the last administrator logs in with.
pub(crate) fn guard_mount(writer: &Writer, folder: &str) -> Result<()> {
    if !writer.is_root() {
        return Ok(());
    }
    refuse_lockout(writer, View::covering(writer, &writer.real_path(folder)?), |_| {})
        .map_err(|error| error.context(format!("the mount would hide what is in {folder}")))
}

fn refuse_lockout(writer: &Writer, after: View, change: impl FnOnce(&mut Accounts)) -> Result<()> {
    if writer.exists(OVERRIDE)? {
        return Ok(());
    }
    let cannot =
        |error: Error| error.context("cannot tell whether an administrator could still log in").unknown();
    let Some(losses) = logins::lockout(View::current(writer), after, change).map_err(cannot)? else {
        return Ok(());
    };
    Err(Error::new(format!(
        "no administrator could log in after this change ({losses}); give one access first, or make the file \
         {OVERRIDE} if they get in another way"
    )))
}

/// Whether sshd reads `path`, now or afterwards. If so, it must accept the result.
fn check_sshd(writer: &Writer, path: &str, after: View) -> Result<bool> {
    let reads_it = |config: &Config| config.sources.iter().any(|source| after.changes(&source.path));
    let new = Config::read(after);
    let is_read = match (&new, Config::current(writer)) {
        (Ok(new), _) if reads_it(new) => true,
        (_, Ok(old)) => reads_it(&old) || new.is_err(),
        (_, Err(_)) => path.starts_with("/etc/ssh/sshd_config"),
    };
    let Some(sshd) = is_read.then(|| program::installed(writer)).transpose()?.flatten() else {
        return Ok(false);
    };
    program::validate(writer, &sshd, &new?).map(|()| true)
}
