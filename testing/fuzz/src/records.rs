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
    let lines = |text: &[u8]| -> Vec<String> {
        let bare = |line: &[u8]| line.trim_ascii_end().escape_ascii().to_string();
        // Line ends are not compared, and carriage returns at the very end are part of one.
        let text = &text[..text.iter().rposition(|byte| *byte != b'\r').map_or(0, |last| last + 1)];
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
