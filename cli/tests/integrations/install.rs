//! The release archive and the .deb, installed away from the checkout.

use std::fs;
use std::path::Path;
use std::process::Command;

use dscc_testkit::{tool, workspace};
use tempfile::TempDir;

use crate::checkout::{DSCC, succeed};

fn works(dscc: &Path, examples: &Path) {
    succeed(Command::new(workspace().join("scripts/try-installed")).arg(dscc).arg(examples));
}

#[test]
fn the_archive_and_the_deb_each_give_a_working_dscc() {
    let (Some(dpkg), Some(_), Some(groff)) = (tool("dpkg"), tool("dpkg-shlibdeps"), tool("groff")) else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let mut package = Command::new(workspace().join("scripts/package-release"));
    // A debug build is large, and how well it packs is not the point.
    package.env("GZIP", "-1").env("DPKG_DEB_COMPRESSOR_LEVEL", "1");
    let made = succeed(package.args([DSCC, "x86_64-unknown-linux-gnu"]).arg(folder.path()));
    let [archive, deb] = made.lines().collect::<Vec<_>>()[..] else { panic!("{made}") };

    succeed(Command::new("tar").args(["-xf", archive, "-C"]).arg(folder.path()));
    let unpacked = Path::new(archive.strip_suffix(".tar.gz").unwrap());
    works(&unpacked.join("dscc"), &unpacked.join("examples"));
    for page in ["dscc.1", "dscc-build.1", "dscc-engine-pin.1"] {
        let output = Command::new(&groff)
            .args(["-man", "-Tutf8", "-P-cbou"])
            .arg(unpacked.join("man").join(page))
            .output()
            .unwrap();
        assert!(
            output.status.success() && String::from_utf8_lossy(&output.stdout).contains("SYNOPSIS"),
            "{page}"
        );
    }

    // A root of its own, with its own package database, which has none of the libraries.
    let root = folder.path().join("root");
    fs::create_dir_all(root.join("var/lib/dpkg")).unwrap();
    let mut install = Command::new(dpkg);
    install.arg("--root").arg(&root).arg("--log").arg(root.join("dpkg.log"));
    succeed(install.args(["--force-depends", "--force-not-root", "--force-bad-path", "--install", deb]));
    works(&root.join("usr/bin/dscc"), &root.join("usr/share/dscc/examples"));
    assert!(fs::read_to_string(root.join("var/lib/dpkg/status")).unwrap().contains("Depends: libc6"));
    assert!(
        succeed(Command::new("dpkg-deb").args(["--contents", deb]))
            .contains("usr/share/man/man1/dscc-plan.1.gz")
    );

    let complete =
        r#"source "$1"; COMP_WORDS=(dscc depl); COMP_CWORD=1; _dscc dscc depl dscc; echo "${COMPREPLY[@]}""#;
    let completions = root.join("usr/share/bash-completion/completions/dscc");
    assert_eq!(succeed(Command::new("bash").args(["-c", complete, "-"]).arg(completions)), "deploy\n");
}
