//! Names for Azure objects that are readable, short enough, and the same on every build.

use sha2::{Digest, Sha256};

/// Hex digits that tell apart two names whose readable parts are equal.
const SUFFIX: usize = 8;

/// The SHA-256 of several texts, in lower-case hex. Moving text from one part to the next changes it.
pub fn digest(parts: &[&str]) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    format!("{:x}", hasher.finalize())
}

/// `readable` in lower-case letters, digits and single hyphens, then a digest of `identity`, within `length`.
pub fn unique_name(readable: &str, identity: &[&str], length: usize) -> String {
    let mut name = slug(readable);
    name.truncate(length - SUFFIX - 1);
    format!("{}-{}", name.trim_end_matches('-'), &digest(identity)[..SUFFIX])
}

pub(super) fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_ascii_lowercase()
}

/// A region as Azure compares it: `UK South` is `uksouth`.
pub fn region(text: &str) -> String {
    text.replace(' ', "").to_ascii_lowercase()
}
