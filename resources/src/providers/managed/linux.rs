//! The names that a path has on Linux, through links and as a pattern.

use dscc_host::machine::FileKind;
use dscc_host::{Error, Machine, Store};
use dscc_model::{Properties, Resource, scalars};
use glob::Pattern;

use super::{Builder, Limit, Need};
use crate::common::is_below;
use crate::declare::Declared;
use crate::types::archive::Archive;
use crate::types::archive::provider::Paths;
use crate::types::authorized_key::AuthorizedKey;
use crate::types::cron::Cron;
use crate::types::directory::Directory;
use crate::types::firewall::Firewall;
use crate::types::permissions::{is_pattern, matches_any_name};
use crate::types::swap::Swap;
use crate::types::user::User;
use crate::types::{archive, authorized_key, cron, directory, firewall};

pub fn paths_in(text: &str, is_command: bool) -> Vec<String> {
    let text = text.strip_prefix("file://").unwrap_or(text);
    let mut candidates = vec![text, text.split_whitespace().next().unwrap_or_default()];
    if is_command {
        candidates.extend(text.split(|c: char| c.is_whitespace() || "\"'=;&|()<>".contains(c)));
    }
    // A setting such as `/etc/app.d/*.conf` needs no file in particular.
    candidates.retain(|it| !is_pattern(it));
    candidates.into_iter().filter_map(|it| scalars::path(it).ok()).map(String::from).collect()
}

/// Whether a purge spares its files whatever its `if` asks.
pub fn holds_data(resource: &Resource) -> bool {
    Archive::is_type_of(resource) || User::is_type_of(resource)
}

/// What an item makes without giving its path.
pub fn implied_paths(
    machine: &Machine,
    store: &Store,
    resource: &Resource,
    properties: &Properties,
) -> Vec<String> {
    let keys = authorized_key::provider::paths(machine, resource, properties).into_iter();
    let job = properties.text(Cron::name).filter(|_| Cron::is_type_of(resource)).map(cron::path);
    let unpacked = match archive::provider::paths(machine, store, resource, properties) {
        Ok(Paths::Known(paths)) => paths,
        // `add_unpacked` reports the error.
        Ok(Paths::AnyIn(..)) | Err(_) => Vec::new(),
    };
    keys.chain(job).chain(home(machine, resource, properties)).chain(unpacked).collect()
}

fn home(machine: &Machine, resource: &Resource, properties: &Properties) -> Option<String> {
    let is_user = User::is_type_of(resource) && !properties.is_absent();
    let name = properties.text(User::name).filter(|_| is_user)?;
    Some(machine.user(name).ok()??.home)
}

