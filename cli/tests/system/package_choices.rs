//! `latest`, groups and module streams, against the real apt, dnf and zypper.

use dscc_testkit::conformance::Conformance;
use dscc_testkit::project::Project;
use dscc_testkit::root::inside;

use crate::rpm::{installed, on};
use crate::{DSCC, apply, audit, project, sh, suite};

const LATEST: &str = r#"Package a { names = ["alpha"], latest = true }"#;
/// Even a query touches SQLite's shared memory and log.
const RPM_NOISE: &[&str] = &["/var/lib/rpm/rpmdb.sqlite-*"];

fn with_debs(test: impl FnOnce()) {
    inside(|| {
        sh("for version in 1.0 1.5 2.0; do make_deb alpha $version; done; use_debs
            sed -i s/file:/copy:/ /etc/apt/sources.list; dpkg --install /srv/apt/alpha_1.0.deb");
        test();
    });
}

#[test]
fn latest_conforms() {
    with_debs(|| {
        sh(r#"echo 'APT::Update::Post-Invoke-Success { "touch /srv/hooked"; };' >/etc/apt/apt.conf.d/hook"#);
        Conformance {
            resources: LATEST,
            drift: "dpkg --install /srv/apt/alpha_1.0.deb",
            verify: "dpkg --status alpha | grep 'Version: 2.0'",
            hide: "chmod 0 /var/lib/dpkg/status",
            not_undone: "an older version may not read what the newer one has stored",
            ..suite()
        }
        .check();
    });
}

#[test]
fn latest_passes_only_if_apt_would_not_upgrade() {
    with_debs(|| {
        let version = || sh("dpkg-query -Wf '${Version}' alpha");
        for (pin, priority) in [("1.*", 900), ("2.0", -1), ("*", -1), ("1.0", 1001), ("1.5", 100)] {
            sh(&format!(
                r"printf 'Package: alpha\nPin: version {pin}\nPin-Priority: {priority}\n' >/etc/apt/preferences
                  dpkg --install /srv/apt/alpha_1.0.deb"
            ));
            let passes = audit(LATEST).exit == 0;
            apply(LATEST).exits(0);
            let ours = version();
            sh("dpkg --install /srv/apt/alpha_1.0.deb; apt-get -qq update; apt-get -qq upgrade");
            assert_eq!((passes, ours), (version() == "1.0", version()), "{pin} at {priority}");
        }
        sh("dpkg --install /srv/apt/alpha_1.0.deb; apt-mark hold alpha");
        apply(LATEST).has("a=failed").says("alpha is held");
        apply(&LATEST.replace("true", "true, hold = true")).has("a=corrected");
        assert_eq!(version() + " " + &sh("apt-mark showhold"), "2.0 alpha\n");
    });
}

/// `publish` adds version 3.0 of alpha to the source, and `index` is a file that the source cannot do without.
fn is_never_judged_by_an_old_index(publish: &str, index: &str) {
    let project = project(&LATEST.replace("true", r#"true, max_index_age = "1s""#));
    let later = |verb| {
        sh("sleep 1");
        project.report(verb)
    };
    project.report("apply").has("a=corrected");
    later("apply").has("a=compliant");
    sh(publish);
    later("test").has("a=drifted").says("the newest, 3.0");
    project.report("apply").has("a=corrected");
    sh(&format!("mv {index} /srv/away"));
    later("test").has("a=unknown").says("cannot be refreshed");
    sh(&format!("mv /srv/away {index}"));
    project.report("test").has("a=compliant");
}

#[test]
fn apt_is_never_judged_by_an_old_index() {
    with_debs(|| {
        is_never_judged_by_an_old_index("make_deb alpha 3.0; index_debs ''", "/srv/apt/Packages");
        sh("rm /srv/apt/*.deb; make_deb beta 1.0; index_debs ''");
        audit(LATEST).has("a=drifted").says("in no source");
    });
}

fn follows_the_newest_rpm(hold: &str) {
    sh("rpm --install /srv/rpm/noarch/alpha-1.0-*");
    sh(hold);
    apply(LATEST).has("a=failed").says("alpha is held");
    apply(&LATEST.replace("true", "true, hold = false")).has("a=corrected");
    sh("rpm --upgrade --force /srv/rpm/noarch/alpha-1.0-*");
    is_never_judged_by_an_old_index("make_rpm alpha 3.0; use_rpms", "/srv/rpm");
    assert_eq!(installed(), "alpha-3.0");
    sh("rm /srv/rpm/noarch/alpha*; use_rpms");
    audit(LATEST).has("a=drifted").says("in no source");
}

#[test]
fn dnf_follows_the_newest() {
    if !dscc_testkit::tools_dir().join("dnf-plugins").is_dir() {
        return dscc_testkit::cannot_run("dnf's plugins are not installed; run scripts/install-tools");
    }
    on("rhel", || {
        sh(
            "add_versionlock; rpm --install /srv/rpm/noarch/alpha-1.0-*; echo 'excludepkgs=alpha-2*' >>/etc/dnf/dnf.conf",
        );
        audit(LATEST).has("a=compliant");
        sh("dnf check-update alpha; sed -i /excludepkgs/d /etc/dnf/dnf.conf; rpm --erase alpha");
        follows_the_newest_rpm("dnf versionlock add alpha");
    });
}

#[test]
fn zypper_follows_the_newest() {
    on("sles", || follows_the_newest_rpm("zypper addlock alpha"));
}

fn with_groups_and_modules(test: impl FnOnce()) {
    on("rhel", || {
        sh("for version in 16.0 18.0 20.0; do make_rpm node $version; done; make_rpm tool 1.0; make_rpm extra 1.0
            add_groups_and_modules");
        test();
    });
}

#[test]
fn groups_and_streams_conform() {
    with_groups_and_modules(|| {
        Conformance {
            resources: r#"Package tools { names = ["@Demo Tools"] }
                          Package node { names = ["node"], streams = { node = "18" } }"#,
            drift: "dnf --assumeyes group remove tools || :; rpm --erase node || :; dnf --assumeyes module reset node",
            verify: "dnf group list --installed | grep 'Demo Tools'; dnf module list --enabled | grep 'node *18'
                     rpm --query alpha tool node-18.0",
            hide: "chmod 0 /etc/dnf/modules.d/*",
            noise: RPM_NOISE,
            ..suite()
        }
        .check();
    });
}

#[test]
fn a_group_passes_only_while_it_is_whole() {
    with_groups_and_modules(|| {
        let project = project(r#"Package g { names = ["@workplace"] }"#);
        project.report("apply").has("g=corrected");
        assert_eq!(installed(), "alpha-2.0 tool-1.0");
        sh("rpm --erase tool");
        project.report("test").has("g=drifted").says("installed without tool");
        project.report("apply").has("g=corrected");
        apply(r#"Package g { names = ["@nonesuch"] }"#).has("g=drifted");

        sh("dnf --assumeyes install beta");
        let absent = r#"Package g { names = ["@workplace"], state = "absent" }"#;
        apply(absent).has("g=corrected");
        assert_eq!(installed(), "alpha-2.0 beta-1.0");
    });
}

#[test]
fn a_stream_passes_only_with_its_own_packages() {
    with_groups_and_modules(|| {
        let mut project = Project::new(DSCC);
        sh("rpm --install /srv/rpm/noarch/node-16*; dnf --assumeyes module enable node:18");
        for (stream, status, left) in [
            ("18", "corrected", "node-18.0"),
            ("20", "corrected", "node-20.0"),
            ("18", "corrected", "node-18.0"),
            ("99", "drifted", "node-18.0"),
            ("disabled", "corrected", "node-18.0"),
        ] {
            project = project.configuration(
                "",
                &format!(r#"Package n {{ names = [], streams = {{ node = "{stream}" }} }}"#),
            );
            project.report("apply").has(&format!("n={status}"));
            assert_eq!(installed(), left);
        }
        sh("dnf module list --disabled | grep node");
    });
}

#[test]
fn what_cannot_work_does_not_build() {
    for (properties, cause) in [
        (r#"names = ["a"], latest = true, version = "1""#, "cannot both be set"),
        (r#"names = ["a"], latest = true, manager = "snap""#, "does not work with snap"),
        (r#"names = ["@tools"], hold = true"#, "does not apply to the group"),
        (r#"names = ["@nodejs:20"]"#, "write `streams"),
        (r#"names = [], streams = { "../a" = "1" }"#, "is not a module"),
    ] {
        project(&format!("Package a {{ {properties} }}")).run(&["build"]).exits(1).says(cause);
    }
    let pinned = r#"Package b { names = ["alpha"], version = "1.0" }"#;
    project(&format!("{LATEST}\n{pinned}")).run(&["build"]).exits(1).says("the version of package alpha");
}

#[test]
fn dnf_is_asked_no_more_for_many_instances_than_for_one() {
    on("rhel", || {
        sh(r#"rpm --install /srv/rpm/noarch/{alpha-1.0,beta-1.0}-*
              printf '#!/bin/sh\necho "$*" >>/run/asked; exec /usr/bin/dnf "$@"\n' | install /dev/stdin /usr/local/sbin/dnf"#);
        audit(&format!("{LATEST}\nPackage b {{ names = [\"beta\"], latest = true }}"))
            .has("a=drifted b=compliant");
        assert_eq!(sh("grep -c check-update /run/asked"), "1\n");
    });
}
