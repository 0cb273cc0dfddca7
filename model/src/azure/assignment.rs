//! The `assignment` block.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::fields::{self, Fields, field};
use super::{Azure, Identity, Scope, ScopeKind, limits};
use crate::scalars::Date;
use crate::{Problem, Properties, Property, Type, Value};

static PROPERTIES: LazyLock<Vec<Property>> = LazyLock::new(|| {
    let exemption = Type::record([
        ("scope", Type::String),
        ("reason", Type::String),
        ("until", Type::optional(Type::String)),
    ]);
    vec![
        Property::required(
            "scope",
            Type::String,
            "The management group, subscription or resource group to assign it to.",
        ),
        Property::optional(
            "mode",
            Type::one_of(&Mode::ALL.map(Mode::as_str)),
            "Whether to only report, to fix each machine once, or to fix it at every run.",
        )
        .with_default(Mode::default().as_str()),
        Property::optional("tags", Type::map(Type::String), "Select only machines with all of these tags."),
        Property::optional(
            "exclude_tags",
            Type::map(Type::String),
            "Leave out machines with any of these tags.",
        ),
        Property::optional("locations", Type::list(Type::String), "Select only machines in these regions."),
        Property::optional(
            "exclude",
            Type::list(Type::String),
            "Scopes or machines below `scope` to leave out.",
        ),
        Property::optional("arc", Type::Bool, "Also select Arc-enabled servers. Azure charges for each.")
            .with_default(false),
        Property::optional("scale_sets", Type::Bool, "Also select scale sets themselves.")
            .with_default(false),
        Property::optional(
            "exempt",
            Type::list(exemption),
            "Scopes or machines that are excused, each with a `reason` and perhaps a last day, `until`.",
        ),
        fields::remediation_limit(),
        Property::optional(
            "deployed_as",
            Type::String,
            "The name that this block had when it was deployed. It keeps its objects in Azure after a rename.",
        ),
    ]
});

#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    /// The instance id: `workspaces`, or `stable[prod]`.
    pub name: String,
    /// The name from which its objects' names in Azure are made: `name`, unless the source says otherwise.
    pub deployed_as: String,
    pub description: Option<String>,
    pub package: PackageRef,
    pub scope: Scope,
    pub mode: Mode,
    /// A machine needs all of these.
    pub tags: BTreeMap<String, String>,
    /// Any one of these leaves a machine out.
    pub exclude_tags: BTreeMap<String, String>,
    /// Sorted, as Azure spells them. Empty means everywhere.
    pub locations: Vec<String>,
    /// Sorted.
    pub exclude: Vec<Scope>,
    pub arc: bool,
    pub scale_sets: bool,
    pub parameters: BTreeMap<String, Value>,
    pub exemptions: Vec<Exemption>,
    /// `None` takes the project's.
    pub remediation_limit: Option<u32>,
}

/// An index into the project's `configurations` or `released`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PackageRef {
    Configuration(usize),
    Released(usize),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Audit,
    ApplyOnce,
    AutoCorrect,
}

impl Mode {
    pub const ALL: [Self; 3] = [Self::Audit, Self::ApplyOnce, Self::AutoCorrect];

    /// As the source spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Audit => "audit",
            Self::ApplyOnce => "apply_once",
            Self::AutoCorrect => "auto_correct",
        }
    }

    /// As a guest assignment spells it.
    pub fn assignment_type(self) -> &'static str {
        match self {
            Self::Audit => "Audit",
            Self::ApplyOnce => "ApplyAndMonitor",
            Self::AutoCorrect => "ApplyAndAutoCorrect",
        }
    }

    /// Whether machines are changed.
    pub fn enforces(self) -> bool {
        self != Self::Audit
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exemption {
    pub scope: Scope,
    pub reason: String,
    /// The last day on which it holds, in UTC: `2027-06-30`.
    pub until: Option<String>,
}

impl Assignment {
    /// All but `configuration` and `parameters`, whose types depend on the project.
    pub fn properties() -> &'static [Property] {
        &PROPERTIES
    }

    /// Builds the block from values of the declared types, or gives every rule that they break.
    ///
    /// `azure` is `None` when that block is missing or has problems of its own.
    pub fn check(
        name: impl Into<String>,
        description: Option<String>,
        package: PackageRef,
        parameters: BTreeMap<String, Value>,
        properties: &Properties,
        azure: Option<&Azure>,
    ) -> Result<Self, Vec<Problem>> {
        let name = name.into();
        let mut fields = Fields::new(properties, &PROPERTIES);
        if let Err(message) = fields::within("an assignment's name", &name, limits::DISPLAY_NAME) {
            fields.report(Problem::whole(message));
        }
        let deployed_as = fields.text("deployed_as", former_name).unwrap_or_else(|| name.clone());
        let scope = fields.text("scope", |text| scope_below(text, azure));
        let tags = fields.value("tags", self::tags).unwrap_or_default();
        let exclude_tags =
            fields.value("exclude_tags", |value| excluded_tags(value, &tags)).unwrap_or_default();
        let locations = fields.value("locations", self::locations).unwrap_or_default();
        let exclude = fields.value("exclude", |value| exclusions(value, scope.as_ref())).unwrap_or_default();
        let exemptions =
            fields.value("exempt", |value| exemptions(value, scope.as_ref())).unwrap_or_default();

        let mode = Mode::ALL
            .into_iter()
            .find(|mode| properties.text("mode") == Some(mode.as_str()))
            .unwrap_or_default();
        let arc = properties.flag("arc") == Some(true);
        if arc && azure.is_some_and(|azure| azure.identity != Identity::System) {
            let problem =
                Problem::at("arc", "Arc machines cannot read packages with a user-assigned identity");
            fields.report(problem.with_help("use `identity = \"system\"` in the `azure` block"));
        }
        fields.finish(|values| {
            Some(Self {
                name,
                deployed_as,
                description,
                package,
                scope: scope?,
                mode,
                tags,
                exclude_tags,
                locations,
                exclude,
                arc,
                scale_sets: values.flag("scale_sets")?,
                parameters,
                exemptions,
                remediation_limit: values.int("remediation_limit").and_then(|limit| limit.try_into().ok()),
            })
        })
    }
}

