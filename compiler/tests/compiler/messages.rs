//! Whole messages, as people read them.

use dscc_testkit::snapshots;

use crate::support::{Source, source};

#[track_caller]
fn show(name: &str, project: Source) {
    snapshots("diagnostics").bind(|| insta::assert_snapshot!(name, project.compile().render(false)));
}

#[test]
fn independent_errors_come_in_one_run() {
    let main = r#"param env: "dev" | "prod" = "dev"

configuration Web {
  platform = "linux"
  version  = "1.0"

  File motd { path = "/etc/motd", mode = 644, onwer = "root" }
  File issue { path = "etc/issue", state = "abesnt" }
  Directory logs { mode = "0750" }
  Link current { path = "/srv/current", target = "/srv/${evn}" }
  File broken { path = "/etc/broken", content = }

  File first { path = "/run/first", depends_on = [second] }
  File second { path = "/run/second", depends_on = [first] }
  File one { path = "/etc/app.conf", content = "a = 1\n" }
  Line other { path = "/etc/app.conf", line = "b = 2" }
}
"#;
    show("independent_errors", source(main));
}

#[test]
fn habits_from_other_tools() {
    let main = r#"param name: string = "a"

configuration Web {
  platform = "linux"
  version  = "1.0.0"

  File motd {
    path: string
  }
  File a { path = var.name, ensure = "present", count = length([1]) }
  Service b { name = nginx, running = True, DependsOn = "[File]motd" }
  lineinfile c { path = "/c" }
  Node localhost { File d { path = "/d" } }
  File e { path = "/e", content = "cd ${HOME}", state = present }
  for user in ["ann"] { File f { path = "/${user}" } }
}
"#;
    show("habits", source(main));
}

#[test]
fn the_chain_that_made_a_value_late() {
    let main = r#"import "lib/site.dsc" as lib

let host = lower(fact.hostname)

configuration Web {
  platform = "linux"
  version  = "1.0.0"

  lib.Site site { name = "www-${host}" }
}
"#;
    let library = r#"component Site {
  name: string

  let source = "files/${name}.conf"
  File conf { path = "/etc/site.conf", content = file(source) }
}
"#;
    show("late_chain", source(main).file("lib/site.dsc", library));
}

#[test]
fn a_conflict_with_a_component() {
    let main = r#"import "ssh.dsc" as ssh

configuration Web {
  platform = "linux"
  version  = "1.0.0"

  ssh.Strict sshd {}
  SshdConfig passwords { key = "PasswordAuthentication", value = "yes" }
}
"#;
    let library = "component Strict {\n  SshdConfig keys_only { key = \"PasswordAuthentication\", value = \"no\" }\n}\n";
    show("conflict", source(main).file("ssh.dsc", library));
}

#[test]
fn json_counts_characters_whatever_the_line_ends() {
    let compilation = source("\u{feff}let port = 1\r\nlet a = [\"é\", prot]\r\n").param("x", "1").compile();
    snapshots("diagnostics").bind(|| insta::assert_json_snapshot!("json", compilation.to_json()));
}

#[test]
fn applying_a_fix_removes_its_error() {
    for text in [
        "let m: mode = 644",
        "let port = 1\nlet b = prot",
        "let e: \"dev\" | \"prod\" = \"prd\"",
        "let a = length([1])",
        "let a = \"${HOME}\"",
        "let t: string = file(\"main.dsc\")",
        "component C { for n in [\"/a\"] { File f { path = n } } }",
        "component C { File f { pth = \"/a\" } }",
        "Component C {}",
    ] {
        let fix = source(text).compile().diagnostics.remove(0).fix.expect(text);
        let mut fixed = text.to_owned();
        fixed.replace_range(fix.location.span.range(), &fix.replacement);
        source(&fixed).reports("", "");
    }
}
