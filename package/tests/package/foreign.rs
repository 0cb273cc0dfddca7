//! Documents and packages that Microsoft's tools made.

use std::collections::BTreeMap;

use dscc_model::{Kind, Platform, Value, text};
use dscc_package::modules::read_folder;
use dscc_package::{Package, mof, read_foreign};
use dscc_testkit::reference;

use crate::archive::zip_of;
use crate::samples::*;

/// Each resource instance's values by its class and name, without what only says where it came from.
fn instances(bytes: &[u8]) -> BTreeMap<String, BTreeMap<String, String>> {
    let source = text::decode(bytes).unwrap();
    let document = mof::read(&source).unwrap();
    let resources = document.instances.iter().filter(|it| !it.class.starts_with("Dscc"));
    let described = resources.filter_map(|instance| {
        let kept = instance.properties.iter().filter(|(name, _)| *name != "SourceInfo");
        let values = kept.map(|(name, value)| (name.to_string(), format!("{value:?}"))).collect();
        Some((format!("{} {}", instance.class, instance.text("ResourceID")?), values))
    });
    described.collect()
}

#[test]
fn the_windows_reference_is_written_again_with_the_same_values_but_not_with_its_credential() {
    let Some(root) = reference("") else { return };
    let modules = [read_folder(files_under(&root.join("public-mof/PSDscResources"))).unwrap()];
    let original = std::fs::read_to_string(root.join("microsoft-output/RefWindows.mof")).unwrap();

    let foreign = read_foreign("RefWindows", original.as_bytes(), &modules).unwrap();
    assert!(!format!("{foreign:?}").contains("dummy-not-a-secret"));
    assert_eq!((foreign.configuration.platform, foreign.platform_is_guess), (Platform::Windows, false));
    let error = dscc_package::write(&foreign.configuration, None).unwrap_err();
    assert_eq!(
        error.to_string(),
        "`Password` of `User` is a credential, and a package cannot hold one safely"
    );

    let without = original.replace("Password = $MSFT_Credential1ref;", "");
    let foreign = read_foreign("RefWindows", without.as_bytes(), &modules).unwrap();
    let ids: Vec<_> = foreign.configuration.resources.iter().map(|resource| resource.id.as_str()).collect();
    assert_eq!(ids, ["Banner", "Dword", "Spooler", "Multi", "Svc"]);
    let package = dscc_package::write(&foreign.configuration, None).unwrap();
    assert_eq!(instances(&package.document().unwrap()), instances(without.as_bytes()));
    assert_eq!(Package::open(package.bytes()).unwrap().configuration(), &foreign.configuration);
    assert!(package.engine().is_none());
}

