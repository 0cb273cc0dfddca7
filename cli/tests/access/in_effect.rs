//! A pass means that the program obeys, and the program is the judge.

use dscc_testkit::root::{inside, inside_booted, sh};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use crate::{SSHD_CONFIG, add_administrator, case, converge, read, refused, write};

fn succeeds(command: &str) -> bool {
    sh(&format!("{{ {command}; }} >/dev/null 2>&1 && echo yes || true")) == "yes\n"
}

#[test]
fn a_match_exception_that_is_left_alone_is_named() {
    inside(|| {
        write(SSHD_CONFIG, "PermitTTY yes\nMatch User guest\n  PermitTTY yes\n");
        let with = |choice: &str| {
            case(&format!(
                r#"SshdConfig it {{ key = "PermitTTY", value = "no", match_blocks = "{choice}" }}"#
            ))
        };
        with("report").report("apply").has("it=drifted").says("Match User guest").says("changed from");
        with("ignore").report("test").exits(0).says("Match User guest");
        sh("sshd -T -C user=guest | grep -x 'permittty yes'; sshd -T -C user=other | grep -x 'permittty no'");
    });
}

#[test]
fn a_subsystem_of_a_drop_in_is_changed_without_a_duplicate() {
    inside(|| {
        write(SSHD_CONFIG, "Include sshd_config.d/*.conf\n");
        write("/etc/ssh/sshd_config.d/a.conf", "Subsystem sftp /usr/lib/openssh/sftp-server\n");
        converge(r#"SshdConfig it { key = "Subsystem", value = "sftp internal-sftp" }"#);
        sh("sshd -T | grep '^subsystem sftp internal-sftp'");
    });
}

#[test]
fn a_socket_unit_decides_the_address() {
    inside_booted(|| {
        add_administrator("ops");
        sh("systemctl disable --now ssh.service; systemctl start ssh.socket");
        let address = case(r#"SshdConfig it { key = "ListenAddress", value = "127.0.0.1" }"#);
        address.report("apply").exits(3).says("from ssh.socket");
        sh(r"mkdir /etc/systemd/system/ssh.socket.d
             printf '[Socket]\nListenStream=\nListenStream=127.0.0.1:22\n' >/etc/systemd/system/ssh.socket.d/a.conf
             systemctl daemon-reload; systemctl restart ssh.socket; ss -Hltn | grep -F 127.0.0.1:22");
        address.report("test").exits(0);
        write(SSHD_CONFIG, "AddressFamily inet6\n");
        case(r#"SshdConfig it { key = "AddressFamily", value = "inet6" }"#).report("test").exits(3);
    });
}

#[test]
fn options_in_the_unit_win_over_the_files() {
    inside(|| {
        write(SSHD_CONFIG, "PermitTTY no\n");
        sh("mkdir /etc/systemd/system/ssh.service.d; sed -i /^SSHD_OPTS/d /etc/default/ssh");
        let project = case(r#"SshdConfig it { key = "PermitTTY", value = "no" }"#);
        project.report("test").exits(0);
        for lines in [
            "ExecStart=\nExecStart=/usr/sbin/sshd -D \\\n -o 'PermitTTY yes'",
            "Environment=\"SSHD_OPTS=-o PermitTTY=yes\"",
        ] {
            write("/etc/systemd/system/ssh.service.d/a.conf", &format!("[Service]\n{lines}\n"));
            project.report("test").exits(3).says("ssh.service.d/a.conf");
        }
    });
}

#[test]
fn a_rule_is_compliant_exactly_when_pam_runs_it() {
    inside(|| {
        let rule = r"auth (required|requisite|sufficient|optional|\[success=1 default=ignore\]|\[default=2\]|\[default=reset\]) pam_(permit|deny)\.so\n";
        let rules = |most| {
            prop::collection::vec(prop::string::string_regex(rule).unwrap(), 0..most)
                .prop_map(|it| it.concat())
        };
        let project = case(r#"Pam it { service = "probe", type = "auth", module = "pam_echo.so" }"#);
        let cases = (rules(3), "(include|substack)", rules(3), rules(2));
        let outcome = TestRunner::new(dscc_testkit::seeded(40)).run(&cases, |(top, how, inner, end)| {
            // A jump out of a substack or into an included file depends on more than this test is about.
            let padding = "auth optional pam_permit.so\n".repeat(2);
            write("/etc/pam.d/inner", &format!("{inner}{padding}"));
            let echo = "auth optional pam_echo.so it-ran";
            write("/etc/pam.d/probe", &format!("{top}auth {how} inner\n{end}{echo}\n{padding}"));
            let has_run = sh("pamtester probe root authenticate 2>&1 || true").contains("it-ran");
            prop_assert_eq!(project.report("test").with_status("compliant") == "it", has_run);
            Ok(())
        });
        outcome.unwrap();
    });
}

#[test]
fn a_rule_is_not_added_where_pam_would_never_reach_it() {
    inside(|| {
        write("/etc/pam.d/probe", "auth sufficient pam_unix.so\nauth requisite pam_deny.so\n");
        let rule =
            r#"Pam it { service = "probe", type = "auth", module = "pam_echo.so", control = "optional" }"#;
        refused(rule, "would never reach");
        converge(&rule.replace(" }", r#", before = "pam_unix.so" }"#));
        sh(r"sed -i 's/$/\r/' /etc/pam.d/probe");
        case(rule).report("test").exits(3).says("misread by PAM");
    });
}

#[test]
fn rules_and_profiles_live_together() {
    inside(|| {
        sh("useradd probe; echo probe:horse-battery-7 | chpasswd");
        let rule = |module: &str, before: &str| {
            format!(
                r#"Pam it {{ service = "common-auth", type = "auth", module = "{module}", control = "optional", before = "{before}" }}"#
            )
        };
        converge(&format!("{}\nPam homes {{ profile = \"mkhomedir\" }}", rule("pam_env.so", "pam_unix.so")));
        sh("sed -i 's/pam_mkhomedir.so/& umask=0077/' /usr/share/pam-configs/mkhomedir");
        converge(r#"Pam homes { profile = "mkhomedir" }"#).says("older version");
        assert!(read("/etc/pam.d/common-session").contains("umask=0077"));

        // As the installation of any PAM module does.
        converge(&rule("pam_echo.so", "pam_deny.so"));
        sh("DEBIAN_FRONTEND=noninteractive pam-auth-update --package");
        assert!(succeeds("echo horse-battery-7 | pamtester sshd probe authenticate"));
    });
}

#[test]
fn a_drop_in_is_compliant_exactly_when_its_program_reads_it() {
    inside(|| {
        sh("useradd probe");
        for (folder, content, mode, judge) in [
            ("sudoers.d", "probe ALL=(ALL) /bin/marker", "0440", "sudo -lU probe | grep marker"),
            ("cron.daily", "#!/bin/sh", "0755", "run-parts --test /etc/cron.daily | grep /zz"),
            ("cron.daily", "#!/bin/sh", "0644", "run-parts --test /etc/cron.daily | grep /zz"),
            ("profile.d", "echo marker", "0644", "sh -lc true | grep marker"),
            ("ssh/sshd_config.d", "MaxAuthTries 17", "0644", "sshd -T | grep 'maxauthtries 17'"),
            ("apt/apt.conf.d", r#"Marker \"1\";"#, "0644", "apt-config dump | grep ^Marker"),
        ] {
            for name in ["zz", "zz.conf", "zz.sh", "zz~"] {
                let path = format!("/etc/{folder}/{name}");
                let file =
                    format!(r#"File it {{ path = "{path}", content = "{content}\n", mode = "{mode}" }}"#);
                let outcome = case(&file).report("apply");
                outcome.exits(if succeeds(judge) { 0 } else { 3 });
                sh(&format!("rm {path}"));
            }
        }
        write("/etc/sudoers.d/broken", "Defaults use_pty\nnot a rule\n");
        let line = case(r#"Line it { path = "/etc/sudoers.d/broken", line = "Defaults use_pty" }"#);
        line.report("test").exits(3).says("not obeyed by sudo");
    });
}

#[test]
fn the_missing_home_of_an_existing_account_is_made() {
    inside(|| {
        sh("useradd --system --home-dir /srv/svc svc");
        converge(r#"User it { name = "svc", create_home = true }"#);
        assert_eq!(sh("stat -c %U /srv/svc /srv/svc/.profile"), "svc\nsvc\n");
        sh("sed -i '/^svc:/s|[^:]*$|/bin/gone|' /etc/passwd");
        case(r#"User it { name = "svc", shell = "/bin/gone" }"#).report("test").exits(3);
    });
}

#[test]
fn a_group_counts_those_who_are_in_it_without_being_listed() {
    inside(|| {
        sh("groupadd -g 4000 vault; useradd -g vault ada");
        let empty = case(r#"Group it { name = "vault", members = [] }"#);
        empty.report("test").exits(3).says("primary group of ada");
        sh("groupadd -og 4000 twin; usermod -g users -G twin ada; id -G ada | grep -w 4000");
        empty.report("test").exits(3).says("through twin");
        sh("gpasswd -d ada twin");
        empty.report("test").exits(0);
        sh("sed -i '/^vault:/s/$/ada/' /etc/gshadow");
        let gets_in = || succeeds("runuser -u ada -- sg vault true </dev/null");
        assert!(gets_in());
        empty.report("apply").has("it=corrected");
        assert!(!gets_in());
    });
}

#[test]
fn names_that_are_not_utf8_and_empty_folders_stop_nothing() {
    inside(|| {
        sh(
            r"mkdir -p /srv/u /srv/empty; cd /srv/u; e=$(printf '\351'); mkdir d$e; touch d$e/caf$e z; chmod -R o+w .",
        );
        converge(r#"Permissions it { path = "/srv/u", max_mode = "0755", recursive = true }"#).says("xE9");
        assert_eq!(sh("find /srv/u -perm -o+w | wc -l"), "0\n");
        case(r#"Check it { assert = fact.glob("/srv/u/z*") == ["/srv/u/z"] }"#).report("test").exits(0);
        case(r#"Check it { assert = fact.glob("/srv/u/d*") == [] }"#).report("test").has("it=unknown");
        converge(r#"Directory it { path = "/srv/u", state = "absent", purge = true }"#);

        let files =
            r#"Permissions it { path = "/srv/empty", max_mode = "0644", recursive = true, kind = "file" }"#;
        case(files).report("test").exits(0);
        case(&files.replace("empty", "missing")).report("test").exits(3);
    });
}

#[test]
fn a_conflict_stops_one_item_of_a_loop_and_the_other_changes_are_told() {
    inside(|| {
        sh("useradd -s /bin/bash one; useradd -s /bin/bash two");
        case(
            r#"User own { name = "one", shell = "/bin/sh" }
            for u in fact.users { if u.name in ["one", "two"] { User each[u.name] { name = u.name, shell = "/bin/false" } } }"#,
        )
        .report("apply")
        .has("own=failed each=failed")
        .says("disagree about the shell of user one")
        .says("user two: shell is /bin/bash");
        assert_eq!(sh("getent passwd one two | cut -d: -f7"), "/bin/bash\n/bin/false\n");
    });
}
