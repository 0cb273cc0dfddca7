//! What only the kernel can tell: whether a block, a parameter, a rule or a label is in effect.

use dscc_testkit::vm::Vm;
use proptest::prelude::*;

use crate::DSCC;

#[test]
fn a_block_passes_only_if_modprobe_obeys_it() {
    let Some(vm) = Vm::start(DSCC) else { return };
    // f2fs has a softdep of its own.
    let line = "install NAME /bin/false\nblacklist NAME\n(softdep NAME pre: dummy\n)?";
    proptest!(dscc_testkit::seeded(4), |(name in "f2fs|minix", lines in line)| {
        vm.sh("rm -f /etc/modprobe.d/00-dscc.conf");
        vm.write("/etc/modprobe.d/site.conf", lines.replace("NAME", &name));
        let loads = || vm.run(&format!("modprobe {name}; rmmod {name}")).exit == 0;
        let blocked = format!(r#"KernelModule a {{ name = "{name}", state = "blocked" }}"#);
        prop_assert_eq!(vm.audit(&blocked).exit == 0, !loads());
        vm.apply(&blocked).exits(0);
        prop_assert!(!loads());
    });
}

#[test]
fn parameters_pass_only_once_the_module_has_them() {
    let Some(vm) = Vm::start(DSCC) else { return };
    vm.apply(r#"KernelModule a { name = "bonding", parameters = { miimmon = 100 } }"#)
        .says("no parameter `miimmon`");
    vm.apply(r#"KernelModule a { name = "bonding", parameters = { miimon = "often" } }"#)
        .says("takes a number");
    vm.sh("test ! -e /sys/module/bonding; modprobe dummy numdummies=1");
    let resources = r#"KernelModule a { name = "dummy", parameters = { numdummies = 3 } }
        KernelModule b { name = "virtio_blk", parameters = { queue_depth = 64 } }
        Mount c { path = "/mnt/x", source = "/srv/x.img", fstype = "xfs", options = ["loop", "uquota", "nofail"] }"#;
    vm.sh("truncate -s 320M /srv/x.img; mkfs.xfs -q /srv/x.img");
    vm.apply(resources).has("a=drifted b=drifted c=corrected").says("a reboot is needed");
    vm.reboot();
    assert_eq!(
        vm.sh("test -e /sys/class/net/dummy2; cat /sys/module/virtio_blk/parameters/queue_depth"),
        "64\n"
    );
    vm.audit(resources).exits(0);
}

#[test]
fn audit_rules_converge_in_any_spelling_and_leave_with_their_file() {
    let Some(vm) = Vm::start(DSCC) else { return };
    let excluded = (1100..1118)
        .chain([1130, 1131, 1400])
        .chain(1302..1308)
        .chain([1309])
        .chain(1320..1329)
        .chain(1330..1335)
        .chain(2404..2408);
    let excluded = excluded.map(|number| format!("-a exclude,always -F msgtype={number}"));
    let errors = (1..=32).map(|number| format!("-a always,exit -F arch=b64 -S acct -F exit=-{number}"));
    let kinds = ["fifo", "character", "dir", "block", "file", "link", "socket"];
    let kinds =
        kinds.map(|kind| format!("-a always,exit -F arch=b64 -S unlink -F dir=/srv -F filetype={kind}"));
    let named = ["-a always,exit -F arch=b64 -S 59 -F euid=www-data -F egid!=adm -k web".to_owned()];
    let rules: Vec<_> = excluded.chain(errors).chain(kinds).chain(named).collect();
    vm.apply(&format!(r#"AuditRules r {{ name = "site", rules = {rules:?} }}"#)).has("r=corrected");

    vm.sh("rm /etc/audit/rules.d/site.rules");
    vm.apply(r#"AuditRules r { name = "site", state = "absent" }"#).has("r=corrected");
    assert_eq!(vm.sh("auditctl -l"), "No rules\n");

    vm.sh("auditctl -e 2");
    let typo = vm.audit(r#"AuditRules r { name = "site", rules = ["-a always,exit -F arch=b64 -S opne"] }"#);
    assert!(!typo.says("no system call `opne`").stdout.contains("reboot"));
}

#[test]
fn a_watch_passes_only_if_it_records() {
    let Some(vm) = Vm::start(DSCC) else { return };
    vm.sh("mkdir -p /srv/data /srv/other; touch /srv/data/f");
    let quiet = "-a never,exit -F dir=/srv(|/data|/other)( -F uid=33)?";
    let round = std::cell::Cell::new(0);
    proptest!(dscc_testkit::seeded(6), |(quiet in quiet, file in "10|10|90")| {
        let key = format!("round{}", round.replace(round.get() + 1));
        vm.sh(&format!("rm -f /etc/audit/rules.d/*-quiet.rules; echo '{quiet}' >/etc/audit/rules.d/{file}-quiet.rules"));
        let applied = vm.apply(&format!(r#"AuditRules r {{ name = "60-t", rules = ["-w /srv/data/f -p wa -k {key}"] }}"#));
        // The log is in order, so the message shows that all before it has arrived.
        let recorded = vm.run(&format!(
            "touch /srv/data/f; auditctl -m end-{key}; log=/var/log/audit/audit.log
             timeout 120 sh -c \"until grep -q end-{key} $log; do sleep 1; done\"; grep 'SYSCALL.*touch.*{key}' $log"
        ));
        prop_assert_eq!(applied.exit == 0, recorded.exit == 0, "{}", applied);
    });
}

#[test]
fn a_missing_boot_argument_is_named_in_place_of_a_reboot() {
    let Some(vm) = Vm::start(DSCC) else { return };
    vm.apply(r#"SELinux s { mode = "enforcing" }"#).exits(3).says("add the kernel argument security=selinux");
}

#[test]
fn a_ports_local_type_wins_over_the_policys() {
    let Some(vm) = Vm::with_selinux(DSCC) else { return };
    vm.sh("semanage port -m -t ssh_port_t -p tcp 8080");
    vm.apply(r#"SELinux s { ports = { "tcp/8080" = "http_cache_port_t" } }"#)
        .has("s=corrected")
        .says("is ssh_port_t");
    assert!(!vm.sh("semanage port --list --locallist").contains("ssh_port_t"));
}

#[test]
fn a_modules_key_passes_only_if_a_boot_loads_the_module_first() {
    let Some(vm) = Vm::start(DSCC) else { return };
    let key = r#"Sysctl a { key = "net.bridge.bridge-nf-call-iptables", value = 0 }"#;
    vm.sh("modprobe br_netfilter");
    vm.apply(key).has("a=drifted").says("give it a `KernelModule`");
    vm.apply(&format!("{key}\nKernelModule b {{ name = \"br_netfilter\" }}")).exits(0);
}
