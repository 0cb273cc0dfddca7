//! The conformance suite for the core types.

use dscc_testkit::conformance::Conformance;
use dscc_testkit::root::inside;

fn check(resources: &str, drift: &str, verify: &str, hide: &str) {
    check_lasting("", resources, drift, verify, hide);
}

fn check_lasting(not_undone: &str, resources: &str, drift: &str, verify: &str, hide: &str) {
    Conformance { dscc: crate::DSCC, resources, drift, verify, hide, not_undone, ..Conformance::default() }
        .check();
}

#[test]
fn file() {
    inside(|| {
        check(
            r#"File new { path = "/srv/a/b/new", content = "é\r\n", owner = "daemon", group = "adm", mode = "4750" }
               File gone { path = "/etc/issue.net", state = "absent" }
               File tight { path = "/etc/issue", mode = "600" }"#,
            "rm -rf /srv/a; touch /etc/issue.net; chmod 644 /etc/issue",
            r#"[ "$(stat -c '%U %G %a' /srv/a/b/new /srv/a/b /etc/issue | xargs)" = 'daemon adm 4750 root root 755 root root 600' ]
               cmp /srv/a/b/new <(printf 'é\r\n'); [ ! -e /etc/issue.net ]; grep -q Debian /etc/issue"#,
            "chmod 0 /srv/a",
        );
    });
}

#[test]
fn directory() {
    inside(|| {
        check_lasting(
"what a purge deletes is only in the backups",
            r#"Directory site {
                 path = "/srv/site", mode = "2750", group = "adm", file_mode = "0640", purge = true
                 source = { "index.html" = "hi", "css/main.css" = "a{}" }
               }
               File spared { path = "/srv/site/logs/keep", content = "kept" }
               Directory old { path = "/srv/old", state = "absent", purge = true }"#,
            "mkdir -p /srv/site/junk/deep /srv/site/logs /srv/old/x; echo x | tee /srv/site/index.html /srv/site/logs/stray
             ln -s /etc /srv/site/junk/link; ln -s /etc /srv/old/x/link",
            r#"cd /srv; [ ! -e old ]; [ -e /etc/passwd ]; [ "$(find site -type f | sort | xargs)" = 'site/css/main.css site/index.html site/logs/keep' ]
               [ "$(stat -c '%G %a' site site/css/main.css | xargs)" = 'adm 2750 adm 640' ]"#,
            "chmod 0 /srv/site/css",
        );
    });
}

#[test]
fn link() {
    inside(|| {
        check(
            r#"Link current { path = "/srv/app/current", target = "../v2", owner = "daemon" }
               Link old { path = "/srv/app/old", state = "absent" }"#,
            "mkdir -p /srv/app; ln -sfn /etc /srv/app/current; ln -s nowhere /srv/app/old",
            r#"[ "$(readlink /srv/app/current) $(stat -c %U /srv/app/current) $(ls /srv/app)" = '../v2 daemon current' ]"#,
            "chmod 0 /srv/app",
        );
    });
}

#[test]
fn line() {
    inside(|| {
        check(
            r#"Line port { path = "/etc/app.conf", line = "port=2", match = '^port=' }
               Line no_debug { path = "/etc/app.conf", match = 'debug', state = "absent" }"#,
            r"printf 'port=1\ndebug\nname=x\nport=3' > /etc/app.conf",
            r"cmp /etc/app.conf <(printf 'port=2\nname=x\n')",
            "chmod 0 /etc/app.conf",
        );
    });
}

#[test]
fn block() {
    inside(|| {
        check(
            r#"Block hosts { path = "/etc/app.conf", name = "hosts", content = "a\nb", insert_before = '^last' }"#,
            r"printf 'first\nlast\n' > /etc/app.conf",
            r"cmp /etc/app.conf <(printf 'first\n# BEGIN dscc hosts\na\nb\n# END dscc hosts\nlast\n')",
            "chmod 0 /etc/app.conf",
        );
    });
}

#[test]
fn command_and_check() {
    inside(|| {
        check_lasting(
            "dscc cannot tell what a command has changed",
            r#"Directory out { path = "/srv/out" }
               File input { path = "/srv/input", content = "1" }
               Command copy { run = ["cp", "/srv/input", "/srv/out/copy"], run_on = [input], depends_on = [out] }
               Command once { run = ["tee", "made"], stdin = "2", cwd = "/srv/out", creates = "/srv/out/made", depends_on = [out] }
               Check copied { assert = fact.file("/srv/out/made").content == "2", depends_on = [once] }"#,
            "rm -rf /srv/out /srv/input",
            r#"[ "$(cat /srv/out/copy /srv/out/made)" = 12 ]"#,
            "chmod 0 /srv/out",
        );
    });
}

#[test]
fn user_defined_type() {
    inside(|| {
        Conformance {
            dscc: crate::DSCC,
            types: r#"resource Members {
                key file: path
                names: set<string>
                get bash 'if [[ -e $DSC_FILE ]]; then sed "s/^/names=/" "$DSC_FILE"; fi'
                set python 'import os; open(os.environ["DSC_FILE"], "w").write(os.environ["DSC_NAMES"] + "\n")'
            }"#,
            resources: r#"Members team { file = "/etc/team", names = ["bo", "al"] }"#,
            drift: "echo al > /etc/team",
            verify: r#"[ "$(xargs < /etc/team)" = 'al bo' ]"#,
            not_undone: "dscc cannot tell what a script has changed",
hide: "chmod 0 /etc/team",
            ..Conformance::default()
        }
        .check();
    });
}
