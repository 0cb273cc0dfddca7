//! Assignments that would undo each other's changes on one machine.

use std::collections::HashMap;

use dscc_model::azure::Scope;
use dscc_model::{Claimant, Evaluator, Late, NothingLate, Resource, Source, Value, conflicts};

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
    let assigned = Assigned(&binding.typed_parameters);
    let mut decided = Vec::new();
    for resource in &binding.package.configuration().resources {
        for item in resource.finish(&mut Evaluator::new(&assigned)) {
            let scopes = item.undecided().cloned().collect();
            decided.push(Resource { scopes, properties: item.properties.into_owned(), ..resource.clone() });
        }
    }
    decided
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
