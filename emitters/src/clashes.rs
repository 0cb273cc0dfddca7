//! Assignments that would undo each other's changes on one machine.

use std::collections::HashMap;

use dscc_model::azure::Scope;
use dscc_model::{
    Claimant, Evaluator, Expr, Late, LateScope, NothingLate, Resource, Source, Value, conflicts,
};

use crate::error::in_assignment;
use crate::{Binding, Desired, Error, ErrorKind};

/// How two assignments disagree: a resource of each, and about what.
type Disagreement = (String, String, String);

impl Desired {
    /// Each pair of assignments that change machines, can select the same one, and want different things of it.
    ///
    /// `contains(group, scope)` says whether a scope lies below a management group.
    pub fn clashes(&self, contains: &dyn Fn(&Scope, &Scope) -> bool) -> Vec<Error> {
        // Many assignments share a package and its parameters, and those need comparing only once.
        let mut variants = HashMap::new();
        let mut enforcing: Vec<(&Binding, usize)> = Vec::new();
        for binding in self.bindings.iter().filter(|binding| binding.mode.enforces()) {
            let next = variants.len();
            enforcing.push((
                binding,
                *variants.entry((&binding.package_hash, &binding.parameters)).or_insert(next),
            ));
        }
        let mut compared: HashMap<(usize, usize), Option<Disagreement>> = HashMap::new();
        let mut errors = Vec::new();
        for (index, (second, variant)) in enforcing.iter().enumerate() {
            let rivals = enforcing[..index].iter().filter(|(_, other)| other != variant);
            for (first, other) in
                rivals.filter(|(first, _)| first.selector.can_overlap(&second.selector, contains))
            {
                let found = compared.entry((*other, *variant)).or_insert_with(|| disagreement(first, second));
                if let Some((first_resource, second_resource, about)) = found.clone() {
                    let site = in_assignment(&second.name, None);
                    let (first, second) = (first.name.clone(), second.name.clone());
                    errors.push(
                        ErrorKind::Clash { first, second, first_resource, second_resource, about }.at(site),
                    );
                    break;
                }
            }
        }
        errors
    }
}

fn disagreement(first: &Binding, second: &Binding) -> Option<Disagreement> {
    let mut all = resources(first);
    let boundary = all.len();
    all.extend(resources(second));
    let found = conflicts(Claimant::all(&all));
    let conflict = found.iter().find(|it| it.first.index < boundary && it.second.index >= boundary)?;
    Some((all[conflict.first.index].id.clone(), all[conflict.second.index].id.clone(), conflict.to_string()))
}

/// The package's resources, with all that the assignment's parameters decide filled in.
fn resources(binding: &Binding) -> Vec<Resource> {
    let mut decided = Vec::new();
    for resource in &binding.package.configuration().resources {
        let mut instances = vec![(Vec::new(), Vec::new())];
        for scope in &resource.scopes {
            instances = instances.into_iter().flat_map(|instance| enter(scope, instance, binding)).collect();
        }
        for (variables, scopes) in instances {
            let mut instance = Resource { scopes, ..resource.clone() };
            for (name, expr) in resource.properties.iter().filter(|(_, expr)| expr.as_value().is_none()) {
                let property = resource.kind.property(name).filter(|property| !property.is_condition);
                let value = property.and_then(|it| it.ty.conform(&evaluate(expr, &variables, binding)?).ok());
                value.into_iter().for_each(|value| instance.properties.insert(name, value));
            }
            decided.push(instance);
        }
    }
    decided
}

/// The loop variables of one instance, and the scopes around it that only a machine can decide.
type Instance = (Vec<(String, Value)>, Vec<LateScope>);

fn enter(scope: &LateScope, (variables, mut undecided): Instance, binding: &Binding) -> Vec<Instance> {
    let (LateScope::If(expr) | LateScope::For { items: expr, .. }) = scope;
    match (scope, evaluate(expr, &variables, binding)) {
        (LateScope::If(_), Some(Value::Bool(holds))) => {
            holds.then_some((variables, undecided)).into_iter().collect()
        }
        (LateScope::For { variable, .. }, Some(Value::List(items))) => {
            let with = |item: &Value| [&variables[..], &[(variable.clone(), item.clone())]].concat();
            items.iter().map(|item| (with(item), undecided.clone())).collect()
        }
        _ => {
            undecided.push(scope.clone());
            vec![(variables, undecided)]
        }
    }
}

fn evaluate(expr: &Expr, variables: &[(String, Value)], binding: &Binding) -> Option<Value> {
    Evaluator::with_variables(&Assigned(&binding.typed_parameters), variables.to_vec()).evaluate(expr).ok()
}

struct Assigned<'a>(&'a [(String, Value)]);

impl Late for Assigned<'_> {
    fn parameter(&self, name: &str) -> Result<Value, String> {
        let found = self.0.iter().find(|(declared, _)| declared == name);
        found.map_or_else(|| NothingLate.parameter(name), |(_, value)| Ok(value.clone()))
    }

    fn read(&self, source: Source, argument: Option<&str>) -> Result<Value, String> {
        NothingLate.read(source, argument)
    }
}
