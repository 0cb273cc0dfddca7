//! Resources that the engine runs, in each order that the agent might call them.

use dscc_testkit::host::{Mode, Order, Run};
use dscc_testkit::root;

use crate::web::{Web, assignment};

const BANNER: &str = "Say \"hi\"\tto C:\\dir, é 😀\r\n[x]";

fn healthy() -> Web {
    let body = r#"
  policy param banner: string = "Default"
  File motd { path = "$DIR/out/motd", content = "private ${banner}" }
  Command reload { run = ["sh", "-c", "echo reloaded >>$DIR/out/log"], run_on = [motd] }
"#;
    Web::build("linux", &assignment(&format!("banner = {BANNER:?}")), body)
}

fn broken() -> Web {
    let stubborn = r#"
resource Stubborn {
  test sh 'echo "not yet"; echo noise >&2; exit 1'
  set sh 'echo "no such luck" >&2; exit 7'
}
"#;
    let body = r#"
  Stubborn broken {}
  File after { path = "$DIR/out/after", content = "a", depends_on = [broken] }
  for name in ["Other one"] {
    File other[name] { path = "$DIR/out/other", content = "b" }
  }
"#;
    Web::build("linux", stubborn, body)
}

fn failing(run: &Run) -> Vec<&str> {
    let rows = run.instances.iter().filter(|it| !it.resource_id.starts_with("[DsccVerify]"));
    rows.filter(|instance| !instance.tested).map(|instance| instance.id.as_str()).collect()
}

#[test]
fn every_order_converges_as_apply_does() {
    let web = healthy();
    let Some(host) = web.assigned_host() else { return };
    web.local(&["apply", "--param", &format!("banner={BANNER}")]).exits(0);
    let expected = web.managed();
    assert_eq!([&expected["motd"], &expected["log"]], [&format!("private {BANNER}"), "reloaded\n"]);

    for order in Order::ALL {
        web.reset();
        let run = host.run(Mode::Apply, order);
        run.assert_clean();
        assert!(run.compliant() && run.instance("motd").set_called, "{order:?}: {run:#?}");
        assert_eq!(web.managed(), expected, "{order:?}");
        assert!(!format!("{run:?}").contains("private Say"), "a report shows content: {run:#?}");

        let again = host.run(Mode::Apply, Order::Passes);
        again.assert_clean();
        assert!(again.instances.iter().all(|instance| instance.tested), "{order:?}: {again:#?}");
        assert_eq!(web.managed(), expected, "{order:?}");
    }
}

#[test]
fn an_audit_finds_what_test_finds_and_changes_nothing() {
    let web = broken();
    let Some(host) = web.host() else { return };
    web.write("out/after", "a");
    let report: serde_json::Value = serde_json::from_str(&web.local(&["test"]).exits(3).stdout).unwrap();

    for order in Order::ALL {
        let run = host.run(Mode::Audit, order);
        run.assert_clean();
        for resource in report["resources"].as_array().unwrap() {
            let instance =
                run.instance(&resource["id"].as_str().unwrap().replace("[Other one]", "-Other-one"));
            assert_eq!(instance.tested, resource["status"] == "compliant", "{order:?}: {instance:#?}");
            let phrases = instance.phrases().replace(web.folder().to_str().unwrap(), "$DIR");
            let mut reasons = resource["reasons"].as_array().unwrap().iter();
            assert!(reasons.all(|it| phrases.contains(it["phrase"].as_str().unwrap())), "{instance:#?}");
        }
        assert_eq!(web.statuses(&run), "broken=drifted after=compliant other[Other one]=drifted");
        assert_eq!(failing(&run), ["broken", "other-Other-one"]);
        assert!(!run.last().tested && web.managed().len() == 1);
    }
}

