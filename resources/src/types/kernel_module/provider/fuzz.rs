//! Whatever another file of modprobe.d holds, it cannot hide the lines of the files around it.

use std::collections::HashMap;

use super::setup::Setup;

pub fn modprobe(input: &[u8]) {
    let mut all = HashMap::new();
    Setup::add_file(&mut all, "first", "install usb-storage /bin/false\n");
    Setup::add_file(&mut all, "other", &String::from_utf8_lossy(input));
    Setup::add_file(&mut all, "last", "options loop max-part=7\nblacklist usb_storage\n");
    assert!(all["usb_storage"].is_blocked());
    assert_eq!(all["loop"].parameters["max_part"].1, "7");
}
