//! The ways in which a secret could escape, each tried across the types that it touches.

use dscc_testkit::project::Project;
use dscc_testkit::root::inside;

use crate::{DSCC, project};

const MARKER: &str = "Zq7Kx9markerWv";

/// A project that every user can enter, with the secret in `key`.
fn with_key(types: &str, resources: &str) -> Project {
    let body = format!("let password = trim(secret.file(\"$DIR/key\"))\n{resources}");
    let project = Project::new(DSCC).configuration(types, &body);
    project.sh(&format!("chmod 755 .; echo {MARKER} > key; chmod 600 key"));
    project
}

/// All that a verbose run prints.
fn said(project: &Project, verb: &str) -> String {
    project.run(&[verb, "--verbose", "--format", "json"]).to_string()
}

#[track_caller]
fn assert_hidden(text: &str, shown: &[&str]) {
    assert!(!text.to_lowercase().contains("marker"), "{text}");
    for expected in shown {
        assert!(text.contains(expected), "`{expected}` is not in:\n{text}");
    }
}

#[test]
fn a_file_that_gets_a_secret_is_private_unless_the_source_says_otherwise() {
    let project = with_key(
        "",
        r#"File file { path = "$DIR/file", content = password }
           File already { path = "$DIR/already", content = password }
           Line line { path = "$DIR/link", line = password }
           Block block { path = "$DIR/block", name = "b", content = password }
           Setting setting { path = "$DIR/setting", format = "ini", key = "k", value = password }
           File over_link { path = "$DIR/over_link", content = password }
           File chosen { path = "$DIR/chosen", content = password }
           File asked { path = "$DIR/asked", content = password, mode = "0644" }
           Line shared { path = "$DIR/shared", line = password }
           Permissions wide { path = "$DIR/shar*", mode = "0644" }"#,
    );
    let all = "file already line block setting bystander chosen asked shared";
    project.sh(&format!(
        "touch {all}; chmod 644 {all}; chmod 640 chosen; printf {MARKER} > already; ln -s line link; ln -s bystander over_link"
    ));
    project.report("test").exits(3).says("already: mode is 0644, expected 0600; it is to hold a secret");
    project.run(&["apply"]).exits(0);
    assert_eq!(
        project.sh(&format!("stat -c %a {all} over_link | xargs")),
        "600 600 600 600 600 644 640 644 644 600\n"
    );
    assert!(!said(&project, "apply").contains("corrected"));
}

