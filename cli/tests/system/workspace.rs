//! The research workspace example. A root has no storage accounts and no audit system, so its mounts and audit
//! rules are waived there. The kernel suite tests those rules.

use dscc_testkit::project::{Outcome, Project};
use dscc_testkit::root::inside_booted;
use serde_json::json;

use crate::{DSCC, sh};

fn copy_of_example() -> Project {
    let project = Project::new(DSCC);
    project.sh(&format!("cp -r '{}'/. .", dscc_testkit::example("workspace").display()));
    project
}

fn run(project: &Project, verb: &str) -> Outcome {
    project.run(&[verb, "--params", "example.params.json", "--params", "here.json", "--format", "json"])
}

#[test]
fn it_builds_with_at_most_three_commands_and_no_script() {
    let project = copy_of_example();
    project.run(&["build", "--params", "example.params.json"]).exits(0);
    let sources = project.sh("cat main.dsc lib/*.dsc");
    let count = |start| sources.lines().filter(|line| line.trim_start().starts_with(start)).count();
    assert!((1..=3).contains(&count("Command ")));
    assert_eq!(count("resource "), 0);
}

#[test]
fn it_converges_in_one_apply_and_follows_later_changes() {
    inside_booted(|| {
        let project = copy_of_example();
        let folder = project.folder().display();
        sh(&format!("cd '{folder}'; . '{}/tests/system/workspace.sh'", env!("CARGO_MANIFEST_DIR")));
        for id in ["mounts", "auditing.events", "auditing.privileged", "auditing.lock"] {
            project.sh(&format!(
                r#"sed -i '/^  version /a waive {id} {{ reason = "Not in a root" }}' main.dsc"#
            ));
        }
        let digest = |path: &str| sh(&format!("sha256sum {path} | head -c 64"));
        let write_parameters = |mirror: &str| {
            let here = "localhost";
            let parameters = json!({
                "hosts": {"apt_proxy": here, "clamav_mirror": mirror, "repository": here, "gitea": here, "hedgedoc": here},
                "ldap": {"host": here, "port": 1389, "user_base": "OU=u", "group_base": "OU=g", "user_filter": "(a=b)", "group_filter": "(c=d)"},
                "microsoft_url": "file:///srv/microsoft",
                "microsoft_key_sha256": digest("/srv/microsoft.asc"),
                "rstudio": {"url": "file:///srv/rstudio.deb", "sha256": digest("/srv/rstudio.deb")},
                "database_password": "/root/password",
            });
            project.write("here.json", parameters.to_string());
        };
        write_parameters("localhost");

        let first = run(&project, "apply").exits(0);
        assert!(!first.to_string().contains("MARKER"));
        assert_eq!(run(&project, "apply").exits(0).with_status("corrected"), "");
        sh(r#"dpkg --status msodbcsql17 rstudio eza python3.12-venv >/dev/null
              sshd -T | grep -cxE '(passwordauthentication|usepam) yes' | grep -x 2
              grep -cE '^(passwd|group|shadow): +files.* ldap$' /etc/nsswitch.conf | grep -x 3
              grep -v '^#' /etc/pam.d/common-session | grep -A1 pam_systemd | grep 'optional.*pam_mkhomedir.*umask=0022'
              echo example | pamtester login operator1 authenticate acct_mgmt
              systemd-analyze verify /etc/systemd/system/clamav-*
              for unit in clamav-{daemon,clamonacc,freshclam,clamdscan.timer} nslcd xrdp xrdp-sesman auditd; do
                systemctl is-active $unit; systemctl is-enabled $unit
              done
              [ "$(systemctl is-active apt-news)" = inactive ]
              . /etc/default/keyboard; [ "$XKBMODEL $XKBLAYOUT" = 'pc105 gb' ]
              grep -x 'OnAccessIncludePath /mnt/input' /etc/clamav/clamd.conf
              grep -x port=-1 /etc/xrdp/xrdp.ini
              [ "$(stat -c %a /etc/database_credential) $(cat /etc/database_credential)" = '400 MARKER' ]
              [ $(find /usr/local/smoke_tests /etc/skel/Desktop -type f -perm 755 | wc -l) = 14 ]"#);

        write_parameters("127.0.0.1");
        sh("rm /run/{nslcd,xrdp}.log; echo >>/etc/nslcd.conf; sed -i s/=high/=low/ /etc/xrdp/xrdp.ini");
        run(&project, "apply").exits(0);
        assert_eq!(sh("grep Mirror /etc/clamav/freshclam.conf"), "PrivateMirror 127.0.0.1\n");
        sh("grep start /run/nslcd.log; test ! -e /run/xrdp.log");
    });
}
