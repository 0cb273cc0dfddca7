//! What a piece of work costs the guest.

use std::fs;

use dscc_testkit::vm::Vm;

/// Linux counts in these on every processor that the emulator runs on.
const TICKS_A_SECOND: f64 = 100.0;

/// Gives the seconds of CPU that the emulator spent meanwhile. That includes every child, and what daemons do on
/// request. The guest's own count would also include the time that this machine gave to other programs.
pub fn spent_on<T>(vm: &Vm, work: impl FnOnce() -> T) -> (T, f64) {
    let before = ticks(vm);
    let result = work();
    (result, (ticks(vm) - before) / TICKS_A_SECOND)
}

fn ticks(vm: &Vm) -> f64 {
    let status = fs::read_to_string(format!("/proc/{}/stat", vm.process_id())).expect("the emulator runs");
    let (_, after_name) = status.rsplit_once(')').expect("a name in brackets");
    let user_and_system = after_name.split_whitespace().skip(11).take(2);
    user_and_system.map(|ticks| ticks.parse::<f64>().expect("a number")).sum()
}
