//! How much of each unpacked file is the archive's to decide.

use std::cell::OnceCell;
use std::collections::HashSet;

use dscc_model::claims::{CONTENT, KIND, Object};
use dscc_model::system_folders::is_system_folder;
use glob::Pattern;

use super::Desired;
use super::record::Item;
use crate::common::is_below;
use crate::prelude::provider::*;
use crate::providers::Ownership;
use crate::providers::instance::Instance;
use crate::types::archive::Archive;

pub struct Rules<'a> {
    desired: &'a Desired<'a>,
    /// The folder, without links.
    folder: String,
    pub keep: Vec<Pattern>,
    pub ownership: Ownership<'a>,
    /// The keys whose content or kind another resource decides. Most audits never need them.
    claimed: OnceCell<HashSet<String>>,
}

impl<'a> Rules<'a> {
    pub fn new(machine: &Machine, desired: &'a Desired<'a>) -> Result<Self> {
        let pattern = |text: &&str| {
            Pattern::new(text).map_err(|cause| Error::new(format!("`keep` has `{text}`: {}", cause.msg)))
        };
        Ok(Self {
            desired,
            folder: machine.real_path(desired.into)?,
            keep: listed(&desired.keep).iter().map(pattern).collect::<Result<_>>()?,
            ownership: Ownership { owner: desired.owner, group: desired.group, mode: None },
            claimed: OnceCell::new(),
        })
    }

    pub fn path(&self, key: &str) -> String {
        [&self.folder, key].concat()
    }

    fn is_kept(&self, key: &str) -> bool {
        self.keep.iter().any(|pattern| covers(pattern, key))
    }

    /// Whether it may differ from the archive's.
    pub fn is_left_alone(&self, key: &str) -> bool {
        self.is_kept(key) || self.is_claimed(key)
    }

    pub fn is_claimed(&self, key: &str) -> bool {
        let claimed = self.claimed.get_or_init(|| self.find_claimed());
        dscc_model::scalars::ancestors(key).chain([key]).any(|it| claimed.contains(it))
    }

    fn find_claimed(&self) -> HashSet<String> {
        let (surroundings, mut keys) = (self.desired.instance.surroundings, HashSet::new());
        for resource in surroundings.resources().iter().filter(|it| !Archive::is_type_of(it)) {
            for instance in Instance::all(resource, surroundings).into_iter().flatten() {
                let is_elsewhere =
                    |kind: &dscc_model::Value| matches!(kind.as_str(), Some("absent" | "link"));
                for claim in resource.kind.claims(&instance) {
                    let decides = claim.aspect == CONTENT
                        || (claim.aspect == KIND && claim.want.written().is_some_and(is_elsewhere));
                    let path = &*claim.object.name;
                    let folder = [self.desired.into, &self.folder].into_iter().find(|it| is_below(path, it));
                    if let Some(folder) = folder
                        && decides
                        && claim.object.kind == Object::PATH
                    {
                        keys.insert(path[folder.len()..].into());
                    }
                }
            }
        }
        keys
    }

    /// Without what another resource sets.
    pub fn ownership_of(&self, key: &str, item: &Item) -> Ownership<'a> {
        let (path, managed) = (self.path(key), self.desired.instance.surroundings.managed());
        let mut ownership = Ownership { mode: item.mode, ..self.ownership };
        let is_theirs = |attribute| !key.is_empty() && managed.sets(&path, attribute);
        let is_free = is_system_folder(&path) || self.is_kept(key);
        ownership.owner.take_if(|_| is_free || is_theirs("owner"));
        ownership.group.take_if(|_| is_free || is_theirs("group"));
        ownership.mode.take_if(|_| is_free || is_theirs("mode"));
        ownership
    }

    pub fn has_attributes(
        &self,
        machine: &Machine,
        key: &str,
        item: &Item,
        found: &Metadata,
    ) -> Result<bool> {
        let passes = |ownership: Ownership| -> Result<bool> {
            let mut findings = Findings::default();
            ownership.judge(machine, "", found, &mut findings)?;
            Ok(!findings.has_drift())
        };
        // The first is quick, and nearly always enough.
        Ok(passes(Ownership { mode: item.mode, ..self.ownership })? || passes(self.ownership_of(key, item))?)
    }
}

/// Whether a pattern matches a key, or a folder above it.
pub fn covers(pattern: &Pattern, key: &str) -> bool {
    let mut ends = key.match_indices('/').map(|(at, _)| at).chain([key.len()]).skip(1);
    ends.any(|end| pattern.matches(&key[1..end]))
}
