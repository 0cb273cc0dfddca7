//! Tests and sets a `Group`.

use dscc_host::machine::Group as Account;
use dscc_host::{Error, Machine, Result, Writer};
use dscc_model::{Findings, Term};

use super::Group;
use crate::common;
use crate::declare::listed;
use crate::linux::accounts::{judge_existence, not_local, run};
use crate::linux::guards::keep_an_administrator;
use crate::linux::provider::{self, Provider};

type Desired<'a> = provider::Desired<'a, Group<'a>>;

impl<'a> Provider<'a> for Group<'a> {
    fn test(machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let subject = format!("group {}", desired.name);
        let group = local(machine, desired)?;
        judge_existence(&subject, group.is_some(), desired.state, findings);
        let Some(group) = group else { return Ok(()) };
        if let Some(gid) = desired.gid {
            findings.compare(&subject, "gid", group.gid.into(), gid);
        }
        if desired.members.is_some() || desired.includes.is_some() || desired.excludes.is_some() {
            let (joining, leaving) = moves(desired, &group.members);
            let passes = joining.is_empty() && leaving.is_empty();
            let actual = group.members.join(", ");
            let expected = if passes {
                actual.clone()
            } else {
                format!("one {}", common::members_wanted(&joining, &leaving))
            };
            findings
                .judge(&subject, "members", passes, Term::Quoted(actual), expected)
                .labelled("its list of members");
        }
        for name in listed(&desired.excludes) {
            if machine.user(name)?.is_some_and(|user| user.gid == group.gid) {
                findings
                    .state(&subject, false, format!("the primary group of {name}"), "it not to be")
                    .about("members")
                    .unfixable()
                    .remarking("give that user another `group`");
            }
        }
        Ok(())
    }

    fn set(writer: &Writer, desired: &Desired) -> Result<()> {
        let name = desired.name;
        if desired.state.is_absent() {
            keep_an_administrator(writer, |accounts| accounts.groups.retain(|group| group.name != name))?;
            return run(writer, "groupdel", None::<&str>, name);
        }
        let existing = local(writer, desired)?;
        let (joining, leaving) = moves(desired, existing.as_ref().map_or(&[], |group| &group.members));
        for user in &joining {
            writer.user(user)?.ok_or_else(|| Error::new(format!("there is no user `{user}`")))?;
        }
        keep_an_administrator(writer, |accounts| {
            if existing.is_none() {
                accounts.groups.push(Account { name: name.into(), gid: u32::MAX, members: Vec::new() });
            }
            for group in accounts.groups.iter_mut().filter(|group| group.name == name) {
                group.members.retain(|member| !leaving.contains(&member.as_str()));
                group.members.extend(joining.iter().map(|user| (*user).into()));
            }
        })?;
        let gid =
            desired.gid.filter(|gid| existing.as_ref().is_none_or(|group| *gid != i64::from(group.gid)));
        let mut options: Vec<_> = gid.into_iter().flat_map(|gid| ["--gid".into(), gid.to_string()]).collect();
        if existing.is_none() {
            options.extend((desired.system).then(|| "--system".into()));
            run(writer, "groupadd", options, name)?;
        } else if gid.is_some() {
            existing.iter().try_for_each(|group| check_has_no_twin(writer, group))?;
            run(writer, "groupmod", options, name)?;
        }
        // Joining comes first, so that a run which is cut short never leaves `sudo` empty.
        joining.iter().try_for_each(|user| run(writer, "gpasswd", ["--add", user], name))?;
        leaving.iter().try_for_each(|user| run(writer, "gpasswd", ["--delete", user], name))
    }
}

fn local(machine: &Machine, desired: &Desired) -> Result<Option<Account>> {
    let name = desired.name;
    match machine.groups()?.iter().find(|group| group.name == name) {
        None if machine.group(name)?.is_some() => Err(not_local("group", name)),
        found => Ok(found.cloned()),
    }
}

/// groupmod moves every user who has the old id as their primary group, under whichever name.
fn check_has_no_twin(machine: &Machine, Account { name, gid, .. }: &Account) -> Result<()> {
    let (groups, users) = (machine.groups()?, machine.users()?);
    let twin = groups.iter().find(|other| other.gid == *gid && other.name != *name);
    match twin.zip(users.iter().find(|user| user.gid == *gid)) {
        Some((twin, user)) => Err(Error::new(format!(
            "{name} shares id {gid} with the group {}, and a new id would take the user {} out of that one; give \
             that user another `group` first",
            twin.name, user.name
        ))),
        None => Ok(()),
    }
}

/// Who must join, and who must leave.
fn moves<'a>(desired: &'a Desired, members: &'a [String]) -> (Vec<&'a str>, Vec<&'a str>) {
    let (exact, excluded) = (desired.members.clone(), listed(&desired.excludes));
    let mut joining = exact.clone().unwrap_or_else(|| listed(&desired.includes).to_vec());
    joining.retain(|user| !members.iter().any(|member| member == user));
    let must_leave =
        |member: &&str| excluded.contains(member) || exact.as_ref().is_some_and(|all| !all.contains(member));
    (joining, members.iter().map(String::as_str).filter(must_leave).collect())
}