#[test]
fn a_refused_write_leaves_the_mode_as_it_was() {
    let project =
        with_key("", r#"File file { path = "$DIR/file", content = password, validate = ["false", "%s"] }"#);
    project.sh("echo old > file; chmod 644 file");
    project.run(&["apply"]).exits(1);
    assert_eq!(project.sh("stat -c %a file"), "644\n");
}

#[test]
fn no_other_user_can_read_a_secret_from_the_system() {
    inside(|| {
        let project = with_key(
            "",
            r#"Line needed { path = "/etc/fstab", line = "//host/a /a cifs password=${password}" }
               File planted { path = "/tmp/planted", content = password }
               Cron job { name = "job", schedule = "@daily", command = "true", env = { P = password } }
               Debconf fresh { package = "shop", question = "shop/fresh", type = "password", value = password }
               Debconf moved { package = "shop", question = "shop/moved", type = "password", value = password }"#,
        );
        project.sh(&format!(
            "touch /etc/fstab /etc/cron.d/dscc-job; install -o nobody -m 600 /dev/null /tmp/planted
             printf '%s shop/moved string {MARKER}\\n' shop other | debconf-set-selections"
        ));
        project
            .report("apply")
            .has("needed=failed planted=unknown job=corrected fresh=corrected moved=corrected")
            .says("every user needs to read /etc/fstab");
        // The checkout, which holds the marker too, may be mounted under /tmp.
        let search =
            format!("find /etc /tmp /var/cache/debconf -xdev -type f -exec grep -ls {MARKER} {{}} + || true");
        assert_eq!(project.sh(&format!("runuser -u nobody -- sh -c '{search}'")), "");
        assert_eq!(
            project.sh("stat -c %a /etc/fstab; printf 'GET shop/moved\\nMETAGET shop/moved owners\\n' | debconf-communicate"),
            format!("644\n0 {MARKER}\n0 other, shop\n")
        );
    });
}

#[test]
fn a_secret_answer_that_debconf_would_publish_is_refused() {
    let project =
        with_key("", r#"Debconf answer { package = "shop", question = "shop/q", value = password }"#);
    project.run(&["build"]).exits(1).says("E0503").says(r#"type = "password""#);
}

#[test]
fn no_reason_quotes_a_credential_that_it_found() {
    inside(|| {
        let project = Project::new(DSCC).configuration(
            r#"resource Account {
                 key name: string
                 password: string
                 get sh 'echo password=old-marker'
               }"#,
            r#"Setting named { path = "/etc/public", format = "ini", key = "db_password", value = "unset" }
               Setting in_url { path = "/etc/public", format = "ini", key = "url", value = "none" }
               Setting harmless { path = "/etc/public", format = "ini", key = "level", value = "warn" }
               Setting private { path = "/etc/private", format = "ini", key = "dsn", value = "none" }
               Setting number { path = "/etc/private", format = "ini", key = "tries", value = 3 }
               Setting hidden { path = "/srv/closed/file", format = "ini", key = "dsn", value = "none" }
               Line line { path = "/etc/private", line = "x=1", validate = ["sh", "-c", "echo bad syntax: $(cat $0) >&2; false", "%s"] }
               Mount share { path = "/srv/share", state = "absent" }
               Mount options { path = "/srv/other", source = "//host/b", fstype = "cifs", options = ["noauto", "password=new"] }
               Cron job { name = "job", schedule = "@daily", command = "true" }
               Pam pam { service = "shop", type = "auth", module = "pam_permit.so", arguments = [] }
               Debconf answer { package = "shop", question = "shop/admin-password", value = "unset" }
               Command probe { run = ["true"], test = ["sh", "-c", "cat /etc/public; grep shop /etc/shadow; false"] }
               Account account { name = "a", password = "new" }"#,
        );
        project.sh(
            r#"printf 'db_password=marker\nurl=https://u:marker@host/?sig=marker1\nlevel=debug\n' > /etc/public
               printf 'dsn=marker\ntries=5\n' > /etc/private; chmod 600 /etc/private
               install -d -m 700 /srv/closed; echo dsn=marker > /srv/closed/file
               echo '//u:marker@host/a /srv/share cifs password=marker' > /etc/fstab
               echo '//host/b /srv/other cifs noauto,user=u,password=marker,vers=3' >> /etc/fstab
               echo 'TOKEN=marker' > /etc/cron.d/dscc-job
               echo 'auth required pam_permit.so db_pass=marker' > /etc/pam.d/shop
               echo 'shop shop/admin-password string marker' | debconf-set-selections
               useradd -p '$6$salt$marker0123456789' shop"#,
        );
        assert_hidden(&said(&project, "test"), &["is `debug`", "is `5`", "level=debug"]);
        assert_hidden(&said(&project, "apply"), &["bad syntax"]);
    });
}

#[test]
fn a_programs_output_is_shown_without_the_secret_in_any_form() {
    let project = with_key(
        r#"resource Probe {
             key name: string
             word: string
             test sh 'echo "the server said $(printf %s "$DSC_WORD" | eval "$DSC_NAME") twice"; exit 1'
           }"#,
        r#"for filter in ["cat", "base64", "(echo -n u:; cat) | base64 -w 12", "od -An -tx1", "cut -c 3-12", "tr a-z A-Z"] {
             Probe long[filter] { name = filter, word = password }
           }
           Probe short { name = "cat -", word = trim(secret.file("$DIR/pin")) }
           Probe short_base64 { name = "base64 -", word = trim(secret.file("$DIR/pin")) }
           Command snoop { run = ["true"], test = ["sh", "-c", "echo the server said $(base64 $DIR/key) $(cat $DIR/pin) twice; false"] }
           Command inherits { run = ["true"], test = ["sh", "-c", "echo the server said $DSCC_SIGN_KEY $ARM_CLIENT_SECRET twice; false"] }"#,
    );
    project.write("pin", "x4j\n");
    let mut command = project.command(&["test", "--format", "json"]);
    command.env("DSCC_SIGN_KEY", "k").env("ARM_CLIENT_SECRET", "from-the-pipeline");
    let report = project.outcome(&mut command).exits(3).json();
    for resource in report["resources"].as_array().unwrap() {
        let phrase = resource["reasons"][0]["phrase"].as_str().unwrap();
        let rest = phrase.replace("(secret)", "").replace(['=', ' '], "");
        assert!(phrase.contains("(secret)") && rest == "theserversaidtwice", "{resource}");
    }
}

