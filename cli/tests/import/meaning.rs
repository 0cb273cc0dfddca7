//! Import keeps what a package does, or says at its line what it could not keep.

use std::sync::Arc;

use dscc_model::{Kind, Value, text};
use dscc_testkit::project::{Outcome, Project};

use crate::{built, project};

const SCHEMA: &str = r#"
class Part { [Write] string Label; [Write, EmbeddedInstance("MSFT_KeyValuePair")] string Tags[]; };
class Wheel : Part { };
[FriendlyName("Thing")] class Demo_Thing : OMI_BaseResource {
  [Key] string Name;
  [Write] string Text;
  [Write] string Words[];
  [Write] uint32 Count;
  [Write, ValueMap{"Present", "Absent"}] string Ensure;
  [Write, EmbeddedInstance("Part")] string Part;
  [Write, EmbeddedInstance("MSFT_KeyValuePair")] string Labels[];
  [Write, EmbeddedInstance("MSFT_KeyValuePair")] string Label;
};"#;

fn add_module(project: &Project, folder: &str, name: &str, version: &str) {
    project.write(&format!("{folder}/{name}.psd1"), format!("@{{ ModuleVersion = '{version}' }}"));
    project.write(&format!("{folder}/DSCResources/Demo_Thing/Demo_Thing.schema.mof"), SCHEMA);
    project.write(&format!("{folder}/DSCResources/Demo_Thing/Demo_Thing.psm1"), "");
}

fn thing(name: &str, properties: &str) -> String {
    format!(
        "instance of Demo_Thing {{ ResourceID = \"[Thing]{name}\"; ModuleName = \"Demo\"; ModuleVersion = \"1.0\"; \
         Name = \"{name}\"; {properties} }};\n"
    )
}

fn pair(key: &str, value: &str) -> String {
    format!("instance of MSFT_KeyValuePair {{ Key = \"{key}\"; Value = {value}; }}")
}

/// A package of another tool, unpacked in `old`.
fn unpacked(document: &str, metaconfig: &str) -> Project {
    let project = project();
    add_module(&project, "old/Modules/Demo", "Demo", "1.0");
    project.write("old/Old.mof", document);
    project.write("old/Old.metaconfig.json", metaconfig);
    project
}

fn import(project: &Project, input: &str) -> Outcome {
    project.sh("rm -rf new Old.zip; cd old; python3 -m zipfile -c ../Old.zip *");
    project.run(&["import", input, "-o", "new", "--format", "json"])
}

/// Each caveat with the first line of source below its comment. Each must have been shown as a warning too.
fn caveats(project: &Project, outcome: &Outcome) -> Vec<(String, String)> {
    let source = project.read("new/main.dsc");
    let placed = |caveat: &serde_json::Value| {
        let message = caveat["message"].as_str().unwrap();
        assert!(outcome.stderr.contains(message), "{outcome}");
        let mut lines = source.lines().skip(caveat["line"].as_u64().unwrap() as usize - 1).map(str::trim);
        assert!(lines.next().unwrap().starts_with("// Import: "), "{source}");
        let below = lines.find(|line| !line.starts_with("//")).unwrap();
        (message.to_owned(), text::join(below.split_whitespace(), " "))
    };
    outcome.json()["caveats"].as_array().unwrap().iter().map(placed).collect()
}

#[track_caller]
fn says_once(project: &Project, input: &str, words: &str, line: &str) {
    let found = caveats(project, &import(project, input));
    assert!(
        matches!(&found[..], [(message, below)] if message.contains(words) && below.starts_with(line)),
        "{words}: {found:?}"
    );
}

