//! Past each limit of docs/limits.md, the refusal names the limit and comes within bounded memory and time.

use std::fs::File;
use std::process::Command;

use dscc_testkit::project::Project;

use crate::{DSCC, project};

/// Runs with 2 GiB of address space and two minutes of CPU; going past either ends in a signal.
#[track_caller]
fn refuses(project: &Project, arguments: &str, phrase: &str) {
    let mut capped = Command::new("bash");
    capped.args(["-c", &format!("ulimit -v 2097152 -t 120 && exec \"$0\" {arguments}"), DSCC]);
    let outcome =
        project.outcome(capped.current_dir(project.folder()).env("DSCC_STATE_DIR", project.path("state")));
    assert!(outcome.stderr.len() < 20_000, "{phrase}: the message has {} bytes", outcome.stderr.len());
    outcome.exits(1).says(phrase);
}

fn source(text: &str) -> Project {
    Project::new(DSCC).source("main.dsc", text)
}

/// `pattern` for 1 to `count`, where `@` is that number and `~` the one before.
fn lines(count: usize, pattern: &str) -> String {
    (1..=count)
        .map(|n| pattern.replace('@', &n.to_string()).replace('~', &(n - 1).to_string()) + "\n")
        .collect()
}

/// A file of zeros that takes no room.
fn sparse(project: &Project, name: &str, mebibytes: u64) {
    project.write(name, "");
    File::create(project.path(name)).unwrap().set_len(mebibytes << 20).unwrap();
}

#[test]
fn large_sources() {
    let comment = |mebibytes: usize| format!("//{}", "x".repeat(mebibytes << 20));
    let large = source(&comment(8));
    refuses(&large, "check", "8 MiB");
    refuses(&large, "fmt", "8 MiB");
    refuses(&large.source("t.dsc", "let t = template(\"main.dsc\", {})"), "check t.dsc", "8 MiB");

    let several = source(&lines(5, "import \"@.dsc\" as i@"));
    (1..=5).for_each(|n| several.write(&format!("{n}.dsc"), comment(7)));
    refuses(&several, "check", "32 MiB");
}

#[test]
fn large_files() {
    let one = source("let f = file(\"large\")");
    sparse(&one, "large", 10_000);
    refuses(&one, "check", "128 MiB");
    refuses(&one, "check --params large", "128 MiB");
    refuses(&one, "fmt large", "MiB");
    std::fs::rename(one.path("large"), one.path("large.zip")).unwrap();
    refuses(&one, "test large.zip", "128 MiB");
    std::fs::rename(one.path("large.zip"), one.path("large.mof")).unwrap();
    refuses(&one, "import large.mof", "128 MiB");

    let several = source(&lines(5, "let f@ = file(\"@\")"));
    (1..=5).for_each(|n| sparse(&several, &n.to_string(), 120));
    refuses(&several, "check", "512 MiB");

    let folder = source("let f = tree(\"many\")");
    folder.sh("mkdir many && cd many && seq 0 50000 | xargs touch");
    refuses(&folder, "check", "50000");
}

#[test]
fn deep_nesting() {
    for (open, close) in [("[", "]"), ("(", ")"), ("{ a = ", " }"), ("\"${", "}\""), ("!", ""), ("1 + ", "")]
    {
        let deep = source(&format!("let v = {}1{}", open.repeat(100_000), close.repeat(100_000)));
        refuses(&deep, "check", "deep");
        refuses(&deep, "fmt", "deep");
    }
    refuses(&source(&format!("let v0 = 1\n{}", lines(40, "let v@ = [v~]"))), "check", "32 levels");
    let components = format!("component C0 {{}}\n{}", lines(2_100, "component C@ { C~ c {} }"));
    refuses(&Project::new(DSCC).configuration(&components, "C2100 c {}"), "check", "4096 bytes");
}

#[test]
fn values_that_double() {
    for (first, step, phrase) in [
        ("\"ab\"", "v~ + v~", "67108864 bytes in a string"),
        ("[1]", "v~ + v~", "1000000 items"),
        ("1", "{ a = v~, b = v~ }", "100000 parts in a type"),
        ("fact.hostname", "v~ + v~", "100000 parts in an expression"),
    ] {
        refuses(
            &source(&format!("let v0 = {first}\n{}", lines(60, &format!("let v@ = {step}")))),
            "check",
            phrase,
        );
    }
    let strings =
        format!("let v0 = \"ab\"\n{}let all = [for n in range(0, 999): v20]", lines(20, "let v@ = v~ + v~"));
    refuses(&source(&strings), "check", "134217728");
    refuses(&source(&format!("let p: regex = \"{}\"", "a".repeat(16_385))), "check", "16384 bytes");
    refuses(&source(&format!("let p: path = \"{}\"", "/a".repeat(100_000))), "check", "4095 bytes");
}

#[test]
fn loops_that_run_away() {
    refuses(&source("let v = range(0, 9000000000000)"), "check", "1000000 items");
    refuses(&source("let v = [for n in range(0, 999): len(range(n, 999999))]"), "check", "20000000 steps");
    let components = format!("component C0 {{}}\n{}", lines(40, "component C@ { C~ a {}\nC~ b {} }"));
    refuses(&Project::new(DSCC).configuration(&components, "C40 c {}"), "check", "200000 instances");
    let pairs = r#"for n in range(0, 1500) {
        File a[n] { path = "/a${n}" }
        File b[n] { path = "/b${n}", depends_on = a }
    }"#;
    refuses(&project(pairs), "check", "2000000 references");
}

