//! How a resource says which object it controls, and what it wants of it.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};

use crate::{Evaluator, NothingLate, Properties, Value, conventions, paths};

/// The aspect of a path that is `"file"`, `"directory"`, `"link"` or `"absent"`.
pub const KIND: &str = "kind";
/// The aspect of a path that is its bytes.
pub const CONTENT: &str = "content";
/// The aspect of a path whose members are its lines.
pub const LINES: &str = "lines";

/// Something on a machine, such as the path `/etc/motd` or the package `git`.
#[derive(Debug, Clone)]
pub struct Object<'a> {
    pub kind: &'a str,
    pub name: Cow<'a, str>,
    ignores_case: bool,
}

impl PartialEq for Object<'_> {
    fn eq(&self, other: &Self) -> bool {
        let is_same_without_case = || paths::without_case(&self.name).eq(paths::without_case(&other.name));
        (self.kind, self.ignores_case) == (other.kind, other.ignores_case)
            && (self.name == other.name || (self.ignores_case && is_same_without_case()))
    }
}

impl Eq for Object<'_> {}

impl Hash for Object<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.kind.hash(state);
        if self.ignores_case {
            paths::without_case(&self.name).for_each(|c| c.hash(state));
        } else {
            self.name.hash(state);
        }
    }
}

pub type Test<'a> = Box<dyn Fn(&Value) -> bool + 'a>;

pub enum Want<'a> {
    /// Writes this value and accepts no other.
    Is(Value),
    /// Writes this value, but leaves alone any that passes.
    Prefers(Value, Test<'a>),
    /// Needs a value that passes, without saying which.
    Meets(Test<'a>),
    /// The aspect is a collection that must have this member.
    Includes(Cow<'a, str>),
    /// The collection must have no member that passes. Each such member starts with `prefix` and matches `pattern`,
    /// which saves testing the others.
    Excludes { prefix: Cow<'a, str>, pattern: Option<&'a str>, test: Box<dyn Fn(&str) -> bool + 'a> },
}

pub struct Claim<'a> {
    pub object: Object<'a>,
    pub aspect: Cow<'a, str>,
    pub want: Want<'a>,
    /// The property that asks for it.
    pub property: &'a str,
}

impl<'a> Object<'a> {
    pub const PATH: &'static str = "path";

    pub fn new(kind: &'a str, name: impl Into<Cow<'a, str>>) -> Self {
        Self { kind, name: name.into(), ignores_case: false }
    }

    /// For the names of Windows. Messages still spell it as it is given.
    pub fn ignoring_case(kind: &'a str, name: impl Into<Cow<'a, str>>) -> Self {
        Self { kind, name: name.into(), ignores_case: true }
    }

    pub fn path(path: impl Into<Cow<'a, str>>) -> Self {
        let name = path.into();
        Self { kind: Self::PATH, ignores_case: paths::is_windows(&name), name }
    }

    pub fn claim(&self, property: &'a str, aspect: impl Into<Cow<'a, str>>, want: Want<'a>) -> Claim<'a> {
        Claim { object: self.clone(), aspect: aspect.into(), want, property }
    }

    /// Claims that the aspect named like the property has the property's value, if that is known.
    pub fn exact(&self, properties: &Properties, property: &'a str) -> Option<Claim<'a>> {
        Some(self.claim(property, property, Want::Is(properties.value(property)?.clone())))
    }

    /// Claims that this path is a file, or a link to one, for a resource that edits part of it.
    pub fn editable(&self, property: &'a str) -> Claim<'a> {
        self.claim(property, KIND, Want::meets(|kind| matches!(kind.as_str(), Some("file" | "link"))))
    }
}

impl<'a> Want<'a> {
    pub fn meets(test: impl Fn(&Value) -> bool + 'a) -> Self {
        Self::Meets(Box::new(test))
    }

    /// The collection must not have this member.
    pub fn lacks(member: impl Into<Cow<'a, str>>) -> Self {
        let member = member.into();
        Self::excludes(member.clone(), move |other| other == member)
    }

    pub fn excludes(prefix: impl Into<Cow<'a, str>>, test: impl Fn(&str) -> bool + 'a) -> Self {
        Self::Excludes { prefix: prefix.into(), pattern: None, test: Box::new(test) }
    }

    /// `value`, or whatever the instance's `accept` passes. What cannot be judged yet counts as passed.
    pub fn value_or_accepted(value: Value, properties: &'a Properties) -> Self {
        let Some(accept) = properties.expr(conventions::ACCEPT) else { return Self::Is(value) };
        let passes = |actual: &Value| {
            let verdict = Evaluator::new(&NothingLate).accepts(accept, actual.to_text().into());
            matches!(verdict, Ok(true) | Err(crate::EvalError::Unavailable { .. }))
        };
        Self::Prefers(value, Box::new(passes))
    }

    pub fn written(&self) -> Option<&Value> {
        if let Self::Is(value) | Self::Prefers(value, _) = self { Some(value) } else { None }
    }

    pub fn accepts(&self, value: &Value) -> bool {
        self.written() == Some(value)
            || matches!(self, Self::Prefers(_, test) | Self::Meets(test) if test(value))
    }
}

impl fmt::Display for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.kind == Self::PATH {
            f.write_str(&self.name)
        } else {
            write!(f, "{} {}", self.kind, self.name)
        }
    }
}
