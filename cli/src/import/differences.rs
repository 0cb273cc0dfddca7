//! Compiles the source that was written, and finds where it says something else than the original.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use dscc_compiler::{Memory, Options};
use dscc_model::{Configuration, Expr, Kind, ScriptType, Value, text};
use dscc_package::{Caveat, Subject};

use super::read::Original;
use super::source::{Written, subject};
use crate::project::ENTRY;

pub fn find(original: &Original, written: &Written) -> Vec<Caveat> {
    let mut caveats = renamings(original, written);
    let merged = merged(&original.configuration);
    // Source that does not compile builds nothing, and its errors are shown later.
    if let Some(compiled) = compile(written) {
        caveats.extend(compare(&original.configuration, &compiled, &written.ids, merged.is_empty()));
    }
    caveats.extend(merged);
    caveats
}

fn renamings(Original { configuration, resource_ids, .. }: &Original, written: &Written) -> Vec<Caveat> {
    let mut messages = Vec::new();
    if configuration.name != written.name {
        messages
            .push(format!("The package was named `{}`, and is now `{}`.", configuration.name, written.name));
    }
    let mut renamed = Vec::new();
    for (position, resource) in configuration.resources.iter().enumerate() {
        let new = &written.ids[&resource.id];
        match resource_ids.as_ref().map(|ids| &ids[position]) {
            // Brackets cannot stand in the name of an instance, so a key changes it too.
            Some(old) if *old != format!("[{}]{new}", resource.kind.name()) || new.contains('[') => {
                renamed.push(old)
            }
            None if *new != resource.id => renamed.push(&resource.id),
            _ => {}
        }
    }
    if let Some(first) = renamed.first() {
        messages.push(format!(
            "The id changes for {}, first for `{}`. A policy parameter or a query that names an old id will not find it.",
            text::count(renamed.len(), "resource"),
            text::shorten(first, 100)
        ));
    }
    messages.into_iter().map(|message| Subject::Configuration.caveat(message)).collect()
}

/// The compiler makes one of equal instances. This finds them even where a module is missing.
fn merged(configuration: &Configuration) -> Vec<Caveat> {
    let mut seen = HashMap::new();
    let mut caveats = Vec::new();
    for resource in configuration.resources.iter().filter(|resource| resource.waiver.is_none()) {
        let Kind::Imported(of_type) = &resource.kind else { continue };
        let properties: Vec<_> = resource.properties.iter().collect();
        let identity = (&of_type.module_name, &of_type.class_name, properties, &resource.scopes);
        let first = *seen.entry(identity).or_insert(&resource.id);
        if *first != resource.id {
            let message =
                format!("This has the same values as `{first}`, and a package holds only one of the two.");
            caveats.push(subject(resource, None).caveat(message));
        }
    }
    caveats
}

fn compile(written: &Written) -> Option<Configuration> {
    let mut files = Memory::default().with(ENTRY, written.main.as_bytes());
    for (path, bytes) in &written.files {
        files = files.with(path, &**bytes);
    }
    dscc_compiler::compile(Path::new(ENTRY), &files, &Options::default()).project?.configurations.pop()
}

/// `ids` gives each resource's new id. Unless `is_whole`, some were merged, which moves references too.
fn compare(
    old: &Configuration,
    new: &Configuration,
    ids: &HashMap<String, String>,
    is_whole: bool,
) -> Vec<Caveat> {
    let differs =
        |what: &str| format!("{what} could not be written as it was. Compare it with the original.");
    let mut caveats = Vec::new();
    let declarations = |configuration: &'_ Configuration| {
        let parameters = configuration.parameters.iter();
        parameters
            .map(|it| (it.name.clone(), it.ty.clone(), it.default.clone().unwrap_or(Value::Null)))
            .collect::<Vec<_>>()
    };
    if declarations(old) != declarations(new) {
        caveats.push(Subject::Configuration.caveat(differs("A policy parameter")));
    }
    if old.window.as_ref().map(Expr::as_value) != new.window.as_ref().map(Expr::as_value) {
        caveats.push(Subject::Configuration.caveat(differs("The configuration's window")));
    }
    if is_whole && !old.resources.iter().map(|it| &ids[&it.id]).eq(new.resources.iter().map(|it| &it.id)) {
        caveats.push(Subject::Configuration.caveat(differs("The order of the resources")));
    }

    let by_id: HashMap<_, _> = new.resources.iter().map(|resource| (&resource.id, resource)).collect();
    for before in &old.resources {
        let Some(after) = by_id.get(&ids[&before.id]) else { continue };
        let names: BTreeSet<_> =
            before.properties.iter().chain(after.properties.iter()).map(|(name, _)| name).collect();
        for name in names {
            // Late expressions get new names for their variables, so only known values can be compared.
            let [one, other] = [before, after].map(|it| it.properties.expr(name).map(Expr::as_value));
            if one != other {
                caveats.push(subject(before, None).caveat(differs(&format!("`{name}`"))));
            }
        }
        let references: BTreeSet<_> = before.references().filter_map(|id| Some(&**ids.get(id)?)).collect();
        for (what, is_same) in [
            ("Its type", is_same_kind(&before.kind, &after.kind)),
            ("Its `audit_only`", before.audit_only == after.audit_only),
            ("Its `controls`", before.controls == after.controls),
            (
                "Its waiver",
                before.waiver == after.waiver && before.late_waivers.len() == after.late_waivers.len(),
            ),
            (
                "Its window",
                before.window.as_ref().map(Expr::as_value) == after.window.as_ref().map(Expr::as_value),
            ),
            ("The `if` or `for` around it", before.scopes.len() == after.scopes.len()),
            ("What it waits for", !is_whole || references == after.references().collect()),
        ] {
            if !is_same {
                caveats.push(subject(before, None).caveat(differs(what)));
            }
        }
    }
    caveats
}

fn is_same_kind(one: &Kind, other: &Kind) -> bool {
    match (one, other) {
        (Kind::Script(one), Kind::Script(other)) => {
            let ScriptType { get, test, set, timeout, user, .. } = &**one;
            (get, test, set, timeout, user)
                == (&other.get, &other.test, &other.set, &other.timeout, &other.user)
        }
        (Kind::Imported(one), Kind::Imported(other)) => {
            (&one.class_name, &one.module_name, &one.module_version)
                == (&other.class_name, &other.module_name, &other.module_version)
        }
        _ => one == other,
    }
}
