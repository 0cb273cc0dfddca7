//! What each assignment tells the others on its machine, in `undo/NAME.wants` or `undo/NAME@ID.wants`.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::record::FOLDER;
use super::{Key, Record};
use crate::{Error, Result};

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Published {
    pub keys: BTreeSet<Key>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub editors: BTreeSet<Editor>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<PathBuf>,
}

/// A resource that any of many lines would satisfy, so that no key can stand for what it needs of a file.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Editor {
    /// Without links.
    pub path: String,
    pub r#type: String,
    /// As JSON.
    pub properties: String,
    /// Whether it also has an `accept`.
    pub accepts_others: bool,
}

pub struct Other {
    pub configuration: String,
    /// The id of its assignment, if its configuration has the same name as this one.
    pub namesake: Option<String>,
    pub wants: Published,
}

impl Record {
    fn published_name(&self) -> String {
        match &*self.assignment.id {
            "" => self.name.clone(),
            id => format!("{}@{id}", self.name),
        }
    }

    fn published_file(&self) -> String {
        format!("{FOLDER}/{}.wants", self.published_name())
    }

    /// Comes before an assignment's first change, which its namesakes would otherwise take over after a kill.
    pub(super) fn announce(&self) -> Result<()> {
        if self.store.path(&self.published_file()).exists() {
            return Ok(());
        }
        // The store keeps no file for an empty value, and the default key stands for nothing.
        let (keys, folder) = ([Key::default()].into(), self.assignment.folder.clone());
        let wants = Published { keys, folder, ..Published::default() };
        self.store.save(&self.published_file(), &wants)
    }

    /// Unless `wants` `is_complete`, what was wanted before still counts.
    pub fn publish(&self, mut wants: Published, is_complete: bool) -> Result<()> {
        let file = self.published_file();
        let known: Published = self.store.load(&file).unwrap_or_default();
        wants.folder.clone_from(&self.assignment.folder);
        if !is_complete {
            wants.keys.extend(&known.keys);
            wants.editors.extend(known.editors.iter().cloned());
        }
        if wants == known { Ok(()) } else { self.store.save(&file, &wants) }
    }

    /// The other assignments that are still on the machine.
    pub fn others(&self) -> Result<Vec<Other>> {
        let folder = self.store.path(FOLDER);
        let failed = |cause| Error::io("read", folder.display(), cause);
        let (own, mut others) = (self.published_name(), Vec::new());
        for file in fs::read_dir(&folder).map_err(failed)? {
            let file = file.map_err(failed)?.file_name().to_string_lossy().into_owned();
            let Some(name) = file.strip_suffix(".wants").filter(|name| *name != own) else { continue };
            let wants: Published = self.store.load(&format!("{FOLDER}/{file}"))?;
            if wants.folder.as_ref().is_none_or(|folder| folder.try_exists().unwrap_or(true)) {
                let (configuration, id) = name.split_once('@').unwrap_or((name, ""));
                let namesake = (configuration == self.name).then(|| id.into());
                others.push(Other { configuration: configuration.into(), namesake, wants });
            }
        }
        others.sort_by(|a, b| a.configuration.cmp(&b.configuration));
        Ok(others)
    }
}
