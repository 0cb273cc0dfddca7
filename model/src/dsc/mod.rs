//! Existing PowerShell DSC modules and their resources, and what of them the agent cannot run.

mod datetime;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

pub use datetime::DateTime;

use crate::{Expr, Platform, Problem, Properties, Property, Type, Value};

/// The entry of [`ResourceType::mof_types`] for an integer that can exceed `int`, and is then a string.
pub const UINT64: &str = "uint64";
/// The entry of [`ResourceType::mof_types`] for a string of one character.
pub const CHAR16: &str = "char16";
/// The entry of [`ResourceType::mof_types`] for a string that is a [`DateTime`].
pub const DATETIME: &str = "datetime";

/// What a configuration tells the agent besides its resources.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Metaconfig {
    /// Nothing may be set, although some resources could be.
    pub audit_only: bool,
    /// The time between the agent's runs, if not its own default.
    pub frequency_minutes: Option<u32>,
}

impl Metaconfig {
    /// The time between the agent's runs.
    pub fn frequency(&self) -> Duration {
        Duration::from_secs(60 * self.frequency_minutes.map_or(15, u64::from))
    }
}

/// How long each call of an imported resource may take, when dscc makes it.
pub const TIMEOUT: std::time::Duration = std::time::Duration::from_secs(600);

/// A module that a package bundles as it is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Module {
    pub name: String,
    pub version: String,
    /// By path inside the module, with `/` between folders.
    pub files: BTreeMap<String, Arc<[u8]>>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Implementation {
    Class,
    /// A `.schema.mof`, with `Test-TargetResource` and its fellows in this file of the module, if in any.
    Schema {
        script: Option<String>,
    },
    /// The module is not at hand: the type was inferred from a MOF's values.
    #[default]
    Unknown,
}

/// One resource type of a module.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ResourceType {
    /// What users write, such as `Registry`.
    pub friendly_name: String,
    /// What the MOF says, such as `MSFT_RegistryResource`.
    pub class_name: String,
    pub module_name: String,
    pub module_version: String,
    pub implementation: Implementation,
    /// Those that can be set. An embedded instance is a record, and a hashtable is a map.
    pub properties: Vec<Property>,
    /// The class of each embedded instance, or [`UINT64`], [`CHAR16`] or [`DATETIME`], by a path such as
    /// `Bindings.Certificate`.
    pub mof_types: BTreeMap<String, String>,
    /// Properties that only Get reports. They are not among `properties`.
    pub read_only: Vec<String>,
    /// The paths of properties that take a credential. They are not among `properties`.
    pub credentials: Vec<Credential>,
    /// Whether its code can ask for a restart, which the agent never performs. Worth a warning.
    pub may_ask_for_restart: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Credential {
    pub path: String,
    pub is_required: bool,
}

/// Why the agent cannot load the module of this name.
pub fn module_refusal(name: &str) -> Option<Problem> {
    name.eq_ignore_ascii_case("PSDesiredStateConfiguration").then(|| {
        Problem::whole("the agent refuses the resources of the in-box module `PSDesiredStateConfiguration`")
            .with_help(
                "import `PSDscResources`, which has the same resources; for `File`, use the built-in type",
            )
    })
}

/// Whether the agent would hand a resource something else than this value. It reads an empty list as no value,
/// and it joins a list's items with a separator and splits them again, which drops the empty ones.
pub fn agent_alters(value: &Value) -> bool {
    let is_lost = |item: &Value| item.as_str().is_some_and(|text| text.is_empty() || text.contains("$SEP#"));
    match value {
        Value::List(items) => {
            items.is_empty() || items.iter().any(|item| is_lost(item) || agent_alters(item))
        }
        Value::Map(entries) => entries.is_empty() || entries.values().any(agent_alters),
        _ => false,
    }
}

impl ResourceType {
    /// Whether it is compiled code, which only the agent can load.
    pub fn is_native(&self) -> bool {
        self.implementation == Implementation::Schema { script: None }
    }

