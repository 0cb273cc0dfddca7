//! Users' scripts: what they are given, how their output is read, and how they are stopped.

use dscc_testkit::project::Project;

use crate::DSCC;

#[test]
fn values_reach_a_script_as_data() {
    let project = Project::new(DSCC).configuration(
        r#"resource Echo {
            key out: path
            text: string
            items: list<int>
            unset: string?
            test sh 'test -e "$DSC_OUT"'
            set sh '''
              printf '%s|%s|%s' "$DSC_TEXT" "$DSC_ITEMS" "${DSC_UNSET-none}" > "$DSC_OUT"
              '''
        }"#,
        r#"Echo e { out = "$DIR/out", text = "$(touch pwned) `id` \"q\" 'r'", items = [1, 2] }"#,
    );
    project.sh("DSC_UNSET=inherited $DSCC apply");
    assert_eq!(project.read("out"), "$(touch pwned) `id` \"q\" 'r'|1\n2|none");
}

#[test]
fn what_get_prints_is_compared_by_type() {
    let project = Project::new(DSCC).configuration(
        r#"resource Probe {
            key prints: string
            members: set<string>?
            order: list<string>?
            bits: mode?
            wait: duration?
            count: int?
            get sh 'printf "$DSC_PRINTS"'
        }"#,
        r#"Probe same { prints = 'members=b\nmembers=a\nbits=644\nwait=60s\ncount= 7', members = ["a", "b"], bits = "0644", wait = "1m", count = 7 }
           Probe reordered { prints = 'order=b\norder=a', order = ["a", "b"] }
           Probe not_empty { prints = 'members=a', members = [] }
           Probe empty { prints = '', members = [] }
           Probe silent { prints = '\n', count = 0 }
           Probe misspelt { prints = 'cuont=1', count = 1 }
           Probe twice { prints = 'count=1\ncount=2', count = 1 }"#,
    );
    let statuses = "same=compliant reordered=drifted not_empty=drifted empty=compliant silent=drifted misspelt=unknown twice=unknown";
    project.report("test").exits(1).has(statuses).says("count is not set, expected `0`");
}

#[test]
fn a_script_that_misbehaves_is_stopped_and_the_others_report() {
    let project = Project::new(DSCC).configuration(
        "resource Quick {\nkey code: string\ntimeout = \"1s\"\ntest sh 'eval \"$DSC_CODE\"'\n}
         resource Slow {\nkey code: string\ntest sh 'eval \"$DSC_CODE\"'\n}",
        r#"Quick hangs { code = "trap '' TERM; sleep 9999 & echo $! > $DIR/hung; wait" }
           Slow floods { code = "yes" }
           Slow leaves { code = "sleep 9999 & echo $! > $DIR/left" }
           Slow crashes { code = "kill -SEGV $$" }
           Slow unsure { code = "echo why >&2; exit 2" }
           Slow reads { code = "cat; echo all is well" }"#,
    );
    let statuses =
        "hangs=unknown floods=unknown leaves=compliant crashes=unknown unsure=unknown reads=compliant";
    let outcome = project.report("test").exits(1).has(statuses);
    assert_eq!(
        outcome.says("timeout of 1s").says("more than 16 MiB").says("signal 11").says("all is well").stderr,
        ""
    );
    for child in ["hung", "left"] {
        let status = format!("/proc/{}/stat", project.read(child).trim());
        let has_ended = || std::fs::read_to_string(&status).map_or(true, |stat| stat.contains(") Z "));
        assert!(
            (0..3000).any(|_| has_ended() || {
                std::thread::sleep(std::time::Duration::from_millis(10));
                false
            }),
            "{child} still runs"
        );
    }
}

#[test]
fn a_test_that_breaks_or_cannot_start_says_why() {
    let project = Project::new(DSCC).configuration(
        "resource Typo {\nkey name: string\ntest python 'print(nmae)'\n}",
        r#"Typo typo { name = "x" }
           Command lost { run = ["true"], test = ["true"], cwd = "$DIR/nowhere" }"#,
    );
    project.report("test").has("typo=drifted lost=unknown").says("NameError").says("`true` in $DIR/nowhere");
}
