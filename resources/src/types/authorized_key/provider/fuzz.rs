//! A key that is written again is the same key, with the same options.

use super::super::key::{Key, is_comment};

pub fn keys(input: &[u8]) {
    let meaning =
        |key: &Key| (key.fingerprint.clone(), key.canonical_options(), key.wrong_option(), key.expiry());
    for line in String::from_utf8_lossy(input).lines() {
        let Some(key) = Key::parse(line) else { continue };
        assert!(!is_comment(line));
        assert_eq!(Key::parse(&key.line()).map(|again| meaning(&again)), Some(meaning(&key)));
    }
}
