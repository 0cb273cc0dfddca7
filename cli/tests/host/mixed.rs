//! Built-in, `pwsh` and imported resources in one package.

use dscc_testkit::host::{Mode, Order};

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
    web.local(&["apply"]).exits(1).has(
        "refuses=failed after_pwsh=skipped later=skipped fails=failed after_engine=skipped alone=corrected",
    );

    for order in [Order::ByInstance, Order::Passes] {
        web.reset();
        let run = host.run(Mode::Apply, order);
        run.assert_clean();
        assert_eq!(web.managed().keys().collect::<Vec<_>>(), ["alone"], "{order:?}: {run:#?}");
        assert_eq!(run.instance("refuses").set_error.as_deref(), Some("The set failed: the marker refuses"));
        let error = run.last().set_error.as_deref().unwrap_or_default();
        assert!(
            ["refuses", "fails", "after_pwsh", "after_engine"].iter().all(|id| error.contains(id)),
            "{error}"
        );
    }

    // What was held back is set once its dependency is in order.
    web.write("out/refuses", "throw");
    host.run(Mode::Apply, Order::Passes).assert_clean();
    assert_eq!(web.managed().keys().collect::<Vec<_>>(), ["after_pwsh", "alone", "later", "refuses"]);
}
