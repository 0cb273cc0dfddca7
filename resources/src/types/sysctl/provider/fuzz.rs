//! Whatever the other files of sysctl.d hold, the last one decides its key.

use super::boot::Boot;
use crate::linux::drop_ins::directives_in;

pub fn sysctl(input: &[u8]) {
    let others = directives_in("other", &String::from_utf8_lossy(input));
    let boot =
        Boot::of_folders([others, directives_in("last", "net.ipv4.conf.all.rp_filter = 1\n")].concat());
    let (write, value) = boot.outcomes("net/ipv4/conf/all/rp_filter").0.unwrap();
    assert_eq!((&*write.origin.path, &*value), ("last", "1"));
    for path in ["net/ipv4/conf/all/accept_redirects", "net/ipv6/conf/lo/forwarding", "vm/dirty_ratio"] {
        assert!(boot.outcomes(path).1.is_empty());
    }
}
