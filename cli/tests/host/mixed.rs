//! Built-in, `pwsh` and imported resources in one package.

use dscc_testkit::host::{Mode, Order};

use dscc_testkit::project::Project;

use crate::web::{Web, assignment};

pub const MARKER: &str = r#"
resource Marker {
  key path: string
  text: string

  test pwsh '''
    param($path, $text)
    (Test-Path $path) -and (Get-Content -Raw $path) -ceq $text
    '''
  set pwsh '''
    if ($text -eq 'throw') { throw 'the marker refuses' }
    Set-Content -Path $path -Value $text -NoNewline
    '''
}
"#;

#[test]
fn all_three_kinds_converge_in_the_host_and_locally() {
    let body = r#"
  policy param greeting: string = "hello"
  policy param remark: string = "plain"

  Directory folder { path = "$DIR/out/inner" }
  Marker marker { path = "$DIR/out/inner/marker", text = greeting, depends_on = [folder] }
  notes.Note note { Path = "$DIR/out/inner/note", Text = remark, Ensure = "present", depends_on = [marker] }
  File last { path = "$DIR/out/inner/last", content = "z", depends_on = [note] }
"#;
    let around =
        ["import module \"modules/Notes\" as notes", MARKER, &assignment(r#"greeting = "it's $env:HOME""#)];
    let web = Web::build("linux", &around.join("\n"), body);
    let Some(host) = web.assigned_host() else { return };
    web.local(&["apply", "dist/Web.zip", "--param", "greeting=it's $env:HOME"])
        .exits(0)
        .has("folder=corrected marker=corrected note=corrected last=corrected");
    let expected = web.managed();
    assert_eq!([&expected["inner/marker"], &expected["inner/note"]], ["it's $env:HOME", "plain"]);

    for order in Order::ALL {
        web.reset();
        let run = host.run(Mode::Apply, order);
        run.assert_clean();
        assert!(run.compliant(), "{order:?}: {run:#?}");
        assert_eq!(web.managed(), expected, "{order:?}");
    }
    assert!(host.run(Mode::Audit, Order::Passes).compliant());
    web.local(&["test"])
        .exits(3)
        .has("folder=compliant marker=drifted note=compliant last=compliant")
        .says("The note is right: True");
}

#[test]
fn a_failure_of_either_kind_fails_the_run_and_skips_only_its_dependants() {
    let body = r#"
  Marker refuses { path = "$DIR/out/refuses", text = "throw" }
  File after_pwsh { path = "$DIR/out/after_pwsh", content = "", depends_on = [refuses] }
  File later { path = "$DIR/out/later", content = "", depends_on = [after_pwsh] }
  Command fails { run = ["false"], creates = "$DIR/out/never" }
  Marker after_engine { path = "$DIR/out/after_engine", text = "a", depends_on = [fails] }
  Marker alone { path = "$DIR/out/alone", text = "a" }
"#;
    let web = Web::build("linux", MARKER, body);
    let Some(host) = web.host() else { return };
    let outcome =
        "refuses=failed after_pwsh=skipped later=skipped fails=failed after_engine=skipped alone=corrected";
    web.local(&["apply"]).exits(1).has(outcome);

    for order in [Order::ByInstance, Order::Passes] {
        web.reset();
        let run = host.run(Mode::Apply, order);
        run.assert_clean();
        assert_eq!(web.managed().keys().collect::<Vec<_>>(), ["alone"], "{order:?}: {run:#?}");
        assert_eq!(web.statuses(&run), outcome);
        assert!(run.instance("refuses").phrases().contains("The set failed: the marker refuses"), "{run:#?}");
    }

    // What was held back is set once its dependency is in order.
    web.write("out/refuses", "throw");
    host.run(Mode::Apply, Order::Passes).assert_clean();
    assert_eq!(web.managed().keys().collect::<Vec<_>>(), ["after_pwsh", "alone", "later", "refuses"]);
}

#[test]
fn powershell_resources_get_facts_secrets_typed_parameters_triggers_and_waivers_that_end() {
    let counter = r#"
resource Counter {
  key path: string
  numbers: list<int>

  test pwsh '(Test-Path $path) -and (Get-Content $path) -eq ($numbers[0] + $numbers[1])'
  set pwsh 'sh -c "echo $($numbers[0] + $numbers[1]) >$path"'
}
"#;
    let body = r#"
  policy param numbers: list<int> = [1, 2]

  Counter sum { path = "$DIR/out/sum", numbers = numbers }
  Command reload { run = ["sh", "-c", "echo reloaded >>$DIR/out/log"], run_on = [sum] }
  for name in words(fact.file("$DIR/names").content ?? "") {
    Marker each[name] { path = "$DIR/out/${name}", text = upper(name) }
  }
  notes.Note hidden { Path = "$DIR/out/hidden", Text = secret.file("$DIR/key") }
  Marker loud { path = "$DIR/out/loud", text = secret.file("$DIR/key") }
  notes.Note lazy { Path = "$DIR/out/lazy", Text = "ignore" }
  notes.Layout layout { Name = "l", Words = ["", "a"] }
  Marker held { path = "$DIR/out/held", text = "a" }
  Marker over { path = "$DIR/out/over", text = "a" }
  waive held { reason = "Later", until = "2999-01-01" }
  waive over { reason = "Earlier", until = "2020-01-01" }
"#;
    let loud = MARKER.replace("param($path, $text)", "param($path, $text)\n    \"I want $text\"");
    let around =
        ["import module \"modules/Notes\" as notes", &loud, counter, &assignment("numbers = [20, 22]")];
    let web = Web::build("linux", &around.join("\n"), body);
    let Some(host) = web.assigned_host() else { return };
    web.write("names", "x y");
    web.write("key", "dummy-marker-4711");
    let run = host.run(Mode::Apply, Order::Passes);
    run.assert_clean();
    assert_eq!(
        web.statuses(&run),
        "sum=corrected reload=corrected each=corrected hidden=corrected loud=corrected lazy=failed layout=failed \
         held=waived over=corrected"
    );
    let files = dscc_model::text::join(
        web.managed().iter().map(|(name, text)| format!("{name}={}", text.trim())),
        " ",
    );
    assert_eq!(files, "hidden=dummy-marker-4711 log=reloaded loud=dummy-marker-4711 over=a sum=42 x=X y=Y");
    assert!(run.instance("layout").phrases().contains("Restart needed"), "{run:#?}");
    let state = dscc_testkit::files_under(&web.path("state"))
        .into_values()
        .map(|it| String::from_utf8_lossy(&it).into_owned());
    assert!(!state.chain([format!("{run:?}")]).any(|text| text.contains("4711")), "{run:#?}");
}

#[test]
fn a_linux_package_is_plain_until_something_needs_the_engine() {
    let has_engine = |body: &str| {
        let zip = std::fs::read(Web::build("linux", MARKER, body).path("dist/Web.zip")).unwrap();
        dscc_package::Package::open(zip).unwrap().engine().is_some()
    };
    let bound = "policy param p: string = \"a\"\nMarker a { path = \"/a\", text = p }\n";
    assert!(!has_engine(bound));
    assert!(has_engine(&format!("{bound}Marker b {{ path = \"/b\", text = p }}")));
    assert!(has_engine(&format!("{bound}rows = 5")));
}

#[test]
fn a_resource_whose_set_nothing_can_check_is_refused_in_auto_correct_mode() {
    let source = format!(
        "import module \"Native\" as native\n{}\nconfiguration Web {{
          platform = \"windows\"\nversion = \"1.0.0\"\nnative.Flag up {{ Name = \"up\" }}\n}}",
        assignment("")
    );
    let project = Project::new(env!("CARGO_BIN_EXE_dscc")).source("main.dsc", &source);
    project.write("Native/Native.psd1", "@{ ModuleVersion = '1.0' }");
    let schema = "[FriendlyName(\"Flag\")] class X_Flag : OMI_BaseResource { [Key] string Name; };";
    project.write("Native/DSCResources/X_Flag/X_Flag.schema.mof", schema);
    project.run(&["check"]).exits(1).says("only the agent can run up").says("mode = \"auto_correct\"");
    project.write("main.dsc", source.replace("auto_correct", "apply_once"));
    project.run(&["check"]).exits(0);
}
