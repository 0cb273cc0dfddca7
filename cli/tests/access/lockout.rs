//! No change may leave the machine without an administrator who can log in.

use dscc_testkit::root::{inside, sh};

use crate::{add_administrator, converge, give_key, log_in, refused};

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
