//! Throwaway roots keep their promises.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::Path;

use dscc_testkit::root::{self, Debian, Root};

#[test]
fn changes_stay_in_their_root() {
    let (Some(one), Some(other)) = (Root::start(), Root::start()) else { return };
    one.write("/etc/dscc-test/probe", "x");
    one.sh("sysctl -w net.ipv4.ip_default_ttl=77");
    assert_eq!(one.read("/etc/dscc-test/probe"), "x");
    assert_eq!(other.sh("test ! -e /etc/dscc-test; sysctl -n net.ipv4.ip_default_ttl"), "64\n");
    assert!(!Path::new("/etc/dscc-test").exists());
}

#[test]
fn what_the_kernel_shares_is_out_of_reach() {
    let Some(root) = Root::start() else { return };
    let checkout = dscc_testkit::workspace().display();
    let writable = root.sh(&format!(
        "for path in /proc/sys/vm/swappiness /proc/sys/kernel/panic /sys/kernel '{checkout}' /proc/sys/net/ipv4/ip_forward
         do findmnt --noheadings --output VFS-OPTIONS --target \"$path\" | tail -1 | cut -c1-2; done"
    ));
    assert_eq!(writable, "ro\nro\nro\nro\nrw\n");
    let capabilities = root.sh("setpriv --dump | grep bounding");
    assert!(capabilities.contains("chown"));
    assert!(!capabilities.contains("sys_module") && !capabilities.contains("audit_control"));
    assert_eq!(root.sh("ip -brief link show up | cut -d' ' -f1"), "lo\n");
}

#[test]
fn a_booted_root_runs_services_and_ends_them() {
    let Some(root) = Root::boot() else { return };
    assert_eq!(root.sh("systemctl is-active ssh cron"), "active\nactive\n");
    let namespace = root.sh("readlink /proc/1/ns/pid");
    let marker = format!("1000.{}", std::process::id());
    root.sh(&format!("systemd-run --service-type=exec sleep {marker}"));
    let is_running = || {
        fs::read_dir("/proc").unwrap().flatten().any(|process| {
            fs::read_link(process.path().join("ns/pid")).is_ok_and(|own| own == Path::new(namespace.trim()))
                && fs::read_to_string(process.path().join("cmdline")).is_ok_and(|line| line.contains(&marker))
        })
    };
    assert!(is_running());
    drop(root);
    assert!(!is_running());
}

#[test]
fn a_test_can_run_itself_inside() {
    root::inside(|| assert_eq!(root::sh("hostname"), "throwaway\n"));
}

#[test]
fn a_root_has_the_release_that_the_test_names() {
    for (release, version) in [(Debian::V12, "12\n"), (Debian::V13, "13\n")] {
        let Some(root) = release.boot() else { continue };
        assert_eq!(root.sh(". /etc/os-release; echo $VERSION_ID"), version);
        assert_eq!(root.sh("systemctl is-active ssh cron"), "active\nactive\n");
        assert_eq!(root.sh("systemctl --failed --no-legend"), "");
    }
}

#[test]
#[should_panic(expected = "within `root::inside`")]
fn a_script_meant_for_a_root_does_not_run_outside() {
    root::sh("true");
}
