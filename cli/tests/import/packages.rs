//! Packages that dscc built.

use dscc_model::{Configuration, Kind, Platform, Properties, Resource, Value};
use dscc_package::Engine;
use dscc_testkit::project::Project;
use dscc_testkit::{example, seeded, snapshots};
use proptest::prelude::*;

use crate::outline::instances;
use crate::{built, project};

/// Builds `folder`, imports the package, and requires the same of what that builds.
#[track_caller]
fn round_trip(project: &Project, folder: &str) -> String {
    let original = built(project, folder);
    project.write("old.zip", original.bytes());
    project.run(&["import", "old.zip", "-o", "new"]).exits(0);
    let (original, rebuilt) = (original.configuration(), built(project, "new"));
    assert_eq!(instances(rebuilt.configuration()), instances(original));
    assert_eq!(
        (&rebuilt.configuration().parameters, rebuilt.version()),
        (&original.parameters, &*original.version)
    );
    assert_eq!(
        (rebuilt.configuration().removed, &rebuilt.configuration().window),
        (original.removed, &original.window)
    );
    project.read("new/main.dsc")
}

#[test]
fn everything_that_a_package_holds_comes_back() {
    let types = r#"resource Marker {
      /// Which one.
      key name: string
      level: (1 | 2)?
      tags: map<string> = { "a b" = "$${c}" }
      timeout = "90s"
      get sh 'cat /run/marker'
      test python file("test.py")
      set bash '''
        echo "it's" > /run/marker
        '''
    }
    component Site { File conf { path = "/etc/site.conf", content = file("long"), mode = "0640" } }"#;
    let resources = r#"/// Shown at login.
    policy param banner: string = "Hello"
    policy param ports: set<int(1..65535)>?
    /// The greeting.
    File motd { path = "/etc/motd", content = "${banner} at ${fact.hostname}: \"$${x}\"\n${(fact.uid_min + 1) * 2}" }
    File logo { path = "/srv/logo.png", content = file("logo") }
    Directory pages { path = "/srv/pages", source = tree("pages") }
    for name in ["a b"] { Site site[name] {} }
    Service web { name = "web", running = true, restart_on = [site], depends_on = [logo] }
    for n in [1, 2] { Marker marker[n] { name = "m${n}", level = n } }
    if 22 in (ports ?? []) && !fact.file("/no").exists {
      Sysctl limit { key = "a.b", value = 4, accept = int(actual) <= 4 }
    } else {
      for user in fact.users { File token[user.name] { path = "${user.home}/.t", content = secret.file("/k") } }
    }
    Check one { assert = len([for name, version in fact.packages if name == "x": version]) == 0, depends_on = token }
    waive logo { reason = "Not drawn yet", until = "2030-01-31" }"#;
    let project = project().configuration(types, resources);
    project.write("test.py", "print('''a''')");
    project.write("long", "line\r\n".repeat(500));
    project.write("logo", b"\x89PNG\0");
    project.write("pages/deep/index.html", "<p>");
    project.run(&["fmt"]).exits(0);
    snapshots("import").bind(|| insta::assert_snapshot!("package", round_trip(&project, ".")));
    project.write(
        "Case.mof",
        dscc_package::Package::open(std::fs::read(project.path("old.zip")).unwrap())
            .unwrap()
            .document()
            .unwrap(),
    );
    project.run(&["import", "Case.mof"]).exits(1).says("import the whole zip");
}

#[test]
fn the_window_that_an_undoing_waits_for_comes_back() {
    for window in [r#""Sun 01:00-03:00""#, "hours\npolicy param hours: string"] {
        let body = format!("removed = \"revert\"\nwindow = {window}\nFile f {{ path = \"/srv/f\" }}");
        let project = project().configuration("", &body);
        project.run(&["fmt"]).exits(0);
        round_trip(&project, ".");
    }
}

#[test]
fn the_examples_come_back() {
    for name in ["hardening", "ssh-baseline", "custom-resource", "windows-baseline"] {
        round_trip(&project(), &example(name).to_string_lossy());
    }
}

proptest! {
    #![proptest_config(seeded(4))]

    #[test]
    fn any_text_comes_back(texts in prop::collection::vec("([\"'\\\\$\\{\\}\n\r\t é😀a\u{1}\u{feff}]|'''|\n  ){0,12}", 60)) {
        let file = Kind::Builtin(dscc_resources::named("File").unwrap());
        let resources = texts.iter().enumerate().map(|(n, text)| {
            let known = || dscc_model::Expr::from(text.as_str());
            let late = dscc_model::Expr::Text(vec![format!("<{text}").into(), dscc_model::Expr::Read(dscc_model::Source::Arch, None)]);
            let content = if n % 2 == 0 { known() } else { late };
            Resource::new(format!("f{n}"), file.clone(), Properties::from_iter([("path", Value::from(format!("/{n}")).into()), ("content", content)]))
        });
        let original = Configuration::new("Texts", "1.0.0", Platform::Linux, resources.collect());
        let project = project();
        project.write("old.zip", dscc_package::write(&original, Some(&Engine::from_deflated(&[3u8, 0][..], 0, 0, dscc_package::Knowledge::current()))).unwrap().bytes());
        project.run(&["import", "old.zip"]).exits(0);
        let compiled = dscc_compiler::compile(&project.path("Texts/main.dsc"), &crate::disk::Disk, &Default::default());
        prop_assert_eq!(&compiled.project.unwrap().configurations[0], &original);
    }
}

#[test]
fn a_module_gives_the_same_package_from_its_folder_and_from_its_nupkg() {
    let project = project();
    let module = dscc_testkit::workspace().join("package/tests/modules/Notes");
    project.sh(&format!(
        "cp -r {} Notes; cp -r Notes packed; cd packed; mkdir _rels; touch _rels/.rels Notes.nuspec '[Content_Types].xml'
         python3 -m zipfile -c ../notes.1.4.0.nupkg *",
        module.display()
    ));
    let [from_folder, from_nupkg] = ["Notes", "notes.1.4.0.nupkg"].map(|origin| {
        let head = "configuration C {\nplatform = \"linux\"\nversion = \"1.0.0\"";
        let note = r#"notes.Note n { Path = "/a", Text = "b" }"#;
        project.write("main.dsc", format!("import module \"{origin}\" as notes\n{head}\n{note}\n}}\n"));
        project.run(&["build", "--format", "json"]).exits(0).json()["packages"][0]["contentHash"].take()
    });
    assert!(from_folder.is_string() && from_folder == from_nupkg);
}
