//! The items whose `if` has stopped holding because they were applied, as in "only if it is missing".
//!
//! A marker is a file that an `if` tests, and that something inside that `if` makes. An item is dormant if only its
//! markers keep it from applying. Any other `if` is a filter, so that a purge can take away what it leaves out.

use std::collections::{BTreeSet, HashMap, HashSet};

use dscc_host::Machine;
use dscc_model::claims::Object;
use dscc_model::{
    BinaryOp, Evaluator, Expr, Late, LateScope, Properties, Resource, Source, Type, UnaryOp, Value,
    conventions, paths, scalars,
};
use glob::Pattern;

use super::{COMMAND_LINES, WITHIN_ONE_NAME, mentions, platform};
use crate::types::command::Command;
use crate::types::permissions::Permissions;

/// The properties that name what their resource makes, unlike a `cwd` or a link's `target`.
const PRODUCTS: [&str; 4] = ["path", "into", "creates", "home"];

/// Gives each such item with only the values that decide its paths. It may give items that do apply as well.
pub(super) fn items<'a>(
    resources: &'a [Resource],
    late: &dyn Late,
    machine: &Machine,
) -> Vec<(&'a Resource, Properties)> {
    let mut made: HashMap<_, Made> = HashMap::new();
    let mut candidates = Vec::new();
    for resource in resources.iter().filter(|it| may_be_dormant(it)) {
        let mut outline = outline(resource);
        outline.scopes.retain(|scope| !matches!(scope, LateScope::If(_)));
        let items = outline.finish(&mut Evaluator::new(late)).into_iter();
        let items = items.filter(|item| !item.properties.is_absent());
        let items: Vec<_> = items.map(|item| (item.variables, item.properties.into_owned())).collect();
        for (place, _) in conditions(resource) {
            let made = made.entry(place).or_default();
            items.iter().for_each(|(_, item)| made.add(resource, item, machine));
        }
        candidates.push((resource, items));
    }

    let mut dormant = Vec::new();
    for (resource, mut items) in candidates {
        for (place, condition) in conditions(resource).filter(|_| !platform::holds_data(resource)) {
            let before = Without { late, made: &made[place] };
            let mut views = [Evaluator::new(late), Evaluator::new(&before)];
            items.retain(|(variables, _)| can_be(true, condition, variables, &mut views));
        }
        dormant.extend(items.into_iter().map(|(_, item)| (resource, item)));
    }
    dormant
}

/// Each `if` around a resource, after the scopes up to it, which tell it from any other `if`.
fn conditions(resource: &Resource) -> impl Iterator<Item = (&[LateScope], &Expr)> {
    resource.scopes.iter().enumerate().filter_map(|(depth, scope)| match scope {
        LateScope::If(condition) => Some((&resource.scopes[..=depth], condition)),
        LateScope::For { .. } => None,
    })
}

/// Each test may pass in either view, since an `if` can ask for its input as well as for a missing marker.
fn can_be(wanted: bool, condition: &Expr, variables: &[(String, Value)], views: &mut [Evaluator]) -> bool {
    match condition {
        Expr::Unary(UnaryOp::Not, inner) => can_be(!wanted, inner, variables, views),
        Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), parts) => {
            let passes = |part| can_be(wanted, part, variables, views);
            let needs_both = (*op == BinaryOp::And) == wanted;
            if needs_both { parts.iter().all(passes) } else { parts.iter().any(passes) }
        }
        test => views.iter_mut().any(|view| {
            view.with_variables(variables, |view| view.evaluate(test))
                .is_ok_and(|it| it.as_bool() == Some(wanted))
        }),
    }
}

fn may_be_dormant(resource: &Resource) -> bool {
    let reads_file = &mut |part: &Expr| matches!(part, Expr::Read(Source::File | Source::Glob, _));
    resource.scopes.iter().any(|scope| {
        matches!(scope, LateScope::If(condition) if platform::holds_data(resource) || condition.any(reads_file))
    })
}

/// The resource without the values that no path depends on, since working them out may fetch a secret.
fn outline(resource: &Resource) -> Resource {
    let decides_path = |name: &str| {
        [conventions::STATE, "name", "user", "target"].contains(&name)
            || COMMAND_LINES.contains(&name)
            || resource.kind.property(name).is_some_and(|it| it.is_key || it.ty.holds(&Type::Path))
    };
    let properties =
        resource.properties.iter().filter(|(name, expr)| decides_path(name) && !expr.is_secret());
    let properties = properties.map(|(name, expr)| (name, expr.clone())).collect();
    Resource {
        scopes: resource.scopes.clone(),
        ..Resource::new(&resource.id, resource.kind.clone(), properties)
    }
}

/// What the resources inside one `if` make, by the keys of the paths.
#[derive(Default)]
struct Made {
    /// With the folders above them.
    paths: BTreeSet<String>,
    /// Those in which any file counts as made.
    folders: HashSet<String>,
}

impl Made {
    fn add(&mut self, resource: &Resource, item: &Properties, machine: &Machine) {
        if Permissions::is_type_of(resource) {
            return;
        }
        let claims = resource.kind.claims(item);
        let claimed = claims.iter().filter(|it| it.object.kind == Object::PATH).map(|it| &*it.object.name);
        for path in claimed.chain(PRODUCTS.iter().filter_map(|name| item.text(name))) {
            self.folders.insert(paths::key(path).into());
            self.add_path(path);
        }
        if let Some(home) = platform::home(machine, resource, item) {
            self.add_path(&home);
        }
        if Command::is_type_of(resource) {
            let commands = COMMAND_LINES.iter().filter_map(|name| item.value(name));
            commands.flat_map(|it| mentions(it, true)).for_each(|path| self.add_path(&path));
        }
    }

    fn add_path(&mut self, path: &str) {
        self.paths.extend(scalars::ancestors(path).chain([path]).map(|it| paths::key(it).into()));
    }

    fn holds(&self, path: &str) -> bool {
        self.paths.contains(&*paths::key(path))
            || scalars::ancestors(path).any(|folder| self.folders.contains(&*paths::key(folder)))
    }

    fn holds_match(&self, pattern: &str) -> bool {
        let start = pattern.split(['*', '?', '[']).next().unwrap_or_default();
        let mut near = self.paths.range(start.to_owned()..).take_while(|path| path.starts_with(start));
        Pattern::new(pattern).is_ok_and(|it| near.any(|path| it.matches_with(path, WITHIN_ONE_NAME)))
    }
}

/// The machine as it would be without what an `if` makes.
struct Without<'a> {
    late: &'a dyn Late,
    made: &'a Made,
}

impl Late for Without<'_> {
    fn parameter(&self, name: &str) -> Result<Value, String> {
        self.late.parameter(name)
    }

    fn read(&self, source: Source, argument: Option<&str>) -> Result<Value, String> {
        match (source, argument) {
            (Source::File, Some(path)) if self.made.holds(path) => Ok(Value::map([("exists", false.into())])),
            (Source::Glob, Some(pattern)) if self.made.holds(pattern) || self.made.holds_match(pattern) => {
                Ok(Value::List([].into()))
            }
            _ => self.late.read(source, argument),
        }
    }
}
