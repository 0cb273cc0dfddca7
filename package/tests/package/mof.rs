//! The MOF reader and writer.

use std::process::Command;

use dscc_model::text;
use dscc_package::mof::{self, Value};
use dscc_testkit::{reference, seeded, tool, workspace};
use proptest::prelude::*;
use serde_json::json;

use crate::samples::*;

fn value(source: &str) -> String {
    let text = format!("instance of A {{ X = {source}; }};");
    mof::read(&text)
        .map_or_else(|error| error.to_string(), |it| format!("{:?}", it.instances[0].properties[0].1))
}

#[test]
fn literals_read_as_the_agent_reads_them() {
    for (source, expected) in [
        ("010", Value::Int(8)),
        ("0", Value::Int(0)),
        ("-0x1F", Value::Int(-31)),
        ("101b", Value::Int(5)),
        ("18446744073709551615", Value::Int(u64::MAX.into())),
        ("-1.5e3", Value::Real(-1500.0)),
        ("tRuE", Value::Bool(true)),
        ("{ }", Value::Null),
        ("'c'", "c".into()),
        ("\"a\" /* joined */ // twice\n \"b\"", "ab".into()),
        (
            r#""\b\t\n\f\r\"\'\\\x0001\xD83D\xDE00 // not a comment""#,
            "\u{8}\t\n\u{c}\r\"'\\\u{1}😀 // not a comment".into(),
        ),
    ] {
        assert_eq!(value(source), format!("{expected:?}"), "{source}");
    }
}

#[test]
fn errors_have_a_place_and_show_no_value() {
    let deep = format!("instance of A {{{}", " X = instance of A {".repeat(100_000));
    let wide = format!("instance of A {{{}}};", text::join((0..2000).map(|n| format!("\nP{n} = 1;")), ""));
    for (source, expected) in [
        ("instance of A {\n  X = {1, };\n};", "line 2, column 11: expected a value"),
        ("instance of A { X = 1; x = 2; };", "line 1, column 24: the property `x` appears twice"),
        (
            "instance of A as $a {};\ninstance of B as $A {};",
            "line 2, column 1: two instances have the alias `$A`",
        ),
        ("instance of A { X = $b; };", "line 1, column 21: no earlier instance has the alias `$b`"),
        ("instance of É { X = \"secret\n; };", "line 1, column 21: this string has no closing quote"),
        (
            r#"instance of A { X = "C:\secret"; };"#,
            r"line 1, column 24: MOF has no such escape; a backslash is written `\\`",
        ),
        ("instance of A { X = 089; };", "line 1, column 21: this is not a number that MOF can hold"),
        ("instance of A { X = 1;", "line 1, column 23: expected a property or `}`, but the text ends here"),
        (
            "instance of A\u{a0}{};",
            "line 1, column 14: expected `{`, but found the invisible character U+00A0",
        ),
        ("/* never", "line 1, column 1: this comment is never closed"),
        ("Configuration Web { }", "line 1, column 1: expected `instance of` or `class`"),
        (&deep, "line 1, column 661: instances may be nested at most 32 deep"),
        (&wide, "line 1026, column 1: an instance or class may have at most 1024 properties"),
    ] {
        assert_eq!(mof::read(source).unwrap_err().to_string(), expected);
    }
}

#[test]
fn every_reference_document_and_schema_reads() {
    let Some(root) = reference("") else { return };
    let mut count = 0;
    for folder in ["public-mof", "microsoft-output"] {
        for (path, bytes) in files_under(&root.join(folder)).iter().filter(|(path, _)| path.ends_with(".mof"))
        {
            let source = text::decode(bytes).unwrap();
            let document = mof::read(&source).unwrap_or_else(|error| panic!("{path}: {error}"));
            let starting = |word| source.lines().filter(|line| line.trim_start().starts_with(word)).count();
            assert_eq!(
                (document.instances.len(), document.classes.len()),
                (starting("instance of"), starting("class ")),
                "{path}"
            );
            count += 1;
        }
    }
    assert!(count > 70, "only {count} files");
}

