//! `dscc render`, `check --facts` and `diff`, which need no machine.

use dscc_testkit::project::Project;
use pulldown_cmark::{Event, Parser, Tag};
use serde_json::json;

use crate::{DSCC, project, snapshot};

const WEB: &str = r#"
resource Note {
  key name: string
  test sh 'true'
}

configuration Web {
  platform = "linux"
  version  = "1.0.0"

  policy param port: int = 80

  /// The web server
  Package server { names = [{ debian = "apache2", redhat = "httpd" }[fact.os.family]] }
  File site {
    path    = "/etc/site.conf"
    mode    = "0644"
    content = """
      name ${fact.hostname}
      listen ${port}
      a
      b
      c
      token ${secret.file("/etc/token")}
      """
  }
  for user in fact.users {
    Directory home[user.name] { path = user.home, mode = "0750" }
  }
  File old { path = "/etc/old", content = "gone\n" }
  Note note { name = "n" }
  Service web { name = "apache2", running = true, restart_on = [site] }
}
"#;

fn with_facts(project: Project) -> Project {
    for family in ["debian", "redhat", "suse"] {
        let users = json!([{ "name": "ann", "home": "/home/ann" }, { "name": "bob", "home": "/home/bob" }]);
        let facts = json!({ "os": { "family": family }, "hostname": "web1", "users": users });
        project.write(family, json!({ "format": 1, "platform": "linux", "facts": facts }).to_string());
    }
    project
}

fn web() -> Project {
    let edited = WEB
        .replace("1.0.0", "1.1.0")
        .replace("0644", "0600")
        .replace("      b\n", "      B\n")
        .replace("'true'", "'false'")
        .replace("\"httpd\"", "\"nginx\"")
        .replace(
            "File old { path = \"/etc/old\", content = \"gone\\n\" }",
            "File new { path = \"/etc/new\" }",
        );
    with_facts(Project::new(DSCC).source("main.dsc", WEB).source("new/main.dsc", &edited))
}

#[test]
fn render_shows_what_the_machine_gets_from_a_project_or_its_package() {
    let web = web();
    let rendered = web.run(&["render", "--facts", "redhat", "--param", "port=8080"]).exits(0);
    snapshot("render", &rendered);
    web.run(&["build"]).exits(0);
    assert_eq!(
        web.run(&["render", "dist/Web.zip", "--facts", "redhat", "--param", "port=8080"]).stdout,
        rendered.stdout
    );
    web.run(&["render", "--facts", "suse"]).exits(1).says("the map has no key \"suse\"");
    web.run(&["render", "--param", "prot=1"]).exits(1).says("no such parameter");
    web.run(&["render"]).exits(0).says("for user in fact.users");
}

#[test]
fn a_preview_shows_the_waiver_that_holds_and_why_a_rule_only_audits() {
    let project = with_facts(project(
        r#"for user in fact.users {
             Directory home[user.name] { path = user.home, audit_only = "Ask first" }
           }
           waive home["bob"] { reason = "Shared" }
           Package server { names = [{ debian = "apache2" }[fact.os.family]] }
           waive server { reason = "Later" }"#,
    ));
    let rendered = project.run(&["render", "--facts", "suse"]).exits(0).says("(audit_only) = \"Ask first\"");
    assert_eq!(rendered.stdout.matches("Shared").count(), 1, "{rendered}");
    rendered.says("(waived) = \"Shared\"");
    project.run(&["render"]).says("== \"bob\", waived: Shared");
    let checked = project.run(&["check", "--facts", "suse"]).exits(0);
    assert!(!checked.to_string().contains("only in part"), "{checked}");
}

#[test]
fn a_table_that_lacks_a_distribution_fails_the_check() {
    let web = web();
    web.run(&["check", "--facts", "debian", "redhat"]).exits(0);
    snapshot("check_facts", &web.run(&["check", "--facts", "debian", "suse"]).exits(1));
    assert_eq!(web.run(&["check", "--format", "json", "--facts", "suse"]).exits(1).json()["ok"], false);
}

