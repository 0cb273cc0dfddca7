//! Resources that PowerShell classes declare.

use std::collections::{HashMap, HashSet};

use dscc_model::Type;
use dscc_model::dsc::{Implementation, ResourceType};

use super::manifest::Manifest;
use super::shapes::{Access, Field, Found, Holds, Shape, Shapes};
use super::syntax::{self, Attribute, Class, Data, Property};
use super::{Files, ModuleError, find_file, source_text, strip_ending};

/// Of a manifest's scripts and all their `using module` lines, each of which searches the files.
const MAX_REFERENCES: usize = 2000;

/// An enum's labels, by its name in lower case.
type Enums = HashMap<String, Vec<String>>;

pub(super) fn read(files: &Files, manifest: &Manifest, found: &mut Found) -> Result<(), ModuleError> {
    let mut classes = Vec::new();
    let mut enums = Enums::new();
    let mut seen = HashSet::new();
    let mut references = 0;
    let mut resolve_all = |from: &str, names: &[String]| {
        references += names.len();
        if references > MAX_REFERENCES {
            return Err(ModuleError::invalid(
                from,
                format!("the module loads over {MAX_REFERENCES} scripts"),
            ));
        }
        let folder = from.rsplit_once('/').map_or("", |(folder, _)| folder);
        Ok(names.iter().filter_map(|name| resolve(files, folder, name)).rev().collect::<Vec<_>>())
    };
    // Only the scripts that the manifest names may declare resources; those that they use add types.
    let mut pending = resolve_all(&format!("{}.psd1", manifest.name), &manifest.scripts)?;
    let named: HashSet<_> = pending.iter().copied().collect();
    while let Some(path) = pending.pop() {
        if !seen.insert(path) {
            continue;
        }
        let source = source_text(path, &files[path])?;
        if named.contains(path) && !declares_types(&source) {
            continue;
        }
        let script =
            syntax::script(&source).map_err(|place| ModuleError::PowerShell { file: path.into(), place })?;
        pending.extend(resolve_all(path, &script.uses)?);
        enums.extend(script.enums.into_iter().map(|it| (it.name.to_ascii_lowercase(), it.labels)));
        classes.extend(script.classes.into_iter().map(|class| (class, named.contains(path))));
    }

    let shapes: Shapes =
        classes.iter().map(|(it, _)| (it.name.to_ascii_lowercase(), shape(it, &enums))).collect();
    for (class, _) in classes
        .iter()
        .filter(|(it, is_named)| *is_named && Attribute::find(&it.attributes, "DscResource").is_some())
    {
        if !manifest.exports.iter().any(|pattern| is_match(pattern, &class.name)) {
            let why =
                "the manifest's `DscResourcesToExport` does not list it, so the agent would not find it";
            found.unusable.push((class.name.clone(), why.into()));
            continue;
        }
        let started = ResourceType {
            friendly_name: class.name.clone(),
            class_name: class.name.clone(),
            implementation: Implementation::Class,
            may_ask_for_restart: class.asks_for_restart,
            ..ResourceType::default()
        };
        found.add(started, &shapes);
    }
    Ok(())
}

/// Spares reading the many modules that only have functions.
fn declares_types(source: &str) -> bool {
    let lower = source.to_ascii_lowercase();
    lower.contains("dscresource(")
        || lower.contains("dscproperty(")
        || lower.contains("dscresourceattribute(")
}

/// The script that a manifest or `using module` names: by itself, by its manifest, or by its folder.
fn resolve<'a>(files: &'a Files, folder: &str, reference: &str) -> Option<&'a str> {
    let mut parts: Vec<_> = folder.split('/').filter(|part| !part.is_empty()).collect();
    for part in reference.split(['/', '\\']).filter(|part| !matches!(*part, "" | "." | "$PSScriptRoot")) {
        if part == ".." {
            parts.pop()?;
        } else {
            parts.push(part);
        }
    }
    let (path, name) = (parts.join("/"), parts.last()?);
    let stem = strip_ending(&path, ".psm1").or(strip_ending(&path, ".psd1")).unwrap_or(&path);
    let in_version_folder = || {
        let (start, end) = (format!("{path}/"), format!("/{name}.psm1"));
        files.keys().find(|file| file.starts_with(&start) && file.ends_with(&end))
    };
    find_file(files, "", &format!("{stem}.psm1"))
        .map(|(path, _)| path)
        .or_else(in_version_folder)
        .map(String::as_str)
}