impl Builder<'_> {
    /// Notes one path under each of its names, and gives those.
    pub(super) fn add(
        &mut self,
        resource: &Resource,
        path: &str,
        need: Need,
        follows_link: bool,
    ) -> Vec<String> {
        let mut names = vec![path.to_owned()];
        let folder = path.rsplit_once('/').unwrap_or_default().0;
        let mut passages = self.links_to(folder);
        if !passages.is_empty() || path.contains("/..") {
            names.push(self.machine.located_path(path));
            self.note_if_missing(folder);
        }
        if follows_link && self.machine.read_link(path).is_ok_and(|target| target.is_some()) {
            passages.extend(self.links_to(path));
            names.extend(self.machine.real_path(path).ok());
            self.note_if_missing(path);
        }
        // `/srv/app/*` says what is true of whatever is there, not that anything must stay.
        if is_pattern(path) && !matches_any_name(path.rsplit('/').next().unwrap_or_default()) {
            for pattern in names.iter().filter_map(|name| Pattern::new(name).ok()) {
                if !self.managed.patterns.contains(&pattern) {
                    self.managed.patterns.push(pattern);
                }
            }
        }
        let need = if is_pattern(path) { Need::Mention } else { need };
        let passage_need = if matches!(need, Need::Mention | Need::Home | Need::Doubt) && follows_link {
            need
        } else {
            Need::Passage
        };
        names.iter().for_each(|name| self.note(resource, name, need));
        passages.iter().for_each(|link| self.note(resource, link, passage_need));
        names
    }

    /// The paths of an item that its properties do not tell.
    pub(super) fn add_found_on_machine(
        &mut self,
        resource: &Resource,
        properties: &Properties,
        is_waived: bool,
    ) {
        for path in authorized_key::provider::paths(self.machine, resource, properties) {
            self.add(resource, &path, Need::Mention, false);
            self.limit_keys(properties, &path);
        }
        if Firewall::is_type_of(resource) {
            for path in firewall::provider::backends::OWN_FILES {
                self.add(resource, path, Need::Mention, false);
            }
        }
        if let Some(home) = home(self.machine, resource, properties) {
            let need = if self.machine.exists(&home) == Ok(false) { Need::Mention } else { Need::Home };
            self.add(resource, home.trim_end_matches('/'), need, true);
        }
        if let Some((folder, why)) = self.add_unpacked(resource, properties) {
            // No unpacking will settle it, and no other verdict would keep the machine from complying.
            let why = if is_waived {
                let id = &resource.id;
                Err(Error::new(format!(
                    "cannot tell which files in {folder} belong to {id}, which is waived and has never been \
                     unpacked; waive the purge too"
                )))
            } else {
                why
            };
            self.managed.reserved.push((folder, why));
        }
    }

    /// The same for an item that may have applied once. It needs none of them.
    pub(super) fn add_left_on_machine(&mut self, resource: &Resource, properties: &Properties, need: Need) {
        for path in authorized_key::provider::paths(self.machine, resource, properties) {
            self.add(resource, &path, need, false);
        }
        if let Some(home) = home(self.machine, resource, properties) {
            self.add(resource, home.trim_end_matches('/'), Need::Mention, true);
        }
        self.add_unpacked(resource, properties);
    }

    /// Notes an `Archive`'s files. If it has none yet, this gives its folder, and why to spare all that is in it.
    fn add_unpacked(
        &mut self,
        resource: &Resource,
        properties: &Properties,
    ) -> Option<(String, dscc_host::Result<String>)> {
        match archive::provider::paths(self.machine, self.store, resource, properties) {
            Ok(Paths::Known(paths)) => paths.iter().for_each(|path| self.note(resource, path, Need::Mention)),
            Ok(Paths::AnyIn(folder, why)) => return Some((folder, why)),
            Err(error) => {
                let error = error.context(format!("cannot tell which paths {} manages", resource.id));
                self.managed.unknown.push((resource.id.clone(), error));
            }
        }
        None
    }

    /// The owners and modes that an item asks for without a claim.
    pub(super) fn add_implied_attributes(&mut self, resource: &Resource, properties: &Properties) {
        if properties.is_absent() {
            return;
        }
        if Swap::is_type_of(resource)
            && let Some(path) = properties.text(Swap::path).filter(|path| path.starts_with('/'))
        {
            self.limit(path, Limit { uid: 0, max_mode: 0o700 });
        } else if Cron::is_type_of(resource)
            && let Some(name) = properties.text(Cron::name)
        {
            self.limit(&cron::path(name), Limit { uid: 0, max_mode: 0o644 });
        } else if Directory::is_type_of(resource)
            && let Some(desired) = Directory::read(properties)
        {
            for name in [Directory::owner, Directory::group].into_iter().filter(|name| properties.has(name)) {
                for folder in directory::provider::subfolders(&desired) {
                    let real = self.machine.real_path(&folder).unwrap_or(folder);
                    self.managed.inherited.entry(real).or_default().push(name.into());
                }
            }
        }
    }

    /// What `StrictModes` asks of a file of keys in a home, and of the folders between the two.
    fn limit_keys(&mut self, properties: &Properties, file: &str) {
        let user = properties.text(AuthorizedKey::user).and_then(|name| self.machine.user(name).ok()?);
        let Some(user) = user else { return };
        for path in scalars::ancestors(file).chain([file]).filter(|path| is_below(path, &user.home)) {
            self.limit(path, Limit { uid: user.uid, max_mode: 0o7755 });
        }
    }

    fn limit(&mut self, path: &str, limit: Limit) {
        self.managed.limits.insert(self.machine.located_path(path), limit);
    }

    fn note_if_missing(&mut self, path: &str) {
        if self.machine.exists(path) != Ok(true) {
            self.managed.missing.insert(path.into());
        }
    }

    /// The links that following `path` passes through.
    fn links_to(&mut self, path: &str) -> Vec<String> {
        let Some((parent, _)) = path.rsplit_once('/') else { return Vec::new() };
        if let Some(links) = self.links.get(path) {
            return links.clone();
        }
        // This entry also ends a loop of links.
        self.links.insert(path.into(), Vec::new());
        let mut links = self.links_to(parent);
        if let Ok(Some(place)) = self.machine.locate(path)
            && place.metadata().is_ok_and(|found| found.is_some_and(|it| it.kind == FileKind::Link))
        {
            links.push(place.path());
            match place.link_target() {
                Ok(target) if target.starts_with('/') => links.extend(self.links_to(&target)),
                Ok(target) => links.extend(self.links_to(&format!("{}/{target}", place.folder.path))),
                Err(_) => {}
            }
        }
        self.links.insert(path.into(), links.clone());
        links
    }
}
