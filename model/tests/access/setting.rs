use std::convert::Infallible;
use std::process::Command;

use dscc_model::Resource;
use dscc_model::builtins::access::setting::{Document, Format, SettingEdit, SettingError};
use dscc_model::edits::Lines;
use proptest::prelude::*;
use serde_json::{Value as Json, json};

use crate::{instance, problems, with};

fn setting(format: &str, more: Json) -> Resource {
    instance("Setting", with(json!({"path": "/a", "format": format, "key": "k"}), more))
}

/// `None` when there is nothing to do.
fn edit(resource: &Resource, content: &[u8]) -> Result<Option<Vec<u8>>, SettingError> {
    let lines = Lines::new(content.to_vec()).unwrap();
    let document =
        Document::parse(&lines, Format::named(resource.properties.text("format").unwrap()).unwrap())?;
    let Ok(edit) = SettingEdit::new(&resource.properties, &document, |_| Ok::<_, Infallible>(false));
    edit.is_needed().then(|| edit.apply(&lines)).transpose()
}

#[test]
fn only_the_value_changes() {
    let cases = [
        ("ini", json!({"value": 2}), "; c\r\n  k\t= 1 \r\nz=1", "; c\r\n  k\t= 2 \r\nz=1"),
        ("ini", json!({"value": 2}), "\u{feff}[s]\na = 1\n", "\u{feff}k = 2\n[s]\na = 1\n"),
        (
            "ini",
            json!({"value": 2, "section": "s"}),
            "[s]\n#k=1\n\n[t]\nk=1\n",
            "[s]\nk=2\n#k=1\n\n[t]\nk=1\n",
        ),
        ("ini", json!({"value": 2, "section": "s"}), "a=1", "a=1\n\n[s]\nk=2\n"),
        ("ini", json!({"value": 2, "section": "s"}), "[s]\nk=1\n[t]\n[s]\nk=2\n", "[s]\n[t]\n[s]\nk=2\n"),
        ("ini", json!({"value": 2}), "k=a \\\n b\nz=1\n", "k=2\nz=1\n"),
        ("ini", json!({"includes": ["c"]}), "k =\n  http://a?x=1\n  b\nz=1\n", "k =http://a?x=1 b c\nz=1\n"),
        ("ini", json!({"values": ["a", "b", "c"]}), "k=a\nz=1\nk=x\n", "k=a\nz=1\nk=b\nk=c\n"),
        ("ini", json!({"includes": ["c"], "items": "lines"}), "k=a\nk=b\n", "k=a\nk=b\nk=c\n"),
        ("ini", json!({"excludes": ["b"], "items": "commas"}), "k=a, b, c\n", "k=a, c\n"),
        ("ini", json!({"state": "absent"}), "k\nkk=1\n#k=1\n", "kk=1\n#k=1\n"),
        ("shell", json!({"value": "gb"}), "k=\"us\" # layout\n", "k=\"gb\" # layout\n"),
        ("shell", json!({"value": "a $b"}), "export k=1; z=2\n", "export k=\"a \\$b\"; z=2\n"),
        (
            "shell",
            json!({"value": 2}),
            "if a; then\n k=1\nelse\n k='3'\nfi\n",
            "if a; then\n k=2\nelse\n k='2'\nfi\n",
        ),
        ("shell", json!({"value": 2}), "z='\nk=1\n'\n", "z='\nk=1\n'\nk=2\n"),
        ("shell", json!({"value": 2}), "cat <<'E'\nk=1\nE\n", "cat <<'E'\nk=1\nE\nk=2\n"),
        ("shell", json!({"value": "$z"}), "k=$z\n", "k=\"\\$z\"\n"),
        ("shell", json!({"includes": ["audit=1"]}), "k=\"$k $(a \"b\")\"\n", "k=\"$k $(a \"b\") audit=1\"\n"),
        ("shell", json!({"includes": ["a"]}), "k=a\nk=b\n", "k=a\nk=\"b a\"\n"),
        ("space", json!({"value": 9}), "# k 1\nk\t\t1\nkk 1\nk 2\n", "# k 1\nk\t\t9\nkk 1\n"),
        (
            "space",
            json!({"key": "* hard core", "value": 0}),
            "*  hard\tcore 9\n* hard nproc 9\n",
            "*  hard\tcore 0\n* hard nproc 9\n",
        ),
        ("colon", json!({"includes": ["ldap"]}), "k:   files systemd # c\n", "k:   files systemd ldap # c\n"),
        ("colon", json!({"includes": ["ldap"]}), "k: ldap files ldap\n", "k: ldap files\n"),
        ("colon", json!({"value": "a"}), "k: # none\n", "k: a # none\n"),
    ];
    for (format, more, before, after) in cases {
        let resource = setting(format, more);
        let edited = edit(&resource, before.as_bytes()).unwrap().expect(before);
        assert_eq!(String::from_utf8_lossy(&edited), after);
        assert_eq!(edit(&resource, &edited), Ok(None), "{after}");
    }
}

