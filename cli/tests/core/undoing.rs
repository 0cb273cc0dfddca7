//! What has left the source: reported, and undone with `removed = "revert"`.

use std::process::Stdio;
use std::time::Duration;

use dscc_testkit::project::{Outcome, Project};

use crate::DSCC;

pub const REVERT: &str = "removed = \"revert\"\n";

/// One machine, whose files are under `m`, and a source that changes.
pub struct Machine(pub Project);

impl Machine {
    pub fn new(setup: &str) -> Self {
        let project = Project::new(DSCC);
        project.sh(&format!("mkdir m; cd m; {setup}"));
        Self(project)
    }

    pub fn write(&self, file: &str, name: &str, body: &str) {
        let head = format!("configuration {name} {{\nplatform = \"linux\"\nversion = \"1.0.0\"");
        let source = format!("{head}\n{body}\nCheck base {{ assert = true }}\n}}\n");
        self.0.write(file, source.replace("$M", &self.0.path("m").to_string_lossy()));
    }

    pub fn run(&self, body: &str, arguments: &[&str]) -> Outcome {
        self.write("main.dsc", "Case", body);
        self.0.run(arguments)
    }

    /// Applies `resources` with `removed = "revert"`, after which an audit must pass.
    #[track_caller]
    pub fn apply(&self, resources: &str) -> Outcome {
        let outcome = self.run(&format!("{REVERT}{resources}"), &["apply"]).exits(0);
        self.0.run(&["test"]).exits(0);
        outcome
    }

    pub fn read(&self, name: &str) -> String {
        self.0.read(&format!("m/{name}"))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.path("m").join(name).exists()
    }

    pub fn files(&self) -> String {
        self.0.sh(r"find m -printf '%p %y %m %l\n' | sort; find m -type f -exec sha256sum {} + | sort")
    }
}

const BEFORE: &str = r#"echo old > replaced; chmod 640 replaced; echo doomed > doomed; ln -s old link; touch loose
    printf 'a\nport=1\nunwanted\nz' > lines; printf '[main]\r\nx = 1\r\n' > app.ini; printf '{\n  "a": 1\n}\n' > app.json"#;

const EVERYTHING: &str = r#"
    File made { path = "$M/new/deep/file", content = "new" }
    File replaced { path = "$M/replaced", content = "new", mode = "0600" }
    File doomed { path = "$M/doomed", state = "absent" }
    Link link { path = "$M/link", target = "new" }
    Directory site { path = "$M/site", source = { "a" = "1", "b/c" = "2" } }
    Permissions loose { path = "$M/loose", mode = "0400" }
    Line port { path = "$M/lines", match = "^port=", line = "port=2" }
    Line gone { path = "$M/lines", line = "unwanted", state = "absent" }
    Line last { path = "$M/lines", line = "last" }
    Block block { path = "$M/blocks", name = "b", content = "one\n[two]\n" }
    Setting x { path = "$M/app.ini", format = "ini", section = "main", key = "x", value = 2 }
    Setting y { path = "$M/app.ini", format = "ini", section = "more", key = "y", value = 3 }
    Setting z { path = "$M/app.ini", format = "ini", section = "more", key = "z", value = 4 }
    Setting b { path = "$M/app.json", format = "json", key = "b", value = 2 }
    Setting c { path = "$M/app.json", format = "json", key = "c", value = 3 }"#;

#[test]
fn what_is_left_is_reported_until_it_is_reverted() {
    let machine = Machine::new(BEFORE);
    let before = machine.files();
    machine.apply(EVERYTHING);
    let changed = machine.files();
    for verb in ["test", "apply"] {
        machine.run("", &[verb]).exits(0).says("left behind: the making of $DIR/m/new/deep/file (File made)");
    }
    machine.run(REVERT, &["test", "--format", "json"]).exits(3).has("base=compliant (removed)=drifted");
    assert_eq!(machine.files(), changed);

    machine.0.sh("rm -r state/backups");
    machine.0.report("apply").exits(0).has("base=compliant (removed)=corrected");
    assert_eq!(machine.files(), before);
    machine.0.report("apply").has("base=compliant");
    assert_eq!(machine.0.sh("cat state/undo/Case.log; ls state/undo/Case.copies"), "dscc-undo 1\n");
}

