//! Large and binary content, which a package keeps in files named by their hashes.

use std::collections::{BTreeMap, HashMap};

use dscc_model::{Value, text};

use crate::extras::Stored;

/// The longest string that stays in the MOF, which should stay quick to parse and easy to read.
pub(super) const LONGEST_INLINE: usize = 4096;

#[derive(Default)]
pub(super) struct Content {
    by_hash: BTreeMap<String, Value>,
    /// Content that a loop shares is hashed once. The value keeps its address from being used again.
    by_address: HashMap<*const u8, (String, Value)>,
}

impl Content {
    pub fn store(&mut self, value: &Value) -> Stored {
        match value {
            Value::Bytes(_) => Stored::BinaryFile(self.add(value)),
            Value::String(text) if text.len() > LONGEST_INLINE => Stored::TextFile(self.add(value)),
            Value::List(items) => Stored::List(items.iter().map(|item| self.store(item)).collect()),
            Value::Map(entries) => {
                Stored::Map(entries.iter().map(|(key, it)| (key.clone(), self.store(it))).collect())
            }
            scalar => Stored::Scalar(scalar.into()),
        }
    }

    /// Adds a string or bytes, and gives its hash.
    pub fn add(&mut self, value: &Value) -> String {
        let bytes = value.as_bytes().unwrap_or_default();
        let (hash, _) =
            self.by_address.entry(bytes.as_ptr()).or_insert_with(|| (text::sha256(bytes), value.clone()));
        self.by_hash.entry(hash.clone()).or_insert_with(|| value.clone());
        hash.clone()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.by_hash.iter().map(|(hash, value)| (hash.as_str(), value.as_bytes().unwrap_or_default()))
    }
}
