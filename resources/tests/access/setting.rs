use std::convert::Infallible;
use std::process::Command;

use dscc_model::Resource;
use dscc_model::edits::Lines;
use dscc_resources::types::setting::{Document, Format, SettingEdit, SettingError, join_edits};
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
        ("ini", json!({"value": 2, "section": "s"}), "[s]\nk=1\nz=1\nk=2\n", "[s]\nz=1\nk=2\n"),
        ("ini", json!({"value": 2}), "k=a \\\n b\nz=1\n", "k=2\nz=1\n"),
        ("ini", json!({"includes": ["c"]}), "k =\n  http://a?x=1\nz=1\n", "k =http://a?x=1 c\nz=1\n"),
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
    let absent = setting("shell", json!({"state": "absent"}));
    assert_eq!(edit(&absent, b"k=2; z=3\n"), Err(SettingError::SharedLine { line: 1 }));
    let item = setting("shell", json!({"includes": ["c"]}));
    assert_eq!(edit(&item, b"k=(a b)\n"), Err(SettingError::Array { line: 1 }));
    let continued = setting("ini", json!({"includes": ["c"]}));
    assert_eq!(edit(&continued, b"k=a \\\ncaf\xe9\n"), Err(SettingError::NotText { line: 1 }));
}

/// The key is `k`, and the wanted value is 2. In `ini`, the section is `s`.
fn set_to_two(format: &str, content: &str) -> Result<String, SettingError> {
    let wish = if format == "ini" { json!({"value": 2, "section": "s"}) } else { json!({"value": 2}) };
    let edited = edit(&setting(format, wish), content.as_bytes())?;
    Ok(String::from_utf8(edited.expect(content)).unwrap())
}

#[test]
fn the_same_key_inside_a_block_is_left_alone() {
    for (format, content) in [
        ("ini", "[s]\nk = X\nA = {\n k = 1\n B = {\n  k = 1\n }\n k = 1\n}\n"),
        ("ini", "[s]\nk = X\nz = \"\"\"\nk = 1\n\"\"\"\n"),
        ("ini", "[s]\nk = X\nz = [\n [\"a\"]\n k = 1\n]\n"),
        ("ini", "[s]\nk = X\n[[t]]\nk = 1\n"),
        ("space", "k X\n/var/log/a {\nk 1\n}\n/var/log/b\n{\nk 1\n}\n"),
        ("space", "k X\n<Directory />\nk 1\n</Directory>\n"),
        ("space", "k X\nSection \"a\"\nk 1\nEndSection\n"),
        ("space", "k X\nMatch User a\nk 1\n"),
        ("space", "Host a\n k 1\nHost *\n k X\n"),
        ("colon", "a:\n  k: 1\n  b:\n  - k: 1\nk: X\nc: |\n  k: 1\n"),
        ("colon", "k: X\n[t]\nk: 1\n"),
        ("shell", "k=X\necho \"\nk=1\n\"\nrun \\\n  k=1\na=1 cat <<E\nk=1\nE\n"),
    ] {
        assert_eq!(
            set_to_two(format, &content.replace('X', "1")),
            Ok(content.replace('X', "2")),
            "{content:?}"
        );
    }
}

#[test]
fn a_new_key_goes_where_it_is_the_sections_own() {
    for (format, new, content) in [
        ("ini", "k=2\n", "[s]\na=1\n@; pools\ninclude=/p/*\nb=1\n"),
        ("ini", "k=2\n", "[s]\n@!includedir /p\n"),
        ("ini", " k = 2\n", "[s]\n A = {\n  b = 1\n }\n@[t]\n"),
        ("ini", "k=2\n", "[s]\na=1\n  b=1\n  more\n@"),
        ("space", "k 2\n", "a 1\n@Match User a\n b 1\n"),
        ("colon", "k: 2\n", "a:\n  b: 1\n@"),
    ] {
        assert_eq!(
            set_to_two(format, &content.replace('@', "")),
            Ok(content.replace('@', new)),
            "{content:?}"
        );
    }
}

