//! A blank value never widens what a resource deletes, replaces, mounts or changes.

use dscc_testkit::project::Project;
use dscc_testkit::root::inside;

use crate::{DSCC, project};

/// In each, `x` is blank.
const WIDENED: [&str; 30] = [
    r#"Directory it { path = "$DIR/d${x}", purge = true }"#,
    r#"Directory it { path = "$DIR/d${x}/sub/", state = "absent", purge = true }"#,
    r#"Permissions it { path = "$DIR/d${x}/", recursive = true, max_mode = "0700" }"#,
    r#"File it { path = "$DIR/d/f${x}", state = "absent" }"#,
    r#"Directory it { path = replace("$DIR/d@/${x}", "@", ""), purge = true }"#,
    r#"Directory it { path = replace("$DIR/@/${x}/sub", "@", "d"), purge = true }"#,
    r#"Directory it { path = split("/none,$DIR/d/${x},/none", ",")[1], purge = true }"#,
    r#"Command it { run = ["rm", "-r", "$DIR/d/${x}", fact.hostname], creates = "$DIR/never" }"#,
    r#"Directory it { path = "$DIR/d/${x}", state = "absent", purge = true }"#,
    r#"Directory it { path = "$DIR/d/" + x + "/sub", purge = true }"#,
    r#"Directory it { path = join(["$DIR/d", x], "/"), mode = "0700" }"#,
    r#"Directory it { path = "${trim(x)}$DIR/d", purge = true }"#,
    r#"Directory it { path = replace("$DIR/d/APP", "APP", x), purge = true }"#,
    r#"let folder = "$DIR/d/${lower(x)}"
       Directory it { path = "${folder}/sub", purge = true }"#,
    r#"for folder in [for name in split("long,${x}", ","): "$DIR/e/${name}"] { Directory it[len(folder)] { path = folder, purge = true } }"#,
    r#"Wipe it { folder = "$DIR/d/${x}" }"#,
    r#"Script it { name = "n", folders = ["$DIR/d/${x}"] }"#,
    r#"File it { path = "$DIR/d/${x}/f", state = "absent" }"#,
    r#"File it { path = "$DIR/d/${x}/f", content = "" }"#,
    r#"Link it { path = "$DIR/d/${x}/f", target = "elsewhere" }"#,
    r#"Link it { path = "$DIR/d/link", target = "$DIR/d/${x}" }"#,
    r#"Permissions it { path = "$DIR/d/${x}", recursive = true, max_mode = "0700" }"#,
    r#"Permissions it { path = "$DIR/d/${x}*", max_mode = "0700" }"#,
    r#"for f in fact.glob("$DIR/d/${x}/*") { File it[f] { path = f, state = "absent" } }"#,
    r#"Command it { run = ["sh", "-c", "rm -r $DIR/d/${x} && true"], creates = "$DIR/never" }"#,
    r#"Block it { path = "$DIR/d/f", name = x, content = "y" }"#,
    r#"Line it { path = "$DIR/d/f", match = x, line = "y" }"#,
    r#"Line it { path = "$DIR/d/f", match = "^${x}", state = "absent" }"#,
    r#"Line it { path = "$DIR/d/f", match = "^export ${x}", state = "absent" }"#,
    r#"Line it { path = "$DIR/d/f", match = '^export a', line = x }"#,
];

const TYPES: &str = "component Wipe {\nfolder: string\nDirectory d { path = folder, purge = true }\n}
    resource Script {\nkey name: string\nfolders: list<path>\ntest sh 'false'\nset sh 'rm -r $DSC_FOLDERS'\n}";
const TREE: &str = "mkdir -p d/sub; printf 'export a=1\\n export b=2\\nexport  c=3\\n' | tee d/f d/sub/f";
const DESCRIBE: &str = "find d -printf '%p %m %s %y\\n' | sort";

#[track_caller]
fn assert_refused(top: &str, inner: &str, arguments: &[&str]) {
    for resource in WIDENED {
        let project =
            Project::new(DSCC).configuration(&format!("{TYPES}\n{top}"), &format!("{inner}\n{resource}"));
        project.sh(&format!("{TREE}; echo > blank"));
        let before = project.sh(DESCRIBE);
        let outcome = project.run(&[&["apply"], arguments].concat());
        assert!(outcome.exit == 1 && outcome.to_string().contains("blank"), "{resource}\n{outcome}");
        assert_eq!(project.sh(DESCRIBE), before, "{resource}");
    }
}

#[test]
fn a_blank_parameter_stops_the_build() {
    assert_refused("param x: string", "", &["--param", "x="]);
    assert_refused("param x: string", "", &["--param", "x= "]);
}