#[test]
fn one_broken_resource_stops_no_other_and_the_run_does_not_end_compliant() {
    let web = broken();
    let Some(host) = web.host() else { return };
    const OUTCOME: &str = "broken=failed after=skipped other[Other one]=corrected";
    web.local(&["apply"]).exits(1).has(OUTCOME);
    let expected = web.managed();

    for order in Order::ALL {
        web.reset();
        let run = host.run(Mode::Apply, order);
        run.assert_clean();
        assert_eq!(web.managed(), expected, "{order:?}");
        assert_eq!(web.statuses(&run), OUTCOME, "{order:?}");
        let compliant: Vec<_> = run.report().iter().map(|row| row.compliant).collect();
        assert_eq!(compliant, [false, false, true, false], "{order:?}: {run:#?}");
        assert!(run.instance("broken").phrases().contains("no such luck"), "{order:?}: {run:#?}");
    }

    // An agent that gives up at the first Set that throws still has the whole apply, and every result.
    web.reset();
    let run = host.failing_whole_runs().run(Mode::Apply, Order::ByInstance);
    assert_eq!((run.calls, run.report().len(), web.managed()), (2, 1, expected));
    assert_eq!(web.statuses(&run), OUTCOME);
    assert!(
        run.phrases().contains("no such luck") && run.phrases().contains("\nafter (skipped): "),
        "{run:#?}"
    );
}

#[test]
fn no_row_shows_the_result_of_a_run_that_ended_early() {
    let body = r#"
  File first { path = "$DIR/out/first", content = "" }
  Check second { assert = fact.file("$DIR/out/flag").exists, message = "no flag" }
  File third { path = "$DIR/out/third", content = "" }
"#;
    let web = Web::build("linux", "", body);
    let Some(host) = web.host() else { return };
    let host = host.failing_whole_runs();
    assert!(host.run(Mode::Apply, Order::ByInstance).fatal_error.is_some());
    web.write("out/flag", "");
    web.write("out/third", "edited");
    assert_eq!(failing(&host.run(Mode::Audit, Order::ByInstance)), ["third"]);
}

#[test]
fn a_resource_that_an_earlier_engine_lost_is_unknown_and_hides_no_other() {
    let web = broken();
    let replies = web.sh("python3 -m zipfile -e dist/Web.zip unpacked; module=$PWD/unpacked/Modules/DsccResources
        printf 'set\\tbroken\\tlost=0:hung\\n' | DSCC_STATE_DIR=$PWD/state sh $module/start-engine.sh $module");
    assert!(replies.contains("broken (unknown): it did not finish in time"), "{replies}");
    assert!(replies.contains("Rules that do not pass: 2 of 3."), "{replies}");
    assert_eq!(web.managed().keys().collect::<Vec<_>>(), ["other"]);
}

#[test]
fn a_document_that_microsofts_cmdlets_rewrote_changes_no_value() {
    let body = r#"
  policy param banner: string = "Default"
  File motd { path = "$DIR/out/motd", content = banner, mode = "0640" }
  Command words { run = ["sh", "-c", "printf '%s|' \"$@\" >$DIR/out/words", "sh", "one", "", "two"], creates = "$DIR/out/words" }
  File last { path = "$DIR/out/last", content = "", depends_on = [motd, words] }
"#;
    let web = Web::build("linux", "", body);
    let Some(host) = web.host() else { return };
    let host = host.bind("[DsccParameters]policy-parameters;Dscc_banner", "Hi").rewriting_the_document();
    let run = host.run(Mode::Apply, Order::Passes);
    run.assert_clean();
    assert!(run.compliant(), "{run:#?}");
    assert_eq!(web.managed().into_values().collect::<Vec<_>>(), ["", "Hi", "one||two|"]);
}

#[test]
fn a_thousand_failing_resources_make_few_instances_and_a_small_report() {
    let group = |number| {
        format!(
            r#"for n in range(0, 50) {{
              /// A title, with "quotes" and ünïcödé
              File group{number}[n] {{ path = "$DIR/out/blocked/{number}-${{n}}", content = word }}
            }}
            "#
        )
    };
    let body = ["policy param word: string = \"a\"\n".into()].into_iter().chain((0..20).map(group));
    let web = Web::build("linux", &assignment(""), &body.collect::<String>());
    let Some(host) = web.assigned_host() else { return };
    web.write("out/blocked", "a file where the folder must be");
    for (mode, most_calls) in [(Mode::Audit, 44), (Mode::Apply, 66)] {
        let run = host.run(mode, Order::ByInstance);
        run.assert_clean();
        assert!(run.instances.len() == 22 && run.report().len() == 22 && run.calls <= most_calls);
        let reasons = run.report().into_iter().flat_map(|row| row.reasons);
        let size: usize = reasons
            .map(|it| serde_json::json!({ "code": it.code, "phrase": it.phrase }).to_string().len())
            .sum();
        assert!((30_000..=64_000).contains(&size), "{mode:?}: {size} bytes");
        let statuses = web.statuses(&run);
        assert!(statuses.split(' ').count() == 1000 && !statuses.contains("=co"), "{statuses}");
        assert!(run.instances[1..21].iter().all(|row| row.phrases().contains("A title") && !row.compliant()));
    }
}

