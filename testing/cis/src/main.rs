//! Hardens a Debian server with `examples/hardening`, and has OpenSCAP and the real programs judge the result.
//!
//! Usage, as root: `dscc-check-cis DSCC RELEASE...`. `scripts/check-cis` prepares all that it needs.

mod baseline;
mod breaking;
mod cpu;
mod hardening;
mod manual;
mod openscap;
mod verdicts;

use std::process::ExitCode;

use dscc_check_cis::breakage;
use dscc_testkit::vm::Vm;

use baseline::Baseline;
use verdicts::Verdicts;

const USAGE: &str = "usage: dscc-check-cis DSCC RELEASE...";

fn main() -> ExitCode {
    let mut arguments = std::env::args().skip(1);
    let dscc = arguments.next().expect(USAGE);
    let releases: Vec<u8> = arguments.map(|release| release.parse().expect(USAGE)).collect();
    assert!(!releases.is_empty(), "{USAGE}");

    let mut verdicts = Verdicts::default();
    for release in releases {
        println!("## Debian {release}\n");
        let breakages = breakage::for_release(release);
        let remaining = manual::remaining_rules(release);
        let vm = Vm::server(release, &dscc).expect("a virtual machine");
        let baseline = Baseline::hand_to(&vm, &dscc);
        let scan = hardening::check(&vm, &baseline, &remaining, &mut verdicts);
        breaking::check(&vm, &baseline, &breakages, &scan, &mut verdicts);
        println!();
    }
    verdicts.exit_code()
}
