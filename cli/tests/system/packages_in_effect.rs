//! `Package`, `PackageRepository` and `Debconf`, judged by apt, dnf and debconf.

use dscc_testkit::root::inside;
use proptest::prelude::*;

use crate::{apply, audit, sh};

#[test]
fn a_package_passes_only_if_autoremove_keeps_it() {
    inside(|| {
        sh("make_deb one 1; make_deb two 1; use_debs; dpkg --install /srv/apt/*.deb");
        let both = r#"Package a { names = ["one", "two"] }"#;
        let is_kept = || {
            !sh("apt-get --simulate autoremove")
                .lines()
                .any(|line| line.starts_with("Remv one ") || line.starts_with("Remv two "))
        };
        proptest!(dscc_testkit::seeded(5), |(one in "auto|manual", two in "auto|manual")| {
            sh(&format!("apt-mark {one} one; apt-mark {two} two"));
            prop_assert_eq!(audit(both).exit == 0, is_kept());
            apply(both).exits(0);
            prop_assert!(is_kept());
        });
    });
}

#[test]
fn nothing_is_installed_for_a_virtual_name() {
    inside(|| {
        sh("make_deb real 1 'Provides: virtual'; make_deb other 1; use_debs");
        apply(r#"Package a { names = ["other", "virtual"] }"#)
            .has("a=failed")
            .says("name that package: real");
        sh("test ! -e /etc/demo; be_distribution rhel 9; make_rpm real 1.0 'Provides: virtual'; use_rpms");
        apply(r#"Package a { names = ["virtual"] }"#).has("a=failed").says("name that package: real");
        apply(r#"Package a { names = ["virtual"], manager = "zypper" }"#).has("a=failed");
        sh("if rpm --query real; then exit 1; fi");
    });
}

#[test]
fn a_repository_passes_only_while_apt_takes_its_sources() {
    inside(|| {
        sh(
            "make_deb one 1; make_key site; index_debs site; rm -f /etc/apt/sources.list /etc/apt/sources.list.d/*",
        );
        let repository = r#"PackageRepository r { name = "r", url = "file:/srv/apt", suites = ["./"], key_path = "/srv/site.gpg" }"#;
        apply(repository).has("r=corrected");
        let line =
            r"(deb|deb|#deb|dbe) (\[signed-by=/srv/site\.(asc|gpg)\] |\[trusted=yes\] )file:/srv/apt/? \./";
        proptest!(dscc_testkit::seeded(10), |(line in line)| {
            let updates = sh(&format!("echo '{line}' >/etc/apt/sources.list.d/vendor.list; apt-get update >&2 && echo yes || :"));
            prop_assert_eq!(audit(repository).exit == 0, updates == "yes\n");
        });
    });
}

#[test]
fn a_multiselect_has_the_choices_that_debconf_finds_in_it() {
    inside(|| {
        let list = r"(a|b|a\\, b|a,b)(,  ?(a|b|a\\, b|a,b)){1,2}";
        let choices = || {
            sh(r#"perl -MDebconf::Db -MDebconf::Question -e 'Debconf::Db->load(readonly => "true");
                  print "$_\n" for Debconf::Question->get("demo/many")->value_split' | sort -u"#)
        };
        let select = |list: &str| {
            sh(&format!("printf '%s\\n' 'demo demo/many multiselect {list}' | debconf-set-selections"))
        };
        proptest!(dscc_testkit::seeded(10), |(old in list, new in list)| {
            select(&new);
            let wanted = choices();
            select(&old);
            let answer = format!(r#"Debconf a {{ package = "demo", question = "demo/many", type = "multiselect", value = '{new}' }}"#);
            prop_assert_eq!(audit(&answer).exit == 0, choices() == wanted);
            apply(&answer).exits(0);
            prop_assert_eq!(choices(), wanted);
        });
    });
}

#[test]
fn a_choice_that_the_package_does_not_offer_never_passes() {
    inside(|| {
        let priority = |value: &str| {
            format!(
                r#"Debconf a {{ package = "debconf", question = "debconf/priority", type = "select", value = "{value}" }}"#
            )
        };
        apply(&priority("hihg")).exits(3).says("not a choice of debconf/priority");
        apply(&priority("low")).has("a=corrected");
    });
}
