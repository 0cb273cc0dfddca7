//! What must change to get from the files that are there to those of an archive. All that can be refused is refused
//! here, and all that would be lost is backed up, before the first change.

use std::collections::BTreeSet;

use dscc_host::machine::place::Place;
use dscc_model::system_folders::is_system_folder;

use super::places::{self, children, look, parent, reach};
use super::record::{Shape, Tree, holds};
use super::rules::Rules;
use crate::common::is_within;
use crate::linux::guards::guard;
use crate::prelude::provider::*;

#[derive(Default)]
pub struct Plan {
    /// What the old archive had, the new one lacks, and nobody has changed.
    removed: BTreeSet<String>,
    /// What is taken from the new archive, with the attributes that a folder gets. Each comes after its folder.
    placed: Vec<(String, Option<Attributes>)>,
}

impl Plan {
    /// `staged` holds `new`. This notes in `new` what was there already.
    pub fn new(
        writer: &Writer,
        rules: &Rules,
        (live, old): (&Place, &Tree),
        (staged, new): (&Place, &mut Tree),
    ) -> Result<Self> {
        let (mut plan, mut lost, mut mounts) = (Self::default(), Vec::new(), Vec::new());
        for (key, item) in old.iter().filter(|(key, _)| !new.contains_key(*key)) {
            if let Some((place, found)) = look(live, key)?
                && item.shape.is_at(&place, &found)?
                && !is_system_folder(&place.path())
                && !(key.is_empty() && item.was_there)
                && !rules.is_claimed(key)
            {
                plan.removed.insert(key.clone());
            }
        }
        let owner = rules.ownership.resolve(writer)?;
        // The archive's folders in whose place a link or file stays, so that nothing can go below them.
        let mut spared = Vec::new();
        for (key, item) in new.iter_mut() {
            if spared.iter().any(|other: &String| is_within(key, other)) {
                continue;
            }
            let is_folder = item.shape == Shape::Folder;
            let found = look(live, key)?;
            if key.is_empty() || (found.is_some() && is_system_folder(&rules.path(key))) {
                item.mode = None;
            }
            let Some((place, found)) = found else {
                let mode = item.mode.or(Some(0o755));
                plan.placed.push((key.clone(), is_folder.then_some(Attributes { mode, ..owner })));
                continue;
            };
            let is_same = item.shape.is_at(&place, &found)?;
            item.was_there = old.get(key).map_or(is_same, |old| old.was_there && old.shape == item.shape);
            if !key.is_empty() && place.is_boundary(&found)? {
                mounts.push(key.clone());
            }
            if is_same {
                if !rules.has_attributes(writer, key, item, &found)? {
                    let attributes = rules.ownership_of(key, item).resolve(writer)?;
                    plan.placed.push((key.clone(), is_folder.then_some(attributes)));
                }
                continue;
            }
            if !holds(old, key, &place, &found)? {
                let is_new_version =
                    found.kind == FileKind::File && old.get(key).is_none_or(|old| old.shape != item.shape);
                if rules.is_left_alone(key) && !(is_new_version && rules.follows_upgrades(key)) {
                    spared.extend(is_folder.then(|| key.clone()));
                    continue;
                }
                // The folder is shared with the system, whose own link this may be.
                if is_folder && is_system_folder(&rules.path("")) && !old.contains_key(key) {
                    return Err(in_the_way(&place, "is no folder, and the archive has one there"));
                }
                // Only the key is kept, since each place holds a folder open.
                lost.extend((found.kind != FileKind::Directory).then_some(key));
            }
            plan.check_empties(key, &place, &found)?;
            plan.placed.push((key.clone(), is_folder.then_some(Attributes { mode: item.mode, ..owner })));
        }
        for (key, _) in plan.placed.iter().filter(|(_, folder)| folder.is_none()) {
            if let Some(mount) = mounts.iter().find(|mount| is_within(key, mount)) {
                return Err(in_the_way(
                    &reach(live, mount)?,
                    "is a mount point, and the archive has files there",
                ));
            }
            ask_guards(writer, &rules.path(key), Some((staged, key)))?;
        }
        plan.removed.iter().try_for_each(|key| ask_guards(writer, &rules.path(key), None))?;
        for key in lost {
            let Some((place, found)) = look(live, key)? else { continue };
            // An undoing brings back what dscc found, and not a change to one of the archive's own files.
            if old.contains_key(key) {
                writer.off_record(|| writer.displace(&place, &found))?
            } else {
                writer.displace(&place, &found)?
            }
        }
        Ok(plan)
    }

    /// A folder can make way for a file only if all that it holds is going.
    fn check_empties(&self, key: &str, place: &Place, found: &Metadata) -> Result<()> {
        for child in children(place, found)? {
            let key = format!("{key}/{}", child.name);
            if !self.removed.contains(&key) {
                return Err(in_the_way(
                    &child,
                    "is not the archive's, which has a file in the place of its folder",
                ));
            }
            child.metadata()?.map_or(Ok(()), |found| self.check_empties(&key, &child, &found))?;
        }
        Ok(())
    }

    /// The deepest key that has every change at or below it; `None` if nothing changes.
    pub fn top(&self) -> Option<&str> {
        let mut keys = self.removed.iter().chain(self.placed.iter().map(|(key, _)| key));
        let mut top = keys.next()?.as_str();
        for key in keys {
            while !is_within(key, top) {
                top = parent(top);
            }
        }
        Some(top)
    }

    /// Makes the changes one by one in `target`, which stands for [`Self::top`]. `staged` stays whole, so that it can
    /// serve again. `spare` is a free name on the same disk.
    pub fn carry_out(&self, staged: &Place, target: &Place, spare: &Place) -> Result<()> {
        let start = self.top().unwrap_or_default().len();
        for key in self.removed.iter().rev() {
            if let Some((place, found)) = look(target, &key[start..])? {
                places::remove(&place, &found)?;
            }
        }
        for (key, folder) in &self.placed {
            let place = reach(target, &key[start..])?;
            let mut found = place.metadata()?;
            if let Some(other) = found.take_if(|it| (it.kind == FileKind::Directory) != folder.is_some()) {
                places::remove(&place, &other)?;
            }
            if let Some(attributes) = folder {
                if found.is_none() {
                    places::make_folder(&place)?;
                }
                places::give(&place, *attributes)?;
            } else {
                places::hard_link(&reach(staged, key)?, spare).map_err(|cause| place.error("make", cause))?;
                places::rename(spare, &place)?;
            }
        }
        Ok(())
    }
}

fn in_the_way(place: &Place, why: &str) -> Error {
    Error::new(format!("nothing was changed, because {} {why}", place.shown()))
}

/// Asks the guards against lock-outs about the files that can decide logins.
fn ask_guards(writer: &Writer, path: &str, staged: Option<(&Place, &str)>) -> Result<()> {
    if !path.starts_with("/etc/") && !path.contains("/.ssh/") {
        return Ok(());
    }
    let Some((root, key)) = staged else { return guard(writer, path, None) };
    let candidate = reach(root, key)?;
    let content = match candidate.metadata()? {
        Some(found) if found.kind == FileKind::File => {
            dscc_host::machine::files::read_all(&candidate, &found)?
        }
        // What a link will lead to cannot be told before the rest is in place, so it counts as a removal.
        _ => return guard(writer, path, None),
    };
    guard(writer, path, Some((&candidate.path(), &content)))
}
