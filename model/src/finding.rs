//! What a Test has found, as data, and the one place where that is put into words.

use std::borrow::Cow;
use std::fmt::{self, Display};

use crate::{ContentChange, credentials, text};

/// One comparison of what a machine has with what it should have.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    /// Such as `/etc/motd` or `user ada`.
    pub object: String,
    pub property: Cow<'static, str>,
    pub expected: Term,
    pub actual: Term,
    pub outcome: Outcome,
    /// Where the actual value is set, such as a file and a line.
    pub origin: Option<String>,
    /// Why it is so, or what to do about it.
    pub remark: Option<String>,
    subject: Subject,
    time: Option<Time>,
    code: Option<&'static str>,
    is_tolerated: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Pass,
    /// Set can mend it.
    Drift,
    /// Set cannot or must not mend it, so it causes no Set.
    Unfixable,
    /// Only a reboot can finish it.
    NeedsReboot,
}

/// One side of a comparison. Whose words it holds decides what is kept back from a report.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Term {
    /// dscc's own words, or a value that cannot be secret, such as a mode.
    Words(Cow<'static, str>),
    /// Text from a file or from a property. It is concealed when the resource handles a secret.
    Quoted(String),
    /// What a user's program printed. Secrets are taken out of it.
    Printed(String),
    Absent,
    Secret,
}

/// What a phrase starts with.
#[derive(Debug, Clone, PartialEq, Eq)]
enum Subject {
    /// "/etc/motd: mode is …"
    Property,
    /// "group adm: its list of members is …"
    Label(String),
    /// "nginx.service is …"
    Object,
    /// The phrase is the actual term alone, and nothing is compared.
    Nothing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Time {
    Now,
    AtBoot,
}

/// All that one Test has found. It gives evidence for a pass too.
#[derive(Default)]
pub struct Findings {
    pub all: Vec<Finding>,
    /// `None` when nobody wants a diff.
    pub changes: Option<Vec<ContentChange>>,
}

impl Findings {
    /// "/etc/motd: mode is 0600, expected 0644". It passes if the two are equal.
    pub fn compare<T: PartialEq + Display>(
        &mut self,
        object: impl Into<String>,
        property: impl Into<Cow<'static, str>>,
        actual: T,
        expected: T,
    ) -> &mut Finding {
        self.judge(object, property, actual == expected, actual.to_string(), expected.to_string())
    }

    /// The same, where the provider decides what passes.
    pub fn judge(
        &mut self,
        object: impl Into<String>,
        property: impl Into<Cow<'static, str>>,
        passes: bool,
        actual: impl Into<Term>,
        expected: impl Into<Term>,
    ) -> &mut Finding {
        let finding = self.state(object, passes, actual, expected);
        (finding.subject, finding.property) = (Subject::Property, property.into());
        finding
    }

    /// "/etc/motd is a directory, expected a file"
    pub fn state(
        &mut self,
        object: impl Into<String>,
        passes: bool,
        actual: impl Into<Term>,
        expected: impl Into<Term>,
    ) -> &mut Finding {
        let position = self.all.len();
        self.all.push(Finding {
            object: object.into(),
            property: "state".into(),
            expected: expected.into(),
            actual: actual.into(),
            outcome: if passes { Outcome::Pass } else { Outcome::Drift },
            origin: None,
            remark: None,
            subject: Subject::Object,
            time: None,
            code: None,
            is_tolerated: false,
        });
        &mut self.all[position]
    }

    /// What a resource is about does not exist, and Set does not make it.
    pub fn missing(
        &mut self,
        object: impl Into<String>,
        passes: bool,
        expected: impl Into<Term>,
    ) -> &mut Finding {
        let finding = self.state(object, passes, Term::Absent, expected);
        finding.remark = (!passes).then(|| "this resource does not create it".into());
        finding.tolerated().unfixable().coded("missing")
    }

    /// A statement that compares nothing, such as the message of a check.
    pub fn note(&mut self, code: &'static str, passes: bool, statement: impl Into<Term>) -> &mut Finding {
        let finding = self.state("", passes, statement, Term::Absent).about(code);
        finding.subject = Subject::Nothing;
        finding
    }

