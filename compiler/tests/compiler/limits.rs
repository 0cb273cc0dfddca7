//! Large projects compile, and runaway ones are refused. None of these may overflow a test thread's stack.

use dscc_compiler::limits;

use crate::support::{json_of, linux, source};

fn lines(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (1..=count).map(|n| line(n, n - 1) + "\n").collect()
}

#[test]
fn long_chains() {
    let backwards = lines(5_000, |n, before| format!("let v{before} = v{n} + 1"));
    assert_eq!(json_of(&format!("{backwards}let v5000 = 0"), "v0"), "5000");
    source(&format!("{backwards}let v5000 = v0")).reports("E0305", "(4993 more)");

    let chain = |last| {
        format!(
            "for n in range(0, 5000) {{ File f[n] {{ path = \"/${{n}}\", depends_on = n < 4999 ? f[n + 1] : {last} }} }}"
        )
    };
    assert_eq!(linux("", &chain("null")).ids()[0], "f[4999]");
    linux("", &chain("f[0]")).reports("E0704", "(4992 more)");

    let imports = (1..=1_000).fold(source("import \"1.dsc\" as next"), |project, n| {
        project.file(
            &format!("{n}.dsc"),
            if n < 1_000 { format!("import \"{}.dsc\" as next", n + 1) } else { String::new() },
        )
    });
    imports.reports("", "");
}

#[test]
fn many_late_branches_for_one_file() {
    let branches = |more| {
        let each = r#"if fact.hostname == "h${n}" { File f[n] { path = "/f", content = "${n}" } }"#;
        linux("", &format!("for n in range(0, 5000) {{ {each} }}\n{more}"))
    };
    branches("").reports("", "");
    branches(r#"if fact.hostname == "h7" { if fact.arch == "a" { File g { path = "/f", content = "" } } }"#)
        .reports("E0705", "f[7]");
}

#[test]
fn deep_components() {
    let nested = |depth| {
        let components =
            lines(depth, |n, before| format!("component C{n} {{ if true {{ C{before} c {{}} }} }}"));
        linux(
            &format!("component C0 {{ File f {{ path = \"/f\" }} }}\n{components}"),
            &format!("C{depth} c {{}}"),
        )
    };
    assert_eq!(nested(2_000).ids()[0].len(), 4_003);
    nested(2_100).reports("E0504", "4096 bytes");
}

#[test]
fn the_deepest_source_is_checked() {
    assert_eq!(json_of("", &["1"; 120].join(" + ")), "120");
    assert_eq!(json_of("", &format!("{}1{}", "int(".repeat(58), ")".repeat(58))), "1");
    let body = format!("{}File f {{ path = \"/f\" }}{}", "if true { ".repeat(60), " }".repeat(60));
    assert_eq!(linux("", &body).ids(), ["f"]);
}

#[test]
fn whatever_doubles_is_refused() {
    for (first, step, phrase) in [
        ("\"0123456789abcdef\"", "\"${@}${@}\"", "bytes in a string"),
        ("[1]", "@ + @", "items in a list"),
        ("[1]", "[@, @]", "items in a list"),
        ("1", "{ a = @, b = @ }", "parts in a type"),
        ("1", "[@]", "32 levels"),
        ("fact.hostname", "@ + @", "parts in an expression"),
        ("fact.uid_min", "@ + 1", "levels in an expression"),
    ] {
        let steps = lines(if step == "[@, @]" { 30 } else { 60 }, |n, before| {
            format!("let v{n} = {}", step.replace('@', &format!("v{before}")))
        });
        let compilation = source(&format!("let v0 = {first}\n{steps}")).compile();
        let [only] = &compilation.diagnostics[..] else { panic!("{step}: {}", compilation.render(false)) };
        assert!(only.code.id() == "E0504" && only.message.contains(phrase), "{step}: {}", only.message);
    }
    let types = lines(60, |n, before| format!("type T{n} = {{ a: T{before}, b: T{before} }}"));
    source(&format!("type T0 = int\n{types}")).reports("E0504", "parts in a type");
    let references = lines(60, |n, before| format!("let r{n} = [r{before}, r{before}]"));
    linux(
        "",
        &format!("File r0 {{ path = \"/f\" }}\n{references}File g {{ path = \"/g\", depends_on = r60 }}"),
    )
    .reports("E0504", "steps");
}

#[test]
fn expansion_is_bounded() {
    let components =
        lines(40, |n, before| format!("component C{n} {{ C{before} a {{}}\nC{before} b {{}} }}"));
    linux(&format!("component C0 {{}}\n{components}"), "C40 c {}").reports("E0504", "200000 instances");
    source("let n = range(0, 500000)\nlet m = [for a in n: [for b in n: 0][0]]").reports("E0504", "steps");
    let many = "for n in range(0, 1500) { File a[n] { path = \"/a${n}\" }\nFile b[n] { path = \"/b${n}\", depends_on = a } }";
    linux("", many).reports("E0504", "references between resources");
}

#[test]
fn a_late_string_can_be_built_up_in_many_steps() {
    let steps = lines(200, |n, before| format!("let v{n} = v{before} + \"x\""));
    assert!(
        linux(&format!("let v0 = fact.arch\n{steps}"), "File f { path = \"/f\", content = v200 }")
            .resource("f")
            .properties
            .is_late("content")
    );
}

#[test]
fn the_deepest_late_expression_reads_back_from_a_package() {
    let deepest = (1..).map_while(|depth| {
        let steps = lines(depth, |n, before| format!("let v{n} = {{ \"${{fact.arch}}\" = v{before} }}"));
        let compilation = linux(
            &format!("let v0 = 1\n{steps}"),
            &format!("File f {{ path = \"/f\", content = json(v{depth}) }}"),
        )
        .compile();
        compilation.project?.configurations.pop()
    });
    let configuration = deepest.last().unwrap();
    let engine = dscc_package::Engine::from_deflated(&[3, 0][..], 0, 0, dscc_package::Knowledge::current());
    let package = dscc_package::write(&configuration, Some(&engine)).unwrap();
    assert_eq!(dscc_package::Package::open(package.bytes()).unwrap().configuration(), &configuration);
}

#[test]
fn there_is_an_end_to_diagnostics() {
    let compilation = source(&lines(3_000, |n, _| format!("let v{n} = missing{n}"))).compile();
    assert_eq!(compilation.diagnostics.len(), limits::DIAGNOSTICS);
}

#[test]
fn a_large_table_can_be_passed_in_every_round() {
    let table = lines(1_000, |n, _| format!("k{n} = {{ at = \"/{n}\" }}"));
    let declarations = format!(
        "let table = {{\n{table}}}\ncomponent Row {{ rows: map<{{ at: string, size: int? }}>, key: string\nFile f {{ path = rows[key].at }} }}"
    );
    assert_eq!(
        linux(&declarations, "for key in keys(table) { Row r[key] { rows = table, key = key } }").ids().len(),
        1_000
    );
}
