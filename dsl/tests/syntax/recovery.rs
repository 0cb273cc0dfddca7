use std::fmt::Write;

use dscc_dsl::tree::*;
use dscc_dsl::{SyntaxError, parse, parse_parameter_file, parse_template};
use proptest::prelude::*;

use crate::{EVERYTHING, meaning};

const MISTAKES: &[&str] = &[
    "File a {\n  path = \"/a\"\n",
    "File a { path = \"/a\" }\n}",
    "File a { path = \"/a }\nFile b { mode = 0644 }",
    "File a { path = \"/a\" mode = \"0644\" }",
    "File a { path = \"/a\"; mode = \"0644\" }",
    "File a = { path = \"/a\" }",
    "File { path = \"/a\" }",
    "File \"a\" { path = \"/a\" }",
    "File my-file { path = \"/a\" }",
    "File a:\n  path: /a\n  names: [\"a\"]\n  mode: 0644",
    "file { '/etc/motd': ensure => present }",
    "resource \"local_file\" \"a\" {\n  content = \"x\"\n}",
    "variable \"env\" {\n  type = string\n}",
    "locals {\n  a = 1\n}",
    "- name: Install git",
    "tags {\n  a = 1\n}",
    "# note\n/* more */\nlet a = 1",
    "path = /etc/motd",
    "url = https://example.org/a",
    "content = hello world",
    "content = \"say \"hi\" now\"",
    "content = “hello”",
    "content = \"hello'",
    "content = <<EOF\nSome text.\nEOF\nmode = 0644",
    "content = @\"\nSome text.\n\"@\nmode = 0644",
    "names:\n  - git\n  - vim\nmode = 0644",
    "content = \"\"\"hello\"\"\"",
    "content = \"\"\"\n  a\n b\n  \"\"\"",
    "content = '''\n  a\n",
    "content = \"${a\"",
    "content = \"${HOME:-/root}\"",
    "path = \"C:\\Windows\"",
    "path = \"C:\\\"",
    "path => \"/a\"",
    "path \"/a\"",
    "\"path\" = \"/a\"",
    "depends-on = [a]",
    "mode =\nowner = \"root\"",
    "names = [\"a\" \"b\"]",
    "names = [\"a\",, \"b\"]",
    "names = [\"a\", \"b\"\nstate = \"present\"",
    "names = @(\"a\", \"b\")",
    "tags = { \"a\": 1 }",
    "tags = @{ a = 1 }",
    "force = $true",
    "$name = \"a\"",
    "var name = \"a\"",
    "let name \"a\"",
    "let true = 1",
    "version = 1.0.0\ntimeout = 30s\nsize = 99999999999999999999",
    "if a = 1 and b -ne 2 {}",
    "if not a {}",
    "if a {} elif b {}",
    "for a of b {}",
    "let a = [for x in xs: x if x > 1]",
    "let a = b ? c",
    "let a = fact.",
    "let a =\u{a0}1",
    "param env string",
    "param env = \"dev\"",
    "param names: list(string)",
    "param names: list<string = []",
    "import \"lib/ssh.dsc\"",
    "Import-DscResource -ModuleName PSDscResources",
    "get sh \"\"\"\n  echo \"${DSC_NAME}\"\n  \"\"\"",
];

fn fixed(source: &str, errors: &[SyntaxError]) -> String {
    let mut text = source.to_owned();
    for fix in errors.iter().rev().filter_map(|error| error.fix.as_ref()) {
        text.replace_range(fix.span.range(), &fix.replacement);
    }
    text
}

#[test]
fn each_mistake_is_explained_once() {
    let mut report = String::new();
    for source in MISTAKES {
        let errors = parse(source).errors;
        assert!(!errors.is_empty(), "{source}");
        source.lines().for_each(|line| writeln!(report, "> {line}").unwrap());
        for error in &errors {
            let help = error.help.as_ref().expect("every error says how to fix it");
            writeln!(
                report,
                "{:?} at `{}`: {}\n  {help}",
                error.kind,
                &source[error.span.range()],
                error.message
            )
            .unwrap();
        }
        if errors.iter().all(|error| error.fix.is_some()) {
            let fixed = fixed(source, &errors);
            writeln!(report, "  fixed: {fixed:?}").unwrap();
            assert_eq!(parse(&fixed).errors, [], "{fixed}");
        }
        report.push('\n');
    }
    dscc_testkit::snapshots("syntax").bind(|| insta::assert_snapshot!("mistakes", report));
}

