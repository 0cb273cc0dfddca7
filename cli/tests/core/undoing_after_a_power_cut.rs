//! The record reaches the disk before each change, as strace sees it.

use crate::undoing::{Machine, REVERT};

const CALLS: &str = "write,fsync,fdatasync,renameat,renameat2,unlinkat,mkdirat,fchmodat,chmod";

fn trace(machine: &Machine, resources: &str, options: &str) -> String {
    machine.write("main.dsc", "Case", &format!("{REVERT}{resources}"));
    let strace = dscc_testkit::tool("strace").unwrap();
    machine
        .0
        .sh(&format!("{strace:?} -f -y -qq -o trace -e trace={CALLS} {options} $DSCC apply >/dev/null || :"));
    machine.0.read("trace")
}

fn is_record(call: &str) -> bool {
    call.contains("/undo/Case.log>") || call.contains("/undo/Case.ahead>")
}

fn syncs_of_the_record(trace: &str) -> usize {
    trace.lines().filter(|call| call.contains("sync(") && is_record(call)).count()
}

/// Fails if a path under `m` changes before an entry that names it has been synced. Gives the number of changes.
fn check_order(trace: &str) -> usize {
    let (mut written, mut synced, mut changes) = ([String::new(), String::new()], String::new(), 0);
    for call in trace.lines() {
        let file = usize::from(call.contains("Case.ahead>"));
        if is_record(call) && call.contains("write(") {
            written[file] += call;
        } else if is_record(call) {
            synced += &std::mem::take(&mut written[file]);
        } else if let Some(name) = call.rsplit('"').nth(1).filter(|name| name.starts_with("it-"))
            && !call.contains("write(")
        {
            assert!(synced.contains(&format!("/{name}\\\"")), "{name} changed first: {call}");
            changes += 1;
        }
    }
    changes
}

const MANY: &str = r#"for n in range(0, 300) { File f[n] { path = "$M/it-${n}", content = "new" } }
    Permissions loose { path = "$M/loose/*", mode = "0400" }"#;
const BEFORE: &str =
    "for n in $(seq 0 2 299); do echo old $n > it-$n; done; mkdir loose; touch loose/it-loose{1..100}";

#[test]
fn each_entry_is_synced_before_its_change_and_a_batch_shares_the_sync() {
    if dscc_testkit::tool("strace").is_none() {
        return;
    }
    let machine = Machine::new(&format!("{BEFORE}; touch it-doomed it-lines"));
    let others = r#"File doomed { path = "$M/it-doomed", state = "absent" }
        Line line { path = "$M/it-lines", line = "x" }
        Link link { path = "$M/it-link", target = "x" }
        Directory folder { path = "$M/it-folder" }"#;
    let first = trace(&machine, &format!("{MANY}\n{others}"), "-s 2000");
    assert!(check_order(&first) >= 404);
    assert!(syncs_of_the_record(&first) <= 12, "{}", syncs_of_the_record(&first));

    machine.0.sh("cd m; for n in $(seq 0 299); do echo drift > it-$n; done; chmod 644 loose/*; rm it-link");
    let repair = trace(&machine, &format!("{MANY}\n{others}"), "");
    machine.0.run(&["test"]).exits(0);
    assert_eq!(syncs_of_the_record(&repair), 1, "a repair syncs only at its end");
}

#[test]
fn a_batch_is_undone_though_all_that_was_not_synced_is_lost() {
    if dscc_testkit::tool("strace").is_none() {
        return;
    }
    let machine = Machine::new(BEFORE);
    let before = machine.files();
    trace(&machine, MANY, "-e inject=renameat,renameat2:signal=KILL:when=100");
    assert_eq!([machine.read("it-2"), machine.read("it-298")], ["new", "old 298\n"]);
    machine.0.sh("cd state; sed -i '2,$d' undo/Case.log; truncate -s +500 undo/Case.log
        find backups -type f -exec truncate -s 0 {} +");
    machine.apply("");
    assert_eq!(machine.files(), before);
}
