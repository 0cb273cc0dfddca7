//! `user` on `Command` and on script types, against `runuser`.

use dscc_testkit::conformance::Conformance;
use dscc_testkit::project::Project;
use dscc_testkit::root::inside;

use crate::{DSCC, apply, audit, project, sh, suite};

const NOTE: &str = r#"resource Note {
  key account: string
  text: string
  user = account
  get sh 'set -e; ls >/dev/null; [ ! -e note ] || { text=$(cat note); echo "text=$text"; }'
  set python '''
    import os, shutil
    open("note", "w").write(os.environ["DSC_TEXT"])  # é
    '''
}"#;

fn with_user(test: impl FnOnce()) {
    inside(|| {
        sh("groupadd deploy; useradd --create-home --shell /bin/bash --groups deploy,adm app");
        test();
    });
}

#[test]
fn programs_of_another_user_conform() {
    with_user(|| {
        Conformance {
            types: NOTE,
            resources: r#"Note note { account = "app", text = "hello" }
                          Command mark { user = "app", test = ["test", "-O", "mark"], run = ["touch", "mark"] }"#,
            drift: "cd ~app; rm -f note mark; echo 'raise SystemExit(9)' >shutil.py",
            verify: "test \"$(stat -c %U ~app/note ~app/mark | xargs) $(cat ~app/note)\" = 'app app hello'",
            hide: "chmod 0 ~app/note",
            not_undone: "dscc cannot tell what a program has changed",
            ..suite()
        }
        .check();
    });
}

