//! `User`.

use std::rc::Rc;

use dscc_model::builtins::access::items;
use dscc_model::scalars::Date;

use super::guards::{Accounts, keep_an_administrator};
use super::shadow::{self, Password, Shadow};
use super::{home, shown, verdict};
use crate::machine::User as Account;
use crate::{Desired, Error, Findings, Machine, Program, Provider, Result, Writer};

type Days = fn(&mut Password) -> &mut Option<i64>;

/// Each property of ageing, with the option of `chage` and the field that it sets.
const AGEING: [(&str, &str, Days); 5] = [
    ("min_days", "--mindays", |password| &mut password.min_days),
    ("max_days", "--maxdays", |password| &mut password.max_days),
    ("warn_days", "--warndays", |password| &mut password.warn_days),
    ("inactive_days", "--inactive", |password| &mut password.inactive_days),
    ("expires", "--expiredate", |password| &mut password.expires),
];

pub(super) struct User;

impl Provider for User {
    fn test(&self, machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let subject = format!("user {}", desired.required("name")?);
        let account = local(machine, desired)?;
        findings.compare(
            &subject,
            "state",
            if account.is_some() { "present" } else { "absent" },
            desired.required("state")?,
        );
        let Some(account) = account.filter(|_| !desired.is_absent()) else { return Ok(()) };
        if let Some(uid) = desired.int("uid") {
            findings.compare(&subject, "uid", account.uid.into(), uid);
        }
        if let Some(group) = desired.text("group") {
            let is_right = machine.gid(group)? == Some(account.gid);
            findings.compare(
                &subject,
                "group",
                &*if is_right { group.into() } else { machine.group_name(account.gid) },
                group,
            );
        }
        for (name, actual) in
            [("shell", &account.shell), ("home", &account.home), ("comment", &account.comment)]
        {
            if let Some(expected) = desired.text(name) {
                findings.compare(&subject, name, shown(actual), shown(expected));
            }
        }
        if desired.has("groups") {
            let (actual, wanted) = memberships(machine, desired, &account)?;
            let passes = actual == wanted;
            let (actual, verdict) = (shown(&actual.join(", ")), verdict(passes, &shown(&wanted.join(", "))));
            findings.plain("groups", passes, format!("{subject}: its list of groups is {actual}, {verdict}"));
        }
        if manages_password(desired) {
            judge_password(&subject, desired, shadow(machine)?.of(&account), findings);
        }
        Ok(())
    }

    fn set(&self, writer: &Writer, desired: &Desired) -> Result<()> {
        let name = desired.required("name")?;
        if desired.is_absent() {
            keep_an_administrator(writer, |accounts| accounts.users.retain(|user| user.name != name))?;
            let home = (desired.flag("remove_home") == Some(true)).then_some("--remove");
            if let (Some(account), Some(_)) = (local(writer, desired)?, home) {
                home::check_is_its_own(writer, &account, "deleted")?;
            }
            return run(writer, "userdel", home, name);
        }
        check_references(writer, desired)?;
        let existing = local(writer, desired)?;
        if existing.is_none() {
            create(writer, desired, name)?;
        }
        let old =
            local(writer, desired)?.ok_or_else(|| Error::new(format!("useradd did not make {name}")))?;
        let new = wanted_account(writer, desired, &old)?;
        let (old_groups, groups) = memberships(writer, desired, &new)?;
        let old_password = shadow(writer)?.of(&old);
        let password = wanted_password(desired, &old_password);
        if existing.is_some() {
            keep_an_administrator(writer, |accounts| foresee(accounts, desired, &new, &groups, &password))?;
        }
        let mut options = differences(&old, &new);
        if new.home != old.home && desired.flag("move_home") == Some(true) {
            home::check_is_its_own(writer, &old, "moved")?;
            options.push("--move-home".into());
        }
        if new.uid != old.uid {
            home::check_has_no_twin(writer, &old)?;
        }
        if groups != old_groups {
            options.extend(["--groups".into(), groups.join(",")]);
        }
        if !options.is_empty() {
            run(writer, "usermod", options, name)?;
        }
        set_password(writer, name, old_password, password)
    }
}

/// Runs one of the account tools on a name.
pub(super) fn run<S: AsRef<std::ffi::OsStr>>(
    writer: &Writer,
    tool: &str,
    options: impl IntoIterator<Item = S>,
    name: &str,
) -> Result<()> {
    writer.run(Program::new(tool).args(options).args(["--", name]))?.checked().map(drop)
}

