//! Reads secrets, and remembers them so that none can slip into a reason.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use dscc_model::Value;

use crate::{Error, Machine, Result, identity};

/// Shorter text is too common to hunt for; what is computed from a secret is withheld at its source anyway.
const SHORTEST_SCRUBBED: usize = 6;

#[derive(Default)]
pub(crate) struct Secrets {
    seen: RefCell<BTreeSet<String>>,
    files: RefCell<BTreeSet<String>>,
    downloads: RefCell<BTreeMap<String, Result<Value>>>,
}

impl Secrets {
    pub fn file(&self, machine: &Machine, path: &str) -> Result<Value> {
        self.files.borrow_mut().insert(path.into());
        let bytes = machine.read(path)?.ok_or_else(|| Error::new(format!("{path} does not exist")))?;
        let text = String::from_utf8(bytes).map_err(|_| Error::new(format!("{path} is not UTF-8 text")))?;
        Ok(self.remember(text))
    }

    pub fn key_vault(&self, url: &str) -> Result<Value> {
        let download = || identity::key_vault_secret(url).map(|text| self.remember(text));
        self.downloads.borrow_mut().entry(url.into()).or_insert_with(download).clone()
    }

    pub fn forget_downloads(&self) {
        self.downloads.take();
    }

    /// The files that secrets were read from.
    pub fn files(&self) -> BTreeSet<String> {
        self.files.borrow().clone()
    }

    /// The last line of defence, for a resource that comes across a secret without using one.
    pub fn scrub(&self, mut phrase: String) -> String {
        for secret in self.seen.borrow().iter().rev() {
            if phrase.contains(secret) {
                phrase = phrase.replace(secret, "(secret)");
            }
        }
        phrase
    }

    pub fn are_in(&self, content: &[u8]) -> bool {
        let content = String::from_utf8_lossy(content);
        self.seen.borrow().iter().any(|secret| content.contains(secret))
    }

    fn remember(&self, text: String) -> Value {
        let lines = text.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_SCRUBBED);
        self.seen.borrow_mut().extend(lines.map(str::to_owned));
        text.into()
    }
}
