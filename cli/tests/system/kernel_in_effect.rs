//! `Sysctl` and `Mount`, where something else can win or the kernel has its own spelling.

use dscc_testkit::root::{Debian, inside, mount_new_tmp};
use proptest::prelude::*;

use crate::{apply, audit, sh};

#[test]
fn a_port_list_converges_in_any_spelling() {
    inside(|| {
        proptest!(dscc_testkit::seeded(10), |(list in "(808[0-4]|808[0-2]-808[2-5]|22)(,(808[0-6]|22)){0,3}")| {
            let ports = format!(r#"Sysctl a {{ key = "net.ipv4.ip_local_reserved_ports", value = "{list}" }}"#);
            apply(&ports).exits(0);
            let shown = sh("sysctl -n net.ipv4.ip_local_reserved_ports");
            prop_assert_eq!(sh(&format!("sysctl -qw net.ipv4.ip_local_reserved_ports={list}; sysctl -n net.ipv4.ip_local_reserved_ports")), shown);
        });
    });
}

#[test]
fn forwarding_passes_only_if_every_program_leaves_it_so() {
    inside(|| {
        sh(
            "mkdir -p /etc/ufw; echo ENABLED=yes >/etc/ufw/ufw.conf; echo IPT_SYSCTL=/etc/ufw/sysctl.conf >/etc/default/ufw",
        );
        let file = r"/etc/(sysctl\.d/(10-a|60-b|zzz)\.conf|sysctl\.conf|ufw/sysctl\.conf)";
        let line =
            r"(net\.ipv4\.ip_forward|net/ipv4/conf/all/forwarding|net\.ipv4\.conf\.lo\.forwarding)=[01]";
        let off = r#"Sysctl a { key = "net.ipv4.ip_forward", value = 0 }"#;
        // A new network namespace starts as the kernel does.
        let is_off_after_boot = || {
            let values = sh("unshare --net sh -ec 'sysctl -qw net.ipv4.ip_forward=0
                show() { cat /proc/sys/net/ipv4/ip_forward /proc/sys/net/ipv4/conf/lo/forwarding; }
                /lib/systemd/systemd-sysctl --prefix=/net; sysctl -qp /etc/ufw/sysctl.conf; show
                sysctl -qp /etc/sysctl.conf; show'");
            !values.contains('1')
        };
        proptest!(dscc_testkit::seeded(30), |(lines in prop::collection::vec((file, line), 1..5))| {
            let written: String = lines.iter().map(|(file, line)| format!("echo {line} >>{file}\n")).collect();
            sh(&format!("rm -f /etc/sysctl.d/{{10,60,zz}}*; : >/etc/sysctl.conf; : >/etc/ufw/sysctl.conf\n{written}"));
            prop_assert!(audit(off).exit != 0 || is_off_after_boot());
            apply(off).exits(0);
            prop_assert!(is_off_after_boot());
        });
    });
}

#[test]
fn an_interfaces_own_value_is_set_unless_it_has_its_own_resource() {
    inside(|| {
        let all = r#"Sysctl a { key = "net.ipv4.conf.all.send_redirects", value = 0 }"#;
        sh("sysctl -w net.ipv4.conf.{all,default,lo}.send_redirects=1");
        apply(&format!("{all}\nSysctl b {{ key = \"net.ipv4.conf.lo.send_redirects\", value = 1 }}"))
            .exits(0);
        audit(all).exits(3).says("net.ipv4.conf.lo.send_redirects: the live value is 1");
        apply(all).has("a=corrected");
        let show = "cat /proc/sys/net/ipv4/conf/*/send_redirects | sort -u";
        assert_eq!(sh(show), "0\n");
        assert_eq!(
            sh(&format!("unshare --net sh -c '/lib/systemd/systemd-sysctl --prefix=/net; {show}'")),
            "0\n"
        );

        sh("sysctl -w net.ipv4.conf.all.rp_filter=2");
        apply(r#"Sysctl a { key = "net.ipv4.conf.lo.rp_filter", value = 1 }"#)
            .exits(3)
            .says("give it a `Sysctl` too");
    });
}

#[test]
fn nested_mounts_are_made_from_the_outside_in_whatever_their_order() {
    inside(|| {
        let paths = Just(vec!["/srv/a", "/srv/a/b", "/srv/a/b/c", "/srv/ab"]).prop_shuffle();
        proptest!(dscc_testkit::seeded(5), |(paths in paths)| {
            let mounts = |rest: &str| -> String {
                paths.iter().enumerate().map(|(at, path)| format!("Mount m{at} {{ path = \"{path}\", {rest} }}\n")).collect()
            };
            apply(&mounts(r#"source = "tmpfs", fstype = "tmpfs", options = ["size=1001k"]"#)).exits(0);
            prop_assert_eq!(sh("findmnt -rno TARGET | grep ^/srv/a | sort | xargs"), "/srv/a /srv/a/b /srv/a/b/c /srv/ab\n");
            prop_assert_eq!(sh("findmnt --fstab -rno TARGET | grep -E '^/srv/a(/|$)' | xargs"), "/srv/a /srv/a/b /srv/a/b/c\n");
            apply(&mounts(r#"state = "absent""#)).exits(0);
        });

        let outer = r#"Mount a { path = "/srv/a", source = "tmpfs", fstype = "tmpfs" }"#;
        apply(&outer.replace("/srv/a", "/srv/a/b")).exits(0);
        apply(outer).has("a=failed").says("would hide the mount on /srv/a/b");
        sh("umount /srv/a/b");
        apply(outer).has("a=corrected");
        assert_eq!(sh("findmnt --fstab -rno TARGET | grep ^/srv/a"), "/srv/a\n/srv/a/b\n");
        sh(
            r"mkdir /etc/systemd/system/srv-a.mount.d; printf '[Mount]\nOptions=exec\n' >/etc/systemd/system/srv-a.mount.d/x.conf",
        );
        apply(r#"Mount a { path = "/srv/a", options = ["noexec"], remount = true }"#)
            .exits(3)
            .says("srv-a.mount.d/x.conf");
    });
}

#[test]
fn the_size_of_debian_13s_tmp_goes_on_following_the_memory() {
    Debian::V13.inside(|| {
        mount_new_tmp("mode=1777,nosuid,nodev,size=50%,nr_inodes=1m");
        sh("mount -o remount,size=40% /tmp");
        let tmp =
            |option: &str| format!(r#"Mount a {{ path = "/tmp", options = ["{option}"], remount = true }}"#);
        apply(&tmp("nodev")).has("a=compliant").says("tmp.mount");
        apply(&tmp("noexec")).has("a=corrected");
        assert!(sh("findmnt --fstab -no OPTIONS /tmp").contains("size=40%"));
        audit(&tmp("size=40%")).has("a=compliant");
        sh("mount -o remount,size=64m /tmp");
        apply(&tmp("size=40%")).has("a=corrected");
    });
}

#[test]
fn an_option_passes_only_if_asking_for_it_would_change_nothing() {
    inside(|| {
        let option = "r[ow]|(no)?(exec|dev|suid)|size=(1m|1024k|1023k|2M)|mode=(0?755|1777)|[ug]id=(0|33|www-data)|\
                      shared|unbindable";
        sh("mkdir /srv/{ours,judge}");
        let shown = |path: &str| sh(&format!("findmnt -no OPTIONS,PROPAGATION {path}"));
        proptest!(dscc_testkit::seeded(30), |(given in prop::collection::vec(option, 1..5), wanted in option)| {
            let given = given.join(",");
            sh(&format!("mount -t tmpfs -o {given} tmpfs /srv/ours; mount -t tmpfs -o {given},{wanted} tmpfs /srv/judge"));
            let resource = format!(r#"Mount m {{ path = "/srv/ours", options = ["{wanted}"], persist = false, remount = true }}"#);
            prop_assert_eq!(audit(&resource).exit == 0, shown("/srv/ours") == shown("/srv/judge"));
            // A remount of a tmpfs changes neither its owner nor its mode.
            let applied = apply(&resource);
            prop_assert_eq!(applied.exit == 0, shown("/srv/ours") == shown("/srv/judge"), "{}", applied);
            prop_assert!(applied.exit == 0 || wanted.contains("id=") || wanted.contains("mode="), "{}", applied);
            sh("umount /srv/{ours,judge}");
        });
    });
}

#[test]
fn an_explicit_key_gets_a_line_although_a_pattern_covers_it() {
    inside(|| {
        sh(
            "echo 'net.ipv4.conf.*.log_martians = 1' >/etc/sysctl.d/10-a.conf; sysctl -w net.ipv4.conf.default.log_martians=1",
        );
        let rule =
            |more| format!(r#"Sysctl a {{ key = "net.ipv4.conf.default.log_martians", value = 1{more} }}"#);
        audit(&rule("")).exits(0);
        audit(&rule(", explicit = true")).exits(3).says("no line under /etc names");
        apply(&rule(", explicit = true")).has("a=corrected");
        sh("grep -x 'net.ipv4.conf.default.log_martians = 1' /etc/sysctl.d/zz-dscc.conf");
    });
}
