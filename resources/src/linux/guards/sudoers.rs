//! sudo's rules: validated by visudo, and read far enough to tell who can become root.

use std::collections::HashMap;

use dscc_host::machine::{Group, Metadata, User};
use dscc_host::{Error, Program, Result, Writer};

use crate::linux::view::View;

pub(crate) const MAIN_FILE: &str = "/etc/sudoers";
const SETUID: u32 = 0o4000;
const DEEPEST: usize = 8;

/// Whether `path` is one of sudo's files. If so, visudo must accept the candidate.
pub(crate) fn check(writer: &Writer, path: &str, candidate: Option<&str>) -> Result<bool> {
    let is_read = path == MAIN_FILE || path.strip_prefix("/etc/sudoers.d/").is_some_and(is_read_in_folder);
    if !is_read || writer.find_program("sudo").is_none() {
        return Ok(false);
    }
    let Some(candidate) = candidate else { return Ok(true) };
    if writer.stat(candidate)?.is_some_and(is_distrusted) {
        return Err(Error::new("sudo refuses a file that is not root's, or that everyone can write to"));
    }
    let output = writer.ask(Program::new("visudo").args(["--check", "--file", candidate]));
    let output = output.map_err(|error| error.context("cannot validate it").unknown())?;
    if output.is_success() {
        return Ok(true);
    }
    Err(Error::new("visudo refuses the new content").quoting(&output.stderr.replace(candidate, path)))
}

pub(crate) fn is_distrusted(found: Metadata) -> bool {
    found.uid != 0 || found.mode & 0o002 != 0
}

pub(crate) fn is_read_in_folder(name: &str) -> bool {
    !name.contains('.') && !name.ends_with('~')
}

#[derive(Default)]
pub(crate) struct Sudoers {
    /// sudo itself, if it is there and can make anyone root.
    pub program: Option<Metadata>,
    aliases: HashMap<String, String>,
    /// Lists of users who may run every command, and whether they need a password for it.
    grants: Vec<(String, bool)>,
    never_asks: bool,
}

impl Sudoers {
    pub fn read(view: View) -> Result<Self> {
        let program = view.machine.find_program("sudo").and_then(|path| view.stat(&path));
        let program = program.filter(|found| found.uid == 0 && found.mode & SETUID != 0);
        let mut sudoers = Self { program, ..Self::default() };
        if program.is_some() && !view.loses("sudo") {
            sudoers.add(view, MAIN_FILE, 0)?;
        }
        Ok(sudoers)
    }

    fn add(&mut self, view: View, path: &str, depth: usize) -> Result<()> {
        if view.stat(path).is_some_and(is_distrusted) {
            return Ok(());
        }
        let folder = path.rsplit_once('/').unwrap_or_default().0;
        let absolute =
            |name: &str| if name.starts_with('/') { name.into() } else { format!("{folder}/{name}") };
        for line in view.text(path)?.replace("\\\n", " ").lines() {
            let (first, rest) = line.trim().split_once([' ', '\t']).unwrap_or_default();
            let rest = rest.trim().trim_matches('"');
            match first {
                "@include" | "#include" if depth < DEEPEST => self.add(view, &absolute(rest), depth + 1)?,
                "@includedir" | "#includedir" if view.stat(&absolute(rest)).is_some_and(is_distrusted) => {}
                "@includedir" | "#includedir" if depth < DEEPEST => {
                    for file in view.glob(&format!("{}/*", absolute(rest).trim_end_matches('/')))? {
                        let is_folder = view.machine.list(&file)?.is_some();
                        if file.rsplit('/').next().is_some_and(is_read_in_folder) && !is_folder {
                            self.add(view, &file, depth + 1)?;
                        }
                    }
                }
                "User_Alias" => {
                    let aliases = rest.split(':').filter_map(|alias| alias.split_once('='));
                    self.aliases.extend(aliases.map(|(name, users)| (name.trim().into(), users.into())));
                }
                "Defaults" => self.never_asks |= rest.contains("!authenticate"),
                _ if first.starts_with("Defaults") || first.ends_with("_Alias") => {}
                _ if first.starts_with('#') && !first[1..].starts_with(|c: char| c.is_ascii_digit()) => {}
                _ => self.grants.extend(grant(line)),
            }
        }
        Ok(())
    }

    /// `None` for a user who cannot become root.
    pub fn needs_password(&self, user: &User, groups: &[&Group]) -> Option<bool> {
        let last = self.grants.iter().rfind(|(users, _)| self.lists(users, user, groups, 0));
        last.map(|(_, needs_password)| *needs_password && !self.never_asks)
    }

    /// The last item that names the user decides, and `!` before it says no.
    fn lists(&self, list: &str, user: &User, groups: &[&Group], depth: usize) -> bool {
        let is_named = |item: &str, name: &str, id: u32| item == name || item == format!("#{id}");
        let names_user = |item: &&str| {
            let item = item.trim_start_matches('!').trim_matches('"');
            match (item.strip_prefix('%'), self.aliases.get(item)) {
                (Some(item), _) => groups.iter().any(|group| is_named(item, &group.name, group.gid)),
                (_, Some(inner)) => depth < DEEPEST && self.lists(inner, user, groups, depth + 1),
                _ => item == "ALL" || is_named(item, &user.name, user.uid),
            }
        };
        list.split(',').map(str::trim).rfind(names_user).is_some_and(|item| !item.starts_with('!'))
    }
}

/// Reads `users hosts = (as whom) TAG: commands`, if it lets those users run everything as root.
fn grant(line: &str) -> Option<(String, bool)> {
    let (left, right) = line.split_once('=')?;
    let left = dscc_model::text::join(left.split(',').map(str::trim), ",");
    let right = right.split(" #").next()?.trim();
    let (as_whom, commands) =
        right.strip_prefix('(').map_or(Some(("root", right)), |rest| rest.split_once(')'))?;
    let as_root =
        as_whom.split(':').next()?.split(',').any(|name| matches!(name.trim(), "ALL" | "root" | "#0"));
    let mut needs_password = true;
    for word in commands.split([',', ':', ' ', '\t']) {
        match word {
            "NOPASSWD" | "PASSWD" => needs_password = word == "PASSWD",
            "ALL" if as_root => return Some((left.split_whitespace().next()?.into(), needs_password)),
            _ => {}
        }
    }
    None
}