#[test]
fn an_error_is_found_wherever_the_machine_would_meet_it() {
    let table = r#"{ debian = "4" }[fact.os.family]"#;
    for resource in [
        format!(r#"File a {{ path = "/a", content = "${{secret.file("/s")}} ${{{table}}}" }}"#),
        format!(
            r#"File a {{ path = "/a", content = join([for u in fact.users: secret.file(u.home) + {table}], "") }}"#
        ),
        format!(
            r#"SshdConfig a {{ key = "MaxAuthTries", value = 4, accept = int(actual) <= int({table}) }}"#
        ),
        format!("if {table} == \"4\" {{\nFile a {{ path = \"/a\" }}\n}}"),
    ] {
        let project = with_facts(project(&resource));
        project.run(&["check", "--facts", "debian"]).exits(0);
        project.run(&["check", "--facts", "suse"]).exits(1).says("no key \"suse\"");
    }
}

#[test]
fn late_values_that_conflict_fail_the_check() {
    let project = with_facts(project(
        r#"Directory shared { path = "/home/bob", mode = "0755" }
           if fact.os.family == "suse" {
             for user in fact.users {
               Directory home[user.name] { path = user.home, mode = "0750" }
             }
           }"#,
    ));
    project.run(&["check", "--facts", "debian"]).exits(0);
    project.run(&["check", "--facts", "suse"]).exits(1).says("E0705").says("`home[bob]` would fail");
}

#[test]
fn a_file_of_facts_is_read_as_it_was_saved_or_refused_with_its_cause() {
    let web = web();
    let good = web.read("debian");
    let utf16 = format!("\u{feff}{good}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let by_hand = format!("// From the vendor's image\n{}", good.replace('}', ",}"));
    for bytes in [format!("\u{feff}{good}").into_bytes(), utf16, by_hand.into_bytes()] {
        web.write("saved", bytes);
        web.run(&["check", "--facts", "saved"]).exits(0);
    }
    for (text, cause) in [
        (good.replace("\"hostname\":\"web1\",", ""), "saved lacks it; run `dscc facts` again"),
        (good.replace("\"family\"", "\"id\""), "saved lacks `family`"),
        (good.replace("\"web1\"", "{\"<unknown>\":\"no name\"}"), "fact.hostname is not known: no name"),
        (good.replace("\"hostname\"", "\"hostnmae\""), "did you mean `hostname`"),
        (good.replace("\"hostname\"", "\"os\""), "line 1: `os` is given twice"),
        (good.replace("\"web1\"", "1"), "`hostname` is wrong: expected string"),
        (good.replace("\"format\":1", "\"format\":2"), "needs a newer dscc"),
        (good.replace("linux", "windows"), "from a Windows machine"),
        ("[".repeat(100_000), "nesting depth"),
        (" ".repeat(33 << 20), "limit of 32 MiB"),
    ] {
        web.write("saved", text);
        web.run(&["check", "--facts", "saved"]).exits(1).says(cause);
    }
    web.run(&["check", "--facts", "debian", "new"]).exits(1).says("name it before --facts");
}

#[test]
fn diff_shows_the_same_for_projects_and_for_packages() {
    let web = web();
    let differences = web.run(&["diff", ".", "new"]).exits(3);
    snapshot("diff", &differences);
    web.sh("$DSCC build; $DSCC build new");
    assert_eq!(web.run(&["diff", "dist/Web.zip", "new/dist/Web.zip"]).exits(3).stdout, differences.stdout);
    web.run(&["diff", "dist/Web.zip", "."]).exits(0).says("No differences.");
    assert!(!web.run(&["diff", ".", "new", "--facts", "debian"]).exits(3).stdout.contains("Package"));
    web.run(&["diff", ".", "new", "--facts", "redhat"]).says("+     names = [\"nginx\"]");
}

#[test]
fn diff_compares_the_azure_blocks_or_says_that_it_did_not() {
    let fleet = Project::new(DSCC);
    let example = dscc_testkit::example("fleet");
    fleet.sh(&format!("cp -r '{0}' old; cp -r '{0}' new", example.display()));
    fleet.sh("sed -i s/apply_once/auto_correct/ new/main.dsc");
    for format in ["text", "markdown"] {
        fleet.run(&["diff", "old", "new", "--format", format]).says("The Azure blocks were not compared");
    }
    let given = ["diff", "old", "new", "--params", "old/example.params.json", "--param", "banner=Hello"];
    fleet.run(&given).exits(3).says("+     mode = \"auto_correct\"");
}

#[test]
fn a_late_template_keeps_its_lines() {
    let template = "users\n${for user in fact.users}\n${if user.name == \"ann\"}\nadmin ${user.name}\n${else}\n\
                    guest ${user.name} ${secret.file(user.home)}\n${end}\n${end}\n";
    let source = r#"File users { path = "/users", content = template("users.txt", {}) }"#;
    let old = with_facts(project(source).source("users.txt", template));
    let new = project(source).source("users.txt", &template.replace("admin", "owner"));
    snapshot("diff_template", &old.outcome(old.command(&["diff", "."]).arg(new.folder())));
    old.run(&["render", "--facts", "suse"])
        .says("| admin ann\n      | guest bob ${secret.file(\"/home/bob\")}\n");
}

#[test]
fn diff_misses_nothing_that_is_hard_to_see() {
    let (a, b) = (r#"File a { path = "/a", content = "x\n" }"#, r#"File b { path = "/b" }"#);
    let url = r#"File u { path = "/u", content = "https://me:hunter1@example.com/" }"#;
    let old = project(&format!("{a}\n{b}\n{url}"));
    for (new, shown) in [
        (format!("{b}\n{a}\n{url}"), "another place in the order"),
        (format!("{}\n{b}\n{url}", a.replace("x\\n", "x\\r\\n")), "+       | x\\r"),
        (
            format!("{}\n{b}\n{url}", a.replace("x\\n", "x\\n\\u{202e}y")),
            "| \\u{202e}y\n+       (no line end)",
        ),
        (format!("{a}\n{b}\n{url}\nwaive b {{ reason = \"later\" }}"), "(waived) = \"later\""),
        (format!("{a}\n{b}\n{}", url.replace("hunter1", "hunter2")), "a credential in it changed"),
    ] {
        let new = project(&new);
        let differences = old.outcome(old.command(&["diff", "."]).arg(new.folder())).exits(3).says(shown);
        assert!(!differences.stdout.contains("hunter"), "{differences}");
    }
}

#[test]
fn in_markdown_what_users_wrote_stays_text_and_fits_a_comment() {
    let old = project(r#"File a { path = "/a" }"#);
    let new = project(
        r#"File large { path = "/large", content = join([for n in range(0, 50000): "line ${n}"], "\n") }
           /// </details> **@all**
           File a["```<b>"] { path = "/a", content = "```\n````\n<script>x</script>\r# [link](https://example.com)\n" }"#,
    );
    let markdown =
        old.outcome(old.command(&["diff", "--format", "markdown", "."]).arg(new.folder())).exits(3).stdout;
    assert!(markdown.len() < 65_536);
    let (mut prose, mut code, mut is_in_code) = (String::new(), String::new(), false);
    for event in Parser::new(&markdown) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_in_code = true,
            Event::End(_) => is_in_code = false,
            Event::Text(text) if is_in_code => code += &text,
            Event::Text(text) | Event::Code(text) => prose += &text,
            Event::Start(Tag::Paragraph | Tag::Strong | Tag::Heading { .. }) => {}
            other => panic!("{other:?} in {markdown}"),
        }
    }
    assert!(
        code.contains("<script>x</script>") && code.contains("**@all**") && code.contains("lines not shown")
    );
    assert!(prose.starts_with("2 added, 0 changed, 1 removed.Configuration CaseThis leaves out"), "{prose}");
}
