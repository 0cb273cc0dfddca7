//! `Sysctl`, against the kernel and systemd-sysctl.

use dscc_testkit::conformance::Conformance;
use dscc_testkit::root::inside;
use proptest::prelude::*;

use crate::{apply, audit, project, sh, suite};

const TTL: &str = r#"Sysctl ttl { key = "net.ipv4.ip_default_ttl", value = 70 }"#;

/// Does to the network's keys what a boot does.
fn after_boot(key: &str) -> String {
    sh(&format!("sysctl -qw {key}=1; /lib/systemd/systemd-sysctl --prefix=/net; sysctl -n {key}"))
        .trim()
        .into()
}

#[test]
fn sysctl_conforms() {
    inside(|| {
        Conformance {
            resources: &format!("{TTL}\nSysctl ports {{ key = \"net/ipv4/ip_local_port_range\", value = \"2000  3000\" }}"),
            drift: "sysctl -w net.ipv4.ip_default_ttl=64; rm -f /etc/sysctl.d/zz-dscc.conf",
            verify: "[ $(sysctl -n net.ipv4.ip_default_ttl) = 70 ]; sysctl -w net.ipv4.ip_default_ttl=1
                     /lib/systemd/systemd-sysctl --prefix=/net; [ $(sysctl -n net.ipv4.ip_default_ttl) = 70 ]",
            hide: "chmod 0 /etc/sysctl.conf",
            ..suite()
        }
        .check();
    });
}

#[test]
fn the_live_and_the_boot_value_are_judged_apart() {
    inside(|| {
        sh("echo 'net.ipv4.ip_default_ttl = 70' >/etc/sysctl.d/10-ours.conf");
        audit(TTL).exits(3).says("the live value is 64, expected 70");
        apply(TTL).has("ttl=corrected");
        sh(
            "test ! -e /etc/sysctl.d/zz-dscc.conf; printf '# Late.\\nnet.ipv4.ip_default_ttl=5\\n' >/etc/sysctl.d/zzz.conf",
        );
        audit(TTL).exits(3).says("at boot is 5 (from /etc/sysctl.d/zzz.conf:2)");
        apply(TTL).has("ttl=corrected");
        assert_eq!(after_boot("net.ipv4.ip_default_ttl"), "70");
        sh("systemctl mask systemd-sysctl.service");
        audit(TTL).exits(3).says("is masked at boot");
    });
}

#[test]
fn refused_missing_and_accepted_values() {
    inside(|| {
        apply(
            r#"Sysctl refused { key = "net.ipv4.ip_default_ttl", value = 999 }
               Sysctl missing { key = "net.ipv4.nonesuch", value = 1 }
               Sysctl optional { key = "net.ipv4.optional", value = 1, if_missing = "pass" }
               Sysctl stricter { key = "net.ipv4.tcp_syn_retries", value = 9, accept = int(actual) <= 9 }"#,
        )
        .says("Invalid argument")
        .says("the kernel's net.ipv4.nonesuch does not exist");
        assert_eq!(sh("cat /etc/sysctl.d/zz-dscc.conf"), "net.ipv4.tcp_syn_retries = 6\n");
    });
}

#[test]
fn a_locked_key_is_saved_and_waits_for_a_reboot() {
    inside(|| {
        sh("mount -t tmpfs -o mode=755 tmpfs /proc/sys/kernel; echo 1 >/proc/sys/kernel/modules_disabled");
        apply(r#"Sysctl a { key = "kernel.modules_disabled", value = 0 }"#).says("a reboot is needed");
        assert_eq!(
            sh("cat /proc/sys/kernel/modules_disabled /etc/sysctl.d/zz-dscc.conf"),
            "1\nkernel.modules_disabled = 0\n"
        );
    });
}

#[test]
fn the_boot_value_is_the_one_that_systemd_sets() {
    inside(|| {
        const KEY: &str = "net.ipv4.conf.lo.arp_ignore";
        let path = ("/(etc|usr/lib|usr/local/lib)", r"(10-a|50-b|9)\.conf|x\.off");
        let key = r"(net\.ipv4\.conf\.(lo|\*|all)\.arp_ignore|net/ipv4/conf/l[o?]/arp_ignore)";
        let lines = prop::collection::vec(("(|||-|#| )", key, "( = [2-9]|=[2-9]\r|)"), 0..3);
        let project = project(&format!("Sysctl a {{ key = \"{KEY}\", value = 0 }}"));
        proptest!(dscc_testkit::seeded(40), |(files in prop::collection::vec((path, lines), 1..5))| {
            let mut script = String::from("mkdir -p /usr/local/lib/sysctl.d; rm -f /{etc,usr/lib,usr/local/lib}/sysctl.d/*");
            for ((folder, name), lines) in &files {
                let text: String = lines.iter().map(|(start, key, value)| format!("{start}{key}{value}\n")).collect();
                script += &format!("\nprintf %s '{text}' >{folder}/sysctl.d/{name}");
            }
            sh(&format!("{script}\nsysctl -qw {KEY}=1; /lib/systemd/systemd-sysctl --prefix=/net/ipv4/conf/lo 2>&1 || :"));
            let expected = match sh(&format!("sysctl -n {KEY}")).trim() {
                "1" => "at boot is not set".into(),
                value => format!("at boot is {value} "),
            };
            let report = project.report("test").stdout;
            prop_assert!(report.contains(&expected), "{expected} is not in {report}");
        });
    });
}

#[test]
fn a_sysctl_is_not_saved_through_a_link_or_over_a_hidden_line() {
    inside(|| {
        sh(
            r"printf 'net.ipv4.ip_default_ttl = 9\n' >/usr/lib/vendor.conf; ln -s /usr/lib/vendor.conf /etc/sysctl.d/zzz.conf",
        );
        apply(TTL).says("is a link to /usr/lib/vendor.conf");
        sh(
            r"rm /etc/sysctl.d/zzz.conf; printf 'net.ipv4.ip_default_ttl = 9\fvm.swappiness = 1\n' >/etc/sysctl.d/zzz.conf",
        );
        apply(TTL).says("line end");
        sh("grep 'ttl = 9' /usr/lib/vendor.conf; grep swappiness /etc/sysctl.d/zzz.conf");
    });
}
