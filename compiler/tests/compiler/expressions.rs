//! What expressions evaluate to.

use crate::support::{json_of, linux, source};

#[test]
fn operators_and_functions() {
    for (expr, expected) in [
        ("1 + 2 * 3 - 7 / 2 % 2", "6"),
        ("-(1.5 * 2.0)", "-3.0"),
        (r#""a" + "b" + "${1}${true}""#, r#""ab1true""#),
        ("[1] + [] + [2]", "[1,2]"),
        ("{ a = 1, b = 2 } + { b = \"x\" }", r#"{"a":1,"b":"x"}"#),
        (r#"["b" in ["a"], "a" in { a = 1 }, "el" in "hello"]"#, "[false,true,true]"),
        ("[1 < 2 && !(2 <= 1), 1 == 2 || 1 != 2]", "[true,true]"),
        ("false && [true][9]", "false"),
        ("true ? 1 : [1][9]", "1"),
        (r#"[{ a = 1 }["b"] ?? 2, [1][-1] ?? 3, get([4], 0), [fact.uid_min][1] ?? 5]"#, "[2,3,4,5]"),
        (r#"get({ a = 1 }, "b") ?? 5"#, "5"),
        (r#"{ "a b" = [{ c = 1 }] }["a b"][0].c"#, "1"),
        ("[for n in range(0, 6) if n % 2 == 1: n * n]", "[1,9,25]"),
        (r#"[for k, v in { b = 2, a = 1 }: "${k}=${v}"]"#, r#"["a=1","b=2"]"#),
        (r#"[for i, v in ["x", "y"]: "${i}${v}"]"#, r#"["0x","1y"]"#),
        (r#"{ "k${1}" = 1, z = 2 }.k1"#, "1"),
        (r#"join(sort(unique(flatten([[3, 1], [1, 2]]))), "-")"#, r#""1-2-3""#),
        (r#"[len("é😀"), len([1]), len({})]"#, "[2,1,0]"),
        (
            r#"[split("", ","), split("a,,b", ","), words(" a  b "), lines("a\r\nb\n")]"#,
            r#"[[],["a","","b"],["a","b"],["a","b"]]"#,
        ),
        (
            r#"[all([]), any([]), matches("abc", '^a.c$'), starts_with("ab", "a"), ends_with("ab", "a")]"#,
            "[true,false,true,true,false]",
        ),
        (r#"[int(" 42"), int(2.9), max(1, 2), min(1, 2)]"#, "[42,2,2,1]"),
        (
            r#"[upper("a"), lower("B"), trim(" c "), replace("aba", "a", "x"), string(1.5), base64("hi")]"#,
            r#"["A","b","c","xbx","1.5","aGk="]"#,
        ),
        (
            r#"[keys({ a = 1 }), values({ a = "x" }), entries({ a = 1 })]"#,
            r#"[["a"],["x"],[{"key":"a","value":1}]]"#,
        ),
        (r#"sha256("")"#, r#""e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855""#),
    ] {
        assert_eq!(json_of("", expr), expected, "{expr}");
    }
}

#[test]
fn failures_name_their_cause() {
    for (expr, codes, phrase) in [
        ("1 / 0", "E0501", "division by zero"),
        ("9223372036854775807 + 1", "E0501", "too large"),
        ("[][0].name", "E0501", "no item 0"),
        (r#"{ a = 1 }["b"]"#, "E0501", "map[key] ?? …"),
        (r#"int("ten")"#, "E0402", r#"found "ten""#),
        (r#"{ "a${1}" = 1, a1 = 2 }"#, "E0405", "twice"),
        ("[1 / 0, [1][1]]", "E0501 E0501", "no item 1"),
    ] {
        source(&format!("let value = {expr}")).reports(codes, phrase);
    }
}

#[test]
fn declarations_stand_in_any_order() {
    assert_eq!(
        json_of("let c: Small = b + a\nlet b = a * 2\nparam a: Small = 1\ntype Small = int(0..9)", "c"),
        "3"
    );
}

#[test]
fn inner_names_hide_outer_ones_and_properties_bind_none() {
    let body = r#"for path in ["/a"] { File f[path] {
        let content = "${path}!"
        path = path, content = content
    } }"#;
    assert_eq!(linux("let path = \"/outer\"", body).value("f[/a]", "content"), "/a!".into());
}

#[test]
fn an_instance_can_be_named_like_a_namespace_or_an_import() {
    let body = r#"let host = fact.hostname
        File secret { path = "/a", content = secret.file("/k") }
        File fact { path = "/b", content = host }
        lib.Part lib {}"#;
    let library = r#"component Part { File it { path = "/c" } }"#;
    assert_eq!(
        linux("import \"lib.dsc\" as lib", body).file("lib.dsc", library).ids(),
        ["secret", "fact", "lib.it"]
    );
}
