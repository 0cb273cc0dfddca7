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

#[test]
fn a_file_that_does_not_fit_what_was_given_is_refused() {
    inside(|| {
        for (format, content, cause) in [
            ("ini", "A 1\nB 2\n", "line 1 is not written in the `ini` format"),
            ("ini", "a = 1\nk 2\n", "line 2 is not written in the `ini` format"),
            ("space", "a 1\nk=2\n", "line 2 is not written in the `space` format"),
            ("shell", "k = 2\n", "line 1 is not written in the `shell` format"),
            ("ini", "k = 1\nK = 2\n", "line 2 has the key or its section in another letter case"),
            ("ini", "k = 1\n[s]\nk = 2\n", "such as [s]"),
            ("ini", "[s]\na = 2\n", "such as [s]"),
        ] {
            write("/etc/demo", content);
            refused(
                &format!(r#"Setting it {{ path = "/etc/demo", format = "{format}", key = "k", value = 1 }}"#),
                cause,
            );
        }
    });
}

#[test]
fn a_well_known_file_decides_its_format_and_sections() {
    for (properties, cause) in [
        (r#"path = "/etc/login.defs", format = "ini""#, "has the format `space`"),
        (r#"path = "/etc/systemd/journald.conf", section = "journal""#, "only with `section ="),
        (r#"path = "/etc/systemd/system/a.service", section = "service""#, "no such section"),
        (r#"path = "/etc/mysql/my.cnf""#, "`section` is needed"),
        (r#"path = "/etc/audit/auditd.conf", section = "a""#, "has no sections"),
        (r#"path = "/etc/security/limits.conf""#, "is 3 words"),
        (r#"path = "/etc/demo""#, "`format` is needed"),
    ] {
        case(&format!(r#"Setting it {{ {properties}, key = "k", value = 1 }}"#))
            .run(&["check"])
            .exits(1)
            .says(cause);
    }
    let twice = r#"Setting a { path = "/etc/security/pwquality.conf", key = "minlen", value = 9 }
                   Setting b { path = "/etc/security/pwquality.conf.d/a.conf", key = "MinLen", value = 12 }"#;
    case(twice).run(&["check"]).exits(1).says("minlen in /etc/security/pwquality.conf");
}

#[test]
fn a_flag_is_a_key_alone() {
    inside(|| {
        write("/etc/demo", "[s]\na = 0\n");
        converge(
            r#"Setting a { path = "/etc/demo", format = "ini", section = "s", key = "a", flag = true }
               Setting b { path = "/etc/demo", format = "ini", section = "s", key = "b", flag = true }"#,
        );
        assert_eq!(read("/etc/demo"), "[s]\na\nb\n");

        let insults = r#"Setting it { path = "/etc/sudoers", key = "insults", flag = true }"#;
        converge(insults);
        sh("sudo -V | grep -c '^Insult the user'; echo 'Defaults !insults' >>/etc/sudoers");
        case(insults).report("test").has("it=drifted").says("`!insults`");
    });
}

#[test]
fn a_setting_that_nothing_obeys_does_not_pass() {
    inside(|| {
        let umask = r#"Setting it { path = "/etc/login.defs", key = "UMASK", value = "077" }"#;
        case(umask).report("apply").says("pam_umask.so");
        case(umask).report("test").has("it=drifted");
        assert_eq!(sh("umask 022; su nobody -s /bin/sh -c umask"), "0022\n");
        sh("echo 'session optional pam_umask.so' >>/etc/pam.d/common-session");
        case(umask).report("test").exits(0);
        assert_eq!(sh("umask 022; su nobody -s /bin/sh -c umask"), "0077\n");

        sh("echo 'retry = 1' >>/etc/security/pwquality.conf");
        let retry = r#"Setting it { path = "/etc/security/pwquality.conf", key = "retry", value = 1 }"#;
        case(retry).report("test").has("it=drifted").says("retry=3");

        let misnamed = r#"Setting it { path = "/etc/security/limits.d/a", key = "* hard core", value = 0 }"#;
        refused(misnamed, "it does not read this file");
    });
}

#[test]
fn an_overriding_line_is_corrected_only_under_etc() {
    inside(|| {
        let storage = r#"Setting it { path = "/etc/systemd/journald.conf", section = "Journal", key = "Storage", value = "auto" }"#;
        sh(r"mkdir {/etc,/usr/lib}/systemd/journald.conf.d
             printf '[Journal]\nStorage=none\n' >/etc/systemd/journald.conf.d/a.conf");
        converge(storage);
        assert_eq!(
            sh("systemd-analyze cat-config systemd/journald.conf | grep ^Storage | tail -1"),
            "Storage=auto\n"
        );
        write("/usr/lib/systemd/journald.conf.d/b.conf", "[Journal]\nStorage=none\n");
        case(storage).report("apply").says("/usr/lib/systemd/journald.conf.d/b.conf line 2");
        case(storage).report("test").has("it=drifted");
    });
}

#[test]
fn the_lines_of_a_list_add_up_across_files() {
    inside(|| {
        write("/usr/lib/systemd/system/a.service", "[Service]\nCapabilityBoundingSet=CAP_KILL\n");
        let place = r#"path = "/etc/systemd/system/a.service.d/a.conf", section = "Service""#;
        let with = |more| format!(r#"Setting it {{ {place}, key = "CapabilityBoundingSet", {more} }}"#);
        converge(&with(r#"includes = ["CAP_CHOWN"]"#));
        for more in [r#"value = "CAP_CHOWN""#, r#"excludes = ["CAP_KILL"]"#] {
            case(&with(more)).report("test").has("it=drifted").says("a.service line 2");
        }
        converge(&with(r#"values = ["", "CAP_CHOWN"]"#));
    });
}

#[test]
fn a_password_in_the_source_is_not_reported() {
    inside(|| {
        for format in ["ini", "json"] {
            let place = format!(r#"path = "/etc/demo.{format}", format = "{format}""#);
            let outcome =
                converge(&format!(r#"Setting it {{ {place}, key = "db.password", value = "Zq7Kx9pw" }}"#));
            assert!(!outcome.to_string().contains("Zq7Kx9pw"), "{outcome}");
        }
    });
}
