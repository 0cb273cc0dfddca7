//! What the agent would refuse, or would run wrongly, found before anything is written.

use std::collections::HashMap;

use dscc_model::{Configuration, Expr, Kind, Parameter, Platform, Problem, Resource, Site, Value, dsc};

use super::{WriteError, needs_engine, quoted};
use crate::mof;
use crate::powershell::{self, MODULE_NAME, bound_parameter, runs_in_powershell};

pub(super) fn check(configuration: &Configuration) -> Result<(), WriteError> {
    let name = &configuration.name;
    if let Some(problem) = name_problem(name).or_else(|| modules_problem(configuration)) {
        return Err(WriteError::refused(Site::Configuration { name: name.clone() }, problem));
    }
    let mut identities = HashMap::new();
    for resource in &configuration.resources {
        let problem = resource_problem(configuration, resource).or_else(|| {
            let earlier = identities.insert(identity(configuration, resource)?, &resource.id)?;
            let (later, earlier) = (quoted(&resource.id), quoted(earlier));
            let message = format!("{later} has the same keys as {earlier}, and the agent refuses that");
            Some(Problem::whole(message).with_help("merge the two into one instance"))
        });
        if let Some(problem) = problem {
            return Err(WriteError::at_resource(configuration, &resource.id, problem));
        }
    }
    for parameter in &configuration.parameters {
        if let Some(problem) = parameter_problem(configuration, parameter) {
            let site = Site::Parameter { configuration: name.clone(), name: parameter.name.clone() };
            return Err(WriteError::refused(site, problem));
        }
    }
    Ok(())
}

fn name_problem(name: &str) -> Option<Problem> {
    let message =
        || format!("{} cannot name a package: use only ASCII letters, digits and `_`", quoted(name));
    (!mof::is_identifier(name)).then(|| Problem::whole(message()))
}

fn modules_problem(configuration: &Configuration) -> Option<Problem> {
    let mut versions = HashMap::new();
    configuration.modules.iter().find_map(|module| {
        let dsc::Module { name, version, .. } = &**module;
        if name.eq_ignore_ascii_case(MODULE_NAME) {
            return Some(Problem::whole(format!("`{MODULE_NAME}` is the name of dscc's own module")));
        }
        dsc::module_refusal(name).or_else(|| {
            let other = versions.insert(name.to_lowercase(), version)?;
            let message = format!("the module `{name}` is here twice, as {other} and {version}");
            Some(
                Problem::whole(message)
                    .with_help("a package holds one version of each module: import only one"),
            )
        })
    })
}

fn resource_problem(configuration: &Configuration, resource: &Resource) -> Option<Problem> {
    let kind = resource.kind.name();
    if resource.kind.runs_in_engine() {
        let message = || format!("`{kind}` needs the Linux engine, so it cannot run on Windows");
        let problem = || Problem::whole(message()).with_help("use an imported module or a `pwsh` resource");
        return (configuration.platform == Platform::Windows).then(problem);
    }
    let is_dated = resource.waiver.as_ref().is_some_and(|waiver| waiver.until.is_some());
    if is_dated || !resource.scopes.is_empty() || !resource.triggers.is_empty() {
        return Some(Problem::whole(format!(
            "`{kind}` runs without the engine, so it cannot have a late `if` or `for`, a trigger, or a waiver's `until`"
        )));
    }
    let is_late = |expr: &Expr| expr.as_value().is_none() && bound_parameter(configuration, expr).is_none();
    if let Some((name, _)) = resource.properties.iter().find(|(_, expr)| is_late(expr)) {
        let message =
            format!("`{kind}` runs without the engine, so `{name}` must be known or a whole `policy param`");
        return Some(Problem::at(name, message));
    }
    match &resource.kind {
        Kind::Imported(imported) => imported_problem(configuration, resource, imported),
        _ => resource
            .kind
            .properties()
            .iter()
            .find_map(|property| powershell::name_problem(kind, &property.name)),
    }
}

fn imported_problem(
    configuration: &Configuration,
    resource: &Resource,
    of_type: &dsc::ResourceType,
) -> Option<Problem> {
    let dsc::ResourceType { module_name, module_version, .. } = of_type;
    let is_bundled =
        configuration.modules.iter().any(|it| it.name == *module_name && it.version == *module_version);
    let missing =
        || Problem::whole(format!("the module `{module_name}` {module_version} is not among those imported"));
    of_type
        .refusal(configuration.platform)
        .or_else(|| of_type.problems(&resource.properties).into_iter().next())
        .or_else(|| (!is_bundled).then(missing))
}

/// What the agent compares to tell two instances of an imported class apart.
fn identity(configuration: &Configuration, resource: &Resource) -> Option<Vec<String>> {
    let Kind::Imported(of_type) = &resource.kind else { return None };
    let keys = of_type.properties.iter().filter(|property| property.is_key).map(|key| {
        let expr = resource.properties.expr(&key.name)?;
        let value = expr.as_value().or_else(|| bound_parameter(configuration, expr)?.default.as_ref());
        Some(value?.to_text().to_lowercase())
    });
    let identity: Vec<_> =
        std::iter::once(Some(of_type.class_name.clone())).chain(keys).collect::<Option<_>>()?;
    (identity.len() > 1 && runs_in_powershell(resource)).then_some(identity)
}

/// Azure binds a parameter to exactly one property: that of its own instance, or one outside the engine.
fn parameter_problem(configuration: &Configuration, parameter: &Parameter) -> Option<Problem> {
    let name = &parameter.name;
    let uses = |resource: &Resource| resource.exprs().filter(|expr| expr.uses_parameter(name)).count();
    let direct: usize = configuration.resources.iter().filter(|it| runs_in_powershell(it)).map(uses).sum();
    if direct == 0 {
        let message = || format!("the `policy param` `{name}` reaches no resource that runs");
        return (!needs_engine(configuration)).then(|| Problem::whole(message()));
    }
    if direct > 1 || configuration.resources.iter().any(|it| it.kind.runs_in_engine() && uses(it) > 0) {
        let message = format!(
            "`{name}` is bound straight to an imported or `pwsh` resource, so it can have no other use"
        );
        return Some(Problem::whole(message).with_help("declare one `policy param` for each use"));
    }
    let has_default = parameter.default.as_ref().and_then(Value::as_str).is_some_and(mof::can_carry);
    let message = || {
        format!("`{name}` is bound straight to an imported or `pwsh` resource, so it needs a string default")
    };
    (!has_default).then(|| Problem::whole(message()))
}
