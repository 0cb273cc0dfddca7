//! `Sysctl`, against the kernel and systemd-sysctl, and `KernelModule`, against a stand-in for the kernel.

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
        .says("this kernel has no net.ipv4.nonesuch");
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
                "1" => "no file sets it".into(),
                value => format!("at boot is {value} "),
            };
            let report = project.report("test").stdout;
            prop_assert!(report.contains(&expected), "{expected} is not in {report}");
        });
    });
}

#[test]
fn kernel_module_conforms() {
    inside(|| {
        sh("fake_modules");
        Conformance {
            resources: r#"KernelModule out { name = "usb-storage", state = "blocked" }
                          KernelModule bond { name = "bonding", parameters = { max_bonds = 2 } }"#,
            drift: "rm -rf /etc/modprobe.d/*dscc.conf /sys/module/bonding; modprobe usb_storage",
            verify: "[ ! -e /sys/module/usb_storage ]; grep -x 2 /sys/module/bonding/parameters/max_bonds
                     /sbin/modprobe --dry-run --verbose usb-storage | grep 'install /bin/false'
                     /sbin/modprobe --showconfig | grep -x 'blacklist usb_storage'
                     grep -x bonding /etc/modules-load.d/*.conf",
            hide: "chmod 0 /etc/modprobe.d",
            ..suite()
        }
        .check();
    });
}

#[test]
fn a_module_that_cannot_go_is_not_forced_out() {
    inside(|| {
        sh("fake_modules; modprobe udf; echo 1 >/sys/module/udf/refcnt
            mkdir -p /lib/modules/$(uname -r); echo kernel/fs/squashfs/squashfs.ko >/lib/modules/$(uname -r)/modules.builtin");
        apply(r#"KernelModule a { name = "udf", state = "blocked" }"#).says("a reboot is needed");
        sh("test -e /sys/module/udf; grep 'install udf' /etc/modprobe.d/00-dscc.conf");
        audit(r#"KernelModule a { name = "squashfs", state = "blocked" }"#)
            .exits(3)
            .says("built into this kernel");
        audit(r#"KernelModule a { name = "squashfs" }"#).exits(0);
    });
}

#[test]
fn other_files_are_obeyed_and_only_our_own_block_is_lifted() {
    inside(|| {
        sh(
            r"fake_modules; mkdir -p /etc/modprobe.d; printf 'install sctp \\\n  /bin/true\nblacklist sctp\n' >/etc/modprobe.d/site.conf",
        );
        audit(r#"KernelModule a { name = "sctp", state = "blocked" }"#).exits(0).says("site.conf:1");
        apply(r#"KernelModule a { name = "sctp" }"#).says("blocked by /etc/modprobe.d/site.conf:1");
        for state in ["loaded", "blocked", "loaded"] {
            apply(&format!(r#"KernelModule a {{ name = "dccp", state = "{state}" }}"#)).has("a=corrected");
        }
        apply(r#"KernelModule a { name = "nonesuch" }"#).has("a=failed");
        assert_eq!(sh("cat /etc/modules-load.d/dscc.conf"), "dccp\n");
    });
}

#[test]
fn a_purge_spares_the_files_that_these_types_write() {
    inside(|| {
        sh("fake_modules");
        let project = project(&format!(
            r#"{TTL}
               KernelModule out {{ name = "udf", state = "blocked" }}
               KernelModule bond {{ name = "bonding", parameters = {{ max_bonds = 2 }} }}
               for name in ["sysctl", "modprobe", "modules-load"] {{
                 Directory only[name] {{ path = "/etc/${{name}}.d", purge = true }}
               }}"#
        ));
        project.report("apply").exits(0);
        project.report("test").exits(0);
    });
}

#[test]
fn lines_that_say_something_else_about_a_module_stay() {
    inside(|| {
        sh(r"fake_modules; mkdir -p /etc/modprobe.d; cd /etc/modprobe.d
             echo 'softdep udf pre: crc' >00-dscc.conf
             printf 'options bonding max_bonds=1\noptions bonding max_bonds=1 miimon=100\n' >zz-dscc.conf");
        apply(r#"KernelModule a { name = "udf", state = "blocked" }"#).has("a=corrected");
        apply(r#"KernelModule a { name = "bonding", parameters = { max_bonds = 2 } }"#).has("a=corrected");
        sh("grep -r softdep /etc/modprobe.d; grep -r miimon=100 /etc/modprobe.d");

        sh(r"printf 'options dummy \\\n' >>/etc/modprobe.d/zz-dscc.conf");
        apply(r#"KernelModule a { name = "loop", parameters = { max_loop = 2 } }"#)
            .says("ends in a backslash");
    });
}

#[test]
fn a_module_is_not_unloaded_through_an_alias_for_another() {
    inside(|| {
        sh(
            "fake_modules; modprobe udf; mkdir -p /etc/modprobe.d; echo 'alias udf isofs' >/etc/modprobe.d/site.conf",
        );
        apply(r#"KernelModule a { name = "udf", state = "blocked" }"#)
            .has("a=failed")
            .says("makes udf an alias");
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
            r"rm /etc/sysctl.d/zzz.conf; printf 'net.ipv4.ip_default_ttl = 9\rvm.swappiness = 1\n' >/etc/sysctl.d/zzz.conf",
        );
        apply(TTL).says("line end");
        sh("grep 'ttl = 9' /usr/lib/vendor.conf; grep swappiness /etc/sysctl.d/zzz.conf");
    });
}
