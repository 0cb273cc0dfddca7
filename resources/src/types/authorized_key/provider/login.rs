//! Where sshd looks for one user's keys, and whether it would take them.

use std::rc::Rc;

use dscc_host::machine::{Group, User};

use crate::common::is_below;
use crate::linux::guards::keys::{Distrust, Keys, expand, named_paths};
use crate::linux::guards::logins::{applies, check_lists, need};
use crate::linux::view::View;
use crate::prelude::provider::*;
use crate::types::authorized_key::key::Key;
use crate::types::sshd_config::provider::config::{Config, winners};
use crate::types::sshd_config::provider::options::{Override, overrides};
use crate::types::sshd_config::{Condition, Keyword};

const FILES: &str = "AuthorizedKeysFile";

/// A file that sshd may read for the user. It need not exist.
pub(super) struct Location {
    pub path: String,
    /// Whether it is read for the connection by which present keys are judged.
    pub is_usual: bool,
    /// Whether its keys let other users in too.
    pub is_shared: bool,
}

pub(super) struct Login<'a> {
    machine: &'a Machine,
    pub user: User,
    groups: Vec<Group>,
    config: Rc<Config>,
    overrides: Rc<Vec<Override>>,
    /// The `Match` block on the client that a login with a key needs, if it needs one.
    client: Option<Rc<Condition>>,
}

impl<'a> Login<'a> {
    pub fn read(machine: &'a Machine, user: User) -> Result<Self> {
        let mut groups = Vec::new();
        for gid in machine.group_ids(&user)? {
            groups.push(machine.group(&gid.to_string())?.unwrap_or(Group {
                name: String::new(),
                gid,
                members: Vec::new(),
            }));
        }
        let (config, overrides) = (Config::current(machine)?, overrides(machine)?);
        let mut login = Self { machine, user, groups, config, overrides, client: None };
        let takes_keys = |client: &Option<Rc<Condition>>| {
            login.check_takes_keys(&|name| login.setting_from(client.as_deref(), name)).is_ok()
        };
        let client = login.clients().find(takes_keys).flatten();
        login.client = client;
        Ok(login)
    }

    /// A client that no block singles out, and then one for each block.
    fn clients(&self) -> impl Iterator<Item = Option<Rc<Condition>>> {
        [None].into_iter().chain(self.config.blocks.iter().map(|block| Some(block.condition.clone())))
    }

    fn group_names(&self) -> Vec<&str> {
        self.groups.iter().map(|group| &*group.name).collect()
    }

    /// sshd's command line wins over its files, but not over a `Match` block.
    fn setting_where(&self, name: &str, holds: &dyn Fn(&Condition) -> bool) -> String {
        let Some(keyword) = Keyword::named(name) else { return String::new() };
        let lines = winners(keyword, self.config.entries(keyword).iter(), holds);
        match self.overrides.iter().find(|it| it.keyword == keyword) {
            Some(given) if lines.iter().all(|line| line.condition.is_none()) => given.value.clone(),
            _ => self.config.value(name, holds),
        }
    }

    fn setting_from(&self, client: Option<&Condition>, name: &str) -> String {
        let groups = self.group_names();
        self.setting_where(name, &|condition| applies(condition, &self.user.name, &groups, client))
    }

    pub fn setting(&self, name: &str) -> String {
        self.setting_from(self.client.as_deref(), name)
    }