#[test]
fn loops_that_run_away_on_the_machine() {
    let check = r#"Check c["${a}-${b}"] { assert = true }"#;
    for (outer, inner) in [(900_000, 1), (1000, 1000)] {
        let items = |count| format!("range(0, fact.hostname == \"\" ? 0 : {count})");
        let loops = format!("for a in {} {{ for b in {} {{ {check} }} }}", items(outer), items(inner));
        refuses(&project(&loops), "test", "200000 items");
    }
}

#[test]
fn a_huge_pattern_on_a_large_file() {
    let pattern = r#""([a-z]{30}){30}[0-9]""#;
    for edit in [
        r#"Line l { line = "x", match"#,
        r#"Block b { name = "b", content = "x", insert_after"#,
        r#"Replace r { with = "x", match"#,
    ] {
        let project = project(&format!(r#"{edit} = {pattern}, path = "$DIR/f" }}"#));
        project.write("f", format!("{}\n", "a".repeat(20_000)).repeat(100));
        project.report("test").says("pattern is too large for a file of this size");
    }
}

#[test]
fn one_value_in_very_many_resources() {
    let files = r#"for n in range(0, 30000) { File f["${n}"] { path = "/${n}", content = same } }"#;
    let project = Project::new(DSCC).configuration(&format!("let same = \"{}\"", "x".repeat(4000)), files);
    refuses(&project, "check", "100 MB that a package may hold");
}

#[test]
fn junk_with_long_names() {
    let (name, near) = ("x".repeat(60_000), "y".repeat(60_000));
    refuses(&source(&format!("let {name} = {near}\n").repeat(5)), "check", "xxx…");
    refuses(
        &source(&format!("let value = 1\nlet other = [valeu, \"{name}\"]")),
        "check",
        "did you mean `value`?",
    );
}

#[test]
fn a_long_list_can_be_searched_in_each_round_of_a_loop() {
    let lists =
        "let even = [for n in range(0, 40000): 2 * n]\nlet both = [for n in range(0, 40000) if n in even: n]";
    let check = "Check c { assert = len(both) == 20000 && both[7] == 14 }";
    Project::new(DSCC).configuration(lists, check).report("test").has("c=compliant");
}

#[test]
fn a_pipe_is_no_file_of_a_project() {
    for text in [r#"let t = text("pipe")"#, r#"import "pipe" as p"#] {
        let project = source(text);
        project.sh("mkfifo pipe");
        refuses(&project, "check", "it is a pipe or a device");
    }
}

#[test]
fn large_zips() {
    let packed = project(r#"File f { path = "/f", content = file("large") }"#);
    sparse(&packed, "large", 100);
    refuses(&packed, "build", "100 MB");
    for (entries, phrase) in [
        ("[('a.mof', bytes(100_000_001))]", "100 MB"),
        ("[(str(n), '') for n in range(65_001)]", "65000"),
        ("[('a' * 1025, '')]", "1024"),
    ] {
        let open = "zipfile.ZipFile('a.zip', 'w', zipfile.ZIP_DEFLATED, compresslevel=1)";
        packed.sh(&format!(
            "python3 -c \"import zipfile\nwith {open} as z: [z.writestr(*e) for e in {entries}]\""
        ));
        refuses(&packed, "test a.zip", phrase);
    }
}

#[test]
fn large_documents() {
    let instance =
        |body: &str| format!("instance of X {{ ResourceID = \"[X]x\"; ModuleName = \"M\"; {body} }};");
    let aliases = |count, value: &str| {
        let chain = lines(count, &format!("instance of E as $e@ {{ A = {value}; }};"));
        format!("instance of E as $e0 {{}};\n{chain}{}", instance(&format!("A = $e{count};")))
    };
    for (document, phrase) in [
        (instance(&lines(1_025, "P@ = 1;")), "1024 properties"),
        (instance(&"A = instance of E { ".repeat(100_000)), "32 deep"),
        (aliases(1_000, "$e~"), "32 deep"),
        (aliases(15, "{ $e~, $e~, $e~, $e~, $e~, $e~, $e~, $e~ }"), "128 MiB"),
    ] {
        refuses(&Project::new(DSCC).source("a.mof", &document), "import a.mof", phrase);
    }
}

#[test]
fn large_modules() {
    let manifest = "@{ ModuleVersion = '1.0'; RootModule = 'M.psm1'; DscResourcesToExport = 'A' }";
    for (script, phrase) in [
        ("#".repeat((16 << 20) + 1), "16 MiB"),
        ("using module ./M.psm1\n".repeat(2_001) + "[DscResource()] class A {}", "2000"),
    ] {
        let module = source("import module \"M\" as m").source("M/M.psd1", manifest);
        refuses(&module.source("M/M.psm1", &script), "check", phrase);
    }
}

#[test]
fn large_files_on_the_machine() {
    let edited = project(r#"Line l { path = "$DIR/large", line = "a" }"#);
    sparse(&edited, "large", 10_000);
    refuses(&edited, "test", "256 MiB");
    let script = Project::new(DSCC).configuration("resource R { test sh file(\"t.sh\") }", "R r {}");
    refuses(&script.source("t.sh", &"#".repeat(128 << 10)), "test", "128 KiB");
}
