//! Who can log in and become root, before and after a change.
//!
//! Only local accounts are seen. Where the files cannot tell, as with a client's address or a key that a
//! command supplies, the login is taken to be possible.

use dscc_model::builtins::access::fits_wildcard;
use dscc_model::builtins::access::sshd::{Condition, split_arguments};
use dscc_model::text;

use super::super::pam::stack::Stack;
use super::super::shadow::{self, Password, Shadow};
use super::super::sshd::config::Config;
use super::super::sshd::program;
use super::super::view::View;
use super::sudoers::Sudoers;
use crate::Result;
use crate::machine::accounts::Account;
use crate::machine::{Group, User};

pub(super) const FILES: [&str; 3] = ["/etc/passwd", "/etc/group", shadow::PATH];

pub(in super::super) struct Accounts {
    pub users: Vec<User>,
    pub groups: Vec<Group>,
    pub shadow: Shadow,
}

/// `Err` says why not.
type Access = std::result::Result<(), &'static str>;

/// Says how each administrator would lose access, if none would keep it. Those who can come in over SSH now
/// must still be able to: a console is no substitute on most machines.
pub(super) fn lockout(
    before: View,
    after: View,
    change: impl FnOnce(&mut Accounts),
) -> Result<Option<String>> {
    let old = Logins::read(before)?;
    let able = |route: fn(&Logins, &User) -> Access| -> Vec<&User> {
        old.accounts.users.iter().filter(|user| route(&old, user).is_ok()).collect()
    };
    let mut route: fn(&Logins, &User) -> Access = |logins, user| logins.over_ssh(user);
    if able(route).is_empty() {
        route = |logins, user| logins.over_ssh(user).or_else(|_| logins.at_console(user));
    }
    let administrators = able(route);
    let mut new = Logins::read(after)?;
    change(&mut new.accounts);
    if administrators.is_empty() || new.accounts.users.iter().any(|user| route(&new, user).is_ok()) {
        return Ok(None);
    }
    let losses = administrators.iter().take(5).map(|old| {
        let user = new.accounts.users.iter().find(|user| user.name == old.name);
        format!(
            "{}: {}",
            old.name,
            user.and_then(|user| route(&new, user).err()).unwrap_or("it would be removed")
        )
    });
    Ok(Some(text::join(losses, "; ")))
}

struct Logins<'a> {
    view: View<'a>,
    accounts: Accounts,
    sudoers: Sudoers,
    /// `None` when sshd is missing or could not start.
    sshd: Option<Config>,
}

impl<'a> Logins<'a> {
    fn read(view: View<'a>) -> Result<Self> {
        let [users, groups, shadow] = FILES.map(|path| view.text(path));
        let (users, groups) = (User::parse_all(&users?), Group::parse_all(&groups?));
        let accounts = Accounts { users, groups, shadow: Shadow::parse(&shadow?) };
        let sshd = program::installed(view.machine)?.and_then(|_| Config::read(view).ok());
        Ok(Self { view, accounts, sudoers: Sudoers::read(view)?, sshd })
    }

    fn groups_of(&self, user: &User) -> Vec<&Group> {
        self.accounts
            .groups
            .iter()
            .filter(|it| it.gid == user.gid || it.members.contains(&user.name))
            .collect()
    }

    fn pam_allows(&self, service: &str, ty: &'static str) -> bool {
        Stack::of(self.view, service, ty).is_ok_and(|stack| stack.can_succeed())
    }