#[test]
fn a_blank_policy_parameter_or_fact_is_refused_on_the_machine() {
    assert_refused("", "policy param x: string", &["--param", "x="]);
    assert_refused("", "policy param x: string", &["--param", "x=\t"]);
    assert_refused("", r#"let x = trim(fact.file("$DIR/blank").content ?? "")"#, &[]);
}

#[test]
fn a_dot_or_a_slash_is_as_good_as_blank() {
    let project = project(
        r#"policy param x: string
        Directory it { path = "$DIR/d/${x}", purge = true }"#,
    );
    project.sh(TREE);
    for value in ["x=.", "x=/", "x=./"] {
        project.run(&["apply", "--param", value]).exits(1).says("left a name out");
    }
    project.sh("ls d/f");
}

#[test]
fn a_blank_known_early_is_not_forgotten_beside_a_late_value() {
    let project = Project::new(DSCC).configuration(
        "param x: string = \"\"\nlet folder = \"/srv/${x}\"",
        r#"Directory it { path = "${folder}/${fact.hostname}", purge = true }"#,
    );
    project.run(&["check"]).exits(1).says("left a name out");
    let project = Project::new(DSCC).configuration(
        "param x: string = \"\"",
        r#"policy param folder: string = "/srv/apps/${x}"
        Directory it { path = folder, purge = true }"#,
    );
    project.run(&["check"]).exits(1).says("left a name out");
}

#[test]
fn a_blank_prefix_or_suffix_and_a_spare_slash_are_fine() {
    let project = project(
        r#"policy param x: string = ""
        let base = "$DIR/d/"
        Directory suffix { path = "$DIR/app${x}" }
        Directory chosen { path = x == "" ? "$DIR/web" : "$DIR/web${x}", purge = true }
        Directory cut { path = "$DIR/${replace("db.example", ".example", x)}", purge = true }
        Line cut_word { path = "$DIR/g", match = "^${replace("db.example", ".example", x)}", state = "absent" }
        Directory slash { path = "${base}/sub/", purge = true }
        File root { path = "${x}$DIR/f${x}", content = "a" }
        Line prefix { path = "$DIR/g", match = "^${x}key${x}=", line = "key=1" }
        Line spaced { path = "$DIR/g", match = "^${fact.arch} ", state = "absent" }
        Line empty { path = "$DIR/g", match = '^\s*$', state = "absent" }
        if x != "" { Directory guarded { path = "$DIR/${x}", purge = true } }"#,
    );
    project.report("apply").exits(0);
}

#[test]
fn a_pattern_that_matches_every_line_is_refused() {
    for pattern in ["^", "$", ".", ".*", r"^\s*", "a|", r"\S", "x?"] {
        let project =
            project(&format!("Line it {{ path = \"/f\", match = '{pattern}', state = \"absent\" }}"));
        project.run(&["check"]).exits(1).says("matches every line");
    }
}

#[test]
fn a_system_folder_is_refused_at_build_time() {
    for resource in [
        r#"Directory it { path = "/srv/", purge = true }"#,
        r#"Directory it { path = "/var/lib", state = "absent" }"#,
        r#"File it { path = "/lib", state = "absent" }"#,
        r#"Link it { path = "/bin", state = "absent" }"#,
        r#"Mount it { path = "/usr", state = "absent" }"#,
        r#"Permissions it { path = "/*/*", recursive = true, owner = "bin" }"#,
    ] {
        project(resource).run(&["check"]).exits(1).says("path");
    }
}

#[test]
fn a_system_folder_is_refused_under_its_other_names() {
    inside(|| {
        let project = project(
            r#"Directory link { path = "/data/link", purge = true }
            Directory bound { path = "/data/bound", purge = true }
            Directory above { path = "/data/root/opt", state = "absent", purge = true }
            Directory moved { path = "/data/moved", state = "absent", purge = true }
            Link merged { path = "/data/root/bin", target = "nowhere" }
            Permissions all { path = "/data/root", recursive = true, owner = "bin" }
            Permissions home { path = "/data/root/sbin", recursive = true, owner = "daemon" }
            Mount cover { path = "/data/root/etc", source = "none", fstype = "tmpfs" }"#,
        );
        project.sh("mkdir -p /data/{bound,moved}; cd /data; ln -s /opt link; ln -s / root; touch /opt/keep
            mount --bind /opt bound; mv /home moved/; ln -s /data/moved/home /home");
        project.report("apply").has("link=unknown bound=unknown above=failed moved=failed merged=failed all=unknown home=failed cover=failed").says("/data/moved/home is the system folder /home");
        project.sh("ls /opt/keep /home/ /bin/sh /etc/passwd; [ -O /usr/sbin ]");
    });
}

#[test]
fn a_blank_item_holds_up_no_other_item_but_stops_a_purge_that_could_take_its_file() {
    let project = project(
        r#"policy param names: string
        for name in split(names, ",") { Directory apps[name] { path = "$DIR/apps/${name}", purge = true } }
        Directory all { path = "$DIR/apps", purge = true }"#,
    );
    project.sh("mkdir -p apps/{a,b}; touch apps/{a,b}/f");
    project.run(&["apply", "--format", "json", "--param", "names=a,"]).has("apps=unknown all=unknown");
    assert_eq!(project.sh("find apps -type f"), "apps/b/f\n");
}

#[test]
fn a_blank_widens_neither_end_of_a_mount() {
    inside(|| {
        let project = project(
            r#"policy param x: string
            Mount over { path = "/data/a/${x}", source = "none", fstype = "tmpfs" }
            Mount wide { path = "/data/b", source = "/data/${x}", fstype = "none", options = ["bind"] }
            Mount gone { path = "/data/c/${x}", state = "absent" }"#,
        );
        project.sh("mkdir -p /data/{a,b,c}; mount -t tmpfs none /data/c");
        project
            .run(&["apply", "--format", "json", "--param", "x="])
            .has("over=unknown wide=unknown gone=unknown");
        assert_eq!(project.sh("findmnt -ln -o TARGET | grep ^/data"), "/data/c\n");
    });
}
