//! `AuditRules` and `SELinux`, against stand-ins for the kernel's side.

use dscc_testkit::conformance::Conformance;
use dscc_testkit::root::inside;

use crate::{apply, audit, sh, suite};

fn rules(list: &str) -> String {
    format!("AuditRules r {{ name = \"site\", rules = [{list}] }}")
}

fn with_auditctl(test: impl FnOnce()) {
    inside(|| {
        sh("stand_in auditctl /sbin/auditctl");
        test();
    });
}

#[test]
fn audit_rules_conform() {
    with_auditctl(|| {
        Conformance {
            resources: &rules(
                r#""-b 320", "-w /etc/sudoers.d/ -p wa -k scope", "-a exit,always -F arch=b64 -S chmod -F auid!=unset -k mode""#,
            ),
            drift: "echo -D >/tmp/none; auditctl -R /tmp/none",
            verify: "grep -e '-k scope' /etc/audit/audit.rules; auditctl -l | grep key=mode
                     [ $(stat -c %a /etc/audit/rules.d/site.rules) = 640 ]",
            hide: "chmod 0 /etc/audit/rules.d",
            ..suite()
        }
        .check();
    });
}

#[test]
fn a_refused_rule_brings_the_old_ones_back() {
    with_auditctl(|| {
        apply(&rules(r#""-w /etc/hosts -p wa""#)).has("r=corrected");
        apply(&rules(r#""-w /no/such/file", "-w /etc/hosts -p wa""#)).has("r=failed").says("No such file");
        assert_eq!(sh("auditctl -l"), "-w /etc/hosts -p wa\n");
        apply(r#"AuditRules r { name = "site", state = "absent" }"#).has("r=corrected");
        assert_eq!(sh("auditctl -l"), "No rules\n");
    });
}

#[test]
fn locked_rules_are_saved_and_wait_for_a_reboot() {
    with_auditctl(|| {
        apply(&rules(r#""-e 2""#)).has("r=corrected");
        let more = rules(r#""-w /etc/hosts -p wa", "-e 2""#);
        apply(&more).exits(3).says("locked, so a reboot is needed");
        sh("rm -r /run/audit; augenrules --load");
        audit(&more).exits(0);
    });
}

#[test]
fn an_untried_rule_cannot_cost_the_others_at_the_next_boot() {
    with_auditctl(|| {
        apply(&rules(r#""-w /etc/hosts -p wa", "-e 2""#)).has("r=corrected");
        let early = |rule: &str| format!(r#"AuditRules r {{ name = "10-early", rules = ["{rule}"] }}"#);
        apply(&early("-a always,exit -F arch=b64 -S opne")).has("r=failed").says("no system call `opne`");
        apply(&early("-w /opt/none/file")).has("r=failed").says("no folder /opt/none");
        sh("test ! -e /etc/audit/rules.d/10-early.rules; mkdir /opt/gone");
        apply(&early("-a always,exit -F arch=b32 -S open")).exits(3).says("a reboot is needed");
        apply(&early("-w /opt/gone/file")).exits(3).says("a reboot is needed");
        let after_boot = sh("rmdir /opt/gone; rm -r /run/audit; augenrules --load >/dev/null || :
                             auditctl -l; auditctl -s | grep enabled");
        assert_eq!(after_boot, "-w /etc/hosts -p wa\nenabled 2\n");
    });
}

#[test]
fn rules_that_record_nothing_do_not_pass() {
    with_auditctl(|| {
        let watch = rules(r#""-w /etc/hosts -p wa""#);
        sh("echo '-a never,task' >/etc/audit/rules.d/quiet.rules");
        apply(&watch).exits(3).says("never,task");
        sh("echo '-e 0' >/etc/audit/rules.d/quiet.rules; augenrules --load");
        audit(&watch).exits(3).says("auditing is off");
        sh("rm /sbin/auditctl");
        audit(&watch).exits(3).says("auditctl is not installed");
    });
}

#[test]
fn a_kernel_that_does_not_answer_is_unknown() {
    inside(|| {
        sh(r"printf '#!/bin/sh\necho Operation not permitted >&2\n' >/sbin/auditctl");
        apply(&rules(r#""-w /etc/hosts""#)).has("r=unknown");
    });
}

#[test]
fn selinux_conforms() {
    inside(|| {
        sh("fake_selinux permissive");
        Conformance {
            resources: r#"SELinux s {
                mode = "enforcing", policy = "targeted"
                booleans = { httpd_can_network_connect = true, ssh_sysadm_login = false }
                ports = { "tcp/2222" = "ssh_port_t", "tcp/8008" = "ssh_port_t", "tcp/443" = "http_port_t" }
            }"#,
            drift: "printf 0 >/sys/fs/selinux/enforce; sed -i /2222/d /var/lib/selinux/port",
            verify: r"grep 1 /sys/fs/selinux/enforce; semanage port -l | grep 2222; test ! -e /.autorelabel
                      semanage boolean -l | grep -E 'login +\(off +, +off'
                      diff /etc/selinux/config <(printf '# The mode.\nSELINUX=enforcing\nSELINUXTYPE=targeted\n')",
            hide: "chmod 0 /etc/selinux/config",
            ..suite()
        }
        .check();
    });
}

#[test]
fn a_new_policy_is_not_enforced_before_files_are_relabelled() {
    inside(|| {
        sh("fake_selinux enforcing; cp -r /etc/selinux/{targeted,mls}
            echo enforcing=1 >/tmp/cmdline; mount --bind /tmp/cmdline /proc/cmdline");
        let both = r#"SELinux s { mode = "enforcing", policy = "mls" }"#;
        apply(both).has("s=failed").says("remove the kernel argument");
        sh("echo ro >/tmp/cmdline");
        apply(r#"SELinux s { policy = "mls" }"#).has("s=failed").says("give `mode` too");
        sh("grep =targeted /etc/selinux/config; test ! -e /.autorelabel");
        for _ in 0..2 {
            apply(both).exits(3).says("a reboot is needed");
            sh(
                "grep =permissive /etc/selinux/config; grep =mls /etc/selinux/config; grep 1 /sys/fs/selinux/enforce",
            );
        }
    });
}

#[test]
fn turning_selinux_on_needs_a_policy_and_a_reboot() {
    inside(|| {
        audit(r#"SELinux s { mode = "disabled" }"#).exits(0);
        audit(r#"SELinux s { mode = "enforcing" }"#).exits(3).says("not set up");
        sh("fake_selinux disabled");
        apply(r#"SELinux s { mode = "enforcing", policy = "mls" }"#).has("s=failed").says("would not boot");
        sh("grep SELINUX=disabled /etc/selinux/config");
        apply(r#"SELinux s { mode = "enforcing" }"#).exits(3).says("a reboot is needed");
        sh("grep SELINUX=permissive /etc/selinux/config; grep -e -F /.autorelabel");

        // Booted, but the relabelling has not finished.
        sh("printf 0 >/sys/fs/selinux/enforce");
        apply(r#"SELinux s { mode = "enforcing" }"#).exits(3).says("a reboot is needed");
        sh("grep SELINUX=permissive /etc/selinux/config; grep 0 /sys/fs/selinux/enforce; rm /.autorelabel");
        apply(r#"SELinux s { mode = "enforcing" }"#).has("s=corrected");
        sh("grep SELINUX=enforcing /etc/selinux/config; grep 1 /sys/fs/selinux/enforce");

        sh(
            "printf 1 >/sys/fs/selinux/enforce; echo 'ro enforcing=0' >/tmp/cmdline; mount --bind /tmp/cmdline /proc/cmdline",
        );
        audit(r#"SELinux s { mode = "enforcing" }"#).exits(3).says("kernel argument enforcing=0");
    });
}
