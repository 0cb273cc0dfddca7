//! The items whose `if` has stopped holding because they were applied, as in "only if it is missing".
//!
//! A marker is a file that decides an `if`, and that something inside that `if` makes. An item is dormant if it would
//! apply without its markers. Any other `if` is a filter, so that a purge can take away what it leaves out.

use std::cell::RefCell;
use std::collections::HashSet;

use dscc_model::{
    Evaluator, Expr, Late, LateScope, Properties, Resource, Source, Type, Value, conventions, paths, scalars,
};

use super::{Answers, COMMAND_LINES, Recorder, platform};

/// Gives each such item with only the values that decide its paths. It may give items that do apply as well.
pub(super) fn items<'a>(
    resources: &'a [Resource],
    late: &dyn Late,
    answers: &Answers,
) -> Vec<(&'a Resource, Properties)> {
    let finish = |resource: &Resource, late: &dyn Late| -> Vec<Properties> {
        let items = resource.finish(&mut Evaluator::new(late)).into_iter();
        items.map(|item| item.properties.into_owned()).filter(|it| !it.is_absent()).collect()
    };
    let recording = |resource: &Resource| {
        let recorder = Recorder { late, reads: RefCell::default(), answers };
        let items = finish(resource, &recorder);
        (items, recorder.reads.into_inner().into_iter().map(|(_, path)| path).collect::<HashSet<_>>())
    };

    let (mut dormant, mut undecided, mut markers) = (Vec::new(), Vec::new(), HashSet::new());
    for resource in resources.iter().filter(|it| it.can_set() && may_be_dormant(it)) {
        let mut outline = outline(resource);
        let (_, mut deciding) = recording(&outline);
        outline.scopes.retain(|scope| !matches!(scope, LateScope::If(_)));
        let (all, other_reads) = recording(&outline);
        deciding.retain(|path| !other_reads.contains(path));

        let made: HashSet<_> = all.iter().flat_map(|item| made_paths(resource, item)).collect();
        let is_made = |path: &&String| {
            scalars::ancestors(path).chain([&***path]).any(|it| made.contains(&*paths::key(it)))
        };
        markers.extend(deciding.iter().filter(is_made).cloned());
        if platform::holds_data(resource) {
            dormant.extend(all.into_iter().map(|item| (resource, item)));
        } else {
            undecided.push((resource, deciding));
        }
    }
    for (resource, mut missing) in undecided {
        missing.retain(|path| markers.contains(path));
        if !missing.is_empty() {
            let late = &Recorder { late, reads: RefCell::default(), answers };
            let items = finish(&outline(resource), &Without { late, missing });
            dormant.extend(items.into_iter().map(|item| (resource, item)));
        }
    }
    dormant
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
        [conventions::STATE, "name", "user"].contains(&name)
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

/// By their keys. A program may make any path that it is given.
fn made_paths(resource: &Resource, item: &Properties) -> Vec<String> {
    let commands = COMMAND_LINES.iter().filter_map(|name| item.value(name));
    let given = commands.flat_map(|command| super::mentions(command, true));
    resource.kind.touched_paths(item).into_iter().chain(given).map(|path| paths::key(&path).into()).collect()
}

/// The machine as it would be without some files.
struct Without<'a> {
    late: &'a dyn Late,
    missing: HashSet<String>,
}

impl Late for Without<'_> {
    fn parameter(&self, name: &str) -> Result<Value, String> {
        self.late.parameter(name)
    }

    fn read(&self, source: Source, argument: Option<&str>) -> Result<Value, String> {
        match (source, argument.is_some_and(|path| self.missing.contains(path))) {
            (Source::File, true) => Ok(Value::map([("exists", false.into())])),
            (Source::Glob, true) => Ok(Value::List([].into())),
            _ => self.late.read(source, argument),
        }
    }
}