#[test]
fn what_cannot_be_edited_faithfully_is_refused() {
    let one = setting("shell", json!({"value": 1}));
    assert_eq!(edit(&one, b"\nz='open\n"), Err(SettingError::Unfinished { line: 2 }));
    assert_eq!(edit(&one, b"k=2 # caf\xe9\n"), Err(SettingError::NotText { line: 1 }));
    assert_eq!(edit(&one, b"# caf\xe9\nk=2\n"), Ok(Some(b"# caf\xe9\nk=1\n".to_vec())));
    assert_eq!(edit(&one, b"k=1 more\n"), Err(SettingError::SharedLine { line: 1 }));
    assert_eq!(edit(&one, b"k=2\rz=3\r"), Err(SettingError::CarriageReturn { line: 1 }));
    let absent = setting("shell", json!({"state": "absent"}));
    assert_eq!(edit(&absent, b"k=2; z=3\n"), Err(SettingError::SharedLine { line: 1 }));
    let item = setting("shell", json!({"includes": ["c"]}));
    assert_eq!(edit(&item, b"k=(a b)\n"), Err(SettingError::Array { line: 1 }));
    let continued = setting("ini", json!({"includes": ["c"]}));
    assert_eq!(edit(&continued, b"k=a\\\ncaf\xe9\n"), Err(SettingError::NotText { line: 1 }));
    assert_eq!(edit(&continued, b"k=a\\\nb\rz=3\n"), Err(SettingError::CarriageReturn { line: 2 }));
}

#[test]
fn an_edit_that_would_not_settle_is_refused() {
    let (value, item) = (json!({"value": 2}), json!({"includes": ["a"]}));
    for (format, wish, content) in [
        ("ini", &value, "k=1\nk\n more\n"),
        ("ini", &value, "k\n more\n"),
        ("ini", &value, "k=\r \nz=1\n"),
        ("colon", &item, "k: b\x0c#c\n"),
        ("shell", &item, "k=b(\")\n"),
    ] {
        let edited = edit(&setting(format, wish.clone()), content.as_bytes());
        assert_eq!(edited, Err(SettingError::Unsettled), "{content:?}");
    }
}

fn wishes() -> impl Strategy<Value = Json> {
    let items = || prop::sample::select(vec!["words", "commas", "lines"]);
    prop_oneof![
        "[ab =#;:'\"$\\\\é]{0,5}".prop_map(|value| json!({"value": value})),
        prop::collection::vec("[ab]{0,2}", 0..3).prop_map(|values| json!({"values": values})),
        items().prop_map(|items| json!({"includes": ["a", "c"], "excludes": ["b"], "items": items})),
        Just(json!({"state": "absent"})),
    ]
}

proptest! {
    #![proptest_config(dscc_testkit::seeded(1500))]

    #[test]
    fn one_edit_settles_any_file_and_keeps_other_keys(
        format in prop::sample::select(vec!["ini", "shell", "space", "colon"]),
        in_section in any::<bool>(),
        wish in wishes(),
        lines in prop::collection::vec("( ?[kz](=| = | |: )[ab ,#'\"$\\\\]{0,5}|\\[[st]\\]|# k=1|)", 0..7),
        line_end in prop::sample::select(vec!["\n", "\r\n"]),
    ) {
        let section = if in_section && format == "ini" { "s" } else { "" };
        let resource = setting(format, if section.is_empty() { wish } else { with(wish, json!({"section": "s"})) });
        let before = lines.join(line_end).into_bytes();
        if let (true, Ok(Some(after))) = (problems(&resource).is_empty(), edit(&resource, &before)) {
            prop_assert_eq!(edit(&resource, &after), Ok(None), "{:?}", String::from_utf8_lossy(&after));
            let others = |content: &[u8]| {
                let document = Document::parse(&Lines::new(content.to_vec()).unwrap(), Format::named(format).unwrap());
                let entries = document.unwrap().entries(section, "z");
                entries.iter().map(|entry| entry.value.trim_end_matches([' ', '\\']).to_owned()).collect::<Vec<_>>()
            };
            prop_assert_eq!(others(&before), others(&after));
        }
    }
}

proptest! {
    #![proptest_config(dscc_testkit::seeded(40))]

    #[test]
    #[cfg(unix)]
    fn a_shell_reads_back_the_value(value in "[a $`'\"\\\\#;~*(é]{0,8}", old in "k=(1|'1'|\"1\")|") {
        let script = edit(&setting("shell", json!({"value": value})), old.as_bytes()).unwrap().unwrap();
        let script = format!("{}printf %s \"$k\"", String::from_utf8(script).unwrap());
        let printed = Command::new("sh").args(["-c", &script]).output().unwrap().stdout;
        prop_assert_eq!(String::from_utf8(printed).unwrap(), value);
    }
}
