//! Policy parameters: from typed values to the strings that Azure carries.

use dscc_model::azure::{Assignment, PackageRef, limits};
use dscc_model::{Parameter, Site, Value, text};
use dscc_package::Package;
use serde_json::{Value as Json, json};

use crate::error::in_assignment;
use crate::expression::{is_bracketed, literal};
use crate::{Error, ErrorKind};

pub const INCLUDE_ARC: &str = "IncludeArcMachines";
pub const AUTO_REMEDIATION: &str = "EnableAutoRemediation";

/// A policy parameter, with the value that one assignment gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    pub name: String,
    /// `<ResourceID>;<Property>` in the package.
    pub target: String,
    pub value: String,
    pub typed: Value,
    declared: Parameter,
}

impl Bound {
    pub fn declaration(&self) -> Json {
        let Parameter { name, ty, default, description } = &self.declared;
        let description = description.clone().unwrap_or_else(|| format!("Type: {ty}"));
        let mut declaration =
            json!({ "type": "String", "metadata": { "displayName": name, "description": description } });
        if let Some(default) = default {
            declaration["defaultValue"] = literal(&carried(default)).into();
        }
        let allowed: Vec<String> = ty.allowed_values().unwrap_or_default().iter().map(carried).collect();
        // Whether Azure unescapes such a list is not documented, and the engine checks the value anyway.
        if !allowed.is_empty() && !allowed.iter().any(|value| is_bracketed(value)) {
            declaration["allowedValues"] = allowed.into();
        }
        declaration
    }
}

/// A space before a JSON list means nothing to JSON, and keeps Azure from taking the list for an expression.
fn carried(value: &Value) -> String {
    if value.as_list().is_some() { format!(" {}", value.to_text()) } else { value.to_text() }
}

/// Gives each parameter of the package its value. `standard` is how many parameters the definition has besides.
pub fn bind(
    assignment: &Assignment,
    package: &Package,
    standard: usize,
    errors: &mut Vec<Error>,
) -> Vec<Bound> {
    let configuration = package.configuration();
    let declared = &configuration.parameters;
    let values = || in_assignment(&assignment.name, Some("parameters"));
    let declaration = |name: &str| match assignment.package {
        PackageRef::Configuration(_) => {
            Site::Parameter { configuration: configuration.name.clone(), name: name.into() }
        }
        PackageRef::Released(_) => in_assignment(&assignment.name, Some("configuration")),
    };

    for name in assignment.parameters.keys().filter(|name| !declared.iter().any(|it| it.name == **name)) {
        let suggestion = text::closest(name, declared.iter().map(|it| &*it.name)).map(str::to_owned);
        let configuration = configuration.name.clone();
        errors
            .push(ErrorKind::UnknownParameter { configuration, name: name.clone(), suggestion }.at(values()));
    }
    let room = limits::PARAMETERS - standard;
    if let Some(first_too_many) = declared.get(room) {
        let (configuration, found) = (configuration.name.clone(), declared.len());
        let kind = ErrorKind::TooManyParameters { configuration, found, room, limit: limits::PARAMETERS };
        errors.push(kind.at(declaration(&first_too_many.name)));
        return Vec::new();
    }

    let mut bound = Vec::new();
    for (index, (parameter, target)) in declared.iter().zip(package.parameter_targets()).enumerate() {
        let Parameter { name, description, .. } = parameter;
        let mut taken =
            [INCLUDE_ARC, AUTO_REMEDIATION].into_iter().chain(declared[..index].iter().map(|it| &*it.name));
        let clash = taken.find(|other| other.eq_ignore_ascii_case(name));
        let problems = [
            clash.map(|other| ErrorKind::ParameterNameTaken { name: name.clone(), other: other.into() }),
            ErrorKind::too_long("a parameter's name", name, limits::DISPLAY_NAME),
            description.as_ref().and_then(|text| {
                ErrorKind::too_long(format!("the comment on `{name}`"), text, limits::METADATA)
            }),
        ];
        errors.extend(problems.into_iter().flatten().map(|kind| kind.at(declaration(name))));
        match value(parameter, assignment, &configuration.name) {
            Ok(typed) => bound.push(Bound {
                name: name.clone(),
                target: target.target.clone(),
                value: carried(&typed),
                typed,
                declared: parameter.clone(),
            }),
            Err(kind) => errors.push(kind.at(values())),
        }
    }

    // `parameterHash` depends on the order of the pairs, which the service takes from an object in the
    // metadata. Sorted, they are still in the rule's order after a tool has rewritten that JSON.
    bound.sort_by(|a, b| a.name.cmp(&b.name));

    // The rule takes the base64 of all the pairs, and a rule that fails denies every change to the machine.
    let found = bound.iter().map(|it| it.target.len() + it.value.len() + "=,".len()).sum::<usize>();
    let limit = limits::FUNCTION_RESULT / 4 * 3;
    if found > limit {
        let what = "the text of this assignment's parameters".into();
        errors.push(ErrorKind::TooLarge { what, found, unit: "bytes", limit }.at(values()));
    }
    bound
}

fn value(parameter: &Parameter, assignment: &Assignment, configuration: &str) -> Result<Value, ErrorKind> {
    let name = parameter.name.clone();
    let Some(given) = assignment.parameters.get(&name).or(parameter.default.as_ref()) else {
        let missing = ErrorKind::MissingParameter { configuration: configuration.into(), name };
        return parameter.ty.conform(&Value::Null).map_err(|_| missing);
    };
    match parameter.ty.conform(given) {
        Ok(value) if parameter.ty.parse(&carried(&value)).as_ref() == Ok(&value) => Ok(value),
        Ok(_) => Err(ErrorKind::NotText { name }),
        Err(mismatch) => Err(ErrorKind::WrongParameter { name, mismatch }),
    }
}
