//! The items whose `if` has stopped holding because they were applied, as in "only if it is missing".
//!
//! A marker is a file that an `if` tests, and that something inside that `if` makes. An item is dormant if only its
//! markers keep it from applying. Any other `if` is a filter, so that a purge can take away what it leaves out.
//! A file that merely lies in a folder which the `if` makes may be either, so its items are in doubt.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::slice;

use dscc_host::{Machine, Store};
use dscc_model::claims::Object;
use dscc_model::{
    BinaryOp, Evaluator, Expr, Item, Late, LateScope, Properties, Resource, Source, Type, UnaryOp, Value,
    conventions, paths, scalars,
};
use glob::Pattern;

use super::{COMMAND_LINES, WITHIN_ONE_NAME, mentions, platform};
use crate::common::is_within;
use crate::types::command::Command;
use crate::types::permissions::Permissions;

/// The properties that name what their resource makes, unlike a `cwd` or a link's `target`.
const PRODUCTS: [&str; 4] = ["path", "into", "creates", "home"];

pub(super) struct Dormant<'a> {
    pub resource: &'a Resource,
    /// Only the values that decide its paths.
    pub properties: Properties,
    /// Why some of those cannot be worked out.
    pub gap: Option<String>,
    pub is_in_doubt: bool,
    /// The folders that it fills and that hold the tested file, which stay even if it is in doubt.
    pub tested_folders: Vec<String>,
    /// The files and patterns that it would read.
    pub inputs: Vec<String>,
}

pub(super) fn items<'a>(
    resources: &'a [Resource],
    late: &dyn Late,
    machine: &Machine,
    store: &Store,
) -> Vec<Dormant<'a>> {
    let mut made: HashMap<_, Made> = HashMap::new();
    let mut candidates = Vec::new();
    let rehearsal = Rehearsal { late, paths: RefCell::default() };
    for resource in resources.iter().filter(|it| may_be_dormant(it)) {
        let mut outline = outline(resource);
        outline.scopes.retain(|scope| !matches!(scope, LateScope::If(_)));
        let items = outline.finish(&mut Evaluator::new(&rehearsal)).into_iter();
        let items = items.filter(|item| !item.properties.is_absent());
        let items = items.map(|Item { variables, properties, gaps, .. }| {
            let gap = gaps.first().map(|gap| gap.cause.to_string());
            let properties = properties.into_owned();
            (
                variables,
                Dormant {
                    resource,
                    properties,
                    gap,
                    is_in_doubt: false,
                    tested_folders: Vec::new(),
                    inputs: Vec::new(),
                },
            )
        });
        let items: Vec<_> = items.collect();
        for (place, _) in conditions(resource) {
            let made = made.entry(place).or_default();
            items.iter().for_each(|(_, item)| made.add(resource, &item.properties, machine, store));
        }
        candidates.extend(items);
    }

    let mut dormant = Vec::new();
    for (variables, item) in candidates {
        let holds = |condition| {
            let value = Evaluator::new(late).with_variables(&variables, |today| today.evaluate(condition));
            value == Ok(Value::Bool(true))
        };
        if conditions(item.resource).all(|(_, condition)| holds(condition)) {
            continue;
        }
        let products = PRODUCTS.iter().filter_map(|name| item.properties.text(name)).map(String::from);
        let filled: Vec<_> =
            given_paths(item.resource, &item.properties, &[Command::run]).chain(products).collect();
        let would_apply = |filled: &[String], with_doubtful| {
            conditions(item.resource).all(|(place, condition)| {
                let before = Without { late, made: &made[place], filled, with_doubtful };
                can_be(true, condition, &variables, &mut [Evaluator::new(late), Evaluator::new(&before)])
            })
        };
        let holds_data = platform::holds_data(item.resource);
        if would_apply(&[], false) {
            dormant.push(Dormant { inputs: inputs(item.resource, &variables, late), ..item });
        } else if holds_data {
            // Its `if` may be the very guard against a missing value.
            dormant.push(Dormant { gap: None, ..item });
        } else if would_apply(&filled, true) {
            let tested = filled.iter().filter(|folder| would_apply(slice::from_ref(folder), false));
            let tested_folders = tested.cloned().collect();
            let inputs = inputs(item.resource, &variables, late);
            dormant.push(Dormant { is_in_doubt: true, tested_folders, inputs, ..item });
        }
    }
    dormant
}

/// The paths that one item reads, in whichever branch.
fn inputs(resource: &Resource, variables: &[(String, Value)], late: &dyn Late) -> Vec<String> {
    let rehearsal = Rehearsal { late, paths: RefCell::default() };
    for expr in resource.exprs() {
        expr.any(&mut |part| {
            if matches!(part, Expr::Read(..) | Expr::For(..)) {
                // Only what is asked for on the way matters.
                let _ = Evaluator::new(&rehearsal).with_variables(variables, |it| it.evaluate(part));
            }
            false
        });
    }
    rehearsal.paths.into_inner().into_iter().collect()
}

/// Notes the paths that are read, and fetches no secret.
struct Rehearsal<'a> {
    late: &'a dyn Late,
    paths: RefCell<BTreeSet<String>>,
}