pub(super) fn not_local(sort: &str, name: &str) -> Error {
    Error::new(format!(
        "the {sort} {name} comes from a directory service, and only local accounts are managed"
    ))
}

fn local(machine: &Machine, desired: &Desired) -> Result<Option<Account>> {
    let name = desired.required("name")?;
    match machine.users()?.iter().find(|user| user.name == name) {
        None if machine.user(name)?.is_some() => Err(not_local("user", name)),
        found => Ok(found.cloned()),
    }
}

fn shadow(machine: &Machine) -> Result<Rc<Shadow>> {
    machine.cached("", || Ok(Shadow::parse(&machine.read_text(shadow::PATH)?.unwrap_or_default())))
}

/// The groups that list the user, and those that should; both sorted.
fn memberships(
    machine: &Machine,
    desired: &Desired,
    account: &Account,
) -> Result<(Vec<String>, Vec<String>)> {
    let groups = machine.groups()?;
    let listing = groups.iter().filter(|group| group.members.contains(&account.name));
    let mut actual: Vec<_> = listing.map(|group| group.name.clone()).collect();
    actual.sort();
    actual.dedup();
    let (mut wanted, named) = (actual.clone(), items(desired, "groups"));
    wanted.retain(|group| desired.flag("only_groups") != Some(true) || named.contains(&group.as_str()));
    for name in named {
        let is_in =
            |group: crate::machine::Group| group.gid == account.gid || group.members.contains(&account.name);
        wanted.extend((!machine.group(name)?.is_some_and(is_in)).then(|| name.into()));
    }
    wanted.sort();
    Ok((actual, wanted))
}

fn check_references(machine: &Machine, desired: &Desired) -> Result<()> {
    for group in desired.text("group").into_iter().chain(items(desired, "groups")) {
        machine.group(group)?.ok_or_else(|| Error::new(format!("there is no group `{group}`")))?;
    }
    match desired.text("shell") {
        Some(shell) if !machine.exists(shell)? => {
            Err(Error::new(format!("the shell {shell} does not exist")))
        }
        _ => Ok(()),
    }
}

fn create(writer: &Writer, desired: &Desired, name: &str) -> Result<()> {
    let is_system = desired.flag("system") == Some(true);
    let home =
        if desired.flag("create_home").unwrap_or(!is_system) { "--create-home" } else { "--no-create-home" };
    let mut options: Vec<String> =
        [home].into_iter().chain(is_system.then_some("--system")).map(Into::into).collect();
    for (property, option) in
        [("uid", "--uid"), ("group", "--gid"), ("shell", "--shell"), ("home", "--home-dir")]
    {
        options
            .extend(desired.value(property).into_iter().flat_map(|value| [option.into(), value.to_text()]));
    }
    // The limit in login.defs would end the key logins of an account that has no password to change.
    if !desired.has("max_days") && desired.text("password_hash").is_none_or(|hash| hash.trim_end() == "*") {
        options.extend(["--key".into(), "PASS_MAX_DAYS=99999".into()]);
    }
    // A group that happens to share the name, such as `admin` or `docker`, may grant more than anyone meant to.
    if !desired.has("group") && writer.group(name)?.is_some() {
        let mut resources = desired.surroundings.resources().iter();
        if !resources.any(|it| it.kind.name() == "Group" && it.properties.text("name") == Some(name)) {
            let advice = format!("set `group = \"{name}\"` if the new user is meant to be in it");
            return Err(Error::new(format!("a group called {name} exists already; {advice}")));
        }
        options.extend(["--gid".into(), name.into()]);
    }
    run(writer, "useradd", options, name)
}

fn wanted_account(machine: &Machine, desired: &Desired, old: &Account) -> Result<Account> {
    let text = |name, old: &str| desired.text(name).unwrap_or(old).to_owned();
    Ok(Account {
        uid: desired.int("uid").and_then(|uid| uid.try_into().ok()).unwrap_or(old.uid),
        gid: desired.text("group").map(|group| machine.gid(group)).transpose()?.flatten().unwrap_or(old.gid),
        comment: text("comment", &old.comment),
        home: text("home", &old.home),
        shell: text("shell", &old.shell),
        ..old.clone()
    })
}

/// The options of `usermod` that turn `old` into `new`.
fn differences(old: &Account, new: &Account) -> Vec<String> {
    let fields = |it: &Account| {
        [it.uid.to_string(), it.gid.to_string(), it.comment.clone(), it.home.clone(), it.shell.clone()]
    };
    let options =
        ["--uid", "--gid", "--comment", "--home", "--shell"].into_iter().zip(fields(old)).zip(fields(new));
    options.filter(|((_, old), new)| old != new).flat_map(|((option, _), new)| [option.into(), new]).collect()
}

