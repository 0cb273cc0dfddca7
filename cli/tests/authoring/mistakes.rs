//! What newcomers type first, and what they are told.

use std::fmt::Write;

use crate::{configuration, project};

/// Each stands inside a configuration.
const INSIDE: &[(&str, &str)] = &[
    ("a mode as a number", "File motd { path = \"/etc/motd\", mode = 644 }"),
    ("a mode in octal", "File motd { path = \"/etc/motd\", mode = 0644 }"),
    ("a missing brace", "File motd {\n  path = \"/etc/motd\"\n\nFile issue { path = \"/etc/issue\" }"),
    ("a missing comma", "File motd { path = \"/etc/motd\" mode = \"0644\" }"),
    ("quotes that do not match", "File motd { path = \"/etc/motd' }"),
    ("quotes from a word processor", "File motd { path = “/etc/motd” }"),
    ("a path without quotes", "File motd { path = /etc/motd }"),
    ("a word without quotes", "File motd { path = \"/etc/motd\", state = absent }"),
    ("a misspelt property", "File motd { path = \"/etc/motd\", contents = \"Welcome\" }"),
    ("a type in lower case", "file motd { path = \"/etc/motd\" }"),
    ("a resource with no name", "File { path = \"/etc/motd\" }"),
    ("a hyphen in a name", "File my-motd { path = \"/etc/motd\" }"),
    ("a string for a list", "Package git { names = \"git\" }"),
    (
        "a shell variable in a string",
        "File profile { path = \"/etc/profile.d/a.sh\", content = \"cd ${HOME}\" }",
    ),
    ("Terraform: a resource block", "resource \"file\" \"motd\" {\n  path = \"/etc/motd\"\n}"),
    ("Terraform: a variable", "let folder = \"/etc\"\nFile motd { path = \"${var.folder}/motd\" }"),
    (
        "Terraform: a heredoc",
        "File motd {\n  path    = \"/etc/motd\"\n  content = <<-EOT\n    Authorised use only.\n    EOT\n}",
    ),
    (
        "Terraform: a reference with its type",
        "Directory etc { path = \"/etc\" }\nFile motd { path = \"/etc/motd\", depends_on = [Directory.etc] }",
    ),
    ("Terraform: for_each", "File motd { for_each = [\"a\"], path = \"/etc/motd\" }"),
    ("YAML: a colon", "File motd {\n  path: \"/etc/motd\"\n}"),
    ("YAML: a comment", "# The message of the day\nFile motd { path = \"/etc/motd\" }"),
    ("YAML: yes", "Service ssh { name = \"ssh\", running = yes }"),
    ("YAML: a list", "Package tools {\n  names:\n    - git\n    - vim\n}"),
    ("PowerShell: $true", "Service ssh { name = \"ssh\", running = $true }"),
    ("PowerShell: an array", "Package tools { names = @(\"git\", \"vim\") }"),
    ("PowerShell: semicolons", "File motd { path = \"/etc/motd\"; mode = \"0644\" }"),
    ("PowerShell: Ensure", "File motd { path = \"/etc/motd\", Ensure = \"Present\" }"),
    (
        "PowerShell: a comparison",
        "if fact.os.family -eq \"debian\" {\n  File motd { path = \"/etc/motd\" }\n}",
    ),
    ("PowerShell: a Node block", "Node localhost {\n  File motd { path = \"/etc/motd\" }\n}"),
    (
        "a backslash in double quotes",
        "Line port { path = \"/etc/app\", line = \"port 22\", match = \"^port\\s\" }",
    ),
    ("Puppet: an arrow", "File motd { path => \"/etc/motd\" }"),
];

const WHOLE_FILES: &[(&str, &str)] = &[
    ("a resource outside a configuration", "File motd { path = \"/etc/motd\" }\n"),
    ("no platform or version", "configuration Example {\n  File motd { path = \"/etc/motd\" }\n}\n"),
    ("PowerShell: Configuration", "Configuration Example {\n  File motd { path = \"/etc/motd\" }\n}\n"),
    (
        "Ansible: a playbook",
        "---\n- hosts: all\n  tasks:\n    - name: Install git\n      apt:\n        name: git\n",
    ),
];

#[test]
fn each_first_mistake_is_told_how_to_fix_it() {
    let inside = INSIDE.iter().map(|(title, body)| (title, configuration(body)));
    let mut report = String::new();
    let mut unhelped = vec![];
    for (title, source) in
        inside.chain(WHOLE_FILES.iter().map(|(title, source)| (title, (*source).to_owned())))
    {
        let ran = project(&[("main.dsc", &source)]).run(&["check"]);
        assert_eq!(ran.exit, 1, "{title}");
        if !ran.stderr.contains("help: ") {
            unhelped.push(title);
        }
        writeln!(report, "# {title}\n\n{}", ran.stderr).unwrap();
    }
    dscc_testkit::snapshots("authoring").bind(|| insta::assert_snapshot!("first_mistakes", report));
    assert!(unhelped.is_empty(), "{unhelped:?}");
}
