//! What a provider's Test reports: evidence, on a pass too.

use std::fmt::Display;

use dscc_model::{ContentChange, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Pass,
    Drift,
    Unfixable,
}

pub(crate) struct Finding {
    pub what: String,
    pub outcome: Outcome,
    pub phrase: String,
    /// The phrase is known to hold no secret.
    pub is_plain: bool,
}

/// Each `what` is one word for a reason's code, usually a property's name. A phrase is what a person reads in
/// the portal: it names the object, and gives the actual and the expected value.
///
/// When a resource handles a secret, only the phrases of [`Findings::plain`] are shown.
#[derive(Default)]
pub struct Findings {
    pub(crate) all: Vec<Finding>,
    pub(crate) changes: Option<Vec<ContentChange>>,
}

impl Findings {
    pub fn pass(&mut self, what: &str, phrase: impl Into<String>) {
        self.add(what, Outcome::Pass, phrase.into(), false);
    }

    pub fn drift(&mut self, what: &str, phrase: impl Into<String>) {
        self.add(what, Outcome::Drift, phrase.into(), false);
    }

    /// Drift that Set cannot or must not mend, such as what only a reboot can finish. It causes no Set.
    pub fn unfixable(&mut self, what: &str, phrase: impl Into<String>) {
        self.add(what, Outcome::Unfixable, phrase.into(), false);
    }

    /// A pass or drift whose phrase quotes no content and no property that can be secret.
    pub fn plain(&mut self, what: &str, passes: bool, phrase: impl Into<String>) {
        self.add(what, if passes { Outcome::Pass } else { Outcome::Drift }, phrase.into(), true);
    }

    /// "/etc/motd: mode is 0600, expected 0644", for values that cannot be secret.
    pub fn compare<T: PartialEq + Display>(&mut self, object: &str, what: &str, actual: T, expected: T) {
        let passes = actual == expected;
        self.plain(what, passes, comparison(object, what, passes, actual, expected));
    }

    /// Records new content for `--diff`. `contents` gives the old and the new, and is called only if wanted.
    pub fn content_change(&mut self, path: &str, contents: impl FnOnce() -> (Vec<u8>, Vec<u8>)) {
        if let Some(changes) = &mut self.changes {
            let (before, after) = contents();
            changes.push(ContentChange { path: path.into(), before, after });
        }
    }

    pub fn has_drift(&self) -> bool {
        self.all.iter().any(|finding| finding.outcome == Outcome::Drift)
    }

    fn add(&mut self, what: &str, outcome: Outcome, phrase: String, is_plain: bool) {
        self.all.push(Finding { what: what.replace(char::is_whitespace, "_"), outcome, phrase, is_plain });
    }
}

pub(crate) fn comparison(
    object: &str,
    what: &str,
    passes: bool,
    actual: impl Display,
    expected: impl Display,
) -> String {
    if passes {
        format!("{object}: {what} is {actual}, as expected")
    } else {
        let (actual, expected) = (actual.to_string(), expected.to_string());
        format!(
            "{object}: {what} is {}, expected {}",
            text::shorten(&actual, 300),
            text::shorten(&expected, 300)
        )
    }
}
