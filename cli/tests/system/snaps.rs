//! `Package` with snap, against snapd as far as it works in a root. To install it needs loop devices and Canonical's
//! store, so a stand-in does that.

use dscc_testkit::conformance::Conformance;
use dscc_testkit::root::{Debian, inside};

use crate::{apply, audit, sh, suite};

#[test]
fn the_real_snapd_lists_nothing_and_its_refusal_is_reported() {
    Debian::V13.inside_booted(|| {
        sh("systemctl start snapd.socket snapd; snap list");
        audit(r#"Package a { names = ["old"], manager = "snap", state = "absent" }"#).has("a=compliant");
        let wanted = r#"Package a { names = ["code"], manager = "snap", classic = true, channel = "beta" }"#;
        audit(wanted).has("a=drifted");
        apply(wanted).has("a=failed").says("does not fully support snapd");
    });
}

#[test]
fn snaps_conform() {
    inside(|| {
        audit(r#"Package a { names = ["old"], manager = "snap", state = "absent" }"#).has("a=compliant");
        sh("mkdir /var/lib/snaps; stand_in snap /usr/bin/snap");
        Conformance {
            resources: r#"Package editor { names = ["code"], manager = "snap", classic = true, channel = "beta", hold = true }
                          Package old { names = ["old"], manager = "snap", state = "absent" }"#,
            drift: "snap install old; snap install --classic code",
            verify: "[ \"$(grep -r . /var/lib/snaps)\" = '/var/lib/snaps/code:latest/beta classic,held' ]",
            hide: "chmod 0 /var/lib/snaps/code",
            ..suite()
        }
        .check();
        apply(r#"Package a { names = ["code"], manager = "snap", classic = false }"#).says("classic is true");
    });
}
