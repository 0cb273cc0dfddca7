//! PAM has no validator of its own, so its files are read and their stacks walked here.

use dscc_host::{Error, Result, Writer};

use crate::common::is_below;
use crate::linux::view::View;
use crate::types::pam::provider::stack::{Stack, is_installed, read_rules};
use crate::types::pam::{FOLDER, Rule, TYPES};

/// The ways in, and up to root.
const SERVICES: [&str; 4] = ["login", "sshd", "su", "sudo"];
const PASSWORD_SERVICES: [&str; 2] = ["passwd", "chpasswd"];

/// What each stack of those services does.
pub(crate) struct PamBehaviour(Vec<(String, Result<Behaviour>)>);

struct Behaviour {
    changes_passwords: bool,
    can_succeed: bool,
    accepts_wrong_password: bool,
    overshoot: Option<String>,
}

impl PamBehaviour {
    pub fn of(view: View) -> Self {
        let logins = SERVICES.iter().flat_map(|service| TYPES.map(|ty| (service, ty)));
        let stacks = PASSWORD_SERVICES.iter().map(|service| (service, "password")).chain(logins);
        let behaviour = |stack: Stack| Behaviour {
            changes_passwords: stack.ty == "password",
            can_succeed: stack.can_succeed(),
            accepts_wrong_password: stack.accepts_wrong_password(),
            overshoot: stack
                .overshooting()
                .map(|step| format!("{} line {}", step.path, step.rule.lines.start + 1)),
        };
        let named = |(service, ty)| {
            (format!("the {ty} stack of {service}"), Stack::of(view, service, ty).map(behaviour))
        };
        Self(stacks.map(|(service, ty)| named((*service, ty))).collect())
    }

    /// Only what gets worse is refused, so that a broken stack can be mended step by step.
    pub fn check_is_kept_by(&self, after: &Self) -> Result<()> {
        for ((name, old), (_, new)) in self.0.iter().zip(&after.0) {
            let Ok(old) = old else { continue };
            let new = new.as_ref().map_err(|error| error.clone().context(format!("{name} would break")))?;
            let harm = match &new.overshoot {
                Some(place) if old.overshoot.is_none() => format!("would be jumped out of, from {place}"),
                _ if old.can_succeed && !new.can_succeed && new.changes_passwords => {
                    "would change no password: it must reach pam_unix.so, and a rule with `use_authtok` needs one \
                     above it that asks for the new password"
                        .into()
                }
                _ if old.can_succeed && !new.can_succeed => "would turn everyone away".into(),
                _ if new.accepts_wrong_password && !old.accepts_wrong_password => {
                    "would accept a wrong password".into()
                }
                _ => continue,
            };
            return Err(Error::new(format!("{name} {harm}")));
        }
        Ok(())
    }
}

/// Whether `path` is one of PAM's files. If so, the change must do no harm.
pub(crate) fn check(writer: &Writer, path: &str, after: View) -> Result<bool> {
    let is_in_folder = is_below(path, FOLDER);
    let is_generated = path.starts_with("/etc/authselect/") && path.ends_with("-auth");
    if !is_in_folder && !is_generated {
        return Ok(false);
    }
    let before = View::current(writer);
    let (_, old) = read_rules(before, path).ok().flatten().unwrap_or_default();
    let (_, new) = read_rules(after, path)?.unwrap_or_default();
    if let Some(line) = first_misread_line(after, path)?
        && first_misread_line(before, path).is_ok_and(|line| line.is_none())
    {
        return Err(Error::new(format!(
            "PAM would misread line {line}; save the file with LF line ends and no byte-order mark"
        )));
    }
    let is_new =
        |rule: &&Rule| !rule.tolerates_absence() && old.iter().all(|other| other.module != rule.module);
    for rule in new.iter().filter(is_new) {
        let module = &rule.module;
        if rule.names_a_file() && read_rules(after, module)?.is_none() {
            return Err(Error::new(format!("it would include {module}, which does not exist")));
        }
        if !rule.names_a_file() && !is_installed(writer, module)? {
            return Err(Error::new(format!("it would use the PAM module {module}, which is not installed")));
        }
    }
    PamBehaviour::of(before).check_is_kept_by(&PamBehaviour::of(after)).map(|()| true)
}

/// PAM takes a carriage return or a byte-order mark for part of a word, and then fails the whole stack.
pub(crate) fn first_misread_line(view: View, path: &str) -> Result<Option<usize>> {
    let is_misread =
        |line: &str| line.split('#').next().is_some_and(|rule| rule.contains(['\r', '\u{feff}']));
    Ok(view.text(path)?.split('\n').position(is_misread).map(|index| index + 1))
}