    /// The password of an administrator whose account is open.
    fn administrator(&self, user: &User) -> std::result::Result<Password, &'static str> {
        let is_barred = matches!(user.shell.rsplit('/').next(), Some("nologin" | "false" | "true"));
        need(!is_barred, "its shell would allow no login")?;
        let password = self.accounts.shadow.of(user);
        if user.uid != 0 {
            let asks =
                self.sudoers.needs_password(user, &self.groups_of(user)).ok_or("it could not use sudo")?;
            need(!asks || password.is_usable(), "sudo would ask for a password that it does not have")?;
        }
        need(
            user.shell.is_empty() || self.view.machine.exists(&user.shell).unwrap_or(true),
            "its shell would not exist",
        )?;
        need(!password.is_shut(), "its account would have expired")?;
        Ok(password)
    }

    fn at_console(&self, user: &User) -> Access {
        need(self.administrator(user)?.is_usable(), "it would have no password")
    }

    fn over_ssh(&self, user: &User) -> Access {
        let password = self.administrator(user)?;
        let config = self.sshd.as_ref().ok_or("sshd would not run")?;
        let groups: Vec<_> = self.groups_of(user).iter().map(|group| group.name.as_str()).collect();
        // `from` is a block whose criteria about the client are taken to hold.
        let attempt = |from: Option<&Condition>| {
            let holds = |condition: &Condition| {
                condition.0.iter().all(|criterion| match criterion {
                    ("User", patterns) => pattern_list_matches(patterns, &[&user.name]),
                    ("Group", patterns) => pattern_list_matches(patterns, &groups),
                    ("Invalid-User", _) => false,
                    _ => from.is_some_and(|from| from.0.contains(criterion)),
                })
            };
            let setting = |name: &str| config.value(name, holds);
            admitted(&setting, user, &groups)?;
            self.authenticated(&setting, user, &password)
        };
        attempt(None)
            .or_else(|why| need(config.blocks.iter().any(|it| attempt(Some(&it.condition)).is_ok()), why))
    }

    fn authenticated(&self, setting: &dyn Fn(&str) -> String, user: &User, password: &Password) -> Access {
        let is_on = |name| setting(name) == "yes";
        let (uses_pam, service) = (is_on("UsePAM"), setting("PAMServiceName"));
        need(
            uses_pam || !password.is_locked(),
            "without PAM, sshd turns away an account whose password is locked",
        )?;
        need(!uses_pam || self.pam_allows(&service, "account"), "PAM would turn it away")?;
        let can_type = password.is_usable()
            && (user.uid != 0 || is_on("PermitRootLogin"))
            && (!uses_pam || self.pam_allows(&service, "auth"));
        let works = |method: &str| match method.split(':').next().unwrap_or_default() {
            "publickey" => is_on("PubkeyAuthentication") && self.has_key(setting, user),
            "password" => can_type && is_on("PasswordAuthentication"),
            "keyboard-interactive" => can_type && uses_pam && is_on("KbdInteractiveAuthentication"),
            "gssapi-with-mic" => is_on("GSSAPIAuthentication"),
            "hostbased" => is_on("HostbasedAuthentication"),
            _ => false,
        };
        let methods = setting("AuthenticationMethods");
        let choices = if methods == "any" { "publickey password keyboard-interactive" } else { &methods };
        let has_way = choices.split(' ').any(|all| all.split(',').all(works));
        need(has_way, "it would have no key or password that sshd accepts")
    }

    fn has_key(&self, setting: &dyn Fn(&str) -> String, user: &User) -> bool {
        let holds_key = |pattern: &String| {
            let path = pattern
                .replace("%h", &user.home)
                .replace("%u", &user.name)
                .replace("%U", &user.uid.to_string());
            let path = if path.starts_with('/') {
                path
            } else {
                format!("{}/{path}", user.home.trim_end_matches('/'))
            };
            // Cloud images give root a key whose forced command only says to log in as someone else.
            let is_key =
                |line: &str| line.contains(" AAAA") && !line.starts_with('#') && !line.contains("command=");
            self.view.text(&path).is_ok_and(|text| text.lines().map(str::trim).any(is_key))
        };
        ["AuthorizedKeysCommand", "TrustedUserCAKeys"].iter().any(|name| setting(name) != "none")
            || split_arguments(&setting("AuthorizedKeysFile")).unwrap_or_default().iter().any(holds_key)
    }
}

fn admitted(setting: &dyn Fn(&str) -> String, user: &User, groups: &[&str]) -> Access {
    let list = |name| split_arguments(&setting(name)).unwrap_or_default();
    let names_user = |pattern: &str| fits_wildcard(pattern.split('@').next().unwrap_or_default(), &user.name);
    let denies_user =
        |pattern: &String| names_user(pattern) && (!pattern.contains('@') || pattern.ends_with("@*"));
    let names_group = |pattern: &String| groups.iter().any(|group| fits_wildcard(pattern, group));
    let (allowed_users, allowed_groups) = (list("AllowUsers"), list("AllowGroups"));
    need(!list("DenyUsers").iter().any(denies_user), "DenyUsers would name it")?;
    need(
        allowed_users.is_empty() || allowed_users.iter().any(|it| names_user(it)),
        "AllowUsers would not name it",
    )?;
    need(!list("DenyGroups").iter().any(names_group), "DenyGroups would name its group")?;
    need(
        allowed_groups.is_empty() || allowed_groups.iter().any(names_group),
        "AllowGroups would name none of its groups",
    )?;
    let is_root_barred = matches!(setting("PermitRootLogin").as_str(), "no" | "forced-commands-only");
    need(user.uid != 0 || !is_root_barred, "PermitRootLogin would bar it")?;
    let is_confined = ["ForceCommand", "ChrootDirectory"].iter().any(|name| setting(name) != "none");
    need(!is_confined, "ForceCommand or ChrootDirectory would keep it from a shell")?;
    let is_closed = setting("RefuseConnection") == "yes"
        || setting("MaxSessions") == "0"
        || setting("MaxAuthTries") == "0";
    need(!is_closed, "sshd would allow it no session")
}

fn need(holds: bool, otherwise: &'static str) -> Access {
    if holds { Ok(()) } else { Err(otherwise) }
}

/// Whether sshd's list of patterns takes in one of the names, and shuts none out with `!`.
pub(in super::super) fn pattern_list_matches(patterns: &str, names: &[&str]) -> bool {
    let fits = |pattern: &str| names.iter().any(|name| fits_wildcard(pattern, name));
    !patterns.split(',').filter_map(|pattern| pattern.strip_prefix('!')).any(fits)
        && patterns.split(',').any(fits)
}