    /// Why the agent cannot run any instance of this type.
    pub fn refusal(&self, platform: Platform) -> Option<Problem> {
        let name = &self.friendly_name;
        let lower = name.to_ascii_lowercase();
        let bare = lower.trim_start_matches(['x', 'c']);
        let refuse = |why: &str, help: &str| Some(Problem::whole(format!("`{name}` {why}")).with_help(help));
        if let Some(help) = self.successor() {
            refuse("belongs to the retired DSC for Linux, and the agent cannot run it", help)
        } else if bare.starts_with("waitfor") {
            refuse(
                "waits for something else, which the agent does not support",
                "remove it: the agent tries again every 15 minutes",
            )
        } else if matches!(bare, "pendingreboot" | "reboot" | "systemreboot") {
            refuse(
                "restarts the machine, which the agent does not support",
                "restart it by other means, such as Azure Update Manager; a `pwsh` resource with only a \
                 `test` can report that a restart is pending",
            )
        } else if let Some(problem) = module_refusal(&self.module_name) {
            Some(problem)
        } else if platform == Platform::Linux && matches!(self.implementation, Implementation::Schema { .. })
        {
            refuse(
                "is declared by a .schema.mof, and on Linux the agent runs only class-based resources",
                "set `platform = \"windows\"`, or use a built-in, class-based or `pwsh` resource",
            )
        } else {
            let required = self.credentials.iter().find(|it| it.is_required && !it.path.contains('.'))?;
            Some(Problem { property: None, ..self.credential_problem(&required.path) })
        }
    }

    /// Whether it is of DSC for Linux's `nx` modules. `nxtools` has the same names, but as PowerShell classes.
    pub fn is_from_dsc_for_linux(&self) -> bool {
        self.implementation != Implementation::Class
            && (self.class_name.to_ascii_lowercase().starts_with("msft_nx")
                || self.module_name.eq_ignore_ascii_case("nx"))
    }

