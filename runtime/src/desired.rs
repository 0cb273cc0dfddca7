//! Finishing a resource on the machine: its late `if`s, `for`s and values.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Deref;

use dscc_model::{
    EvalError, Evaluator, Expr, Late, LateScope, Presence, Properties, Resource, TriggerKind, Value, limits,
};

use crate::{Error, Result};

type Variables = Vec<(String, Value)>;

/// What one resource, or one item of a late `for`, wants. It dereferences to its finished properties.
pub struct Desired<'a> {
    pub resource: &'a Resource,
    /// What a change to another resource has asked of this one. It is cleared once Set succeeds.
    pub triggered: Option<TriggerKind>,
    /// Whether it has a secret value, or works on a file that holds one.
    pub is_secret: bool,
    pub(crate) item_name: Option<String>,
    pub(crate) properties: Cow<'a, Properties>,
    pub(crate) surroundings: &'a dyn Surroundings,
    variables: Variables,
}

/// What a resource may know about the rest of its run.
pub(crate) trait Surroundings: Late {
    fn resources(&self) -> &[Resource];

    /// Every path that a resource of the configuration names, or reads a secret from.
    fn managed_paths(&self) -> Result<std::rc::Rc<BTreeSet<String>>>;
}

impl Deref for Desired<'_> {
    type Target = Properties;

    fn deref(&self) -> &Properties {
        &self.properties
    }
}

impl<'a> Desired<'a> {
    /// A string property that is required or has a default.
    pub fn required(&self, name: &str) -> Result<&str> {
        self.text(name).ok_or_else(|| Error::new(format!("`{name}` has no value")))
    }

    /// The configuration's resources of the same type, unfinished, so that one program can answer for all.
    pub fn peers(&self) -> impl Iterator<Item = &'a Resource> {
        let kind = &self.resource.kind;
        self.surroundings.resources().iter().filter(move |other| other.kind == *kind)
    }

    /// Whether `accept` passes the value in effect; false when there is no `accept`.
    pub fn accepts(&self, actual: &str) -> Result<bool> {
        let Some(accept) = self.expr("accept") else { return Ok(false) };
        match Evaluator::with_variables(self.surroundings, self.variables.clone())
            .accepts(accept, actual.into())
        {
            // `int(actual)` on a word: that is not a value which the condition passes.
            Err(EvalError::Mismatch(_)) => Ok(false),
            verdict => verdict.map_err(|cause| explain("accept", accept, &cause)),
        }
    }

    /// One entry for each item that the resource applies to. An error in one item hides no other.
    pub(crate) fn all(resource: &'a Resource, surroundings: &'a dyn Surroundings) -> Vec<Result<Self>> {
        match items(resource, surroundings) {
            Ok(items) => items.into_iter().map(|item| Self::finish(resource, surroundings, item)).collect(),
            Err(error) => vec![Err(error)],
        }
    }

    fn finish(
        resource: &'a Resource,
        surroundings: &'a dyn Surroundings,
        variables: Variables,
    ) -> Result<Self> {
        let mut evaluator = Evaluator::with_variables(surroundings, variables.clone());
        let item_name = resource.item_name.as_ref().map(|name| {
            evaluator
                .evaluate(name)
                .map(|name| name.to_text())
                .map_err(|cause| explain("its name", name, &cause))
        });
        let item_name = item_name.transpose()?;
        let named =
            |error: Error| item_name.iter().fold(error, |error, name| error.context(format!("[{name}]")));
        let properties = finish_properties(resource, &mut evaluator).map_err(named)?;
        let is_secret = resource.exprs().any(Expr::is_secret);
        Ok(Self { resource, triggered: None, is_secret, item_name, properties, surroundings, variables })
    }
}

fn items(resource: &Resource, late: &dyn Late) -> Result<Vec<Variables>> {
    let mut items = vec![Variables::new()];
    for scope in &resource.scopes {
        let mut inner = Vec::new();
        for variables in items {
            let mut evaluator = Evaluator::with_variables(late, variables.clone());
            match scope {
                LateScope::If(condition) => {
                    let holds =
                        evaluator.holds(condition).map_err(|cause| explain("its `if`", condition, &cause))?;
                    inner.extend(holds.then_some(variables));
                }
                LateScope::For { variable, items } => {
                    let list =
                        evaluator.evaluate(items).map_err(|cause| explain("its `for`", items, &cause))?;
                    let list = list.as_list().ok_or_else(|| Error::new("its `for` was not given a list"))?;
                    if inner.len() + list.len() > limits::ITEMS {
                        return Err(Error::new(format!("its `for` has more than {} items", limits::ITEMS)));
                    }
                    let bind = |item: &Value| [&variables[..], &[(variable.clone(), item.clone())]].concat();
                    inner.extend(list.iter().map(bind));
                }
            }
        }
        items = inner;
    }
    Ok(items)
}

fn finish_properties<'a>(resource: &'a Resource, evaluator: &mut Evaluator) -> Result<Cow<'a, Properties>> {
    let mut properties = Cow::Borrowed(&resource.properties);
    for (name, expr) in resource.properties.iter().filter(|(_, expr)| expr.as_value().is_none()) {
        let Some(declared) = resource.kind.property(name).filter(|declared| !declared.is_condition) else {
            continue;
        };
        let value = evaluator.evaluate(expr).and_then(|value| match (&value, &declared.presence) {
            (Value::Null, Presence::Optional) => Ok(value),
            (Value::Null, Presence::Default(default)) => Ok(default.clone()),
            _ => Ok(declared.ty.conform(&value)?),
        });
        properties.to_mut().insert(name, value.map_err(|cause| explain(&format!("`{name}`"), expr, &cause))?);
    }
    match resource.problems(&properties).into_iter().next() {
        None => Ok(properties),
        Some(_) if resource.exprs().any(Expr::is_secret) && properties_hide_cause(resource, &properties) => {
            Err(Error::new(
                "a secret value does not fit its property; it may end in a line end, which `trim` removes",
            ))
        }
        Some(problem) => Err(Error::new(problem.message)),
    }
}

/// Whether a broken rule is about a secret property, so that its wording might quote the secret.
fn properties_hide_cause(resource: &Resource, properties: &Properties) -> bool {
    let is_secret = |name: &str| resource.properties.expr(name).is_some_and(Expr::is_secret);
    resource.problems(properties).iter().any(|problem| problem.property.as_deref().is_none_or(is_secret))
}

fn explain(subject: &str, expr: &Expr, cause: &EvalError) -> Error {
    if expr.is_secret() && !matches!(cause, EvalError::Unavailable { .. }) {
        return Error::new(format!("cannot work out {subject} from its secret"));
    }
    Error::new(format!("cannot work out {subject}: {cause}"))
}
