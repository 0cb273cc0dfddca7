//! A run of edits of one file is validated and written once, and each is still reported and undone by itself.

use dscc_testkit::project::Project;

use crate::project;

/// Logs each call, and refuses the word "bad".
const VALIDATE: &str = r#"validate = ["sh", "-c", "echo >> $DIR/calls; ! grep -q bad $0", "%s"]"#;

fn calls(project: &Project) -> usize {
    project.read("calls").len()
}

#[test]
fn each_type_writes_once_in_a_loop_of_the_build_or_of_the_machine() {
    let edits = [
        (r#"Line e[n] { line = "k${n}=1", match = "k${n}\\s*=", "#, "k1=1\nk0=1\nk2=1\n"),
        (r#"Setting e[n] { format = "ini", key = "k${n}", value = 1, "#, "k1=1\nk0=1\nk2=1\n"),
        (r#"Block e[n] { name = "${n}", content = "k${n}=1", "#, "k1=0\nk0=1\nk1=1\nk2=1\n"),
    ];
    for (edit, expected) in edits {
        for items in [r#"["0", "1", "2"]"#, r#"lines(fact.file("$DIR/items").content ?? "")"#] {
            let project =
                project(&format!(r#"for n in {items} {{ {edit} path = "$DIR/f", {VALIDATE} }} }}"#));
            project.sh("echo k1=0 > f; seq 0 2 > items");
            let report = project.report("apply").exits(0);
            assert_eq!(report.with_status("compliant"), "", "{edit}");
            assert_eq!((&*project.sh("grep -v dscc f"), calls(&project)), (expected, 1), "{edit}");
            assert_eq!(project.report("apply").exits(0).with_status("corrected"), "");
        }
    }
}

#[test]
fn an_edit_that_is_refused_fails_alone_and_holds_up_what_depends_on_it() {
    let line =
        |id, text, more| format!("Line {id} {{ path = \"$DIR/f\", line = \"{text}\", {VALIDATE}{more} }}\n");
    let lines =
        [line("a", "a", ""), line("b", "bad", ""), line("c", "c", ", depends_on = [b]"), line("d", "d", "")];
    let project = project(&lines.concat());
    project.report("apply").has("a=corrected b=failed c=skipped d=corrected");
    assert_eq!(project.read("f"), "a\nd\n");
}

#[test]
fn what_is_waived_left_out_or_waiting_is_not_written_with_the_others() {
    let project = project(
        r#"for n in ["a", "b", "c", "d", "e", "f"] { Line l[n] { path = "$DIR/f", line = n } }
        Line twin { path = "$DIR/f", line = "f" }
        Line blocked { path = "$DIR/f", line = "g", depends_on = [never] }
        Check never { assert = false }
        waive l["b"] { reason = "Not here" }"#,
    );
    project.run(&["apply", "--skip", "l[d]"]);
    assert_eq!(project.read("f"), "a\nc\ne\nf\n");
}

#[test]
fn edits_that_were_written_together_are_undone_one_by_one() {
    let setting = |(section, key): &(&str, &str)| {
        format!(
            r#"Setting {key} {{ path = "$DIR/f", format = "ini", section = "{section}", key = "{key}", value = 1 }}"#
        ) + "\n"
    };
    let with = |settings: &[(&str, &str)]| {
        format!(
            "removed = \"revert\"\nCheck base {{ assert = true }}\n{}",
            String::from_iter(settings.iter().map(setting))
        )
    };
    let mut settings = vec![("new", "a"), ("old", "b"), ("new", "c"), ("other", "d"), ("old", "e")];
    let mut project = project(&with(&settings));
    project.write("f", "[old]\nb=0\nz=0\n");
    project.report("apply").exits(0);
    assert_eq!(project.read("f"), "[old]\nb=1\nz=0\ne=1\n\n[new]\na=1\nc=1\n\n[other]\nd=1\n");
    for position in [2, 1, 1, 0, 0] {
        let (_, key) = settings.remove(position);
        project = project.configuration("", &with(&settings));
        project.report("apply").exits(0);
        assert!(!project.read("f").contains(&format!("{key}=1")), "{key} is still in {}", project.read("f"));
    }
    assert_eq!(project.read("f"), "[old]\nb=0\nz=0\n");
}

#[test]
fn replacements_are_written_together_unless_one_needs_an_earlier_one_s_work() {
    let with = |pairs: &[(&str, &str)]| {
        let replace = |(old, new): &(&str, &str)| {
            format!("Replace {old} {{ path = \"$DIR/f\", match = '{old}', with = '{new}', {VALIDATE} }}\n")
        };
        format!(
            "removed = \"revert\"\nCheck base {{ assert = true }}\n{}",
            String::from_iter(pairs.iter().map(replace))
        )
    };
    let pairs = [("a", "A"), ("b", "B"), ("c", "d"), ("d", "D"), ("e", "E")];
    let project = project(&with(&pairs));
    project.write("f", "a\r\nb\nc\nd\na a\ne");
    project.report("apply").exits(0);
    assert_eq!((&*project.read("f"), calls(&project)), ("A\r\nB\nD\nD\nA A\nE", 3));
    let project = project.configuration("", &with(&pairs[1..]));
    project.report("apply").exits(0);
    assert_eq!(project.read("f"), "a\r\nB\nD\nD\na a\nE");
}
