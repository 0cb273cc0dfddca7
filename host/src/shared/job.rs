//! Whether a program that makes a path has run to a good end. That it has not is on disk before it starts, so
//! neither a kill nor a power cut can leave a half-made path that looks finished.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use dscc_model::{paths, text};
use serde::{Deserialize, Serialize};

use crate::store::{is_root, roots_folder};
use crate::{Error, Result, Store};

/// Runs a program, and removes two files if that succeeds without having been told to stop. It sets no variable,
/// since the program might inherit one of that name.
const WITNESS: &str =
    r#"trap 'exit 143' TERM; (shift 2; exec "$@") && { command -p rm -f -- "$1" "$2"; exit 0; }"#;
const SHELL: &str = "/bin/sh";

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Unfinished {
    left_behind: Option<String>,
}

pub struct Job<'a> {
    store: &'a Store,
    creates: &'a str,
    record: String,
    /// An empty file beside root's store. Other users can see it, and a full disk has room for it.
    flag: PathBuf,
}

impl<'a> Job<'a> {
    pub fn new(store: &'a Store, creates: &'a str) -> Self {
        let id = &text::sha256(paths::key(creates).as_bytes())[..16];
        let flag = format!("{}-unfinished-{id}", roots_folder().display()).into();
        Self { store, creates, record: format!("failed-commands/{id}.json"), flag }
    }

    fn own_flag(&self) -> Option<&Path> {
        // On Windows any user could make that file, and so have the program run again.
        (cfg!(unix) && self.store.path("") == roots_folder()).then_some(&self.flag)
    }

    /// The files which say that it is unfinished. There are none if it is not.
    pub fn unfinished_marks(&self) -> Result<Vec<PathBuf>> {
        if !is_root() && self.flag.exists() {
            return Err(Error::new(format!(
                "a command that root started has not finished creating {}; run dscc with sudo to see its state",
                self.creates
            )));
        }
        let left_behind = self.store.load::<Unfinished>(&self.record)?.left_behind;
        let flag = self.own_flag().filter(|flag| flag.exists()).map(PathBuf::from);
        Ok(left_behind.map(|_| self.store.path(&self.record)).into_iter().chain(flag).collect())
    }

    pub fn mark_unfinished(&self) -> Result<()> {
        let flagged = self.own_flag().and_then(|flag| File::create(flag).ok());
        let saved = self.store.save(&self.record, &Unfinished { left_behind: Some(self.creates.into()) });
        if saved.is_err() && flagged.is_some_and(|flag| flag.sync_all().is_ok()) {
            return Ok(());
        }
        saved
    }

    pub fn unmark(&self) -> Result<()> {
        if let Some(flag) = self.own_flag().filter(|flag| flag.exists()) {
            fs::remove_file(flag).map_err(|cause| Error::io("remove", flag.display(), cause))?;
        }
        self.store.save(&self.record, &Unfinished::default())
    }

    /// The words to put before the program's, so that its success is recorded even if dscc is killed first. Where
    /// there can be none, a job that outlives dscc stays unfinished.
    pub fn witness<'n>(&self, mut variables: impl Iterator<Item = &'n str>) -> Vec<String> {
        let is_kept_by_shell = |name: &str| {
            name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                && !name.starts_with(|c: char| c.is_ascii_digit())
                && !["IFS", "OPTIND", "PPID", "PWD", "OLDPWD", "PS1", "SHLVL", "_"].contains(&name)
        };
        let record = self.store.path(&self.record);
        match record.to_str().zip(self.own_flag().unwrap_or(&record).to_str()) {
            Some((record, flag))
                if cfg!(unix) && Path::new(SHELL).exists() && variables.all(is_kept_by_shell) =>
            {
                [SHELL, "-c", WITNESS, "sh", record, flag].map(String::from).into()
            }
            _ => Vec::new(),
        }
    }
}
