//! What is backed up, for how long, and how `dscc restore` brings it back.

use dscc_testkit::project::Project;
use dscc_testkit::root::inside;

use crate::{DSCC, project};

const VERSIONS: &str = "cat state/backups$PWD/f.* | xargs";

#[test]
fn the_versions_from_the_last_five_runs_are_kept_in_private() {
    let project = project(r#"File f { path = "$DIR/f", content = "new" }"#);
    project.sh("umask 0; for n in 11111 22222 3 4 5 6 7 7 7; do echo $n > f; $DSCC apply; done");
    assert_eq!(project.sh(VERSIONS), "3 4 5 6 7\n");
    assert_eq!(project.sh("find state -perm /077"), "");
}

#[test]
fn the_state_before_a_run_survives_all_that_the_run_does() {
    let project = project(
        r#"Permissions p { path = "$DIR/f", mode = "0600" }
        for n in range(0, 8) {
          Line l[n] { path = "$DIR/f", line = "line ${n}" }
          Command c[n] { run = ["sh", "-c", "echo more >> $DIR/f; touch $DIR/c${n}"], creates = "$DIR/c${n}" }
        }"#,
    );
    project.sh("echo original > f; chmod 640 f; $DSCC apply; $DSCC restore f");
    assert_eq!(project.sh("cat f; stat -c %a f"), "original\n640\n");
}

#[test]
fn the_state_before_a_run_survives_any_number_of_failed_ones() {
    let project = project(
        r#"File f { path = "$DIR/f", content = "new" }
        Command c { run = ["false"], creates = "$DIR/mended" }"#,
    );
    project.sh("for n in original 1 2 3 4 5 6 7; do echo $n > f; $DSCC apply && exit 1; done; true");
    assert_eq!(project.sh(VERSIONS), "original 3 4 5 6 7\n");
    project.sh("touch -d '1 year ago' state/backups$PWD/f.* state/backups.tidied; ! $DSCC apply");
    assert_eq!(project.sh(VERSIONS), "original\n");
    project.sh("touch mended; touch -d '2 days ago' state/backups.tidied; $DSCC apply");
    assert_eq!(project.sh("find state/backups -mindepth 1"), "");
}

#[test]
fn each_type_that_loses_something_can_be_undone_with_owner_and_mode() {
    inside(|| {
        let project = project(
            r#"File file { path = "/srv/t/file", content = "new", owner = "root", mode = "0644" }
            File gone { path = "/srv/t/gone", state = "absent" }
            Line line { path = "/srv/t/line", line = "new" }
            Block block { path = "/srv/t/block", name = "n", content = "new" }
            Setting setting { path = "/srv/t/setting", format = "ini", key = "a", value = "2" }
            Link over_file { path = "/srv/t/over", target = "new" }
            Link link { path = "/srv/t/link", target = "new" }
            Directory tree { path = "/srv/t/tree", state = "absent", purge = true }"#,
        );
        let describe =
            "cd /srv/t; find . -printf '%p %y %u %g %m %l\\n' | sort; find . -type f | sort | xargs cat";
        project.sh("mkdir -p /srv/t/tree/{in,empty}; cd /srv/t; echo a=1 | tee file gone line block setting over tree/in/f
            ln -s old link; ln -s f tree/in/l; chown -hR bin:adm *; chmod -R o= file gone over tree");
        let before = project.sh(describe);
        project.sh("$DSCC apply; $DSCC restore /srv/t/tree/in/f; [ $(stat -c %U%a /srv/t/tree) = bin750 ]
            for name in file gone line block setting over link tree; do $DSCC restore /srv/t/$name; done");
        assert_eq!(project.sh(describe), before);
    });
}

#[test]
fn restoring_twice_changes_nothing_and_can_be_undone() {
    let project = project(r#"Line l { path = "$DIR/alias", line = "new" }"#);
    project.sh("ln -s f alias; echo old > f; $DSCC apply");
    project.run(&["restore", "alias"]).exits(0).says("Restored $DIR/f to version 1");
    project.run(&["restore", "f"]).exits(0).says("is already version 2");
    project.run(&["restore", "f", "--list"]).exits(0).says("(before a restore)").says("the default");
    let listed = project.run(&["restore", "f", "--list", "--format", "json"]).json();
    assert_eq!(
        std::fs::read_to_string(
            project.path(
                &listed["versions"][1]["stored_at"]
                    .as_str()
                    .unwrap()
                    .replace("$DIR", &project.folder().to_string_lossy())
            )
        )
        .unwrap(),
        "old\n"
    );
    project.run(&["restore", "f", "--version", "3"]).exits(1).says("only 2 versions");
    project.run(&["restore", "other"]).exits(1).says("there is no backup of $DIR/other");
    project.run(&["restore", "/", "--list"]).exits(1).says("name a file or a folder below /");
    assert_eq!(project.sh("$DSCC restore f --version 1; cat alias"), "old\nnew\n");
}

#[test]
fn backups_of_format_1_are_listed_restored_and_never_dropped() {
    let project = project(r#"File f { path = "$DIR/f", content = "new" }"#);
    project.sh(
        "mkdir -m 700 state; b=state/backups$PWD; mkdir -p $b; echo older > $b/f.~2~; echo newer > $b/f.~1~
        touch -d '3 years ago' $b/f.~2~; touch -d '2 years ago' $b/f.~1~",
    );
    assert_eq!(project.sh("$DSCC restore f; cat f; stat -c %a f"), "newer\n600\n");
    assert_eq!(
        project.sh("chmod 640 f; $DSCC apply >&2; $DSCC restore f --version 3; cat f; stat -c %a f"),
        "older\n640\n"
    );
}

#[test]
fn what_is_too_large_to_keep_is_never_lost_in_silence() {
    let project = project(
        r#"Link link { path = "$DIR/a", target = "elsewhere" }
        File file { path = "$DIR/b", content = "x" }
        File gone { path = "$DIR/c", state = "absent" }
        Directory purged { path = "$DIR/d", purge = true }"#,
    );
    project.sh("mkdir d; truncate -s 257M a b c d/e");
    let outcome = project.report("apply").has("link=failed file=failed gone=corrected purged=corrected");
    outcome
        .says("too large to back up")
        .says("the old $DIR/c was not backed up")
        .says("the old $DIR/d/e was not");
    assert_eq!(project.sh("find . -size +256M | sort | xargs"), "./a ./b\n");
}

#[test]
fn a_full_state_disk_stops_every_loss_but_the_removal_that_frees_it() {
    inside(|| {
        let project = Project::new(DSCC).configuration(
            "",
            r#"File edited { path = "/etc/edited", content = "new" }
            File elsewhere { path = "/etc/elsewhere", state = "absent" }
            File filler { path = "/mnt/filler", state = "absent" }
            Command restart { run = ["true"], run_on = [filler] }"#,
        );
        project.sh("echo old | tee /etc/{edited,elsewhere}; mount -t tmpfs -o size=1m,mode=755 small /mnt
            ln -s /mnt state; head -c 1M /dev/zero > /mnt/filler");
        let outcome =
            project.report("apply").has("edited=failed elsewhere=failed filler=corrected restart=corrected");
        outcome.says("the old /mnt/filler was not backed up, because the disk of the state folder is full");
        assert_eq!(project.sh("cat /etc/{edited,elsewhere}"), "old\nold\n");
        project.report("apply").exits(0);
    });
}

#[test]
fn a_secret_reaches_no_backup() {
    let project = project(r#"File f { path = "$DIR/f", content = secret.file("$DIR/key") }"#);
    project.sh("echo first-secret > key; $DSCC apply; echo second-secret > key");
    project.report("apply").has("f=corrected").says("the old $DIR/f was not backed up");
    project.sh("! grep -r -e -secret state");
}

#[test]
fn a_purged_folder_gets_back_what_it_lost() {
    let project = project(r#"Directory d { path = "$DIR/d", purge = true }"#);
    project.sh("mkdir -p d/sub; echo old | tee d/a d/sub/b; $DSCC apply; [ ! -e d/a ]; $DSCC restore d");
    assert_eq!(project.sh("cat d/a d/sub/b"), "old\nold\n");
    project.run(&["restore", "d"]).exits(0).says("Nothing is missing");
}

#[test]
fn a_removed_home_comes_back() {
    inside(|| {
        let project = project(r#"User u { name = "ada", state = "absent", remove_home = true }"#);
        project.sh(
            "useradd -m -u 4321 ada; su ada -c 'umask 077; echo thesis > ~/work'; truncate -s 257M ~ada/big",
        );
        project.report("apply").has("u=corrected").says("the old /home/ada/big was not backed up");
        project.sh("[ ! -e /home/ada ]; $DSCC restore /home/ada");
        assert_eq!(project.sh("cd /home/ada; cat work; stat -c '%u %a' work"), "thesis\n4321 600\n");
    });
}
