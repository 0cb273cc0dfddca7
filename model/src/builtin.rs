//! The schema of a built-in resource type. The types themselves are in `dscc-resources`.

use std::fmt;

use crate::claims::Claim;
use crate::{Platform, Problem, Properties, Property, TriggerKind};

#[derive(Clone)]
pub struct Builtin {
    pub name: &'static str,
    /// One sentence.
    pub summary: &'static str,
    /// The systems that it has a provider for.
    pub platforms: &'static [Platform],
    pub properties: Vec<Property>,
    pub triggers: &'static [TriggerKind],
    /// Names of properties or triggers.
    pub at_least_one_of: &'static [&'static str],
    pub can_set: bool,
    /// Whether it judges what an apply has brought about. It is tested after the changes, and then must pass.
    pub is_probe: bool,
    /// Whether a reload at the end of a run can give it more to set. Its own Set must defer nothing.
    pub follows_reloads: bool,
    /// Rules across properties. It runs at build time, when some may be late, and again on the machine.
    pub check: fn(&Properties, &mut Vec<Problem>),
    /// It claims nothing that depends on a value that is still late.
    pub claims: for<'a> fn(&'a Properties) -> Vec<Claim<'a>>,
    /// Whether an instance deletes, mounts or changes a whole tree, so that its path must not start or end with a blank.
    pub is_sweeping: fn(&Properties) -> bool,
    /// The properties of plain text in which a path can stand, and so must not lose a name to a blank.
    pub path_texts: &'static [&'static str],
    /// In a type for both platforms, the properties and triggers that only one of them has.
    pub linux_only: &'static [&'static str],
    pub windows_only: &'static [&'static str],
    /// Gives the type as a Windows configuration has it, where its rules or claims differ there.
    pub on_windows: fn(Builtin) -> Builtin,
}

impl Builtin {
    /// One with no rules and no claims.
    pub fn new(
        name: &'static str,
        summary: &'static str,
        platforms: &'static [Platform],
        properties: Vec<Property>,
    ) -> Self {
        Self {
            name,
            summary,
            platforms,
            properties,
            triggers: &[],
            at_least_one_of: &[],
            can_set: true,
            is_probe: false,
            follows_reloads: false,
            check: |_, _| {},
            claims: |_| Vec::new(),
            is_sweeping: Properties::is_absent,
            path_texts: &[],
            linux_only: &[],
            windows_only: &[],
            on_windows: |same| same,
        }
    }

    /// The one platform that has this property or trigger, in a type for both.
    pub fn only_platform_of(&self, name: &str) -> Option<Platform> {
        if self.linux_only.contains(&name) {
            Some(Platform::Linux)
        } else {
            self.windows_only.contains(&name).then_some(Platform::Windows)
        }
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
