//! A build keeps to what its engine says that it knows.

use dscc_model::*;
use dscc_package::{ENGINE_MARKER, Engine, FORMAT, Knowledge, Package, WriteError};
use serde_json::{Value as Json, json};

use crate::samples::*;

/// Writes with an engine whose description has lost the entry at this JSON pointer, or has `other` there.
fn write_with(pointer: &str, other: Option<Json>, resource: Resource) -> Result<Package, WriteError> {
    let mut knowledge = serde_json::to_value(Knowledge::current()).unwrap();
    let (parent, name) = pointer.rsplit_once('/').unwrap();
    match (knowledge.pointer_mut(parent).unwrap(), other) {
        (Json::Array(words), _) => words.retain(|word| word != name),
        (entries, Some(other)) => entries[name] = other,
        (entries, None) => drop(entries.as_object_mut().unwrap().remove(name).unwrap()),
    }
    let engine = Engine::from_bytes(&elf(&format!("{ENGINE_MARKER}{FORMAT};{knowledge}\0"))).unwrap();
    dscc_package::write(&configuration([resource]), Some(&engine))
}

fn with(property: &str, value: impl Into<Expr>) -> Resource {
    let mut resource = file("a", "");
    resource.properties.insert(property, value);
    resource
}

#[test]
fn what_is_newer_than_the_engine_is_refused_at_its_property() {
    let os = || Expr::Field(Expr::Read(Source::Os, None).into(), "codename".into());
    let late = || with("content", Expr::Call(Function::Upper, vec![os()]));
    let waived = Resource { waiver: Some(Waiver { reason: "r".into(), until: None }), ..file("a", "") };
    for (pointer, other, resource, property, what) in [
        ("/types/File", None, file("a", ""), None, "the type `File`"),
        (
            "/types/File/properties/mode",
            None,
            with("mode", "0644"),
            Some("mode"),
            "the property `mode` of `File`",
        ),
        (
            "/types/File/properties/state/ty",
            Some(json!({ "literal": "present" })),
            with("state", "absent"),
            Some("state"),
            "this value for `state` of `File`",
        ),
        (
            "/types/File/properties/mode/presence",
            Some(json!("required")),
            file("a", ""),
            None,
            "a `File` without `mode`",
        ),
        ("/functions/upper", None, late(), Some("content"), "the function `upper`"),
        ("/facts/fact.os", None, late(), Some("content"), "a fact's field `codename`"),
        (
            "/facts/fact.arch",
            None,
            with("content", Expr::Read(Source::Arch, None)),
            Some("content"),
            "`fact.arch`",
        ),
        ("/facts/fact.os/record/codename", None, late(), Some("content"), "a fact's field `codename`"),
        ("/features/call", None, late(), Some("content"), "`call` in an expression"),
        ("/features/waiver", None, waived, Some("waiver"), "`waiver`"),
    ] {
        let error = write_with(pointer, other, resource).unwrap_err();
        assert!(error.to_string().ends_with(&format!("does not know {what}")), "{pointer}: {error}");
        let site = Site::Resource {
            configuration: "Sample".into(),
            id: "a".into(),
            property: property.map(Into::into),
        };
        assert_eq!(error.site(), site, "{pointer}");
    }
}

#[test]
fn a_default_is_left_out_only_where_the_engine_would_do_the_same() {
    let document = |pointer, other, resource: Resource| {
        let package = write_with(pointer, other, resource.clone()).unwrap();
        assert_eq!(Package::open(package.bytes()).unwrap().configuration().resources, [resource]);
        text_of(&package, "Modules/DsccResources/configuration.txt")
    };
    assert!(!document("/types/File/properties/state", None, file("a", "")).contains("Dscc_state"));
    let (presence, absent) =
        ("/types/File/properties/state/presence", || Some(json!({ "default": "absent" })));
    assert!(document(presence, absent(), file("a", "")).contains("Dscc_state = \"present\""));
    assert!(!document(presence, absent(), with("state", "absent")).contains("Dscc_state"));
}

#[test]
fn the_classes_come_from_the_engine() {
    let package = write_with("/files/DsccResources.psm1", Some(json!("# older")), file("a", "")).unwrap();
    assert_eq!(text_of(&package, "Modules/DsccResources/DsccResources.psm1"), "# older");
}
