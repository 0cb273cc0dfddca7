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
    /// See [`outgoing`].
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
        let mut plan = Self { removed: outgoing(rules, (live, old), new)?, placed: Vec::new() };
        let (mut lost, mut mounts) = (Vec::new(), Vec::new());
        // What goes although it was there before dscc came, and that nobody has changed.
        let mut superseded: Vec<_> = plan.removed.iter().filter(|key| old[*key].was_there).cloned().collect();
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
                // A `Link` could never take the place of a folder.
                if is_folder && rules.is_anothers(key) {
                    places::discard(&reach(staged, key)?)?;
                    spared.push(key.clone());
                    continue;
                }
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
            let was_there = old.get(key).map(|old| old.was_there);
            if holds(old, key, &place, &found)? {
                superseded.extend((was_there == Some(true)).then(|| key.clone()));
            } else {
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
                // A program would lose sight of the data that somebody has moved.
                if is_folder && found.kind == FileKind::Link {
                    let why =
                        "is a link, and the archive has a folder there; name it in `keep`, or remove it";
                    return Err(in_the_way(&place, why));
                }
                // An undoing brings back what it would not have left in place, but no change to dscc's own file.
                let comes_back = was_there.is_none_or(|was_there| was_there && !item.was_there);
                // Only the key is kept, since each place holds a folder open.
                lost.extend((found.kind != FileKind::Directory).then_some((key, comes_back)));
            }
            if found.kind == FileKind::File && item.shape.kind() == FileKind::File && rules.is_left_alone(key)
            {
                let mut attributes = rules.ownership_of(key, item).resolve(writer)?;
                attributes.mode = rules.mode_after_upgrade(key, old.get(key), item, found.mode);
                places::take_after(&reach(staged, key)?, (&place, &found), attributes)?;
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
        for (key, comes_back) in lost {
            let Some((place, found)) = look(live, key)? else { continue };
            if comes_back {
                writer.displace(&place, &found)?
            } else {
                writer.off_record(|| writer.displace(&place, &found))?
            }
        }
        for key in superseded {
            if let Some((place, found)) = look(live, &key)?.filter(|(_, it)| it.kind != FileKind::Directory) {
                writer.supersede(&place, &found)?;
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

/// What the old archive had, the new one lacks, and nobody has changed.
pub fn outgoing(rules: &Rules, (live, old): (&Place, &Tree), new: &Tree) -> Result<BTreeSet<String>> {
    let mut keys = BTreeSet::new();
    for (key, item) in old.iter().filter(|(key, _)| !new.contains_key(*key)) {
        if let Some((place, found)) = look(live, key)?
            && item.shape.is_at(&place, &found)?
            && !is_system_folder(&place.path())
            && !(key.is_empty() && item.was_there)
            && !rules.is_claimed(key)
        {
            keys.insert(key.clone());
        }
    }
    Ok(keys)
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
