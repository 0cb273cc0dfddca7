//! The built-in resource types. Each is declared once, here: its MOF class, reference page and editor help
//! all derive from the declaration.

pub mod access;
pub mod common;
pub mod system;

mod commands;
mod files;
mod parts;

use std::fmt;
use std::sync::LazyLock;

use crate::claims::Claim;
use crate::{Problem, Properties, Property, TriggerKind};

pub struct Builtin {
    pub name: &'static str,
    /// One sentence.
    pub summary: &'static str,
    /// Markdown for the reference page: what is judged, what Set does, and what it was tested against.
    pub details: &'static str,
    /// Instances as they would stand inside a `configuration`. The tests compile it.
    pub example: &'static str,
    pub properties: Vec<Property>,
    pub triggers: &'static [TriggerKind],
    /// Names of properties or triggers.
    pub at_least_one_of: &'static [&'static str],
    pub can_set: bool,
    /// Rules across properties. It runs at build time, when some may be late, and again on the machine.
    pub check: fn(&Properties, &mut Vec<Problem>),
    /// It claims nothing that depends on a value that is still late.
    pub claims: for<'a> fn(&'a Properties) -> Vec<Claim<'a>>,
    /// Whether an instance deletes, mounts or changes a whole tree, so that its path must not start with a blank.
    pub is_sweeping: fn(&Properties) -> bool,
    /// The properties of plain text in which a path can stand, and so must not lose a name to a blank.
    pub path_texts: &'static [&'static str],
}

static ALL: LazyLock<Vec<Builtin>> = LazyLock::new(|| {
    let core = [
        files::file(),
        files::directory(),
        files::link(),
        parts::line(),
        parts::block(),
        commands::command(),
        commands::check(),
    ];
    core.into_iter().chain(access::all()).chain(system::all()).collect()
});

impl Builtin {
    /// The base of a declaration: `Builtin { properties, ..Builtin::new(…) }`.
    pub fn new(name: &'static str, summary: &'static str) -> Self {
        Self {
            name,
            summary,
            details: "",
            example: "",
            properties: Vec::new(),
            triggers: &[],
            at_least_one_of: &[],
            can_set: true,
            check: |_, _| {},
            claims: |_| Vec::new(),
            is_sweeping: Properties::is_absent,
            path_texts: &[],
        }
    }

    pub fn all() -> &'static [Self] {
        &ALL
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        ALL.iter().find(|builtin| builtin.name == name)
    }
}

impl PartialEq for Builtin {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Builtin {}

impl fmt::Debug for Builtin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
