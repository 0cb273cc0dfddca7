//! A checked configuration: what one package holds.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::claims::{Claim, Object};
use crate::scalars::Date;
use crate::{Builtin, Expr, Problem, Properties, Property, ScriptType, Type, Value, conventions, dsc, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Platform {
    Linux,
    Windows,
}

impl Platform {
    /// As a configuration's `platform` spells it.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "linux" => Some(Self::Linux),
            "windows" => Some(Self::Windows),
            _ => None,
        }
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Linux => "Linux",
            Self::Windows => "Windows",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Configuration {
    pub name: String,
    pub version: String,
    pub platform: Platform,
    pub description: Option<String>,
    /// The most rows that the portal lists for it, if it says.
    pub rows: Option<usize>,
    pub removed: Removed,
    /// Its own maintenance window, for which an undoing waits. Without `Removed::Revert`, only the resources have it.
    pub window: Option<Expr>,
    /// In the order of their declarations.
    pub parameters: Vec<Parameter>,
    /// In the order that they run: each comes after all that it refers to.
    pub resources: Vec<Resource>,
    /// The imported modules that the resources use, and those that they require.
    pub modules: Vec<Arc<dsc::Module>>,
    pub metaconfig: dsc::Metaconfig,
}

/// What becomes of the changes of a resource that has left the source.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Removed {
    #[default]
    Keep,
    Revert,
}

impl Configuration {
    /// It has no parameters and no modules, and every other setting has its default.
    pub fn new(
        name: impl Into<String>,
        version: impl Into<String>,
        platform: Platform,
        resources: Vec<Resource>,
    ) -> Self {
        Self {
            name: name.into(),
            version: version.into(),
            platform,
            description: None,
            rows: None,
            removed: Removed::Keep,
            window: None,
            parameters: Vec::new(),
            resources,
            modules: Vec::new(),
            metaconfig: dsc::Metaconfig::default(),
        }
    }

    /// Whether the package can change a machine.
    pub fn can_set(&self) -> bool {
        !self.metaconfig.audit_only
            && (self.removed == Removed::Revert || self.resources.iter().any(Resource::can_set))
    }

    /// Each policy parameter's value from an assignment, or else its default. One that has neither, or that is not
    /// of its type, is left out.
    pub fn parameter_values(&self, given: Option<&BTreeMap<String, Value>>) -> BTreeMap<String, Value> {
        let bound = self.parameters.iter().filter_map(|parameter| {
            let value = given.and_then(|given| given.get(&parameter.name)).or(parameter.default.as_ref())?;
            Some((parameter.name.clone(), parameter.ty.conform(value).ok()?))
        });
        bound.collect()
    }
}