    fn check_takes_keys(&self, setting: &dyn Fn(&str) -> String) -> Result<(), &'static str> {
        check_lists(setting, &self.user, &self.group_names())?;
        need(self.user.uid != 0 || setting("PermitRootLogin") != "no", "PermitRootLogin would bar it")?;
        need(setting("PubkeyAuthentication") == "yes", "PubkeyAuthentication is off")?;
        let methods = setting("AuthenticationMethods");
        need(methods == "any" || methods.contains("publickey"), "AuthenticationMethods has no `publickey`")?;
        need(!named_paths(&setting(FILES)).is_empty(), "AuthorizedKeysFile names no file")
    }

    fn with_keys<T>(&self, ask: impl FnOnce(&Keys) -> T) -> T {
        let (view, groups) = (View::current(self.machine), self.groups.iter().collect());
        ask(&Keys { view, setting: &|name| self.setting(name), user: &self.user, groups })
    }

    /// Why sshd would turn the key away, even from a file that it trusts.
    pub fn refusal(&self, key: &Key) -> Option<&'static str> {
        let check = || {
            self.check_takes_keys(&|name| self.setting(name))?;
            let needs_command =
                self.user.uid == 0 && self.setting("PermitRootLogin") == "forced-commands-only";
            need(!needs_command || key.has_option("command"), "PermitRootLogin demands a `command` option")?;
            self.with_keys(|keys| keys.judge(key, key.has_option("cert-authority")))
        };
        check().err()
    }

    pub fn distrust(&self, path: &str) -> Option<Distrust> {
        self.with_keys(|keys| keys.distrust(path))
    }

    /// Those for every client, in sshd's order, with the usual ones first.
    pub fn locations(&self) -> Result<Vec<Location>> {
        let mut locations: Vec<Location> = Vec::new();
        for client in [self.client.clone()].into_iter().chain(self.clients()) {
            for pattern in named_paths(&self.setting_from(client.as_deref(), FILES)) {
                let (path, is_shared) = (expand(&pattern, &self.user), self.is_shared(&pattern)?);
                // Only OpenSSH 10 expands wildcards, so a key in such a file may work but is not relied on.
                let has_wildcard = pattern.contains(['*', '?', '[']);
                let is_usual = client == self.client && !has_wildcard;
                for path in if has_wildcard { self.machine.glob(&path)? } else { vec![path] } {
                    let path = self.machine.real_path(&path)?;
                    if locations.iter().all(|known| known.path != path) {
                        locations.push(Location { path, is_usual, is_shared });
                    }
                }
            }
        }
        Ok(locations)
    }

    /// Whether the home is another account's too, as /root is `operator`'s on Red Hat. It then counts as its owner's.
    fn is_home_shared(&self) -> Result<bool> {
        let User { home, uid, .. } = &self.user;
        let owner = self.machine.stat(home)?.map(|found| found.uid);
        let real = self.machine.real_path(home)?;
        let has_it = |other: &User| {
            other.home == *home
                || (Some(other.uid) == owner
                    && self.machine.real_path(&other.home).is_ok_and(|it| it == real))
        };
        Ok(owner != Some(*uid)
            && self.machine.users()?.iter().any(|other| other.uid != *uid && has_it(other)))
    }

    /// A path with nothing of the user in it is the user's own only in a block for that user alone.
    fn is_shared(&self, pattern: &str) -> Result<bool> {
        let has = |token| pattern.replace("%%", "").contains(token);
        let (Some(keyword), false) = (Keyword::named(FILES), has("%u") || has("%U")) else {
            return Ok(false);
        };
        if has("%h") || !pattern.starts_with(['/', '~']) {
            return self.is_home_shared();
        }
        let names_it = |value: &str| named_paths(value).iter().any(|other| other == pattern);
        let is_for_user = |condition: &Condition| condition.0.contains(&("User", self.user.name.clone()));
        let mut lines = self.config.entries(keyword).iter().filter(|line| names_it(&line.value));
        Ok(lines.any(|line| !line.condition.as_deref().is_some_and(is_for_user))
            || self.overrides.iter().any(|it| it.keyword == keyword && names_it(&it.value)))
    }

    pub fn is_in_home(&self, path: &str) -> bool {
        let home = self.machine.real_path(&self.user.home).unwrap_or_else(|_| self.user.home.clone());
        let home = home.trim_end_matches('/');
        !home.is_empty() && is_below(path, home)
    }
}