#[test]
fn a_program_gets_what_a_login_would_and_nothing_of_roots() {
    with_user(|| {
        sh(
            r#"echo 'id; pwd; echo $HOME $USER $LOGNAME $SHELL ${TOKEN-}; grep -E "^(Uid|Gid|Cap(Prm|Eff|Amb))" /proc/self/status
                    [ -e /proc/self/fd/7 ] && echo open; (: </dev/tty) 2>/dev/null && echo terminal; :' >/srv/who"#,
        );
        let project = project(
            r#"Command c { user = "app", creates = "/tmp/who", stdin = "in", env = { OWN = "1" }
                           run = ["sh", "-ec", 'echo >/dev/stderr; [ "$(cat /dev/stdin)$OWN" = in1 ]; sh /srv/who >/tmp/who'] }"#,
        );
        project.sh(r#"TOKEN=roots script -qec '"$DSCC" apply 7</etc/shadow' /dev/null"#);
        assert_eq!(sh("cat /tmp/who"), sh("setsid -w runuser --login app -c 'sh /srv/who'"));

        let in_folder = |user: &str, cwd: &str| {
            format!(
                r#"Command c {{ user = "{user}", {cwd} test = ["sh", "-c", "pwd; exit 1"], run = ["true"] }}"#
            )
        };
        audit(&in_folder("app", r#"cwd = "/srv","#)).says("\"/srv\"");
        audit(&in_folder("65534", "")).says("\"/\"");
        sh("install -d -m 700 /srv/private");
        audit(&in_folder("app", r#"cwd = "/srv/private","#)).has("c=unknown").says("as app in /srv/private");
        apply(&in_folder("nonesuch", "")).has("c=unknown").says("there is no such user");
        apply(&format!(
            "User new {{ name = \"new\" }}\n{}",
            r#"Command c { user = "new", test = ["test", "-e", "/tmp/new"], run = ["touch", "/tmp/new"], depends_on = [new] }"#
        ))
        .has("new=corrected c=corrected");
    });
}

#[test]
fn an_audit_that_cannot_switch_is_unknown() {
    with_user(|| {
        let project = project(
            r#"Command own { user = "app", test = ["true"], run = ["true"] }
               Command other { user = "bin", test = ["true"], run = ["true"] }"#,
        );
        project.sh("chown -R app .; install \"$DSCC\" /usr/local/bin/dscc");
        let run = |options: &str| project.sh(&format!("setpriv {options} dscc test || :"));
        let as_app = run("--reuid app --regid app --init-groups");
        assert!(as_app.contains("only root can") && as_app.contains("1 compliant"), "{as_app}");
        project.sh("rm -rf state");
        assert!(run("--bounding-set=-setuid").contains("2 unknown"));
    });
}

#[test]
fn no_other_user_sees_a_body_or_its_values() {
    with_user(|| {
        for (language, body) in [
            ("sh", "sh /srv/wait # marker"),
            ("bash", "sh /srv/wait; : marker"),
            ("python", r#"import os; os.system("sh /srv/wait") # marker"#),
        ] {
            sh(
                "rm -f /tmp/{started,seen}; echo 'touch /tmp/started; until [ -e /tmp/seen ]; do sleep .05; done' >/srv/wait",
            );
            let types =
                format!("resource Wait {{\nkey word: string\nuser = \"app\"\ntest {language} '{body}'\n}}");
            let seen = Project::new(DSCC).configuration(&types, r#"Wait w { word = "marker" }"#).sh(
                r#""$DSCC" test >/dev/null & until [ -e /tmp/started ]; do kill -0 $!; sleep .05; done
                   for user in bin app; do
                     runuser -u $user -- sh -c 'cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ 2>/dev/null | grep -aq "mark[e]r" && id -un; :'
                   done; touch /tmp/seen; wait $!"#,
            );
            assert_eq!(seen, "app\n", "{language}");
        }
    });
}

#[test]
fn a_property_called_user_switches_nothing_by_itself() {
    with_user(|| {
        let who = |setting: &str| {
            let types = format!(
                "resource Who {{\nkey user: string\n{setting}\ntest sh 'echo $(id -un) for $DSC_USER'\n}}"
            );
            Project::new(DSCC).configuration(&types, r#"Who w { user = "app" }"#).report("test")
        };
        who("").says("root for app");
        who("user = user").says("app for app");
    });
}

#[test]
fn a_user_is_refused_where_it_cannot_be_had() {
    let build = |types: &str, platform: &str, resources: &str| {
        let source = format!(
            "{types}\nconfiguration C {{\nplatform = \"{platform}\"\nversion = \"1.0.0\"\n{resources}\n}}"
        );
        Project::new(DSCC).source("main.dsc", &source).run(&["build"]).exits(1)
    };
    let command = r#"Command c { user = "app", test = ["a"], run = ["b"] }"#;
    build("", "windows", command).says("`user`").says("Linux");
    build("resource T {\nuser = \"app\"\ntest pwsh '$true'\n}", "linux", "T t {}")
        .says("cannot have a `user`");
    build("resource T {\nkey n: int\nuser = n\ntest sh 'true'\n}", "linux", "T t { n = 1 }")
        .says("is a string");
}

#[test]
fn a_program_cannot_read_the_keyring_of_roots_session() {
    with_user(|| {
        // On x86_64, 250 is `keyctl` and 248 is `add_key`.
        let script = r#"import ctypes, os, sys
call, found = ctypes.CDLL(None).syscall, ctypes.create_string_buffer(9)
if sys.argv[1] == "read":
    call(250, 11, int(open("/srv/key").read()), found, 9)
    sys.exit(print("found", found.value))
call(250, 1, None)
with open("/srv/key", "w") as file: file.write(str(call(248, b"user", b"token", b"ticket", 6, -3)))
os.execv(sys.argv[1], sys.argv[1:])"#;
        std::fs::write("/srv/keys.py", script).unwrap();
        let found = |user: &str| {
            project(&format!(
                r#"Command c {{ {user} test = ["python3", "/srv/keys.py", "read"], run = ["true"] }}"#
            ))
            .sh(r#"python3 /srv/keys.py "$DSCC" test --format json"#)
        };
        if !found("").contains("ticket") {
            return dscc_testkit::cannot_run("this kernel keeps no keys for a root");
        }
        assert!(found(r#"user = "app","#).contains("found b''"));
    });
}