    /// Records new content for `--diff`. `contents` gives the old and the new, and is called only if wanted.
    pub fn content_change(&mut self, path: &str, contents: impl FnOnce() -> (Vec<u8>, Vec<u8>)) {
        if let Some(changes) = &mut self.changes {
            let (before, after) = contents();
            changes.push(ContentChange { path: path.into(), before, after });
        }
    }

    /// Whether Set has something to do.
    pub fn has_drift(&self) -> bool {
        self.all.iter().any(|finding| finding.outcome == Outcome::Drift)
    }
}

impl Finding {
    /// Names the property that a state stands for.
    pub fn about(&mut self, property: &'static str) -> &mut Self {
        self.property = property.into();
        self
    }

    /// Words the property for people, where its name would not read well.
    pub fn labelled(&mut self, label: impl Into<String>) -> &mut Self {
        self.subject = Subject::Label(label.into());
        self
    }

    /// It is about the running system, as opposed to the next boot.
    pub fn now(&mut self) -> &mut Self {
        self.time = Some(Time::Now);
        self
    }

    pub fn at_boot(&mut self) -> &mut Self {
        self.time = Some(Time::AtBoot);
        self
    }

    pub fn set_by(&mut self, origin: impl Display) -> &mut Self {
        self.origin = Some(origin.to_string());
        self
    }

    pub fn remarking(&mut self, remark: impl Into<String>) -> &mut Self {
        self.remark = Some(remark.into());
        self
    }

    /// If it passes, it does so without being what was asked for.
    pub fn tolerated(&mut self) -> &mut Self {
        self.is_tolerated = true;
        self
    }

    /// If it does not pass, Set cannot mend it.
    pub fn unfixable(&mut self) -> &mut Self {
        if self.outcome != Outcome::Pass {
            self.outcome = Outcome::Unfixable;
        }
        self
    }

    /// If it does not pass, it waits for a reboot, which `remark` explains.
    pub fn needing_reboot(&mut self, remark: impl Into<String>) -> &mut Self {
        if self.outcome != Outcome::Pass {
            (self.outcome, self.remark) = (Outcome::NeedsReboot, Some(remark.into()));
        }
        self
    }

    /// Gives its reason another code than [`Self::code`] would.
    pub fn coded(&mut self, code: &'static str) -> &mut Self {
        self.code = Some(code);
        self
    }

    pub fn conceal(&mut self) {
        (self.actual, self.expected) = (Term::Secret, Term::Secret);
    }

    /// Conceals values that go under the name of a credential, though nobody has declared them secret.
    pub(crate) fn conceal_credentials(&mut self) {
        if matches!(self.subject, Subject::Object | Subject::Nothing) {
            return;
        }
        // "value" says nothing of what it is the value of.
        let name = if self.property == "value" { &self.object } else { &*self.property };
        if self.actual.text().is_some_and(|actual| credentials::is_credential(name, actual)) {
            self.conceal();
        } else if let Term::Quoted(wanted) | Term::Printed(wanted) = &self.expected
            && credentials::is_credential(name, wanted)
        {
            // A password that the source spells out must not reach a report where the machine has none yet.
            self.expected = Term::Secret;
        }
    }

    /// The last word of its reason's code.
    pub fn code(&self) -> &str {
        match (self.outcome, self.code, self.time) {
            (Outcome::NeedsReboot, ..) => "reboot",
            (_, Some(code), _) => code,
            (.., Some(Time::Now)) => "live",
            (.., Some(Time::AtBoot)) => "boot",
            _ => &self.property,
        }
    }

    pub fn is_comparison(&self) -> bool {
        self.subject != Subject::Nothing
    }

