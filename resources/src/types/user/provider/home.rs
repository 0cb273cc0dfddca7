//! The account tools act on all that is in a home, so it must be that account's alone.

use dscc_host::machine::{FileKind, User};
use dscc_host::{Error, Machine, Program, Result, Writer, mounts};
use dscc_model::Findings;
use dscc_model::system_folders::is_system_folder;

fn is_within(path: &str, folder: &str) -> bool {
    std::path::Path::new(path).starts_with(folder)
}

pub(crate) fn judge_exists(machine: &Machine, home: &str, findings: &mut Findings) -> Result<()> {
    let kind = machine.stat(home)?.map(|found| found.kind);
    let passes = kind == Some(FileKind::Directory);
    let finding = findings.state(format!("the home {home}"), passes, kind.map(FileKind::noun), "a directory");
    finding.about("create_home");
    if kind.is_some() {
        finding.unfixable();
    }
    Ok(())
}

/// useradd makes a home only for a new account. PAM's helper does it later, also from /etc/skel.
pub(crate) fn make_if_missing(writer: &Writer, account: &User) -> Result<()> {
    if writer.exists(&account.home)? {
        return Ok(());
    }
    if is_within(&account.home, "/nonexistent") {
        return Err(Error::new(
            "/nonexistent stands for no home, so it is not made; give the account a `home`",
        ));
    }
    writer.run(Program::new("mkhomedir_helper").args([&account.name, "0077"]))?.checked().map(drop)
}

/// `fate` is "deleted" or "moved".
pub(crate) fn check_is_its_own(machine: &Machine, account: &User, fate: &str) -> Result<()> {
    if !account.home.starts_with('/') || !machine.exists(&account.home)? {
        return Ok(());
    }
    let home = machine.real_path(&account.home)?;
    let refusal = |why: String| Err(Error::new(format!("the home {home} is not {fate}, because {why}")));
    if is_system_folder(&home) || is_system_folder(&account.home) {
        return refusal("it is a system folder".into());
    }
    if let Some(other) = others_within(machine, account, &home)?.first() {
        return refusal(format!("the home of {} is in it", other.name));
    }
    let mounts = mounts::all(machine)?;
    let mut paths = mounts.iter().map(|mount| &*mount.path);
    match paths.find(|path| is_within(path, &home)) {
        Some(path) => refusal(format!("{path} is a mount point")),
        None => Ok(()),
    }
}

/// Saves what `userdel --remove` deletes: the home and the mailbox.
pub(crate) fn back_up(writer: &Writer, account: &User) -> Result<()> {
    for path in [&account.home, &format!("/var/mail/{}", account.name)] {
        if path.starts_with('/')
            && let Some(place) = writer.locate(path.trim_end_matches('/'))?
        {
            writer.back_up_tree(&place)?;
        }
    }
    Ok(())
}

/// With a new user id, usermod hands over the files in the home that have the old one.
pub(crate) fn check_has_no_twin(machine: &Machine, account: &User) -> Result<()> {
    let others = others_within(machine, account, &machine.real_path(&account.home)?)?;
    match others.iter().find(|other| other.uid == account.uid) {
        Some(User { name, .. }) => Err(Error::new(format!(
            "{} shares its id and its home with {name}, whose files would go to the new id; give it a `home` of \
             its own first",
            account.name
        ))),
        None => Ok(()),
    }
}

/// The other accounts whose home is `folder`, or is in it.
fn others_within(machine: &Machine, account: &User, folder: &str) -> Result<Vec<User>> {
    let is_inside = |other: &&User| {
        let real = machine.real_path(&other.home).unwrap_or_else(|_| other.home.clone());
        other.name != account.name && other.home.starts_with('/') && is_within(&real, folder)
    };
    Ok(machine.users()?.iter().filter(is_inside).cloned().collect())
}
