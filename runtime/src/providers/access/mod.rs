//! The providers for accounts, logins and settings.

mod cron;
mod group;
mod guards;
mod home;
mod pam;
mod permissions;
mod setting;
mod shadow;
mod sshd;
mod user;
mod view;

use dscc_model::text;
pub(crate) use guards::{guard, guard_as, guard_attributes, guard_loss_of, guard_mount};

use crate::{Desired, Findings, Provider};

pub(super) fn provider(name: &str) -> Option<&'static dyn Provider> {
    Some(match name {
        "SshdConfig" => &sshd::SshdConfig,
        "Setting" => &setting::Setting,
        "Pam" => &pam::Pam,
        "User" => &user::User,
        "Group" => &group::Group,
        "Cron" => &cron::Cron,
        "Permissions" => &permissions::Permissions,
        _ => return None,
    })
}

/// Reports, as `if_missing` says, that what a resource is about does not exist.
fn report_missing(desired: &Desired, what_is_missing: &str, findings: &mut Findings) {
    if desired.is_absent() || desired.text("if_missing") == Some("pass") {
        findings.plain("missing", true, format!("{what_is_missing}, which passes"));
    } else {
        findings.unfixable("missing", what_is_missing);
    }
}

fn report(findings: &mut Findings, what: &str, passes: bool, phrase: String) {
    if passes { findings.pass(what, phrase) } else { findings.drift(what, phrase) }
}

/// "with a, b and without c"
fn members_wanted(includes: &[&str], excludes: &[&str]) -> String {
    let parts = [("with", includes), ("without", excludes)].into_iter().filter(|(_, list)| !list.is_empty());
    text::join(parts.map(|(word, list)| format!("{word} {}", list.join(", "))), " and ")
}

/// A value as a reason quotes it.
fn shown(value: &str) -> String {
    if value.is_empty() { "empty".into() } else { format!("`{}`", text::shorten(value, 300)) }
}

/// Ends a phrase that has given the actual value.
fn verdict(passes: bool, expected: &str) -> String {
    if passes { "as expected".into() } else { format!("expected {expected}") }
}