    /// Each piece of text in it that can come from a user or a machine.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let terms = [&mut self.actual, &mut self.expected].into_iter().filter_map(|term| match term {
            Term::Words(Cow::Owned(text)) | Term::Quoted(text) | Term::Printed(text) => Some(text),
            Term::Words(Cow::Borrowed(_)) | Term::Absent | Term::Secret => None,
        });
        let label = if let Subject::Label(label) = &mut self.subject { Some(label) } else { None };
        terms.chain(label).chain([&mut self.object]).chain(&mut self.origin).chain(&mut self.remark)
    }

    fn write_subject(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { object, property, .. } = self;
        match (&self.subject, self.time) {
            (Subject::Property, None) => write!(f, "{object}: {property}"),
            (Subject::Property, Some(Time::Now)) => write!(f, "{object}: the live {property}"),
            (Subject::Property, Some(Time::AtBoot)) => write!(f, "{object}: the {property} at boot"),
            (Subject::Label(label), _) => write!(f, "{object}: {label}"),
            (Subject::Object | Subject::Nothing, _) => f.write_str(object),
        }
    }
}

/// The phrase that a person reads in a report and in the portal.
impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let passes = self.outcome == Outcome::Pass;
        if !self.is_comparison() {
            return f.write_str(self.actual.text().unwrap_or("its output is secret, so not shown"));
        }
        self.write_subject(f)?;
        match &self.actual {
            Term::Secret if passes => f.write_str(" is as expected (secret, so not shown)")?,
            Term::Secret => f.write_str(" is not as expected (secret, so not shown)")?,
            Term::Absent if self.subject == Subject::Object && self.property != "value" => {
                f.write_str(" does not exist")?;
            }
            Term::Absent => f.write_str(" is not set")?,
            actual => write!(f, " is {actual}")?,
        }
        if self.subject == Subject::Object && self.time == Some(Time::AtBoot) {
            f.write_str(" at boot")?;
        }
        if let Some(origin) = &self.origin {
            write!(f, " (from {origin})")?;
        }
        match &self.actual {
            Term::Secret => {}
            // "is not installed, expected installed" would only stutter.
            Term::Words(actual)
                if !passes
                    && actual.strip_prefix("not ").is_some_and(|it| Some(it) == self.expected.text()) =>
            {
                write!(f, ", expected it to be {}", self.expected)?;
            }
            _ if !passes => write!(f, ", expected {}", self.expected)?,
            Term::Absent if self.is_tolerated => f.write_str(", which passes")?,
            _ if self.is_tolerated => write!(f, ", which passes as {}", self.expected)?,
            _ => f.write_str(", as expected")?,
        }
        self.remark.iter().try_for_each(|remark| write!(f, "; {remark}"))
    }
}

impl Term {
    /// A list or a line can be far longer than anyone would read.
    const LONGEST_SHOWN: usize = 300;

    pub fn quoted(text: impl Into<String>) -> Self {
        Self::Quoted(text.into())
    }

    /// As a report's data has it. A secret has none.
    pub(crate) fn into_data(self) -> Option<Cow<'static, str>> {
        let text = match self {
            Self::Words(text) => text,
            Self::Quoted(text) | Self::Printed(text) => text.into(),
            Self::Absent => "absent".into(),
            Self::Secret => return None,
        };
        Some(if text.len() > Self::LONGEST_SHOWN {
            text::shorten(&text, Self::LONGEST_SHOWN).into_owned().into()
        } else {
            text
        })
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Words(text) => Some(text),
            Self::Quoted(text) | Self::Printed(text) => Some(text),
            Self::Absent | Self::Secret => None,
        }
    }
}

impl Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.text().map(|text| text::shorten(text, Self::LONGEST_SHOWN))) {
            (Self::Secret, _) => f.write_str("a secret"),
            (_, None) => f.write_str("nothing"),
            (_, Some(text)) if text.is_empty() => f.write_str("empty"),
            (Self::Words(_), Some(text)) => f.write_str(&text),
            (_, Some(text)) => write!(f, "`{text}`"),
        }
    }
}

impl From<&'static str> for Term {
    fn from(words: &'static str) -> Self {
        Self::Words(words.into())
    }
}

impl From<String> for Term {
    fn from(words: String) -> Self {
        Self::Words(words.into())
    }
}

impl<T: Into<Term>> From<Option<T>> for Term {
    fn from(term: Option<T>) -> Self {
        term.map_or(Self::Absent, Into::into)
    }
}
