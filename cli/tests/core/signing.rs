//! `--sign`, checked with gpg and sha256sum.

use dscc_testkit::project::Project;

use crate::project;

/// Leaves `NAME.secret` and `NAME.public` in the project, and no agent running.
pub fn make_key(project: &Project, name: &str, algorithm: &str) {
    project.sh(&format!(
        "export GNUPGHOME=$PWD/{name}.home; mkdir -m 700 $GNUPGHOME; trap 'gpgconf --kill gpg-agent' EXIT
         gpg --batch --passphrase '' --faked-system-time 20200101T000000 --quick-generate-key {name} {algorithm} sign never
         gpg --armor --export > {name}.public; gpg --armor --export-secret-keys > {name}.secret"
    ));
}

const CHECK: &str = "cd x; gpg --no-autostart --homedir ../ops.home --verify Case.asc Case.sha256sums && sha256sum --strict -c Case.sha256sums";

#[test]
fn gpg_and_sha256sum_accept_a_signed_package_and_reject_an_altered_one() {
    let Some(_) = dscc_testkit::tool("gpg") else { return };
    let project = project(r#"File motd { path = "/etc/motd", content = "hi" }"#);
    make_key(&project, "ops", "rsa2048");
    project.sh("$DSCC build --sign ops.secret; python3 -m zipfile -e dist/Case.zip x");
    let checked = project.sh(CHECK).lines().count();
    assert_eq!(
        checked + 2,
        project.sh("find x -type f").lines().count(),
        "all but the list and its signature"
    );
    project.sh(&format!("echo >> x/Case.mof; if ({CHECK}); then exit 1; fi"));
    project.sh(&format!("(cd x; sha256sum ./Case.mof > Case.sha256sums); if ({CHECK}); then exit 1; fi"));
}

#[test]
fn signing_again_gives_the_same_package() {
    let Some(_) = dscc_testkit::tool("gpg") else { return };
    for algorithm in ["rsa2048", "ed25519", "nistp256"] {
        let project = project(r#"File motd { path = "/etc/motd", content = "hi" }"#);
        make_key(&project, "ops", algorithm);
        project.sh("$DSCC build --sign ops.secret -o first; sleep 1
            export GNUPGHOME=$PWD/ops.home; trap 'gpgconf --kill gpg-agent' EXIT
            gpg --batch --quick-set-expire $(gpg --with-colons -K | awk -F: '/^fpr/ { print $10 }') 5y
            DSCC_SIGN_KEY=ops $DSCC build -o second; cmp first/Case.zip second/Case.zip");
    }
}

#[test]
fn a_key_that_cannot_sign_fails_the_build() {
    let Some(_) = dscc_testkit::tool("gpg") else { return };
    let project = project(r#"File motd { path = "/etc/motd" }"#);
    make_key(&project, "ops", "ed25519");
    project.run(&["build", "--sign", "ops.public"]).exits(1).says("no secret key");
    project.sh("export GNUPGHOME=$PWD/ops.home; trap 'gpgconf --kill gpg-agent' EXIT
        gpg --batch --passphrase '' --faked-system-time 20200101T000000 --quick-generate-key old ed25519 sign 1d
        gpg --export-secret-keys =old > old.secret");
    project.run(&["build", "--sign", "old.secret"]).exits(1).says("expired");
    assert!(!project.path("dist").exists());
}

#[test]
fn a_key_given_as_text_signs_and_is_never_printed() {
    let Some(_) = dscc_testkit::tool("gpg") else { return };
    let project = project(r#"File motd { path = "/etc/motd" }"#);
    make_key(&project, "ops", "ed25519");
    project.sh(r#"$DSCC build --sign ops.secret -o file
        for key in "$(cat ops.secret)" "$(sed 's/$/\r/' ops.secret)" "$(base64 ops.secret)"; do
          rm -rf dist; DSCC_SIGN_KEY=$key $DSCC build; cmp file/Case.zip dist/Case.zip
        done
        $DSCC build --sign "$(cat ops.secret)"; cmp file/Case.zip dist/Case.zip; rm -r dist"#);

    let key = project.read("ops.secret");
    let line = key.lines().nth(2).unwrap();
    for broken in [key.replace('\n', " "), key[..150].to_owned(), line.to_owned()] {
        for arguments in
            [&["build"][..], &["build", "--help"], &["plan", "--help"], &["build", "--sign", &broken]]
        {
            let said = project.outcome(project.command(arguments).env("DSCC_SIGN_KEY", &broken)).to_string();
            assert!(!said.contains(&line[10..30]), "{said}");
        }
    }
    project.outcome(project.command(&["build"]).env("DSCC_SIGN_KEY", "")).exits(1).says("key is empty");
    project.run(&["build", "--sign", " "]).exits(1).says("key is empty");
    assert!(!project.path("dist").exists());
}
