//! What a package can do without the engine.

use dscc_model::{Configuration, Expr, Kind, Parameter, Problem, Resource, Site, Type, Value, dsc};

use super::WriteError;
use crate::mof;

/// Whether Azure can write a parameter's text straight into a property of this type.
pub fn takes_bound_text(ty: &Type) -> bool {
    match ty.allowed_values() {
        Some(values) => values.iter().all(|value| value.as_str().is_some()),
        None => *ty == Type::String,
    }
}

/// The parameter that is the whole of this expression.
pub(super) fn bound_parameter<'a>(configuration: &'a Configuration, expr: &Expr) -> Option<&'a Parameter> {
    let Expr::Parameter(name) = expr else { return None };
    configuration.parameters.iter().find(|parameter| parameter.name == *name)
}

/// The type, if the agent itself is to call this resource. A class of ours calls one whose values would be altered
/// on their way, and one with a bound value, which the last instance could not test again.
pub(super) fn called_by_the_agent<'a>(
    configuration: &Configuration,
    resource: &'a Resource,
) -> Option<&'a dsc::ResourceType> {
    let Kind::Imported(of_type) = &resource.kind else { return None };
    let may_be_rewritten = !configuration.parameters.is_empty();
    let is_altered = |value| dsc::agent_alters(value) || (may_be_rewritten && rewriting_alters(value));
    let arrives_whole = |expr: &'a Expr| expr.as_value().is_some_and(|value| !is_altered(value));
    let only_the_agent_can = of_type.is_native() || of_type.implementation == dsc::Implementation::Unknown;
    let is_direct = only_the_agent_can || resource.properties.iter().all(|(_, expr)| arrives_whole(expr));
    (is_direct && resource.waiver.is_none()).then_some(of_type)
}

/// To bind a parameter, Microsoft's cmdlets write the MOF again with each value as one string. A list then has one
/// item, and PowerShell takes `"False"` for true.
fn rewriting_alters(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(char::is_control),
        Value::List(items) => items.len() > 1 || items.iter().any(rewriting_alters),
        Value::Bool(false) | Value::Map(_) => true,
        _ => false,
    }
}

/// The first thing in a configuration that needs the engine, worded for a platform that has none.
pub(super) fn obstacle(configuration: &Configuration) -> Option<WriteError> {
    for resource in &configuration.resources {
        if let Some(problem) = resource_obstacle(configuration, resource) {
            return Some(WriteError::at_resource(configuration, &resource.id, problem));
        }
    }
    let name = || configuration.name.clone();
    for parameter in &configuration.parameters {
        if let Some(problem) = parameter_obstacle(configuration, parameter) {
            let site = Site::Parameter { configuration: name(), name: parameter.name.clone() };
            return Some(WriteError::refused(site, problem));
        }
    }
    configuration.rows?;
    let problem =
        Problem::whole("`rows` needs the Linux engine; a Windows package has a row for each resource");
    Some(WriteError::refused(Site::Configuration { name: name() }, problem))
}

fn resource_obstacle(configuration: &Configuration, resource: &Resource) -> Option<Problem> {
    let kind = resource.kind.name();
    if resource.kind.runs_in_engine() {
        let message = format!("`{kind}` needs the Linux engine, so it cannot run on Windows");
        return Some(Problem::whole(message).with_help("use an imported module or a `pwsh` resource"));
    }
    let is_dated = resource.waiver.as_ref().is_some_and(|waiver| waiver.until.is_some());
    if is_dated || !resource.scopes.is_empty() || !resource.triggers.is_empty() {
        return Some(Problem::whole(format!(
            "Windows has no engine, so `{kind}` cannot have a late `if` or `for`, a trigger, or a waiver's `until`"
        )));
    }
    let (name, _) = resource.properties.iter().find(|(name, expr)| {
        let is_text = || resource.kind.property(name).is_some_and(|it| takes_bound_text(&it.ty));
        let is_bound =
            || bound_parameter(configuration, expr).is_some() && is_text() && mof::is_identifier(name);
        expr.as_value().is_none() && !is_bound()
    })?;
    let message = format!(
        "Windows has no engine, so `{name}` must be known, or a string that is a whole `policy param`"
    );
    Some(Problem::at(name, message))
}

/// Azure binds a parameter to exactly one property.
fn parameter_obstacle(configuration: &Configuration, parameter: &Parameter) -> Option<Problem> {
    let name = &parameter.name;
    let running = configuration.resources.iter().filter(|resource| resource.waiver.is_none());
    let has_default = parameter.default.as_ref().and_then(Value::as_str).is_some_and(mof::can_carry);
    let bound = format!("Windows has no engine, so `{name}` is bound straight to one property");
    match running.flat_map(Resource::exprs).filter(|expr| expr.uses_parameter(name)).count() {
        0 => Some(Problem::whole(format!("the `policy param` `{name}` reaches no resource that runs"))),
        1 if has_default => None,
        1 => Some(Problem::whole(format!("{bound}, and needs a string default"))),
        _ => Some(
            Problem::whole(format!("{bound}, and can have no other use"))
                .with_help("declare one `policy param` for each use"),
        ),
    }
}
