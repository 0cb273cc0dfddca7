//! `Package` with snap, against a stand-in.

use dscc_testkit::conformance::Conformance;
use dscc_testkit::root::inside;

use crate::{apply, audit, sh, suite};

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