fn foresee(
    accounts: &mut Accounts,
    desired: &Desired,
    new: &Account,
    groups: &[String],
    password: &Password,
) {
    for user in accounts.users.iter_mut().filter(|user| user.name == new.name) {
        // The keys move with the home, and until then they are in the old one.
        let home = if desired.flag("move_home") == Some(true) { &user.home } else { &new.home };
        *user = Account { home: home.clone(), password: "x".into(), ..new.clone() };
    }
    for group in &mut accounts.groups {
        group.members.retain(|member| *member != new.name);
        group.members.extend(groups.contains(&group.name).then(|| new.name.clone()));
    }
    accounts.shadow.0.insert(new.name.clone(), password.clone());
}

fn manages_password(desired: &Desired) -> bool {
    desired.has("locked") || desired.has("password_hash") || AGEING.iter().any(|(name, ..)| desired.has(name))
}

fn wanted_password(desired: &Desired, old: &Password) -> Password {
    let hash = desired.text("password_hash").map_or(old.hash(), str::trim_end);
    let was_unset = matches!(old.hash(), "" | "*");
    let mut new = old.clone();
    // The `!` of an account that never had a password does not lock the one that it is given.
    new.field = match desired.flag("locked").unwrap_or(old.is_locked() && (hash == old.hash() || !was_unset))
    {
        true if hash == old.hash() && (old.is_locked() || hash.starts_with('*')) => old.field.clone(),
        true => format!("!{hash}"),
        false if hash.is_empty() && old.is_locked() => "*".into(),
        false => hash.into(),
    };
    if hash != old.hash() {
        new.changed = Some(shadow::today());
    }
    for (name, _, field) in AGEING.iter().filter(|(name, ..)| desired.has(name)) {
        let day = desired.text(name).and_then(|day| Date::parse(day).ok()).map(Date::unix_days);
        *field(&mut new) = day.or(desired.int(name)).filter(|days| *days >= 0);
    }
    new
}

fn judge_password(subject: &str, desired: &Desired, mut actual: Password, findings: &mut Findings) {
    let mut wanted = wanted_password(desired, &actual);
    if desired.has("password_hash") {
        let passes = actual.hash() == wanted.hash();
        let phrase =
            format!("{subject}: its password hash is {}the expected one", if passes { "" } else { "not " });
        findings.plain("password_hash", passes, phrase);
    }
    if let Some(locked) = desired.flag("locked") {
        let passes = actual.is_locked() == wanted.is_locked();
        let state = match actual.is_locked() {
            true => "locked",
            false if actual.field.starts_with('*') => "unusable",
            false => "not locked",
        };
        let verdict = verdict(passes, if locked { "locked" } else { "not locked" });
        findings.plain("locked", passes, format!("{subject}: its password is {state}, {verdict}"));
    }
    for (name, _, field) in AGEING.iter().filter(|(name, ..)| desired.has(name)) {
        let text = |days: Option<i64>| match (*name, days) {
            ("expires", None) => "never".into(),
            ("expires", Some(day)) => calendar_day(day),
            (_, days) => days.unwrap_or(-1).to_string(),
        };
        findings.compare(subject, name, text(*field(&mut actual)), text(*field(&mut wanted)));
    }
}

pub(super) fn calendar_day(days: i64) -> String {
    Date::from_unix_days(days).map_or_else(|| format!("day {days}"), |day| day.to_string())
}

fn set_password(writer: &Writer, name: &str, mut old: Password, mut new: Password) -> Result<()> {
    if new.hash() != old.hash() {
        // On its input, since arguments show in the process list.
        let program = Program::new("chpasswd").arg("--encrypted").stdin(format!("{name}:{}\n", new.field));
        writer.run(program)?.checked()?;
    } else if new.field != old.field {
        let option = if new.is_locked() { "--lock" } else { "--unlock" };
        // Each call adds or removes one `!`.
        (0..old.field.len().abs_diff(new.field.len()))
            .try_for_each(|_| run(writer, "usermod", [option], name))?;
    }
    let mut options = Vec::new();
    for (_, option, field) in AGEING {
        if field(&mut old) != field(&mut new) {
            options.extend([option.into(), field(&mut new).unwrap_or(-1).to_string()]);
        }
    }
    if options.is_empty() { Ok(()) } else { run(writer, "chage", options, name) }
}