#[test]
fn resources_can_leave_one_at_a_time_in_any_order() {
    let all: Vec<_> = EVERYTHING.trim().lines().collect();
    for step in [1, 4, 7] {
        let machine = Machine::new(&format!("{BEFORE}; echo >> lines"));
        let before = machine.files();
        let mut left = all.clone();
        machine.apply(EVERYTHING);
        for round in 0..all.len() {
            left[round * step % all.len()] = "";
            machine.apply(&left.join("\n"));
            serde_json::from_str::<serde_json::Value>(&machine.read("app.json")).unwrap();
            assert!(!machine.read("app.ini").split("[more]").next().unwrap().contains('z'));
        }
        assert_eq!(machine.files(), before, "with a step of {step}");
    }
}

#[test]
fn the_first_state_comes_back_and_drift_does_not_grow_the_record() {
    let machine = Machine::new("echo first > file; echo n=0 > lines");
    let before = machine.files();
    let version = |n: usize| {
        format!(
            r#"File f {{ path = "$M/file", content = "{n}" }}
            Line l {{ path = "$M/lines", match = "^n=", line = "n={n}" }}"#
        )
    };
    (1..6).for_each(|n| drop(machine.apply(&version(n))));
    for _ in 0..3 {
        machine.0.sh("echo drift > m/file; echo n=drift > m/lines");
        machine.apply(&version(5));
    }
    assert_eq!(machine.0.sh("wc -l < state/undo/Case.log; ls state/undo/Case.copies | wc -l"), "4\n1\n");
    machine.apply("");
    assert_eq!(machine.files(), before);
}

#[test]
fn what_somebody_has_changed_or_filled_stays() {
    let machine = Machine::new(BEFORE);
    machine.apply(EVERYTHING);
    machine.0.sh("cd m; echo mine > replaced; touch site/upload; sed -i 's/port=2/port=3/; 1i mine' lines");
    machine
        .apply("")
        .says("(File replaced); it stays, because it has been changed since")
        .says("the folder is in use");
    assert_eq!(machine.read("replaced"), "mine\n");
    assert_eq!(machine.read("lines"), "mine\na\nport=3\nunwanted\nz");
    assert_eq!(machine.0.sh("ls m/site"), "upload\n");
}

