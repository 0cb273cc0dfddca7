use std::fs;

use dscc_compiler::Code;
use proptest::prelude::*;

use crate::project;

#[test]
fn a_new_project_is_formatted_and_builds_without_warnings() {
    for platform in ["linux", "windows"] {
        let project = project(&[]);
        project.run(&["init", "new/site", "--platform", platform]).exits(0).says("cd new/site");
        project.run(&["fmt", "--check"]).exits(0);
        assert!(!project.run(&["build", "new/site"]).exits(0).stderr.contains("warning"));
        assert!(project.path("new/site/dist/Baseline.zip").is_file());
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_windows_project_converges_under_powershell() {
    let Some(pwsh) = dscc_testkit::tool("pwsh") else { return };
    let project = project(&[]);
    project.run(&["init", "--platform", "windows"]).exits(0);
    // `pwsh` bodies work on either platform, but a configuration runs only on its own.
    project.write("main.dsc", project.read("main.dsc").replace("\"windows\"", "\"linux\""));
    for (verb, exit) in [("test", 3), ("apply", 0), ("test", 0)] {
        project
            .outcome(project.command(&[verb]).env("DSCC_PWSH", &pwsh).env("ProgramData", project.folder()))
            .exits(exit);
    }
    assert_eq!(project.read("dscc-hello.txt"), "Authorised use only.");
}

#[test]
fn init_overwrites_nothing() {
    let project = project(&[(".gitignore", "mine\n")]);
    project.run(&["init"]).exits(0);
    project.write("main.dsc", "// mine\n");
    project.run(&["init"]).exits(1).says("main.dsc already exists");
    assert_eq!([project.read(".gitignore"), project.read("main.dsc")], ["mine\n", "// mine\n"]);
}

#[test]
fn fmt_checks_shows_and_rewrites() {
    let project =
        project(&[("a.dsc", "let a=1"), ("lib/b.dsc", "let b = 2\r\n"), (".cache/c.dsc", "let c=3")]);
    assert_eq!(project.run(&["fmt", "--check"]).exits(3).stdout, "a.dsc\n");
    project.run(&["fmt", "--diff", "a.dsc"]).exits(3).says("+let a = 1\n");
    assert_eq!(project.read("a.dsc"), "let a=1");

    assert_eq!(project.run(&["fmt"]).exits(0).stdout, "a.dsc\n");
    assert_eq!(project.run(&["fmt", "--check"]).exits(0).stdout, "");
    assert_eq!([project.read("a.dsc"), project.read(".cache/c.dsc")], ["let a = 1\n", "let c=3"]);
}

#[test]
fn fmt_reads_standard_input_as_windows_saves_it() {
    let project = project(&[]);
    project
        .write("input", Vec::from_iter("\u{feff}let a=\"é\"\r\n".encode_utf16().flat_map(u16::to_le_bytes)));
    let input = fs::File::open(project.path("input")).unwrap();
    assert_eq!(
        project.outcome(project.command(&["fmt", "-"]).stdin(input)).exits(0).stdout,
        "let a = \"é\"\r\n"
    );
}

#[test]
fn fmt_leaves_what_it_cannot_read_and_goes_on() {
    project(&[]).run(&["fmt"]).exits(1).says("no .dsc file");
    let project = project(&[("a.dsc", "let a=["), ("c.dsc", "let c=3")]);
    project.write("b.dsc", b"// caf\xe9");
    assert_eq!(project.run(&["fmt"]).exits(1).says("a.dsc:1:7").says("save it as UTF-8").stdout, "c.dsc\n");
    assert_eq!(project.read("a.dsc"), "let a=[");
    project.run(&["fmt", "gone.dsc"]).exits(1).says("cannot read gone.dsc");
}

#[cfg(target_os = "linux")]
#[test]
fn fmt_keeps_a_link_and_a_mode() {
    let script = "chmod 640 real; ln -s real link.dsc; \"$DSCC\" fmt link.dsc; readlink link.dsc; stat -c %a real; cat real";
    assert_eq!(project(&[("real", "let a=1")]).sh(script), "link.dsc\nreal\n640\nlet a = 1\n");
}

#[test]
fn every_code_and_type_is_explained() {
    let project = project(&[]);
    let list = project.run(&["explain"]).exits(0).stdout;
    let codes = Code::ALL.iter().map(|code| (code.id(), code.title()));
    for (topic, summary) in codes.chain(dscc_resources::all().iter().map(|ty| (ty.name, ty.summary))) {
        let page = project.run(&["explain", &topic.to_lowercase()]).exits(0).stdout;
        assert!(!page.contains(".md)") && !page.contains("\n**"), "{topic} shows Markdown:\n{page}");
        assert!(list.contains(summary) && page.starts_with(topic), "{topic}");
    }
    let shown = ["Link", "E0401", "Fiel"].map(|topic| project.run(&["explain", topic]).to_string());
    dscc_testkit::snapshots("authoring").bind(|| insta::assert_snapshot!("explain", shown.join("\n")));
}

/// `~` is any space, and `;` any separator. Documentation and a script's bytes both end up in the package.
const UNTIDY: &str = "resource Marker~{~key name:~string;get sh '''\n\t\tcat <<E\n\t\t  name=$DSC_NAME \n\n\t\tE\n\t\t'''~}
configuration C~{~platform=~'linux';version=~\"1.0.0\";/// The greeting.  \n policy param p:string=~'a'~+~'b';
for n in~[~'x';'y'~]~{~Marker m[~n~]~{~name=~n~}~};
if~1<2~&&~true~{~///Its title\nFile f{path='/f';content=~\"\"\"\n     ${ p }\\t\n      \n\n       z\n     \"\"\"~}~}~else~{~}~}";

fn package_hash(source: &str) -> String {
    let project = project(&[("main.dsc", source)]);
    project.run(&["build"]).exits(0);
    dscc_model::text::sha256(&fs::read(project.path("dist/C.zip")).unwrap())
}

proptest! {
    #![proptest_config(dscc_testkit::seeded(24))]

    #[test]
    fn formatting_leaves_the_package_hash_the_same(choices in prop::collection::vec(0..6usize, UNTIDY.len())) {
        let expand = |(c, choice): (char, &usize)| match c {
            '~' => [" ", "\t ", "\n", "\r\n\r\n", " // a\n", "\n/// b\n"][*choice].to_owned(),
            ';' => [",", " , ", "\n", ",\r\n\n", " // c\n", ", /// d\n"][*choice].to_owned(),
            _ => c.to_string(),
        };
        let source: String = UNTIDY.chars().zip(&choices).map(expand).collect();
        prop_assert_eq!(package_hash(&dscc_dsl::format(&source).unwrap()), package_hash(&source));
    }
}

#[cfg(unix)]
#[test]
fn what_the_disk_cannot_give_is_named() {
    let project = project(&[]);
    project.write("main.dsc", "let a = tree(\"site\")\nlet b = file(\"site\")\nlet c = file(\"huge\")");
    std::fs::create_dir(project.path("site")).unwrap();
    std::os::unix::fs::symlink("..", project.path("site/up")).unwrap();
    std::fs::File::create(project.path("huge")).unwrap().set_len(1 << 40).unwrap();
    let errors = project.run(&["check"]).exits(1).stderr;
    for phrase in ["it is a link", "it is a folder", "larger than the limit of 128 MiB"] {
        assert!(errors.contains(phrase), "{errors}");
    }
}

#[test]
fn a_trial_run_is_pointed_to_its_command() {
    for option in ["--check", "--dry-run"] {
        project(&[]).run(&["apply", option]).exits(2).says("run `dscc test --diff`");
    }
    project(&[]).run(&["deploy", "--dry-run"]).exits(2).says("run `dscc plan`");
}

#[test]
fn a_waiver_that_has_ended_draws_a_warning() {
    let check = |day: &str| {
        let body = format!("File f {{ path = \"/f\" }}\nwaive f {{ reason = \"r\", until = \"{day}\" }}");
        project(&[("main.dsc", &crate::configuration(&body))]).run(&["check"]).exits(0)
    };
    check("2020-06-30").says("this waiver ended on 2020-06-30").says("main.dsc:6:");
    assert!(!check("2999-06-30").stderr.contains("warning"));
}