fn former_name(text: &str) -> Result<String, String> {
    if text.trim().is_empty() {
        return Err("give the name that the block had, or leave `deployed_as` out".into());
    }
    fields::within("an assignment's name", text, limits::DISPLAY_NAME).map(str::to_owned)
}

fn scope_below(text: &str, azure: Option<&Azure>) -> Result<Scope, String> {
    let scope = fields::scope(text, ScopeKind::ResourceGroup)?;
    match azure {
        Some(azure) if azure.scope.contains(&scope) == Some(false) => Err(format!(
            "a definition can be assigned only at or below the scope that holds it, and `{scope}` is not in `{}`",
            azure.scope
        )),
        _ => Ok(scope),
    }
}

fn tags(value: &Value) -> Result<BTreeMap<String, String>, String> {
    let mut seen = BTreeSet::new();
    let mut tags = BTreeMap::new();
    for (name, value) in value.as_map().into_iter().flatten() {
        if name.trim().is_empty() || name.contains(|c: char| c.is_control() || "<>%&\\?/".contains(c)) {
            return Err(format!(
                "no machine can have the tag {name:?}: its name cannot be empty or hold any of <>%&\\?/"
            ));
        }
        if !seen.insert(fields::within("a tag's name", name, limits::TAG_NAME)?.to_lowercase()) {
            return Err(format!("the tag {name:?} is given twice: Azure ignores the letter case of names"));
        }
        let value = fields::within(
            &format!("the value of the tag {name:?}"),
            value.as_str().unwrap_or_default(),
            limits::TAG_VALUE,
        )?;
        tags.insert(name.clone(), value.to_owned());
    }
    fields::at_most("tags", tags.len(), limits::TAGS).map(|()| tags)
}

fn excluded_tags(
    value: &Value,
    wanted: &BTreeMap<String, String>,
) -> Result<BTreeMap<String, String>, String> {
    let excluded = tags(value)?;
    let folded = |(name, value): (&String, &String)| (name.to_lowercase(), value.to_lowercase());
    match excluded.iter().find(|tag| wanted.iter().any(|other| folded(other) == folded(*tag))) {
        Some((name, value)) => {
            Err(format!("the tag {name} = {value:?} is both needed and excluded, so nothing is selected"))
        }
        None => Ok(excluded),
    }
}

fn locations(value: &Value) -> Result<Vec<String>, String> {
    let locations: BTreeSet<String> = fields::texts(value).map(fields::location).collect::<Result<_, _>>()?;
    if locations.is_empty() {
        return Err("an empty list selects no machine; leave `locations` out, or give null, to select them everywhere".into());
    }
    Ok(locations.into_iter().collect())
}

fn exclusions(value: &Value, assigned: Option<&Scope>) -> Result<Vec<Scope>, String> {
    let scopes: BTreeSet<Scope> =
        fields::texts(value).map(|text| inside(text, assigned)).collect::<Result<_, _>>()?;
    if assigned.is_some_and(|assigned| scopes.contains(assigned)) {
        return Err("excluding the assignment's own scope leaves nothing to select".into());
    }
    fields::at_most("excluded scopes", scopes.len(), limits::EXCLUDED_SCOPES)
        .map(|()| scopes.into_iter().collect())
}

fn exemptions(value: &Value, assigned: Option<&Scope>) -> Result<Vec<Exemption>, String> {
    let mut by_scope = BTreeMap::new();
    for entry in value.as_list().unwrap_or_default() {
        let text = |name| field(entry, name).and_then(Value::as_str);
        let scope = inside(text("scope").unwrap_or_default(), assigned)?;
        let reason =
            fields::within("a reason", text("reason").unwrap_or_default().trim(), limits::DESCRIPTION)?;
        if reason.is_empty() {
            return Err(format!("the exemption of `{scope}` needs a reason"));
        }
        let until = text("until")
            .map(|day| Date::parse(day).map_err(|why| format!("{day:?} is wrong: {why}")))
            .transpose()?;
        let exemption = Exemption {
            scope: scope.clone(),
            reason: reason.into(),
            until: until.map(|day| day.to_string()),
        };
        if by_scope.insert(scope.clone(), exemption).is_some() {
            return Err(format!("`{scope}` is exempted twice"));
        }
    }
    Ok(by_scope.into_values().collect())
}

fn inside(text: &str, assigned: Option<&Scope>) -> Result<Scope, String> {
    let scope = fields::scope(text, ScopeKind::Resource)?;
    match assigned {
        Some(assigned) if assigned.contains(&scope) == Some(false) => {
            Err(format!("`{scope}` is not in the assignment's scope, `{assigned}`"))
        }
        _ => Ok(scope),
    }
}