#[test]
fn a_forgotten_brace_is_found_by_indentation() {
    let whole = meaning(&parse(EVERYTHING).tree);
    let lines: Vec<_> = EVERYTHING.lines().collect();
    for forgotten in (0..lines.len()).filter(|&index| lines[index].trim() == "}") {
        for line_end in ["\n", "\r\n"] {
            let source = [&lines[..forgotten], &lines[forgotten + 1..], &[""]].concat().join(line_end);
            let parsed = parse(&source);
            assert_eq!(parsed.errors.len(), 1, "line {forgotten}: {:?}", parsed.errors);
            assert!(meaning(&parsed.tree) == whole, "line {forgotten}");
            assert!(meaning(&parse(&fixed(&source, &parsed.errors)).tree) == whole, "line {forgotten}");
        }
    }
}

#[test]
fn a_half_typed_line_leaves_its_neighbours_whole() {
    for half in [
        "mo",
        "mode =",
        "mode = \"06",
        "mode = fact.",
        "mode = [",
        "mode = f(",
        "mode = \"${",
        "ssh.",
        "File b",
        "mode = a +",
    ] {
        let parsed =
            parse(&format!("File a {{\n  path = \"/a\"\n  {half}\n  owner = \"root\"\n}}\nlet b = 1\n"));
        assert_eq!(parsed.errors.len(), 1, "{half}: {:?}", parsed.errors);
        let [Item { kind: ItemKind::Instance(file), .. }, Item { kind: ItemKind::Let(_), .. }] =
            &parsed.tree.items[..]
        else {
            panic!("{half}: {:?}", parsed.tree)
        };
        let last = &file.body.items[2].kind;
        assert!(matches!(last, ItemKind::Property(property) if property.name.text == "owner"), "{half}");
    }
}

const TOKENS: &[&str] = &[
    "{", "}", "[", "]", "(", ")", "<", ">", "\"", "'", "\"\"\"", "'''", "${", "$", "\\", "\\u", "\n", "\n  ",
    "\r", " ", " ", ",", ":", "=", " = ", "?", ".", "..", "|", "-", "!", "+", "//", "///", "#", "/*", "<<",
    "- ", ";", "@", "é", "“", "\u{feff}", "a", "File ", "1", "0", "let ", "param ", "for ", " in ", "if ",
    "else ", "not ", "import ", " as ", "get sh ", "file(", "key ", "type ", "waive ", "list",
];

fn survives(source: &str) {
    for error in
        [parse(source).errors, parse_template(source).errors, parse_parameter_file(source).errors].concat()
    {
        let spans = [
            Some(error.span),
            error.fix.as_ref().map(|fix| fix.span),
            error.related.as_ref().map(|related| related.0),
        ];
        assert!(spans.into_iter().flatten().all(|span| source.get(span.range()).is_some()), "{error:?}");
        assert!(!error.message.contains("nested too deeply"), "the grammar failed on {source:?}");
    }
    // It panics on an `Error` node that no error accounts for.
    if let Ok(formatted) = dscc_dsl::format(source) {
        assert_eq!(dscc_dsl::format(&formatted).as_ref(), Ok(&formatted));
    }
}

proptest! {
    #![proptest_config(dscc_testkit::seeded(1000))]

    #[test]
    fn any_run_of_tokens_gives_a_tree(start in prop::sample::select(&["", "a = ", "a: ", "a = \"\"\"\n"][..]), tokens in prop::collection::vec(prop::sample::select(TOKENS), 0..12)) {
        survives(&(start.to_owned() + &tokens.concat()));
    }

    #[test]
    fn any_edit_of_an_item_gives_a_tree(
        item in prop::sample::select(EVERYTHING.split("\n\n").chain(MISTAKES.iter().copied()).collect::<Vec<_>>()),
        at in any::<prop::sample::Index>(),
        removed in 0..4usize,
        inserted in prop::sample::select(TOKENS),
    ) {
        let start = item.floor_char_boundary(at.index(item.len()));
        survives(&[&item[..start], inserted, &item[item.ceil_char_boundary(start + removed)..]].concat());
    }
}
