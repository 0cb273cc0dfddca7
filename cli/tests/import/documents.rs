//! MOFs that other tools compiled.

use std::fs;
use std::path::Path;

use dscc_compiler::Compilation;
use dscc_model::text;
use dscc_testkit::{files_under, reference, snapshots, workspace};

use crate::disk::Disk;
use crate::outline::instances;
use crate::{built, project};

const NOTES: &str = r#"instance of Note as $Note1ref {
  ResourceID = "[Note]Rule 1.2: the greeting";
  ModuleName = "Notes"; ModuleVersion = "VERSION"; ConfigurationName = "Office";
  Path = "/tmp/greeting";
  Text = "It's \"${here}\" C:\\é 😀\r\n";
  DependsOn = {"[Layout]Page"};
};
instance of Margin as $Margin1ref { Side = "Left"; Width = 3; };
instance of Layout as $Layout1ref {
  ResourceID = "[Layout]Page";
  ModuleName = "Notes"; ModuleVersion = "VERSION"; ConfigurationName = "Office";
  Name = "two\nlines\n";
  Margins = {$Margin1ref};
  Bytes = 18446744073709551615;
  Scale = 2.0;
  Ruled = False;
  Words = {"a", "a"};
};
instance of OMI_ConfigurationDocument { Version = "2.0.0"; Name = "Office"; };
"#;

fn our_modules() -> String {
    workspace().join("package/tests/modules").to_string_lossy().into_owned()
}

fn notes() -> String {
    let found = Compilation::default().find_modules(our_modules().as_ref(), vec!["Notes".into()], &Disk);
    NOTES.replace("VERSION", &found[0].module.version)
}

/// Imports and builds, and requires the same instances as the document has.
#[track_caller]
fn round_trip(document: &[u8], modules: &Path) {
    let project = project();
    project.write("Some.mof", document);
    project.run(&["import", "Some.mof", "--modules", &modules.to_string_lossy()]).exits(0);
    let names =
        dscc_package::read_foreign("Some", document, &[]).unwrap().missing.into_iter().map(|(name, _)| name);
    let modules = Compilation::default().find_modules(modules, names.collect(), &Disk);
    let mut original = dscc_package::read_foreign("Some", document, &modules).unwrap().configuration;
    for resource in &mut original.resources {
        // DSC reads a value map in any letter case, and dscc writes the schema's.
        let respelled = resource.properties.iter().map(|(name, value)| {
            (
                name,
                dscc_model::dsc::respell(
                    &resource.kind.property(name).unwrap().ty,
                    value.as_value().unwrap(),
                ),
            )
        });
        resource.properties = respelled.collect();
    }
    assert_eq!(instances(built(&project, "Some").configuration()), instances(&original));
}

#[test]
fn a_document_becomes_readable_source_however_it_was_saved() {
    let utf16 = format!("\u{feff}{}", notes().replace('\n', "\r\n"));
    let sources =
        [notes().into_bytes(), utf16.encode_utf16().flat_map(u16::to_le_bytes).collect()].map(|document| {
            round_trip(&document, our_modules().as_ref());
            let project = project();
            project.write("localhost.mof", document);
            project
                .run(&["import", "localhost.mof", "--modules", &our_modules(), "--platform", "linux"])
                .exits(0);
            project.read("Office/main.dsc")
        });
    assert_eq!(sources[0], sources[1]);
    snapshots("import").bind(|| insta::assert_snapshot!("document", sources[0]));
}

#[test]
fn without_its_module_the_source_is_still_written() {
    let project = project();
    project.write("Office.mof", notes());
    let report = project
        .run(&["import", "Office.mof", "-o", "new", "--format", "json"])
        .exits(0)
        .says("put its folder at new/modules/Notes");
    assert_eq!(
        (&report.json()["missing_modules"][0]["name"], &report.json()["builds"]),
        (&"Notes".into(), &false.into())
    );
    project.write("shelf/Notes/Notes.psm1", "");
    project
        .run(&["import", "Office.mof", "-o", "new", "--modules", "shelf"])
        .exits(0)
        .says("no module manifest");
    project.run(&["check", "new"]).exits(1).says("cannot import `new/modules/Notes`");
    for (path, bytes) in files_under(our_modules().as_ref()) {
        project.write(&format!("new/modules/{path}"), bytes);
    }
    assert_eq!(built(&project, "new").configuration().resources.len(), 2);
}

