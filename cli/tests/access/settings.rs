use dscc_testkit::root::{inside, sh};

use crate::{case, converge, read, refused, write};

#[test]
fn a_shell_setting_passes_only_when_the_shell_agrees() {
    inside(|| {
        let project = case(
            r#"Setting it { path = "/etc/default/demo", format = "shell", key = "KEY", value = "good" }"#,
        );
        for line in [
            "KEY+=' more'",
            "unset -v A KEY",
            "A=1; KEY=bad",
            "export A='é b' KEY=bad",
            "[ -d / ] && KEY=bad",
            "if true; then KEY=bad; fi",
            "case a in a) KEY=bad;; esac",
            "echo KEY=bad >/dev/null",
            "A='; KEY=bad' # ; KEY=bad",
            "OTHER_KEY+=bad",
        ] {
            write("/etc/default/demo", &format!("KEY=good\n{line}\n"));
            let agrees = sh(r#". /etc/default/demo; printf %s "${KEY-}""#) == "good";
            project.report("test").has(if agrees { "it=compliant" } else { "it=unknown" });
        }
    });
}

#[test]
fn a_key_that_may_not_be_a_plain_setting_is_unknown() {
    inside(|| {
        let port = r#"Setting it { path = "/etc/demo.cnf", format = "ini", section = "s", key = "port", value = 1 }"#;
        for (content, cause) in [
            ("[s]\nport = 1\n  skip-networking\n", "line 3 may continue the value on line 2"),
            ("[s]\nport = 2\rother = 1\r", "line 2 holds a carriage return"),
            ("[s]\nA = {\n  port = 1\n}\n", "inside the block that starts on line 2"),
        ] {
            write("/etc/demo.cnf", content);
            refused(port, cause).has("it=unknown");
        }
    });
}

#[test]
fn no_editor_rewrites_a_line_that_it_would_damage() {
    inside(|| {
        sh(r"printf 'MaxAuthTries 9 # caf\xe9\n' >>/etc/ssh/sshd_config
             printf 'auth optional pam_env.so # caf\xe9\n' >/etc/pam.d/demo");
        refused(r#"SshdConfig it { key = "MaxAuthTries", value = 3 }"#, "is not UTF-8");
        let rule = |module, more| {
            format!(r#"Pam it {{ service = "demo", type = "auth", module = "{module}", {more} }}"#)
        };
        refused(&rule("pam_env.so", r#"includes = ["debug"]"#), "is not UTF-8");

        write("/etc/pam.d/demo", "auth optional pam_env.so \\\n");
        refused(&rule("pam_echo.so", r#"control = "optional""#), "would join two rules");
        write("/etc/pam.d/demo", "auth optional pam_env.so \\\n# why\n  readenv=1\n");
        converge(&rule("pam_env.so", r#"includes = ["debug"]"#));
        assert_eq!(read("/etc/pam.d/demo"), "# why\nauth optional pam_env.so readenv=1 debug\n");
    });
}
