//! `Archive`, against GNU tar and unzip.

use dscc_testkit::conformance::Conformance;
use dscc_testkit::project::Project;
use dscc_testkit::root::{inside, sh};
use dscc_testkit::tool;

use crate::{DSCC, project, server};

/// `show FOLDER` prints all that tells one tree from another.
const SHOW: &str = r#"show() { (cd "$1"; find . -mindepth 1 -printf '%p %y %m %l\n' | LC_ALL=C sort
    find . -type f -exec sha256sum {} + | LC_ALL=C sort); }"#;
/// Two versions, in which a file changes, goes, comes, and trades places with a folder.
const VERSIONS: &str = "mkdir -p v1/{bin,lib/old,turns} v2/{bin,lib/new,flat}
    for name in bin/tool lib/old/a turns/x flat conf; do echo 1 > v1/$name; done
    for name in bin/tool lib/new/a turns flat/x conf; do echo 2 > v2/$name; done
    echo same | tee v1/same > v2/same; chmod 755 v?/bin/tool; ln -s bin/tool v1/run; ln -s same v2/run
    tar czf v1.tgz v1; tar czf v2.tgz v2";
const APP: &str = r#"Archive app { content = file("app"), into = "/opt/app", strip = 1 }"#;

fn with_versions(resources: &str) -> Project {
    let project = project(resources);
    project.sh(&format!("{VERSIONS}; cp v1.tgz app"));
    project
}

#[test]
fn an_archive_conforms() {
    inside(|| {
        let site = with_versions("");
        server::start(&site);
        let digest = site.sh("cp v1.tgz www; cp -a v1 /srv/wanted; sha256sum v1.tgz | head -c 64");
        Conformance {
            dscc: DSCC,
            resources: &format!(
                r#"Archive app {{ url = "http://127.0.0.1:8080/v1.tgz", sha256 = "{digest}", into = "/opt/new/app", strip = 1, owner = "daemon" }}"#
            ),
            drift: "if [ -d /opt/new/app ]; then echo x > /opt/new/app/conf; rm /opt/new/app/run; fi",
            verify: "diff -r /srv/wanted /opt/new/app; [ -z \"$(find /opt/new/app ! -user daemon)\" ]",
            hide: "chmod 0 /opt/new/app/conf",
            ..Conformance::default()
        }
        .check();
        assert_eq!(site.read("server.log").matches("GET /v1.tgz").count(), 3, "only a Set downloads");
    });
}

#[test]
fn every_format_unpacks_as_tar_and_unzip_do() {
    inside(|| {
        if ["xz", "bzip2", "zstd", "zip", "unzip"].into_iter().any(|name| tool(name).is_none()) {
            return;
        }
        let project = project(APP);
        project.sh(&format!(
            r#"{SHOW}; RANDOM=20; mkdir top; folder=top
            names=(a 'b c' café -x '*' "$(printf 'long%.0s' {{1..9}})"); modes=(644 755 600 664 444)
            for n in {{1..40}}; do
                name="$folder/${{names[RANDOM % 6]}}$n"
                case $((RANDOM % 7)) in
                    0) mkdir -m 750 "$name"; folder=$name ;;
                    1) ln -s "../${{names[RANDOM % 6]}}" "$name" ;;
                    2) touch "$name"; ln "$name" "top/twin$n" ;;
                    *) seq $((RANDOM % 3 * RANDOM)) > "$name"; chmod ${{modes[RANDOM % 5]}} "$name" ;;
                esac
            done
            compare() {{
                rm -rf /opt/app real state; mkdir real; "$@"; $DSCC apply; $DSCC test
                diff <(show /opt/app) <(show real/top); rm app
            }}
            for flags in '' -z -J -j --zstd --format=pax; do tar cf app $flags top; compare tar xpf app -C real; done
            for flags in -6 -0 -fz; do zip -qry $flags app.zip top; mv app.zip app; compare unzip -q app -d real; done
            # zip cannot write a link to a pipe.
            find top -type l -delete; zip -qr - top | cat > app; compare unzip -q app -d real
            # Names that only some formats can hold.
            long=$(printf 'x%.0s' {{1..90}}); rm -r top; mkdir -p top/$long; echo 1 > top/$long/$long
            tar cf app --format=ustar top; compare tar xpf app -C real
            ln -s $long/$long top/link; echo 2 > top/$'caf\xe9'
            for format in gnu pax; do tar cf app --format=$format top; compare tar xpf app -C real; done"#
        ));
    });
}

