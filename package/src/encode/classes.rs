//! The MOF class of each resource type that a configuration uses.

use std::collections::HashMap;

use dscc_model::{Configuration, Kind, Problem, Type};

use super::{Names, WriteError};
use crate::layout::{MODULE_NAME, PREFIX, USER_PREFIX};
use crate::mof;

pub(crate) struct Classes {
    /// In the order of first use.
    pub all: Vec<Class>,
    /// For each resource, a position in `all`.
    pub positions: Vec<usize>,
}

pub(crate) struct Class {
    /// For an imported type, that of the class which stands in for the module's own.
    pub name: String,
    pub kind: Kind,
    /// The MOF names of the properties that can have one, with their positions in the type.
    columns: Vec<(String, usize)>,
}

impl Classes {
    pub fn of(configuration: &Configuration) -> Result<Classes, WriteError> {
        let mut names = Names::for_classes();
        let mut classes =
            Classes { all: Vec::new(), positions: Vec::with_capacity(configuration.resources.len()) };
        let mut by_kind = HashMap::new();
        let mut modules_by_class = HashMap::new();
        for resource in &configuration.resources {
            let kind = &resource.kind;
            let module =
                if let Kind::Imported(imported) = kind { &imported.module_name } else { MODULE_NAME };
            let next = classes.all.len();
            let position =
                *by_kind.entry((std::mem::discriminant(kind), module, kind.name())).or_insert(next);
            classes.positions.push(position);
            if position < next {
                continue;
            }
            let name = match kind {
                Kind::Builtin(_) => format!("{PREFIX}{}", kind.name()),
                _ => names.take(&format!("{USER_PREFIX}{}", kind.name())),
            };
            let class = Class { name, kind: kind.clone(), columns: columns(kind) };
            for (name, module) in [(class.name.as_str(), MODULE_NAME), (class.own_name(), module)] {
                if let Some(other) =
                    modules_by_class.insert(name.to_lowercase(), module).filter(|it| *it != module)
                {
                    let message = format!("the modules `{other}` and `{module}` both have a class `{name}`");
                    let problem = Problem::whole(message).with_help("use it from only one of them");
                    return Err(WriteError::at_resource(configuration, &resource.id, problem));
                }
            }
            classes.all.push(class);
        }
        Ok(classes)
    }
}

impl Class {
    /// The name under which the index lists the type.
    pub fn own_name(&self) -> &str {
        if let Kind::Imported(imported) = &self.kind { &imported.class_name } else { &self.name }
    }

    pub fn column(&self, property: &str) -> Option<&str> {
        self.columns.iter().map(|(name, _)| name.as_str()).find(|name| name[USER_PREFIX.len()..] == *property)
    }

    /// The columns of the properties that can be strings.
    pub fn text_columns(&self) -> impl Iterator<Item = &str> {
        let texts =
            self.columns.iter().filter(|(_, position)| can_be_text(&self.kind.properties()[*position].ty));
        texts.map(|(name, _)| name.as_str())
    }
}

fn columns(kind: &Kind) -> Vec<(String, usize)> {
    let mut columns: Vec<(String, usize)> = Vec::new();
    for (position, property) in kind.properties().iter().enumerate() {
        let name = format!("{USER_PREFIX}{}", property.name);
        let is_free = !columns.iter().any(|(other, _)| other.eq_ignore_ascii_case(&name));
        // Leaves room for the properties that every instance has.
        if mof::is_identifier(&name) && is_free && columns.len() < mof::MAX_PROPERTIES / 2 {
            columns.push((name, position));
        }
    }
    columns
}

fn can_be_text(ty: &Type) -> bool {
    match ty.required() {
        Type::Union(members) => members.iter().any(can_be_text),
        Type::Literal(value) => value.as_str().is_some(),
        Type::Int(..) | Type::Float | Type::Bool => false,
        Type::List(_) | Type::Set(_) | Type::Map(_) | Type::Record(_) => false,
        _ => true,
    }
}
