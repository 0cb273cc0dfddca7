//! A parameter that changes between runs, with a new engine for each call and no PowerShell between.

use crate::web::Web;

/// Its check kills the engine once, if the file `fatal` is there.
fn unpacked() -> Web {
    let killer = r#"
resource Killer {
  test sh 'if rm $DIR/fatal 2>/dev/null; then kill -9 $(cat $DIR/engine.pid); fi'
}
"#;
    let body = r#"
  policy param banner: string = "Default"
  File motd { path = "$DIR/out/motd", content = banner }
  Killer killer {}
"#;
    let web = Web::build("linux", killer, body);
    web.sh("python3 -m zipfile -e dist/Web.zip unpacked");
    web
}

/// The reply to one request, in which spaces stand for tabs. `$(b64 TEXT)` encodes a value.
fn call(web: &Web, request: &str) -> String {
    web.sh(&format!(
        r#"module=$PWD/unpacked/Modules/DsccResources; export DSCC_STATE_DIR=$PWD/state
        b64() {{ printf %s "$1" | base64 -w0; }}
        echo "{request}" | tr ' ' '\t' | sh -c 'echo $$ >engine.pid; exec sh $0/start-engine.sh $0' $module || true"#
    ))
}

fn bind(web: &Web, verb: &str, banner: &str) -> String {
    call(web, &format!("{verb} policy-parameters Dscc_banner=$(b64 {banner})"))
}

#[test]
fn a_run_whose_rows_came_before_a_new_value_does_not_pass_with_the_old() {
    let web = unpacked();
    web.write("out/motd", "old");
    assert!(bind(&web, "test", "old").starts_with("true") && call(&web, "test motd").starts_with("true"));

    assert!(call(&web, "test motd").starts_with("true"), "the new value has not arrived yet");
    assert!(bind(&web, "test", "new").starts_with("false"));
    assert!(bind(&web, "set", "new").contains("called before the parameters had these values"));
    assert_eq!(web.managed()["motd"], "new");

    assert!(call(&web, "test motd").starts_with("true") && bind(&web, "test", "new").starts_with("true"));
}

#[test]
fn an_engine_that_is_killed_leaves_no_earlier_value_or_result() {
    let web = unpacked();
    web.write("out/motd", "old");
    assert!(bind(&web, "test", "old").starts_with("true"));
    web.write("fatal", "");
    assert_eq!(bind(&web, "test", "new"), "");
    assert!(call(&web, "test motd").starts_with("false"));
}

#[test]
fn a_password_in_a_value_stays_out_of_the_report() {
    let reply = bind(&unpacked(), "get", "https://me:dummy-marker@example.com/");
    assert!(reply.contains("example.com") && !reply.contains("dummy-marker"), "{reply}");
}
