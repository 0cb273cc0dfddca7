//! Names that the agent can tell apart. It ignores letter case, and refuses most punctuation.

use std::collections::hash_map::{Entry, HashMap};

const LONGEST: usize = 100;

/// Hands out distinct names, each as near to the wanted one as the alphabet allows.
pub(crate) struct Names {
    /// Replaces each run of other characters, and comes before a number that makes a name distinct.
    joiner: char,
    also_allowed: &'static str,
    /// Each name in lower case, with the last number tried for it.
    taken: HashMap<String, usize>,
}

impl Names {
    /// For instances: `block[udf]` becomes `block-udf`.
    pub fn for_keys(capacity: usize) -> Self {
        Names { joiner: '-', also_allowed: "_.", taken: HashMap::with_capacity(capacity) }
    }

    pub fn for_classes() -> Self {
        Names { joiner: '_', also_allowed: "_", taken: HashMap::new() }
    }

    pub fn take(&mut self, wanted: &str) -> String {
        let mut base = String::with_capacity(wanted.len());
        let is_other = |c: char| !c.is_ascii_alphanumeric() && !self.also_allowed.contains(c);
        for part in wanted.trim_start_matches('.').split(is_other).filter(|part| !part.is_empty()) {
            if !base.is_empty() {
                base.push(self.joiner);
            }
            base.push_str(part);
        }
        base.truncate(LONGEST);
        if !base.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_') {
            base.insert(0, '_');
        }

        let mut name = base.clone();
        loop {
            if let Entry::Vacant(free) = self.taken.entry(name.to_ascii_lowercase()) {
                free.insert(1);
                return name;
            }
            let number = self.taken.entry(base.to_ascii_lowercase()).or_default();
            *number += 1;
            name = format!("{base}{}{number}", self.joiner);
        }
    }
}
