//! `Swap`'s reading of fstab, against util-linux. What needs a kernel is in `kernel/boot.rs`.

use dscc_testkit::root::inside;

use crate::{apply, sh};

#[test]
fn fstab_is_read_as_swapon_reads_it() {
    inside(|| {
        sh("mkdir -p /srv/real; ln -s real /srv/link; echo letter >'/srv/real/a b'");
        let is_listed = || !sh("findmnt --fstab --types swap --source '/srv/real/a b' || true").is_empty();
        let mut listed = 0;
        for line in [
            r"/srv/real/a\040b none swap sw 0 0",
            r"  /srv/real/a\040b\tswap\tswap\tdefaults",
            r"/srv/real/a\040b none swap",
            r"/srv/link/a\040b none swap sw 0 0",
            r"/srv//real/./a\040b none swap sw,nofail 0 0 # old",
            r"/srv/real/a\040b none swap sw 0 0\r",
            r" # /srv/real/a\040b none swap sw 0 0",
            r"/srv/real/a\040bc none swap sw 0 0",
            r"/srv/real/a\040b /mnt ext4 loop,noauto 0 0",
        ] {
            std::fs::write("/etc/fstab", line.replace(r"\t", "\t").replace(r"\r", "\r") + "\n").unwrap();
            let status = if is_listed() { "s=corrected" } else { "s=compliant" };
            listed += usize::from(is_listed());
            apply(r#"Swap s { path = "/srv/real/a b", state = "absent" }"#).has(status);
            assert!(!is_listed(), "{line}");
        }
        assert_eq!(listed, 6);
    });
}