impl Late for Rehearsal<'_> {
    fn parameter(&self, name: &str) -> Result<Value, String> {
        self.late.parameter(name)
    }

    fn read(&self, source: Source, argument: Option<&str>) -> Result<Value, String> {
        let path = argument.filter(|_| source.argument() == Some(Type::Path));
        self.paths.borrow_mut().extend(path.map(String::from));
        if source.is_secret() { Ok("".into()) } else { self.late.read(source, argument) }
    }
}

/// The paths on some of a `Command`'s lines.
fn given_paths(resource: &Resource, item: &Properties, lines: &[&str]) -> impl Iterator<Item = String> {
    let lines = lines.iter().filter(|_| Command::is_type_of(resource));
    lines.filter_map(|name| item.value(name)).flat_map(|it| mentions(it, true))
}

/// Each `if` around a resource, after the scopes up to it, which tell it from any other `if`.
fn conditions(resource: &Resource) -> impl Iterator<Item = (&[LateScope], &Expr)> {
    resource.scopes.iter().enumerate().filter_map(|(depth, scope)| match scope {
        LateScope::If(condition) => Some((&resource.scopes[..=depth], condition)),
        LateScope::For { .. } => None,
    })
}

/// Each test may pass in either view, since an `if` can ask for its input as well as for a missing marker.
fn can_be(wanted: bool, condition: &Expr, variables: &[(String, Value)], views: &mut [Evaluator; 2]) -> bool {
    match condition {
        Expr::Unary(UnaryOp::Not, inner) => can_be(!wanted, inner, variables, views),
        Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), parts) => {
            let passes = |part| can_be(wanted, part, variables, views);
            let needs_both = (*op == BinaryOp::And) == wanted;
            if needs_both { parts.iter().all(passes) } else { parts.iter().any(passes) }
        }
        test => {
            let [today, before] = views;
            let passes = |view: &mut Evaluator| {
                let value = view.with_variables(variables, |view| view.evaluate(test));
                value.map(|it| it.as_bool() == Some(wanted))
            };
            // A test that cannot be decided is no ground for deleting anything.
            passes(today).unwrap_or(true) || passes(before).unwrap_or(false)
        }
    }
}

fn may_be_dormant(resource: &Resource) -> bool {
    let reads_file = &mut |part: &Expr| matches!(part, Expr::Read(Source::File | Source::Glob, _));
    resource.scopes.iter().any(|scope| {
        matches!(scope, LateScope::If(condition) if platform::holds_data(resource) || condition.any(reads_file))
    })
}

/// The resource without the values that no path depends on, since working them out may fail or take long.
fn outline(resource: &Resource) -> Resource {
    let decides_path = |name: &str| {
        [conventions::STATE, "name", "user", "target", "source", "env", "url"].contains(&name)
            || COMMAND_LINES.contains(&name)
            || resource.kind.property(name).is_some_and(|it| it.is_key || it.ty.holds(&Type::Path))
    };
    let properties = resource.properties.iter().filter(|(name, _)| decides_path(name));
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
    /// Those that may be folders.
    folders: HashSet<String>,
}

impl Made {
    fn add(&mut self, resource: &Resource, item: &Properties, machine: &Machine, store: &Store) {
        if Permissions::is_type_of(resource) {
            return;
        }
        let claims = resource.kind.claims(item);
        let claimed = claims.iter().filter(|it| it.object.kind == Object::PATH).map(|it| &*it.object.name);
        let named = claimed.chain(PRODUCTS.iter().filter_map(|name| item.text(name))).map(String::from);
        let implied = platform::implied_paths(machine, store, resource, item);
        for path in named.chain(implied).chain(given_paths(resource, item, &[Command::run])) {
            self.folders.insert(paths::key(&path).into());
            self.add_path(&path);
        }
        given_paths(resource, item, &COMMAND_LINES).for_each(|path| self.add_path(&path));
    }

    fn add_path(&mut self, path: &str) {
        self.paths.extend(scalars::ancestors(path).chain([path]).map(|it| paths::key(it).into()));
    }

    fn holds(&self, path: &str, with_doubtful: bool) -> bool {
        self.paths.contains(&*paths::key(path))
            || (with_doubtful && scalars::ancestors(path).any(|it| self.folders.contains(&*paths::key(it))))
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
    /// Folders that this item makes, or that its program is given, to take as empty.
    filled: &'a [String],
    with_doubtful: bool,
}

impl Without<'_> {
    fn lacks(&self, path: &str) -> bool {
        self.made.holds(path, self.with_doubtful) || self.filled.iter().any(|folder| is_within(path, folder))
    }
}

impl Late for Without<'_> {
    fn parameter(&self, name: &str) -> Result<Value, String> {
        self.late.parameter(name)
    }

    fn read(&self, source: Source, argument: Option<&str>) -> Result<Value, String> {
        match (source, argument) {
            (Source::File, Some(path)) if self.lacks(path) => Ok(Value::map([("exists", false.into())])),
            (Source::Glob, Some(pattern)) if self.lacks(pattern) || self.made.holds_match(pattern) => {
                Ok(Value::List([].into()))
            }
            _ => self.late.read(source, argument),
        }
    }
}