#[test]
fn a_parameter_that_is_unbound_or_wrong_never_falls_back_to_its_default() {
    let body = r#"
  policy param tries: int(1..10) = 4
  policy param banner: string = "Default"
  policy param names: list<string> = []

  File tries_file { path = "$DIR/out/tries", content = "${tries}" }
  File motd { path = "$DIR/out/motd", content = banner }
  File names_file { path = "$DIR/out/names", content = join(names, "+") }
"#;
    let web = Web::build("linux", "", body);
    let Some(host) = web.host() else { return };
    let run = host
        .bind("[DsccParameters]policy-parameters;Dscc_tries", "11")
        .bind("[DsccParameters]policy-parameters;Dscc_names", r#"["a", "b"]"#)
        .run(Mode::Apply, Order::ByInstance);
    run.assert_clean();
    assert_eq!(failing(&run), ["policy-parameters", "tries_file", "motd"]);
    assert_eq!(web.statuses(&run), "tries_file=unknown motd=unknown names_file=corrected");
    assert_eq!(web.managed(), [("names".to_owned(), "a+b".to_owned())].into());
    assert!(
        run.instance("policy-parameters").phrases().contains("int(1..10)") && !run.compliant(),
        "{run:#?}"
    );
}

#[test]
fn a_package_on_a_noexec_mount_runs_and_leaves_no_copy() {
    root::inside(|| {
        root::mount_new_tmp("noexec");
        let web = healthy();
        let Some(host) = web.assigned_host() else { return };
        let run = host.run(Mode::Apply, Order::ByInstance);
        run.assert_clean();
        assert!(run.compliant() && web.managed().contains_key("motd"), "{run:#?}");
        assert_eq!(root::sh("find /tmp /run /var/lib /usr/libexec -maxdepth 1 -name 'dscc.*'"), "");
    });
}

#[test]
fn the_engine_finishes_late_templates_and_functions() {
    let function = r#"fn address(name: string, port: int): string = "${upper(name)}:${port}""#;
    let body = r#"
  policy param ports: map<int> = {}
  policy param program: string = "/bin/app-1"
  let addresses = {for name, port in ports if port > 0: name => address(name, port)}
  File motd {
    path    = "$DIR/out/motd"
    content = """
      ${for name, where in addresses}
        ${if name == "a"}
      first ${where}
        ${else}
      ${comment(replace_matches(where, '(\w+):(\d+)', "$2 $1"), "//")}
        ${end}
      ${end}
      ${basename(program)} in ${dirname(program)}, ${compare_versions(join(find_all(program, '\d+'), "."), "1.9")}
      ${json(difference(keys(ports), keys(addresses)))} ${json(capture(program, '-(\d)'))}
        ${indent(yaml({ on = keys(addresses) }), 2)}${pretty_json(intersection(keys(ports), ["c"]))}
      """
  }
"#;
    let parameters = r#"ports = { a = 80, b = 81, c = 0 }, program = "/opt/app-1.10""#;
    let web = Web::build("linux", &format!("{function}\n{}", assignment(parameters)), body);
    let Some(host) = web.assigned_host() else { return };
    host.run(Mode::Apply, Order::Passes).assert_clean();
    assert_eq!(
        web.managed()["motd"],
        "first A:80\n// 81 B\napp-1.10 in /opt, 1\n[\"c\"] [\"-1\",\"1\"]\n  \"on\":\n    - a\n    - b\n[\n  \"c\"\n]\n\n"
    );
}
