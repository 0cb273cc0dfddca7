//! What a purge does with the files of a resource whose late `if` does not hold.

use dscc_testkit::root::{inside, sh};

use crate::project;

#[test]
fn a_purge_spares_what_a_late_loop_makes_only_once_but_not_what_it_filters_out() {
    let project = project(
        r#"Directory d { path = "$DIR/d", purge = true }
        for site in lines(fact.file("$DIR/sites").content ?? "") {
          if site != "off" && !fact.file("$DIR/d/${site}/conf").exists {
            Directory tree[site] { path = "$DIR/d/${site}", source = { "conf" = "", "db" = "seed" } }
          }
          if fact.file("$DIR/${site}.done").content == null {
            File seed[site] { path = "$DIR/d/${site}.seed", content = "" }
            Command done[site] { run = ["touch", "$DIR/${site}.done"], test = ["test", "-e", "$DIR/${site}.done"] }
          }
          if fact.file("$DIR/${site}.admin").exists { File rule[site] { path = "$DIR/d/${site}.rule", content = "" } }
        }"#,
    );
    project.sh("mkdir -p d/off; printf 'on\\noff\\n' > sites; touch on.admin; $DSCC apply");
    project.sh("echo mine > d/on/db; rm on.admin; $DSCC apply");
    assert_eq!(project.sh("ls d | xargs; cat d/on/db"), "off.seed on on.seed\nmine\n");
}

#[test]
fn a_purge_spares_the_home_of_a_user_that_no_longer_applies() {
    inside(|| {
        let project = project(
            r#"Directory homes { path = "/srv/homes", purge = true }
            if fact.file("/srv/flag").exists { User kim { name = "kim" } }"#,
        );
        sh("mkdir -p /srv/homes/stray; useradd -m -d /srv/homes/kim kim");
        project.report("apply").has("homes=corrected kim=not_applicable");
        assert_eq!(sh("ls /srv/homes"), "kim\n");
    });
}

