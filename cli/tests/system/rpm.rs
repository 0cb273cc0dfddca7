//! `Package` and `PackageRepository`, against the real dnf, zypper and rpm on a local repository.

use dscc_testkit::conformance::Conformance;
use dscc_testkit::root::inside;

use crate::{apply, audit, sh, suite};

fn on(distribution: &str, test: impl FnOnce()) {
    inside(|| {
        sh(&format!(
            "be_distribution {distribution} 9
             make_rpm alpha 1.0; make_rpm alpha 2.0; make_rpm beta 1.0 'Requires: alpha'
             make_rpm rival 1.0 'Conflicts: alpha'; use_rpms"
        ));
        test();
    });
}

fn installed() -> String {
    sh("rpm -qa --qf '%{NAME}-%{VERSION}\\n' | sed -E '/^(base|gpg-pubkey)-/d' | sort | xargs").trim().into()
}

fn conforms() {
    Conformance {
        resources: r#"Package wanted { names = ["alpha", "beta"] }"#,
        drift: "rpm --erase beta || true",
        verify: "rpm --query alpha beta",
        hide: "chmod 0 /var/lib/rpm/*",
        // Even a query touches SQLite's shared memory and log.
        noise: &["/var/lib/rpm/rpmdb.sqlite-*"],
        ..suite()
    }
    .check();
}

#[test]
fn dnf_conforms() {
    on("rhel", conforms);
}

#[test]
fn zypper_conforms() {
    on("sles", conforms);
}

fn changes_only_what_it_is_told_to() {
    apply(r#"Package a { names = ["alpha"], version = "1.0" }"#).has("a=corrected");
    audit(r#"Package a { names = ["alpha.noarch"], version = "1.0-1" }"#).has("a=compliant");
    apply(r#"Package a { names = ["alpha"], min_version = "1.5" }"#).has("a=corrected");
    apply(r#"Package a { names = ["alpha", "beta"], version = "1.*" }"#).has("a=corrected");
    apply(r#"Package a { names = ["nonesuch"] }"#).has("a=failed").says("nonesuch");
    apply(r#"Package a { names = ["alpha"], state = "absent" }"#)
        .has("a=failed")
        .says("needed by (installed) beta");
    apply(r#"Package a { names = ["rival"] }"#).has("a=failed");
    assert_eq!(installed(), "alpha-1.0 beta-1.0");
    apply(r#"Package a { names = ["rival"], allow_removals = true }"#).has("a=corrected");
    apply(r#"Package a { names = ["rival"], state = "absent" }"#).has("a=corrected");

    let file = "/srv/rpm/noarch/beta-1.0-1.noarch.rpm";
    let digest = sh(&format!("sha256sum {file} | head -c 64"));
    apply(&format!(r#"Package a {{ names = ["beta"], source = "file://{file}", sha256 = "{digest}" }}"#))
        .has("a=corrected");
    apply(r#"Package a { names = ["beta"], state = "absent" }"#).has("a=corrected");
    assert_eq!(installed(), "alpha-2.0");
}

#[test]
fn dnf_changes_only_what_it_is_told_to() {
    on("rhel", changes_only_what_it_is_told_to);
}

#[test]
fn zypper_changes_only_what_it_is_told_to() {
    on("sles", changes_only_what_it_is_told_to);
}

#[test]
fn zypper_holds() {
    on("sles", || {
        apply(r#"Package a { names = ["alpha"], version = "1.0", hold = true }"#).has("a=corrected");
        sh("zypper --non-interactive update");
        assert_eq!(installed(), "alpha-1.0");
        apply(r#"Package a { names = ["alpha"], version = "2.0", hold = false }"#).has("a=corrected");
    });
}

#[test]
fn the_lists_of_dnfs_versionlock_are_read() {
    on("rhel", || {
        sh(r#"dnf --assumeyes install beta; mkdir -p /etc/dnf/plugins
              printf '# Added lock on Tue\nalpha-0:2.0-1.*\n' >/etc/dnf/plugins/versionlock.list"#);
        let both = r#"Package a { names = ["alpha", "beta"], hold = true }"#;
        audit(both).exits(3).says("beta: hold is false");
        sh(r#"printf 'version = "1.0"\n[[packages]]\nname = "beta"\n' >/etc/dnf/versionlock.toml"#);
        audit(both).exits(0);
    });
}

#[test]
fn azure_linux_gets_tdnf() {
    on("azurelinux", || {
        // tdnf documents these orders as dnf does.
        sh("ln -s /usr/bin/dnf /usr/bin/tdnf; spy tdnf");
        apply(r#"Package a { names = ["alpha"], version = "1.0" }"#).has("a=corrected");
        apply(r#"Package a { names = ["alpha"], state = "absent" }"#).has("a=corrected");
        let orders =
            "--assumeyes makecache --refresh\n--assumeyes install alpha-1.0\n--assumeyes remove alpha\n";
        assert_eq!(sh("cat /run/tdnf.log"), orders);
    });
}

fn installs_from_a_signed_repository() {
    sh("rm /etc/yum.repos.d/demo.repo /etc/zypp/repos.d/demo.repo; make_key good
        rpmsign --define '_gpg_name good' --addsign /srv/rpm/noarch/alpha*; createrepo_c --quiet /srv/rpm
        gpg --detach-sign --armor /srv/rpm/repodata/repomd.xml");
    let from = |url: &str| {
        apply(&format!(
            r#"PackageRepository r {{ name = "signed", url = "{url}", key_path = "/srv/good.asc" }}
               Package a {{ names = ["alpha"], depends_on = [r] }}"#
        ))
    };
    from("file:///srv/nowhere").has("r=failed a=skipped");
    assert_eq!(sh("find /etc -name signed.repo"), "");
    from("file:///srv/rpm").has("r=corrected a=corrected");
    from("file:///srv/rpm").has("r=compliant a=compliant");
}

#[test]
fn dnf_installs_only_what_the_repositorys_key_signed() {
    on("rhel", || {
        installs_from_a_signed_repository();
        apply(r#"Package b { names = ["beta"] }"#).has("b=failed").says("GPG check FAILED");
    });
}

#[test]
fn zypper_installs_from_a_signed_repository() {
    on("sles", installs_from_a_signed_repository);
}