#[test]
fn a_retired_resources_file_stays_out_of_backups_and_diffs() {
    let project = with_key(
        "",
        r#"for name in ["replaced", "edited", "removed", "purged/file", "adopted"] {
             File file[name] { path = "$DIR/out/${name}", content = "k=${password}\n" }
           }"#,
    );
    project.sh(&format!("mkdir out; echo k={MARKER} > out/adopted; chmod 600 out/adopted"));
    project.run(&["apply"]).exits(0);
    let retired = r#"File replaced { path = "$DIR/out/replaced", content = "public\n" }
        Setting edited { path = "$DIR/out/edited", format = "ini", key = "other", value = 1 }
        Line adopted { path = "$DIR/out/adopted", line = "more" }
        File removed { path = "$DIR/out/removed", state = "absent" }
        Directory purged { path = "$DIR/out/purged", state = "absent", purge = true }
        File source { path = "$DIR/key", state = "absent" }"#;
    let project = project.configuration("", retired);
    let shown = project.run(&["test", "--diff"]).exits(3).to_string()
        + &project.run(&["apply", "--diff"]).exits(0).stdout;
    assert_hidden(&(shown + &project.sh("find state -type f -exec cat {} +")), &[]);

    // A file that was wholly rewritten is an ordinary file again.
    let project = project.configuration("", &retired.replace("public", "newer"));
    project.run(&["apply", "--diff"]).exits(0).says("-public");
}

#[test]
fn the_content_of_a_private_file_is_a_secret() {
    let project = project(
        r#"let private = fact.file("$DIR/private").content ?? ""
           File copy { path = "$DIR/copy", content = "k=${private}" }
           Line line { path = "$DIR/line", line = base64(private) }
           Check message { assert = false, message = "it holds ${private}" }
           Check number { assert = int(private) > 0 }
           for word in split(trim(private), " ") { Check item[word] { assert = false } }
           Check open { assert = false, message = fact.file("$DIR/public").content ?? "" }
           if private != "" { File decided { path = "$DIR/decided", content = fact.file("$DIR/private").owner ?? "" } }"#,
    );
    project.sh(&format!(
        "chmod 755 .; echo {MARKER} marker2 > private; chmod 600 private; echo for all > public"
    ));
    let shown = project.run(&["apply", "--diff", "--verbose"]).exits(1).to_string();
    assert_hidden(&shown, &["it holds (secret)", "for all"]);
    assert!(!shown.contains(&project.sh("base64 private")[..12]), "{shown}");
    assert_eq!(project.sh("stat -c %a copy line decided | xargs"), "600 600 644\n");
}

