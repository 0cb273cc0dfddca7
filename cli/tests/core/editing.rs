//! What replacing a file keeps, refuses and backs up.

use dscc_testkit::root::inside;

use crate::project;

#[test]
fn a_line_that_does_not_match_its_own_pattern_is_written_once() {
    let project = project(r#"Line l { path = "$DIR/f", line = "REPLACED", match = 'replace' }"#);
    project.sh("echo replace > f; $DSCC apply; $DSCC apply; $DSCC apply");
    assert_eq!(project.read("f"), "REPLACED\n");
}

#[test]
fn an_edit_keeps_the_encoding_and_line_ends_and_refuses_utf16() {
    let project = project(
        r#"Line l { path = "$DIR/f", line = "a=2", match = '^a=' }
        Line m { path = "$DIR/f", line = "z" }"#,
    );
    project.sh(r"printf '\xef\xbb\xbfa=1\r\n\xff\xfe\r\nend' > f; $DSCC apply; cmp f <(printf '\xef\xbb\xbfa=2\r\n\xff\xfe\r\nend\r\nz\r\n')");
    project.sh("echo a=1 | iconv -t utf-16 > f");
    project.report("apply").exits(1).has("l=unknown m=unknown").says("UTF-16");
}

#[test]
fn an_anchor_that_matches_nothing_and_a_broken_block_change_nothing() {
    let project = project(
        r#"Line l { path = "$DIR/f", line = "x", insert_after = 'nowhere' }
        Block b { path = "$DIR/f", name = "b", content = "y" }"#,
    );
    project.write("f", "# BEGIN dscc b\nmine\n");
    project.report("apply").exits(1).has("l=failed b=unknown").says("no line matches");
    assert_eq!(project.read("f"), "# BEGIN dscc b\nmine\n");
}

#[test]
fn an_edit_keeps_owner_mode_acl_and_other_attributes() {
    inside(|| {
        let project = project(r#"Line l { path = "/etc/f", line = "new" }"#);
        let describe =
            "stat -c '%U %G %a' /etc/f; getfacl -p /etc/f; getfattr --absolute-names -d -m - /etc/f";
        project.sh("echo old > /etc/f; chown daemon:adm /etc/f; chmod 440 /etc/f; setfacl -m u:bin:r /etc/f; setfattr -n trusted.note -v kept /etc/f");
        let before = project.sh(describe);
        project.sh("umask 077; $DSCC apply; grep -qx new /etc/f");
        assert_eq!(project.sh(describe), before);
    });
}

#[test]
fn a_validator_that_refuses_or_cannot_run_blocks_the_write() {
    let project = project(
        r#"
        File bad { path = "$DIR/d/bad", content = "if", validate = ["sh", "-n", "%s"] }
        File blind { path = "$DIR/d/blind", content = "x", validate = ["no-such-validator", "%s"] }
        File good { path = "$DIR/d/good", content = "true", validate = ["sh", "-n", "%s"] }"#,
    );
    project.sh("mkdir d; echo old | tee d/bad d/blind");
    project.report("apply").exits(1).has("bad=failed blind=unknown good=corrected").says("yntax error");
    assert_eq!(project.sh("ls -A d | xargs; cat d/*"), "bad blind good\nold\nold\ntrue");
}

#[test]
fn nothing_is_deleted_implicitly() {
    let project = project(
        r#"
        File file { path = "$DIR/a", content = "x" }
        File absent { path = "$DIR/b", state = "absent" }
        Directory full { path = "$DIR/c", state = "absent" }
        Link link { path = "$DIR/d", target = "x" }"#,
    );
    project.sh("mkdir a b c d; touch {a,b,c,d}/data");
    project
        .report("apply")
        .exits(1)
        .has("file=failed absent=failed full=failed link=failed")
        .says("purge = true");
    project.sh("ls {a,b,c,d}/data");
}

#[test]
fn many_edits_of_one_file_leave_its_original_in_the_backups() {
    let project = project(r#"for n in range(0, 8) { Line l[n] { path = "$DIR/f", line = "line ${n}" } }"#);
    project.sh("echo original > f; $DSCC apply");
    assert_eq!(project.sh("cat state/backups$PWD/f.*"), "original\n");
}

#[test]
fn a_purge_spares_what_is_managed_by_another_name_or_cannot_be_worked_out() {
    let project = project(
        r#"Directory d { path = "$DIR/d", purge = true }
        Line through { path = "$DIR/alias/through", line = "x" }
        Line linked { path = "$DIR/linked", line = "x" }
        File copy { path = "$DIR/copy", content = secret.file("$DIR/d/key") }
        Command c { run = ["true"], creates = "$DIR/d/done", stdin = secret.file("$DIR/missing") }"#,
    );
    project
        .sh("mkdir d; ln -s d alias; ln -s d/target linked; echo x | tee d/{through,target,key,done,stray}");
    project.report("apply").has("d=corrected through=compliant linked=compliant copy=corrected c=unknown");
    assert_eq!(project.sh("ls d | xargs"), "done key target through\n");
}

#[test]
fn a_validator_needs_content_to_judge() {
    let project = project(r#"File f { path = "$DIR/f", mode = "0600", validate = ["sh", "-n", "%s"] }"#);
    project.run(&["check"]).exits(1).says("`validate` needs `content`");
}

/// Applies one resource, with the path `f`, to a file, and gives its status and what the file then holds.
fn edit(resource: &str, before: &str) -> (String, String) {
    let project = project(&resource.replacen('{', r#"it { path = "$DIR/f","#, 1));
    project.write("f", before);
    let status = project.report("apply").json()["resources"][0]["status"].as_str().unwrap().to_owned();
    (status, project.read("f"))
}

#[test]
fn an_edit_that_would_destroy_what_it_does_not_understand_is_refused() {
    let (replace, remove) =
        ("Line { match = '^a=', line = 'a=2' }", "Line { match = '^a=', state = 'absent' }");
    let block = "Block { name = 'n', content = 'x' }";
    for (resource, before) in [
        (replace, "a=1\rb=1\r"),
        (replace, "c=1\na=1\rb=1\n"),
        (block, "a=1\rb=1\r"),
        (replace, "a=1 \\\n  more\nb=1\n"),
        (remove, "a=1 \\\r\n  more\r\nb=1\r\n"),
        (remove, "b=1 \\\na=1\nc=1\n"),
        (replace, "b=1 \\\na=1\nc=1\n"),
        (replace, "b=1 \\\n"),
        (block, "b=1 \\"),
        (block, "# END dscc n\nmine\n# BEGIN dscc n\n"),
        (block, "# BEGIN dscc n\n# BEGIN dscc m\nmine\n# END dscc n\n# END dscc m\n"),
        ("Line { match = '^#', state = 'absent' }", "# BEGIN dscc n\nx\n# END dscc n\n"),
    ] {
        let (status, after) = edit(resource, before);
        assert!(
            matches!(&*status, "failed" | "unknown") && after == before,
            "{resource} on {before:?}: {status}"
        );
    }
}

#[test]
fn an_edit_fits_in_with_continued_lines_blocks_and_line_ends() {
    for (resource, before, expected) in [
        ("Line { line = 'n', insert_after = '^a' }", "a \\\n b\nc\n", "a \\\n b\nn\nc\n"),
        ("Line { line = 'n', insert_before = 'b' }", "a \\\n b\n", "n\na \\\n b\n"),
        ("Line { line = 'n' }", "a \\\nn\n", "a \\\nn\nn\n"),
        ("Line { line = 'n' }", "# c:\\\n", "# c:\\\nn\n"),
        ("Line { line = ' -x 2 \\', match = '^ -x' }", "a \\\n -x 1 \\\n b\n", "a \\\n -x 2 \\\n b\n"),
        ("Line { line = 'b=2', match = '^b=' }", "a\nb=1\r\nc\n", "a\nb=2\r\nc\n"),
        (
            "Line { line = 'n', insert_after = '^x' }",
            "# BEGIN dscc b\nx\n# END dscc b\nz\n",
            "# BEGIN dscc b\nx\n# END dscc b\nn\nz\n",
        ),
        (
            "Block { name = 'b', content = 'y' }",
            "  # BEGIN dscc b\nx\n  # END dscc b \n",
            "  # BEGIN dscc b\ny\n  # END dscc b \n",
        ),
    ] {
        assert_eq!(edit(resource, before), ("corrected".into(), expected.into()), "{resource}");
    }
}

#[test]
fn another_programs_write_during_an_edit_is_kept() {
    for intrusion in
        ["echo b=1 >> f", "(cat f; echo b=1) > new; mv new f", "sed s/c=/b=/ f > new; cat new > f"]
    {
        for resource in [
            "Line { line = 'a=2'",
            "Block { name = 'n', content = 'a=2'",
            "Setting { format = 'ini', key = 'a', value = '2'",
        ] {
            let once = format!("cd $DIR; [ -e once ] || {{ touch once; {intrusion}; }}");
            let resource = resource.replacen('{', r#"it { path = "$DIR/f","#, 1);
            let project = project(&format!("{resource}, validate = ['sh', '-c', '{once}', '%s'] }}"));
            project
                .sh("echo c=1 > f; touch -d yesterday f; $DSCC apply; grep -qx b=1 f; grep -qx 'a *= *2' f");
        }
    }
}

#[test]
fn a_file_that_never_rests_is_left_alone() {
    let project = project(
        r#"Line l { path = "$DIR/f", line = "a", validate = ["sh", "-c", "echo other >> $DIR/f", "%s"] }"#,
    );
    project.report("apply").has("l=failed").says("another program keeps changing");
    assert_eq!(project.read("f"), "other\n".repeat(5));
}

#[test]
fn a_file_that_is_a_mount_point_is_changed_in_place() {
    inside(|| {
        let project = project(
            r#"File file { path = "/srv/file", content = "a", mode = "0600" }
            Line line { path = "/srv/line", line = "b=1" }
            Setting setting { path = "/srv/setting", format = "ini", key = "long", value = "2" }
            Block block { path = "/mnt/block", name = "n", content = "b", validate = ["grep", "-x", "b", "%s"] }
            File gone { path = "/srv/gone", state = "absent" }"#,
        );
        project.sh("mount -t tmpfs none /mnt
            for path in /srv/{file,line,setting,gone} /mnt/block; do
              echo long=1 > ${path##*/}; touch $path; mount --bind ${path##*/} $path
            done
            mount -o remount,ro /mnt");
        project
            .report("apply")
            .has("file=corrected line=corrected setting=corrected block=corrected gone=failed");
        assert_eq!(
            project.sh("stat -c %a file; cat file line setting gone; grep -c . block"),
            "600\nalong=1\nb=1\nlong=2\nlong=1\n4\n"
        );
        assert_eq!(
            project.sh("$DSCC restore /srv/file; stat -c %a file; cat file; ls -A /srv | wc -l"),
            "644\nlong=1\n4\n"
        );
    });
}

#[test]
fn folders_made_inside_a_home_are_the_users() {
    inside(|| {
        let project = project(
            r#"File keys { path = "/home/ada/.ssh/authorized_keys", owner = "ada" }
            Line line { path = "/home/ada/.config/app/rc", line = "x" }
            Link link { path = "/home/ada/bin/tool", target = "/bin/true" }
            Directory tree { path = "/home/ada/tree", source = { "sub/f" = "x" } }
            Directory roots { path = "/home/ada/roots", owner = "root" }
            File unmade { path = "/home/bo/.ssh/config" }
            File outside { path = "/srv/ada/sub/f" }"#,
        );
        project.sh("useradd -m ada; useradd -M bo; install -d -o ada /srv/ada; $DSCC apply");
        assert_eq!(
            project.sh("cd /home; stat -c %U:%G:%a ada/{.ssh,.config,.config/app,bin,tree/sub,roots} bo bo/.ssh /srv/ada/sub | xargs"),
            "ada:ada:700 ada:ada:755 ada:ada:755 ada:ada:755 ada:ada:755 root:root:755 bo:bo:700 bo:bo:700 root:root:755\n"
        );
    });
}

#[test]
fn the_object_of_a_finding_about_a_line_or_a_block_is_its_file() {
    let project = project(
        r#"Line line { path = "$DIR/a", line = "colour=blue" }
           Block block { path = "$DIR/a", name = "hosts", content = "x" }"#,
    );
    let report = project.report("test").exits(3).json();
    for (position, words) in
        ["the line `colour=blue` is missing", "the block `hosts` is missing"].iter().enumerate()
    {
        let reason = &report["resources"][position]["reasons"][0];
        assert_eq!(reason["object"], "$DIR/a");
        assert!(reason["phrase"].as_str().unwrap().contains(words), "{reason}");
    }
}

#[test]
fn a_purge_spares_what_got_a_new_name_earlier_in_the_run() {
    let cases = [
        (r#"Link l { path = "$DIR/alias", target = "d" }"#, r#""$DIR/alias/f""#, "mkdir d"),
        (r#"Directory l { path = "$DIR/d" }"#, r#""$DIR/alias/f""#, "ln -s d alias"),
        (
            r#"File l { path = "$DIR/name", content = "f" }"#,
            r#""$DIR/d/${fact.file("$DIR/name").content ?? "g"}""#,
            "mkdir d",
        ),
    ];
    for (change, path, setup) in cases {
        let project = project(&format!(
            r#"Directory first {{ path = "$DIR/first", purge = true }}
            {change}
            File f {{ path = {path}, content = "kept" }}
            Directory d {{ path = "$DIR/d", purge = true }}"#
        ));
        project.sh(&format!("mkdir first; {setup}"));
        project.report("apply").exits(0).has("first=compliant l=corrected f=corrected d=compliant");
        assert_eq!(project.read("d/f"), "kept");
    }
}

#[test]
fn a_tree_keeps_the_execute_bit_and_leaves_out_the_output_of_builds() {
    let project = project(
        r#"Directory all { path = "$DIR/all", source = tree("site") }
        Directory plain { path = "$DIR/plain", source = tree("site"), file_mode = "0640" }
        Directory named { path = "$DIR/named", source = tree("site"), file_mode = "0640", executables = ["page"] }"#,
    );
    project
        .sh("mkdir site; echo same | tee site/page > site/run; chmod +x site/run; $DSCC build -o site/out");
    project.report("apply").exits(0);
    let modes = "stat -c '%n %a' all/* named/* plain/* | xargs";
    let expected = "all/page 644 all/run 755 named/page 750 named/run 640 plain/page 640 plain/run 640\n";
    assert_eq!(project.sh(modes), expected);
    project.sh("chmod 600 all/run");
    project.report("apply").has("all=corrected plain=compliant named=compliant");
    assert_eq!(project.sh("stat -c %a all/run"), "700\n");
}
