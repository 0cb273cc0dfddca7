//! `Firewall`, across a real boot.

use dscc_testkit::vm::Vm;

use crate::DSCC;

#[test]
fn ufw_rules_hold_after_a_reboot() {
    let Some(vm) = Vm::start(DSCC) else { return };
    let ports = r#"Firewall f { allow = ["443/tcp"], backend = "ufw" }"#;
    vm.apply(ports).has("f=corrected");
    vm.reboot();
    vm.sh("iptables -C ufw-user-input -p tcp --dport 443 -j ACCEPT
           ip6tables -C ufw6-user-input -p tcp --dport 22 -j ACCEPT
           [ \"$(iptables -S INPUT | sed -n 1p)\" = '-P INPUT DROP' ]");
    vm.audit(ports).has("f=compliant");
}