#[test]
fn pywbem_reads_the_same_values_against_the_schema_that_powershell_derives() {
    let (Some(python), Some(pwsh)) = (tool("pywbem-python"), tool("pwsh")) else { return };
    let texts = [
        "a \"q\" 's' \\ $x \\n",
        "one\r\ntwo\n\ttab\rend",
        "é 中 😀",
        "\u{1}2\u{1b}[0m\u{7f}",
        "/* // */ ;}",
    ];
    let class =
        "[DscResource()] class Typed { [DscProperty(Key)] [string] $Name; [DscProperty()] [string[]] $Texts
        [DscProperty()] [long] $Int; [DscProperty()] [double] $Real; [DscProperty()] [bool] $Flag
        [bool] Test() { return $true } \n [void] Set() { } \n [Typed] Get() { return $this } }";
    let manifest = "@{ ModuleVersion = '1.0'; RootModule = 'Typed.psm1'; DscResourcesToExport = @('Typed') }";
    let module =
        dscc_package::modules::read_folder(files([("Typed.psd1", manifest), ("Typed.psm1", class)])).unwrap();
    let typed = [
        ("Name", "".into()),
        ("Texts", dscc_model::Value::list(texts).into()),
        ("Int", i64::MIN.into()),
        ("Real", 1e-7.into()),
        ("Flag", false.into()),
    ];
    let mut plain = configuration([resource("typed", &imported(&module, "Typed"), typed)]);
    plain.modules.push(module.module.clone());

    let read = |configuration, modules: &[&str]| {
        let folder = unpack(&write(&configuration));
        let schema =
            |module| run_script(&pwsh, "class_schema.ps1", &folder.path().join("Modules").join(module));
        put(&folder.path().join("schema"), modules.iter().map(schema).collect::<String>().as_bytes());
        let output = Command::new(&python)
            .arg(workspace().join("package/tests/read_with_pywbem.py"))
            .args(["schema", "Sample.mof"])
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()
    };
    let found = read(plain, &["Typed", "DsccResources"]);
    let typed = ["Name", "Texts", "Int", "Real", "Flag"].map(|name| &found["[Typed]typed"][name]);
    assert_eq!(json!(typed), json!(["", texts, i64::MIN, 1e-7, false]));

    let rows = read(everything(), &["DsccResources"]);
    assert_eq!(rows["[DsccParameters]policy-parameters"]["Dscc_banner"], dscc_package::UNBOUND);
    assert_eq!(rows["[DsccRules]copy-a-b"]["DsccKey"], "copy-a-b");
}

const SEED: &str = r#"#pragma namespace("\\\\.\\root")
[ClassVersion("1"), FriendlyName("B") : Amended] class A : OMI_BaseResource {
  [Key, ValueMap{"a", "b"}] string Name = "a"; uint32 Sizes[4]; [static] uint32 Get([In] string X, [Out] boolean Y);
};
instance of E as $e { N = -0x1F; R = 1.5e3; }; /* é */
instance of A { ResourceID = "[B]é\x41\n" "b"; DependsOn = NULL; E = {$e, instance of E { T = true; }}; C = 'c'; };"#;

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn a_mangled_document_is_read_or_refused(mangled in mangled(SEED)) {
        if let Err(error) = mof::read(&mangled) {
            prop_assert!(error.place.line <= mangled.split('\n').count());
        } else if let Ok(foreign) = dscc_package::read_foreign("A", mangled.as_bytes(), &[]) {
            prop_assert!(!foreign.configuration.resources.is_empty());
        }
    }
}

#[test]
fn a_schema_gives_its_classes() {
    let document = mof::read(SEED).unwrap();
    let class = &document.classes[0];
    assert_eq!((class.parent, class.qualifiers.text("friendlyname")), (Some("OMI_BaseResource"), Some("B")));
    let properties: Vec<_> = class
        .properties
        .iter()
        .map(|it| (it.name, it.data_type, it.is_array, it.qualifiers.is_set("key")))
        .collect();
    assert_eq!(properties, [("Name", "string", false, true), ("Sizes", "uint32", true, false)]);
    assert_eq!(
        document.instances[2].get("e"),
        Some(&Value::Array(vec![Value::Instance(0), Value::Instance(1)]))
    );
}
