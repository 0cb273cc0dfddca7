//! Shapes of project that invite quadratic work, each at one size and at ten times that.

use std::fs;

use dscc_bench::{Cost, measure};
use dscc_testkit::project::Project;

type Shape = fn(Project, usize) -> Project;

pub fn run(dscc: &str) {
    println!("| Shape | Size | `build` | `test`, zip | First `apply` |\n|---|--:|--:|--:|--:|");
    let shapes: [(&str, usize, Shape); 13] = [
        ("`Line`s with `match` on one file", 300, lines),
        ("The same with loose patterns", 300, loose_lines),
        ("`Setting`s on one file", 300, settings),
        ("`Block`s on one file", 300, blocks),
        ("A `File` and the `Line`s that it holds", 300, file_with_lines),
        ("Purged `Directory`s", 300, purged_folders),
        ("Uses of `x in list`", 1000, searches),
        ("Megabytes in one file", 5, large_file),
        ("Files in a tree", 500, tree),
        ("A chain of `depends_on`", 1000, chain),
        ("Items of a late `for`", 500, late_for),
        ("Nested components", 5, components),
        ("Assignments", 20, assignments),
    ];
    for (name, size, shape) in shapes {
        for size in [size, size * 10] {
            let [build, test, apply] = costs(&shape(Project::new(dscc), size));
            println!("| {name} | {size} | {build} | {test} | {apply} |");
        }
    }
}

fn costs(project: &Project) -> [Cost; 3] {
    let build = crate::build(project, &[]);
    let apply = measure(&mut project.command(&["apply", "dist/Case.zip"]), || {
        let _ = fs::remove_dir_all(project.path("out"));
        project.sh("sync --file-system .");
    });
    [build, measure(&mut project.command(&["test", "dist/Case.zip"]), || ()), apply]
}

fn each(size: usize, line: impl Fn(usize) -> String) -> String {
    (1..=size).map(|n| line(n) + "\n").collect()
}

fn lines(project: Project, size: usize) -> Project {
    let line =
        |n| format!(r#"Line l{n} {{ path = "$DIR/out/conf", line = "key{n} = on", match = '^key{n}\s*=' }}"#);
    project.configuration("", &each(size, line))
}

fn loose_lines(project: Project, size: usize) -> Project {
    let line = |n| {
        format!(r#"Line l{n} {{ path = "$DIR/out/conf", line = "key{n} = on", match = '#?\s*key{n}\s*=' }}"#)
    };
    project.configuration("", &each(size, line))
}

fn settings(project: Project, size: usize) -> Project {
    let setting = |n| {
        let place = format!(r#"path = "$DIR/out/conf", format = "ini", section = "s{}""#, n / 20);
        format!(r#"Setting s{n} {{ {place}, key = "key{n}", value = {n} }}"#)
    };
    project.configuration("", &each(size, setting))
}

fn blocks(project: Project, size: usize) -> Project {
    let block =
        |n| format!(r#"Block b{n} {{ path = "$DIR/out/conf", name = "b{n}", content = "a{n}\nb{n}" }}"#);
    project.configuration("", &each(size, block))
}

fn file_with_lines(project: Project, size: usize) -> Project {
    project.write("conf", each(size, |n| format!("key{n} = on")));
    let line = |n| format!(r#"Line l{n} {{ path = "$DIR/out/conf", line = "key{n} = on" }}"#);
    let file = "File whole { path = \"$DIR/out/conf\", content = file(\"conf\") }\n";
    project.configuration("", &(file.to_owned() + &each(size, line)))
}

fn purged_folders(project: Project, size: usize) -> Project {
    let folder = |n| format!(r#"Directory d{n} {{ path = "$DIR/out/{n}", purge = true }}"#);
    let file = |n| format!(r#"File f{n} {{ path = "$DIR/out/{n}/kept" }}"#);
    project.configuration("", &(each(size, folder) + &each(size, file)))
}

fn searches(project: Project, size: usize) -> Project {
    let list = format!(r#"let even = [for n in range(0, {size}): "name${{2 * n}}"]"#);
    let file = r#"if "name${n}" in even { File f[n] { path = "$DIR/out/${n}" } }"#;
    project.configuration(&list, &format!("for n in range(0, {size}) {{ {file} }}"))
}

fn large_file(project: Project, megabytes: usize) -> Project {
    project.sh(&format!("head -c {} /dev/urandom | base64 > large", megabytes * 740_000));
    project.configuration("", r#"File large { path = "$DIR/out/large", content = file("large") }"#)
}

fn tree(project: Project, size: usize) -> Project {
    (0..size).for_each(|n| {
        project.write(&format!("site/{}/{n}.html", n / 50), format!("<p>{n}</p>\n").repeat(100))
    });
    project.configuration("", r#"Directory site { path = "$DIR/out", source = tree("site"), purge = true }"#)
}

fn chain(project: Project, size: usize) -> Project {
    // Written last first, so that all of it must be reordered.
    let link = |n| format!(r#"File f{n} {{ path = "$DIR/out/{n}", depends_on = [f{}] }}"#, n + 1);
    project.configuration(
        "",
        &(each(size, link) + &format!(r#"Directory f{} {{ path = "$DIR/out" }}"#, size + 1)),
    )
}

fn late_for(project: Project, size: usize) -> Project {
    (0..size).for_each(|n| project.write(&format!("homes/{n}"), ""));
    project.configuration(
        "",
        r#"for home in fact.glob("$DIR/homes/*") { File mark[home] { path = "$DIR/out${home}" } }"#,
    )
}

fn components(project: Project, depth: usize) -> Project {
    let files = |n| each(10, |m| format!(r#"File f{m} {{ path = "${{base}}/{n}-{m}" }}"#));
    let level =
        |n| format!("component C{n} {{\nbase: path\n{}C{} inner {{ base = base }}\n}}", files(n), n - 1);
    let types = each(depth, level) + "component C0 {\nbase: path\nDirectory last { path = base }\n}";
    project.configuration(&types, &format!(r#"C{depth} outer {{ base = "$DIR/out" }}"#))
}

fn assignments(project: Project, size: usize) -> Project {
    let scope = "/subscriptions/00000000-0000-0000-0000-000000000000";
    let blocks = format!(
        r#"azure {{
          project = "bench", scope = "{scope}", location = "uksouth"
          storage_account = "{scope}/resourceGroups/ops/providers/Microsoft.Storage/storageAccounts/bench"
        }}
        for n in range(0, {size}) {{
          assignment ring[n] {{ configuration = Case, scope = "{scope}/resourceGroups/g${{n}}", mode = "auto_correct" }}
        }}"#
    );
    project.configuration(&blocks, &each(100, |n| format!(r#"File f{n} {{ path = "$DIR/out/{n}" }}"#)))
}
