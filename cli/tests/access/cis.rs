//! The cis-linux library, through the hardening example. `testing/cis` has OpenSCAP judge it.

use std::collections::BTreeSet;
use std::process::Command;

use dscc_check_cis::breakage::{self, HELPERS};
use dscc_check_cis::noticing;
use dscc_check_cis::report::Row;
use dscc_model::Kind;
use dscc_testkit::project::Project;
use dscc_testkit::root::{Debian, inside, inside_booted, sh};
use dscc_testkit::{example, workspace};
use serde_json::json;

use crate::breaking::{Example, SHELL_FUNCTIONS};
use crate::{DSCC, add_administrator, log_in, write};

/// The root has no firewall to install, and a new /tmp would hide the test's own files.
const ENFORCE: &str = r#"enforce=["forwarding","ownership","password_expiry","reverse_path","router_advertisements","service_shells","software"]"#;

/// Every choice that changes which rules there are, set the other way from the example's.
const OTHER_CHOICES: &str = r#"level = 2, enforce = cis.all_risks, needed = ["web", "mail"], masked = ["rpc"], router = true
    firewall_backend = "nftables", time_daemon = "chrony", logger = "journald", log_server = "https://logs.example.com"
    ssh_users = ["ops"], ssh_groups = ["ops"], boot_password_hash = "grub.pbkdf2.sha512.10000.AB.CD""#;

