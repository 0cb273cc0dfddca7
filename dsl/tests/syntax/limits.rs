use dscc_dsl::{ErrorKind, MAX_SOURCE_BYTES, format, parse, parse_template};

fn kinds(source: &str) -> Vec<ErrorKind> {
    parse(source).errors.iter().map(|error| error.kind).collect()
}

#[test]
fn deep_nesting_is_one_error() {
    for (start, repeated) in [
        ("let x = ", "["),
        ("let x = ", "("),
        ("let x = ", "{ a = "),
        ("let x = ", "f("),
        ("let x = ", "a["),
        ("let x = ", "\"${"),
        ("let x = ", "a ? b : "),
        ("let x = ", "[for a in "),
        ("let x = a", " + a"),
        ("let x = a", ".a"),
        ("", "if a {\n"),
        ("type T = ", "list<"),
        ("type T = ", "{ a: "),
    ] {
        assert_eq!(kinds(&(start.to_owned() + &repeated.repeat(5000))), [ErrorKind::Limit], "{repeated}");
    }
    assert_eq!(kinds(&format!("let x = {}a", "!".repeat(5000))), [ErrorKind::Limit]);
    assert_eq!(kinds(&"{[(".repeat(5000)).len(), 1);
    assert_eq!(parse_template(&"${\"".repeat(5000)).errors.len(), 1);
}

#[test]
fn nesting_up_to_the_limit_parses_and_formats() {
    let lists = format!("let x = {}{}\n", "[".repeat(64), "]".repeat(64));
    let blocks = "if a {\n".repeat(64) + &"}\n".repeat(64);
    let chain = format!("let x = a{}\n", " || a.b == 1".repeat(100));
    for source in [lists, blocks, chain] {
        assert!(format(&source).is_ok(), "{source}");
    }
}

#[test]
fn a_long_file_is_not_a_deep_one() {
    let source = "a = 1\n".repeat(10_000) + "let x = [\n" + &"  1,\n".repeat(10_000) + "]\n";
    assert_eq!(format(&source).unwrap(), source);
}

#[test]
fn an_oversized_or_binary_file_is_refused() {
    assert_eq!(kinds(&" ".repeat(MAX_SOURCE_BYTES + 1)), [ErrorKind::Limit]);
    assert!(parse("l\0e\0t\0").errors[0].help.as_ref().unwrap().contains("UTF-16"));
}

#[test]
fn errors_stop_at_a_hundred() {
    let kinds = kinds(&"?\n".repeat(1000));
    assert_eq!((kinds.len(), kinds[100]), (101, ErrorKind::Limit));
}
