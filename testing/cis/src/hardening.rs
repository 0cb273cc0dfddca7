//! What one apply and one reboot make of the server.

use std::collections::BTreeSet;

use dscc_check_cis::report::Row;
use dscc_testkit::vm::Vm;

use crate::baseline::Baseline;
use crate::openscap::Scan;
use crate::verdicts::Verdicts;
use crate::{cpu, manual};

const LEAST_PERCENT: usize = 97;
const LEAST_TIMES_CHEAPER: f64 = 100.0;
const AUDITS: usize = 5;

/// `scripts/tools/cis/server/people.sh` made the account.
const PASSWORD: &str = "Corr3ct-horse-Battery";
const SSH: &str = "ssh -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null";
/// What sshpass exits with when the server refuses the password.
const REFUSED: i32 = 5;

/// Gives OpenSCAP's scan of the hardened server.
pub fn check(vm: &Vm, baseline: &Baseline, remaining: &BTreeSet<String>, verdicts: &mut Verdicts) -> Scan {
    let applied = baseline.apply();
    let corrected = applied.iter().filter(|row| row.status == "corrected").count();
    verdicts.require_none(
        applied.iter().filter(|row| row.is_error()).map(Row::to_string),
        &format!("one apply corrects {corrected} of {} resources, without an error", applied.len()),
    );
    vm.reboot();
    check_login(vm, verdicts);

    let (scan, scan_seconds) = cpu::spent_on(vm, || Scan::of(vm));
    check_scan(&scan, remaining, verdicts);
    check_audit(vm, baseline, scan_seconds, verdicts);
    check_second_apply(vm, baseline, verdicts);
    scan
}

fn check_login(vm: &Vm, verdicts: &mut Verdicts) {
    let with_key = format!("{SSH} -o BatchMode=yes -i admin-key admin@localhost");
    let with_password =
        |password| format!("sshpass -p {password} {SSH} -o PubkeyAuthentication=no admin@localhost");
    for (claim, command, exit) in [
        ("login with a key works", format!("{with_key} true"), 0),
        ("a wrong password is refused", format!("{} true", with_password("wrong")), REFUSED),
        ("login with a password works", format!("{} true", with_password(PASSWORD)), 0),
        ("sudo works", format!("{with_key} sudo --stdin test -r /etc/shadow <<<{PASSWORD}"), 0),
    ] {
        let outcome = vm.run(&command);
        verdicts.require_none((outcome.exit != exit).then(|| outcome.to_string()), claim);
    }
}

fn check_scan(scan: &Scan, remaining: &BTreeSet<String>, verdicts: &mut Verdicts) {
    let (passed, applicable) = (scan.passed.len(), scan.applicable());
    let percent = 100.0 * passed as f64 / applicable as f64;
    verdicts.require(
        passed > 0 && passed * 100 >= applicable * LEAST_PERCENT,
        &format!("OpenSCAP passes {passed} of {applicable} rules, {percent:.1}% (at least {LEAST_PERCENT}%)"),
    );
    let unlisted = scan.failed.difference(remaining).map(|rule| format!("`{rule}` fails, and is not listed"));
    let outdated =
        remaining.difference(&scan.failed).map(|rule| format!("`{rule}` is listed, but does not fail"));
    verdicts.require_none(
        unlisted.chain(outdated),
        &format!("{} lists exactly the {} that remain", manual::PAGE, scan.failed.len()),
    );
}

fn check_audit(vm: &Vm, baseline: &Baseline, scan_seconds: f64, verdicts: &mut Verdicts) {
    let rows = baseline.audit();
    verdicts.require_none(
        rows.iter().filter(|row| !row.is_in_order()).map(Row::to_string),
        &format!("dscc finds all {} resources in order", rows.len()),
    );
    let mut costs = [(); AUDITS].map(|()| cpu::spent_on(vm, || baseline.audit_without_report()).1);
    costs.sort_by(f64::total_cmp);
    let seconds = costs[AUDITS / 2];
    let times = scan_seconds / seconds;
    verdicts.require(
        times >= LEAST_TIMES_CHEAPER,
        &format!(
            "the audit takes {seconds:.2} s of CPU and OpenSCAP {scan_seconds:.0} s, \
             {times:.0} times as much (at least {LEAST_TIMES_CHEAPER})"
        ),
    );
}

/// The report is not taken on trust: the disk must agree.
fn check_second_apply(vm: &Vm, baseline: &Baseline, verdicts: &mut Verdicts) {
    vm.sh("touch /run/before-apply");
    let applied = baseline.apply();
    // Logs grow, timesyncd saves the time, and dscc takes its lock.
    let changed = vm
        .sh("find / -xdev \\( -path /var/log -o -path /var/lib/systemd -o -path /var/lib/dscc \\) -prune \
         -o ! -type d -cnewer /run/before-apply -print");
    let reported =
        applied.iter().filter(|row| row.status == "corrected" || row.is_error()).map(Row::to_string);
    verdicts.require_none(
        reported.chain(changed.lines().map(|path| format!("{path} changed"))),
        "a second apply changes nothing",
    );
}
