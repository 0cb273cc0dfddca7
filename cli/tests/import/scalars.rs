//! `char16` and `datetime` values, judged by pywbem and by PowerShell.

use std::process::Command;

use dscc_model::dsc::DateTime;
use dscc_testkit::project::Project;
use dscc_testkit::{seeded, tool, workspace};
use proptest::prelude::*;
use serde_json::json;

use crate::{built, project};

const SCHEMA: &str = r#"
class Slot { [Write] char16 Mark; [Write] datetime Times[]; };
[FriendlyName("Plan")] class Plan : OMI_BaseResource {
  [Key] char16 Letter;
  [Write, ValueMap{"a", "b"}] char16 Choice;
  [Write] char16 Letters[];
  [Write] datetime Start;
  [Write] datetime Times[];
  [Write, EmbeddedInstance("Slot")] string Slot;
};"#;

fn with_module(platform: &str, lines: &str) -> Project {
    let project = project();
    project
        .write("M/M.psd1", "@{ ModuleVersion = '1.0'; RootModule = 'M.psm1'; DscResourcesToExport = '*' }");
    project.write("M/DSCResources/Plan/Plan.schema.mof", SCHEMA);
    let head = format!(
        "import module \"M\" as m\nconfiguration C {{\nplatform = \"{platform}\"\nversion = \"1.0.0\""
    );
    project.write("main.dsc", format!("{head}\n{lines}\n}}\n"));
    project.run(&["fmt"]).exits(0);
    project
}

#[test]
fn they_are_written_in_the_forms_of_mof_and_read_back() {
    let project = with_module(
        "windows",
        r#"m.Plan p {
          Letter = "x", Choice = "B", Letters = ["'", "\\", "\"", "é", "中", "\n", " "]
          Start = "2024-01-02T03:04:05Z"
          Times = ["2024-02-29", "2024-01-02 03:04:05.5-05:30", "20240102030405.000001+060", "00000001020304.000000:000"]
          Slot = { Mark = "m", Times = ["2024-01-02T03:04"] }
        }"#,
    );
    let package = built(&project, ".");
    let document = String::from_utf8(package.document().unwrap()).unwrap();
    for line in [
        "Letter = 'x';",
        "Choice = 'b';",
        r"Letters = {'\x0027', '\x005C', '\x0022', '\x00E9', '\x4E2D', '\x000A', ' '};",
        "Start = \"20240102030405.000000+000\";",
        "Mark = 'm';",
        "Times = {\"20240102030400.000000+000\"};",
    ] {
        assert!(document.contains(line), "{line} is not in {document}");
    }
    project.run(&["import", "out/C.zip", "-o", "new"]).exits(0);
    assert_eq!(built(&project, "new").document().unwrap(), document.as_bytes());

    let Some(python) = tool("pywbem-python") else { return };
    // pywbem takes no alias for an embedded instance, so that one is read as an instance of its own.
    let ours = &document[..document.find("instance of Dscc").unwrap()];
    let lines = ours.lines().filter(|line| !line.contains("Slot = $"));
    project.write(
        "document",
        dscc_model::text::join(lines, "\n").replace("Mark =", "ResourceID = \"slot\"; Mark ="),
    );
    project.write(
        "schema",
        SCHEMA
            .replace("class Slot {", "class Slot { [Key] string ResourceID;")
            .replace(r#", ValueMap{"a", "b"}"#, ""),
    );
    let mut command = Command::new(python);
    command.arg(workspace().join("package/tests/read_with_pywbem.py")).args(["schema", "document"]);
    let read = project.outcome(command.current_dir(project.folder())).exits(0).json();
    assert_eq!(read["[Plan]p"]["Start"], "2024-01-02T03:04:05+00:00");
    assert_eq!(
        read["[Plan]p"]["Times"],
        json!([
            "2024-02-29T00:00:00+00:00",
            "2024-01-02T03:04:05.500000-05:30",
            "2024-01-02T03:04:05.000001+01:00",
            "1 day, 2:03:04"
        ])
    );
    assert_eq!(read["slot"]["Times"], json!(["2024-01-02T03:04:00+00:00"]));
    assert_eq!(read["[Plan]p"]["Letters"].as_array().unwrap().len(), 7);
}

#[test]
fn a_value_that_is_neither_fails_at_its_line() {
    for (property, words) in [
        (r#"Letters = ["ab"]"#, "one character"),
        (r#"Letters = ["😀"]"#, "one character"),
        (r#"Slot = { Mark = "" }"#, "`Slot.Mark` is a char16"),
        (r#"Start = "01/02/2024""#, "real date"),
        (r#"Times = ["2023-02-29"]"#, "real date"),
        (r#"Slot = { Times = ["20240102250405.000000+000"] }"#, "real date"),
    ] {
        let project = with_module("windows", &format!("m.Plan p {{\nLetter = \"x\"\n{property}\n}}"));
        project.run(&["check"]).exits(1).says(words).says(property.split_once("= ").unwrap().1);
    }
    let bound = "policy param letter: string = \"x\"\nm.Plan p { Letter = letter }";
    with_module("windows", bound).run(&["check"]).exits(1).says("cannot set `Letter`");
}

#[test]
fn a_class_gets_them_as_its_own_types() {
    let Some(pwsh) = tool("pwsh") else { return };
    let project = with_module(
        "linux",
        r#"m.Clock c { Name = "c", Letter = "é", At = "20240102040405.000000+060", Stops = [{ At = ["2024-01-02T03:04:05"] }] }"#,
    );
    project.write(
        "M/M.psm1",
        "class Stop { [DscProperty()] [datetime[]] $At }
         [DscResource()] class Clock {
           [DscProperty(Key)] [string] $Name; [DscProperty()] [char] $Letter
           [DscProperty()] [Nullable[datetime]] $At; [DscProperty()] [Stop[]] $Stops
           [bool] Test() {
             return $this.Letter -eq 0xE9 -and $this.At -eq $this.Stops[0].At[0] -and $this.At.ToUniversalTime().Hour -eq 3
           }
           [void] Set() { }
           [Clock] Get() { return $this }
         }",
    );
    project.outcome(project.command(&["test"]).env("DSCC_PWSH", pwsh).env("TZ", "Asia/Tokyo")).exits(0);
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_moment_is_the_same_in_both_forms(
        text in "[12][0-9]{3}-[01][0-9]-[0-3][0-9](T[0-2][0-9]:[0-6][0-9](:[0-6][0-9](\\.[0-9]{1,7})?)?(Z|[+-][01][0-9]:[03]0|é)?)?"
    ) {
        if let Some(moment) = DateTime::parse(&text) {
            prop_assert_eq!(&moment.to_powershell()[..10], &text[..10]);
            prop_assert_eq!(DateTime::parse(&moment.to_powershell()), Some(moment.clone()));
            prop_assert_eq!(DateTime::parse(&moment.clone().into_mof()), Some(moment));
        }
    }
}
