//! Changes many files of a folder in what looks like one step, even to a kill.
//!
//! A twin of the folder is built from hard links, gets the changes, and is exchanged with it. The real folder then gets
//! the same changes out of sight, and is exchanged back. So its path always leads to one whole version, with
//! everybody's files, and a program that stands in the folder or has it open loses nothing.

use std::collections::HashSet;
use std::rc::Rc;

use dscc_host::machine::names;
use dscc_host::machine::place::{Folder, Place};
use dscc_model::system_folders::is_system_folder;
use rustix::io::Errno;

use super::places::{self, children, reach};
use super::plan::Plan;
use super::record::{Record, holds};
use crate::common::is_within;
use crate::prelude::provider::*;

/// The names in the workshop.
pub const STAGED: &str = "new";
pub const PACKED: &str = "packed";
const SPARE: &str = "spare";
const DRAFT: &str = "draft";
/// Only what is under this name has ever been in sight, and so may hold somebody's work.
const TWIN: &str = "twin";
/// A link whose target is the key of the folder that the twin stands for.
const TOP: &str = "top";

/// The key and inode of each thing that a twin was built with.
type Built = HashSet<(String, u64)>;

/// A private folder on the disk of the archive's own, where all is made ready.
pub struct Workshop<'a> {
    writer: &'a Writer<'a>,
    place: Place,
    /// It is held open, so that whoever can write beside it cannot put another in its place.
    inside: Rc<Folder>,
    /// The archive's folder.
    live: &'a Place,
}

impl<'a> Workshop<'a> {
    /// Makes it, unless an earlier run has left it.
    pub fn open(writer: &'a Writer<'a>, place: Place, live: &'a Place) -> Result<Self> {
        if place.metadata()?.is_none() {
            places::make_folder(&place)?;
        }
        if let Some(inside) = place.enter()? {
            let found = Metadata::of(&inside.fd, &inside.path)?;
            if found.uid == rustix::process::geteuid().as_raw() && found.mode & 0o077 == 0 {
                return Ok(Self { writer, place, inside, live });
            }
        }
        Err(Error::new(format!("{} is not dscc's own; move it away", place.shown())))
    }

    pub fn at(&self, name: &str) -> Place {
        self.inside.child(name)
    }

    /// `is_upgrade` is false for a repair, whose changes do not depend on each other.
    pub fn install(&self, plan: &Plan, record: &Record, is_upgrade: bool) -> Result<()> {
        let Some(top) = plan.top() else { return Ok(()) };
        let (staged, spare, target) = (self.at(STAGED), self.at(SPARE), reach(self.live, top)?);
        let Some(found) = target.metadata()? else {
            places::sync(&self.at("."))?;
            return places::rename(&reach(&staged, top)?, &target);
        };
        let stays_a_folder = record.next.get(top).is_some_and(|it| it.shape.kind() == FileKind::Directory);
        let can_move = !is_system_folder(&target.path()) && !is_within(&self.place.path(), &target.path());
        let (draft, twin) = (self.at(DRAFT), self.at(TWIN));
        if !(is_upgrade
            && stays_a_folder
            && can_move
            && found.kind == FileKind::Directory
            && mirror(&target, &draft)?)
        {
            places::sync(&self.at("."))?;
            return plan.carry_out(&staged, &target, &spare);
        }
        plan.carry_out(&staged, &draft, &spare)?;
        let mut built = Built::new();
        list(&draft, top.into(), &mut built)?;
        let note = self.at(TOP);
        rustix::fs::symlinkat(names::to_os(&format!(".{top}")), &note.folder.fd, note.os_name())
            .map_err(|cause| note.error("make", cause))?;
        places::sync(&self.at("."))?;
        places::rename(&draft, &twin)?;
        match places::exchange(&twin, &target) {
            Ok(()) => {
                plan.carry_out(&staged, &twin, &spare)?;
                places::exchange(&twin, &target).map_err(|cause| target.error("replace", cause))?;
            }
            // The filesystem cannot do it, as NFS cannot.
            Err(Errno::INVAL | Errno::NOSYS | Errno::XDEV | Errno::NOTSUP) => {
                plan.carry_out(&staged, &target, &spare)?
            }
            Err(cause) => return Err(target.error("replace", cause)),
        }
        self.rescue(&twin, Some(&target), top, record, &built)?;
        // In one step, so that no later run looks through it again.
        places::rename(&twin, &draft)
    }