/// A `policy param`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Parameter {
    pub name: String,
    pub ty: Type,
    pub default: Option<Value>,
    pub description: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind {
    Builtin(&'static Builtin),
    Script(Arc<ScriptType>),
    Imported(Arc<dsc::ResourceType>),
}

impl Kind {
    pub fn name(&self) -> &str {
        match self {
            Self::Builtin(builtin) => builtin.name,
            Self::Script(script) => &script.name,
            Self::Imported(imported) => &imported.friendly_name,
        }
    }

    pub fn properties(&self) -> &[Property] {
        match self {
            Self::Builtin(builtin) => &builtin.properties,
            Self::Script(script) => &script.properties,
            Self::Imported(imported) => &imported.properties,
        }
    }

    pub fn property(&self, name: &str) -> Option<&Property> {
        self.properties().iter().find(|property| property.name == name)
    }

    pub fn is_probe(&self) -> bool {
        matches!(self, Self::Builtin(builtin) if builtin.is_probe)
    }

    pub fn follows_reloads(&self) -> bool {
        matches!(self, Self::Builtin(builtin) if builtin.follows_reloads)
    }

    /// Imported and `pwsh` resources are run by PowerShell instead.
    pub fn runs_in_engine(&self) -> bool {
        match self {
            Self::Builtin(_) => true,
            Self::Script(script) => !script.is_pwsh(),
            Self::Imported(_) => false,
        }
    }

    pub fn can_set(&self) -> bool {
        match self {
            Self::Builtin(builtin) => builtin.can_set,
            Self::Script(script) => script.set.is_some(),
            Self::Imported(_) => true,
        }
    }

    /// What an instance controls, as far as its values are known.
    pub fn claims<'a>(&'a self, properties: &'a Properties) -> Vec<Claim<'a>> {
        match self {
            Self::Builtin(builtin) => (builtin.claims)(properties),
            _ => self.claims_by_key(properties).unwrap_or_default(),
        }
    }

    fn claims_by_key<'a>(&'a self, properties: &'a Properties) -> Option<Vec<Claim<'a>>> {
        let keys = self.properties().iter().filter(|property| property.is_key);
        let keys: Vec<_> = keys.map(|key| properties.value(&key.name)).collect::<Option<_>>()?;
        if keys.is_empty() {
            return None;
        }
        let name = text::join(keys, ", ");
        // DSC compares keys without regard to case.
        let name = if matches!(self, Self::Imported(_)) { name.to_lowercase() } else { name };
        let object = Object::new(self.name(), name);
        let managed = self.properties().iter().filter(|property| !property.is_key);
        Some(managed.filter_map(|property| object.exact(properties, &property.name)).collect())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TriggerKind {
    Run,
    Reload,
    Restart,
}

impl TriggerKind {
    pub const ALL: [Self; 3] = [Self::Run, Self::Reload, Self::Restart];

    /// The property that declares it, such as `restart_on`.
    pub fn property(self) -> &'static str {
        match self {
            Self::Run => "run_on",
            Self::Reload => "reload_on",
            Self::Restart => "restart_on",
        }
    }

    pub fn verb(self) -> &'static str {
        self.property().trim_end_matches("_on")
    }
}

/// Makes a resource act after the resource `source` has changed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Trigger {
    pub kind: TriggerKind,
    pub source: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Waiver {
    pub reason: String,
    /// The last day on which it holds.
    pub until: Option<Date>,
}

impl Waiver {
    /// The last day and the reason in a phrase such as `[alice] waived until 2027-06-30: Moves in June`. Saved
    /// reports hold such phrases, so this much of their wording is fixed.
    pub fn terms(phrase: &str) -> Option<(Option<&str>, &str)> {
        phrase.match_indices("waived").find_map(|(at, word)| {
            let (until, reason) = phrase[at + word.len()..].split_once(": ")?;
            match until.strip_prefix(" until ") {
                Some(day) => Date::parse(day).ok().map(|_| (Some(day), reason)),
                None => until.is_empty().then_some((None, reason)),
            }
        })
    }

    /// Whether its last day is over at this moment, in seconds since 1970.
    pub fn has_ended(&self, now: u64) -> bool {
        self.until.is_some_and(|day| day.has_passed(now))
    }
}

/// "waived until 2027-06-30: Moves in June"
impl fmt::Display for Waiver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.until {
            Some(day) => write!(f, "waived until {day}: {}", self.reason),
            None => write!(f, "waived: {}", self.reason),
        }
    }
}

/// A waiver for some machines, or for some items of a late `for`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LateWaiver {
    pub waiver: Waiver,
    /// It sees the variables of the resource's late `for`s, and no secret.
    pub when: Expr,
}