#[test]
fn a_rename_loses_nothing_and_a_new_path_leaves_the_old() {
    let machine = Machine::new("echo old > a");
    machine.apply(r#"File first { path = "$M/a", content = "new" }"#);
    machine.apply(r#"File second { path = "$M/a", content = "new" }"#);
    machine.0.report("apply").has("second=compliant base=compliant");
    machine.apply(r#"File second { path = "$M/b", content = "new" }"#);
    assert_eq!([machine.read("a"), machine.read("b")], ["old\n", "new"]);
}

#[test]
fn what_another_resource_or_configuration_wants_stays_until_it_does_not() {
    let machine = Machine::new("touch lines");
    let file = r#"File f { path = "$M/file", content = "x" }"#;
    machine.apply(&format!("{file}\n{}", r#"Line l { path = "$M/lines", line = "k=v" }"#));
    machine.write("other.dsc", "Other", file);
    machine.0.run(&["apply", "other.dsc"]).exits(0);
    machine
        .apply(r#"Setting s { path = "$M/lines", format = "shell", key = "k", value = "v" }"#)
        .says("because the configuration Other wants it")
        .says("because s wants it");
    assert_eq!([machine.read("file"), machine.read("lines")], ["x", "k=v\n"]);

    machine.write("other.dsc", "Other", r#"Directory d { path = "$M" }"#);
    machine.0.run(&["apply", "other.dsc"]).exits(0);
    machine.apply("");
    assert!(!machine.has("file") && machine.read("lines").is_empty());
}

#[test]
fn an_item_that_leaves_a_late_loop_is_undone_unless_its_own_change_took_it_out() {
    let machine = Machine::new("printf 'a\\nb\\n' > list; touch x.tmp");
    let loops = r#"for name in lines(fact.file("$M/list").content ?? "") { File f[name] { path = "$M/${name}", content = "x" } }
        for path in fact.glob("$M/*.tmp") { File tidy[path] { path = path, state = "absent" } }"#;
    machine.apply(loops);
    machine.0.sh("echo a > m/list");
    machine.apply(loops);
    assert_eq!(machine.0.sh("ls m"), "a\nlist\n");
}

#[test]
fn a_waiver_an_unknown_and_a_partial_run_are_no_removals() {
    let machine = Machine::new("printf a > name");
    let file = r#"File f { path = "$M/${fact.file("$M/name").content ?? ""}", content = "x" }"#;
    machine.apply(file);
    machine.apply(&format!("{file}\nwaive f {{ reason = \"later\" }}"));
    machine.run(&format!("{REVERT}{file}"), &["apply", "--skip", "f"]).exits(0);
    machine.0.sh("printf ../a > m/name");
    machine.0.report("apply").has("f=unknown base=compliant");
    machine
        .run(
            &format!("{REVERT}Check more {{ assert = true, message = \"m\" }}"),
            &["apply", "--only", "base"],
        )
        .exits(0);
    assert!(machine.has("a"));
}

#[test]
fn validators_and_triggers_apply_to_an_undoing() {
    let machine = Machine::new("echo old > conf; touch other");
    let reload = |sources| {
        format!(
            r#"File other {{ path = "$M/other" }}
            Command reload {{ run = ["cp", "$M/conf", "$M/loaded"], run_on = [{sources}] }}"#
        )
    };
    let conf = r#"File conf { path = "$M/conf", content = "new", validate = ["test", "-s", "%s", "-a", "!", "-e", "$M/veto"] }"#;
    machine.apply(&format!("{conf}\n{}", reload("conf")));
    machine.0.sh("touch m/veto");
    machine.run(&format!("{REVERT}{}", reload("other")), &["apply"]).exits(1).says("is not valid");
    assert_eq!(machine.read("conf"), "new");
    machine.0.sh("rm m/veto");
    machine.apply(&reload("other"));
    assert_eq!(machine.read("loaded"), "old\n");
}

#[test]
fn a_secret_is_not_on_record_and_its_file_is_removed() {
    let machine = Machine::new("printf hunter2-marker > token; chmod 600 token");
    machine.apply(
        r#"File f { path = "$M/key", content = secret.file("$M/token") }
        Command c { run = ["touch", "$M/ran"], creates = "$M/ran" }"#,
    );
    machine.0.sh("! grep -r -e hunter2 -e \"$(sha256sum < m/key | cut -c-64)\" state/undo || exit 1");
    machine.apply("").says("(Command c); it stays, because dscc cannot undo it");
    assert!(!machine.has("key") && machine.has("ran"));
}

#[test]
fn a_script_with_another_key_has_left_the_first_but_a_command_with_other_words_has_not() {
    let machine = Machine::new(":");
    let apply = |name: &str| {
        let resources = format!(
            r#"Mark mark {{ file = "$M/{name}" }}
            Command job {{ run = ["touch", "$M/ran-{name}"], creates = "$M/ran-{name}" }}"#
        );
        machine.write("main.dsc", "Case", &resources);
        let mark = "resource Mark {\nkey file: string\ntest sh 'test -e \"$DSC_FILE\"'\nset sh 'touch \"$DSC_FILE\"'\n}\n";
        machine.0.write("main.dsc", machine.0.read("main.dsc") + mark);
        machine.0.run(&["apply"]).exits(0)
    };
    apply("a");
    assert!(!apply("b").says("(Mark mark); it stays").stdout.contains("(Command job)"));
}

#[test]
fn a_damaged_record_is_unknown_and_half_a_line_is_no_damage() {
    let machine = Machine::new(":");
    let file = |name| format!(r#"File f {{ path = "$M/{name}", content = "x" }}"#);
    machine.run(&file("a"), &["apply"]).exits(0);
    machine.0.sh("printf 0123 >> state/undo/Case.log");
    machine.run(&file("b"), &["apply"]).exits(0);
    machine.0.sh("cp state/undo/Case.log whole; echo junk >> state/undo/Case.log");
    machine.run(REVERT, &["apply"]).exits(1).says("Case.log is damaged");
    machine.0.sh("cp whole state/undo/Case.log");
    machine.apply("");
    assert_eq!(machine.0.sh("ls m"), "");
}

#[test]
fn a_file_that_was_undone_and_replaced_in_one_run_comes_back() {
    let machine = Machine::new("echo mine > conf");
    let before = machine.files();
    machine.apply(r#"Line l { path = "$M/conf", line = "x" }"#);
    machine.apply(r#"File f { path = "$M/conf", content = "y" }"#);
    machine.apply("");
    assert_eq!(machine.files(), before);
}

#[test]
fn another_configuration_may_want_a_file_through_a_link() {
    let machine = Machine::new("mkdir real; ln -s real link");
    machine.apply(r#"File f { path = "$M/real/file", content = "x" }"#);
    machine.write("other.dsc", "Other", r#"File f { path = "$M/link/file", content = "x" }"#);
    machine.0.run(&["apply", "other.dsc"]).exits(0);
    machine.apply("").says("because the configuration Other wants it");
    assert!(machine.has("real/file"));
}

#[test]
fn a_late_waiver_on_what_cannot_be_worked_out_holds_up_no_other_type() {
    let machine = Machine::new(":");
    machine.apply(r#"File f { path = "$M/file", content = "x" }"#);
    machine.apply(
        r#"Link l { path = "$M/${int(fact.hostname + "x")}", target = "x" }
        waive l { when = fact.hostname != "", reason = "later" }"#,
    );
    assert!(!machine.has("file"));
}

impl Machine {
    fn closed_window(&self) -> String {
        format!("window = \"{} 00:00-24:00\"", self.0.sh("LC_ALL=C date -u -d '3 days' +%a").trim())
    }
}

#[test]
fn the_old_path_stays_until_the_window_of_the_new_one() {
    let machine = Machine::new(":");
    machine.apply(r#"File f { path = "$M/old", content = "x" }"#);
    let closed = machine.closed_window();
    let moved = format!(
        r#"{REVERT}File f {{ path = "$M/new", content = "x", {closed} }}
        File g {{ path = "$M/other", content = "x", window = "00:00-24:00" }}"#
    );
    machine.run(&moved, &["apply", "--format", "json"]).exits(3);
    machine.0.report("apply").has("f=waiting g=compliant base=compliant (removed)=waiting");
    assert_eq!(machine.0.sh("ls m"), "old\nother\n");
}

#[test]
fn a_change_keeps_its_window_when_the_last_window_leaves_with_it() {
    let machine = Machine::new(":");
    let file = format!(r#"File f {{ path = "$M/file", content = "x", {} }}"#, machine.closed_window());
    machine.run(&file, &["apply", "--ignore-windows"]).exits(0);
    machine.run(REVERT, &["apply"]).exits(3).says("(File f); it waits until");
    assert!(machine.has("file"));
    machine.0.run(&["apply", "--ignore-windows"]).exits(0);
    assert!(!machine.has("file"));
    machine.0.run(&["history"]).says("undid the making of");
}

#[test]
fn the_window_of_the_configuration_holds_an_undoing_that_no_resource_speaks_for() {
    let machine = Machine::new(":");
    machine.apply(r#"File f { path = "$M/file", content = "x" }"#);
    let closed = machine.closed_window();
    for rest in ["", r#"Directory d { path = "$M", window = "00:00-24:00" }"#] {
        machine
            .run(&format!("{REVERT}{closed}\n{rest}"), &["apply"])
            .exits(3)
            .says("(File f); it waits until");
    }
    let late = format!("{REVERT}policy param hours: string\nwindow = hours");
    machine.run(&late, &["build"]).exits(0);
    let hours = format!("hours={}", closed.split('"').nth(1).unwrap());
    machine.0.run(&["apply", "dist/Case.zip", "--param", &hours]).exits(3).says("it waits until");
    assert!(machine.has("file"));
    machine.0.run(&["apply", "dist/Case.zip", "--param", "hours=00:00-24:00"]).exits(0);
    assert!(!machine.has("file"));
}

#[test]
fn assignments_of_one_name_undo_only_their_own_changes() {
    let machine = Machine::new(":");
    let source = format!(
        r#"{REVERT}policy param site: string
        File own {{ path = "$M/${{site}}", content = "x" }}
        if site != "z" {{ File shared {{ path = "$M/shared", content = "x" }} }}"#
    );
    let apply = |name: &str, site: &str| {
        machine.run(&source, &["apply", "--assignment", name, "--param", &format!("site={site}")]).exits(0)
    };
    apply("one", "a");
    apply("two", "b");
    assert!(!apply("one", "a").stdout.contains("left behind"));
    machine.run(&source, &["apply", "--param", "site=c"]).exits(0);
    assert_eq!(machine.0.sh("ls m"), "a\nb\nc\nshared\n");
    apply("one", "z").says("because another assignment of Case wants it");
    assert_eq!(machine.0.sh("ls m"), "b\nc\nshared\nz\n");
    machine.run(&source, &["apply", "--assignment", "../x"]).exits(2);
}

#[test]
fn a_setting_of_another_configuration_protects_the_lines_that_it_needs() {
    let machine = Machine::new("touch lines blocks; echo other=1 > accepted");
    machine.apply(
        r#"Line l { path = "$M/lines", line = "k='v'" }
        Line spare { path = "$M/lines", line = "spare=v" }
        Block b { path = "$M/blocks", name = "b", content = "[main]\nk = v" }
        Line a { path = "$M/accepted", line = "n=7" }"#,
    );
    let settings = r#"Setting l { path = "$M/lines", format = "shell", key = "k", value = "v" }
        Setting b { path = "$M/blocks", format = "ini", section = "main", key = "k", value = "v" }
        Setting a { path = "$M/accepted", format = "shell", key = "n", value = 5, accept = int(actual) >= 5 }"#;
    machine.write("other.dsc", "Other", settings);
    machine.0.run(&["apply", "other.dsc"]).exits(0);
    machine.apply("").says("because the configuration Other wants it");
    machine.0.run(&["test", "other.dsc"]).exits(0);
    assert_eq!(machine.0.sh(". m/lines; . m/accepted; echo $k $n ${spare:-gone}"), "v 7 gone\n");

    machine.write("other.dsc", "Other", r#"Directory d { path = "$M" }"#);
    machine.0.run(&["apply", "other.dsc"]).exits(0);
    machine.apply("");
    assert_eq!(machine.0.sh("cat m/*"), "other=1\n");
}

#[test]
fn a_folder_that_has_become_a_link_is_not_followed() {
    let machine = Machine::new("mkdir -p app/deep; cd app/deep; echo old | tee replaced doomed lines loose");
    machine.apply(
        r#"File made { path = "$M/app/deep/made", content = "x" }
        File replaced { path = "$M/app/deep/replaced", content = "x" }
        File doomed { path = "$M/app/deep/doomed", state = "absent" }
        Line line { path = "$M/app/deep/lines", line = "x" }
        Permissions loose { path = "$M/app/deep/loose", mode = "0400" }"#,
    );
    machine.0.sh("cd m; mv app theirs; ln -s theirs app; touch 'theirs/deep/.x.dscc-new~'");
    let before = machine.files();
    machine.apply("").says("a folder above it has become a link");
    assert_eq!(machine.files(), before);
}

#[test]
fn status_lists_what_is_still_to_be_undone() {
    let machine = Machine::new(":");
    machine.apply(r#"File f { path = "$M/file", content = "x" }"#);
    let audit = machine.run(REVERT, &["test", "--format", "json"]).exits(3);
    machine.0.write("report.json", &audit.stdout);
    machine
        .0
        .run(&["status", "--reports", "report.json", "--format", "json"])
        .says("(removed)")
        .says("it is to be undone");
}

#[test]
fn a_kill_at_any_point_loses_nothing() {
    let machine = Machine::new(BEFORE);
    let before = machine.files();
    machine.write("new.dsc", "Case", &format!("{REVERT}{EVERYTHING}"));
    machine.write("main.dsc", "Case", REVERT);
    let size = |name| std::fs::metadata(machine.0.path(name)).map_or(0, |found| found.len());
    // Kills the run a little after it has come as far as `is_there` asks, and tells whether it was still going.
    let kill = |source, round: u64, is_there: &dyn Fn() -> bool| {
        let mut apply = machine.0.command(&["apply", source]).stdout(Stdio::null()).spawn().unwrap();
        while !is_there() && apply.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        std::thread::sleep(Duration::from_micros(round * 137 % 700));
        apply.kill().unwrap();
        usize::from(apply.wait().unwrap().code().is_none())
    };
    let mut interrupted = 0;
    for round in 0..30 {
        interrupted += kill("new.dsc", round, &|| size("state/undo/Case.log") > 20 + round * 170);
        if round % 2 == 0 {
            machine.0.run(&["apply", "new.dsc"]).exits(0);
            let watched =
                ["m/app.json", "m/app.ini", "m/lines", "m/site/a", "m/doomed"][round as usize / 2 % 5];
            let applied = size(watched);
            interrupted += kill("main.dsc", round, &|| size(watched) != applied);
        }
        machine.0.run(&["apply"]).exits(0);
        assert_eq!(machine.files(), before, "in round {round}");
    }
    assert!(interrupted > 0, "no run was caught in the act");
}
