//! The SSH example, on a fresh Debian root.

use dscc_testkit::example;
use dscc_testkit::project::Project;
use dscc_testkit::root::{inside_booted, sh};

use crate::breaking::Example;
use crate::{DSCC, add_administrator, log_in};

#[test]
fn the_ssh_baseline_converges_and_mends_each_rule() {
    inside_booted(|| {
        add_administrator("ops");
        let baseline = Example::new("ssh-baseline", &[]);
        baseline.converges();
        assert_eq!(log_in("ops", 22), "root");

        let broken = baseline.break_and_find(&["ssh"]);
        // No current sshd can speak protocol 1.
        assert_eq!(Vec::from_iter(&baseline.rules() - &broken), ["sshd.protocol"]);
        assert_eq!(baseline.converges(), broken);
        assert_eq!(log_in("ops", 22), "root");
        let expected = "port 22,logingracetime 60,maxauthtries 6,clientaliveinterval 3600,clientalivecountmax 3,\
            permitrootlogin no,ignorerhosts yes,hostbasedauthentication no,permitemptypasswords no,loglevel INFO,\
            banner /etc/issue.net,allowusers *@*,allowgroups *,denyusers root,denygroups root,permituserenvironment no";
        let effective = sh("sshd -T");
        for line in expected.split(',').chain(["ciphers aes128-ctr,aes192-ctr,aes256-ctr"]) {
            assert!(effective.lines().any(|actual| actual == line), "sshd does not have {line}");
        }
    });
}

#[test]
fn the_strict_profile_still_lets_a_key_in() {
    inside_booted(|| {
        add_administrator("ops");
        sh("echo 'AllowUsers ops' >/etc/ssh/sshd_config.d/site.conf");
        let strict = Example::new("ssh-baseline", &["--param", "strict=true", "--param", "port=2222"]);
        strict.converges();
        assert_eq!(log_in("ops", 2222), "root");
        assert_eq!(sh("sshd -T | grep ^allowusers"), "allowusers ops\n");

        strict.break_and_find(&["strict"]);
        strict.converges();
    });
}

#[test]
fn the_strict_profile_cannot_be_combined_with_the_workspace() {
    let with = |components: &str| {
        let project = Project::new(DSCC);
        project.sh(&format!("cp -r '{}'/. .", example("workspace").display()));
        project.run(&["add", "ssh-baseline"]).exits(0);
        let head = "configuration Workspace {";
        let source = project.read("main.dsc").replace(head, &format!("{head}\n{components}"));
        project.write("main.dsc", format!("import library \"ssh-baseline\" as ssh\n{source}"));
        project.run(&["check", "--params", "example.params.json"])
    };
    with("ssh.Baseline sshd {}").exits(0);
    let both = with("ssh.Baseline sshd {}\nssh.Strict strict {}");
    both.exits(1).says("PasswordAuthentication").says("strict.passwords").says("logins.passwords");
}
