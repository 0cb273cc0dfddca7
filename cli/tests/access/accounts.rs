use dscc_testkit::root::{inside, sh};

use crate::{case, converge, refused};

const HASH: &str = "$6$marker$Zm9vYmFyMarker";

fn ada(more: &str) -> String {
    format!(r#"User it {{ name = "ada", {more} }}"#)
}

fn password_field() -> String {
    sh("getent shadow ada | cut -d: -f2").trim().into()
}

#[test]
fn locking_keeps_the_hash_and_is_done_once() {
    inside(|| {
        sh(&format!("useradd --password '{HASH}' ada"));
        converge(&ada("locked = true"));
        case(&ada("locked = true")).report("apply").has("it=compliant");
        assert_eq!(password_field(), format!("!{HASH}"));
        sh("sed -i 's/^ada:/&!/' /etc/shadow");
        converge(&ada("locked = false"));
        assert_eq!(password_field(), HASH);
    });
}

#[test]
fn unlocking_never_leaves_an_empty_password() {
    inside(|| {
        converge(&ada("locked = false"));
        assert_eq!(password_field(), "*");
        sh("passwd --delete ada");
        converge(&ada("locked = true"));
        assert_eq!(password_field(), "!");
    });
}

#[test]
fn a_secret_hash_reaches_only_the_shadow_file() {
    inside(|| {
        sh(&format!(
            r#"echo '{HASH}' >/run/hash
               for tool in useradd usermod chpasswd; do
                 printf '#!/bin/sh\necho "$*" >>/run/arguments; exec /usr/sbin/%s "$@"\n' $tool >/usr/local/sbin/$tool
                 chmod +x /usr/local/sbin/$tool
               done"#
        ));
        let project = case(&ada(r#"password_hash = secret.file("/run/hash")"#));
        let said = project
            .sh("$DSCC apply --diff; $DSCC test --format json; cat /run/arguments; grep -r . state || true");
        assert!(said.contains("--encrypted") && !said.contains("marker"), "{said}");
        assert_eq!(password_field(), HASH);

        sh("usermod --lock ada; echo '$6$other$b3RoZXI' >/run/hash");
        project.report("apply").has("it=corrected");
        assert_eq!(password_field(), "!$6$other$b3RoZXI");
    });
}

#[test]
fn a_home_moves_or_goes_only_when_asked() {
    inside(|| {
        sh("useradd -m ada; touch /home/ada/notes");
        converge(&ada(r#"home = "/srv/ada", move_home = true"#));
        converge(&ada(r#"home = "/srv/elsewhere""#));
        converge(&ada(r#"state = "absent""#));
        sh("test -e /srv/ada/notes; useradd -d /srv/ada ada; chown -R ada /srv/ada");
        converge(&ada(r#"state = "absent", remove_home = true"#));
        sh("test ! -e /srv/ada");
    });
}

#[test]
fn other_memberships_stay_unless_only_groups_is_set() {
    inside(|| {
        converge(&format!(
            "Group own {{ name = \"ada\", system = true }}\n{}",
            ada(r#"groups = ["adm", "audio"], system = true"#)
        ));
        assert_eq!(sh("test ! -e /home/ada; [ $(id -u ada) -lt 1000 ]; id -Gn ada"), "ada adm audio\n");
        converge(&ada(r#"groups = ["ada", "video"]"#));
        assert_eq!(sh("id -Gn ada"), "ada adm audio video\n");
        converge(&ada(r#"groups = ["audio"], only_groups = true"#));
        assert_eq!(sh("id -Gn ada"), "ada audio\n");
    });
}

#[test]
fn ageing_is_reported_in_days_and_dates_and_can_be_lifted() {
    inside(|| {
        sh("useradd --expiredate 2096-12-31 --inactive 3 ada");
        let lifted =
            ada(r#"expires = "never", inactive_days = -1, max_days = -1, min_days = 2, warn_days = 9"#);
        converge(&lifted).says("expires is 2096-12-31, expected never");
        assert_eq!(sh("getent shadow ada | cut -d: -f4-"), "2::9:::\n");
    });
}

#[test]
fn what_binds_to_nothing_fails_before_anything_changes() {
    inside(|| {
        refused(&ada(r#"groups = ["nothing"]"#), "there is no group `nothing`");
        refused(&ada(r#"shell = "/bin/nothing""#), "/bin/nothing does not exist");
        refused(&ada("uid = 1"), "not unique");
        refused(r#"Group it { name = "crew", members = ["nobody-at-all"] }"#, "there is no user");
        refused(r#"Group it { name = "daemon", state = "absent" }"#, "primary group");
    });
}

#[test]
fn an_account_from_a_directory_is_unknown() {
    inside(|| {
        // This getent stands in for a directory service.
        sh(
            r#"printf '#!/bin/sh\necho ada:x:5000:5000::/home/ada:/bin/sh\n' >/usr/local/bin/getent; chmod +x /usr/local/bin/getent"#,
        );
        refused(&ada(r#"shell = "/bin/bash""#), "directory service").has("it=unknown");
    });
}

#[test]
fn a_primary_group_does_not_pass_as_excluded() {
    inside(|| {
        sh("useradd --gid adm ada");
        case(r#"Group it { name = "adm", excludes = ["ada", "nobody-at-all"] }"#)
            .report("apply")
            .exits(3)
            .says("primary group of ada");
    });
}

#[test]
fn a_new_user_joins_an_existing_namesake_group_only_when_told_to() {
    inside(|| {
        sh("groupadd ada");
        case(&ada("")).report("apply").has("it=failed").says("a group called ada exists already");
        converge(&format!("Group own {{ name = \"ada\" }}\n{}", ada("")));
        assert_eq!(sh("id -gn ada"), "ada\n");
    });
}

#[test]
fn a_home_that_is_not_the_accounts_alone_stays() {
    inside(|| {
        let removal = ada(r#"state = "absent", remove_home = true"#);
        sh("useradd -m bob; useradd --non-unique --uid $(id -u bob) --home-dir /home/bob ada");
        refused(&removal, "the home of bob is in it");
        refused(&ada(r#"home = "/srv/ada", move_home = true"#), "the home of bob is in it");
        refused(&ada("uid = 4000"), "shares its id and its home with bob");
        sh("usermod --home /srv ada; chown ada /srv");
        refused(&removal, "it is a system folder");
        sh(
            "usermod --home /home/ada ada; install -d -o ada /home/ada{,/disk}; mount -t tmpfs none /home/ada/disk",
        );
        refused(&removal, "/home/ada/disk is a mount point");
    });
}

#[test]
fn a_new_group_id_takes_nobody_out_of_a_group_that_shared_the_old_one() {
    inside(|| {
        sh("useradd ada; groupadd --non-unique --gid $(id -g ada) twin");
        refused(r#"Group it { name = "twin", gid = 4000 }"#, "would take the user ada out");
    });
}