fn is_match(pattern: &str, name: &str) -> bool {
    let (pattern, name) = (pattern.to_ascii_lowercase(), name.to_ascii_lowercase());
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == name,
    }
}

fn shape(class: &Class, enums: &Enums) -> Shape {
    let fields = class.properties.iter().filter_map(|property| field(property, enums)).collect();
    Shape { name: class.name.clone(), parent: class.parent.clone(), fields }
}

fn field(property: &Property, enums: &Enums) -> Option<Field> {
    let attribute = |name| Attribute::find(&property.attributes, name);
    let dsc = attribute("DscProperty")?;
    let access = [("Key", Access::Key), ("NotConfigurable", Access::Read), ("Mandatory", Access::Required)]
        .into_iter()
        .find_map(|(flag, access)| dsc.has_flag(flag).then_some(access));

    let declared = property.type_name.as_deref().unwrap_or("object");
    let item = declared.strip_suffix("[]");
    let mut holds = holds(item.unwrap_or(declared), enums);
    if let Some(words) = attribute("ValidateSet").and_then(texts) {
        holds = holds.one_of(words.into_iter());
    }
    if let Some([min, max]) = attribute("ValidateRange").map(|range| &range.arguments[..]) {
        holds = within(holds, [min, max].map(|bound| bound.text()?.parse().ok()));
    }
    let access = access.unwrap_or(Access::Write);
    Some(Field { name: property.name.clone(), holds, is_array: item.is_some(), access, doc: String::new() })
}

/// `None` when only PowerShell could tell one of them.
fn texts(attribute: &Attribute) -> Option<Vec<&str>> {
    attribute.arguments.iter().map(Data::text).collect()
}

fn within(holds: Holds, [min, max]: [Option<i64>; 2]) -> Holds {
    match (&holds, max) {
        (&Holds::Plain(Type::Int(low, high)), _) => Holds::Plain(Type::Int(
            min.map_or(low, |min| min.max(low)),
            max.map_or(high, |max| max.min(high)),
        )),
        (Holds::Uint64, Some(max)) => Holds::Plain(Type::Int(min.unwrap_or(0), max)),
        _ => holds,
    }
}

fn holds(declared: &str, enums: &Enums) -> Holds {
    let lower = declared.to_ascii_lowercase();
    let nullable =
        lower.trim_start_matches("system.").strip_prefix("nullable[").and_then(|rest| rest.strip_suffix(']'));
    let full = nullable.unwrap_or(&lower);
    if let Some(labels) = enums.get(full) {
        return Holds::Plain(Type::String).one_of(labels.iter().map(String::as_str));
    }
    let in_mof = match full.trim_start_matches("system.") {
        "pscredential" | "management.automation.pscredential" => return Holds::Credential,
        "hashtable" | "collections.hashtable" => return Holds::Plain(Type::map(Type::String)),
        "object" | "psobject" | "pscustomobject" => return Holds::Unsupported(declared.into()),
        "bool" => "boolean",
        "char" => "char16",
        "byte" => "uint8",
        "sbyte" => "sint8",
        "int16" | "short" => "sint16",
        "int32" | "int" => "sint32",
        "int64" | "long" => "sint64",
        "ushort" => "uint16",
        "uint" => "uint32",
        "ulong" => "uint64",
        "single" | "float" => "real32",
        "double" => "real64",
        same => same,
    };
    Holds::primitive(in_mof).unwrap_or_else(|| {
        // The only other .NET types that DSC accepts are enums, whose labels only .NET knows.
        if full.contains('.') && !full.contains('[') {
            Holds::Plain(Type::String)
        } else {
            Holds::Instance(full.into())
        }
    })
}
