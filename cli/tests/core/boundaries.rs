//! Purges and recursive changes stop at mount points, and spare what other resources use.

use dscc_testkit::project::Project;
use dscc_testkit::root::{inside, sh};

use crate::{DSCC, project};

const MOUNTS: &str = "mkdir -p /data/folder /srv/d/{bound,deep/er/bound,memory}; cd /srv/d
    touch /data/file /data/folder/f deep/file stray deep/stray; chmod 666 /data/file /data/folder/f stray
    mount --bind /data/folder bound; mount --bind /data/folder deep/er/bound; mount --bind /data/file deep/file
    mount -t tmpfs none memory; touch memory/f";

#[test]
fn a_purge_goes_around_every_kind_of_mount() {
    inside(|| {
        let project =
            project(r#"Directory d { path = "/srv/d", purge = true, source = { "bound/own" = "x" } }"#);
        project.sh(MOUNTS);
        project.report("apply").has("d=corrected");
        project
            .report("apply")
            .has("d=compliant")
            .says("/srv/d/deep/file is a mount point, so it is not purged");
        assert_eq!(
            project.sh("cd /srv/d; find . -type f | sort | xargs"),
            "./bound/f ./bound/own ./deep/er/bound/f ./deep/er/bound/own ./deep/file ./memory/f\n"
        );
    });
}

#[test]
fn a_folder_that_holds_a_mount_loses_nothing() {
    inside(|| {
        let project = project(
            r#"Directory deep { path = "/srv/d/deep", state = "absent", purge = true }
            Directory bound { path = "/srv/d/bound", state = "absent", purge = true }"#,
        );
        project.sh(MOUNTS);
        let before = project.sh("find /srv/d | sort");
        project.report("apply").has("deep=failed bound=failed").says("is a mount point");
        assert_eq!(project.sh("find /srv/d | sort"), before);
    });
}

#[test]
fn a_recursive_change_stops_at_every_kind_of_mount() {
    inside(|| {
        let project = project(
            r#"Permissions p { path = "/srv/d", recursive = true, owner = "bin", max_mode = "0750" }"#,
        );
        project.sh(MOUNTS);
        project.report("apply").has("p=corrected");
        assert_eq!(
            project.sh("find /data /srv/d/memory ! -user root; stat -c '%U %a' /data/file /srv/d/stray"),
            "root 666\nbin 640\n"
        );
    });
}

#[test]
fn a_purge_spares_what_others_manage_read_or_name() {
    let project = Project::new(DSCC).configuration(
        "resource Own {\nkey config: path\nmore: list<path>\ntest sh 'true'\n}",
        r#"Directory d { path = "$DIR/d", purge = true }
        Own own { config = "$DIR/d/config", more = ["$DIR/d/sub/more"] }
        Check known { assert = fact.file("$DIR/d/fact").exists }
        Check late { assert = fact.file("$DIR/d/${string(len(fact.arch) > 0)}").exists }
        Command program { run = ["sh", "$DIR/d/script"], test = ["true"] }
        Permissions keys { path = "$DIR/d/*.key", max_mode = "0777" }
        Permissions any { path = "$DIR/d/*", max_mode = "0777" }
        Link link { path = "$DIR/link", target = "d/target" }
        Line passage { path = "$DIR/d/current/f", line = "x" }"#,
    );
    project.sh("mkdir -p d/sub release; ln -s ../release d/current; touch d/{config,fact,true,script,a.key,target,stray} d/sub/{more,stray}");
    project.report("apply").exits(0);
    assert_eq!(
        project.sh("cd d; echo * sub/*"),
        "a.key config current fact script sub target true sub/more\n"
    );
}

#[test]
fn a_folder_that_another_resource_needs_is_not_removed() {
    let project = project(
        r#"Directory needed { path = "$DIR/a", state = "absent", purge = true }
        File copy { path = "$DIR/copy", content = secret.file("$DIR/a/key") }
        if fact.file("$DIR/b/uninstall").exists {
          Command uninstall { run = ["sh", "$DIR/b/uninstall"], creates = "$DIR/uninstalled" }
        }
        Directory used { path = "$DIR/b", state = "absent", purge = true }"#,
    );
    project.sh("mkdir a b; echo long-secret | tee a/{key,other}; echo touch $PWD/uninstalled > b/uninstall");
    project
        .report("apply")
        .has("needed=failed copy=corrected uninstall=corrected used=corrected")
        .says("copy needs");
    project.sh("ls a/{key,other}");
}

#[test]
fn a_purge_spares_the_home_of_a_user() {
    inside(|| {
        sh("mkdir -p /srv/homes/stray; useradd --create-home --base-dir /srv/homes kim");
        let project = project(
            r#"User kim { name = "kim" }
            Directory homes { path = "/srv/homes", purge = true }"#,
        );
        project.report("apply").has("kim=compliant homes=corrected");
        let project = project.configuration(
            "",
            r#"User kim { name = "kim" }
            Directory homes { path = "/srv/homes", state = "absent", purge = true }"#,
        );
        project.report("apply").has("kim=compliant homes=failed").says("kim needs /srv/homes/kim");
        assert_eq!(sh("ls /srv/homes"), "kim\n");
    });
}

#[test]
fn a_purge_spares_the_files_of_the_firewall() {
    inside(|| {
        sh("mkdir /etc/nftables.d; touch /etc/nftables.d/{dscc,stray}.nft");
        let project = project(
            r#"Firewall web { allow = ["443/tcp"] }
            Directory rules { path = "/etc/nftables.d", purge = true }"#,
        );
        project.run(&["apply", "--skip", "web"]).exits(0);
        assert_eq!(sh("ls /etc/nftables.d"), "dscc.nft\n");
    });
}

#[test]
fn a_purge_lets_a_file_of_the_source_take_the_place_of_a_folder() {
    let project = project(r#"Directory d { path = "$DIR/d", source = { "x" = "1" }, purge = true }"#);
    project.sh("mkdir -p d/x/y; touch d/x/y/z");
    project.report("apply").has("d=corrected");
    assert_eq!(project.read("d/x"), "1");
}

#[test]
fn the_closer_resource_decides_the_owner_of_a_folder_of_a_source() {
    inside(|| {
        let project = project(
            r#"Directory site { path = "/srv/a/site", source = { "lib/x" = "", "uploads/x" = "" }, owner = "daemon" }
            Directory uploads { path = "/srv/a/site/uploads", owner = "www-data" }
            Permissions all { path = "/srv/a", recursive = true, owner = "root" }"#,
        );
        project.report("apply").exits(0);
        project.report("apply").has("site=compliant uploads=compliant all=compliant");
        assert_eq!(sh("stat -c %U /srv/a/site/{lib,uploads}"), "daemon\nwww-data\n");
    });
}

#[test]
fn a_rule_for_a_tree_leaves_keys_jobs_and_swap_usable() {
    inside(|| {
        sh("useradd --create-home kim; install -m 600 /dev/null /srv/swap");
        let project = project(
            r#"AuthorizedKey key { user = "kim", keys = ["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIHNDhkCMTTD1+cLRiJ2YHcUuV0y1nPS1Y2+pFk8ZJq0x"] }
            Cron job { name = "job", schedule = "@daily", command = "true" }
            Swap swap { path = "/srv/swap" }
            for folder in ["/home/kim", "/etc/cron.d", "/srv"] {
              Permissions shared[folder] { path = folder, recursive = true, kind = "file", owner = "daemon", mode = "0664" }
            }"#,
        );
        project.run(&["apply", "--skip", "swap"]).exits(0);
        assert_eq!(
            sh("stat -c '%U %a' /home/kim/{.profile,.ssh/authorized_keys} /etc/cron.d/dscc-job /srv/swap"),
            "daemon 664\nkim 644\nroot 644\nroot 600\n"
        );
    });
}

#[test]
fn a_purge_spares_the_state_folder() {
    let project = project(r#"Directory d { path = "$DIR/d", purge = true }"#);
    project.sh(
        "mkdir d; touch d/stray; DSCC_STATE_DIR=d/state $DSCC apply; [ -e d/state/lock ] && [ ! -e d/stray ]",
    );
}

#[test]
fn the_rule_for_a_file_wins_over_the_rule_for_its_tree() {
    let project = project(
        r#"File own { path = "$DIR/d/own", content = "x", mode = "0600" }
        File secret { path = "$DIR/d/secret", content = secret.file("$DIR/d/source") }
        File plain { path = "$DIR/d/plain", content = "x" }
        Permissions programs { path = "$DIR/d/bin", recursive = true, kind = "file", mode = "0755" }
        Permissions keys { path = "$DIR/d/*.key", max_mode = "0640" }
        Permissions tree { path = "$DIR/d", recursive = true, kind = "file", mode = "0664" }"#,
    );
    project.sh("mkdir -p d/bin; umask 077; echo long-secret > d/source; touch d/a.key d/bin/run");
    project.report("apply").exits(0);
    project.report("test").exits(0);
    assert_eq!(
        project.sh("cd d; stat -c %a own secret source plain bin/run a.key | xargs"),
        "600 600 600 664 755 640\n"
    );
}

#[test]
fn a_purge_spares_each_word_of_a_command_but_not_all_that_a_setting_could_match() {
    let project = project(
        r#"Directory d { path = "$DIR/d", purge = true }
        Command c { run = ["sh", "-c", "true --config=$DIR/d/option < '$DIR/d/input'"], test = ["true"] }
        Setting s { path = "$DIR/main", format = "ini", key = "more", value = "$DIR/d/*.conf" }"#,
    );
    project.sh("mkdir d; touch d/{option,input,stray.conf}; $DSCC apply");
    assert_eq!(project.sh("ls d"), "input\noption\n");
}

#[test]
fn a_recursive_change_does_not_open_the_backups() {
    let project = project(
        r#"File f { path = "$DIR/private", content = "new" }
        Permissions p { path = "$DIR/d", recursive = true, mode = "0755" }"#,
    );
    project.sh("mkdir d; echo old > private; DSCC_STATE_DIR=d/state $DSCC apply");
    assert_eq!(project.sh("find d/state -perm /077"), "");
}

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
fn a_purge_spares_what_a_link_that_stays_leads_to() {
    let project = project(
        r#"Directory d { path = "$DIR/d", purge = true }
        Link pinned { path = "$DIR/pinned", target = "d/4" }
        waive pinned { reason = "Pinned" }
        Link watched { path = "$DIR/watched", target = "d/4", audit_only = "By hand" }"#,
    );
    project.sh("mkdir -p d/{1,2,3,4}; ln -s d/1 pinned; ln -s d/2 watched; $DSCC apply || true");
    assert_eq!(project.sh("ls d | xargs"), "1 2 4\n");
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
