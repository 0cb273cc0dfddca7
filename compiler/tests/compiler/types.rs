//! What the type checker takes and refuses.

use crate::support::{json_of, linux, source};

#[test]
fn the_expected_type_reads_literals() {
    assert_eq!(
        json_of(r#"let s: set<string> = ["b", "a"] + ["b"]"#, r#"[s, s == ["b", "a"]]"#),
        r#"[["a","b"],true]"#
    );
    assert_eq!(
        json_of("let r: { a: int, b: mode?, c: int? } = { a = 1, b = \"644\", c = null }", "r"),
        r#"{"a":1,"b":"0644"}"#
    );
    assert_eq!(json_of("let m: map<path> = { \"x y\" = \"/a//b/\" }", "m"), r#"{"x y":"/a/b"}"#);
}

#[test]
fn a_table_joins_its_rows() {
    let table = r#"let rows = [{ name = "a", size = 1 }, { name = "b" }, { name = "c", size = null }]"#;
    assert_eq!(json_of(table, "[for row in rows: row.size ?? 0]"), "[1,0,0]");
    source(&format!("{table}\nlet sizes = [for row in rows: row.size + 1]"))
        .reports("E0406", "it may be null");
}

#[test]
fn a_test_narrows_what_it_tests() {
    let declarations = "param name: string?\nparam state: \"present\" | \"absent\" | \"skip\" = \"absent\"";
    let body = r#"if name != null && name != "" { File a { path = "/${name}" } }
        if name == null {} else { File b { path = name } }
        if state != "skip" { File c { path = name == null ? "/c" : name, state = state } }
        Check d { assert = fact.file("/d").content != null && "x" in fact.file("/d").content }"#;
    assert_eq!(linux(declarations, body).ids(), ["c", "d"]);
    linux(declarations, r#"File a { path = "/${name}", state = state }"#)
        .reports("E0401 E0401", "it may be null");
}

#[test]
fn what_a_build_does_not_reach_is_checked_too() {
    let wrong = r#"File f[1] { path = "/a", mode = "rwx" }"#;
    linux("", &format!("File ok {{ path = \"/ok\" }}\nif false {{ {wrong} }}")).reports("E0402", "octal");
    linux("", &format!("File ok {{ path = \"/ok\" }}\nfor n in [] {{ {wrong} }}")).reports("E0402", "octal");
    source(&format!("component Unused {{ {wrong} }}")).reports("E0402", "octal");
    source("let a: int = true ? 1 : \"one\"").reports("E0401", "expected `int`");
    source("let none: list<string> = []\nlet b = [for n in none: n + 1]").reports("E0406", "does not apply");
}

#[test]
fn a_computed_value_is_checked_once_it_is_known() {
    linux("let folder = \"etc\"", r#"File f { path = "${folder}/motd" }"#)
        .reports("E0402", "starts with `/`");
    source("let n = 5\nlet small: int(1..3) = n").reports("E0402", "found 5");
}

#[test]
fn refusals() {
    for (text, codes, phrase) in [
        ("let a: float = 1", "E0401", "1.0"),
        ("let a: string = 1", "E0401", "quotes"),
        ("let a: list<int> = 1", "E0401", "[1]"),
        ("let a: bool = \"yes\"", "E0401", "true"),
        ("let a = \"${[1]}\"", "E0401", "join"),
        ("let a = \"${1.5}\"", "E0401", "string(1.5)"),
        ("let a = 1 == \"1\"", "E0406", "never equal"),
        ("let a = 1 in [\"1\"]", "E0406", "does not apply"),
        ("let a = \"10\" < \"9\"", "E0406", "text has no order"),
        ("let a = 1 + 1.5", "E0406", "1.0"),
        ("let a = len(1)", "E0401", "does not apply"),
        ("let a = [1].length", "E0403", "len([1])"),
        ("let a = [for v in { a = 1 }: v]", "E0401", "for key, v in"),
        ("let a = [for n in 3: n]", "E0401", "range(0, 3)"),
        ("let a: { x: int } = { y = 1 }", "E0403", "no field `y`"),
        ("let a: { x: int } = {}", "E0404", "needs `x`"),
        ("let b = { x = \"1\" }\nlet a: { x: int } = b", "E0401", "the field `x` is `string`"),
        ("let e: \"dev\" | \"prod\" = \"dev\"\nlet a = e == \"prd\"", "E0402", "\"prod\""),
        ("let e: \"dev\" | \"prod\" = \"dev\"\nlet a = e in [\"dev\", \"test\"]", "E0402", "found \"test\""),
        ("let a: regex = \"(\"", "E0402", "regular expression"),
        ("let a: number = 1", "E0301", "`int`"),
        ("type A = list<B>\ntype B = { a: A? }", "E0305", "A → B → A"),
        ("type A = int(3..1)", "E0408", "empty"),
        ("type A = map<string, int>", "E0408", "keys are always strings"),
        ("type A = { a: int = 1 }", "E0408", "default"),
        ("let a = fact.hostnme", "E0301", "hostname"),
        ("let a = fact.os.versoin", "E0403", "version"),
        ("let a = fact.file", "E0407", "1 argument"),
        ("let a = fact.arch()", "E0407", "not a function"),
        ("let a = actual", "E0301", "accept"),
    ] {
        source(text).reports(codes, phrase);
    }
}

#[test]
fn an_error_is_not_reported_again_where_its_value_is_used() {
    let declarations = "let a = nope\nlet b = a.x + len(a[0])\nparam c: Nope\ncomponent C { x: Nope\nFile f { path = x.y } }";
    linux(declarations, "for n in b { File f[n] { path = c } }\nC c2 { x = 1 }\nNope g { depends_on = [c2.f] }\nwaive g.h { reason = \"r\" }")
        .reports("E0301 E0301 E0301 E0301", "no resource type `Nope`");
}
