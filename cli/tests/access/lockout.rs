//! No change may leave the machine without an administrator who can log in.

use dscc_testkit::root::{inside, inside_booted, sh};

use crate::{add_administrator, converge, give_key, log_in, read, refused, write};

const LOCKOUT: &str = "no administrator could log in";

fn sshd(key: &str, value: &str) -> String {
    format!(r#"SshdConfig it {{ key = "{key}", value = "{value}" }}"#)
}

#[test]
fn turning_pam_off_is_refused_while_the_only_administrator_is_locked() {
    inside(|| {
        add_administrator("ops");
        refused(&sshd("UsePAM", "no"), "ops: without PAM, sshd turns away");
        converge(r#"User ops { name = "ops", locked = false }"#);
        converge(&sshd("UsePAM", "no"));
        sh("/usr/sbin/sshd; until [ -s /run/sshd.pid ]; do sleep 0.05; done");
        assert_eq!(log_in("ops", 22), "root");
    });
}

#[test]
fn every_way_to_shut_the_last_administrator_out_is_refused() {
    inside(|| {
        add_administrator("ops");
        let changes = [
            sshd("AllowUsers", "someone"),
            sshd("AllowGroups", "sudo"),
            sshd("DenyUsers", "o?s"),
            sshd("DenyGroups", "ops"),
            sshd("PubkeyAuthentication", "no"),
            sshd("AuthenticationMethods", "publickey,password"),
            sshd("AuthorizedKeysFile", "/etc/ssh/keys/%u"),
            sshd("ForceCommand", "internal-sftp").replace(" }", r#", match = "Group o*" }"#),
            r#"Line it { path = "/etc/ssh/sshd_config", line = "DenyUsers ops" }"#.into(),
            r#"Line it { path = "/etc/passwd", match = '^ops:', state = "absent" }"#.into(),
            r#"File it { path = "/home/ops/.ssh/authorized_keys", content = "" }"#.into(),
            r#"File it { path = "/etc/sudoers.d/90-ops", state = "absent" }"#.into(),
            r#"File it { path = "/etc/sudoers.d/99-ask", content = "ops ALL=(ALL) ALL\n" }"#.into(),
            r#"Permissions it { path = "/usr/bin/sudo", max_mode = "0755" }"#.into(),
            r#"Permissions it { path = "/usr/bin/sudo", mode = "4750" }"#.into(),
            r#"Permissions it { path = "/bin/*sh", max_mode = "0750" }"#.into(),
            r#"File it { path = "/usr/bin/sudo", state = "absent" }"#.into(),
            r#"File it { path = "/run/nologin" }"#.into(),
            r#"User it { name = "ops", state = "absent" }"#.into(),
            r#"User it { name = "ops", shell = "/usr/sbin/nologin" }"#.into(),
            r#"User it { name = "ops", home = "/srv" }"#.into(),
            r#"User it { name = "ops", expires = "2020-01-01" }"#.into(),
        ];
        for change in &changes {
            refused(change, LOCKOUT);
        }
        add_administrator("second");
        converge(&changes[2]);
    });
}

#[test]
fn a_mount_may_not_hide_the_last_administrators_key() {
    inside(|| {
        add_administrator("ops");
        let mount = |path| format!(r#"Mount it {{ path = "{path}", source = "tmpfs", fstype = "tmpfs" }}"#);
        refused(&mount("/home"), LOCKOUT).says("would hide what is in /home");
        converge(&mount("/home/op"));
        sh("umount /home/op");
        sh("install -D -m 644 /home/ops/.ssh/authorized_keys /etc/ssh/keys/ops");
        converge(&sshd("AuthorizedKeysFile", ".ssh/authorized_keys /etc/ssh/keys/%u"));
        converge(&mount("/home"));
        sh("/usr/sbin/sshd; until [ -s /run/sshd.pid ]; do sleep 0.05; done");
        assert_eq!(log_in("ops", 22), "root");
    });
}

#[test]
fn passwords_go_off_only_once_an_administrator_has_a_key() {
    inside(|| {
        sh("useradd -m -G sudo ops; echo ops:horse-battery-7 | chpasswd");
        refused(&sshd("PasswordAuthentication", "no"), "no key or password that sshd accepts");
        give_key("ops");
        converge(&sshd("PasswordAuthentication", "no"));
        refused(r#"User it { name = "ops", locked = true }"#, "sudo would ask for a password");
        refused(r#"Group it { name = "sudo", members = [] }"#, "it could not use sudo");
        refused(r#"User it { name = "ops", groups = [], only_groups = true }"#, "it could not use sudo");
        sh("chage --lastday 2020-01-01 ops");
        refused(r#"User it { name = "ops", max_days = 30, inactive_days = 1 }"#, "would have expired");
    });
}

#[test]
fn root_may_be_barred_once_there_is_another_way_in() {
    inside(|| {
        give_key("root");
        refused(&sshd("PermitRootLogin", "no"), "root: PermitRootLogin would bar it");
        converge(&format!(
            "File sure {{ path = \"/etc/dscc/allow-lockout\" }}\n{}",
            sshd("PermitRootLogin", "no")
        ));
    });
}

#[test]
fn a_block_for_some_addresses_is_a_way_in() {
    inside(|| {
        give_key("root");
        sh("printf 'Match Address 127.0.0.0/8\\n PermitRootLogin yes\\n' >>/etc/ssh/sshd_config");
        converge(&sshd("PermitRootLogin", "no").replace(" }", r#", match_blocks = "ignore" }"#));
    });
}

#[test]
fn sudoers_candidates_are_validated() {
    inside(|| {
        let file = |more: &str| format!(r#"File it {{ path = "/etc/sudoers.d/extra", {more} }}"#);
        refused(&file(r#"content = "ops ALL=(ALL NOPASSWD\n""#), "/etc/sudoers.d/extra:1");
        refused(&file(r#"content = "Defaults use_pty\n", owner = "bin""#), "not root's");
        refused(r#"Line it { path = "/etc/sudoers", line = "not a rule" }"#, "visudo refuses");
        converge(r#"Line it { path = "/etc/sudoers", line = "Defaults timestamp_timeout=5" }"#);
        assert_eq!(sh("visudo -cq; stat -c %a /etc/sudoers"), "440\n");
        sh("rm /usr/sbin/visudo");
        refused(&file(r#"content = "Defaults use_pty\n""#), "cannot validate").has("it=unknown");
    });
}

#[test]
fn access_may_not_be_made_to_end_on_a_later_day() {
    inside_booted(|| {
        add_administrator("ops");
        let ops = |more: &str| format!(r#"User it {{ name = "ops", {more} }}"#);
        let key = read("/run/key.pub");
        for change in [
            ops("max_days = 60"),
            ops("max_days = 60, inactive_days = 30"),
            ops(r#"expires = "2096-01-01""#),
            format!(
                r#"File it {{ path = "/home/ops/.ssh/authorized_keys", content = 'expiry-time="20960101" {}' }}"#,
                key.trim()
            ),
        ] {
            refused(&change, "ops: its logins would end after");
        }
        // This is what the refusals keep from happening.
        sh("chage --maxdays 60 --lastday 2020-01-01 ops");
        assert_eq!(log_in("ops", 22), "refused");

        sh("echo ops:horse-battery-7 | chpasswd; chage --maxdays -1 ops");
        converge(&ops("max_days = 60, inactive_days = 30"));
        refused(&ops("locked = true"), "its logins would end after");
        refused(&ops("min_days = 90"), "its logins would end after");
        add_administrator("second");
        sh("chage --expiredate 2096-01-01 second");
        refused(&ops(r#"state = "absent""#), "second: its logins would end after 2095-12-31");
    });
}

#[test]
fn a_new_account_without_a_password_does_not_age_out() {
    inside_booted(|| {
        converge(
            r#"Setting age { path = "/etc/login.defs", format = "space", key = "PASS_MAX_DAYS", value = 60 }
               User ops { name = "ops", depends_on = [age] }
               User ada { name = "ada", password_hash = "$6$a$b", depends_on = [age] }"#,
        );
        give_key("ops");
        sh("echo 'ops ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/ops; chage --lastday 2020-01-01 ops");
        assert_eq!(log_in("ops", 22), "root");
        assert_eq!(sh("getent shadow ada | cut -d: -f5"), "60\n");
    });
}

/// Each line is refused exactly when the real sshd, given that line, turns the administrator away.
fn refused_as_sshd_would(lines: &[&str]) {
    let original = read("/etc/ssh/sshd_config");
    let restart = |content: &str| {
        write("/etc/ssh/sshd_config", content);
        sh("systemctl reset-failed ssh; systemctl restart ssh");
    };
    for line in lines {
        restart(&format!("{line}\n{original}"));
        let works = log_in("ops", 22) == "root";
        restart(&original);
        let (key, value) = line.split_once(' ').unwrap();
        if works {
            converge(&sshd(key, value));
        } else {
            refused(&sshd(key, value), LOCKOUT);
        }
    }
    restart(&original);
}

#[test]
fn the_last_key_must_stay_one_that_sshd_takes() {
    inside_booted(|| {
        sh("ssh-keygen -q -t rsa -b 2048 -N '' -f /run/key; ssh-keygen -q -t ed25519 -N '' -f /run/other
            cd /etc/ssh; cp /run/key.pub own.txt; cp /run/other.pub other.txt; echo nonsense >bad.txt
            ssh-keygen -qk -f own.krl own.txt; ssh-keygen -qk -f other.krl other.txt");
        add_administrator("ops");
        refused_as_sshd_would(&[
            "PubkeyAcceptedAlgorithms ssh-ed25519",
            "PubkeyAcceptedAlgorithms -rsa*",
            "PubkeyAcceptedAlgorithms -rsa-sha2-256",
            "RequiredRSASize 2048",
            "RequiredRSASize 2049",
            "HostKeyAlgorithms ecdsa-sha2-nistp521",
            "HostKeyAlgorithms ssh-ed25519",
            "Ciphers aes256-cbc,3des-cbc",
            "Ciphers aes256-cbc,aes256-ctr",
            "KexAlgorithms diffie-hellman-group14-sha1",
            "RevokedKeys /etc/ssh/missing",
            "RevokedKeys /etc/ssh/bad.txt",
            "RevokedKeys /etc/ssh/own.txt",
            "RevokedKeys /etc/ssh/other.txt",
            "RevokedKeys /etc/ssh/own.krl",
            "RevokedKeys /etc/ssh/other.krl",
        ]);

        let key = read("/run/key.pub");
        converge(&format!("File list {{ path = \"/etc/banned\" }}\n{}", sshd("RevokedKeys", "/etc/banned")));
        refused(
            &format!(r#"Line it {{ path = "/etc/banned", line = "{}" }}"#, key.trim()),
            "would list its key",
        );
        refused(r#"File it { path = "/etc/banned", state = "absent" }"#, "would then refuse every key");
        let cut_short = &key[..200];
        refused(
            &format!(r#"File it {{ path = "/home/ops/.ssh/authorized_keys", content = "{cut_short}" }}"#),
            LOCKOUT,
        );
    });
}

#[test]
fn owners_modes_and_other_files_may_not_shut_the_last_administrator_out() {
    inside(|| {
        add_administrator("ops");
        for change in [
            r#"File it { path = "/home/ops/.ssh/authorized_keys", owner = "root" }"#,
            r#"File it { path = "/home/ops/.ssh/authorized_keys", mode = "0666" }"#,
            r#"Directory it { path = "/home/ops/.ssh", owner = "bin" }"#,
            r#"Permissions it { path = "/home/ops", mode = "0777" }"#,
            r#"Permissions it { path = "/home", mode = "0700" }"#,
            r#"Permissions it { path = "/etc/sudoers.d/90-ops", owner = "ops" }"#,
            r#"File it { path = "/etc/nologin" }"#,
            r#"Setting it { path = "/etc/nsswitch.conf", format = "colon", key = "passwd", value = "ldap" }"#,
        ] {
            refused(change, LOCKOUT);
        }
        converge(r#"Permissions it { path = "/home/ops", mode = "0700" }"#);
        converge(r#"User it { name = "ops", uid = 4000 }"#);
    });
}

#[test]
fn sshd_and_sudo_stay_while_they_are_the_way_in() {
    inside_booted(|| {
        add_administrator("ops");
        for change in [
            r#"Service it { name = "ssh", running = false }"#,
            r#"Service it { name = "sshd", enabled = false }"#,
            r#"Service it { name = "ssh", masked = true }"#,
            r#"Package it { names = ["openssh-server"], state = "absent" }"#,
            r#"Package it { names = ["openssh-client"], state = "absent", allow_removals = true }"#,
            r#"Package it { names = ["sudo"], state = "absent" }"#,
        ] {
            refused(change, LOCKOUT);
        }
        converge(
            r#"Service off { name = "ssh", running = false, enabled = false }
               Service on { name = "ssh.socket", running = true, enabled = true, depends_on = [off] }"#,
        );
        assert_eq!(log_in("ops", 22), "root");
    });
}

#[test]
fn a_file_that_is_a_link_is_guarded_by_its_name() {
    inside(|| {
        add_administrator("ops");
        for (path, edit, cause) in [
            ("/etc/pam.d/common-auth", r#"match = "pam_unix", state = "absent""#, "turn everyone away"),
            ("/etc/sudoers.d/90-ops", r#"line = "not a rule""#, "visudo refuses"),
            ("/etc/ssh/sshd_config", r#"line = "NoSuchKeyword yes""#, "sshd refuses"),
            ("/etc/nsswitch.conf", r#"match = "^passwd:", line = "passwd: ldap""#, LOCKOUT),
        ] {
            sh(&format!("mv {path} /srv/; ln -s /srv/$(basename {path}) {path}"));
            refused(&format!(r#"Line it {{ path = "{path}", {edit} }}"#), cause);
        }
    });
}

#[test]
fn the_table_of_pam_access_cannot_deny_the_last_administrator() {
    inside(|| {
        add_administrator("ops");
        let table = |lines: &str| {
            format!(r#"File it {{ path = "/etc/security/access.conf", content = "{lines}\n" }}"#)
        };
        let module = r#"Pam it { service = "sshd", type = "account", module = "pam_access.so", control = "required" }"#;
        converge(&table("-:ALL:ALL"));
        refused(module, "PAM would turn it away");
        converge(&table("-:ALL EXCEPT (ops):ALL"));
        converge(module);
        for lines in ["-:ALL EXCEPT root:ALL", r"+:ops:LOCAL\n- : ALL : ALL", "-:ops:ALL EXCEPT LOCAL"] {
            refused(&table(lines), LOCKOUT);
        }
        converge(&table(r"+:ops:127.0.0.1\n-:ALL:ALL"));
        sh("/usr/sbin/sshd; until [ -s /run/sshd.pid ]; do sleep 0.05; done");
        assert_eq!(log_in("ops", 22), "root");
    });
}