#[test]
fn a_marker_is_what_the_same_if_really_makes() {
    let left_after = |test: &str, body: &str, waiver: &str| {
        let project = project(&format!(
            r#"Directory d {{ path = "$DIR/d", purge = true }}
            for user in lines(fact.file("$DIR/users").content ?? "") {{
              if {test} {{
                File seed[user] {{ path = "$DIR/d/${{user}}.seed" }}
                {body}
              }}
            }}
            {waiver}"#
        ));
        project
            .sh("echo kim > users; mkdir d kim; touch kim/input kim/mark d/kim.seed d/kim.key; $DSCC apply");
        project.sh("ls d | xargs")
    };
    let unmarked = r#"!fact.file("$DIR/${user}/mark").exists"#;
    let mark = r#"File mark[user] { path = "$DIR/${user}/mark" }"#;
    for test in [r#"fact.glob("$DIR/${user}/m*") == []"#, r#"!fact.file("$DIR/${user}").exists"#] {
        assert_eq!(left_after(test, mark, ""), "kim.seed\n", "{test}");
    }
    assert_eq!(left_after(unmarked, mark, r#"waive mark { reason = "later" }"#), "kim.seed\n");

    let has_input = format!(r#"fact.file("$DIR/${{user}}/input").exists && {unmarked}"#);
    let copy = r#"Command copy[user] {
      run = ["cp", "$DIR/${user}/input", "$DIR/d/${user}.key"], creates = "$DIR/${user}/mark"
    }"#;
    assert_eq!(left_after(&has_input, copy, ""), "kim.key kim.seed\n");

    for bystander in [
        r#"Permissions own[user] { path = "$DIR/${user}", mode = "0750" }"#,
        r#"Command job[user] { run = ["true"], test = ["ls", "$DIR/${user}"], cwd = "$DIR/${user}" }"#,
        r#"Cron job[user] { name = user, schedule = "@daily", command = "cd $DIR/${user} && ./job" }"#,
        &format!("}} else {{ {mark}"),
    ] {
        assert_eq!(left_after(unmarked, bystander, ""), "\n", "{bystander}");
    }
}

#[test]
fn a_purge_keeps_what_was_made_once_when_it_cannot_decide() {
    let role = r#"fact.file("$DIR/role").content"#;
    for (scope, status) in
        [(format!(r#"if {role} != """#), 0), (format!(r#"for role in lines({role} ?? "")"#), 1)]
    {
        let name = if status == 0 { "user" } else { r#""${user}${role}""# };
        let project = project(&format!(
            r#"Directory d {{ path = "$DIR/d", purge = true }}
            for user in lines(fact.file("$DIR/users").content ?? "") {{
              if !fact.file("$DIR/${{user}}.done").exists {{
                {scope} {{ File seed[{name}] {{ path = "$DIR/d/${{{name}}}" }} }}
                File done[user] {{ path = "$DIR/${{user}}.done" }}
              }}
            }}"#
        ));
        project.sh("echo kim > users; echo db > role; $DSCC apply; printf '\\351' >> role");
        let outcome = project.sh("$DSCC apply > /dev/null && echo 0 || echo 1; ls d | wc -l");
        assert_eq!(outcome, format!("{status}\n1\n"), "{scope}");
    }
}

#[test]
fn a_purge_spares_the_folder_that_a_command_has_filled_once() {
    let project = project(
        r#"Directory d { path = "$DIR/d", purge = true }
        for name in lines(fact.file("$DIR/names").content ?? "") {
          if !fact.file("$DIR/d/${name}/VERSION").exists {
            Command init[name] { run = ["cp", "-r", "$DIR/new", "$DIR/d/${name}"], test = ["test", "-e", "$DIR/d/${name}/log"] }
          }
        }"#,
    );
    project.sh("echo db > names; mkdir d new; touch new/{VERSION,log,rows}; $DSCC apply; $DSCC apply");
    assert_eq!(project.sh("ls d/db | xargs"), "VERSION log rows\n");
}

#[test]
fn a_file_of_keys_is_a_marker() {
    inside(|| {
        let project = project(
            r#"Directory d { path = "/srv/d", purge = true }
            for user in lines(fact.file("/srv/users").content ?? "") {
              if !fact.file("/home/${user}/.ssh/authorized_keys").exists {
                File seed[user] { path = "/srv/d/${user}" }
                AuthorizedKey key[user] {
                  user = user
                  keys = ["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"]
                }
              }
            }"#,
        );
        sh("useradd -m kim; echo kim > /srv/users");
        project.report("apply").exits(0);
        project.report("apply").exits(0);
        assert_eq!(sh("ls /srv/d"), "kim\n");
    });
}

#[test]
fn a_purge_tells_a_marker_from_a_filter_however_the_test_is_spelt() {
    let tests = [
        ("fact.file(@).exists", "!fact.file(@).exists"),
        ("fact.file(@).content != null", "null == fact.file(@).content"),
        ("len(fact.glob(@)) > 0", "fact.glob(@) == []"),
        (r#"trim(fact.file(@).content ?? "") == "yes""#, r#"(fact.file(@).content ?? "") != "yes\n""#),
    ];
    for (is_there, is_missing) in tests {
        let is_admin = is_there.replace('@', r#""$DIR/${user}.admin""#);
        let has_not_left = is_missing.replace('@', r#""$DIR/${user}.left""#);
        let is_new = is_missing.replace('@', r#""$DIR/${user}.done""#);
        let project = project(&format!(
            r#"Directory d {{ path = "$DIR/d", purge = true }}
            for user in lines(fact.file("$DIR/users").content ?? "") {{
              if {is_admin} {{ File rule[user] {{ path = "$DIR/d/${{user}}.rule" }} }}
              if {has_not_left} {{ File key[user] {{ path = "$DIR/d/${{user}}.key" }} }}
              if {is_new} {{
                File seed[user] {{ path = "$DIR/d/${{user}}.seed" }}
                File done[user] {{ path = "$DIR/${{user}}.done", content = "yes\n" }}
              }}
            }}"#
        ));
        project.sh("echo kim > users; echo yes > kim.admin; $DSCC apply");
        assert_eq!(project.sh("ls d | xargs"), "kim.key kim.rule kim.seed\n", "{is_there}");
        project.sh("rm kim.admin; echo yes > kim.left; $DSCC apply");
        assert_eq!(project.sh("ls d"), "kim.seed\n", "{is_there}");
    }
}

#[test]
fn a_purge_is_unknown_while_a_file_may_be_a_marker_or_a_filter() {
    let has_not_left = r#"!fact.file("$DIR/homes/${user}/left").exists"#;
    let version = |users: &str, test: &str| {
        format!(
            r#"Directory rules {{ path = "$DIR/rules", purge = true }}
            let users = lines(fact.file("$DIR/users").content ?? "")
            for user in {users} {{
              if {test} {{
                Directory home[user] {{ path = "$DIR/homes/${{user}}" }}
                File rule[user] {{ path = "$DIR/rules/${{user}}" }}
              }}
            }}"#
        )
    };
    let project = project(&version("users", has_not_left));
    project.sh("echo kim > users; $DSCC apply; touch homes/kim/left");
    project.run(&["apply"]).exits(1).says("cannot tell whether to purge");
    assert_eq!(project.sh("ls rules"), "kim\n");

    let project =
        project.configuration("", &version(&format!("[for user in users if {has_not_left}: user]"), "true"));
    assert_eq!(project.sh("$DSCC apply > /dev/null; ls rules homes/kim | xargs"), "homes/kim: left rules:\n");
}

#[test]
fn a_file_in_a_home_or_an_archives_or_a_programs_folder_leaves_a_purge_in_doubt() {
    inside(|| {
        let rule = r#"File rule[user] { path = "/srv/rules/${user}" }"#;
        let copy =
            r#"Command rule[user] { run = ["touch", "/srv/rules/${user}"], creates = "/srv/rules/${user}" }"#;
        let archive = r#"Archive a[user] { into = "/home/${user}", content = file("a.tar") }"#;
        let init = r#"Command init[user] { run = ["mkdir", "/home/${user}"], test = ["test", "-e", "/home/${user}"] }"#;
        for (index, (maker, rule, tested, status)) in [
            (r#"User u[user] { name = user, home = "/home/${user}" }"#, rule, "left", 1),
            ("User u[user] { name = user }", rule, "left", 1),
            (archive, rule, "left", 1),
            (archive, rule, "passwd", 0),
            (init, rule, "left", 1),
            (init, copy, "left", 1),
        ]
        .into_iter()
        .enumerate()
        {
            let project = project(&format!(
                r#"Directory rules {{ path = "/srv/rules", purge = true }}
                for user in lines(fact.file("/srv/users").content ?? "") {{
                  if !fact.file("/home/${{user}}/{tested}").exists {{
                    {rule}
                    {maker}
                  }}
                }}"#
            ));
            project.sh(&format!(
                "tar -C /etc -cf a.tar passwd; echo kim{index} > /srv/users; $DSCC apply; touch /home/kim{index}/left"
            ));
            let outcome = project.sh("$DSCC apply > /dev/null && echo 0 || echo 1; ls /srv/rules");
            assert_eq!(outcome, format!("{status}\nkim{index}\n"), "{maker} {rule} {tested}");
        }
    });
}

#[test]
fn a_file_in_doubt_goes_with_a_folder_that_is_to_be_absent() {
    let project = project(
        r#"for user in lines(fact.file("$DIR/users").content ?? "") {
          if !fact.file("$DIR/${user}/left").exists {
            Directory home[user] { path = "$DIR/${user}" }
            File key[user] { path = "$DIR/${user}/keys/key" }
          } else {
            Directory keys[user] { path = "$DIR/${user}/keys", state = "absent", purge = true }
          }
        }"#,
    );
    project.sh("echo kim > users; $DSCC apply; touch kim/left; $DSCC apply");
    assert_eq!(project.sh("ls kim"), "left\n");
}

#[test]
fn what_a_program_makes_outside_the_tested_folder_leaves_a_purge_in_doubt() {
    let project = project(
        r#"Directory rules { path = "$DIR/rules", purge = true }
        for user in lines(fact.file("$DIR/users").content ?? "") {
          if !fact.file("$DIR/${user}/left").exists {
            Command grant[user] {
              run     = ["touch", "$DIR/${user}", "$DIR/rules/${user}"]
              creates = "$DIR/rules/${user}"
            }
          }
        }"#,
    );
    project.sh("mkdir kim; echo kim > users; $DSCC apply; touch kim/left");
    assert_eq!(
        project.sh("($DSCC apply || true) | grep -c 'cannot tell whether to purge'; ls rules"),
        "1\nkim\n"
    );
}

#[test]
fn a_purge_spares_what_something_made_once_reaches_through_a_link() {
    let project = project(
        r#"Directory d { path = "$DIR/d", purge = true }
        for site in lines(fact.file("$DIR/sites").content ?? "") {
          if !fact.file("$DIR/${site}.done").exists {
            Link current[site] { path = "$DIR/d/${site}", target = "${site}-1" }
            Directory data[site] { path = "$DIR/${site}" }
            File done[site] { path = "$DIR/${site}.done" }
          }
        }"#,
    );
    project
        .sh("mkdir -p d/a-1 d/moved d/stray; ln -s a-1 d/a; ln -s d/moved a; echo a > sites; touch a.done");
    assert_eq!(project.sh("$DSCC apply > /dev/null; ls d | xargs"), "a a-1 moved\n");
}

#[test]
fn a_purge_spares_the_inputs_of_what_was_made_once() {
    let project = project(
        r#"Directory d { path = "$DIR/d", purge = true }
        for site in lines(fact.file("$DIR/sites").content ?? "") {
          if !fact.file("$DIR/${site}.conf").exists {
            File conf[site] { path = "$DIR/${site}.conf", content = fact.file("$DIR/d/${site}.in").content }
            File key[site] { path = "$DIR/${site}.key", content = secret.file("$DIR/d/${site}.key"), mode = "0600" }
            Command load[site] { run = ["true"], test = ["true"], env = { SEED = "$DIR/d/${site}.sql" } }
            Directory tree[site] { path = "$DIR", source = { "d/${site}.txt" = "text" } }
          }
          if !fact.file("$DIR/${site}.left").exists {
            File rule[site] { path = "$DIR/${site}.rule", content = fact.file("$DIR/d/${site}.old").content }
          }
        }"#,
    );
    project.sh("mkdir d; echo a > sites; touch a.conf a.left d/a.in d/a.key d/a.old d/a.sql d/a.txt d/b.in");
    assert_eq!(project.sh("$DSCC apply > /dev/null; ls d | xargs"), "a.in a.key a.sql a.txt\n");
}

#[test]
fn a_link_that_was_made_once_protects_what_it_leads_to_today() {
    let project = project(
        r#"Directory d { path = "$DIR/d", purge = true }
        for site in lines(fact.file("$DIR/sites").content ?? "") {
          if !fact.file("$DIR/${site}").exists {
            Link current[site] { path = "$DIR/${site}", target = "d/${site}-1" }
          }
        }"#,
    );
    project.sh("mkdir -p d/a-1 d/a-2 d/a-3; ln -s d/a-3 a; echo a > sites");
    assert_eq!(project.sh("$DSCC apply > /dev/null; ls d | xargs"), "a-1 a-3\n");
}

#[test]
fn an_if_that_holds_changes_nothing_about_a_purge() {
    let project = project(
        r#"if fact.file("$DIR/on").exists {
          Directory d { path = "$DIR/d", purge = true, source = { "conf/a" = "new" } }
        }"#,
    );
    project.sh("mkdir d data; touch on; echo old > data/a; ln -s ../data d/conf; $DSCC apply");
    assert_eq!(project.sh("test ! -L d/conf; cat data/a d/conf/a"), "old\nnew");
}

#[test]
fn a_secret_does_not_hide_the_paths_beside_it() {
    let project = project(
        r#"Directory d { path = "$DIR/d", purge = true }
        for name in lines(fact.file("$DIR/names").content ?? "") {
          if !fact.file("$DIR/${name}.done").exists {
            Command init[name] {
              run     = ["sh", "-c", "mkdir $DATA; touch $DATA/rows $DIR/${name}.done"]
              creates = "$DIR/${name}.done"
              env     = { PASSWORD = secret.file("$DIR/password"), DATA = "$DIR/d/${name}" }
            }
          }
        }"#,
    );
    project.sh("echo db > names; install -m 600 names password; $DSCC apply; rm password; $DSCC apply");
    assert_eq!(project.sh("ls d/db"), "rows\n");
}

#[test]
fn a_resource_that_is_switched_off_keeps_the_paths_that_it_names() {
    let project = project(
        r#"Directory d { path = "$DIR/d", purge = true }
        if fact.file("$DIR/on").exists {
          Link current { path = "$DIR/current", target = "d/1" }
          Command job { run = ["sh", "$DIR/d/job.sh"], test = ["true"] }
        }"#,
    );
    project.sh("mkdir -p d/{1,2}; touch d/job.sh; $DSCC apply");
    assert_eq!(project.sh("ls d | xargs"), "1 job.sh\n");
}
