//! How resources are grouped into the rows that the portal lists.

use dscc_model::{Configuration, Kind, text};

use crate::samples::*;

/// Each row's key and size. An id that starts with `d` is a `Directory`, and any other a `File`.
fn rows(ids: &str, most: Option<usize>) -> String {
    let directory = Kind::Builtin(dscc_resources::named("Directory").unwrap());
    let make = |id: &str| {
        if id.starts_with('d') { resource(id, &directory, [("path", "/d".into())]) } else { file(id, "") }
    };
    let package = write(&Configuration { rows: most, ..configuration(ids.split(' ').map(make)) });
    text::join(package.rows().iter().map(|row| format!("{}={}", row.key, row.rules.len())), " ")
}

#[test]
fn the_finest_grouping_that_fits_is_taken() {
    let ids = "ssh.a ssh.b[1].c ssh.d block[x] block[y] motd issue d1 d2";
    assert_eq!(rows(ids, None), "ssh.a=1 ssh.b-1-.c=1 ssh.d=1 block-x=1 block-y=1 motd=1 issue=1 d1=1 d2=1");
    assert_eq!(rows(ids, Some(8)), "ssh=3 block=2 motd=1 issue=1 d1=1 d2=1");
    assert_eq!(rows(ids, Some(5)), "ssh=3 block=2 File-resources=2 Directory-resources=2");
    assert_eq!(rows(ids, Some(2)), "ssh=3 other-resources=6");
    assert_eq!(rows(ids, Some(1)), "resources=9");
}

#[test]
fn there_are_twenty_at_most_unless_the_configuration_asks_for_more() {
    let ids = text::join((0..30).map(|n| format!("c{n}.file")), " ");
    assert_eq!(rows(&ids, None).split(' ').count(), 20);
    assert_eq!(rows(&ids, Some(40)).split(' ').count(), 30);
}

#[test]
fn a_name_that_a_key_cannot_spell_keeps_its_row_when_another_is_added() {
    let long = "x".repeat(200);
    for [old, new] in [["site[日本]".into(), "site[中文]".into()], [1, 2].map(|n| format!("site[{long}{n}]"))]
    {
        let (before, after) = (rows(&old, None), rows(&format!("{new} {old}"), None));
        assert!(
            before.starts_with("site-") && after.ends_with(&format!(" {before}")),
            "{before}, then {after}"
        );
    }
}
