//! What a provider's Test reports: evidence, on a pass too.

use std::fmt::Display;

use dscc_model::{ContentChange, credentials, text};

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
    pub wording: Wording,
}

/// Whose words a phrase holds, which decides what is kept back from it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wording {
    /// dscc's own, with no content and no property that can be secret.
    Plain,
    /// dscc's own, around what it found.
    Quoting,
    /// A program's.
    Output,
}

/// Each `what` is one word for a reason's code, usually a property's name. A phrase is what a person reads in
/// the portal: it names the object, and gives the actual and the expected value.
///
/// When a resource handles a secret, only the phrases of [`Findings::plain`] are shown as they are.
#[derive(Default)]
pub struct Findings {
    pub(crate) all: Vec<Finding>,
    pub(crate) changes: Option<Vec<ContentChange>>,
}

impl Findings {
    pub fn pass(&mut self, what: &str, phrase: impl Into<String>) {
        self.add(what, Outcome::Pass, phrase.into(), Wording::Quoting);
    }

    pub fn drift(&mut self, what: &str, phrase: impl Into<String>) {
        self.add(what, Outcome::Drift, phrase.into(), Wording::Quoting);
    }

    /// Drift that Set cannot or must not mend, such as what only a reboot can finish. It causes no Set.
    pub fn unfixable(&mut self, what: &str, phrase: impl Into<String>) {
        self.add(what, Outcome::Unfixable, phrase.into(), Wording::Quoting);
    }

    /// A pass or drift whose phrase quotes no content and no property that can be secret.
    pub fn plain(&mut self, what: &str, passes: bool, phrase: impl Into<String>) {
        self.add(what, if passes { Outcome::Pass } else { Outcome::Drift }, phrase.into(), Wording::Plain);
    }

    /// A pass or drift in the words of a user's program. Secrets are taken out of them, and the rest is shown.
    pub fn said(&mut self, what: &str, passes: bool, output: String) {
        let output = text::shorten(&output, crate::error::LONGEST_KEPT).into_owned();
        self.add(what, if passes { Outcome::Pass } else { Outcome::Drift }, output, Wording::Output);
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

    fn add(&mut self, what: &str, outcome: Outcome, phrase: String, wording: Wording) {
        self.all.push(Finding { what: what.replace(char::is_whitespace, "_"), outcome, phrase, wording });
    }
}

pub(crate) fn comparison(
    object: &str,
    what: &str,
    passes: bool,
    actual: impl Display,
    expected: impl Display,
) -> String {
    let (actual, expected) = (actual.to_string(), expected.to_string());
    // "Value" says nothing of what it is the value of.
    let name = if what.contains("value") { object } else { what };
    if credentials::is_credential(name, &actual) && actual != "not set" {
        format!("{object}: {}", withheld(what, passes))
    } else if passes {
        format!("{object}: {what} is {actual}, as expected")
    } else {
        format!(
            "{object}: {what} is {}, expected {}",
            text::shorten(&actual, 300),
            text::shorten(&expected, 300)
        )
    }
}

pub(crate) fn withheld(what: &str, passes: bool) -> String {
    format!("{what} {} as expected (secret, so not shown)", if passes { "is" } else { "is not" })
}
