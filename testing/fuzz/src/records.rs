//! What dscc stores and later reads: hunks, the record of changes and saved reports.

use dscc_host::undo::Record;
use dscc_host::undo::hunks::{self, Undone};
use dscc_host::{Assignment, Store};

#[allow(dead_code)]
#[path = "../../../cli/src/fleet/saved/wire.rs"]
mod saved_report;

/// Form feeds part a file before an edit, after it, and later. An edit that is undone at once leaves the old lines.
pub fn hunks(input: &[u8]) {
    let mut parts = input.splitn(3, |byte| *byte == b'\x0c');
    let [old, new, later] = [(); 3].map(|()| parts.next().unwrap_or_default());
    // A last carriage return counts as a line end, and line ends are not compared.
    if old.ends_with(b"\r") || new.ends_with(b"\r") {
        return;
    }
    let lines = |text: &[u8]| -> Vec<String> {
        let bare = |line: &[u8]| line.trim_ascii_end().escape_ascii().to_string();
        text.split_inclusive(|byte| *byte == b'\n').map(bare).collect()
    };
    for has_sections in [false, true] {
        let edit = hunks::between(old, new, has_sections);
        match hunks::undo(&edit, new) {
            Undone::To(undone) => assert_eq!(lines(&undone), lines(old)),
            Undone::Already => assert_eq!(lines(new), lines(old)),
            // It leaves a file alone if it cannot tell which lines are its own.
            Undone::Changed => {}
        }
        hunks::undo_below_headings(&edit, later);
    }
}

/// A record that can be read is the same after it is rewritten.
pub fn undo(input: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::at(folder.path().join("state"));
    std::fs::write(store.make_folder("undo").unwrap().join("Undo.log"), input).unwrap();
    let record = Record::new(store, "Undo", Assignment::named("a"));
    let Ok(entries) = record.entries() else { return };
    record.keys().unwrap();
    record.rewrite(&entries).unwrap();
    assert_eq!(record.entries().unwrap(), entries);
}

pub fn report(input: &[u8]) {
    saved_report::is_status(input);
    for resource in saved_report::parse(input).iter().flat_map(|report| &report.resources) {
        resource.status();
    }
}