    /// Removes the workshop, after saving what a run that was cut short has left in it.
    pub fn clear(self, record: &Record) -> Result<()> {
        let twin = self.at(TWIN);
        if twin.metadata()?.is_some() {
            let top = names::to_text(&self.at(TOP).link_bytes()?);
            let top = top.strip_prefix('.').unwrap_or_default();
            let target = places::below(self.live, top)?;
            self.rescue(&twin, target.as_ref(), top, record, &Built::new())?;
            if target.is_none() {
                self.writer.back_up_tree(&twin)?;
            }
            places::discard(&twin)?;
        }
        for name in [STAGED, SPARE, PACKED, DRAFT, TOP] {
            places::discard(&self.at(name))?;
        }
        self.place.metadata()?.map_or(Ok(()), |found| places::remove(&self.place, &found).map(drop))
    }

    /// Moves to `live` what somebody has written to the tree that is now out of sight. Of two files with one name,
    /// the older goes to the backups.
    fn rescue(
        &self,
        hidden: &Place,
        live: Option<&Place>,
        key: &str,
        record: &Record,
        built: &Built,
    ) -> Result<()> {
        let Some(found) = hidden.metadata()? else { return Ok(()) };
        let now = live.map(Place::metadata).transpose()?.flatten();
        let folder = live.map(Place::enter).transpose()?.flatten();
        for child in children(hidden, &found)? {
            let counterpart = folder.as_ref().map(|folder| folder.child(&child.name));
            self.rescue(&child, counterpart.as_ref(), &format!("{key}/{}", child.name), record, built)?;
        }
        let is_folder = found.kind == FileKind::Directory;
        if is_folder && folder.is_some() {
            return Ok(());
        }
        let is_known = built.contains(&(key.into(), found.inode))
            || now.is_some_and(|now| now.is_same_file(&found))
            || holds(&record.tree, key, hidden, &found)?
            || holds(&record.next, key, hidden, &found)?;
        if is_known && places::remove(hidden, &found)? {
            return Ok(());
        }
        match (live, now) {
            // It moves with its folder.
            (None, _) => Ok(()),
            (Some(live), None) => places::rename(hidden, live),
            (Some(live), Some(now))
                if !is_folder
                    && now.kind != FileKind::Directory
                    && found.modified_at() >= now.modified_at() =>
            {
                self.writer.back_up_tree(live)?;
                places::rename(hidden, live)
            }
            _ => self.writer.back_up_tree(hidden),
        }
    }
}

/// Copies a tree's folders, and links all else. It gives up at a mount point, which cannot be in two places.
fn mirror(from: &Place, to: &Place) -> Result<bool> {
    let Some(found) = from.metadata()? else { return Ok(true) };
    if found.kind != FileKind::Directory {
        return match places::hard_link(from, to) {
            Ok(()) | Err(Errno::NOENT) => Ok(true),
            Err(Errno::XDEV) => Ok(false),
            Err(cause) => Err(from.error("link to", cause)),
        };
    }
    if from.is_boundary(&found)? {
        return Ok(false);
    }
    places::make_folder(to)?;
    for child in children(from, &found)? {
        if !mirror(&child, &reach(to, &format!("/{}", child.name))?)? {
            return Ok(false);
        }
    }
    let copy = to.open(&to.metadata()?.ok_or_else(|| to.error("make", Errno::NOENT))?)?;
    let given =
        found.attributes().give_to_replacement(&copy, Some((&from.open(&found)?, &found)), found.mode);
    given.map(|()| true).map_err(|cause| to.error("change", cause))
}

fn list(place: &Place, key: String, built: &mut Built) -> Result<()> {
    let Some(found) = place.metadata()? else { return Ok(()) };
    for child in children(place, &found)? {
        list(&child, format!("{key}/{}", child.name), built)?;
    }
    built.insert((key, found.inode));
    Ok(())
}