#[test]
fn nothing_is_overwritten_and_bad_input_writes_nothing() {
    let project = project();
    project.write("Office.mof", notes());
    project.write("Office/main.dsc", "mine");
    project
        .run(&["import", "Office.mof", "--modules", &our_modules()])
        .exits(1)
        .says("Office/main.dsc exists");
    project.write("Cut.mof", &notes()[..100]);
    project.run(&["import", "Cut.mof"]).exits(1).says("Cut.mof");
    project.write("Bad.zip", "not a zip");
    project.run(&["import", "Bad.zip"]).exits(1).says("cannot import Bad.zip");
    project
        .run(&["import", "Office.mof", "-o", "other", "--modules", "nowhere"])
        .exits(1)
        .says("nowhere is not a folder");
    let files: Vec<_> = files_under(project.folder()).into_keys().collect();
    assert_eq!(
        (files.join(" "), project.read("Office/main.dsc")),
        ("Bad.zip Cut.mof Office.mof Office/main.dsc".into(), "mine".into())
    );
}

#[test]
fn a_credential_is_named_and_never_shown() {
    let (Some(document), Some(modules)) =
        (reference("microsoft-output/RefWindows.mof"), reference("public-mof"))
    else {
        return;
    };
    let project = project();
    let [document_path, modules_path] = [&document, &modules].map(|path| path.to_string_lossy());
    let with_module = project.run(&["import", &document_path, "--modules", &modules_path]).exits(1);
    let build = project.run(&["build", "RefWindows"]).exits(1);
    let without = project.run(&["import", &document_path, "-o", "bare"]).exits(0);
    let said = [with_module, build, without]
        .map(|outcome| outcome.says("`Password` of `User` is a credential").to_string());
    assert!(
        !(said.concat() + &project.read("RefWindows/main.dsc") + &project.read("bare/main.dsc"))
            .contains("dummy-not-a-secret")
    );

    let text = fs::read_to_string(document).unwrap();
    round_trip(text.replace("Password = $MSFT_Credential1ref;", "").as_bytes(), &modules);
}

#[test]
fn every_published_document_imports_and_those_with_modules_build_the_same() {
    let Some(samples) = reference("public-mof") else { return };
    // Azure's samples are schemas with no manifest, so each gets one here.
    let shelf = project();
    for (path, bytes) in files_under(&samples) {
        if let Some(path) = path
            .strip_prefix("azure-policy-samples/resource-modules/")
            .filter(|it| it.ends_with(".schema.mof"))
        {
            let name = path.split('/').next().unwrap();
            shelf.write(&format!("{name}/{name}.psd1"), "@{ ModuleVersion = '1.0.0' }");
            shelf.write(path, bytes);
        } else if path.starts_with("SecurityPolicyDsc/") {
            shelf.write(&path, bytes);
        }
    }
    let modules = shelf.folder();
    let (mut imported, mut rebuilt) = (0, 0);
    for (path, document) in files_under(&samples) {
        if !path.ends_with(".mof")
            || !text::decode(&document).unwrap().contains("ResourceID")
            || path.ends_with(".schema.mof")
        {
            continue;
        }
        let project = project();
        project.write("Some.mof", &document);
        let outcome =
            project.run(&["import", "Some.mof", "--modules", &modules.to_string_lossy(), "--format", "json"]);
        // This one has a placeholder that its own schema does not allow.
        let is_wrong =
            path.ends_with("ExecutionPolicy.mof") && outcome.stderr.contains("found \"No value provided\"");
        assert_eq!(outcome.exit, i32::from(is_wrong), "{path}: {outcome}");
        project.run(&["fmt", "--check", "Some"]).exits(0);
        imported += 1;
        if outcome.json()["builds"] == true {
            round_trip(&document, modules);
            rebuilt += 1;
        }
    }
    assert!(imported >= 36 && rebuilt >= 26, "{imported} were imported and {rebuilt} rebuilt");
}