fn server(choices: &str) -> Project {
    let project = Project::new(DSCC)
        .configuration(r#"import library "cis-linux" as cis"#, &format!("cis.Server server {{ {choices} }}"));
    project.run(&["add", "cis-linux"]).exits(0);
    project
}

/// Plain files stand in for the settings of the whole kernel, and empty packages for AIDE.
fn prepare() -> Example {
    add_administrator("ops");
    sh(&format!(
        "{SHELL_FUNCTIONS}
         for key in kernel/{{randomize_va_space,kptr_restrict,dmesg_restrict,yama/ptrace_scope}} \
                    fs/{{suid_dumpable,protected_hardlinks,protected_symlinks}}; do
           stand_in=$(mktemp -p /run); echo 0 >$stand_in
           if [ -e /proc/sys/$key ]; then mount --bind $stand_in /proc/sys/$key; fi
         done
         install_package aide aide-common
         install /bin/true /etc/cron.daily/aide; install -D /dev/null /var/lib/aide/aide.db"
    ));
    let mut hardening = Example::new("hardening", &["--param", ENFORCE]);
    hardening.excused = &["server.firewall.", "server.mounts.tmp"];
    hardening
}

#[test]
fn each_rule_has_a_title_and_a_control_and_none_is_a_script() {
    let mut named = BTreeSet::new();
    for choices in [
        r#"log_server = "logs:514", time_servers = ["a"]"#,
        r#"logger = "journald", level = 2"#,
        OTHER_CHOICES,
    ] {
        let project = server(choices);
        project.run(&["build", "-o", "dist"]).exits(0);
        let package =
            dscc_package::Package::open(std::fs::read(project.path("dist/Case.zip")).unwrap()).unwrap();
        for rule in &package.configuration().resources {
            assert!(rule.title.is_some() && matches!(rule.kind, Kind::Builtin(_)), "{}", rule.id);
            assert!(!rule.controls.is_empty() || rule.id == "server.supported", "{}", rule.id);
            let program = rule.properties.value("run").map(|run| run.as_list().unwrap()[0].to_text());
            assert!(!program.is_some_and(|program| program.ends_with("sh")), "{}", rule.id);
            named.extend(rule.controls.iter().map(|control| control.rsplit_once(' ').unwrap().1.to_owned()));
        }
    }
    let table = std::fs::read_to_string(workspace().join("libraries/cis-linux/controls.csv")).unwrap();
    let numbers = table.lines().skip(1).flat_map(|row| row.split([',', ' ']).skip(1));
    assert_eq!(named, numbers.filter(|number| !number.is_empty()).map(String::from).collect());
}

#[test]
fn it_converges_and_mends_what_is_broken() {
    inside_booted(|| {
        let hardening = prepare();
        hardening.converges();
        assert_eq!(log_in("ops", 22), "root");

        hardening.break_and_find(&["hardening"]);
        hardening.converges();
        assert_eq!(log_in("ops", 22), "root");
        hardening.break_and_find(&["audit only"]);
    });
}

#[test]
fn it_notices_what_openscap_does_and_mends_most_of_it() {
    inside_booted(|| {
        sh(include_str!("../../../scripts/tools/cis/server/people.sh"));
        let hardening = prepare();
        hardening.converges();

        let mut breakages = breakage::for_release(12);
        breakages.retain(|it| !it.needs_vm);
        let project = Project::new(DSCC);
        let run = |script: &str| {
            let script = format!("{HELPERS}\n{SHELL_FUNCTIONS}\n{script}");
            project.outcome(Command::new("bash").args(["-euo", "pipefail", "-c", &script]))
        };
        let results = noticing::make_all(&breakages, run, || Row::all_in(&hardening.run("test")));
        let faults: Vec<_> = results.into_iter().filter_map(Result::err).collect();
        assert!(faults.is_empty(), "{}", faults.join("\n"));

        // A `Check` never mends, and these name the line or the account that a person must change.
        let left = [
            "server.logging.journal_forwarding",
            "server.sudo.terminal",
            "server.kernel.core_limit",
            "server.network.send_redirects[default]",
            "server.network.ipv6_source_routes[default]",
            "server.passwords.refused",
            "server.passwords.lockout_count",
            "server.accounts.shadow",
        ];
        hardening.run("apply");
        let report = hardening.run("test").json();
        let rows = report["resources"].as_array().unwrap().iter();
        let drifted = rows.filter(|row| row["status"] == "drifted" && row["type"] != "Check");
        let ids = drifted.map(|row| row["id"].as_str().unwrap());
        assert_eq!(Vec::from_iter(ids.filter(|id| !hardening.is_excused(id))), left);
    });
}

#[test]
fn on_debian_13_passwords_and_shells_behave_as_the_rules_say() {
    Debian::V13.inside_booted(|| {
        // The root leaves /tmp alone if this test's own files are in it.
        let has_tmpfs = sh("systemctl is-active tmp.mount || true") == "active\n";
        if has_tmpfs {
            sh("mount -o remount,suid /tmp");
        }
        prepare().converges();
        assert_eq!(log_in("ops", 22), "root");
        assert_eq!(sh(r"grep -E 'size=[0-9]+[kmg]?([,[:space:]]|$)' /etc/fstab || true"), "");
        if has_tmpfs {
            sh("findmnt -no OPTIONS /tmp | grep nosuid; systemctl daemon-reload
                systemctl cat tmp.mount | grep '^Options=.*size=50%'");
        }
        sh("useradd -m probe; good=Horse-battery-7-staple
            if echo probe:short | chpasswd; then exit 1; fi
            echo probe:$good | chpasswd
            try() { echo $1 | pamtester sshd probe authenticate acct_mgmt; }
            for _ in 1 2; do if try wrong; then exit 1; fi; done
            counted() { faillock --user probe | grep -c ' V$' || true; }
            [ $(counted) = 2 ]; try $good; [ $(counted) = 0 ]
            for _ in 1 2 3 4; do if try wrong; then exit 1; fi; done
            if try $good; then exit 1; fi");
        assert_eq!(
            sh("bash -lc '. /etc/profile; echo $TMOUT; umask' 2>&1; dash -lc umask 2>&1"),
            "900\n0027\n0027\n"
        );
    });
}

#[test]
fn by_default_the_risky_rules_change_nothing_and_say_why() {
    inside(|| {
        sh(&format!(
            "{SHELL_FUNCTIONS}
             install_package nginx; sysctl -w net.ipv4.ip_forward=1; usermod --shell /bin/sh man
             useradd old; usermod --password '$6$salt$hash' old; chage -d 2001-01-01 old
             usermod --password '$6$salt$hash' root"
        ));
        let rules = [
            "software.absent[web]",
            "network.forwarding",
            "accounts.service",
            "passwords.overdue",
            "passwords.ageing",
            "passwords.max_age",
            "passwords.inactive",
            "mounts.tmp",
        ];
        let project = Project::new(DSCC);
        let mut apply = project.command(&["apply", "--format", "json"]);
        apply.arg(example("hardening")).args(rules.map(|rule| format!("--only=server.{rule}")));
        let outcome = project.outcome(&mut apply);
        let outcome = outcome
            .exits(3)
            .says("it is only audited: containers and routed networks")
            .says("software\\\" to `enforce`");
        assert_eq!(outcome.with_status("drifted").split(' ').count(), rules.len());
        sh(
            "dpkg -s nginx; sysctl net.ipv4.ip_forward | grep 1$; grep ^man:.*/bin/sh /etc/passwd; grep ^old:.*:99999: /etc/shadow",
        );
        // A year and a half later, root's jobs still run, and an account that cloud-init made still takes its key.
        sh("useradd keys_only
            for name in root keys_only; do chage -d $(date -d '-18 months' +%F) $name; done
            pamtester cron root acct_mgmt; pamtester sshd keys_only acct_mgmt");
    });
}

#[test]
fn weaknesses_are_found_however_they_are_spelt() {
    inside(|| {
        let project = server("level = 2");
        sh(r#"echo '@include site/first' >>/etc/sudoers; mkdir -p /etc/site/more
              echo '#includedir /etc/site/more/' >/etc/site/first
              echo 'ops ALL=(ALL) NOPASSWD: ALL' >/etc/site/more/ops; useradd ops; sudo -lU ops | grep NOPASSWD
              printf 'Defaults:ops \\\n  !use_pty\n' >/etc/sudoers.d/continued
              echo CRON_DAILY_RUN=no >/etc/default/aide"#);
        let rules = ["integrity.switched_on", "sudo.no_exceptions", "sudo.authenticates", "sudo.passwords"];
        let mut audit = project.command(&["test", "--format", "json"]);
        let outcome = project.outcome(audit.args(rules.map(|rule| format!("--only=server.{rule}"))));
        assert_eq!(
            outcome.says("has a key and no password").with_status("drifted"),
            "server.integrity.switched_on server.sudo.no_exceptions server.sudo.passwords"
        );

        let masks =
            ["u=rwx,g=rwx,o=rx", "-S o+r", "-S 022", "g+w", "a=rx", "u=rwx,g=rx,o=", "go-rwx", "g=,o="];
        for (number, mask) in masks.iter().enumerate() {
            write(&format!("/etc/profile.d/mask{number}.sh"), &format!("umask {mask}\n"));
        }
        let in_effect =
            || sh("for file in /etc/profile.d/mask?.sh; do (umask 027; . $file >/dev/null; umask); done");
        assert_eq!(in_effect(), "0002\n0023\n0022\n0007\n0222\n0027\n0077\n0077\n");
        project.run(&["apply", "--only", "server.shells.weaker"]).exits(0);
        assert_eq!(in_effect(), "0027\n".repeat(6) + "0077\n0077\n");
    });
}

#[test]
fn software_that_is_in_use_stays() {
    inside(|| {
        sh(&format!("{SHELL_FUNCTIONS}\ninstall_package ftp nfs-utils telnet ubuntu-standard"));
        let apply =
            |choices| server(choices).run(&["apply", "--format", "json", "--only", "server.software"]);
        assert_eq!(
            apply("").says("autoremove").with_status("corrected"),
            "server.software.absent[telnet_client]"
        );

        apply(r#"enforce = ["software"], needed = ["nfs_server"]"#).exits(0);
        sh("echo 'files:/share /mnt nfs4 noauto 0 0' >>/etc/fstab");
        apply(r#"enforce = ["software"]"#).exits(3).says("mounts NFS shares");
        assert_eq!(
            sh("dpkg --get-selections ftp nfs-utils ubuntu-standard 2>/dev/null | cut -f1"),
            "nfs-utils\n"
        );

        server(r#"masked = ["mail"]"#).run(&["check"]).exits(1).says("mail");
    });
}

/// GRUB asks for the password at an entry or a submenu that is not unrestricted, even at the default one.
#[test]
fn the_boot_password_leaves_every_entry_free_and_apparmor_as_it_was() {
    Debian::V12WithServers.inside(|| {
        sh(include_str!("../system/grub.sh"));
        server(r#"boot_password_hash = "grub.pbkdf2.sha512.10000.AB.CD""#)
            .run(&["apply", "--only", "server.boot"])
            .says("add \"confinement\"");
        sh(r#"cd /boot/grub; grub-script-check grub.cfg; if grep apparmor grub.cfg; then exit 1; fi
              grep -x 'export superusers' grub.cfg; grep -x 'password_pbkdf2 root grub.*CD' grub.cfg
              menuentry_id_option=--id; eval "$(grep '^menuentry_id_option=' grub.cfg)"; [[ $menuentry_id_option = --unrestricted* ]]"#);
        assert_eq!(sh(r"grep -E '^\s*(menuentry|submenu) ' /boot/grub/grub.cfg | grep -v _id_option || true"), "");
    });
}

#[test]
fn explain_names_the_rules_inside_each_topic() {
    let outcome = server("").run(&["explain", "cis.Server"]);
    outcome.exits(0).says("kernel.usb_storage").says("homes.closed[…]");
}

/// The facts are this root's, with another system's name and packages. They show no more than that the rules agree.
#[test]
fn it_renders_without_conflict_for_ubuntu_and_red_hat() {
    inside(|| {
        add_administrator("ops");
        sh("mkdir -p /boot/{grub2,efi/EFI/redhat} /etc/crypto-policies
             touch /boot/{grub2,efi/EFI/redhat}/grub.cfg; echo FIPS:OSPP >/etc/crypto-policies/config");
        let systems = [
            (
                "ID=ubuntu\nVERSION_ID=24.04\n",
                ["gdm3", "ufw", "apport"],
                ["apparmor-utils", "common-password"],
            ),
            (
                "ID=rhel\nVERSION_ID=9.4\n",
                ["gdm", "firewalld", "postfix"],
                ["with-faillock", "FIPS:OSPP:DSCC-CIS"],
            ),
            (
                "ID=rhel\nVERSION_ID=8.10\n",
                ["gdm", "firewalld", "nfs-utils"],
                ["nfs-server", "file-db:/greeter-defaults"],
            ),
        ];
        for (project, has_boot_password) in [(server(""), false), (server(OTHER_CHOICES), true)] {
            for (release, packages, expected) in systems {
                // Saved facts hold the files that the rules read, and those depend on the system.
                write("/etc/os-release", release);
                sh(
                    "printf '#!/bin/sh\\n[ $1 = --vm ] && echo microsoft || echo none\\n' >/usr/bin/systemd-detect-virt",
                );
                let mut saved = project.run(&["facts"]).exits(0).json();
                saved["facts"]["packages"] = packages.iter().map(|name| (*name, json!("1"))).collect();
                for (name, text) in [("user", ""), ("gdm", "user-db:user\nfile-db:/greeter-defaults\n")] {
                    saved["facts"]["file"][format!("/usr/share/dconf/profile/{name}")] =
                        json!({ "exists": true, "content": text });
                }
                project.write("facts.json", saved.to_string());
                project.run(&["check", "--facts", "facts.json"]).exits(0);
                let rendered = project.run(&["render", "--facts", "facts.json"]);
                let rendered = rendered.exits(0).says(expected[0]).says(expected[1]).to_string();
                assert_eq!(
                    rendered.contains("EFI/redhat/user.cfg"),
                    has_boot_password && release.contains("=8")
                );
            }
        }
    });
}
