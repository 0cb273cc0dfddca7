//! Reading a block's values while collecting every problem, and the rules that both blocks share.

use super::{Scope, ScopeKind, limits, region};
use crate::{Presence, Problem, Properties, Property, Type, Value};

pub struct Fields {
    values: Properties,
    problems: Vec<Problem>,
}

impl Fields {
    pub fn new(given: &Properties, declared: &[Property]) -> Self {
        let mut values = given.clone();
        values.fill_defaults(declared);
        let problem = |Property { name, presence, .. }: &Property| {
            if values.is_late(name) {
                return Some(Problem::at(name, format!("`{name}` must be known when the project is built")));
            }
            (*presence == Presence::Required && !values.has(name))
                .then(|| Problem::whole(format!("`{name}` is missing")))
        };
        let problems = declared.iter().filter_map(problem).collect();
        Self { values, problems }
    }

    /// `None` when the property is left out, or when `check` refuses it.
    pub fn value<T>(&mut self, name: &str, check: impl FnOnce(&Value) -> Result<T, String>) -> Option<T> {
        check(self.values.value(name)?).map_err(|message| self.report(Problem::at(name, message))).ok()
    }

    pub fn text<T>(&mut self, name: &str, check: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        self.value(name, |value| check(value.as_str().unwrap_or_default()))
    }

    pub fn report(&mut self, problem: Problem) {
        self.problems.push(problem);
    }

    pub fn finish<T>(self, build: impl FnOnce(&Properties) -> Option<T>) -> Result<T, Vec<Problem>> {
        if !self.problems.is_empty() {
            return Err(self.problems);
        }
        build(&self.values).ok_or_else(|| vec![Problem::whole("a property has a value of the wrong type")])
    }
}

pub fn remediation_limit() -> Property {
    let ty = Type::Int(1, limits::REMEDIATED_MACHINES.into());
    Property::optional("remediation_limit", ty, "The most machines that one remediation task takes on.")
}

pub fn field<'a>(record: &'a Value, name: &str) -> Option<&'a Value> {
    record.as_map()?.get(name).filter(|value| !value.is_null())
}

pub fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_list().unwrap_or_default().iter().filter_map(Value::as_str)
}

/// A scope that is no narrower than `narrowest`.
pub fn scope(text: &str, narrowest: ScopeKind) -> Result<Scope, String> {
    let scope = Scope::parse(text).map_err(|error| error.to_string())?;
    if scope.kind() > narrowest {
        return Err(format!(
            "`{scope}` is a {}, but this must be a {narrowest} or something above one",
            scope.kind()
        ));
    }
    Ok(scope)
}

pub fn resource(text: &str, resource_type: &str) -> Result<Scope, String> {
    match Scope::parse(text) {
        Ok(id) if id.is_a(resource_type) => Ok(id),
        _ => Err(format!(
            "expected an id like `/subscriptions/ID/resourceGroups/GROUP/providers/{resource_type}/NAME`, found {text:?}"
        )),
    }
}

pub fn location(text: &str) -> Result<String, String> {
    let location = region(text);
    if !(1..=limits::NAME).contains(&location.len()) || !location.chars().all(|c| c.is_ascii_alphanumeric()) {
        return Err(format!("{text:?} is not the name of a region, such as \"uksouth\""));
    }
    Ok(location)
}

pub fn within<'a>(what: &str, text: &'a str, limit: usize) -> Result<&'a str, String> {
    match text.chars().count() {
        length if length > limit => {
            Err(format!("{what} may have {limit} characters at most, and this has {length}"))
        }
        _ => Ok(text),
    }
}

pub fn at_most(what: &str, count: usize, limit: usize) -> Result<(), String> {
    if count > limit {
        Err(format!("Azure allows {limit} {what} at most, and here are {count}"))
    } else {
        Ok(())
    }
}
