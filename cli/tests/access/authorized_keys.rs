//! `AuthorizedKey`, against logins to the root's own sshd.

use dscc_testkit::conformance::Conformance;
use dscc_testkit::project::Project;
use dscc_testkit::root::{inside, sh};
use proptest::prelude::*;
use proptest::sample::select;

use crate::{DSCC, SSHD_CONFIG, add_administrator, case, converge, read, refused, write};

const FILE: &str = "/home/app/.ssh/authorized_keys";

/// With the user `app`, the keys /run/one and /run/two, and no administrator.
fn with_user(test: impl FnOnce()) {
    inside(|| {
        sh("useradd --create-home --shell /bin/bash app; groupadd deploy; usermod -aG deploy app; mkdir -p /run/sshd
            for key in one two; do ssh-keygen -q -t ed25519 -N '' -C $key -f /run/$key; done");
        test();
    });
}

fn public(key: &str) -> String {
    read(&format!("/run/{key}.pub")).trim().into()
}

fn resource(keys: &[&str], more: &str) -> String {
    let keys: Vec<_> = keys.iter().map(|key| format!("'{}'", public(key))).collect();
    format!("AuthorizedKey it {{\nuser = \"app\"\nkeys = [{}]\n{more}\n}}", keys.join(", "))
}

/// A new sshd serves each login through a pipe, so it always has the present configuration.
fn login(key: &str) -> String {
    format!(
        "ssh -F /dev/null -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null \
         -o IdentitiesOnly=yes -o 'ProxyCommand=/usr/sbin/sshd -i' -i /run/{key} app@localhost"
    )
}

fn logs_in(key: &str) -> bool {
    sh(&format!("{} echo in 2>/dev/null || :", login(key))) == "in\n"
}

fn put_keys(content: &str) {
    sh("rm -rf ~app/.ssh; install -d -o app -g app -m 700 ~app/.ssh; chmod 755 ~app");
    write(FILE, content);
    sh(&format!("chown app: {FILE}; chmod 600 {FILE}"));
}

fn configure(lines: &str) {
    write(SSHD_CONFIG, &format!("UsePAM yes\n{lines}\n"));
}

#[test]
fn authorized_key_conforms() {
    with_user(|| {
        let (one, two) = (public("one"), login("two"));
        Conformance {
            dscc: DSCC,
            resources: &format!(r#"AuthorizedKey it {{ user = "app", keys = ["{one}"], exclusive = true }}"#),
            drift: &format!("install -d -o app ~app/.ssh; install -o app -m 600 /run/two.pub {FILE}"),
            verify: &format!("{} true; ! {two} true", login("one")),
            hide: &format!("chmod 0 {FILE}"),
            ..Default::default()
        }
        .check();
    });
}

#[test]
fn a_key_goes_where_sshd_looks_and_leaves_every_such_place() {
    with_user(|| {
        for settings in [
            "",
            "AuthorizedKeysFile /etc/ssh/keys/%u .ssh/authorized_keys",
            "AuthorizedKeysFile \"/srv/100%%u/by id/%U\"",
            "AuthorizedKeysFile /etc/ssh/everyone %h/own",
            "AuthorizedKeysFile none\nMatch Group deploy\nAuthorizedKeysFile .deploy/keys",
            "Match User other\nAuthorizedKeysFile none\nMatch User app\nAuthorizedKeysFile /srv/app_keys",
        ] {
            configure(settings);
            converge(&resource(&["one"], ""));
            assert!(logs_in("one"), "{settings}");
            converge(&resource(&["one"], r#"state = "absent""#));
            assert!(!logs_in("one"), "{settings}");
        }
        assert_eq!(sh("stat -c '%U %a' /etc/ssh/keys/app ~app/.deploy/keys"), "root 644\napp 600\n");

        configure("Match Address 10.0.0.0/8\nAuthorizedKeysFile .ssh/inside");
        sh("cp /run/two.pub ~app/.ssh/inside; cp /run/two.pub ~app/.ssh/authorized_keys2");
        converge(&resource(&["one"], "exclusive = true"));
        assert_eq!(sh("cat ~app/.ssh/*"), public("one") + "\n");

        sh(&format!("echo junk >>{FILE}; chmod 666 {FILE}"));
        converge(&resource(&["one"], "exclusive = true"));
        assert!(logs_in("one"));

        configure("AuthorizedKeysFile /etc/ssh/everyone");
        sh("cp /run/two.pub /etc/ssh/everyone");
        case(&resource(&["one"], "exclusive = true"))
            .report("apply")
            .has("it=drifted")
            .says("other users log in");
        assert!(logs_in("two") && !logs_in("one"));
    });
}

#[test]
fn a_key_passes_only_if_sshd_lets_it_in() {
    with_user(|| {
        sh("ssh-keygen -q -t rsa -b 1024 -N '' -f /run/rsa; ssh-keygen -q -t ecdsa -N '' -f /run/ecdsa
            ssh-keygen -q -k -f /etc/ssh/krl /run/one.pub");
        let settings = select(vec![
            "",
            "",
            "",
            "StrictModes no",
            "RequiredRSASize 2048",
            "PubkeyAcceptedAlgorithms -ecdsa*",
            "RevokedKeys /etc/ssh/krl",
            "RevokedKeys /run/rsa.pub",
            "AllowGroups deploy",
            "Match Group deploy\nPubkeyAuthentication no",
            "DenyUsers app",
        ]);
        let modes = select(vec![
            ":",
            ":",
            ":",
            "chmod 666 $F",
            "chmod 777 ~app/.ssh",
            "chmod 757 ~app",
            "chown root $F",
            "chown bin $F; chmod 644 $F",
        ]);
        let options = select(vec![
            "",
            "",
            "restrict ",
            "NO-PTY ",
            "expiry-time=\"20200101\" ",
            "expiry-time=\"20990101\" ",
        ]);
        let keys = select(vec!["one", "rsa", "ecdsa"]);
        proptest!(dscc_testkit::seeded(30), |(settings in settings, mode in modes, options in options, key in keys)| {
            configure(settings);
            let line = format!("{options}{}", public(key));
            put_keys(&format!("# keys\n{line}\n"));
            sh(&format!("F={FILE}; {mode}"));
            let project = case(&format!("AuthorizedKey it {{ user = \"app\", keys = ['{line}'] }}"));
            prop_assert_eq!(project.report("test").exit == 0, logs_in(key));
            prop_assert_eq!(project.report("apply").exit == 0, logs_in(key));
        });
    });
}

#[test]
fn lines_are_read_as_sshd_reads_them() {
    with_user(|| {
        sh("ssh-keygen -q -t rsa -b 2048 -N '' -f /run/rsa");
        let (key, other) = (public("rsa"), public("two"));
        let absent = case(&resource(&["rsa"], r#"state = "absent""#));
        for line in [
            format!("\t {key}\r"),
            key.replace("ssh-rsa", "rsa-sha2-512"),
            format!("environment=\"A=\\\" {other}\" {key}"),
            format!("\0\r\n{key}"),
            format!("{}\x0b{}", &key[..40], &key[40..]),
            format!("# {key}"),
            format!("\u{feff}{key}"),
            format!("{other} {key}"),
            format!("environment=\"A= {key} \" {other}"),
        ] {
            put_keys(&format!("{line}\n{other}"));
            assert_eq!(absent.report("test").exit == 3, logs_in("rsa"), "{line}");
            absent.report("apply").exits(0);
            assert!(!logs_in("rsa") && read(FILE).ends_with(&other), "{line}");
        }
        let fingerprint = sh("ssh-keygen -lf /run/rsa.pub | cut -d ' ' -f 2");
        case(&resource(&["rsa"], "")).report("test").says(fingerprint.trim());
    });
}

#[test]
fn only_options_that_sshd_understands_build() {
    with_user(|| {
        for option in [
            "restrict,pty",
            "No-X11-Forwarding",
            "no-such-thing",
            "no-restrict",
            "from=*",
            r#"from="*",from="*""#,
            r#"permitopen="db:5432""#,
            r#"permitopen="db""#,
            r#"permitlisten="8080""#,
            r#"environment="A B=1""#,
            r#"principals="app""#,
            r#"expiry-time="209901011200Z""#,
            r#"expiry-time="2099-01-01""#,
            r#"tunnel="x""#,
        ] {
            put_keys(&format!("{option} {}\n", public("one")));
            let outcome = case(&resource(&["one"], &format!("options = ['{option}']"))).run(&["test"]);
            assert_eq!(
                (outcome.exit == 0, outcome.stderr.is_empty()),
                (logs_in("one"), logs_in("one")),
                "{outcome}"
            );
        }
        put_keys(&format!("{}\n{}", public("one"), public("two")));
        converge(&resource(&["one"], r#"options = ["restrict", 'command="echo \"a, b\""']"#));
        assert_eq!(sh(&format!("{} id", login("one"))), "a, b\n");
        assert!(logs_in("two"));

        let source = r#"AuthorizedKey it { user = "app", keys = [text("key")] }"#;
        let from_file = |content: String| case(source).source("key", &content).run(&["apply"]);
        from_file(format!("\u{feff}# team\r\n{}\r\n\r\n{}\r\n", public("one"), public("two"))).exits(0);
        assert!(logs_in("one"));
        from_file(public("one")[..50].into()).says("not a whole public key");
        let both = resource(&["one"], "exclusive = true")
            + "\n"
            + &resource(&["two"], "").replace(" it ", " other ");
        case(&both).run(&["build"]).says("the keys of the SSH login of app");
    });
}

#[test]
fn links_in_the_users_folder_lead_nowhere() {
    with_user(|| {
        sh(
            "install -d -m 700 /srv/private; echo hidden >/srv/private/authorized_keys; chmod 600 /srv/private/*",
        );
        for link in ["ln -s /srv/private .ssh", "mkdir .ssh; ln -s /srv/private/authorized_keys .ssh/"] {
            sh(&format!("cd ~app; rm -rf .ssh; runuser -u app -- sh -c '{link}'"));
            case(&resource(&["one"], "")).report("apply").has("it=unknown").says("is not followed");
        }
        sh(&format!("ln -f /srv/private/authorized_keys {FILE}"));
        let outcome = case(&resource(&["one"], "")).run(&["apply", "--diff"]);
        assert!(outcome.exit != 0 && !outcome.stdout.contains("hidden"), "{outcome}");
        sh(&format!("! runuser -u app -- cat {FILE}"));
        assert_eq!(sh("cd /srv/private; stat -c '%U %a' . *; cat *"), "root 700\nroot 600\nhidden\n");
    });
}

#[test]
fn the_last_administrator_keeps_a_key() {
    with_user(|| {
        add_administrator("ops");
        let for_ops = |keys: &[&str], more| resource(keys, more).replace("\"app\"", "\"ops\"");
        for settings in ["", "AuthorizedKeysFile /srv/auth/%u"] {
            configure(settings);
            sh("install -D -m 644 /run/key.pub /srv/auth/ops");
            refused(&for_ops(&["key"], r#"state = "absent""#), "no administrator could log in");
            refused(&for_ops(&[], "exclusive = true"), "no administrator could log in");
            converge(&for_ops(&["one"], "exclusive = true"));
            assert_eq!(sh(&format!("{} sudo -n whoami", login("one").replace("app@", "ops@"))), "root\n");
        }
    });
}

#[test]
fn each_key_is_undone_by_itself_and_a_purge_spares_the_file() {
    with_user(|| {
        sh("ssh-keygen -q -t ed25519 -N '' -f /run/own");
        put_keys(&format!("no-pty {}\n", public("one")));
        let project = Project::new(DSCC);
        let apply = |project: Project, resources: &str| {
            let purge = r#"Directory ssh { path = "/home/app/.ssh", purge = true }"#;
            let purge = if resources.contains("AuthorizedKey") { purge } else { "" };
            let project = project.configuration("", &format!("removed = \"revert\"\n{purge}\n{resources}"));
            project.report("apply").exits(0);
            project
        };
        let project = apply(project, &resource(&["one", "two"], ""));
        sh(&format!("cat /run/own.pub >>{FILE}"));
        configure("RevokedKeys /run/two.pub");
        let project = apply(project, &resource(&["one"], ""));
        assert_eq!(read(FILE), format!("{}\n{}\n", public("one"), public("own")));
        apply(project, "Check c { assert = true }");
        assert_eq!(read(FILE), format!("{}\nno-pty {}\n", public("own"), public("one")));
    });
}

#[test]
fn a_running_sshd_is_made_to_look_where_its_files_say() {
    with_user(|| {
        sh("/usr/sbin/sshd; until [ -s /run/sshd.pid ]; do sleep 0.05; done; sleep 0.1");
        configure("AuthorizedKeysFile /etc/ssh/keys/%u");
        converge(&resource(&["one"], ""));
        sh(&format!(
            "{} true",
            login("one").replace("-o 'ProxyCommand=/usr/sbin/sshd -i'", "").replace("localhost", "127.0.0.1")
        ));
    });
}

#[test]
fn undoing_lets_in_no_key_that_was_shut_out() {
    with_user(|| {
        sh("for key in own intruder; do ssh-keygen -q -t ed25519 -N '' -f /run/$key; done");
        let apply = |project: Project, resources: &str| {
            let project = project.configuration("", resources);
            project.report("apply").exits(0);
            project
        };
        let undo = "removed = \"revert\"\nCheck c { assert = true }";
        put_keys(&public("own"));
        let mut project = Project::new(DSCC);
        for key in ["one", "two"] {
            project = apply(project, &resource(&[key], "exclusive = true"));
            sh(&format!("cat /run/intruder.pub >>{FILE}"));
            project.report("apply").has("it=corrected");
        }
        let project = apply(project, undo);
        assert_eq!(["own", "one", "two", "intruder"].map(logs_in), [true, false, false, false]);

        apply(apply(project, &resource(&["own"], r#"state = "absent""#)), undo);
        assert!(!logs_in("own"));
    });
}

#[test]
fn a_key_opens_no_other_account_through_its_home() {
    with_user(|| {
        sh("ln -s /home/app /srv/alias; useradd -M -d /home/app twin; useradd -M -d /srv/alias linked
            useradd -M -d /root oper; useradd -M -d /home/domain/new new");
        converge(&resource(&["one"], ""));
        let for_user = |user: &str| resource(&["two"], "exclusive = true").replace("\"app\"", user);
        for user in ["\"twin\"", "\"linked\"", "\"oper\""] {
            case(&for_user(user)).report("apply").has("it=drifted").says("this user's alone");
        }
        assert!(logs_in("one") && !logs_in("two"));
        sh(&format!("{} true && exit 1; :", login("two").replace("app@", "root@")));

        converge(&for_user("\"new\""));
        sh(&format!("{} true", login("two").replace("app@", "new@")));
        assert_eq!(sh("stat -c '%U %a' /home/domain ~new"), "root 755\nnew 700\n");
    });
}