#[test]
fn a_bad_archive_is_refused_and_changes_nothing() {
    inside(|| {
        let project = with_versions(r#"Archive app { content = file("app"), into = "/opt/app" }"#);
        project.report("apply").has("app=corrected");
        project.sh("mkdir /srv/outside s; echo mine > /srv/outside/f; echo theirs > s/f; ln -s /srv/outside s/link; mkfifo s/pipe; ln s/f s/hard");
        let look = || sh(&format!("{SHOW}; show /opt; show /srv/outside"));
        let before = look();
        let zip = |body: &str| {
            format!("python3 -c \"import zipfile; z = zipfile.ZipFile('app', 'w', 8); {body}; z.close()\"")
        };
        for (make, why) in [
            ("tar cPf app -C s --transform 's,^,../../../srv/outside/,' f", "could lead out"),
            ("tar cPf app -C s --transform 's,^,/srv/outside/,' f", "could lead out"),
            ("tar cf app -C s --transform 's,^f,link/f,' link f", "where the archive has a link"),
            ("tar cPf app -C s --transform 's,^f$,/srv/outside/f,RS' f hard", "is a hard link"),
            ("tar cf app -C s f pipe", "special file"),
            ("tar cf app -C /dev null", "special file"),
            (
                "truncate -s 9G s/big; (tar c -C s big || true) | head -c 99999 | gzip > app",
                "more than 256 MiB",
            ),
            ("head -c -6 v2.tgz > app", "`gzip` failed"),
            ("(tar c v2/conf || true) | head -c 513 > app", "cut short"),
            ("echo '<html>' > app", "neither a tar nor a zip"),
            (&zip(r"z.writestr('../x', 'a')"), "could lead out"),
            (&format!("{}; sed -i s/right/wrong/ app", zip("z.writestr('x', 'right', 0)")), "crc error"),
            (&zip("z.writestr('x', 'a'); z.filelist[0].file_size = 1 << 40"), "more than 256 MiB"),
            (&zip("z.writestr('x', 'a' * 9999999); z.filelist[0].file_size = 1"), "damaged"),
            (&zip("z.writestr('x', 'a', 12)"), "only deflate"),
        ] {
            project.sh(make);
            project.report("apply").has("app=failed").says(why);
            assert_eq!(look(), before, "{make}");
        }
    });
}

#[test]
fn drift_is_found_and_mended_and_no_link_is_followed() {
    inside(|| {
        let project = with_versions(APP);
        project.report("apply").has("app=corrected");
        for (drift, reason) in [
            ("echo 9 > conf; touch -r same conf", "/opt/app/conf: content is different"),
            ("rm bin/tool", "/opt/app/bin/tool does not exist"),
            ("chmod 4755 bin/tool", "mode is 4755, expected 0755"),
            ("ln -sfn conf run", "/opt/app/run"),
        ] {
            sh(&format!("cd /opt/app; {drift}"));
            project.report("test").has("app=drifted").says(reason);
            project.report("apply").has("app=corrected");
            project.sh(&format!("{SHOW}; diff <(show v1) <(show /opt/app)"));
        }
        project.run(&["restore", "/opt/app/conf"]).exits(0);
        assert_eq!(sh("cat /opt/app/conf"), "9\n");
        sh("cd /opt/app; mv lib /srv/lib; echo mine > /srv/lib/old/a; ln -s /srv/lib lib");
        project.report("apply").has("app=failed").says("name it in `keep`");
        let project = project.configuration("", &APP.replace("strip", "keep = [\"lib\"], strip"));
        project.report("apply").has("app=corrected");
        assert_eq!(sh("cat /srv/lib/old/a /opt/app/lib/old/a"), "mine\nmine\n");
    });
}

#[test]
fn an_upgrade_and_a_removal_keep_what_is_not_the_archives() {
    inside(|| {
        let project = with_versions(
            r#"Archive app { content = file("app"), into = "/opt/app", strip = 1, keep = ["conf"] }
            Line more { path = "/opt/app/same", line = "more", depends_on = [app] }"#,
        );
        project.report("apply").has("app=corrected more=corrected");
        project.sh("cd /opt/app; mkdir data; echo mine | tee conf data/db lib/old/log > turns/note");
        project.report("test").has("app=compliant more=compliant");
        project.sh("cp v2.tgz app");
        project.report("apply").has("app=failed more=compliant").says("turns/note is not the archive's");
        // The shell stands for a program that runs in the folder.
        let files = "find /opt -mindepth 1 -type f -printf '%P ' -exec head -1 {} ';' | sort";
        let upgraded = project.sh(&format!(
            "project=$PWD; cd /opt/app; rm turns/note; $DSCC apply $project >&2; echo late > data/state; {files}"
        ));
        let kept = "app/conf mine\napp/data/db mine\napp/data/state late\n";
        assert_eq!(
            upgraded,
            format!(
                "app/bin/tool 2\n{kept}app/flat/x 2\napp/lib/new/a 2\napp/lib/old/log mine\napp/same same\napp/turns 2\n"
            )
        );
        let project = project.configuration("", r#"Archive app { into = "/opt/app", state = "absent" }"#);
        project.report("apply").has("app=corrected");
        assert_eq!(sh(files), format!("{kept}app/lib/old/log mine\napp/same same\n"));
    });
}

#[test]
fn an_edited_file_comes_back_and_follows_upgrades() {
    inside(|| {
        let project = with_versions(&format!(
            r#"Line early {{ path = "/opt/app/same", line = "early" }}
            {APP}
            Link current {{ path = "/opt/current", target = "app", depends_on = [app] }}
            Line late {{ path = "/opt/current/conf", line = "late", depends_on = [current] }}"#
        ));
        let files = || sh("cat /opt/app/{same,conf}");
        project.report("apply").exits(0);
        assert_eq!(files(), "same\nearly\n1\nlate\n");
        sh("rm /opt/app/conf; echo mine >> /opt/app/same");
        project.report("test").says("/opt/app/conf does not exist");
        project.report("apply").exits(0);
        assert_eq!(files(), "same\nearly\nmine\n1\nlate\n");
        project.sh("cp v2.tgz app");
        sh("chmod 600 /opt/app/conf");
        project.report("apply").exits(0);
        assert_eq!(sh("stat -c %a /opt/app/conf"), "600\n");
        assert_eq!(files(), "same\nearly\nmine\n2\nlate\n");
        project.report("apply").has("early=compliant app=compliant current=compliant late=compliant");
        project.run(&["restore", "/opt/app/conf"]).exits(0);
        assert_eq!(sh("cat /opt/app/conf"), "1\nlate\n");
    });
}

#[test]
fn a_purge_and_a_rule_for_a_tree_do_not_fight_an_archive() {
    inside(|| {
        let project = with_versions(&format!(
            r#"{APP}
            Directory top {{ path = "/opt/app", purge = true, depends_on = [app] }}
            Directory bin {{ path = "/opt/app/bin", purge = true, depends_on = [app] }}
            Permissions closed {{ path = "/opt/app", recursive = true, max_mode = "0750", depends_on = [app] }}"#
        ));
        project.report("apply").has("app=corrected top=compliant bin=compliant closed=corrected");
        sh("cd /opt/app; umask 77; touch stray bin/stray lib/data");
        project.report("apply").has("app=compliant top=corrected bin=corrected closed=compliant");
        sh(
            "cd /opt/app; [ ! -e stray ]; [ ! -e bin/stray ]; [ -e lib/data ]; [ $(stat -c %a bin/tool) = 750 ]",
        );
        sh("chmod 640 /opt/app/bin/tool");
        project.report("test").says("mode is 0640, expected 0750");
    });
}

#[test]
fn archives_share_a_system_folder_and_an_undoing_puts_back_what_was_there() {
    inside(|| {
        let project = with_versions(
            r#"Archive one { content = file("v1.tgz"), into = "/usr/local", strip = 1, owner = "daemon" }
            Archive two { name = "two", content = file("v2.tgz"), into = "/usr/local" }"#,
        );
        sh("echo earlier > /usr/local/bin/tool; echo same > /usr/local/same");
        let look = || sh(&format!("{SHOW}; show /usr/local; stat -c %U /usr/local /usr/local/bin"));
        let before = look();
        project.report("apply").has("one=corrected two=corrected");
        assert_eq!(sh("cat /usr/local/{,v2/}bin/tool"), "1\n2\n");
        let project = project.configuration("", "removed = \"revert\"\nCheck c { assert = true }");
        project.report("apply").has("c=compliant (removed)=corrected");
        assert_eq!(look(), before);
    });
}

#[test]
fn an_undoing_brings_back_what_was_there_before_an_upgrade() {
    inside(|| {
        let project = with_versions(APP);
        project.sh("echo mine > v1/conf; cp -a v1 /opt/app");
        project.report("apply").has("app=corrected");
        project.sh("cp v2.tgz app");
        project.report("apply").has("app=corrected");
        // A file that a rollback has made the same as the first must stay on record too.
        project.sh("cp v1/bin/tool v2/bin; tar czf app v2; $DSCC apply");
        let project = project.configuration("", "Check c { assert = true }");
        project.report("apply").exits(0);
        let project = project.configuration("", "removed = \"revert\"\nCheck c { assert = true }");
        project.sh(
            "$DSCC test > foreseen || true; grep 'bin/tool.*to be undone' foreseen; [ $(grep -c stays foreseen) = 0 ]",
        );
        project.report("apply").has("c=compliant (removed)=corrected");
        project.sh(&format!("{SHOW}; diff <(show v1) <(show /opt/app)"));
    });
}

#[test]
fn an_upgrade_keeps_a_chosen_mode_and_an_edit_that_is_left_out() {
    inside(|| {
        let project = with_versions(
            r#"Archive app { content = file("app"), into = "/opt/app", strip = 1, keep = ["bin"] }
            Line more { path = "/opt/app/conf", line = "more", depends_on = [app] }"#,
        );
        project.report("apply").exits(0);
        project.sh("chown daemon /opt/app/bin/tool; chmod 700 /opt/app/bin/tool; cp v2.tgz app");
        project.run(&["apply", "--only", "app"]).exits(0);
        assert_eq!(
            sh("cd /opt/app; cat conf bin/tool; stat -c '%U %a' bin/tool"),
            "1\nmore\n2\ndaemon 700\n"
        );
    });
}

#[test]
fn a_link_takes_the_place_of_a_folder_of_the_archive() {
    inside(|| {
        let link = r#"Link data { path = "/opt/app/lib", target = "/srv", depends_on = [app] }"#;
        let project = with_versions(&format!("{APP}\n{link}"));
        project.report("apply").has("app=corrected data=corrected");
        project.sh("cp v2.tgz app");
        project.report("apply").has("app=corrected data=compliant");
    });
}

#[test]
fn a_purge_waits_for_the_first_unpacking() {
    inside(|| {
        let project = with_versions(
            r#"Directory top { path = "/opt/app", purge = true }
            Archive app { content = file("app"), into = "/opt/app", strip = 1, keep = ["conf"], depends_on = [top] }"#,
        );
        project.sh("cp -a v1 /opt/app; echo mine | tee /opt/app/{conf,lib/db,stray} > app");
        project.report("apply").has("top=compliant app=failed");
        project.sh("cp v1.tgz app");
        project.report("apply").has("top=corrected app=corrected");
        assert_eq!(sh("cd /opt/app; [ ! -e stray ]; cat conf lib/db"), "mine\nmine\n");
    });
}

#[test]
fn a_purge_spares_an_archive_that_no_longer_applies() {
    inside(|| {
        let project = with_versions(
            r#"policy param folder: path = "/opt/app"
            Directory top { path = folder, purge = true }
            if !fact.file("/opt/app/bin/tool").exists {
              Archive app { content = file("app"), into = folder, strip = 1 }
            }"#,
        );
        project.report("apply").exits(0);
        sh("cd /opt/app; echo mine | tee lib/db > stray");
        project.report("apply").exits(0);
        assert_eq!(sh("cd /opt/app; [ ! -e stray ]; cat conf lib/db"), "1\nmine\n");
    });
}

#[test]
fn a_purge_spares_each_item_of_an_archive_that_no_longer_applies() {
    inside(|| {
        let project = with_versions(
            r#"Directory releases { path = "/opt/app", purge = true }
            for release in lines(fact.file("/srv/releases").content ?? "") {
              if !fact.file("/opt/app/${release}/bin/tool").exists {
                Archive app[release] { content = file("app"), into = "/opt/app/${release}", strip = 1 }
              }
            }"#,
        );
        sh("seq 1 2 > /srv/releases");
        project.report("apply").exits(0);
        sh("echo mine > /opt/app/2/lib/db; seq 2 3 > /srv/releases");
        project.report("apply").exits(0);
        assert_eq!(sh("cd /opt/app; ls; cat 2/conf 2/lib/db 3/conf"), "2\n3\n1\nmine\n1\n");
    });
}

#[test]
fn a_purge_does_not_pass_what_may_be_a_waived_archives() {
    inside(|| {
        let project = with_versions(&format!(
            r#"Directory plugins {{ path = "/opt/app/plugins", source = {{ "a/b" = "" }}, purge = true }}
            {APP}
            waive app {{ reason = "Installed by hand" }}"#
        ));
        project.report("apply").has("plugins=corrected app=waived");
        sh("touch /opt/app/plugins/stray");
        project.report("apply").has("plugins=unknown app=waived").says("waive the purge too");
        sh("[ -e /opt/app/plugins/stray ]");
    });
}

#[test]
fn more_files_are_replaced_than_can_be_open() {
    inside(|| {
        let project = project(APP);
        project.sh(
            "mkdir -p top/lib /opt/app/lib; for n in {1..200}; do echo new > top/lib/$n; echo old > /opt/app/lib/$n; done
            tar cf app top; ulimit -n 100; $DSCC apply; diff -r top /opt/app",
        );
    });
}

#[test]
fn an_upgrade_that_is_killed_at_any_step_leaves_one_whole_version() {
    inside(|| {
        if tool("strace").is_none() {
            return;
        }
        let project = with_versions(APP);
        let kills = project.sh(&format!(
            r#"{SHOW}; for version in v1 v2; do mkdir $version/data; echo mine > $version/data/db; show $version > $version.list; done
            $DSCC apply >&2; cp -a v1/data /opt/app; cp -a /opt/app start; cp -a state start.state; cp v2.tgz app
            for call in renameat renameat2 syncfs unlinkat; do
                for ((step = 1; ; step += step < 4 ? 1 : 3)); do
                    rm -rf /opt/app state; cp -a start /opt/app; cp -a start.state state
                    strace -o /dev/null -e trace=$call -e inject=$call:signal=KILL:when=$step $DSCC apply >&2 && break
                    show /opt/app > now; cmp -s now v1.list || diff now v2.list >&2
                    echo later > /opt/app/data/later; $DSCC apply >&2; rm /opt/app/data/later
                    show /opt/app | diff - v2.list >&2; [ "$(ls -A /opt)" = app ]; echo $call
                done
            done"#
        ));
        assert_eq!(kills.matches("renameat2").count(), 2, "{kills}");
    });
}

#[test]
fn mistakes_in_an_archive_stop_the_build() {
    let archive = |name, more| format!("Archive {name} {{ into = \"/opt/a\", {more} }}\n");
    for (resources, why) in [
        (archive("a", "strip = 1"), "one of `url`, `content` is needed"),
        (archive("a", r#"url = "https://example.com/a""#), "`url` needs `sha256`"),
        (archive("a", r#"content = "a", keep = ["/opt/a/b"]"#), "give a path below `into`"),
        (archive("a", r#"content = "a""#) + &archive("b", r#"content = "b""#), "with no `name` in /opt/a"),
        (archive("a", r#"content = "a""#) + r#"File f { path = "/opt/a" }"#, "what is at /opt/a"),
        (r#"Archive a { into = "/usr", content = "a" }"#.into(), "belongs to the system"),
    ] {
        project(&resources).run(&["check"]).exits(1).says(why);
    }
}
