//! Resources that the engine runs, in each order that the agent might call them.

use dscc_model::Report;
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
    let resources = run.instances.iter().filter(|it| !it.resource_id.starts_with("[DsccVerify]"));
    resources.filter(|instance| !instance.tested).map(|instance| instance.id.as_str()).collect()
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
    let report: Report = serde_json::from_str(&web.local(&["test"]).exits(3).stdout).unwrap();

    for order in Order::ALL {
        let run = host.run(Mode::Audit, order);
        run.assert_clean();
        for resource in &report.resources {
            let instance = run.instance(&resource.id);
            assert_eq!(instance.tested, resource.status.passes(), "{order:?}: {instance:#?}");
            let phrases = instance.phrases().replace(web.folder().to_str().unwrap(), "$DIR");
            assert!(resource.reasons.iter().all(|it| phrases.contains(&it.phrase)), "{instance:#?}");
        }
        assert_eq!(failing(&run), ["broken", "other[Other one]"]);
        assert!(!run.last().tested && web.managed().len() == 1);
    }
}

#[test]
fn one_broken_resource_stops_no_other_and_the_run_does_not_end_compliant() {
    let web = broken();
    let Some(host) = web.host() else { return };
    web.local(&["apply"]).exits(1).has("broken=failed after=skipped other[Other one]=corrected");
    let expected = web.managed();

    for order in Order::ALL {
        web.reset();
        let run = host.run(Mode::Apply, order);
        run.assert_clean();
        assert_eq!(web.managed(), expected, "{order:?}");
        let error = run.last().set_error.as_deref().unwrap_or_default();
        assert!(
            !run.compliant() && error.contains("broken") && error.contains("after"),
            "{order:?}: {run:#?}"
        );
        assert!(!error.contains("Other one"), "{order:?}: {error}");
        assert!(run.instance("broken").phrases().contains("no such luck"), "{order:?}: {run:#?}");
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
        .bind("[DsccParameter]parameter-tries;DsccValue", "11")
        .bind("[DsccParameter]parameter-names;DsccValue", r#"["a", "b"]"#)
        .run(Mode::Apply, Order::ByInstance);
    run.assert_clean();
    assert_eq!(failing(&run), ["tries", "banner", "tries_file", "motd", "names_file"]);
    assert_eq!(web.managed(), [("names".to_owned(), "a+b".to_owned())].into());
    assert!(run.instance("tries").phrases().contains("int(1..10)") && !run.compliant(), "{run:#?}");
}

#[test]
fn a_package_on_a_noexec_mount_runs_and_leaves_no_copy() {
    root::inside(|| {
        root::sh("mount -t tmpfs -o noexec none /tmp");
        let web = healthy();
        let Some(host) = web.assigned_host() else { return };
        let run = host.run(Mode::Apply, Order::ByInstance);
        run.assert_clean();
        assert!(run.compliant() && web.managed().contains_key("motd"), "{run:#?}");
        assert_eq!(root::sh("find /tmp /run /var/lib /usr/libexec -maxdepth 1 -name 'dscc.*'"), "");
    });
}
