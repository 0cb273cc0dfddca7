//! What `--sign` was given. It may be the secret key itself, so no message repeats it.

use std::fmt;
use std::path::Path;

use anyhow::{Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::KEY_VARIABLE;

/// No key is this short, and no name or fingerprint longer.
const LONGEST_NAME: usize = 128;

pub enum Key<'a> {
    File(&'a Path),
    /// What `gpg --export-secret-keys` writes.
    Exported(Vec<u8>),
    /// One in the user's keyring.
    Named(&'a str),
}

impl<'a> Key<'a> {
    pub fn parse(given: &'a str) -> Result<Self> {
        let text = given.trim();
        // A pipeline's variable is empty when its secret is missing, and must not give an unsigned package.
        if text.is_empty() {
            bail!(
                "the signing key is empty; to build without signing, leave out --sign and unset {KEY_VARIABLE}"
            );
        }
        Ok(if Path::new(given).is_file() {
            Self::File(Path::new(given))
        } else if text.len() <= LONGEST_NAME && !text.contains('\n') && !text.contains("-----") {
            Self::Named(text)
        } else {
            let packed: String = text.split_whitespace().collect();
            Self::Exported(
                BASE64_STANDARD.decode(packed).unwrap_or_else(|_| format!("{text}\n").into_bytes()),
            )
        })
    }
}

impl fmt::Display for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Exported(_) => f.write_str("the key that was given as text"),
            Self::Named(_) => {
                f.write_str("the given key, which is no file and so was looked for in your keyring")
            }
        }
    }
}