    /// What to use in place of a resource of DSC for Linux.
    fn successor(&self) -> Option<&'static str> {
        if !self.is_from_dsc_for_linux() {
            return None;
        }
        let class = self.class_name.to_ascii_lowercase();
        Some(match class.trim_start_matches("msft_").trim_end_matches("resource") {
            "nxfile" => "use the built-in type `File`, `Directory` or `Link`",
            "nxfileline" => "use the built-in type `Line`",
            "nxpackage" => "use the built-in type `Package`",
            "nxservice" => "use the built-in type `Service`",
            "nxuser" => "use the built-in type `User`",
            "nxgroup" => "use the built-in type `Group`",
            "nxarchive" => "use the built-in type `Archive`",
            "nxsshauthorizedkeys" => "use the built-in type `AuthorizedKey`",
            "nxenvironment" => "use the built-in type `Setting` or `Line` on /etc/environment",
            "nxscript" => "use the built-in type `Command`, or a `resource` with `sh` bodies",
            _ => "use a built-in type, or a `resource` with `sh`, `bash` or `python` bodies",
        })
    }

    /// Why a name that is not among `properties` cannot be set, when the type does have it.
    pub fn property_refusal(&self, path: &str) -> Option<Problem> {
        let is_it = |name: &str| name.eq_ignore_ascii_case(path);
        if is_it("PsDscRunAsCredential") || self.credentials.iter().any(|it| is_it(&it.path)) {
            Some(self.credential_problem(path))
        } else if is_it("DependsOn") {
            Some(
                Problem::at(path, "`DependsOn` is spelled `depends_on`")
                    .with_help("write `depends_on = [name]`"),
            )
        } else {
            let message =
                || format!("`{path}` of `{}` is read-only: only Get reports it", self.friendly_name);
            self.read_only.iter().any(|name| is_it(name)).then(|| Problem::at(path, message()))
        }
    }

    /// The values that a MOF cannot carry to this type. No message shows a value.
    pub fn problems(&self, properties: &Properties) -> Vec<Problem> {
        let problem = |(name, expr): (&str, &Expr)| {
            if let (Expr::Parameter(_), Some(mof_type @ (CHAR16 | DATETIME))) = (expr, self.mof_type(name)) {
                let message = format!("a policy parameter cannot set `{name}`, which is a {mof_type}");
                return Some(
                    Problem::at(name, message).with_help("Azure can write only a string; use a `param`"),
                );
            }
            let problem = self.value_problem(name, expr.as_value()?)?;
            Some(Problem { property: Some(name.into()), ..problem })
        };
        properties.iter().filter_map(problem).collect()
    }

    pub fn mof_type(&self, path: &str) -> Option<&str> {
        self.mof_types.get(path).map(String::as_str)
    }

    /// The value of the property at `path`, for PowerShell to convert when no MOF parser stands in between.
    pub fn for_powershell(&self, path: &str, value: &Value) -> Value {
        match (value, self.mof_type(path)) {
            (Value::List(items), Some(_)) => {
                Value::list(items.iter().map(|item| self.for_powershell(path, item)))
            }
            (Value::Map(fields), Some(_)) => Value::map(
                fields
                    .iter()
                    .map(|(name, field)| (name, self.for_powershell(&format!("{path}.{name}"), field))),
            ),
            (Value::String(text), Some(DATETIME)) => {
                DateTime::parse(text).map_or_else(|| value.clone(), |it| it.to_powershell().into())
            }
            _ => value.clone(),
        }
    }

    fn value_problem(&self, path: &str, value: &Value) -> Option<Problem> {
        if let Some(refusal) = self.property_refusal(path) {
            return Some(refusal);
        }
        let mof_type = self.mof_type(path);
        match value {
            _ if self.is_native() && agent_alters(value) => Some(
                Problem::whole(format!(
                    "`{path}` holds an empty list or item, which the agent drops, and only the agent can run `{}`",
                    self.friendly_name
                ))
                .with_help("leave it out if that is meant; else use the resource's own way to say \"none\", or a `pwsh` resource"),
            ),
            Value::List(items) => items.iter().find_map(|item| self.value_problem(path, item)),
            Value::Map(fields) if mof_type.is_some() => {
                fields.iter().find_map(|(name, field)| self.value_problem(&format!("{path}.{name}"), field))
            }
            Value::Map(pairs) if pairs.keys().map(|key| key.to_lowercase()).collect::<BTreeSet<_>>().len() < pairs.len() => Some(
                Problem::whole(format!("two keys of `{path}` differ only in letter case"))
                    .with_help("a PowerShell hashtable ignores letter case, so it would take them for one"),
            ),
            Value::Map(pairs) => pairs.iter().find_map(|(key, value)| {
                self.value_problem(path, &key.as_str().into()).or_else(|| self.value_problem(path, value))
            }),
            Value::String(text) if mof_type == Some(CHAR16) => (text.encode_utf16().count() != 1)
                .then(|| Problem::whole(format!("`{path}` is a char16, so it must be one character, up to U+FFFF"))),
            Value::String(text) if mof_type == Some(DATETIME) && DateTime::parse(text).is_none() => Some(
                Problem::whole(format!("`{path}` is a datetime, so it must be a real date and time")).with_help(
                    "write it as \"2024-01-02T03:04:05Z\", or in MOF's form, \"20240102030405.000000+000\"",
                ),
            ),
            Value::String(text) if text.contains('\0') => {
                Some(Problem::whole(format!("`{path}` holds a NUL character, at which a MOF string ends")))
            }
            Value::String(text) if mof_type == Some(UINT64) && text.parse::<u64>().is_err() => {
                Some(Problem::whole(format!("`{path}` must be a whole number from 0 to {}", u64::MAX)))
            }
            _ => None,
        }
    }

    fn credential_problem(&self, path: &str) -> Problem {
        let name = &self.friendly_name;
        Problem::at(
            path,
            format!("`{path}` of `{name}` is a credential, and a package cannot hold one safely"),
        )
        .with_help(
            "leave it out, or use a `pwsh` resource that fetches the secret with the machine's identity",
        )
    }
}

/// DSC ignores letter case in value maps and property names. This gives them the type's spelling, and
/// leaves all else for [`Type::conform`] to judge.
pub fn respell(ty: &Type, value: &Value) -> Value {
    match (ty.required(), value) {
        (Type::Union(_) | Type::Literal(_), Value::String(text)) if ty.conform(value).is_err() => {
            let lower = text.to_lowercase();
            let is_it = |allowed: &Value| allowed.as_str().is_some_and(|word| word.to_lowercase() == lower);
            ty.allowed_values().into_iter().flatten().find(is_it).unwrap_or_else(|| value.clone())
        }
        (Type::List(item), Value::List(items)) => Value::list(items.iter().map(|value| respell(item, value))),
        (Type::Record(fields), Value::Map(entries)) => Value::map(entries.iter().map(|(name, value)| {
            let declared = fields.iter().find(|(field, _)| field.eq_ignore_ascii_case(name));
            // A field that is given in two spellings stays an error.
            match declared.filter(|(field, _)| *field == name || !entries.contains_key(*field)) {
                Some((field, ty)) => (field, respell(ty, value)),
                None => (name, value.clone()),
            }
        })),
        _ => value.clone(),
    }
}
