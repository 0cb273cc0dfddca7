//! How a `pwsh` or imported resource is described to `Runner.ps1`. Paths start at the `Modules` folder.

use std::collections::BTreeMap;
use std::time::Duration;

use dscc_model::dsc::{self, Implementation};
use dscc_model::{Kind, Properties, Resource, ScriptType, Value, text};

use crate::layout::MODULE_NAME;
use crate::wire;

/// Why a resource cannot be run by calling its code directly.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CannotRun {
    #[error("the module `{module}` {version} is not at hand, or does not declare this resource")]
    NoModule { module: String, version: String },
    #[error("its module has no script for it; a native resource can be loaded only by the agent")]
    Native,
    #[error("the value of `{property}` is not known")]
    Late { property: String },
    #[error("{message}")]
    Refused { message: String },
}

type Description = BTreeMap<String, Value>;

/// One line of JSON that describes a `pwsh` or imported resource with these finished properties.
pub fn request(resource: &Resource, properties: &Properties) -> Result<String, CannotRun> {
    if let Kind::Imported(of_type) = &resource.kind
        && let Some(problem) = of_type.problems(properties).into_iter().next()
    {
        return Err(CannotRun::Refused { message: problem.message });
    }
    let mut description = describe(&resource.kind)?;
    let known = properties.iter().map(|(name, expr)| {
        let value = expr.as_value().ok_or_else(|| CannotRun::Late { property: name.into() })?;
        Ok::<_, CannotRun>(match &resource.kind {
            Kind::Imported(imported) => (name, imported.for_powershell(name, value)),
            _ => (name, value.clone()),
        })
    });
    description.insert("properties".into(), Value::map(known.collect::<Result<Vec<_>, _>>()?));
    description.insert("id".into(), resource.id.as_str().into());
    Ok(json(description))
}

/// Each body's verb, path and text.
pub(crate) fn bodies(script: &ScriptType) -> impl Iterator<Item = (&'static str, String, &str)> {
    [("get", &script.get), ("test", &script.test), ("set", &script.set)].into_iter().filter_map(
        |(verb, body)| {
            let text = body.as_ref()?.text.as_str();
            Some((
                verb,
                format!("{MODULE_NAME}/scripts/{verb}-{}.ps1", &text::sha256(text.as_bytes())[..24]),
                text,
            ))
        },
    )
}

/// What every instance of a type has in common.
pub(crate) fn describe(kind: &Kind) -> Result<Description, CannotRun> {
    match kind {
        Kind::Script(script) => Ok(description(
            "script",
            script.timeout,
            bodies(script).map(|(verb, path, _)| (verb, path.into())),
        )),
        Kind::Imported(of_type) => describe_imported(of_type),
        Kind::Builtin(_) => Err(CannotRun::Refused { message: "it runs in the engine".into() }),
    }
}

fn describe_imported(of_type: &dsc::ResourceType) -> Result<Description, CannotRun> {
    let dsc::ResourceType { module_name, module_version, class_name, mof_types, .. } = of_type;
    let (style, file) = match &of_type.implementation {
        Implementation::Class => ("class", format!("{module_name}.psd1")),
        Implementation::Schema { script } => ("functions", script.clone().ok_or(CannotRun::Native)?),
        Implementation::Unknown => {
            return Err(CannotRun::NoModule { module: module_name.clone(), version: module_version.clone() });
        }
    };
    let parts = [
        ("module", format!("{module_name}/{file}").into()),
        ("class", class_name.as_str().into()),
        ("embedded", Value::map(mof_types.iter().map(|(path, class)| (path, class.as_str().into())))),
    ];
    Ok(description(style, dsc::TIMEOUT, parts))
}

fn description(
    style: &str,
    limit: Duration,
    parts: impl IntoIterator<Item = (&'static str, Value)>,
) -> Description {
    let milliseconds = i32::try_from(limit.as_millis()).unwrap_or(i32::MAX);
    let common = [("style", style.into()), ("milliseconds", Value::Int(milliseconds.into()))];
    common.into_iter().chain(parts).map(|(name, value)| (name.into(), value)).collect()
}

pub(crate) fn json(description: Description) -> String {
    let value = wire::Value::from(&Value::Map(description.into()));
    serde_json::to_string(&value).expect("values have only string keys")
}
