//! How a resource outside the engine is described to `Runner.ps1`. Paths start at the `Modules` folder.

use std::collections::BTreeMap;

use dscc_model::dsc::{self, Implementation};
use dscc_model::{Configuration, Kind, Properties, Resource, ScriptType, Value, text};

use super::{MODULE_NAME, runs_in_powershell};

/// Why a resource cannot be run by calling its code directly.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CannotRun {
    #[error("the module `{module}` {version} is not at hand, or does not declare this resource")]
    NoModule { module: String, version: String },
    #[error("its module has no script for it; a native resource can be loaded only by the agent")]
    Native,
    #[error("it takes embedded CIM instances, which only the agent can make")]
    Embedded,
    #[error("the value of `{property}` is not known")]
    Late { property: String },
    #[error("{message}")]
    Refused { message: String },
}

type Description = BTreeMap<String, Value>;

/// One line of JSON that describes a `pwsh` or imported resource with these finished properties.
pub fn request(resource: &Resource, properties: &Properties) -> Result<String, CannotRun> {
    let mut description = match &resource.kind {
        Kind::Script(script) => describe_script(script),
        Kind::Imported(imported) => describe_imported(resource, imported, properties)?,
        Kind::Builtin(_) => return Err(CannotRun::Refused { message: "it runs in the engine".into() }),
    };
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

/// What the last instance tests again. Only the agent knows a bound value, so its user is left out.
pub(super) fn rechecks(configuration: &Configuration) -> Option<String> {
    let outside = configuration.resources.iter().filter(|resource| runs_in_powershell(resource));
    let requests: Vec<_> =
        outside.filter_map(|resource| request(resource, &resource.properties).ok()).collect();
    (configuration.can_set() && !requests.is_empty()).then(|| format!("[\n{}\n]\n", requests.join(",\n")))
}

pub(super) fn script_json(script: &ScriptType) -> String {
    json(describe_script(script))
}

/// Each body's verb, path and text.
pub(super) fn bodies(script: &ScriptType) -> impl Iterator<Item = (&'static str, String, &str)> {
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

fn describe_script(script: &ScriptType) -> Description {
    let paths = bodies(script).map(|(verb, path, _)| (verb, path.into()));
    describe("script", script.timeout, paths)
}

fn describe_imported(
    resource: &Resource,
    of_type: &dsc::ResourceType,
    properties: &Properties,
) -> Result<Description, CannotRun> {
    let dsc::ResourceType { module_name, module_version, class_name, .. } = of_type;
    if let Some(problem) = of_type.problems(properties).into_iter().next() {
        return Err(CannotRun::Refused { message: problem.message });
    }
    let is_embedded =
        |value: &Value| value.as_list().and_then(<[_]>::first).unwrap_or(value).as_map().is_some();
    let (style, file) = match &of_type.implementation {
        Implementation::Class => ("class", format!("{module_name}.psd1")),
        Implementation::Schema { .. }
            if properties.iter().filter_map(|(_, it)| it.as_value()).any(is_embedded) =>
        {
            return Err(CannotRun::Embedded);
        }
        Implementation::Schema { script } => ("functions", script.clone().ok_or(CannotRun::Native)?),
        Implementation::Unknown => {
            return Err(CannotRun::NoModule { module: module_name.clone(), version: module_version.clone() });
        }
    };
    let parts = [("module", format!("{module_name}/{file}").into()), ("class", class_name.as_str().into())];
    Ok(describe(style, resource.time_limit(), parts))
}

fn describe(
    style: &str,
    limit: std::time::Duration,
    parts: impl IntoIterator<Item = (&'static str, Value)>,
) -> Description {
    let milliseconds = i32::try_from(limit.as_millis()).unwrap_or(i32::MAX);
    let common = [("style", style.into()), ("milliseconds", Value::Int(milliseconds.into()))];
    common.into_iter().chain(parts).map(|(name, value)| (name.into(), value)).collect()
}

fn json(description: Description) -> String {
    serde_json::to_string(&Value::Map(description.into())).expect("values have only string keys")
}