#[test]
fn a_kill_leaves_no_copy_of_a_secret() {
    let project = with_key(
        "",
        r#"File file { path = "$DIR/out/file", content = password, validate = ["sh", "-c", "cp $0 $DIR/seen; kill -9 $(cat $DIR/pid)", "%s"] }"#,
    );
    project.sh(r#"sh -c 'echo $$ > pid; exec $DSCC apply' || true
           for _ in $(seq 600); do [ -z "$(ls -A out)" ] && exit; sleep 0.1; done; exit 1"#);
    assert_eq!(project.read("seen"), MARKER);

    // After a power cut, the next run removes it, whatever that run is about.
    project.sh("cp seen out/.file.dscc-new~");
    let project = project.configuration("", r#"File other { path = "$DIR/other" }"#);
    project.run(&["apply"]).exits(0);
    assert_eq!(project.sh("ls -A out"), "");
}

#[test]
fn an_empty_secret_is_unknown_and_empties_nothing() {
    let project = with_key(
        "",
        r#"File file { path = "$DIR/file", content = password }
           Setting setting { path = "$DIR/setting", format = "ini", key = "k", value = "u:${password}" }
           Command command { run = ["touch", "$DIR/ran"], stdin = password, creates = "$DIR/ran" }
           File part { path = "$DIR/part", content = split(secret.file("$DIR/pair"), ":")[1] }"#,
    );
    project.sh("echo user: > pair; echo k=good | tee file setting part");
    for empty in ["", "\r\n", "\u{feff} \n"] {
        project.write("key", empty);
        project
            .report("apply")
            .exits(1)
            .has("file=unknown setting=unknown command=unknown part=unknown")
            .says("is empty");
        assert_eq!(project.sh("sort -u file setting part; ls ran 2>/dev/null || true"), "k=good\n");
    }
}

#[test]
fn a_credential_in_the_source_is_pointed_out_and_not_repeated() {
    let project = project(
        r#"policy param link: string = "https://a.example/b?sv=1&sig=marker0123"
           File key { path = "/etc/key", content = file("key.pem") }
           File link_file { path = "/etc/link", content = link }
           User user { name = "shop", password_hash = "$6$salt$marker0123456789" }
           Cron job { name = "job", schedule = "@daily", command = "curl https://u:marker@a.example/" }
           User locked { name = "other", password_hash = "*" }
           File framed { path = "/etc/framed", content = "-----BEGIN PRIVATE KEY-----\n${secret.file("/k")}" }"#,
    );
    project.write(
        "key.pem",
        "-----BEGIN OPENSSH PRIVATE KEY-----\r\nmarker\r\n-----END OPENSSH PRIVATE KEY-----\r\n",
    );
    let shown = project.run(&["build"]).exits(0).stderr;
    assert_eq!(shown.matches("W0910").count(), 4, "{shown}");
    assert_hidden(
        &shown,
        &["a private key", "a password hash", "(SAS)", "a URL with a password", "secret.key_vault"],
    );
}

#[test]
fn a_group_that_anyone_may_be_in_does_not_get_a_secret_by_default() {
    inside(|| {
        let project = with_key(
            "",
            r#"Line anyone { path = "$DIR/anyone", line = password }
               File named { path = "$DIR/named", content = password, group = "users" }
               Line service { path = "$DIR/service", line = password }"#,
        );
        project.sh("install -m 640 -g users /dev/null anyone; cp -p anyone named; install -m 640 -g www-data /dev/null service; $DSCC apply");
        assert_eq!(project.sh("stat -c %a anyone named service | xargs"), "600 640 640\n");
    });
}

#[test]
fn what_powershell_prints_is_shown_without_the_secret() {
    let Some(pwsh) = dscc_testkit::tool("pwsh") else { return };
    let project = with_key(
        "resource Login {\nphrase: string\ntest pwsh '$false'\nget pwsh '\"refused $phrase today\"; \"Phrase is OldMarker\"'\n}",
        "Login it { phrase = password }",
    );
    let said = project.outcome(project.command(&["test", "--format", "json"]).env("DSCC_PWSH", pwsh));
    assert_hidden(&said.exits(3).to_string(), &["refused (secret) today"]);
}

#[test]
fn a_password_in_the_source_stays_out_of_the_report_of_a_machine_that_has_none() {
    let account = "resource Account {\n  key name: string\n  password: string\n  get sh 'true'\n}";
    let project = Project::new(DSCC)
        .configuration(account, &format!(r#"Account a {{ name = "ada", password = "{MARKER}" }}"#));
    let report = project.report("test").exits(3).json();
    assert_hidden(&report.to_string(), &["password is not set, expected a secret"]);
}
