//! `Replace`, against sed.

use dscc_testkit::conformance::Conformance;
use dscc_testkit::root::{inside, sh};

use crate::{DSCC, project};

#[test]
fn replace_conforms() {
    inside(|| {
        Conformance {
            dscc: DSCC,
            resources: r#"Replace tls { path = "/srv/urls", match = '\bhttp:', with = "https:" }"#,
            drift: "printf 'a http://x http://y\\nb\\n' > /srv/urls",
            verify: "[ \"$(cat /srv/urls)\" = $'a https://x https://y\\nb' ]",
            hide: "chmod 0 /srv/urls",
            ..Conformance::default()
        }
        .check();
    });
}

#[test]
fn generated_files_are_rewritten_as_sed_does_unless_its_second_pass_changes_them() {
    inside(|| {
        let rules = [
            ("a+", "a", "Z"),
            (r"\bab\b", "é", "Z"),
            ("(a)=(b)", "$2:$1", "#"),
            ("^ *#", "", "Z"),
            ("ab", "", "="),
        ];
        let (mut resources, mut cases) = (String::new(), String::new());
        for (number, (pattern, with, unless)) in rules.iter().cycle().take(60).enumerate() {
            resources += &format!(
                "Replace r{number} {{ path = \"/srv/{number}\", match = '{pattern}', with = '{with}', unless = '{unless}' }}\n"
            );
            cases += &format!("generate {number} '/{unless}/!s/{pattern}/{}/g'\n", with.replace('$', "\\"));
        }
        let project = project(&resources);
        let unsettled = project.sh(&format!(
            r#"RANDOM=20; pieces=(a b ab a=b ' ' ' ' '#' $'\n' $'\r\n')
            generate() {{
                for _ in {{1..24}}; do printf %s "${{pieces[RANDOM % 9]}}"; done > /srv/$1
                sed -E "$2" /srv/$1 > wanted.$1
                sed -E "$2" wanted.$1 | cmp -s - wanted.$1 || {{ cp /srv/$1 wanted.$1; printf 'r%s ' $1; }}
            }}
            {cases}"#
        ));
        let report = project.report("apply").says("do not settle");
        assert_eq!(report.with_status("failed"), unsettled.trim());
        project.sh("for n in {0..59}; do cmp /srv/$n wanted.$n; done");
    });
}

#[test]
fn other_bytes_markers_missing_files_and_validate_are_respected() {
    inside(|| {
        let replace = |name, more| {
            format!("Replace {name} {{ path = \"/srv/{name}\", match = \"old\", with = \"new\"{more} }}\n")
        };
        let project = project(
            &[
                replace("odd", ""),
                replace("gone", ""),
                replace("optional", r#", if_missing = "pass""#),
                replace("invalid", r#", validate = ["grep", "-q", "old", "%s"]"#),
            ]
            .concat(),
        );
        sh(r"printf '\xef\xbb\xbfold\r\n# BEGIN dscc old\ncaf\xe9 old' > /srv/odd; echo old > /srv/invalid");
        project
            .report("apply")
            .has("odd=corrected gone=drifted optional=compliant invalid=failed")
            .says("/srv/gone does not exist, expected a file; this resource does not create it");
        sh(
            r"printf '\xef\xbb\xbfnew\r\n# BEGIN dscc old\ncaf\xe9 new' | cmp - /srv/odd; grep -q old /srv/invalid; [ ! -e /srv/gone ]",
        );
    });
}

#[test]
fn a_pattern_that_never_settles_stops_the_build() {
    let check =
        |values: &str| project(&format!("Replace r {{ path = \"/srv/a\", {values} }}")).run(&["check"]);
    for values in [
        "match = 'http', with = 'https'",
        "match = '$', with = ';'",
        "match = '^(.*nullok)', with = '# $1'",
        r#"match = '^(OPTIONS="[^"]*)"', with = '$1 -q"'"#,
        r"match = '(\d{2})-([a-c]+|x)', with = '$0$0'",
    ] {
        check(values).exits(1).says("every run would change the file");
    }
    for values in [
        r"match = '\bhttp\b', with = 'https'",
        r"match = '^(umask\s+)\d+', with = '$1027'",
        r"match = '\s*=\s*', with = ' = '",
        "match = '^([^#].*nullok)', with = '# $1'",
        r#"match = '^(OPTIONS="[^"]*)"', with = '$1 -q"', unless = ' -q'"#,
    ] {
        check(values).exits(0);
    }
    check("match = 'a', with = '$1'").exits(1).says("no group 1");
    check(r"match = 'a\nb', with = ''").exits(1).says("hold a line end");
    check("match = 'a', with = 'b' }\nLine l { path = \"/srv/a\", line = 'a'")
        .exits(1)
        .says("the lines of /srv/a");
}
