//! Virtual machines keep their promises.

use std::path::Path;

use dscc_testkit::vm::Vm;

use crate::DSCC;

#[test]
fn a_machine_is_cut_off_and_its_changes_end_with_it() {
    let Some(vm) = Vm::start(DSCC) else { return };
    assert_eq!(vm.sh("ls /sys/class/net"), "lo\n");
    assert_eq!(
        vm.sh("systemctl is-active ssh cron auditd; systemctl --failed --no-legend"),
        "active\n".repeat(3)
    );
    let outcome = vm.run("printf 'a,b\\n'; printf é >&2; exit 7");
    assert_eq!((outcome.exit, &*outcome.stdout, &*outcome.stderr), (7, "a,b\n", "é"));
    vm.write("/etc/it's new/probe", b"\0\xff");
    assert_eq!(vm.sh("od -An -tx1 /etc/it*new/probe; sync"), " 00 ff\n");

    let process = format!("/proc/{}", vm.process_id());
    assert!(Path::new(&process).exists());
    drop(vm);
    assert!(!Path::new(&process).exists());
    let Some(other) = Vm::start(DSCC) else { return };
    other.sh("echo 3 >/proc/sys/vm/drop_caches; test ! -e /etc/it*new");
}

#[test]
fn a_reboot_keeps_the_disk_and_obeys_the_boot_loader() {
    let Some(vm) = Vm::start(DSCC) else { return };
    vm.write("/etc/default/grub.d/probe.cfg", "GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX probe=1\"\n");
    vm.sh("update-grub; touch /run/before");
    vm.reboot();
    vm.sh("test ! -e /run/before; grep -w probe=1 /proc/cmdline; dscc --version");
}
