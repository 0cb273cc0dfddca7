//! `--only` and `--skip`.

use dscc_testkit::project::{Outcome, Project};
use serde_json::json;

use crate::{DSCC, project, snapshot};

fn run(project: &Project, words: &str) -> Outcome {
    project.run(&words.split(' ').chain(["--format", "json"]).collect::<Vec<_>>())
}

fn site() -> Project {
    Project::new(DSCC).configuration(
        r#"component Pair {
             File one { path = "$DIR/one", content = "1" }
             File two { path = "$DIR/two", content = "2" }
           }"#,
        r#"File conf { path = "$DIR/conf", content = "c" }
           File conf2 { path = "$DIR/conf2", content = "c" }
           for name in ["a", "a.b"] {
             File page[name] { path = "$DIR/${name}", content = name }
           }
           Pair pair {}"#,
    )
}

#[test]
fn a_name_is_a_resource_a_loop_or_a_component() {
    let site = site();
    run(&site, "test --only conf --only page").has("conf=drifted page[a]=drifted page[a.b]=drifted");
    run(&site, "test --only pair --skip pair.one --only page[\"a\"]").has("page[a]=drifted pair.two=drifted");
    run(&site, "apply --only conf").exits(0).has("conf=corrected");
    assert_eq!(site.sh("ls -A | xargs"), "conf main.dsc state\n");
    run(&site, "apply --only conf --skip cnof2")
        .exits(1)
        .says("matches no resource")
        .says("did you mean `conf2`");
    run(&site, "apply --only page[a").exits(1).says("matches no resource");
    run(&site, "apply --only conf --skip conf").exits(1).says("leaves no resource");
    run(&site, "test --only conf,page").exits(1).says("give each name a --only of its own");
    let late = project(r#"for it in fact.users { File page[it.name] { path = "$DIR/${it.name}" } }"#);
    run(&late, "test --skip page[web1]").exits(1).says("so name `page`");
}

#[test]
fn a_partial_report_says_so_in_every_format() {
    let site = site();
    assert_eq!(
        run(&site, "apply --only conf --only conf2 --only page --only pair").json()["compliant"],
        true
    );
    let report = run(&site, "test --skip pair").exits(0).json();
    assert_eq!((&report["compliant"], &report["partial"]), (&json!(false), &json!(true)));
    assert_eq!(report["left_out"], json!(["pair.one", "pair.two"]));
    snapshot("partial", &site.run(&["test", "--only", "conf"]));
    let junit = site.run(&["test", "--skip", "pair", "--format", "junit"]).says("name=\"Case (partial)\"");
    assert_eq!(junit.stdout.matches("<skipped").count(), 2, "{junit}");
}

#[test]
fn what_is_left_out_still_holds_up_its_dependants_keeps_its_files_and_is_owed_its_trigger() {
    let site = project(
        r#"File base { path = "$DIR/d/base", content = "b" }
           File conf { path = "$DIR/conf", content = "c", depends_on = [base] }
           Command reload { run = ["touch", "$DIR/reloaded"], run_on = [conf] }
           Directory tidy { path = "$DIR/d", purge = true }"#,
    );
    run(&site, "apply --only conf")
        .exits(1)
        .has("conf=skipped")
        .says("base, which was left out and is drifted");
    run(&site, "apply --only base").exits(0);
    site.write("d/stray", "");
    run(&site, "apply --only conf --only tidy")
        .has("conf=corrected tidy=corrected")
        .says("reload was left out");
    assert_eq!(site.sh("ls d; [ ! -e reloaded ]"), "base\n");
    run(&site, "test").has("base=compliant conf=compliant reload=drifted tidy=compliant");
    run(&site, "apply --only reload").has("reload=corrected");
    assert!(site.path("reloaded").exists());
}