#[test]
fn the_metaconfig_is_kept_from_a_zip_and_from_beside_a_mof() {
    let metaconfig = r#"{"type": "Audit", "Version": "2.3.4", "configurationModeFrequencyMins": 60}"#;
    let project = unpacked(&thing("a", ""), metaconfig);
    for input in ["Old.zip", "old/Old.mof"] {
        assert_eq!(import(&project, input).exits(0).stderr, "");
        let package = built(&project, "new");
        let written: serde_json::Value =
            serde_json::from_slice(&package.read("Old.metaconfig.json").unwrap()).unwrap();
        assert_eq!(
            written,
            serde_json::json!({"Type": "Audit", "Version": "2.3.4", "configurationModeFrequencyMins": 60})
        );
    }
    // And again from the package that dscc built.
    import(&project, "out/Old.zip").exits(0);
    assert!(!built(&project, "new").can_set());

    project.write("old/Old.metaconfig.json", r#"{"Type": "AuditAndSet"}"#);
    import(&project, "Old.zip").exits(0);
    assert!(built(&project, "new").can_set());
}

#[test]
fn an_audit_only_configuration_changes_nothing() {
    let project =
        project().configuration("", "audit_only = true\nFile f { path = \"$DIR/f\", content = \"a\" }");
    project.run(&["apply"]).exits(3).says("nothing will be changed");
    assert!(!project.path("f").exists());
}

#[test]
fn what_a_document_loses_is_said_at_its_line() {
    let labels = |pairs: [(&str, &str); 2]| {
        thing("a", &format!("Labels = {{{}}};", text::join(pairs.map(|(key, value)| pair(key, value)), ", ")))
    };
    let credential = r#"Text = instance of MSFT_Credential { Password = "p"; };"#;
    for (document, words, line) in [
        (thing("a", r#"Ensure = "absent";"#), "letter case", "Ensure = \"Absent\""),
        (thing("a", r#"Count = "010";"#), "`Count` is now", "Count = 10"),
        (thing("a", "Text = True;"), "`Text` is now", "Text = \"true\""),
        (thing("a", r#"Part = instance of Wheel { Label = "l"; };"#), "held a `Wheel`", "Part ="),
        (thing("a", r#"Words = {"a", ""};"#), "dropped the empty items", "Words ="),
        (thing("a", credential), "credential in `Text` is left out", "Text ="),
        (labels([("k", "\"1\""), ("k", "\"2\"")]), "has lost 1 pair", "Labels ="),
        (labels([("z", "\"1\""), ("a", "\"2\"")]), "sorted by key", "Labels ="),
        (labels([("a", "NULL"), ("b", "\"2\"")]), "had no text", "Labels ="),
        (thing("a", r#"Text = "\x00E9";"#), "escapes above 7F, first at line 1", "configuration"),
        (thing("a", "") + "instance of Stray { A = 1; };", "`Stray` is left out", "configuration"),
        (thing("a", "") + "class Own { string A; };", "classes that the MOF", "configuration"),
        (thing("a b", ""), "first for `[Thing]a b`", "configuration"),
        (thing("a", "") + &thing("a", "").replace("]a", "]b"), "same values as `a`", "demo.Thing b"),
        (thing("a", "") + &thing("b", "").replace("1.0", "0.9"), "compiled with Demo 0.9", "import module"),
    ] {
        says_once(&unpacked(&document, "{}"), "Old.zip", words, line);
    }
}

#[test]
fn what_lies_around_the_document_and_is_lost_is_said() {
    for (input, path, content, words) in [
        (
            "Old.zip",
            "Modules/Helper/Helper.psd1",
            "@{ ModuleVersion = '1.0' }",
            "`Modules/Helper/Helper.psd1`",
        ),
        ("Old.zip", "Modules/data.csv", "a", "`Modules/data.csv`"),
        ("Old.zip", "Old.cat", "a", "was signed"),
        ("Old.zip", "Old.metaconfig.json", r#"{"debugMode": "All"}"#, "`debugMode`, which was \"All\""),
        ("Old.zip", "Old.metaconfig.json", r#"{"Type": "Set"}"#, "`Type`, which was \"Set\""),
        ("old/Old.mof", "Modules/data.csv", "a", "`Modules/data.csv`"),
        ("old/Old.mof", "Old.meta.mof", "a", "`Old.meta.mof` are left out"),
    ] {
        let project = unpacked(&thing("a", ""), "{}");
        project.write(&format!("old/{path}"), content);
        says_once(&project, input, words, "configuration Old");
    }
}

#[test]
fn values_come_back_as_the_agent_read_them() {
    let properties = format!(
        "Text = \"a\r\n b\n\"; Labels = {0}; Label = {0}; Part = instance of Part {{ Tags = {0}; }};",
        pair("k", "\"v\"")
    );
    let project = unpacked(&thing("a", &properties), "{}");
    assert_eq!(import(&project, "Old.zip").exits(0).stderr, "");

    let package = built(&project, "new");
    let values = &package.configuration().resources[0].properties;
    assert_eq!(values.text("Text"), Some("a\r\n b\n"));
    assert_eq!(values.value("Labels"), Some(&Value::map([("k", Value::from("v"))])));
    assert_eq!(values.value("Part").unwrap().to_string(), r#"{ Tags = { k = "v" } }"#);
    let document = String::from_utf8(package.document().unwrap()).unwrap();
    assert!(document.contains("Label = $MSFT_KeyValuePair"), "{document}");
}

#[test]
fn a_required_list_without_a_value_is_empty() {
    let grant = "instance of Grant { State = \"Deny\"; }";
    let project = unpacked(&thing("a", &format!("Members = {{}}; Grants = {{{grant}}};")), "{}");
    std::fs::remove_dir_all(project.path("old/Modules/Demo/DSCResources")).unwrap();
    project.write(
        "old/Modules/Demo/Demo.psd1",
        "@{ ModuleVersion = '1.0'; RootModule = 'Demo.psm1'; DscResourcesToExport = '*' }",
    );
    project.write(
        "old/Modules/Demo/Demo.psm1",
        "class Grant { [DscProperty(Mandatory)] [string] $State; [DscProperty(Mandatory)] [string[]] $Rights }
         [DscResource()] class Demo_Thing {
           [DscProperty(Key)] [string] $Name; [DscProperty(Mandatory)] [string[]] $Members; [DscProperty()] [Grant[]] $Grants
         }",
    );
    let found = caveats(&project, &import(&project, "Old.zip").exits(0));
    let emptied = found.iter().filter(|(message, _)| message.contains("now gets an empty one"));
    let lines: Vec<_> = emptied.map(|(_, line)| line).collect();
    assert_eq!(lines, ["Members = []", "Grants = [{ Rights = [], State = \"Deny\" }]"]);
    let package = built(&project, "new");
    assert_eq!(package.configuration().resources[0].properties.texts("Members"), Some(Vec::new()));
}

#[test]
fn what_cannot_be_built_fails_the_import() {
    let same_keys = thing("a", "Count = 1;") + &thing("A", "Text = \"t\";").replace("]A", "]b");
    import(&unpacked(&same_keys, "{}"), "Old.zip").exits(1).says("same keys");
    let two_modules = unpacked(&(thing("a", "") + &thing("b", "").replace("\"Demo\"", "\"Other\"")), "{}");
    add_module(&two_modules, "old/Modules/Other", "Other", "1.0");
    import(&two_modules, "Old.zip").exits(1).says("both have a class");
    let unclear = thing("a", "") + &thing("a", "Count = 1;") + &thing("b", "DependsOn = {\"[Thing]a\"};");
    import(&unpacked(&unclear, "{}"), "Old.zip").exits(1).says("the id of several instances");
}

#[test]
fn resources_of_dsc_for_linux_name_their_successors() {
    for (class, module, successor) in
        [("nxFileLine", "nx", "`Line`"), ("nxService", "PSDesiredStateConfiguration", "`Service`")]
    {
        let project = project();
        project.write("A.mof", format!("instance of MSFT_{class}Resource {{ ResourceID = \"[{class}]r\"; ModuleName = \"{module}\"; }};"));
        let outcome = project.run(&["import", "A.mof"]).says(successor);
        assert!(
            !outcome.stderr.contains("windows") && !outcome.stderr.contains("put its folder"),
            "{outcome}"
        );
        assert!(project.read("A/main.dsc").contains("\"linux\""));
    }
}

#[test]
fn what_source_cannot_say_of_a_package_is_found_by_compiling_it() {
    let project =
        project().configuration("resource R { key name: string\n test pwsh '1' }", "R r { name = \"a\" }");
    project.run(&["fmt"]).exits(0);
    let mut configuration = built(&project, ".").configuration().clone();
    let Kind::Script(script) = &mut configuration.resources[0].kind else { panic!("a script") };
    Arc::make_mut(script).test.as_mut().unwrap().text = "'\r' -eq $name".into();
    project.write("old.zip", dscc_package::write(&configuration, None).unwrap().bytes());
    let found = caveats(&project, &project.run(&["import", "old.zip", "-o", "new", "--format", "json"]));
    assert!(
        matches!(&found[..], [(message, below)] if message.starts_with("Its type") && below == "R r {"),
        "{found:?}"
    );
}

#[test]
fn one_value_is_not_given_to_the_parameters_of_two_files() {
    let project = project()
        .configuration(
            "import \"web.dsc\" as web\nimport \"db.dsc\" as db",
            "File f { path = \"/f\", content = \"${web.port} ${db.port}\" }",
        )
        .source("web.dsc", "param port: int = 80")
        .source("db.dsc", "param port: int = 5432");
    project.run(&["check"]).exits(0);
    project.write("values", "port = 22");
    project.run(&["check", "--params", "values"]).exits(1).says("two files declare");
    project.run(&["test", "--param", "port=22"]).exits(1).says("web.dsc").says("db.dsc");
}
