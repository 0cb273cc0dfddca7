//! `dscc test` and `dscc apply` of what PowerShell runs.

use dscc_testkit::tool;

use crate::mixed::MARKER;
use crate::web::Web;

const ONE_MARKER: &str = r#"Marker marker { path = "$DIR/out/marker", text = "a" }"#;
const ONE_FILE: &str = r#"File other { path = "$DIR/out/other", content = "" }"#;

#[test]
fn where_powershell_cannot_work_the_result_is_unknown_with_the_cause() {
    let web = Web::build("linux", MARKER, &[ONE_MARKER, ONE_FILE].join("\n"));
    web.outcome(web.command(&["apply", "--format", "json"]).env("DSCC_PWSH", web.path("missing")))
        .exits(1)
        .has("marker=unknown other=corrected")
        .says("install PowerShell 7");

    let web = Web::build("windows", MARKER, ONE_MARKER);
    web.local(&["apply"]).exits(1).has("marker=unknown").says("is for Windows");
    assert!(web.managed().is_empty());
}

#[test]
fn a_resource_that_ends_powershell_hides_no_other() {
    let Some(_) = tool("pwsh") else { return };
    let types = [MARKER, "resource Ender {\n test pwsh '[Environment]::Exit(3)'\n}"].concat();
    let web = Web::build("linux", &types, &["Ender ender {}", ONE_MARKER].join("\n"));
    web.local(&["test"]).has("ender=unknown marker=drifted").says("PowerShell ended");
}

#[test]
fn a_package_in_microsofts_layout_is_tested_and_applied() {
    let (Some(_), Some(_)) = (tool("pwsh"), tool("python3")) else { return };
    let web = Web::build("linux", "", ONE_FILE);
    let instance = |module: &str, class: &str, name: &str, properties: &str| {
        format!(
            "instance of {class} as ${class}1ref\n{{\n ResourceID = \"[{class}]{name}\";\n {properties}\n \
             ModuleName = \"{module}\";\n ModuleVersion = \"1.4.0\";\n}};\n"
        )
    };
    let document = [
        instance("Notes", "Note", "The note", &format!("Path = {:?}; Text = \"é\";", web.path("out/note"))),
        instance("Elsewhere", "Absent", "lost", "Name = \"a\";"),
        "instance of MSFT_Credential as $c { UserName = \"u\"; Password = \"dummy-marker\"; };\n".into(),
        instance("Notes", "Login", "login", "User = \"u\"; Password = $c;"),
    ];
    web.write("Old.mof", document.concat());
    web.sh("mv modules Modules");
    let apply_as = |package_type: &str| {
        web.write("Old.metaconfig.json", format!(r#"{{"Type": "{package_type}", "Version": "1.0.0"}}"#));
        web.sh("python3 -m zipfile -c Old.zip Old.mof Old.metaconfig.json Modules");
        web.local(&["apply", "Old.zip"])
    };

    apply_as("Audit").has("The note=drifted lost=unknown login=unknown").says("nothing will be changed");
    let outcome = apply_as("AuditAndSet")
        .has("The note=corrected lost=unknown login=unknown")
        .says("`Elsewhere` 1.4.0 is not at hand")
        .says("is a credential");
    assert!(!outcome.to_string().contains("dummy-marker"));
    assert_eq!(web.managed()["note"], "é");
}