#[test]
fn without_its_modules_a_document_still_gives_its_values() {
    let Some(path) = reference("microsoft-output/RefLinux.mof") else { return };
    let foreign = read_foreign("RefLinux", &std::fs::read(path).unwrap(), &[]).unwrap();
    assert_eq!(foreign.missing, [("nxtools".into(), "1.5.0".into()), ("Probe".into(), "1.0.0".into())]);
    assert_eq!(foreign.configuration.platform, Platform::Linux);
    let all = foreign.configuration.resources.iter().find(|resource| resource.id == "All types").unwrap();
    let shown =
        |name| format!("{}: {}", all.properties.value(name).unwrap(), all.kind.property(name).unwrap().ty);
    assert_eq!(
        shown("Items"),
        r#"[{ Id = "a", N = 2 }, { Id = "b", N = 3 }]: list<{ Id: string?, N: int? }>"#
    );
    assert_eq!(shown("U64"), r#""18446744073709551615": int(0..) | string"#);
    assert_eq!(shown("Real"), "2.0: float");
}

#[test]
fn every_public_configuration_becomes_resources_of_their_own_types() {
    let Some(root) = reference("public-mof") else { return };
    let is_compiled = |path: &str| path.ends_with(".mof") && !path.ends_with(".schema.mof");
    for (path, bytes) in files_under(&root).iter().filter(|(path, _)| is_compiled(path)) {
        let foreign = read_foreign("Public", bytes, &[]).unwrap_or_else(|error| panic!("{path}: {error}"));
        let resources = &foreign.configuration.resources;
        assert_eq!(resources.len(), text::decode(bytes).unwrap().matches("ResourceID").count(), "{path}");
        for resource in resources {
            for (name, expr) in resource.properties.iter() {
                let ty = &resource.kind.property(name).unwrap().ty;
                assert!(ty.conform(expr.as_value().unwrap()).is_ok(), "{path}: {name}");
            }
        }
    }
}

const DOCUMENT: &str = r#"
instance of Margin as $m { side = "left"; WIDTH = "3"; };
instance of MSFT_KeyValuePair as $p { Key = "a"; Value = "b"; };
instance of Layout { ResourceID = "[Layout]same"; Name = "n"; margins = $m; Labels = {$p}; Ruled = "True"; Ensure = "absent";
    ModuleName = "Notes"; ModuleVersion = "1.4.0"; DependsOn = {"[note]SAME"}; };
instance of Note { ResourceID = "[Note]same"; Path = "/tmp/n"; Text = "t"; ModuleName = "notes"; ModuleVersion = "1.3.0"; };
"#;

#[test]
fn a_foreign_package_is_read_with_its_own_modules() {
    let module = files_under(&notes_folder());
    let module: Vec<_> = module
        .iter()
        .map(|(path, it)| (format!("Modules\\Notes\\{}", path.replace('/', "\\")), it))
        .collect();
    let others = [
        ("Old.mof", DOCUMENT.as_bytes()),
        ("Old.metaconfig.json", b"\xef\xbb\xbf{\"Type\": \"Audit\", \"Version\": \"2.3.4\", \"configurationModeFrequencyMins\": 60}"),
        ("Modules/DscNativeResources/X/libX.so", b""),
    ];
    let package =
        Package::open(zip_of(module.iter().map(|(path, it)| (path.as_str(), &it[..])).chain(others)))
            .unwrap();
    assert_eq!((package.name(), package.version(), package.platform()), ("Old", "2.3.4", Platform::Linux));
    assert!(package.is_foreign() && !package.can_set() && !package.platform_is_guess());
    assert_eq!(package.configuration().modules, [notes().module]);

    let [note, layout] = &package.configuration().resources[..] else { panic!("two resources") };
    assert_eq!((note.id.as_str(), &layout.depends_on[..]), ("same_2", &["same_2".to_owned()][..]));
    assert!(matches!(&note.kind, Kind::Imported(it) if it == notes().resource("Note").unwrap()));
    let values =
        Value::map(layout.properties.iter().map(|(name, expr)| (name, expr.as_value().unwrap().clone())));
    let expected = r#"{ Ensure = "Absent", Labels = { a = "b" }, Margins = [{ Side = "Left", Width = 3 }], Name = "n", Ruled = true }"#;
    assert_eq!(values.to_string(), expected);
    let foreign = read_foreign("Old", DOCUMENT.as_bytes(), &[notes()]).unwrap();
    assert_eq!(foreign.other_versions, [("notes".into(), "1.3.0".into())]);
}

#[test]
fn a_document_that_makes_no_sense_is_refused_at_its_place() {
    let chain = |copies| {
        let link = |n: usize| {
            format!(
                "instance of E as $e{} {{ X = {{{}}}; }};",
                n + 1,
                text::join(vec![format!("$e{n}"); copies], ",")
            )
        };
        let links = text::join((0..if copies == 1 { 40 } else { 30 }).map(link), "");
        let last = if copies == 1 { 40 } else { 30 };
        let large = "x".repeat(100_000);
        format!(
            "instance of E as $e0 {{ X = \"{large}\"; }};{links}\ninstance of A {{ ResourceID = \"a\"; E = $e{last}; }};"
        )
    };
    for (source, expected) in [
        (
            DOCUMENT.replace("[note]SAME", "[Layout]same"),
            "`Old.mof`, line 4, column 1: `same` depends on itself",
        ),
        (
            DOCUMENT.replace("[note]SAME", "[Note]other"),
            "line 4, column 1: `DependsOn` names `[Note]other`, which is not",
        ),
        ("class A { string B; };".into(), "a compiled configuration is needed, not a schema"),
        (chain(1), "line 2, column 1: instances may be nested at most 32 deep"),
        (chain(2), "expand to more than 128 MiB"),
    ] {
        let error = read_foreign("Old", source.as_bytes(), &[]).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
