//! The libraries and examples, on a machine where their kernel settings and audit rules take effect.

use dscc_testkit::example;
use dscc_testkit::project::Project;
use dscc_testkit::vm::Vm;

use crate::DSCC;

/// Level 2, in the topics that a throwaway root cannot show. `testing/cis` runs all of level 1.
#[test]
fn the_cis_rules_for_the_kernel_and_its_audit_hold_after_a_reboot() {
    let Some(vm) = Vm::start(DSCC) else { return };
    let project = Project::new(DSCC).configuration(
        r#"import library "cis-linux" as cis"#,
        r#"cis.Server server { level = 2, enforce = ["audit_space", "container_filesystems", "udf"] }
           waive server.auditing.installed { reason = "The machine has auditd, and no source for its plugins" }"#,
    );
    vm.write("/root/case/main.dsc", project.read("main.dsc"));
    vm.sh("dscc add cis-linux case");
    let run =
        |verb| vm.run(&format!("dscc {verb} case --format json --only server.kernel --only server.auditing"));
    run("apply").exits(0);

    vm.reboot();
    run("test").exits(0);
    assert_eq!(vm.sh("sysctl -n kernel.randomize_va_space kernel.yama.ptrace_scope"), "2\n1\n");
    vm.sh("auditctl -l | grep key=modules; auditctl -s | grep -x 'enabled 2'; if modprobe sctp; then exit 1; fi");
    assert_eq!(vm.sh("systemctl --failed --no-legend"), "");

    vm.sh("sed -i /gshadow/d /etc/audit/rules.d/50-cis-accounts.rules; sysctl kernel.yama.ptrace_scope=0");
    assert_eq!(run("test").exits(3).with_status("drifted"), "server.auditing.accounts server.kernel.tracing");
}

#[test]
fn the_workspaces_audit_rules_lock_and_take_a_new_program_at_the_next_boot() {
    let Some(vm) = Vm::start(DSCC) else { return };
    vm.write("/root/case/audit.dsc", std::fs::read(example("workspace/lib/audit.dsc")).unwrap());
    let project =
        Project::new(DSCC).configuration(r#"import "audit.dsc" as audit"#, "audit.Auditing auditing {}");
    vm.write("/root/case/main.dsc", project.read("main.dsc"));
    vm.run("dscc apply case").exits(0);
    vm.sh("auditctl -s | grep -x 'enabled 2'; auditctl -l | grep path=/usr/bin/sudo
           install -m 4755 /bin/true /usr/local/bin/new");
    let later = vm.run("dscc apply case --format json").exits(3).says("a reboot is needed");
    assert_eq!(later.with_status("needs_reboot"), "auditing.privileged");

    vm.reboot();
    vm.sh("auditctl -s | grep -x 'enabled 2'; auditctl -l | grep path=/usr/local/bin/new");
    vm.run("dscc test case").exits(0);
}