/// An `if` or `for` around a resource that only the machine can decide. Neither depends on a secret.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum LateScope {
    If(Expr),
    /// `items` is a list.
    For {
        variable: String,
        items: Expr,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Resource {
    /// As reports print it: `motd`, `block[udf]`, `sshd.tries`.
    pub id: String,
    /// Its `///` comment.
    pub title: Option<String>,
    /// The controls that it meets, such as `NIST CM-6`: those of the components around it, then its own.
    pub controls: Vec<String>,
    pub kind: Kind,
    /// A late value is conformed to its property's type when it is evaluated.
    pub properties: Properties,
    /// Outermost first.
    pub scopes: Vec<LateScope>,
    /// Inside a late `for`, what names each item in reasons: the `u.name` of `Directory home[u.name]`.
    pub item_name: Option<Expr>,
    /// Ids from `depends_on`.
    pub depends_on: Vec<String>,
    pub triggers: Vec<Trigger>,
    /// The waiver that holds on every machine.
    pub waiver: Option<Waiver>,
    /// The narrowest first.
    pub late_waivers: Vec<LateWaiver>,
    /// The text of its maintenance window, or of the nearest one around it. A late one may turn out null.
    pub window: Option<Expr>,
    /// It is never set. The text says why, and may be empty.
    pub audit_only: Option<String>,
}

impl Resource {
    /// A resource with its defaults filled in, that refers to nothing.
    pub fn new(id: impl Into<String>, kind: Kind, mut properties: Properties) -> Self {
        properties.fill_defaults(kind.properties());
        Self {
            id: id.into(),
            title: None,
            controls: Vec::new(),
            kind,
            properties,
            scopes: Vec::new(),
            item_name: None,
            depends_on: Vec::new(),
            triggers: Vec::new(),
            waiver: None,
            late_waivers: Vec::new(),
            window: None,
            audit_only: None,
        }
    }

    /// The ids of all that it refers to, by `depends_on` or by a trigger.
    pub fn references(&self) -> impl Iterator<Item = &str> {
        self.depends_on.iter().chain(self.triggers.iter().map(|trigger| &trigger.source)).map(String::as_str)
    }

    /// Every expression in it, late or not.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let scopes =
            self.scopes.iter().map(|(LateScope::If(expr) | LateScope::For { items: expr, .. })| expr);
        let waivers = self.late_waivers.iter().map(|late| &late.when);
        let common = scopes.chain(&self.item_name).chain(waivers).chain(&self.window);
        self.properties.iter().map(|(_, expr)| expr).chain(common)
    }

    /// Whether there may be hours at which it cannot be changed.
    pub fn has_window(&self) -> bool {
        self.window
            .as_ref()
            .is_some_and(|text| text.as_value().and_then(Value::as_str) != Some(crate::window::ALWAYS))
    }

    /// Whether its drift is only reported, because of its type or of `audit_only`.
    pub fn only_audits(&self) -> bool {
        !self.kind.can_set() || self.audit_only.is_some()
    }

    pub fn can_set(&self) -> bool {
        !self.only_audits() && self.waiver.as_ref().is_none_or(|waiver| waiver.until.is_some())
    }

    /// Whether it is a native resource, which the agent runs by itself even in an engine package.
    pub fn is_left_to_the_agent(&self) -> bool {
        matches!(&self.kind, Kind::Imported(of_type) if of_type.is_native())
            && self.waiver.as_ref().is_none_or(|waiver| waiver.until.is_some())
    }

    /// Whether the waiver for every machine holds at this moment, in seconds since 1970.
    pub fn is_waived(&self, now: u64) -> bool {
        self.waiver.as_ref().is_some_and(|waiver| !waiver.has_ended(now))
    }

    /// The rules across properties that it breaks, given its own or its finished `properties`.
    pub fn problems(&self, properties: &Properties) -> Vec<Problem> {
        let Kind::Builtin(builtin) = self.kind else { return Vec::new() };
        let mut problems = Vec::new();
        let is_given = |name: &&str| {
            properties.has(name) || self.triggers.iter().any(|trigger| trigger.kind.property() == *name)
        };
        if !builtin.at_least_one_of.is_empty() && !builtin.at_least_one_of.iter().any(is_given) {
            let names = text::join(builtin.at_least_one_of.iter().map(|name| format!("`{name}`")), ", ");
            problems.push(Problem::whole(format!("a {} needs at least one of {names}", builtin.name)));
        }
        (builtin.check)(properties, &mut problems);
        problems
    }

    /// How long one Test or Set may take before the engine counts as hung.
    pub fn time_limit(&self) -> Duration {
        const FLOOR: Duration = Duration::from_secs(600);
        const DAY: Duration = Duration::from_secs(86_400);
        let has_items = self.scopes.iter().any(|scope| matches!(scope, LateScope::For { .. }));
        let own = match &self.kind {
            _ if has_items => DAY,
            Kind::Script(script) => script.timeout,
            Kind::Builtin(_) if self.properties.is_late(conventions::TIMEOUT) => DAY,
            Kind::Builtin(_) => self.properties.duration(conventions::TIMEOUT).unwrap_or_default(),
            Kind::Imported(_) => dsc::TIMEOUT,
        };
        // A Set tests before and after, and each of those may run two bodies.
        (FLOOR + own.saturating_mul(5)).min(DAY)
    }
}