#[test]
fn what_could_be_read_in_two_ways_is_refused() {
    use SettingError::{HiddenLineEnd, Markup, MayContinue, Nested, OpensBlock, SeveralParts};
    for (format, content, error) in [
        ("ini", "[s]\nA = {\n k = 1\n}\n", Nested { line: 3, opener: 2 }),
        ("colon", "a:\n  k: 1\n", Nested { line: 2, opener: 1 }),
        ("ini", "[s]\nk = {\n a = 1\n}\n", OpensBlock { line: 2 }),
        ("ini", "[s]\nk = 'a\nb'\n", OpensBlock { line: 2 }),
        ("colon", "k:\n- a\n", OpensBlock { line: 1 }),
        ("ini", "[s]\nk = 1\n  skip-networking\n", MayContinue { line: 3, first: 2 }),
        ("ini", "[s]\nk =\n# note\n\ta = 1\n", MayContinue { line: 4, first: 2 }),
        ("ini", "[s]\na = 1\n  k\n", MayContinue { line: 3, first: 2 }),
        ("ini", "[s]\nk = C:\\\na = 1\n", MayContinue { line: 3, first: 2 }),
        ("ini", "[s]\nk = a \\\n# note\n b\n", MayContinue { line: 4, first: 2 }),
        ("space", "a 1 \\\nk 1\n", MayContinue { line: 2, first: 1 }),
        ("colon", "k: a,\n  b\n", MayContinue { line: 2, first: 1 }),
        ("ini", "[s]\nk = 1\n[s]\nk = 3\n", SeveralParts { first: 2, second: 4 }),
        ("ini", "[s]\nk = 1\ninclude = a\nk = 3\n", SeveralParts { first: 2, second: 4 }),
        ("space", "global\n k 1\ndefaults\n k 3\n", SeveralParts { first: 2, second: 4 }),
        ("space", "k 1\u{85}a 1\n", HiddenLineEnd { line: 1 }),
        ("colon", "{\n \"k\": 1\n}\n", Markup),
    ] {
        assert_eq!(set_to_two(format, content), Err(error), "{content:?}");
    }
}

#[test]
fn a_line_that_others_depend_on_is_not_removed() {
    for (format, content, line) in [
        ("shell", "if a; then\n k=1\nfi\n", 2),
        ("shell", "a &&\n k=1\nb\n", 2),
        ("space", "a 1\nk 1\n b 1\n", 2),
    ] {
        let edited = edit(&setting(format, json!({"state": "absent"})), content.as_bytes());
        assert_eq!(edited, Err(SettingError::DependedOn { line }), "{content:?}");
    }
}

#[test]
fn an_edit_that_would_not_settle_is_refused() {
    let (value, item) = (json!({"value": 2}), json!({"includes": ["a"]}));
    for (format, wish, content) in
        [("ini", &value, "k=1\nk\n more\n"), ("ini", &value, "k\n more\n"), ("shell", &item, "k=b(\")\n")]
    {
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
    fn no_edit_touches_a_line_without_the_key(
        format in prop::sample::select(vec!["ini", "shell", "space", "colon"]),
        wish in wishes(),
        lines in prop::collection::vec(" {0,2}([kz](=| = | |: )([1{(]|1\\\\|)|other|[})]|# note|)", 0..8),
    ) {
        let (resource, before) = (setting(format, wish), lines.join("\n"));
        // To a shell, a backslash or a bracket always continues the value.
        let is_continued = format == "shell" && before.contains(['\\', '(']);
        if let (true, false, Ok(Some(after))) = (problems(&resource).is_empty(), is_continued, edit(&resource, before.as_bytes())) {
            let others = |text: &str| -> Vec<String> {
                let is_other = |line: &&str| !line.trim().is_empty() && !line.trim().starts_with('k');
                text.lines().filter(is_other).map(str::to_owned).collect()
            };
            prop_assert_eq!(others(&before), others(&String::from_utf8(after).unwrap()));
        }
    }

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

proptest! {
    #![proptest_config(dscc_testkit::seeded(3000))]

    #[test]
    fn joined_settings_give_what_one_after_another_would(
        text in r"(a=0\n)?(\[[st]\]\n(([a-d]=[01]|#c| e=0|f=\\|)\n){0,4}){0,2}(d=0)?",
        edits in prop::collection::vec(("[s-w]?", "[a-h]", prop::bool::weighted(0.2)), 2..7),
    ) {
        let all = Vec::from_iter(edits.iter().map(|(section, key, is_absent)| {
            let wanted = if *is_absent { json!({"state": "absent"}) } else { json!({"value": 1}) };
            setting("ini", with(json!({"section": section, "key": key}), wanted))
        }));
        let lines = Lines::new(text.clone().into()).unwrap();
        let Ok(document) = Document::parse(&lines, Format::Ini) else { return Ok(()) };
        let plan = |it| SettingEdit::new(it, &document, |_| Ok::<_, Infallible>(false)).unwrap();
        let joint = join_edits(&Vec::from_iter(all.iter().map(|it| plan(&it.properties))), &lines, &document);
        let one_by_one = all[..joint.len()].iter().fold(text.into_bytes(), |bytes, it| edit(it, &bytes).unwrap().unwrap_or(bytes));
        prop_assert_eq!(String::from_utf8(joint.apply(&lines)), String::from_utf8(one_by_one));
    }
}
